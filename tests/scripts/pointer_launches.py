#!/usr/bin/env python3
"""Launches through a variable or a helper reach the pipelined entry, unless the host could tell it from the original."""
import re

from cases import CASES
from harness import COPYLIFT, Case, kernels_of, main

KERNEL = """template <int N> __global__ void NAME(const float *__restrict__ in, float *out, int n)
{
    extern __shared__ float line[];
    float sum = 0;
    for (int k = 0; k < n; k += N) {
        for (int i = threadIdx.x; i < N / 4; i += 128)
            reinterpret_cast<float4 *>(line)[i] = reinterpret_cast<const float4 *>(in + k)[i];
        __syncthreads();
        sum += line[N - 1 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}
"""
LIMIT = "cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, {});"
RUN = "kernel<<<1, threads, bytes>>>(arguments...);"


def helper(name, body, size="int bytes"):
    return (f"template <class Kernel, class... Arguments>\n"
            f"void {name}(Kernel *kernel, int threads, {size}, Arguments... arguments)\n{{\n{body}\n}}\n")


HELPERS = (helper("start", f"if (bytes > 48000) {{ {LIMIT.format('bytes')} }}\n{RUN}") +
           helper("start_checked", f"if (bytes > 48000) {{ auto status = {LIMIT.format('bytes')} status ? abort() : void(); if (status) return; }}\n{RUN}") +
           helper("start_either", RUN) + helper("start_either", "kernel<<<1, threads, lines * 128>>>(arguments...);", "size_t lines") +
           helper("start_narrow", RUN, "short bytes") +
           helper("start_cast", "kernel<<<1, threads, (short)bytes>>>(arguments...);") +
           helper("start_small", f"if (bytes > 5000) {{ {LIMIT.format('bytes')} return; }}\n{RUN}") +
           helper("start_clearing", f"if (bytes > 5000) {{ {LIMIT.format('bytes')} cudaDeviceReset(); }}\n{RUN}") +
           helper("start_twice", RUN + "kernel<<<1, threads, 4096>>>(arguments...);") +
           helper("start_fixed", LIMIT.format(4096) + RUN) +
           helper("start_once", f"static bool done;\nif (!done) {{ {LIMIT.format('bytes')} }}\ndone = true;\n{RUN}") +
           helper("start_sized", "kernel<<<1, bytes / 32, bytes>>>(arguments...);") +
           helper("start_resident", "cudaOccupancyMaxActiveBlocksPerMultiprocessor(&threads, kernel, 128, 0);" + RUN))
# Two stages of 8192 floats pass 48 KiB, so the launch must raise the second entry's limit.
REACHED = {
    "variable": "auto kernel = &NAME<1024>; kernel<<<1, 128, 4096>>>(in, out, n);",
    "large_variable": f"auto kernel = NAME<8192>; {LIMIT.format(32768)} kernel<<<1, 128, 32768>>>(in, out, n);",
    "helped": "start(NAME<1024>, 128, 4096, in, out, n);",
    "checked": "start_checked(NAME<1024>, 128, 4096, in, out, n);",
    "overloaded": "start_either(NAME<1024>, 128, 4096, in, out, n);",
    "large_helped": "const int size = 8192; auto kernel = NAME<size>; start(kernel, 128, size * 4, in, out, n);",
    "large_computed": "NAME<8192><<<1, 128, n / 4 * sizeof(float)>>>(in, out, n);",
}
KEPT = {
    "assigned": "auto kernel = NAME<1024>; if (!n) kernel = nullptr; kernel<<<1, 128, 4096>>>(in, out, n);",
    "shadowed": "const int size = 1024; auto kernel = NAME<size>; { const int size = 512; kernel<<<1, 128, size * 8>>>(in, out, n); }",
    "hidden": "auto kernel = NAME<1024>;\n#ifdef OTHER\nkernel = other;\n#endif\nkernel<<<1, 128, 4096>>>(in, out, n);",
    "limit_reused": "start(NAME<16384>, 128, 65536, in, out, n); const void *kernel = (const void *)NAME<16384>;"
                    "void *arguments[] = {&in, &out, &n}; cudaLaunchKernel(kernel, 1, 128, arguments, 65536, 0);",
    **{name: f"start_{name}(NAME<1024>, 128, 4096, in, out, n);"
       for name in ("twice", "fixed", "once", "sized", "resident", "narrow", "cast", "small", "clearing")},
}


def program(cases):
    return HELPERS + "".join((KERNEL + f"void run_NAME(const float *in, float *out, int n)\n{{\n{host}\n}}\n").replace("NAME", name)
                             for name, host in cases.items())


class PointerLaunches(Case):
    def test_each_launch_runs_the_pipeline(self):
        calls = "".join(f"run_{name}(in, upload(vector<float>(128)), 32768);\n" for name in REACHED)
        self.write("k.cu", f'#include "check.h"\n{program(REACHED)}'
                           f"int main()\n{{\nfloat *in = upload(ints<float>(32768, 1));\n{calls}return finish();\n}}\n")
        self.rewrite("--all", "k.cu", "-o", "new.cu", "--", f"-I{CASES}")
        done = self.call(COPYLIFT, "verify", "k.cu", "--against", "new.cu", "--", f"-I{CASES}")
        self.assertIn("VERIFIED", done.stdout)
        self.assertEqual(set(re.findall(r"\(1 as (\w+)_staged", done.stdout)), set(REACHED), done.stdout)

    def test_a_launch_that_could_tell_keeps_the_original(self):
        self.write("k.cu", program(KEPT))
        stages = {entry["name"].split("<")[0]: entry["copies"][0]["stages"] for entry in kernels_of(self.report("--all", "k.cu"))}
        self.assertEqual(stages, dict.fromkeys(KEPT, 1))

    def test_only_a_kernel_that_reads_its_size_loses_the_stages(self):
        reads = 'unsigned size; asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));'
        text = f"__device__ unsigned size() {{ {reads} return size; }}\n"
        for name, start in {"plain": "float sum = 0;", "direct": reads + "float sum = size;", "indirect": "float sum = size();"}.items():
            text += KERNEL.replace("NAME", name).replace("float sum = 0;", start)
            text += f"void run_{name}(float *in, float *out) {{ {name}<1024><<<1, 128, 4096>>>(in, out, 8192); }}\n"
        self.write("k.cu", text)
        self.assertEqual([entry["copies"][0]["stages"] for entry in kernels_of(self.report("--all", "k.cu"))], [2, 1, 1])


main()
