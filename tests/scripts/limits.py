#!/usr/bin/env python3
"""Below the limits, cost grows with size. Past one, the kernel is refused and its neighbours are not."""
import os
import re
import subprocess

from growing import PRODUCT, many_cases, many_instantiations
from harness import COPYLIFT, SOURCE_DIR, Case, kernel, kernels_of, launch, main

QUICK = ("--all", "--cuda-path", "none")


def many_kernels(count):
    return "".join(kernel(f"k{i}") + launch(f"k{i}", f"run{i}") for i in range(count))


def many_statements(count, name="k"):
    return kernel(name).replace(PRODUCT, "".join(f"sum += as[ty][{i % 16}] * bs[{i // 16 % 16}][tx];\n" for i in range(count)) + PRODUCT)


def around(name, body):
    return f"__global__ void {name}(const float *in, float *out, int n)\n{{\n__shared__ float s[4096];\n{body}\n}}\n"


def launched(body):
    return around("k", body) + "void run(const float *in, float *out, int n) { k<<<1, 32>>>(in, out, n); }\n"


def copy_and_use(i, tile="s"):
    return (f"{tile}[threadIdx.x] = in[{i} * n + threadIdx.x];\n__syncthreads();\n"
            f"sum += {tile}[31 - threadIdx.x];\n__syncthreads();\n")


def summed(parts):
    return launched("float sum = 0;\n" + "".join(parts) + "out[threadIdx.x] = sum;")


def many_copies(count):
    return summed(copy_and_use(i) for i in range(count))


def many_loops(count):
    return summed(f"__shared__ float t{i}[32];\nfor (int k = 0; k < n; k++) {{\n{copy_and_use('k', f't{i}')}}}\n" for i in range(count))


def many_stores(count):
    return summed([copy_and_use(0), *(f"out[{i} * n + threadIdx.x] = sum;\n" for i in range(count))])


def many_shared_stores(count):
    return summed([copy_and_use(0), "if (threadIdx.x == 0) {\n", *(f"s[{i}] = n;\n" for i in range(count)), "}\n"])


class Scaling(Case):
    def cost(self, text, sign, times):
        """Seconds of processor time, and peak memory. The output must hold the sign of a rewrite that many times."""
        path = self.write("k.cu", text)
        child = subprocess.Popen([COPYLIFT, "rewrite", "-q", *QUICK, path, "-o", self.dir / "out.cu"])
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        self.assertEqual(status, 0)
        self.assertEqual(self.read("out.cu").count(sign), times)
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss

    def assertTenfoldIsLinear(self, make, count, sign, signs=lambda count: count):
        self.cost(make(1), sign, signs(1))  # fills the cache
        for _ in range(5):  # a busy machine can double a time
            small, large = (self.cost(make(size), sign, signs(size)) for size in (count, 10 * count))
            time, memory = large[0] / small[0], large[1] / small[1]
            if time <= 12:
                break
        self.assertLessEqual(time, 12)
        self.assertLessEqual(memory, 12)

    def test_kernels(self):
        self.assertTenfoldIsLinear(many_kernels, 10, "commit_stage")

    def test_instantiations(self):
        self.assertTenfoldIsLinear(many_instantiations, 20, "commit_stage", lambda count: 1)

    def test_instantiations_with_a_proof_each(self):
        self.assertTenfoldIsLinear(lambda count: many_instantiations(count, "scaled<V>(sum)"), 8, "commit_stage", lambda count: 1)

    def test_instantiations_with_one_proof_are_all_reported(self):
        self.write("k.cu", many_instantiations(3).replace("k<2><<<1, dim3(16, 16)", "k<2><<<1, dim3(16, 8)"))
        stages = {entry["name"]: [copy["stages"] for copy in entry["copies"]] for entry in kernels_of(self.report(*QUICK, "k.cu"))}
        self.assertEqual((list(stages), stages["k<0>"], stages["k<1>"]), (["k<0>", "k<1>", "k<2>"], [2, 2], [2, 2]))

    def test_a_race_in_a_late_instantiation_is_found(self):
        self.write("k.cu", many_instantiations(12).replace("// product\n        __syncthreads();", "\nif constexpr (V != 11) __syncthreads();"))
        refused = {entry["name"]: entry["reasons"][0]["code"] for entry in kernels_of(self.report(*QUICK, "k.cu")) if entry["reasons"]}
        self.assertEqual(refused, {"k<11>": "has-race"})

    def test_a_long_gate_admits_what_was_seen_and_no_more(self):
        seen = [(v, "float" if v % 3 else "int") for v in range(20)]
        text = many_instantiations(0, "scaled<V>(R(sum))").replace("<int V> __global__", "<int V, class R> __global__")
        self.write("k.cu", text + "".join(f"auto p{v} = k<{v}, {r}>;\n" for v, r in seen))
        gate = re.search(r"(?s)gate<(.*?)>::is_open", self.rewrite(*QUICK, "--block", "16,16", "k.cu").stdout)[1]
        self.assertEqual(gate.count("same_type"), 2)
        test = " ".join(re.sub(r"copylift::same_type<R, (\w+)>\(\)", r"R == '\1'", gate).replace("&&", "and").replace("||", "or").split())
        self.assertEqual([(v, r) for v in range(22) for r in ("float", "int") if eval(test, {"V": v, "R": r})], seen)

    def test_statements(self):
        self.assertTenfoldIsLinear(many_statements, 400, "commit_stage", lambda count: 1)

    def test_cases_of_a_switch(self):
        self.assertTenfoldIsLinear(many_cases, 100, "commit_stage", lambda count: 1)

    def test_copies(self):
        self.assertTenfoldIsLinear(many_copies, 25, "wait_all")

    def test_tile_loops(self):
        self.assertTenfoldIsLinear(many_loops, 8, "commit_stage")

    def test_stores(self):
        self.assertTenfoldIsLinear(many_stores, 200, "wait_all", lambda count: 1)

    def test_shared_stores(self):
        self.assertTenfoldIsLinear(many_shared_stores, 200, "wait_all", lambda count: 1)


class Limits(Case):
    def test_each_refuses_its_kernel_alone(self):
        chain = "__device__ int f0(int x) { return x; }\n" + "".join(f"__device__ int f{i + 1}(int x) {{ return f{i}(x); }}\n" for i in range(70))
        table = "constexpr __device__ int table(int key)\n{\n" + "".join(f"if (key == {i}) return {i} * {i};\n" for i in range(1500)) + "return 0;\n}\n"
        self.write("k.cu", chain + table + "".join([
            around("calls", "out[0] = f70(n);"),
            around("loops", "for (; n--;) " * 63 + "out[0]++;"),
            around("nesting", "out[0] = " + "n + " * 1100 + "1;"),
            around("inlined", "n = table(n);\n" * 10),
            around("copies", "".join(f"s[{8 * i} + threadIdx.x] = in[{i} * n];\n" for i in range(257))),
            around("stores", "".join(f"out[{i}] = n;\n" for i in range(2049))),
            kernel("folded").replace(PRODUCT, "".join(f"constexpr int c{i} = table({i});\n" for i in range(10)) + PRODUCT),
        ]))
        found = {entry["name"]: [f"{r['code']} {r['message']}" for r in entry["reasons"]] or [c["stages"] for c in entry["copies"]]
                 for entry in kernels_of(self.report(*QUICK, "k.cu"))}
        self.assertEqual(found.pop("folded"), [2, 2])
        self.assertEqual(found, {name: ["too-large left alone: " + why] for name, why in {
            "calls": "its calls nest too deeply", "loops": "its loops are nested too deeply", "nesting": "its code nests too deeply",
            "inlined": "it is too large once its calls are inlined", "copies": "it has more than 256 copies",
            "stores": "it has more than 2048 stores"}.items()})

    def test_a_huge_file(self):
        os.truncate(self.write("k.cu", kernel()), (64 << 20) + 1)
        self.assertIn("'k.cu' is larger than 64 MiB", self.rewrite("k.cu", status=2).stderr)

    def test_mutated_sources(self):
        said = self.call(SOURCE_DIR / "scripts/mutate-sources", "--count", 12, "--no-verify", SOURCE_DIR / "examples/sgemm.cu").stdout
        self.assertRegex(said, r"\d+ rewritten")
        self.assertRegex(said, r"\d+ unchanged")


main()
