#!/usr/bin/env python3
"""Code that does not parse as it stands: missing headers, fragments, templates with no use, and #if __CUDA_ARCH__."""
import json

from harness import COPYLIFT, SOURCE_DIR, Case, kernel, kernels_of, launch, main

HARNESS = f'#include "{SOURCE_DIR}/tests/golden/harness.h"\n'

REVERSE = """template <class T, int N> __global__ void reverse(const T *in, T *out)
{
    __shared__ T line[N];
    line[threadIdx.x] = in[blockIdx.x * N + threadIdx.x];
    __syncthreads();
    out[blockIdx.x * N + threadIdx.x] = line[N - 1 - threadIdx.x];
}
"""


def program(*launches):
    return "int main()\n{\n" + "".join(f"    {line};\n" for line in launches) + "    return finish();\n}\n"


class Parsing(Case):
    def outcomes(self, *arguments):
        """For each kernel, the rung and stages of its copies, or why it was left alone."""
        return {entry["name"]: [(copy["rung"], copy["stages"]) for copy in entry["copies"]] or
                [reason["code"] for reason in entry["reasons"]] for entry in kernels_of(self.report("--all", *arguments))}

    def assertSameResults(self, original, rewritten, rest, *options):
        self.write("before/program.cu", HARNESS + original + rest)
        self.write("after/program.cu", HARNESS + rewritten + rest)
        self.call(COPYLIFT, "verify", "before/program.cu", "--against", "after/program.cu", *options)


class MissingHeaders(Parsing):
    def test_it_is_an_error_with_a_hint(self):
        self.write("k.cu", "#include <absent.h>\n" + kernel())
        self.assertRegex(self.rewrite("k.cu", status=2).stderr, r"k.cu:1:10: error: 'absent.h' file not found(.|\n)*--keep-going")

    def test_a_type_from_the_header_is_not_int(self):
        self.write("k.cu", "#include <absent.h>\ntypedef absent::Real real;\nusing Rows = real *;\n" + REVERSE +
                   "void run(real *in, Rows out) { reverse<real, 32><<<1, 32>>>(in, out); }\n"
                   "template <class T> void launch(T *in) { reverse<T, 64><<<1, 64>>>(in, in + 64); }\n"
                   "void run(Rows in, float *other) { launch(in); }\nvoid run(double *in) { launch(in); }\n")
        self.assertEqual(list(self.outcomes("--keep-going", "k.cu")), ["reverse<double, 64>"])

    def test_only_kernels_with_errors_are_refused(self):
        self.write("later.h", "typedef uint32_t Count;\n")
        self.write("k.cu", '#include <absent.h>\n#include "later.h"\n' + kernel().replace("int n", "Count n") +
                   kernel("needs_it").replace("float sum", "Absent sum"))
        self.assertEqual(self.outcomes("--keep-going", "k.cu"), {"multiply": [("tile", 2)] * 2, "needs_it": ["parse-error"]})


class Fragments(Parsing):
    def test_a_file_is_read_through_its_includer(self):
        for fragment, includer, spelled in (("a/part.cu", "a/main.cu", "part.cu"), ("b/inc/part.cuh", "b/src/main.cu", "part.cuh")):
            self.write(fragment, kernel().replace("16", "TILE"))
            text = f'#define TILE 16\n#include "{spelled}"\n' + kernel("other") + launch()
            self.write(includer, text)
            self.assertIn(f"is read through {includer}", self.rewrite("-i", fragment).stderr)
            self.assertIn("as_stages[stages][TILE][TILE]", self.read(fragment))
            self.assertEqual(self.read(includer), text)

    def test_a_header_gets_the_usual_headers(self):
        self.write("k.cuh", "#pragma once\n" + kernel().replace("int n", "int32_t n").replace("= 0;\n", "= half(FLT_MIN);\n", 1))
        self.assertEqual(self.outcomes("k.cuh"), {"multiply": [("tile", 2)] * 2})

    def test_a_launch_through_a_pointer_keeps_its_dynamic_bytes(self):
        for passed, has_stages in (("", True), (", 0", True), (", 47000", False)):
            self.write("k.cu", kernel() + "void run(float *p) { auto *entry = multiply; entry<<<1, dim3(16, 16)%s>>>(p, p, p, 64); }" % passed)
            self.assertEqual("as_stages" in self.rewrite("k.cu").stdout, has_stages, passed)


class Templates(Parsing):
    def test_guessed_arguments_give_a_rewrite_that_suits_others(self):
        self.write("k.cu", REVERSE)
        self.assertEqual(self.outcomes("k.cu"), {"reverse": [("tile", 1)]})
        rewritten = self.rewrite("--all", "k.cu").stdout
        launches = (f"reverse<{t}, {n}><<<2, {n}>>>(numbers<{t}>({2 * n}), numbers<{t}>({2 * n}))"
                    for t, n in (("double", 64), ("char", 32), ("float", 48)))
        self.assertSameResults(REVERSE, rewritten, program(*launches))
        self.call("nvcc", "-arch=sm_80", "-ptx", f"-I{SOURCE_DIR}/runtime_headers", "after/program.cu")
        self.assertIn("cp.async", self.read("program.ptx"))

    def test_the_gate_names_only_what_matters(self):
        self.write("k.cu", """template <class T, class Index, int R, int C> __global__ void gather(const T *in, const Index *at, T *out)
{
    extern __shared__ char bytes[];
    T *line = (T *)bytes;
    line[threadIdx.x] = in[at[threadIdx.x]];
    __syncthreads();
    for (int i = 0; i < R; i++)
        out[threadIdx.x * C + i] = line[i];
}
template <int R, int C> __global__ void flip(const float *in, float *out)
{
    __shared__ float tile[R][C];
    tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * C + threadIdx.x];
    __syncthreads();
    out[threadIdx.y * C + threadIdx.x] = tile[R - 1 - threadIdx.y][threadIdx.x];
}
""")
        done = self.rewrite("--all", "k.cu")
        self.assertIn("same_type<Index, int>() && (copylift::is_arithmetic<T>()", done.stdout)
        self.assertNotRegex(done.stdout, r"[RC] == ")
        self.assertRegex(done.stderr, r"k.cu:13:5: remark: the copy to 'tile' is now asynchronous")

    def test_instantiate_unlocks_the_rest(self):
        text = "namespace blas {\n" + kernel(prefix="template <class T, int TILE> ").replace("16", "TILE").replace("float", "T") + "}\n"
        self.write("k.cu", text.rstrip() + " // no final newline")
        wanted = ("--instantiate", "multiply<float,32>", "--instantiate", "blas::multiply<float, 16>")
        self.assertEqual(self.outcomes(*wanted, "k.cu"), {f"multiply<float, {n}>": [("tile", 2)] * 2 for n in (16, 32)})
        rewritten = self.rewrite(*wanted, "k.cu").stdout
        self.assertTrue(rewritten.endswith("} // no final newline"))
        self.assertSameResults(text, rewritten + "\n", program(
            "blas::multiply<float, 16><<<dim3(4, 4), dim3(16, 16)>>>(numbers<float>(4096), numbers<float>(4096), numbers<float>(4096), 64)"))

    def test_one_that_cannot_be_read_does_not_cost_the_others(self):
        helpers = """template <int D> __device__ float deep(float x) { if constexpr (D == 0) return x; else return deep<D - 1>(x); }
template <class T> __device__ float picky(T x) { if constexpr (sizeof(T) == 8) return x.nothing; else return x; }
"""
        uses = {"k<double, 1>": "parse-error", "k<double, 2>": "parse-error", "k<float, 70>": "too-large"}
        self.write("k.cu", helpers + kernel("k", "template <class T, int D> ").replace("= sum;", "= deep<D>(picky(T(sum)));\nif constexpr (D == 3) { T().x; T().y; }") +
                   "void run() {\n" + "".join(f"{use}<<<1, dim3(16, 16)>>>(0, 0, 0, 64);\n" for use in [*uses, "k<float, 3>", "k<float, 1>"]) + "}\n")
        found = self.outcomes("k.cu")
        self.assertEqual(found.pop("k<float, 3>", ["parse-error"]), ["parse-error"])  # clang may drop it
        self.assertEqual(found, {**{use: [code] for use, code in uses.items()}, "k<float, 1>": [("tile", 2)] * 2})

    def test_a_bad_instantiation_is_an_error(self):
        self.write("k.cu", REVERSE)
        for wanted, complaint in (("reverse", "takes NAME<ARGUMENTS>"), ("other<1>", "no kernel template 'other'"),
                                  ("reverse<void, 4>", "cannot instantiate 'reverse<void, 4>'"),
                                  ("reverse<float>", "cannot instantiate 'reverse<float>'")):
            self.assertIn(complaint, self.rewrite("--instantiate", wanted, "k.cu", status=2).stderr)


class Declarations(Parsing):
    def test_variable_templates(self):
        before = "#define SIDE 16\ntemplate <class T> constexpr int side = SIDE;\ntemplate <class T> __constant__ T scale[2];\n"
        self.write("k.cu", before + kernel().replace("16", "side<float>").replace("= sum;", "= sum * scale<float>[1];"))
        self.assertEqual(self.outcomes("k.cu"), {"multiply": [("tile", 2)] * 2})
        self.assertIn("as_stages[stages][side<float>][side<float>]", self.rewrite("--all", "k.cu").stdout)

    def test_each_arm_in_a_kernel_may_define_a_macro(self):
        arms = "#ifdef WIDE\n#define LANES 64\n#else\n#define %s 32\n#endif\n    float sum = LANES;"
        self.write("k.cu", kernel("both").replace("    float sum = 0;", arms % "LANES") + kernel("one").replace("    float sum = 0;", arms % "OTHER"))
        self.assertEqual(self.outcomes("k.cu"), {"both": [("tile", 2)] * 2, "one": ["unsupported"]})

    def test_a_kernel_of_hip_may_be_a_static_member(self):
        self.write("k.hip", "#include <hip/hip_runtime.h>\nstruct Plain {\n" + kernel("plain", "static ").replace("    c[row", "__syncwarp();\nc[row") + "};\n"
                   "template <int N> struct Generic {\n" + kernel("generic", "static ") + launch("generic") + "};\n"
                   "void start() { Generic<1>().run(0, 0, 0, 0); }\n")
        self.assertEqual(self.outcomes("k.hip"), {name: [("tile", 2)] * 2 for name in ("plain", "generic")})


class AcceptedByNvcc(Parsing):
    def test_execution_spaces_dependent_names_and_pragmas(self):
        self.write("k.cu", """struct Curve { __host__ __device__ float at(float v) const; __device__ float on(float v) const; };
float Curve::at(float v) const { return v * v; }
float Curve::on(float v) const { return v + 1; }
template <class T> struct Box { __host__ __device__ T get(T) const; };
template <class T> T Box<T>::get(T v) const { return v; }
float late(float);
__host__ __device__ float late(float v) { return v; }
template <class T> struct Base { template <int N> __device__ T times(T v) const { return v * N; } };
template <class T> __device__ T deeper(T v) { Base<T> b; return b.times<2>(v); }
template <class T> __device__ T run(T v) { Base<T> b; return b.times<3>(deeper(v)); }
template <class T> __host__ __device__ T twice(T v) { return v + v; }
template float twice(float);
template <> int twice(int v) { return v; }
__device__ float nothing(float v) { if (v < 0) return; return v; }
template <class T> __global__ void sweep(const T *x, T *y, int n)
{
    __shared__ T t[32];
#pragma unroll
    T a = 0;
    for (int k = 0; k < n; k += 32) {
        t[threadIdx.x] = x[k + threadIdx.x];
        __syncthreads();
#pragma unroll
#pragma unroll 2
        for (int i = 0; i < 2; i++)
            a += Curve().at(t[i]) + Curve().on(a) + Box<T>().get(a) + late(a) + run(a) + twice(a) + twice(k);
        __syncthreads();
    }
    y[threadIdx.x] = a;
}
template __global__ void sweep(const float *, float *, int);
""")
        self.assertGreater(self.outcomes("k.cu")["sweep<float>"][0][1], 1)
        self.assertNotIn("parse-error", self.rewrite("k.cu").stderr)

    def test_assembly_qualifiers_and_the_compilers_name(self):
        self.write("k.cu", """#ifndef __NVCC__
#error this needs nvcc
#endif
struct Scale { __device__ float Scale::by(float v) { return v * __CUDACC_VER_BUILD__; } };
__global__ void child(float *c) { c[0] = __tanhf(c[1]); }
""" + kernel().replace("    c[row", "    child<<<1, 1>>>(c);\n    c[row").replace("    float sum = 0;", """    __device__ __shared__ int flag;
    unsigned lane, warp;
    asm("mov.u32 %0, %laneid;" : "=r"(lane));
    asm("mov.u32 %0,%warpid;" : "=r"(warp));
    float sum = Scale().by(lane + warp);"""))
        self.assertEqual(self.outcomes("k.cu")["multiply"], [("tile", 2)] * 2)
        self.assertNotIn("parse-error", self.rewrite("k.cu").stderr)

    def test_a_gate_repeats_the_compilers_name_as_written(self):
        self.write("k.cu", kernel().replace("        for (int i", "#ifndef __NVCC__\n        c[k] = sum;\n#endif\n        for (int i"))
        self.assertIn("#if !defined(__NVCC__)\n    constexpr bool proved = false;", self.rewrite("k.cu").stdout)

    def test_structured_bindings(self):
        head = "struct Place { int y, x; };\n__device__ Place place() { return {int(blockIdx.y) * 16, int(blockIdx.x) * 16}; }\n"
        usual = "const int row = blockIdx.y * 16 + ty, col = blockIdx.x * 16 + tx;"
        text = head + kernel().replace(usual, "const auto [top, left] = place();\n    const int row = top + ty, col = left + tx;")
        self.write("k.cu", text)
        self.assertEqual([stages for _, stages in self.outcomes("k.cu")["multiply"]], [2, 2])
        self.assertSameResults(text, self.rewrite("k.cu").stdout,
                               program("multiply<<<dim3(2, 2), dim3(16, 16)>>>(numbers<float>(1024), numbers<float>(1024), numbers<float>(1024), 32)"))
        # Before C++20, nvcc lets no lambda capture one.
        self.write("k.cu", head + kernel().replace(usual, "const auto [row, col] = place();"))
        self.assertNotIn("[&]", self.rewrite("k.cu", "--", "-std=c++17").stdout)
        self.assertIn("[&]", self.rewrite("k.cu", "--", "-std=c++20").stdout)

    def test_complex_numbers_and_arrays_only_compute(self):
        self.write("k.cu", "#include <array>\n#include <cuda/std/complex>\n" + kernel().replace(
            "sum += as[ty][i] * bs[i][tx];", "sum += std::array<float, 2>{1, 2}[i % 2] * (cuda::std::complex<float>(as[ty][i], 1) * bs[i][tx]).real();"))
        self.assertEqual(self.outcomes("k.cu")["multiply"], [("tile", 2)] * 2)

    def test_the_functors_that_cub_dropped(self):
        self.write("k.cu", "namespace cub {}\n" + kernel().replace("= sum;", "= cub::Max()(cub::Sum()(sum, 1), 0.0f);"))
        self.assertEqual(self.outcomes("k.cu")["multiply"], [("tile", 2)] * 2)

    def test_small_floats_of_hip_need_no_toolkit(self):
        headers = {"__half": "hip_fp16.h", "__hip_bfloat16": "hip_bf16.h", "hip_bfloat16": "hip_bfloat16.h"}
        self.write("k.hip", "#include <hip/hip_runtime.h>\n" + "".join(
            f"#include <hip/{header}>\n" + kernel("of_" + name).replace("const float", "const " + name) for name, header in headers.items()))
        self.assertEqual(self.outcomes("--hip-path", "none", "k.hip"), {"of_" + name: [("register", 2)] * 2 for name in headers})

    def test_extern_shared_variables_that_are_no_arrays(self):
        self.write("k.cu", """struct Work { float line[32]; };
extern __shared__ Work work;
__global__ void sweep(const float *x, float *y, int n)
{
    extern __shared__ float first;
    for (int k = 0; k < n; k += 32) {
        work.line[threadIdx.x] = x[k + threadIdx.x];
        __syncthreads();
        n -= first == 0;
        __syncthreads();
    }
    y[threadIdx.x] = n;
}
""")
        self.assertNotEqual(self.outcomes("k.cu", "--all")["sweep"][0][0], "none")
        self.call(COPYLIFT, "verify", "--all", "k.cu")


class SecondParse(Parsing):
    def test_a_rewrite_that_changes_a_meaning_gives_way_to_a_simpler_one(self):
        loop = """(const float *__restrict__ in, float *out, int n)
{
    __shared__ float s[128];
    struct Quad { float v[8]; };
    float sum = sizeof(Quad);
    for (int k = 0; k < n; k += 128) {
        s[threadIdx.x] = %s;
        __syncthreads();
        sum += s[127 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}
"""
        copies = {"printed": "skip(in)[k + threadIdx.x]", "moved": "in[sizeof __func__ + k + (threadIdx.x ^ 1)]",
                  "negated": "Never{threadIdx.x < 9} ? (n, 2.f) : in[k + (threadIdx.x ^ 1)]"}
        self.write("k.cu", HARNESS + """struct Quad { float v[4]; };
__device__ const float *skip(const float *p) { return ((const Quad *)p + 1)->v; }
struct Never { bool v; __device__ operator bool() const { return v; } __device__ bool operator!() const { return true; } };
""" + "".join(f"__global__ void {name}{loop % text}" for name, text in copies.items()) +
                   program(*(f"{name}<<<1, 128>>>(numbers<float>(512), numbers<float>(128), 384)" for name in copies)))
        done = self.rewrite("--all", "k.cu")
        self.assertIn("'moved' gets a simpler rewrite", done.stderr)
        self.assertNotIn("left alone", done.stderr)
        self.write("new.cu", done.stdout)
        self.call(COPYLIFT, "verify", "k.cu", "--against", "new.cu")


class Architectures(Parsing):
    SUM = """__device__ int warp_sum(int v)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(~0u, v);
#else
    for (int step = 16; step; step /= 2)
        v += __shfl_xor_sync(~0u, v, step);
    return v;
#endif
}
"""

    def loop(self, name, compute):
        return f"""__global__ void {name}(const int *in, int *out, int n)
{{
    __shared__ int s[64];
    int sum = 0;
    for (int k = 0; k < n; k += 64) {{
        s[threadIdx.x] = in[k + threadIdx.x];
        __syncthreads();
{compute}
        __syncthreads();
    }}
    out[threadIdx.x] = sum;
}}
"""

    def test_arms_that_all_allow_the_rewrite(self):
        by_macro = "#if __CUDA_ARCH__ < 700\n#define PEER(v) __shfl_xor_sync(~0u, v, 1)\n#else\n#define PEER(v) __shfl_xor_sync(~0u, v, 2)\n#endif\n"
        by_helper = "#ifdef __CUDA_ARCH__\n__device__ int bits(int v) { return __popc(v); }\n#else\nint bits(int v) { return count(&v); }\n#endif\n"
        in_operand = "sum += (\n#if defined(__CUDA_ARCH__) && !(__CUDA_ARCH__ < 610)\ns[1]\n#else\ns[2]\n#endif\n);"
        text = (self.SUM + by_macro + self.loop("body", "sum += warp_sum(s[63 - threadIdx.x]);") +
                self.loop("macro", "sum += PEER(s[63 - threadIdx.x]);") + self.loop("operand", in_operand))
        self.write("k.cu", text + by_helper + self.loop("helper", "sum += bits(s[5]);"))
        self.assertEqual(self.outcomes("k.cu"), {name: [("tile", 2)] for name in ("body", "macro", "operand", "helper")})
        self.write("k.cu", text)
        rewritten = self.rewrite("--all", "k.cu").stdout
        launches = (f"{name}<<<1, 64>>>(numbers<int>(256), numbers<int>(64), 256)" for name in ("body", "macro", "operand"))
        self.assertSameResults(text, rewritten, program(*launches), "--target", "sm_75,sm_80")

    def test_an_arm_that_leaves_at_once_costs_nothing(self):
        arms = {"leaves": "c[threadIdx.x] = 1;\nreturn;", "some_leave": "if (threadIdx.x > 7)\nreturn;"}
        text = {name: kernel(name).replace("{\n", f"{{\n#ifdef OTHER\n{arm}\n#endif\n", 1) for name, arm in arms.items()}
        self.write("k.cu", "".join(text.values()))
        found = self.outcomes("k.cu")
        self.assertEqual((found["leaves"][0], found["some_leave"][0]), (("tile", 2), ("element", 2)))
        self.write("k.cu", text["leaves"])
        self.assertSameResults(text["leaves"], self.rewrite("k.cu").stdout,
                               program("leaves<<<1, dim3(16, 1)>>>(nullptr, nullptr, numbers<float>(16), 16)"), "--", "-DOTHER")

    def test_one_arm_can_close_the_gate(self):
        conditions = {"old": "__CUDA_ARCH__ < 600", "future": "__CUDA_ARCH__ / 100 == 17", "mixed": "__CUDA_ARCH__ < 300 || OTHER"}
        self.write("k.cu", "".join(self.loop(name, f"sum += s[0];\n#if {condition}\nout[k + 64 + threadIdx.x] = sum;\n#endif")
                                   for name, condition in conditions.items()))
        rewritten = self.rewrite("--all", "k.cu").stdout
        for condition in conditions.values():
            self.assertIn(f"#if {condition}\n    constexpr bool proved = false;", rewritten)

    def test_qualifiers_and_locals_under_any_condition(self):
        helper = "#ifdef ON_DEVICE\n__device__\n#endif\ninline int twice(int v) { return 2 * v; }\n"
        arms = "#ifdef SCALE\nint a = 1, w = SCALE;\n#else\n%s w = 2;\n#endif\nsum += w * twice(s[3]);"
        self.write("k.cu", helper + self.loop("alike", arms % "int") + self.loop("unlike", arms % "float"))
        self.assertEqual(self.outcomes("k.cu", "--", "-DON_DEVICE", "-DSCALE=2")["unlike"], ["unsupported"])
        self.assertEqual(self.outcomes("k.cu", "--", "-DON_DEVICE", "-DSCALE=2")["alike"], [("tile", 2)])
        text = helper + self.loop("alike", arms % "int")
        self.write("k.cu", text)
        rewritten = self.rewrite("--all", "k.cu", "--", "-DON_DEVICE", "-DSCALE=2").stdout
        self.assertSameResults(text, rewritten, program("alike<<<1, 64>>>(numbers<int>(256), numbers<int>(64), 256)"), "--", "-DON_DEVICE")

    def test_the_other_builds_of_the_goldens(self):
        for name in ("conditionals.cu", "build_conditions.cu"):
            golden = SOURCE_DIR / "tests/golden" / name
            self.call(COPYLIFT, "verify", golden, "--against", golden.with_suffix(".expected.cu"), "--", "-DOTHER", f"-I{golden.parent}")

    def test_no_toolkit_is_older_than_cp_async(self):
        arm = "sum += s[0];\n#if CUDART_VERSION < %d\natomicAdd(out, sum);\n#endif"
        self.write("k.cu", self.loop("retired", arm % 9000) + self.loop("recent", arm % 12040))
        stages = {name: copies[0][1] for name, copies in self.outcomes("k.cu").items()}
        self.assertEqual(stages, {"retired": 2, "recent": 1})

    def test_a_pinned_macro_is_followed_and_guarded(self):
        text = ("#ifndef MODE\n#define MODE 0\n#endif\n" +
                self.loop("k", "#if MODE == 1 || defined(TRACE)\nout[k + 64] = sum;\n#else\nsum += s[7];\n#endif").replace(
                    "    __shared__ int s[64];", "#if MODE\n__shared__ int s[128];\n#else\n__shared__ int s[64];\n#endif"))
        self.write("k.cu", text)
        self.assertRegex(self.rewrite("k.cu").stderr, r"each declare 's' \[unsupported\](.|\n)*--pin MACRO")
        self.assertIn("proved = false", self.rewrite("--all", "--pin", "MODE", "k.cu").stdout)
        self.assertEqual(self.outcomes("--pin", "MODE,TRACE", "k.cu"), {"k": [("tile", 2)]})
        rewritten = self.rewrite("--all", "--pin", "MODE,TRACE", "k.cu").stdout
        self.assertSameResults(text, rewritten, program("k<<<1, 64>>>(numbers<int>(256), numbers<int>(64), 256)"))
        for flag, status in (("-DMODE=0", 0), ("-DMODE=2", 1), ("-DTRACE", 1)):
            self.call("cc", "-E", "-xc++", flag, f"-I{SOURCE_DIR}/runtime_headers", "-", input=rewritten.encode(), status=status)

    def test_the_launcher_pins_what_every_pass_agrees_on(self):
        store = "sum += s[0];\n#ifdef %s\nsum += atomicAdd(out, sum);\n#endif"
        self.write("k.cu", "#if __CUDA_ARCH__ < 700\n#define OLD\n#else\n#define NEW\n#endif\n" +
                   "".join(self.loop(name.lower() + "_only", store % name) for name in ("TRACE", "OLD", "NEW")))
        self.call(COPYLIFT, "cc", "--all", "--strict", "--report", "r.json", "nvcc", "-arch=sm_80", "-c", "k.cu")
        stages = {entry["name"]: entry["copies"][0]["stages"] for entry in kernels_of(json.loads(self.read("r.json")))}
        self.assertEqual(stages, {"trace_only": 2, "old_only": 2, "new_only": 1})

    def test_hip_would_take_the_hosts_arm(self):
        text = self.loop("k", "sum += s[0];\n#ifndef __CUDA_ARCH__\nout[k + 64 + threadIdx.x] = sum;\n#endif")
        for prefix in ("", "#ifdef __HIPCC__\n#include <hip/hip_runtime.h>\n#endif\n"):
            self.write("k.cu", prefix + text)
            rewritten = self.rewrite("--all", "k.cu").stdout
            self.assertIn("commit_stage", rewritten)
            self.assertEqual("#if !defined(__CUDA_ARCH__)" in rewritten, bool(prefix))


main()
