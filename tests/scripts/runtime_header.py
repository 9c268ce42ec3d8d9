#!/usr/bin/env python3
"""The runtime header builds cleanly everywhere, and a rewrite holds in builds other than the one that it saw."""
import os
import re
from pathlib import Path

from harness import COPYLIFT, SOURCE_DIR, Case, cuda_flags, main

HEADERS = Path(os.environ["COPYLIFT_BUILD_DIR"], "generated/runtime_headers")

# Everything that a rewrite can spell, in names that the header does not use.
USES = """#include <copylift/async.h>
struct Odd { float p, q, s; };
__global__ void uses(const float *g, const Odd *h, const char *m, int n, float *o)
{
    __shared__ __align__(16) float u[2][4][8];
    __shared__ __align__(16) char w[32];
    __shared__ Odd v[32];
    extern __shared__ float d[];
    const bool ok = copylift::same_type<float, float>() && copylift::block_is(copylift::any_size, 1, 1);
    copylift::pipeline<2> ring;
    auto fetch = [&] {
        copylift::load_tiles<32>(
            copylift::make_tile<4, 8>(&u[ring.current_stage()][0][0], [&](int r, int c) { return &g[r * n + c]; })
                .only_where([&](int, int c) { return c < n; }, 0),
            copylift::make_tile<1, 32>(w, [&](int, int c) { return m + c; }).only_where([&](int, int c) { return c < n; }));
        ring.commit_stage();
    };
    ring.start_prefetch(fetch);
    copylift::copy_async(v[n], h[n]);
    copylift::copy_async_if(ok, *ring.in_stage(d), &g[n], n > 0, -1.0f);
    copylift::wait_groups<0>();
    copylift::wait_all();
    __syncthreads();
    *o = u[0][1][n] + v[n].q + w[n] + d[n] + float(copylift::staged_bytes(2, 4));
}
"""

# Behind a closed gate, as in the last two views, the other numbers may be 0.
VIEWS = """#include <copylift/async.h>
__global__ void views(float *o)
{
    __shared__ __align__(16) float u[32][36], v[32][32], w[2][2];
    const auto padded = copylift::padded_view<32, 4>(u);
    const auto swizzled = copylift::swizzled_view<32, 4, 1, 8>(v);
    padded[threadIdx.y][threadIdx.x] = swizzled[threadIdx.y][threadIdx.x] = *o;
    __syncthreads();
    float total = 0;
#pragma unroll
    for (int i = 0; i < 32; i++)
        total += padded[threadIdx.x][i] * swizzled[threadIdx.x][i];
    *o = total;
    copylift::padded_view<0, 0>(w)[1][0] = copylift::swizzled_view<0, 0, 0, 1>(w)[0][1] = 1;
}
"""

CONFIGURABLE = """#include "harness.h"
#ifndef WIDTH
#define WIDTH 32
#define REAL float
#endif
typedef REAL real;
template <class Element> __global__ void mirror(const Element *in, real *out, int trips)
{
    __shared__ real line[WIDTH];
    real sum = 0;
    for (int k = 0; k < trips; k++) {
        line[threadIdx.x] = in[k * WIDTH + threadIdx.x];
        __syncthreads();
        sum += line[WIDTH - 1 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}
int main()
{
    mirror<<<1, WIDTH>>>(numbers<real>(5 * WIDTH), numbers<real>(WIDTH), 5);
#ifdef UNSEEN
    mirror<<<1, WIDTH>>>(numbers<short>(5 * WIDTH), numbers<real>(WIDTH), 5);
#endif
    return finish();
}
"""

ROUNDING_HELPERS = """#include "harness.h"
typedef REAL real;
typedef INDEX offset;
struct Box { real value; };
__device__ void put(float *to, real value) { *to = value; }
__device__ real get(const float *from) { return *from; }
__device__ real pass(float value) { return value; }
__device__ float through(const float *from) { real value = *from; return value; }
__device__ float get_at(const float *from, offset i) { return from[i]; }
__device__ offset place(int i) { return i; }
template <class T> __device__ T get_as(const float *from) { return *from; }
"""

ROUNDING_KERNEL = """__global__ void %(name)s(const float *in, float *out)
{
    __shared__ float s[32];
    __shared__ real other[32];
    const int t = threadIdx.x;
    %(copy)s
    __syncthreads();
    out[t] = s[31 - t];
}
"""

# Only the first is a copy whatever the two types are.
ROUNDINGS = ["s[t] = in[2 * t];", "put(s + t, in[2 * t]);", "s[t] = get(in + t);", "s[t] = pass(in[2 * t]);",
             "s[t] = through(in + 2 * t);", "s[t] = get_as<real>(in + 2 * t);", "s[t] = other[t] = in[2 * t];",
             "s[t] = (real)in[t];", "auto at = [&](int i) -> real { return in[i]; };\n    s[t] = at(2 * t);",
             "float held = in[(offset)(2 * t)];\n    s[t] = held;",
             """float next = in[t], sum = 0;
    int trip = 0;
    for (offset k = 0; trip < 3; k += 2, trip++) {
        s[t] = next;
        __syncthreads();
        next = in[k + 2 + t];
        sum += s[31 - t];
        __syncthreads();
    }
    s[t] = sum;""",
             "s[t] = get_at(in, 2 * t);", "s[t] = in[place(t)];", "float held = in[place(2 * t)];\n    s[t] = held;",
             "Box box;\n    box.value = in[2 * t];\n    s[t] = box.value;"]

GENERIC_MEMCPY = """template <class T> __global__ void bytewise(const T *in, T *out)
{
    __shared__ T s[32];
    memcpy(&s[threadIdx.x], &in[threadIdx.x], sizeof(T));
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x];
}
"""

GENERIC_FILL = """template <class T> __global__ void filled(const T *in, T *out, int n)
{
    extern __shared__ __align__(16) char pool[];
    T *s = reinterpret_cast<T *>(pool);
    T value = T();
    if (threadIdx.x < n)
        value = in[2 * threadIdx.x];
    s[threadIdx.x] = value;
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x];
}
template __global__ void filled(const float4 *, float4 *, int);
"""

ELEMENT_COPY = """#include <copylift/async.h>
__global__ void k(float *g)
{
    __shared__ float s[64];
    copylift::copy_async(%ss[threadIdx.x], g[threadIdx.x]);
    %s
    __syncthreads();
    g[threadIdx.x] = s[63 - threadIdx.x];
}
"""

# A type with an overloaded &, and an explicit constructor that a cast would prefer, among functions with our names.
AWKWARD = """#include "harness.h"
#include <copylift/async.h>
struct Value {
    float number;
    Value() = default;
    __host__ __device__ Value(float given) : number(given) {}
    __host__ __device__ explicit Value(int) : number(-1) {}
    void operator&() const = delete;
};
template <class... Any> void copy_async(Value &, Any &&...) = delete;
void copy_async(Value &, const Value &) = delete;
void assign_element(Value &, const Value &, int) = delete;
void start_element(Value *, const Value *, bool) = delete;
__global__ void awkward(const Value *in, float *out, int n)
{
    __shared__ __align__(16) Value s[3][32];
    const int t = threadIdx.x;
    %s
    __syncthreads();
    out[t] = s[0][31 - t].number + 64 * s[1][31 - t].number + 4096 * s[2][31 - t].number;
}
int main()
{
    awkward<<<1, 32>>>((const Value *)numbers<float>(32), numbers<float>(32), 18);
    return finish();
}
"""

AWKWARD_PLAIN = "s[0][t] = in[t]; s[1][t] = t < n ? in[t] : 7; s[2][t] = t < n ? in[t] : 0;"

AWKWARD_ASYNC = """copylift::copy_async_if(true, s[0][t], in[t]);
    copylift::copy_async(s[1][t], in + t, t < n, 7);
    copylift::load_tiles<32>(
        copylift::make_tile<1, 32>(s[2], [&](int, int c) { return in + c; }).only_where([&](int, int c) { return c < n; }, 0));
    copylift::wait_all();"""


class RuntimeHeader(Case):
    def setUp(self):
        super().setUp()
        self.write("uses.cu", USES)

    def nvcc_ptx(self, *flags):
        done = self.call("nvcc", "-ptx", "-Werror", "all-warnings", f"-I{HEADERS}", *flags, "-o", "uses.ptx")
        self.assertEqual(done.stderr, "")
        return self.read("uses.ptx")

    def test_nvcc_picks_the_instruction_by_architecture(self):
        self.assertIn("cp.async.cg", self.nvcc_ptx("-arch=sm_80", "-std=c++11", "uses.cu"))
        self.assertNotIn("cp.async", self.nvcc_ptx("-arch=sm_75", "-std=c++20", "uses.cu"))

    def test_nvcc_merges_reads_through_views(self):
        self.write("views.cu", VIEWS)
        ptx = self.nvcc_ptx("-arch=sm_80", "views.cu")
        self.assertEqual(ptx.count("ld.shared.v4.f32"), 16)
        self.assertNotIn("ld.shared.f32", ptx)

    def test_clang_has_no_warning(self):
        for side in ("--cuda-device-only", "--cuda-host-only"):
            self.call("clang++-22", "-x", "cuda", side, "--cuda-gpu-arch=sm_80", *cuda_flags(),
                      "-std=c++11", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-O2", "-S",
                      f"-I{HEADERS}", "uses.cu", "-o", "uses.s")

    def test_no_macro_of_the_users_reaches_into_it(self):
        code = "".join(path.read_text() for path in (SOURCE_DIR / "runtime_headers").rglob("*.h"))
        words = set(re.findall(r"\b[A-Za-z]\w*", re.sub(r'//.*|"[^"\n]*"|(?m:^#.*)', "", code)))
        tokens = self.call("clang++-22", "-xc++", "-fsyntax-only", "-Xclang", "-dump-tokens", "-", input=" ".join(words).encode())
        toolkits = r"size_t|memcpy|printf|dim3|(thread|block|grid)(Idx|Dim)|warpSize|(cuda|hip|HIP_|COPYLIFT_).*"
        names = sorted(name for name in re.findall(r"(?m)^identifier '(\w+)'", tokens.stderr) if not re.fullmatch(toolkits, name))
        self.assertIn("Stages", names)
        self.write("macros.cu", "".join(f"#define {name} 4 +\n" for name in names) + "#include <copylift/tensor.h>\n" +
                   "".join(f'static_assert({name} 1 == 5, "");\n#undef {name}\n' for name in names) + USES)
        self.assertIn("cp.async", self.nvcc_ptx("-arch=sm_80", "macros.cu"))

    def test_a_type_on_the_values_way_may_change(self):
        kernels = "".join(ROUNDING_KERNEL % {"name": f"way{i}", "copy": copy} for i, copy in enumerate(ROUNDINGS))
        launches = "".join(f"way{i}<<<1, 32>>>(numbers<float>(64), numbers<float>(32));" for i in range(len(ROUNDINGS)))
        self.write("seen.cu", f"{ROUNDING_HELPERS}{kernels}int main() {{ {launches} return finish(); }}\n")
        flags = ["--", f"-I{SOURCE_DIR}/tests/golden"]
        self.rewrite("seen.cu", "--all", "-o", "ours.cu", *flags, "-DREAL=float", "-DINDEX=int")
        self.assertIn("copy_async", self.read("ours.cu"))
        self.call(COPYLIFT, "verify", "seen.cu", "--against", "ours.cu", *flags, "-DREAL=bool", "-DINDEX=bool")

    def test_a_users_type_keeps_its_meaning(self):
        self.write("plain.cu", AWKWARD % AWKWARD_PLAIN)
        self.write("ours.cu", AWKWARD % AWKWARD_ASYNC)
        self.call(COPYLIFT, "verify", "plain.cu", "--against", "ours.cu", "--", f"-I{SOURCE_DIR}/tests/golden")

    def test_check_follows_an_element_copy_through_it(self):
        for name, lanes in (("k.cu", ""), ("k.hip", "copylift::by_wave(), ")):
            for wait, status in (("copylift::wait_all();", 0), ("", 1)):
                self.write(name, ELEMENT_COPY % (lanes, wait))
                said = self.call(COPYLIFT, "check", "--strict", "--block", "64", name, status=status).stderr
                self.assertEqual("[missing-wait]" in said, not wait)

    def test_a_memcpy_compiles_for_a_type_of_any_size(self):
        self.write("seen.cu", GENERIC_MEMCPY)
        self.rewrite("seen.cu", "--all", "-o", "ours.cu")
        self.assertIn("bytes_at", self.read("ours.cu"))
        self.write("uses.cu", '#include "ours.cu"\ntemplate __global__ void bytewise(const float3 *, float3 *);\n')
        self.nvcc_ptx("-arch=sm_80", "uses.cu")

    def test_a_fill_compiles_for_another_type(self):
        self.write("seen.cu", GENERIC_FILL)
        self.rewrite("seen.cu", "--all", "-o", "ours.cu")
        self.write("uses.cu", '#include "ours.cu"\ntemplate __global__ void filled(const int *, int *, int);\n')
        self.nvcc_ptx("-arch=sm_80", "uses.cu")

    def test_a_rewrite_holds_for_other_macros_and_instantiations(self):
        self.write("seen.cu", CONFIGURABLE)
        flags = ["--", f"-I{SOURCE_DIR}/tests/golden"]
        self.rewrite("seen.cu", "-o", "ours.cu", *flags)
        self.assertIn("load_tiles", self.read("ours.cu"))
        for more in (["-DUNSEEN"], ["-DWIDTH=7", "-DREAL=double"]):
            self.call(COPYLIFT, "verify", "seen.cu", "--against", "ours.cu", *flags, *more)


main()
