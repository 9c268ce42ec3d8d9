#!/usr/bin/env python3
"""--tune: what it chooses from a compiler's figures and from a mock GPU's times, and that a saved choice repeats."""
import re

from harness import COPYLIFT, kernel, launch, main
from mock_gpu import PROGRAM, MockCase

BOUNDED = "// copylift: blocks=8\n"


class Tune(MockCase):
    def tune(self, *arguments, **keywords):
        return self.rewrite("k.cu", "--tune", *arguments, **keywords)

    def compiler_that_says(self, *rules):
        """It reports 32 registers for each kernel, unless a rule, a pattern in its text and a figure, says otherwise."""
        self.write("nvcc", f"""#!/usr/bin/env python3
import re, sys
for text, name in re.findall(r"(?s)(__global__.*?(\\w+)\\(const float.*?\\n}})", open(sys.argv[-1]).read()):
    registers, stack = next((figures for pattern, figures in {rules!r} if re.search(pattern, text)), (32, 0))
    print(f"Compiling entry function '{{name}}' for 'sm_80'\\nFunction properties for {{name}}")
    print(f"{{stack}} bytes stack frame\\nUsed {{registers}} registers, 4096 bytes smem")
""").chmod(0o755)
        return "--static", "--compiler", "./nvcc"

    def test_each_kernel_takes_the_best_plan_that_keeps_its_blocks(self):
        names = "roomy", "tight", "narrow", "hopeless"
        self.write("k.cu", "".join(kernel(name, "static ") + launch(name, f"run_{name}") for name in names))
        options = self.compiler_that_says(("(?s)bounds.*narrow.*load_tiles", (32, 8)), ("bounds.*hopeless", (32, 8)),
                                          ("bounds", (32, 0)), ("(?s)(tight|narrow).*load_tiles", (40, 0)),
                                          ("(?s)hopeless.*copylift", (33, 0)))
        done = self.tune(*options)
        self.assertEqual(re.findall(r"tuned '(\w+)' by static figures: (.*)", done.stderr),
                         [("roomy", "the default plan"), ("tight", "blocks=8"), ("narrow", "rung=element"),
                          ("hopeless", "the original stays")])
        self.assertIn("registers 32 -> 40, spilled bytes 0 -> 0, resident blocks 8 -> 6", done.stderr)
        self.assertIn("void __launch_bounds__(256, 8) tight(", done.stdout)
        self.assertIn(kernel("hopeless"), done.stdout)

        self.rewrite("k.cu", "--save-tuning", "-i", *options)
        self.assertEqual(re.findall(r"// copylift: (.*)\nstatic __global__ void (\w+)", self.read("k.cu")),
                         [("blocks=8", "tight"), ("rung=element", "narrow"), ("off", "hopeless")])
        self.assertEqual(re.sub(r"// copylift: .*\n", "", self.rewrite("k.cu").stdout), done.stdout)

    def test_bounds_need_every_launch_to_be_known(self):
        self.write("k.cu", BOUNDED + kernel() + launch())
        self.assertNotIn("__launch_bounds__", self.rewrite("k.cu").stdout)
        self.write("k.cu", BOUNDED + kernel(prefix="static ") + launch() + launch(function="other", block="dim3(16, 32)"))
        self.assertNotIn("__launch_bounds__", self.rewrite("k.cu").stdout)

    def test_bounds_do_not_bind_another_build(self):
        text = "#ifndef TILE\n#define TILE 16\n#endif\n" + BOUNDED + PROGRAM.replace("16", "TILE").replace("4096", "16384")
        self.write("k.cu", text.replace("c, 32)", "c, 64)"))
        self.rewrite("k.cu", "-o", "ours.cu")
        self.call(COPYLIFT, "verify", "k.cu", "--against", "ours.cu")
        include = "-I" + self.call(COPYLIFT, "--include-dir").stdout.strip()
        for size, directives in ((16, [".maxntid 256", ".minnctapersm 8"]), (32, [])):
            self.call("nvcc", "-arch=sm_80", "-ptx", "-Werror", "all-warnings", f"-DTILE={size}", include, "ours.cu")
            self.assertEqual(re.findall(r"\.(?:maxntid|minnctapersm) \d+", self.read("ours.ptx")), directives)

    def test_hip_counts_waves(self):
        self.write("k.hip", "#include <hip/hip_runtime.h>\n// copylift: blocks=3\n" +
                   kernel(prefix="static ").replace("[16][16]", "[32][16]") + launch(block="dim3(16, 32)"))
        done = self.rewrite("k.hip", "--tune", "--static")
        self.assertIn("on gfx950, registers", done.stderr)
        self.assertIn("__launch_bounds__(512, 6) multiply", done.stdout)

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
