#!/usr/bin/env python3
"""Each hint works: a kernel that gets it is rewritten once the hint is followed."""
import re
from typing import NamedTuple

from harness import SOURCE_DIR, Case, kernels_of, main

KERNEL = """{head}__global__ void NAME({pointers}, const int *__restrict__ order, int n)
{{
    __shared__ {type} s[{size}];
    const int t = threadIdx.x;
    float sum = 0;
    {before}
    for (int k = 0; k < n; k += 64) {{
        {copy}
        __syncthreads();
        sum += s[63 - t];
        {compute}
        __syncthreads();
    }}
    out[t] = sum;
}}
"""
USUAL = dict(head="", pointers="const float *__restrict__ in, float *__restrict__ out", type="float", size="64", before="",
             copy="s[t] = in[k + t];", compute="")
LAUNCH = "void run_NAME() { NAME<<<1, 64%s>>>(nullptr, nullptr, nullptr, 4096); }\n"


def source(launch=LAUNCH % "", **parts):
    return KERNEL.format(**{**USUAL, **parts}) + launch


class Step(NamedTuple):
    before: str
    after: str = ""  # the same text, if the hint is an option
    options: tuple = ()


MIRRORED = "s[LAST - t] = in[k + LAST - t];"
NAIVE = """__global__ void NAME(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n)
{
    const int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
}
void run(int n) { NAME<<<1, dim3(16, 16)>>>(nullptr, nullptr, nullptr, n); }
"""
STEPS = {
    "parse-error": Step(source(size="SIZE"), options=("--", "-DSIZE=64")),
    "not-instantiated": Step(source("", head="template <int N> struct Box { int v = N; };\ntemplate <int A, int B> ",
                                    before="sum = Box<A + B>().v;"), options=("--instantiate", "not_instantiated<1, 2>")),
    "has-race": Step(source().replace("__syncthreads();", "", 1), source()),
    "value-reused": Step(source(copy="const float v = in[k + t]; s[t] = v; sum += v;"),
                         source(compute="sum += s[t];")),
    "side-effect": Step(source(before="int i = t;", copy="s[t] = in[i += 64];", compute="sum += i;"),
                        source(before="int i = t;", copy="i += 64; s[t] = in[i];", compute="sum += i;")),
    "many-writers": Step(source(copy="s[t / 2] = in[k + t / 2]; __syncwarp(); sum += s[t / 2];"),
                         source(copy="if (t % 2 == 0) s[t / 2] = in[k + t / 2]; __syncwarp(); sum += s[t / 2];")),
    "slot-stored-twice": Step(source("", copy="s[t] = in[k + t]; if (t < 1) s[t + 1] = 0;"),
                              source(copy="s[t] = t == 1 ? 0 : in[k + t];")),
    "untestable-constant": Step(source(before="\n#define LAST 63\n", copy=MIRRORED),
                                source(head="#define LAST 63\n", copy=MIRRORED)),
    "shape-unknown": Step(source("", size="1100").replace("+= 64", "+= n / 8").replace("63 - t", "t ^ 1"),
                          options=("--block", "64")),
    "not-all-threads": Step(source(before="if (t >= n) return;"), source(copy="s[t] = t < n ? in[k + t] : 0;")),
    "source-may-be-written": Step(source(pointers="const float *in, float *out", compute="out[order[k + t]] = sum;"),
                                  options=("--assume-no-alias",)),
    "break-not-ahead": Step(source(compute="if (__syncthreads_or(sum > 9)) break;"), options=("--assume-in-bounds",)),
    "tile-keeps-state": Step(source(copy="if (k + t < n) s[t] = in[k + t];"),
                             source(copy="if (k + t < n) s[t] = in[k + t]; else s[t] = 0;")),
    "launch-not-visible": Step(source("", size="").replace("__shared__", "extern __shared__"),
                               source(LAUNCH % ", 256", size="").replace("__shared__", "extern __shared__")),
    "not-promoted": Step(NAIVE, options=("--promote",)),
    "no-gain": Step(source().replace("k < n", "k < 128"), options=("--all",)),
}
REFILLED = """__shared__ float r[64];
    r[t] = in[t];
    for (int i = 0; i < order[0]; i++) { __syncthreads(); sum += r[i]; __syncthreads(); }
    %s
    r[63 - t] = sum;"""
# A hint of a remark's own, or another way to follow the code's.
MORE_STEPS = [
    ("tile-keeps-state", "another shared array",
     Step(source(compute="__syncthreads(); s[t] = sum; __syncthreads(); sum += s[t ^ 1];"),
          source(before="__shared__ float r[64];", compute="r[t] = sum; __syncthreads(); sum += r[t ^ 1];"))),
    ("slot-stored-twice", "always runs", Step(source(before=REFILLED % ""), source(before=REFILLED % "__syncthreads();"))),
    ("source-may-be-written", "__restrict__",
     Step(source(pointers="const float *in, float *out", compute="out[order[k + t]] = sum;"), source(compute="out[order[k + t]] = sum;"))),
    ("break-not-ahead", "in-bounds", Step(source(compute="if (__syncthreads_or(sum > 9)) break;"),
                                          source(before="// copylift: in-bounds", compute="if (__syncthreads_or(sum > 9)) break;"))),
    ("not-promoted", "copylift: promote", Step(NAIVE, "// copylift: promote\n" + NAIVE)),
]
# Following the code's usual hint would change nothing.
NO_HINT = [
    ("source-may-be-written", source(pointers="float *in, float *out", compute="in[order[k + t]] = sum;")),
    ("prefetched-by-hand", source(compute="__syncthreads(); if (k + 64 < n) s[t] = next; __syncthreads(); sum += s[t ^ 1];",
                       copy="float next; if (k + 64 < n) next = in[k + 64 + t]; s[t] = sum;")),
]
FILLS = ["s[t] = unknown(in[k + t]);", "fill(s, in + k);", "s[t] = __shfl_xor_sync(~0u, in[k + t], 1);", "atomicAdd(&s[t], in[k + t]);",
         "float v = 0; for (int j = 0; j < n; j++) v += in[k + t + j]; s[t] = v;", "float a, b; sincosf(in[k + t], &a, &b); s[t] = a + b;",
         'float v; asm("ld.global.nc.f32 %0, [%1];" : "=f"(v) : "l"(in + k + t)); s[t] = v;']


class Hints(Case):
    def outcome(self, code, text, *options):
        """The hint of each code, and whether anything is prefetched."""
        self.write("k.cu", text.replace("NAME", code.replace("-", "_")))
        kernels = kernels_of(self.report("--keep-going", "k.cu", *options))
        copies = [copy for kernel in kernels for copy in kernel["copies"]]
        hints = {reason["code"]: reason.get("hint") for holder in kernels + copies for reason in holder.get("reasons", [])}
        return hints, any(copy["stages"] > 1 for copy in copies)

    def test_following_a_hint_removes_its_reason(self):
        for code, words, step in [(code, "", step) for code, step in STEPS.items()] + MORE_STEPS:
            with self.subTest(code=code, words=words):
                self.assertIn(words, self.outcome(code, step.before)[0][code])
                codes, is_pipelined = self.outcome(code, step.after or step.before, *step.options)
                self.assertTrue(is_pipelined and code not in codes, codes)

    def test_there_is_none_where_it_would_not_help(self):
        for code, text in NO_HINT:
            with self.subTest(code=code):
                self.assertIsNone(self.outcome(code, text)[0][code])

    def test_no_fill_of_a_tile_goes_unreported(self):
        self.write("k.cu", "__device__ float unknown(float);\n__device__ void fill(float *, const float *);\n" +
                   "".join(source(copy=copy).replace("NAME", f"k{i}") for i, copy in enumerate(["s[t] = sum;", *FILLS])))
        self.assertEqual([len(kernel["copies"]) for kernel in kernels_of(self.report("k.cu"))], [0] + [1] * len(FILLS))

    def test_every_hint_is_followed(self):
        entries = re.findall(r'(?s)X\(REASON_\w+,[\s\\]*"([^"]+)"(.*?)\)[\s\\]*(?=X\(|\Z|typedef|enum)', (SOURCE_DIR / "core/reasons.h").read_text())
        self.assertEqual({code for code, rest in entries if not rest.endswith("NULL")}, set(STEPS))


main()
