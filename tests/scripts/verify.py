#!/usr/bin/env python3
"""copylift verify: what it finds, what it models, and that it never passes what it could not check."""
import json
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))
from harness import COPYLIFT, SOURCE_DIR, Case, kernel, main  # noqa: E402

PROGRAMS = SOURCE_DIR / "tests/verifier/programs"


def program(kernel_body="out[threadIdx.x] = 1;", before="", after="", grid="1", top=""):
    return f"""{top}
__global__ void work(int *out) {{ {kernel_body} }}
int main(int argc, char **argv)
{{
    int *out;
    cudaMalloc(&out, 4096);
    {before}
    work<<<{grid}, 32>>>(out);
    {after}
}}
"""


class VerifyCase(Case):
    def verify(self, *arguments, status, **keywords):
        done = self.call(COPYLIFT, "verify", "--report", "verdict.json", *arguments, status=status, **keywords)
        done.report = json.loads(self.read("verdict.json"))
        return done

    def compare(self, original, rewritten, *options, status):
        return self.verify(self.write("a.cu", original), "--against", self.write("b.cu", rewritten), *options, status=status)

    def with_macro(self, name, macro):
        return self.write(f"{macro}.cu", f'#define {macro}\n#include "{PROGRAMS / name}"\n')


def marked_faults(path):
    """For each kernel with a `fault:` comment, the code and the lines."""
    expected = {}
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if start := re.match(r"KERNEL\((\w+)\)", line):
            name, lines = start.group(1), set()
        if mark := re.search(r"[;}] // (other|fault: (\S+))$", line):
            lines.add(number)
            if mark.group(2):
                expected[name] = (mark.group(2), lines)
    return expected


class Faults(VerifyCase):
    def test_each_fault_is_reported_at_its_lines_and_nothing_else_is(self):
        source = PROGRAMS / "faults.cu"
        done = self.verify(source, "--against", self.with_macro("faults.cu", "BROKEN"), "--keep-going", status=1)
        faults, expected = done.report["faults"], marked_faults(source)
        self.assertEqual({fault["program"] for fault in faults}, {"rewrite"})
        self.assertEqual(len(faults), len(expected))
        self.assertEqual({fault["kernel"]: (fault["code"], {access["line"] for access in fault["accesses"]}) for fault in faults}, expected)
        self.assertLessEqual({difference["kernel"] for difference in done.report["differences"]}, set(expected))
        self.assertRegex(done.stderr, r"faults\.cu:\d+:\d+: error: in the rewrite, thread \(63, 0, 0\) copies into byte 0 of 's' "
                                      r"\[refill-in-use\]\n.*\n.*\n.*faults\.cu:\d+:\d+: note: thread \(0, 0, 0\) reads it")

    def test_a_fault_in_the_original_is_reported_as_that(self):
        racy = program("__shared__ int s[32]; s[threadIdx.x] = 1; out[threadIdx.x] = s[31 - threadIdx.x];")
        done = self.compare(racy, racy, status=1)
        self.assertEqual(done.report["verdict"], "original-faulty")
        self.assertEqual({fault["program"] for fault in done.report["faults"]}, {"original"})

    def test_a_global_race_in_the_original_is_only_a_warning(self):
        racy = program("out[0] = threadIdx.x;")
        self.assertIn("warning: in the original", self.compare(racy, racy, status=0).stderr)

    def test_the_toolkits_own_async_copies(self):
        done = self.verify(PROGRAMS / "library_copies.cu", "--against", self.with_macro("library_copies.cu", "ASYNC"), "--keep-going",
                           "--target", "sm_90", status=1)
        names = {entry["name"] for entry in done.report["kernels"] if entry["async_copies"]}
        self.assertEqual(len(names), 12)
        broken = {name for name in names if name.endswith("<true>")}
        self.assertEqual({fault["kernel"] for fault in done.report["faults"]}, broken)
        self.assertLessEqual({difference["kernel"] for difference in done.report["differences"]}, broken)
        self.assertEqual({Path(access["path"]).name for fault in done.report["faults"] for access in fault["accesses"]}, {"library_copies.cu"})


class Comparison(VerifyCase):
    def test_known_answers(self):
        source = PROGRAMS / "semantics.cu"
        done = self.verify(source, "--against", source, "--show-output", status=0)
        self.assertEqual(done.report["exit_status"], 0, done.stderr)
        self.assertIn("printed 7 1.0 1099511627776 x\n", done.stderr)

    def test_matrix_instructions(self):
        source = PROGRAMS / "matrices.cu"
        done = self.verify(source, "--against", source, "--target", "sm_90", status=0)
        self.assertEqual(done.report["exit_status"], 0, done.stderr)

    def test_one_bit_that_a_later_launch_overwrites(self):
        again = "cudaMemset(out, 0, 4096); work<<<1, 1>>>(out);"
        done = self.compare(program("((float *)out)[threadIdx.x] = 0.0f;", after=again),
                            program("((float *)out)[threadIdx.x] = threadIdx.x == 9 ? -0.0f : 0.0f;", after=again), status=1)
        self.assertRegex(done.stderr, r"launch 1.*allocation 1 differs in 1 byte, first at byte 39")

    def test_a_write_that_only_the_rewrite_makes(self):
        self.compare(program(top="__device__ int flag;"), program("out[threadIdx.x] = flag = 1;", top="__device__ int flag;"), status=1)

    def test_a_missing_launch(self):
        done = self.compare(program(after="work<<<1, 32>>>(out);"), program(), status=1)
        self.assertIn("the rewrite exits after 1 launch", done.stderr)

    def test_a_launch_with_too_much_shared_memory(self):
        done = self.compare(program(), program("__shared__ int s[13000]; s[threadIdx.x] = 1; out[threadIdx.x] = s[threadIdx.x];"), status=1)
        self.assertIn("52000 bytes of static shared memory", done.stderr)

    def test_static_and_dynamic_shared_memory_share_one_limit(self):
        body = "__shared__ int s[{}]; s[threadIdx.x] = 1; out[threadIdx.x] = s[threadIdx.x];"
        done = self.compare(*(program(body.format(count)).replace("32>>>", "32, 48000>>>") for count in (32, 512)), status=1)
        self.assertIn("48000 bytes of dynamic shared memory, and the limit is 47104", done.stderr)

    def test_another_entry_point_and_input_seeded_by_the_time(self):
        original = program("out[threadIdx.x] += 1;", before="srand(time(0)); int value = rand(); cudaMemcpy(out, &value, 4, cudaMemcpyHostToDevice);")
        done = self.compare(original, original.replace("work", "staged").replace("32>>>", "32, 1024>>>"), status=0)
        self.assertIn("work: 1 launch (1 as staged)", done.stdout)


class AsNvccBuilds(VerifyCase):
    def test_its_macros_and_what_only_it_accepts(self):
        source = PROGRAMS / "only_nvcc.cu"
        done = self.verify(source, "--against", self.with_macro("only_nvcc.cu", "RACE"), status=1)
        self.assertEqual({fault["program"] for fault in done.report["faults"]}, {"rewrite"})
        self.assertEqual({fault["accesses"][0]["action"].split(" of ")[1] for fault in done.report["faults"]},
                         {"'a'", "'b'", "'spare'", "'work'"})
        self.assertEqual(self.verify(source, "--against", source, status=0).report["exit_status"], 0)

    def test_a_header_whose_arm_for_nvcc_does_not_compile(self):
        self.write("library.h", "#ifdef __NVCC__\nint x = __nv_only();\n#endif\n")
        source = program(top='#include "library.h"')
        self.assertIn("compiled as for clang", self.compare(source, source, status=0).stdout)

    def test_a_macro_that_cached_headers_test(self):
        source = program(top="#include <cuda_runtime_api.h>\n#ifndef __CUDART_API_PER_THREAD_DEFAULT_STREAM\n#error\n#endif")
        self.compare(source, source, "--", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM", status=0)

    def test_textures_and_library_calls(self):
        source = PROGRAMS / "harness.cu"
        done = self.verify(source, "--against", source, status=0)
        self.assertEqual(done.report["exit_status"], 0, done.stderr)
        self.assertIn("cublasSscal_v2 is not modelled, and did nothing in either program", done.report["notes"])


class NeverAPass(VerifyCase):
    def assertCannotTell(self, source, reason, *options):
        self.assertRegex(self.compare(source, source, *options, status=2).stdout, "NOT VERIFIED: .*" + reason)

    def test_no_kernel_runs(self):
        self.assertCannotTell(program(before="return 0;"), "no kernel was executed")

    def test_an_instruction_that_is_not_modelled_matters_only_if_it_runs(self):
        source = program('if (out[0] == 0) asm volatile("pmevent 1;");', after="if (argc > 1) cudaMemset(out, 0, 4), work<<<1, 1>>>(out);")
        self.compare(source, source, status=0)
        self.assertCannotTell(source, r"'pmevent', at .*a\.cu:2, is not modelled", "--arg", "run")

    def test_a_call_that_is_not_modelled(self):
        self.assertCannotTell(program(after="cudaGraph_t graph; cudaGraphCreate(&graph, 0);"), "calls cudaGraphCreate")

    def test_inputs_that_differ(self):
        self.assertCannotTell(program(top="#include <unistd.h>", before="int id = getpid(); cudaMemcpy(out, &id, 4, cudaMemcpyHostToDevice);"), "different input")

    def test_a_function_that_forgets_to_return_is_no_crash(self):
        source = program(top="int set_up(int *count) { ++*count; }", before="set_up(&argc);")
        self.compare(source, source, status=0)

    def test_a_crash(self):
        self.assertCannotTell(program(after="*(volatile int *)0 = 1;"), "the original: it crashed in its host code")

    def test_an_endless_kernel_in_the_rewrite(self):
        done = self.compare(program(), program("while (*(volatile int *)out) {}"), "--timeout", "3", status=1)
        self.assertRegex(done.stderr, "the rewrite alone did not finish: it made no progress for 3 s in launch 1")

    def test_source_that_does_not_compile(self):
        done = self.compare(program(), program("missing();"), status=2)
        self.assertRegex(done.stderr, r"b\.cu:2:\d+: error: .*missing")

    def test_bad_usage(self):
        self.write("a.cu", program())
        for words, message in (([], "source files"), (["a.cu", "--against", "none.cu"], "cannot read 'none.cu'"),
                               (["a.cu", "--launch", "work"], "needs --grid"), (["a.cu", "--blocks", "0"], "takes a number"),
                               (["a.cu", "--against", "a.cu", "--launch", "work", "--grid", "1", "--block", "1", "--arg", "buffer:x"], "buffer:COUNT")):
            with self.subTest(words):
                self.assertIn(message, self.call(COPYLIFT, "verify", *words, status=2).stderr)

    def test_help_says_that_host_code_runs(self):
        self.assertIn("runs the program's host code", self.call(COPYLIFT, "verify", "--help").stdout)


class WholePrograms(VerifyCase):
    def test_several_files_arguments_and_a_kernel_in_a_header(self):
        header = self.write("include/multiply.cuh", kernel())
        self.write("run.cu", '#include "multiply.cuh"\nextern "C" void run(int n) { float *a, *c; cudaMalloc(&a, 4 * n * n); cudaMalloc(&c, 4 * n * n);\n'
                             "cudaMemset(a, 60, 4 * n * n); multiply<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(a, a, c, n); }\n")
        self.write("main.c", "#include <stdlib.h>\nvoid run(int n);\nint main(int argc, char **argv) { run(atoi(argv[1])); }\n")
        before = header.read_bytes()
        done = self.verify("main.c", "run.cu", "--arg", "48", "--", "-Iinclude", status=0)
        (covered,) = done.report["kernels"]
        self.assertEqual((covered["blocks"], covered["blocks_run"]), (9, 9))
        self.assertGreater(covered["async_copies"], 0)
        self.assertEqual({Path(copy["path"]).name for copy in covered["copies"]}, {"multiply.cuh"})
        self.assertEqual(header.read_bytes(), before)

    def test_a_kernel_with_no_main(self):
        self.write("multiply.cu", kernel())
        launch = ["--launch", "multiply", "--grid", "2,2", "--block", "16,16", "--arg", "buffer:1024+1", "--arg", "same:1", "--arg", "buffer:1024", "--arg", "32"]
        (covered,) = self.verify("multiply.cu", *launch, status=0).report["kernels"]
        self.assertGreater(covered["async_copies"], 0)
        # Only varied inputs can tell these two apart.
        self.write("wrong.cu", kernel().replace("bs[i][tx]", "bs[15 - i][tx]"))
        self.verify("multiply.cu", "--against", "wrong.cu", *launch, status=1)

    def test_a_sample_of_blocks_holds_the_edges(self):
        corner = "blockIdx.x == 0 && blockIdx.y == gridDim.y - 1"
        done = self.compare(program("out[threadIdx.x] += 0;", grid="dim3(50000, 5000)"),
                            program(f"out[threadIdx.x] += {corner};", grid="dim3(50000, 5000)"), "--blocks", "4", status=1)
        self.assertIn("4 of 250000000 blocks", done.stdout)


if __name__ == "__main__":
    main()
