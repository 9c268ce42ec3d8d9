#!/usr/bin/env python3
"""copylift verify and rewrite --verify on kernels with no main, whose launches are made for them."""
import json
import re
import shlex

from harness import COPYLIFT, kernel, kernels_of, launch, main
from mutants import mutants_of
from verify import PROGRAMS, VerifyCase

# No launch of it is valid, since it reads through a table of pointers that only host code could set.
NEEDS_HOST = "__device__ const float *tables[1000];\n" + kernel("looks_up").replace("float sum = 0;", "float sum = *tables[tx];")


def verdicts(done):
    return {entry["kernel"]: entry["verdict"] for entry in done.report["made_launches"]}


class MadeLaunches(VerifyCase):
    def test_each_kind_of_launch_shows_its_mistake(self):
        source = self.write("right.cu", (PROGRAMS / "no_main.cu").read_text())
        names = re.findall(r"__global__ void (\w+)", source.read_text())
        done = self.verify(source, "--against", source, "--no-main", status=0)
        self.assertEqual(len(verdicts(done)), len(names))
        wrong = self.write("it's wrong.cu", "#define BROKEN\n" + source.read_text())
        done = self.verify(source, "--against", wrong, status=1)
        self.assertEqual({name.split("<")[0] for name, verdict in verdicts(done).items() if verdict == "failed"}, set(names))
        self.assertEqual({fault["program"] for fault in done.report["faults"]}, {"rewrite"})

        command = next(entry["command"] for entry in done.report["made_launches"] if entry["kernel"] == "through_structs<double>")
        self.assertIn(command, done.stderr)
        message = next(entry["message"] for entry in done.report["differences"] if entry["kernel"] == "through_structs<double>")
        self.assertIn(message, self.call(COPYLIFT, *shlex.split(command)[1:], status=1).stderr)

    def test_an_access_that_misses_the_swizzle_of_dynamic_shared_memory(self):
        text = ("#include <copylift/async.h>\n__global__ void k(int *out)\n{\nextern __shared__ int cells[];\n"
                "using swizzle = copylift::address_swizzle<7, 3, 128>;\n"
                "for (int i = threadIdx.x; i < 1024; i += 32) swizzle::element(cells[i]) = i;\n__syncthreads();\n"
                "out[threadIdx.x] = swizzle::element(cells[threadIdx.x * 32]);\n}\n"
                "int main() { int *out; cudaMalloc(&out, 128); k<<<1, 32, 4096>>>(out); }\n")
        plain = self.write("plain.cu", text.replace("swizzle::element", ""))
        self.verify(plain, "--against", self.write("right.cu", text), status=0)
        self.verify(plain, "--against", self.write("wrong.cu", text.replace("= swizzle::element", "= ")), status=1)

    def test_a_build_with_a_template_that_nothing_instantiates(self):
        self.write("one.cu", kernel() + launch())
        self.write("two.cu", kernel("scaled", "template <class T> ").replace("float sum", "T sum").replace("16", "TILE"))
        self.write("build/compile_commands.json", json.dumps(
            [{"directory": str(self.dir), "file": name, "command": f"nvcc -DTILE=8 -c {name}"} for name in ("one.cu", "two.cu")]))
        done = self.verify("-p", "build", "--no-tune", "--instantiate", "scaled<double>", status=0)
        self.assertEqual(verdicts(done), {"multiply": "verified", "scaled<double>": "verified"})
        for entry in done.report["kernels"]:
            self.assertGreater(entry["async_copies"], 0)
            self.assertEqual([path for line in entry["copies"] for path in line["never_run"]], [])

    def test_a_path_and_a_kernel_that_never_run_are_named(self):
        copy = 'asm volatile("cp.async.ca.shared.global [%0], [%1], {};" :: "r"((unsigned)__cvta_generic_to_shared(s)), "l"(in));'
        body = "__shared__ __align__(16) int s[4]; if (threadIdx.x) return; {} asm volatile(\"cp.async.wait_all;\"); out[0] = s[0];"
        source = "__global__ void {}(const int *__restrict__ in, int *out, int n) {{ {} }}\n"
        plain = body.format("s[0] = in[0];")
        self.write("a.cu", source.format("partly", plain) + source.format("never", plain))
        self.write("b.cu", source.format("partly", body.format(f"if (n == -77) {copy.format(16)} else {copy.format(4)}")) +
                   source.format("never", body.format(f"if (n == -77) {copy.format(4)} else s[0] = in[0];")))
        done = self.verify("a.cu", "--against", "b.cu", "--no-main", "--block", "1", status=2)
        self.assertEqual(verdicts(done), {"partly": "verified", "never": "not-verified"})
        self.assertIn("1 of its 2 async paths never ran: async 16-byte", done.stdout)

    def test_a_pipeline_whose_loop_never_comes_round_is_not_verified(self):
        self.write("a.cu", kernel().replace("k < n;", "k < (n == -77 ? 1024 : 16);") + launch())
        self.assertIn("runs its pipelined loop twice", self.verify("a.cu", "--no-tune", "--all", status=2).stdout)

    def test_reading_a_constant_bound_is_not_an_iteration(self):
        self.write("a.cu", "__constant__ int limit;\n" + kernel().replace("k < n;", "k < (limit == -77 ? 1024 : 16);") + launch())
        self.assertIn("runs its pipelined loop twice", self.verify("a.cu", "--no-tune", "--all", status=2).stdout)

    def test_a_kernel_that_ends_the_run_does_not_stop_the_next(self):
        source = "__global__ void first(int *out) {{ {} }}\n__global__ void second(int *out) {{ out[threadIdx.x] = 2; }}\n"
        self.write("a.hip", "#include <hip/hip_runtime.h>\n" + source.format("out[threadIdx.x] = 1;"))
        self.write("b.hip", "#include <hip/hip_runtime.h>\n" + source.format('asm volatile("s_sethalt 1");'))
        done = self.verify("a.hip", "--against", "b.hip", "--no-main", status=2)
        self.assertEqual(verdicts(done), {"first": "not-verified", "second": "verified"})
        self.assertRegex(done.stdout, "first is not verified: the rewrite: .*s_sethalt")

    def test_merged_copies_may_use_alignment_that_they_test(self):
        copies = "".join(f"boxes[t * 4 + {i}] = in[t * 4 + {i}];\n" for i in range(4))
        self.write("a.cu", "__global__ void k(const float *in, float *out, int n) {\n__shared__ float boxes[256];\n"
                   f"const int t = threadIdx.x;\nif (t < n) {{\n{copies}}}\n__syncthreads();\n"
                   "if (t < n) out[t] = boxes[4 * n - 1 - t];\n}\n")
        self.assertIn("copy_neighbours", self.rewrite("a.cu", "--no-tune", "--all").stdout)
        self.assertIn("async 16-byte", self.verify("a.cu", "--no-tune", "--all", status=0).stdout)

    def test_every_entry_of_a_rewrite_runs(self):
        dynamic = kernel().replace("__shared__ float as[16][16];", "extern __shared__ float as[][16];").replace("__shared__ float bs[16][16];", "float (*bs)[16] = as + 16;")
        self.write("a.cu", dynamic + launch(block="dim3(16, 16), 2048"))
        done = self.verify("a.cu", "--no-tune", status=0)
        self.assertEqual(done.report["notes"], [])
        self.assertGreater(done.report["kernels"][0]["async_copies"], 0)
        mutant = next(mutant for mutant in mutants_of(self.rewrite("a.cu", "--no-tune").stdout) if "wait" in mutant.deleted)
        self.verify("a.cu", "--against", self.write("b.cu", mutant.text), "--no-main", status=1)

    def test_a_tma_entry_runs_through_its_launcher(self):
        source = kernel().replace("__global__", "template <int UNUSED> __global__")
        self.write("a.cu", f"#include <cstdlib>\nstruct Quits {{ Quits() {{ exit(3); }} }} quits;\nnamespace {{\n{source}}}\n" + launch("multiply<1>"))
        options = ["--no-tune", "--all", "--target", "sm_90"]
        done = self.verify("a.cu", *options, status=0)
        self.assertEqual(done.report["notes"], [])
        self.assertGreater(done.report["kernels"][0]["bulk_copies"], 0)
        rewritten = self.rewrite("a.cu", *options).stdout
        short = rewritten.replace("copylift::range(n) * 4", "copylift::range(n) * 8")
        self.assertNotEqual(short, rewritten)
        self.verify("a.cu", "--against", self.write("b.cu", short), "--no-main", "--target", "sm_90", status=1)

    def test_rewrite_keeps_only_what_passes(self):
        self.write("a.cu", kernel() + NEEDS_HOST + launch() + launch("looks_up", "other"))
        done = self.call(COPYLIFT, "rewrite", "a.cu", "--verify", "--no-tune", "--report", "report.json", status=0)
        self.assertIn(NEEDS_HOST, done.stdout)
        self.assertNotIn(kernel(), done.stdout)
        self.assertRegex(done.stderr, "'looks_up' is left alone: it could not be verified: no launch was found")
        entries = {entry["name"]: entry for entry in kernels_of(json.loads(self.read("report.json")))}
        self.assertNotIn("verified", entries["looks_up"])
        self.assertGreater(entries["multiply"]["verified"]["paths"], 0)


if __name__ == "__main__":
    main()
