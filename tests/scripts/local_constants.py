#!/usr/bin/env python3
"""A size that the kernel declares for itself may be edited after the rewrite, as a macro may."""
from harness import COPYLIFT, SOURCE_DIR, Case, main

CONSTANT = "constexpr int STEP = 128;"
# The first is a tile for any size. The second is one only by enumeration, since its chunks come in reverse order.
ANY_SIZE = "for (int i = threadIdx.x; i < STEP; i += blockDim.x) line[i] = in[k + i];"
THIS_SIZE = "for (int j = 0; j < STEP / 32; j++) { const int i = STEP - 1 - (j * 32 + threadIdx.x); line[i] = in[k + i]; }"
STATIC, DYNAMIC = "__shared__ float line[STEP];", "extern __shared__ float line[];"


def body(start, copy, write=""):
    return f"""{{
    {start}
    float sum = 0;
    for (int k = 0; k < n; k += STEP) {{
        {copy}
        __syncthreads();
        for (int i = threadIdx.x; i < STEP; i += blockDim.x) {{
            sum += line[STEP - 1 - i] * i;
            {write}
        }}
        __syncthreads();
    }}
    out[threadIdx.x] = sum;
}}
"""


PARAMETERS = "(const float *in, float *out, int n)"
LEADING = {
    "any_size": body(f"{CONSTANT}\n    {STATIC}", ANY_SIZE),
    "this_size": body(f"const int lane = threadIdx.x;\n    {CONSTANT}\n    out += lane / 32;\n    {STATIC}", THIS_SIZE),
    "enumerator": body(f"enum {{ STEP = 128 }};\n    {STATIC}", THIS_SIZE),
    "derived": body(f"static const int WORDS = 128;\n    const int STEP = WORDS * sizeof(int) / 4;\n    {STATIC}", THIS_SIZE),
    "dynamic": body(f"{CONSTANT}\n    {DYNAMIC}", THIS_SIZE),
    "writes": body(f"{CONSTANT}\n    {STATIC}", ANY_SIZE, "out[k + i] = sum;"),
}


class LocalConstants(Case):
    def program(self, definitions, launches):
        self.write("old.cu", f'#include "{SOURCE_DIR}/tests/golden/harness.h"\n{definitions}'
                             f"int main()\n{{\n    float *in = numbers<float>(4096), *out = numbers<float>(4096);\n{launches}    return finish();\n}}\n")

    def edit(self, old, new):
        for name in ("old.cu", "new.cu"):
            self.assertIn(old, self.read(name))
            self.write(name, self.read(name).replace(old, new))

    def test_results_are_the_same_after_an_edit(self):
        launches = "".join(f"    {name}<<<1, 32{', 1024' * (name == 'dynamic')}>>>(in, out, 1024);\n" for name in LEADING)
        # Apart by the bounds for 128, and not by those for 256.
        launches += "    writes<<<1, 32>>>(in, in + 384, 384);\n"
        for options in ([], ["--all", "--target", "sm_90"]):
            with self.subTest(options=options):
                self.program("".join(f"__global__ void {name}{PARAMETERS}\n{text}" for name, text in LEADING.items()), launches)
                self.rewrite("--strict", *options, "old.cu", "-o", "new.cu")
                self.assertEqual(self.read("new.cu").count("copylift::pipeline<"), len(LEADING))
                self.assertNotIn("static_assert", self.read("new.cu"))
                self.edit(" = 128", " = 256")
                self.call(COPYLIFT, "verify", "old.cu", "--against", "new.cu", *options[1:])

    def test_stages_make_room_for_a_larger_tile(self):
        self.program(f"__global__ void k{PARAMETERS}\n{LEADING['any_size']}", "    k<<<1, 32>>>(in, out, 0);\n")
        self.rewrite("old.cu", "-o", "new.cu")
        self.edit(" = 128", " = 8192")
        self.call(COPYLIFT, "verify", "old.cu", "--against", "new.cu")

    def test_a_constant_that_no_gate_can_name_is_asserted(self):
        late = body(f"in += blockIdx.x * n;\n    {CONSTANT}\n    {STATIC}", THIS_SIZE)
        self.program(f"__global__ void late{PARAMETERS}\n{late}__device__ void helper{PARAMETERS}\n{LEADING['this_size']}"
                     f"__global__ void calls{PARAMETERS}\n{{\n    helper(in, out, n);\n}}\n",
                     "    late<<<1, 32>>>(in, out, 1024);\n    calls<<<1, 32>>>(in, out, 1024);\n")
        self.rewrite("--strict", "old.cu", "-o", "new.cu")
        self.assertEqual(self.read("new.cu").count("static_assert(STEP == 128,"), 2)
        self.call(COPYLIFT, "verify", "old.cu", "--against", "new.cu")
        self.edit(" = 128", " = 256")
        self.assertIn("proved for this value", self.call(COPYLIFT, "verify", "old.cu", "--against", "new.cu", status=2).stderr)


if __name__ == "__main__":
    main()
