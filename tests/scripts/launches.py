#!/usr/bin/env python3
"""Host code is no proof: every launch that worked still works, also after an edit of the rewritten file."""
import re

from cases import CASES
from harness import COPYLIFT, Case, kernel, kernels_of, launch, main

LOOP = """
    __shared__ float line[4096];
    float sum = 0;
    for (int k = 0; k < n; k += 4096) {
        for (int i = threadIdx.x; i < 4096; i += 512)
            line[i] = in[k + i];
        __syncthreads();
        sum += line[4095 - threadIdx.x];
        __syncthreads();
    }
"""
LIBRARY = """template <int N> __device__ float shuffled(float value)
{
    __shared__ float scratch[N];
    scratch[threadIdx.x] = value;
    __syncthreads();
    return scratch[N - 1 - threadIdx.x];
}
"""


class Launches(Case):
    def test_results_are_the_same_after_each_edit(self):
        for path in sorted((CASES / "launches").glob("*.cu")):
            with self.subTest(case=path.stem):
                texts = [path.read_text(), self.rewrite(path, "--", f"-I{CASES}").stdout]
                edit = re.search(r"edit: (.*) => (.*)", texts[0])
                for name, text in zip(("old.cu", "new.cu"), texts):
                    self.write(name, text.replace(edit[1], edit[2]) if edit else text)
                if edit:
                    self.assertIn("pipeline<", texts[1])
                if texts[0] != texts[1]:
                    done = self.call(COPYLIFT, "verify", "--show-output", "old.cu", "--against", "new.cu", "--", f"-I{CASES}")
                    self.assertEqual((done.stdout + done.stderr).count("PASS"), 2)

    def test_the_largest_block_keeps_its_registers(self):
        headers = self.call(COPYLIFT, "--include-dir").stdout.strip()
        self.rewrite("--all", CASES / "launches/registers_1024.cu", "-o", "new.cu")
        said = self.call("nvcc", "-arch=sm_80", "-cubin", "-Xptxas=-v", f"-I{headers}", "new.cu").stderr
        self.assertIn("pipeline<", self.read("new.cu"))
        self.assertLessEqual(int(re.search(r"Used (\d+) registers", said)[1]), 64)

    def test_stages_leave_room_for_other_shared_memory(self):
        self.write("system/library.h", LIBRARY)
        cases = {"small": ("sum = shuffled<512>(sum);", "", 2),
                 "library": ("sum = shuffled<5000>(sum);", "", 1),
                 "hidden": ("#ifdef EXTRA\n__shared__ float extra[5000];\nextra[0] = sum;\n#endif", "", 2),
                 "dynamic": ("extern __shared__ float more[];\nmore[threadIdx.x] = sum;", "", 1),
                 "passed": ("", "passed<<<1, 512, n>>>(in, out, n);", 1),
                 "changed": ("", "int bytes = 0; struct { int &to; } r{.to = bytes}; r.to = n; changed<<<1, 512, bytes>>>(in, out, n);", 1),
                 "opted": ("", "cudaFuncSetAttribute(opted, cudaFuncAttributeMaxDynamicSharedMemorySize, n);", 1)}
        parameters = "(const float *in, float *out, int n)"
        self.write("k.cu", "#include <library.h>\n" + "".join(
            f"__global__ void {name}{parameters}\n{{{LOOP}{after}\nout[threadIdx.x] = sum;\n}}\n"
            f"void run_{name}{parameters} {{ {host} }}\n" for name, (after, host, _) in cases.items()))
        report = self.report("--all", "k.cu", "--", "-isystem", "system")
        self.assertEqual({entry["name"]: entry["copies"][0]["stages"] for entry in kernels_of(report)},
                         {name: stages for name, (_, _, stages) in cases.items()})
        # The build that declares more closes the gate, and so still fits.
        self.call(COPYLIFT, "rewrite", "--all", "k.cu", "-o", "out.cu", "--", "-isystem", "system")
        headers = self.call(COPYLIFT, "--include-dir").stdout.strip()
        self.call("nvcc", "-arch=sm_80", "-cubin", "-DEXTRA", f"-I{headers}", "-isystem", "system", "out.cu")

    def test_a_second_entry_is_made_only_where_nothing_can_tell(self):
        parameters = "(const float *a, const float *b, float *c, int n)"
        cases = {"plain": "",
                 "declared": f"__global__ void __launch_bounds__(256) declared{parameters};\n",
                 "overloaded": "__global__ void overloaded(int) {}\n"}
        text = "".join(before + kernel(name) + launch(name, f"run_{name}") for name, before in cases.items())
        text += kernel("named").replace("float sum = 0;", "float sum = sizeof __func__;") + launch("named", "run_named")
        text += kernel("set") + launch("set", "run_set")
        text += "void prefer() { cudaFuncSetAttribute(set, cudaFuncAttributePreferredSharedMemoryCarveout, 0); }\n"
        text += kernel("ordered") + launch("ordered", "run_ordered").replace("c, n);", "c, n++);")
        self.write("k.cu", text)
        self.assertEqual(set(re.findall(r"run\((\w+)_tensor,", self.rewrite("--all", "--target", "sm_90", "k.cu").stdout)), {"plain"})

    def test_what_is_added_to_a_shared_template_is_private_to_each_unit(self):
        self.write("k.cuh", kernel(prefix="template <int N> ") + launch("multiply<1>").replace("void", "inline void"))
        text = self.rewrite("--all", "--target", "sm_90", "k.cuh").stdout
        self.assertEqual(re.findall(r"static [\w ]*void (\w+)", text), ["multiply_body", "multiply_tensor", "multiply_launch"])


main()
