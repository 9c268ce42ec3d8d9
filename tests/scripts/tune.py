#!/usr/bin/env python3
"""Tuning: what a compiler's figures and a mock GPU's times choose, what that costs, and that a saved choice repeats."""
import json
import os
import re

from harness import COPYLIFT, LONE_COPY, SOURCE_DIR, kernel, kernels_of, launch, main
from mock_gpu import PROGRAM, MockCase

del os.environ["COPYLIFT_NO_TUNE"]


def program(*names, **keywords):
    return "".join(kernel(name) + launch(name, f"run_{name}", **keywords) for name in names)


def choices(done):
    return re.findall(r"tuned '(\w+)' by static figures: (.*)", done.stderr)


class Tune(MockCase):
    def tune(self, *arguments, **keywords):
        return self.rewrite("k.cu", "--tune", *arguments, **keywords)

    def compiler_that_says(self, *rules):
        """It reports 32 registers for each kernel, unless a rule, a pattern in its text and a figure, says otherwise.
        With None for the figure it fails. Each call adds the version's name to the file `calls`."""
        self.write("calls", "")
        self.write("nvcc", f"""#!/usr/bin/env python3
import re, sys
print(sys.argv[-1].split("/")[0], file=open({str(self.dir / "calls")!r}, "a"))
for text, name in re.findall(r"(?s)(__global__.*?(\\w+)\\(const float.*?\\n}})", open(sys.argv[-1]).read()):
    registers, stack = next((figures for pattern, figures in {rules!r} if re.search(pattern, text)), (32, 0)) or sys.exit("error: no")
    print(f"Compiling entry function '{{name}}' for 'sm_80'\\nFunction properties for {{name}}")
    print(f"{{stack}} bytes stack frame\\nUsed {{registers}} registers, 4096 bytes smem")
""").chmod(0o755)
        return "--compiler", "./nvcc"

    def calls(self):
        made = self.read("calls").split()
        self.write("calls", "")
        return made

    def test_each_kernel_takes_the_best_plan_that_its_registers_allow(self):
        self.write("k.cu", program("roomy", "tight", "repays", "narrow", "hopeless"))
        options = self.compiler_that_says(("FITS.*tight", (32, 0)), ("FITS", (32, 8)),
                                          ("(?s)(tight|repays).*copylift", (40, 0)), ("(?s)narrow.*load_tiles", (128, 0)),
                                          ("(?s)hopeless.*copylift", (128, 0)))
        done = self.rewrite("k.cu", *options, "--report", "r.json")
        self.assertEqual(choices(done), [("tight", "blocks=8"), ("narrow", "rung=element"), ("hopeless", "the original stays")])
        self.assertIn("registers 32 -> 40, spilled bytes 0 -> 0, resident blocks 8 -> 6", done.stderr)
        self.assertIn("void COPYLIFT_FITS(256, 8) tight(", done.stdout)
        self.assertIn(kernel("hopeless"), done.stdout)
        self.assertEqual([(entry["tuning"]["decided_by"], entry["tuning"]["choice"],
                           entry["tuning"]["compiled"][0]["after"]["resident_blocks"], [r["code"] for r in entry["reasons"]])
                          for entry in kernels_of(json.loads(self.read("r.json")))],
                         [("compiler", "", 8, []), ("compiler", "blocks=8", 8, []), ("compiler", "", 6, []),
                          ("compiler", "rung=element", 8, []), ("compiler", "off", 8, ["no-gain"])])
        first, again = (self.rewrite("k.cu", *options) for _ in range(2))
        self.assertEqual((first.stdout, again.stdout, again.stderr), (done.stdout, done.stdout, first.stderr))
        self.assertEqual(choices(self.rewrite("k.cu", *options, "--stages", "2")), [])

        self.rewrite("k.cu", "--save-tuning", "--static", "-i", *options)
        self.assertEqual(re.findall(r"// copylift: (.*)\n__global__ void (\w+)", self.read("k.cu")),
                         [("blocks=8", "tight"), ("rung=element", "narrow"), ("off", "hopeless")])
        for more in (["--no-tune"], options):
            self.assertEqual(re.sub(r"// copylift: .*\n", "", self.rewrite("k.cu", *more).stdout), done.stdout)

    def test_a_plan_must_not_cost_the_loop_its_unrolling(self):
        """nvcc is made to lose it, by a pragma that takes effect only with load_tiles."""
        text = program("multiply").replace("        for (int i = 0; i < 16; i++)\n", "UNROLL\n        for (int i = 0; i < 128; i++)\n")
        self.write("k.cu", "#define UNROLL\n" + text.replace("[i]", "[i % 16]").replace("sum +=", "sum += sum *"))
        self.program("nvcc", """for source; do :; done
grep -q load_tiles "$source" && count=1 || count=128
sed -i "s/^UNROLL/#pragma unroll $count/" "$source"
nvcc "$@" 2>&1 | sed 's/Used [0-9]* registers/Used 128 registers/'""")
        done = self.rewrite("k.cu", "--compiler", "./nvcc")
        self.assertEqual(choices(done), [("multiply", "rung=element")])
        self.assertIn("the loop is no longer unrolled", done.stderr)

    def test_unrolling_across_barriers_is_not_missed(self):
        """nvcc unrolls the original's tile loop four times, and the pipeline's not at all."""
        done = self.rewrite(SOURCE_DIR / "benchmarks/suite/hgemm_mma.cu")
        self.assertIn("copylift::pipeline<", done.stdout)

    def test_nothing_is_compiled_without_need(self):
        options = self.compiler_that_says()
        self.write("k.cu", '#include "n.h"\n' + program("multiply"))
        self.write("n.h", "")
        self.write("lone.cu", LONE_COPY)
        for arguments, header, expected in ((["k.cu"], "", ["plan-1"]), (["k.cu"], "", []), (["k.cu"], "\n", ["plan-1"]),
                                            (["k.cu", "--", "-DOTHER"], "", ["plan-1"]),
                                            (["k.cu", "--no-cache"], "", ["plan-1"]),
                                            (["k.cu", "--no-cache", "--no-tune"], "", []), (["k.cu", "--", "-G"], "", []),
                                            (["k.cu", "--", "-DTEXT=$(date)"], "", []), (["lone.cu"], "", [])):
            self.write("n.h", header)
            self.rewrite(*options, *arguments)
            self.assertEqual(self.calls(), expected, arguments)

    def test_a_plan_that_was_asked_for_need_only_launch(self):
        options = self.compiler_that_says(("FITS", (128, 0)), ("(?s)large.*copylift", (168, 0)), ("copylift", (128, 8)))
        self.write("k.cu", program("multiply") + program("large", block="dim3(16, 32)").replace("[16][16]", "[32][16]"))
        self.assertEqual(choices(self.rewrite("k.cu", "--stages", "2", *options)), [("large", "blocks=4")])

    def test_a_rewrite_that_does_not_compile_costs_only_its_kernel(self):
        self.write("k.cu", program("first", "faulty", "last"))
        options = self.compiler_that_says(("(?s)faulty.*copylift", None))
        done = self.rewrite("k.cu", *options)
        self.assertEqual(choices(done), [("faulty", "the original stays")])
        self.assertIn("warning: the rewrite of 'faulty' does not compile", done.stderr)
        self.rewrite("k.cu", "--strict", *options, status=2)

    def test_static_rules_serve_where_the_compiler_refuses_the_original(self):
        self.write("k.cu", program("multiply"))
        done = self.rewrite("k.cu", *self.compiler_that_says(("", None)), "--report", "r.json")
        self.assertIn("static rules chose the plans in k.cu, since nvcc does not compile it for sm_80: error: no", done.stderr)
        self.assertEqual(done.stdout, self.rewrite("k.cu", "--no-tune").stdout)
        self.assertEqual(kernels_of(json.loads(self.read("r.json")))[0]["tuning"]["decided_by"], "rules")

    def test_cc_keeps_the_second_block_of_a_kernel_at_the_limit_of_its_registers(self):
        source = SOURCE_DIR / "benchmarks/suite/sgemm_full_registers.cu"
        said = self.call(COPYLIFT, "cc", "nvcc", "-arch=sm_80", "-cubin", "-Xptxas", "-v", source, "-o", "k.cubin").stderr
        self.assertLessEqual(int(re.search(r"Used (\d+) registers", said)[1]), 128)
        self.assertIn(" 0 bytes spill stores", said)
        self.assertHasAsyncCopies("k.cubin")

    def test_a_kernels_own_bounds_gain_a_second_argument(self):
        def bounded(arguments, blocks=4):
            self.write("k.cu", f"#define BOTH 256, 1\n// copylift: blocks={blocks}\n" +
                       PROGRAM.replace("void multiply", f"void __launch_bounds__({arguments}) multiply"))
            return set(re.findall(r"__launch_bounds__\((.*)\)\s+multiply",
                                  self.rewrite("k.cu", "--no-tune", "--all", "--target", "sm_90").stdout))
        self.assertEqual([bounded("256, 1"), bounded("BOTH"), bounded("256", 8), bounded("512"), bounded("16 * 16")],
                         [{"256, 1"}, {"BOTH"}, {"256"}, {"512, 2"}, {"16 * 16, 4"}])
        self.call(COPYLIFT, "verify", "k.cu", "--no-tune")

    def test_hip_is_measured_by_clang(self):
        self.write("k.hip", "#include <hip/hip_runtime.h>\n" + program("multiply"))
        compiled = kernels_of(self.report("k.hip"))[0]["tuning"]["compiled"][0]
        self.assertEqual((compiled["target"], compiled["before"]["waits_on_global"], compiled["after"]["waits_on_global"]),
                         ("gfx950", True, False))

    def test_the_clock_decides_on_a_gpu(self):
        self.write("k.cu", "// copylift: layout=keep stages=2\n" + PROGRAM)
        env = self.mock_gpu(MOCK_TIMES="original=100 plan-1=10 *=70", MOCK_STEPS="plan-1=2")
        done = self.tune("--rounds", "1", "--", *self.link_flags, env=env)
        self.assertIn("tuned 'multiply' by time: rung=element", done.stderr)
        self.assertEqual(re.findall(r"note: (.*): ([\d.]+) us", done.stderr),
                         [("the original", "200.0"), ("rung=element", "140.0")])
        self.assertIn("with the default plan, launch 1 writes other results", done.stderr)
        self.assertIn("copy_async", done.stdout)

    def test_a_plan_that_gains_too_little_leaves_the_original(self):
        self.write("k.cu", "// copylift: rung=tile layout=keep stages=2\n" + PROGRAM)
        env = self.mock_gpu(MOCK_TIMES="original=100 *=99.5")
        done = self.tune("--rounds", "1", "--", *self.link_flags, env=env)
        self.assertIn("by time: the original stays", done.stderr)
        self.assertEqual(done.stdout, self.read("k.cu"))


main()
