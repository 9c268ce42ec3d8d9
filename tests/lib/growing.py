"""Units of any size, for the tests and the benchmark of growth."""
from harness import kernel

PRODUCT = "        for (int i = 0; i < 16; i++)\n"


def many_instantiations(count, result="sum * V"):
    """With a helper in `result`, the gate names V, and each instantiation needs a proof of its own."""
    helper = "template <int V> __device__ float scaled(float x) { return V * x; }\n"
    launches = "".join(f"k<{i}><<<1, dim3(16, 16)>>>(a, a, a, n);\n" for i in range(count))
    return helper + kernel("k", "template <int V> ").replace("= sum;", f"= {result};") + f"void run(float *a, int n)\n{{\n{launches}}}\n"


def many_cases(count):
    cases = "".join(f"case {i}: sum += as[ty][{i % 16}];{' break;' * (i % 3 > 0)}\n" for i in range(count))
    return kernel("k").replace(PRODUCT, f"switch (n) {{\n{cases}}}\n{PRODUCT}")
