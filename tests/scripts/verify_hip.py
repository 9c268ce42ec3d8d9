#!/usr/bin/env python3
"""copylift verify on HIP: waves, AMD's copies give what plain code gives, and the known mistakes are caught."""
import re
from collections import Counter

from harness import kernel, main
from verify import PROGRAMS, VerifyCase, marked_faults


def paths_taken(report):
    lines = [line for entry in report["kernels"] for line in entry["copies"]]
    counts = [line.get("bulk", {}) for line in lines]
    counts += [{key: count for key, count in line.items() if re.match("direct_|async_", key)} for line in lines]
    return sum(map(Counter, counts), Counter())


def program(body, launch="1, 64"):
    return f"""#include <hip/hip_runtime.h>
__global__ void work(int *out) {{ __shared__ int s[256]; {body} }}
int main() {{ int *out; hipMalloc(&out, 4096); work<<<{launch}>>>(out); }}
"""


class Hip(VerifyCase):
    def against_macro(self, name, macro, target, *options, status):
        changed = self.write("changed.hip", f'#define {macro}\n#include "{PROGRAMS / name}"\n')
        return self.verify(PROGRAMS / name, "--against", changed, "--target", target, *options, status=status)

    def itself(self, source, *options, status):
        path = self.write("a.cpp", source)
        return self.verify(path, "--against", path, *options, status=status)

    def test_waves_and_the_libraries(self):
        for target, flags, lanes in (("gfx950", [], 64), ("gfx1100", [], 32), ("gfx1201", ["--", "-mwavefrontsize64"], 64)):
            with self.subTest(target):
                done = self.against_macro("waves.hip", "SAME", target, "--show-output", *flags, status=0)
                self.assertEqual(done.report["exit_status"], 0, done.stderr)
                self.assertIn(f"waves of {lanes}\nprinted -4 0.5 1099511627776 p\n", done.stderr)

    def test_matrix_instructions(self):
        for target in ("gfx950", "gfx1100", "gfx1201", "gfx1250"):
            with self.subTest(target):
                done = self.against_macro("matrices.hip", "SAME", target, status=0)
                self.assertEqual(done.report["exit_status"], 0, done.stderr)

    def test_copies_equal_plain_code(self):
        narrow = {"direct_1": 80, "direct_2": 80, "direct_4": 6 * 80}
        by_lane = {f"async_{way}{size}": count for way, count in (("", 80), ("store_", 66)) for size in (1, 4, 8, 16)}
        tensors = {f"tensor_{way}_{rank}d": 3 if rank == 2 else 1 for way in ("load", "store") for rank in range(1, 6)}
        for target, paths, line in (("gfx90a", narrow, "80 direct-to-LDS 4-byte; 40 with zero fill"),
                                    ("gfx950", {**narrow, "direct_12": 80, "direct_16": 3 * 80}, "80 direct-to-LDS 16-byte"),
                                    ("gfx1250", {**by_lane, **tensors}, "80 async 8-byte, 66 async store 8-byte")):
            with self.subTest(target):
                done = self.against_macro("amd_copies.hip", "COPIES", target, status=0)
                self.assertEqual((done.report["exit_status"], paths_taken(done.report)), (0, paths))
                self.assertIn(line, done.stdout)

    def check_mistakes(self, name, target):
        source = PROGRAMS / name
        report = self.against_macro(name, "BROKEN", target, "--keep-going", status=1).report
        faults, expected = report["faults"], marked_faults(source)
        differing = set(re.findall(r"KERNEL\((\w+)\).*// differs", source.read_text()))
        self.assertEqual([fault for fault in faults if fault["program"] != "rewrite"], [])
        self.assertEqual({fault["kernel"] for fault in faults} - differing, set(expected))
        for entry, marked in expected.items():
            with self.subTest(entry):
                self.assertIn(marked, [(fault["code"], {access["line"] for access in fault["accesses"]})
                                       for fault in faults if fault["kernel"] == entry])
        self.assertEqual({difference["kernel"] for difference in report["differences"]} - set(expected), differing)

    def test_mistakes_with_direct_loads(self):
        self.check_mistakes("direct_faults.hip", "gfx950")

    def test_mistakes_with_async_and_tensor_copies(self):
        self.check_mistakes("gfx1250_faults.hip", "gfx1250")

    def test_assembly_that_the_target_lacks(self):
        load = 'asm volatile("%s" :: "v"(out + 4 * threadIdx.x), "{m0}"((unsigned)(size_t)s)); asm volatile("s_waitcnt vmcnt(0)");'
        done = self.itself(program(load % "global_load_lds_dwordx4 %0, off"), "--target", "gfx942", status=1)
        self.assertIn("loads 16 bytes directly to LDS, which gfx942 cannot do", done.stderr)
        done = self.itself(program(load % "global_load_dword %0, off lds"), status=2)
        self.assertIn("'global_load_dword $0, off lds', at", done.report["reason"])

    def test_a_failed_assertion_and_a_race_in_one_wave(self):
        self.assertIn("fails the assertion 'threadIdx.x < 9'", self.itself(program("assert(threadIdx.x < 9);"), status=1).stderr)
        racy = program("s[threadIdx.x] = 1; out[threadIdx.x] = __shfl(1, 0) + s[threadIdx.x ^ 1];")
        self.assertIn("[shared-race]", self.itself(racy, status=1).stderr)

    def test_its_own_rewrite_of_guards_that_wrap(self):
        report = self.verify(PROGRAMS / "wrapping_guards.hip", "--all", "--target", "gfx1250", status=0).report
        self.assertEqual([(entry["async_copies"] > 0, entry["bulk_copies"] > 0) for entry in report["kernels"]],
                         [(True, True), (True, False), (True, False)])

    def test_its_own_rewrite_tells_a_vectors_lanes_apart(self):
        source = self.write("lanes.hip", program("""typedef int Quad __attribute__((ext_vector_type(4)));
            const int t = threadIdx.x; out[t] = t; __syncthreads();
            Quad a = {}; a.x = t / 2; a.y = t;
            s[t] = out[a.x]; __syncthreads(); out[64 + t] = s[63 - t];"""))
        self.assertEqual(paths_taken(self.verify(source, "--all", status=0).report), {"direct_4": 64})

    def test_a_kernel_with_no_main_on_some_blocks(self):
        source = self.write("kernel.hip", "#include <hip/hip_runtime.h>\n" + kernel())
        wrong = self.write("wrong.hip", source.read_text().replace("= sum;", "= row == 63 ? 0 : sum;"))
        launch = ["--launch", "multiply", "--grid", "4,4", "--block", "16,16", *["--arg", "buffer:4096"] * 3, "--arg", "64", "--blocks", "3"]
        self.assertIn("3 of 16 blocks", self.verify(source, "--against", source, *launch, status=0).stdout)
        self.assertIn("different-result", self.verify(source, "--against", wrong, *launch, status=1).stderr)


if __name__ == "__main__":
    main()
