#!/usr/bin/env python3
"""copylift bench: the static table against the compilers' own words, and timing against a mock runtime."""
import itertools
import json
import re
import shutil

import amdgcn
import sass
from harness import COPYLIFT, SOURCE_DIR, hip_compiler, kernel, launch, main
from mock_gpu import PROGRAM, MockCase


class Bench(MockCase):
    def bench(self, *arguments, **keywords):
        done = self.call(COPYLIFT, "bench", "--report", "r.json", *arguments, **keywords)
        return done.stdout, json.loads(self.read("r.json"))

    def test_static_figures_are_nvccs(self):
        source = SOURCE_DIR / "benchmarks/suite/sgemm_tiled.cu"
        said, report = self.bench(source, "--static", "--target", "sm_90")
        self.assertIn("They are not times", said)
        self.assertIn("No time was measured: --static", said)
        self.assertEqual((report["gpu"], report["times"]), (None, []))
        self.assertEqual([(entry["target"], entry["threads"], [row["entry"] for row in entry["versions"]])
                          for entry in report["kernels"]],
                         [("sm_90", 1024, ["sgemm", "sgemm_tensor"])])
        log = self.call("nvcc", "-arch=sm_90", "-cubin", "-Xptxas", "-v", source, "-o", "k.cubin").stderr
        loop = sass.tile_loop(sass.instructions(self.call("cuobjdump", "-sass", "k.cubin").stdout))
        before, after = report["kernels"][0]["versions"]
        self.assertEqual([before[key] for key in ("registers", "shared_bytes", "loop_instructions", "loop_barriers")],
                         [int(re.search(r"(\d+) registers", log)[1]), 8192, len(loop), 2])
        self.assertEqual([after["shared_bytes"] // 8192, after["resident_blocks"], after["loop_barriers"]], [2, 2, 1])

    def test_the_table_says_which_loops_wait_on_global_memory(self):
        self.write("k.cu", kernel() + launch())
        self.rewrite("k.cu", "--all", "--stages", "1", "-o", "at_once.cu")
        self.rewrite("k.cu", "--stages", "3", "-o", "deep.cu")
        self.assertIn("copylift::", self.read("at_once.cu"))
        said, _ = self.bench("k.cu", "--static", "--against", "at_once.cu", "--against", "deep.cu")
        self.assertEqual(re.findall(r"(?m)^  (\S+) +(yes|no) ", said),
                         [("original", "yes"), ("rewritten", "no"), ("at_once.cu", "yes"), ("deep.cu", "no")])

    def test_an_architecture_keeps_its_suffix(self):
        self.write("k.cu", '__global__ void fence() { asm volatile("wgmma.fence.sync.aligned;"); }\nint main() {}\n')
        said, _ = self.bench("k.cu", "--emit", "out", "--", "-gencode=arch=compute_90a,code=sm_90a")
        self.assertIn("fence on sm_90", said)
        self.assertIn(" -gencode=arch=compute_90a,code=sm_90a ", self.call("make", "-nC", "out", "all").stdout)

    def test_static_figures_are_clangs(self):
        source = SOURCE_DIR / "benchmarks/suite/rivals/sgemm_vector.direct.hip"
        _, report = self.bench(SOURCE_DIR / "benchmarks/suite/sgemm_vector.hip", "--against", source)
        listing = self.call(*hip_compiler("gfx950"), "-S", source, "-o", "-").stdout
        port = report["kernels"][0]["versions"][2]
        self.assertEqual([port[key] for key in ("version", "registers", "resident_blocks", "loop_instructions")],
                         [source.name, amdgcn.figure(listing, "TotalNumVgprs"), amdgcn.figure(listing, "Occupancy"),
                          len(amdgcn.aligned_trip(listing, "global_load_lds_dwordx4"))])

    def test_each_instantiation_has_its_own_shape_and_flags_reach_the_compiler(self):
        self.write("k.cu", "namespace ns {\n" + kernel(prefix="template <unsigned N>\n") + """}
void run(float *p) { ns::multiply<1><<<1, dim3(16, 16)>>>(p, p, p, 64); ns::multiply<2><<<1, dim3(16, 8)>>>(p, p, p, 64); }
constexpr int pair[] = {PAIR};
static_assert(pair[1] == 2, "");
""")
        _, report = self.bench("k.cu", "--static", "--", "-maxrregcount=24", r"-DPAIR=1\,2")
        self.assertEqual(sorted((entry["name"], entry["threads"], entry["versions"][0]["registers"])
                                for entry in report["kernels"]),
                         [("ns::multiply<1u>", 256, 24), ("ns::multiply<2u>", 128, 24)])

    def test_timing_and_the_bundle(self):
        self.write("it's a dir/k.cu", '#include "n.h"\n' + PROGRAM)
        self.write("inc/n.h", "")
        env = self.mock_gpu(MOCK_TIMES="original=100 rewritten=80", MOCK_LOG=self.dir / "log")
        said, _ = self.bench("it's a dir/k.cu", "--emit", "out", "--arg", "$(one) 'more", "--rounds", "3", "--", "-Iinc",
                             *self.link_flags, env=env)
        self.assertIn("No time was measured", said)
        self.assertIn("copylift::", self.read("out/rewritten/it's a dir/k.cu"))
        for name in ("it's a dir", "inc"):
            shutil.rmtree(self.dir / name)
        (self.dir / "out").rename(self.dir / "moved")
        self.assertNotIn(str(SOURCE_DIR), self.read("moved/Makefile"))

        said = self.call("make", "-sC", "moved", "ARCH=sm_80", env=env).stdout
        self.assertEqual(re.findall(r"multiply\(.*<<<(.*)>>>, launch (\d), 1 of (\d)", said),
                         [("2x2,16x16", "1", "2"), ("1,16x16", "3", "1")])
        self.assertEqual(len(re.findall(r"rewritten +80\.0 +0\.0% +1\.250x  same", said)), 2)
        launches = [key for key, _ in itertools.groupby(line.split() for line in self.read("log").splitlines())]
        order = ["original", "original", "rewritten", "rewritten", "original", "original", "rewritten"]
        # However often a launch is replayed, the next one finds what a single launch leaves.
        self.assertEqual(launches, [[version, count] for version in order for count in "012"])

        def compare(steps, status):
            return self.call("moved/compare", "original", "rewritten", env={"MOCK_STEPS": steps}, status=status).stdout
        self.assertRegex(compare("rewritten=2", 1), r"rewritten +- +- +-  differ")
        self.assertRegex(compare("*=0", 0), r"rewritten +100\.0 .* unrepeatable")
        self.assertRegex(compare("*=-1", 0), r"rewritten +100\.0 .* unseen")

    def test_a_kernel_with_no_main(self):
        self.write("k.cu", kernel())
        env = self.mock_gpu(MOCK_TIMES="original=100 rewritten=80")
        buffers = [word for _ in range(3) for word in ("--arg", "buffer:1024")]
        said, _ = self.bench("k.cu", "--launch", "multiply", "--grid", "2,2", "--block", "16,16", *buffers, "--arg", "32", "--rounds", "1",
                             "--", *self.link_flags, env=env)
        self.assertIn("<<<2x2,16x16>>>", said)
        self.assertRegex(said, r"rewritten +80\.0 .* 1\.250x  same")

    def test_managed_variables_are_compared(self):
        self.write("k.cu", "__managed__ float out[1024];\n" + PROGRAM.replace("run(a, b, c,", "run(a, b, out,"))
        env = self.mock_gpu(MOCK_STEPS="rewritten=2")
        _, report = self.bench("k.cu", "--rounds", "1", "--", *self.link_flags, env=env, status=1)
        self.assertEqual([entry["results"] for entry in report["times"]], ["same", "differ"])

    def test_a_gpu_is_used_and_a_difference_is_a_finding(self):
        self.write("k.hip", "#include <hip/hip_runtime.h>\n" + PROGRAM.replace("cuda", "hip"))
        env = self.mock_gpu(MOCK_STEPS="rewritten=2")
        flags = " ".join(map(str, hip_compiler()[1:-2]))
        self.program("bin/hipcc", f"""case "$*" in
*compare.cpp*) exec c++ "$@" ;;
*--cuda-device-only*) exec clang++-22 {flags} "$@" ;;
*) exec clang++-22 {flags} -no-hip-rt -fhip-new-launch-api "$@" ;;
esac""")
        said, report = self.bench("k.hip", "--rounds", "1", "--", "-L.", "-lmock", env=env, status=1)
        self.assertIn("On the first GPU, an gfx950", said)
        self.assertEqual([(entry["name"], entry["version"], entry["results"], entry["microseconds"])
                          for entry in report["times"]],
                         [("multiply", "original", "same", 100), ("multiply", "rewritten", "differ", 0)])

    def test_bad_input(self):
        self.write("k.cu", kernel())
        self.write("mine/notes", "")
        for arguments, message in ((["--emit", "mine"], "is no bundle"), (["--emit", "new"], "with its main"),
                                   (["--against", "none.cu"], "cannot read 'none.cu'"),
                                   (["--compiler", "none"], "cannot run the compiler 'none'"),
                                   (["--compiler", "false"], "does not compile k.cu for sm_80"),
                                   (["--report", "r.txt"], "only .json")):
            self.assertIn(message, self.call(COPYLIFT, "bench", "k.cu", *arguments, status=2).stderr)
        self.assertEqual(sorted(self.snapshot()), ["k.cu", "mine/notes"])
        self.write("$HOME.cu", kernel())
        self.assertIn("nvcc would give it to a shell", self.call(COPYLIFT, "bench", "$HOME.cu", status=2).stderr)


main()
