#!/usr/bin/env python3
"""A type or a constant is edited after the rewrite, so that C++ converts a value which it did not before."""
import re

from harness import COPYLIFT, Case, main

PRELUDE = """constexpr int N = 64;
void *buffers[2];
// The values use all of the type's precision.
template <class T> T *filled(int which)
{
    T *values = static_cast<T *>(buffers[which]);
    unsigned long long bits = which;
    for (int i = 0; i < 2048; i++) {
        bits = bits * 6364136223846793005ULL + 1442695040888963407ULL;
        values[i] = T(0.5) == 0 ? T(bits >> 24) : T((bits >> 11) / 1e14);
    }
    return values;
}
"""

KERNEL = """namespace case{number} {{
{constants}
template <class T> __global__ void kernel(const T *g, T *{restrict}out, int n)
{{
    __shared__ {stored} s[N];
    const int t = threadIdx.x;
    {setup}
    double sum = 0;
    for ({loop}) {{
        {copy}
        __syncthreads();
        for (int j = 0; j < N; j++) sum += s[j];
        __syncthreads();
        {after}
    }}
    static_cast<double *>(static_cast<void *>(out))[1900 + t] = sum;
}}
using Element = {element};
void run()
{{
    const Element *in = filled<Element>(0);
    Element *out = filled<Element>(1);
    kernel<<<1, N>>>({source}, out, 250);
    cudaDeviceSynchronize();
}}
}}
"""

DEFAULTS = dict(constants="", restrict="__restrict__ ", stored="T", setup="", loop="int k = 0; k < n; k += N",
                copy="s[t] = g[k + t];", after="", element="float", source="in")
EDIT = re.compile(r"/\*was\*/.*?/\*is (.*?)\*/")


def edited(old, new):
    return f"/*was*/{old}/*is {new}*/"


TO_INTEGER, TO_DOUBLE = edited("float", "long long"), edited("float", "double")
ROUNDED = ["PUT(s[t], k + t);",
           "s[t] = k + t < n ? g[k + t] : float(0);",
           "s[t] = k + t < n ? g[k + t] : 0.0f;",
           "s[N - 1 - t] = k + t < n ? g[k + t] : 0.0f;",
           "const T v = k + t < n ? g[k + t] : 0.0f; s[t] = v;"]
FILLS = ["0.1", "-1e-3", "T(0.1)", "float(0.1)", "float(T(0.1))", "n / 7.0", "16777217"]


class EditedTypes(Case):
    def check(self, cases, must_rewrite=True, options=()):
        """Rewrites the kernels, makes their edits in both files and verifies them. Gives the rewrite."""
        text = PRELUDE + "".join(KERNEL.format(number=i, **(DEFAULTS | case)) for i, case in enumerate(cases))
        text += "int main()\n{\n    for (void *&buffer : buffers) cudaMallocManaged(&buffer, 16384);\n"
        text += "".join(f"    case{i}::run();\n" for i in range(len(cases))) + "}\n"
        self.write("k.cu", text)
        rewritten = self.rewrite("--strict", "k.cu").stdout
        if must_rewrite:
            self.assertEqual(rewritten.count("copylift::pipeline<"), len(cases))
        self.write("old.cu", EDIT.sub(r"\1", text))
        self.write("new.cu", EDIT.sub(r"\1", rewritten))
        self.call(COPYLIFT, "verify", "old.cu", "--against", "new.cu", *options)
        return rewritten

    def test_a_floating_fill_rounds_integers(self):
        macro = "#define PUT(to, i) to = (i) < n ? g[i] : 0.0f"
        rewritten = self.check([dict(constants=macro, copy=copy, element=TO_INTEGER) for copy in ROUNDED])
        self.assertEqual(rewritten.count("is_floating<T>()"), len(ROUNDED))

    def test_selections_that_are_printed_as_branches(self):
        copies = ["s[t] = k + t < n ? (k ? g[k + t] : 1) : 0.0f;", "s[t] = k + t < n ? g[k + t] : T(2) * 0.5f;",
                  "const T v = k + t < n ? g[k + t] : 0.0f; s[N - 1 - t] = v;"]
        self.check([dict(copy=copy, element=TO_INTEGER) for copy in copies], must_rewrite=False)

    def test_an_if_does_not_round_where_copies_are_plain(self):
        copy = "T v = {}; if (k + t < n) v = g[k + t]; s[N - 1 - t] = v;"
        self.check([dict(copy=copy.format("1.5f"), element=TO_INTEGER), dict(copy=copy.format("float(0)"), element=TO_INTEGER),
                    dict(copy=copy.format("1.5f"), element=edited("int", "float")),
                    dict(copy=copy.format("float(T(0.1))"), element=edited("double", "float"))], options=["--target", "sm_75"])

    def test_fills_keep_their_own_types(self):
        guarded = "if (k + t < n) s[t] = g[k + t]; else s[t] = {};"
        self.check([dict(copy=guarded.format(fill), element=TO_DOUBLE) for fill in FILLS] + [
            dict(copy="T v = -1e-3; if (k + t < n) v = g[k + t]; s[N - 1 - t] = v;", element=TO_DOUBLE),
            dict(copy=guarded.format("z"), setup="const T z = 2.5f;", stored="float", element=TO_INTEGER),
            dict(copy="if (T(-1) < 0) s[t] = g[k + t]; else s[t] = 3;", element=edited("float", "unsigned")),
            dict(copy="s[t] = k + t < n ? g[k + t] : -1;", stored="float", element=edited("float", "unsigned"))])

    def test_casts_and_references_that_changed_nothing(self):
        index = f"typedef {edited('int', 'unsigned char')} index;"
        self.check([dict(copy="s[t] = __ldg((const float *)g + k + t);", element=TO_DOUBLE),
                    dict(copy="const float &v = g[k + t]; s[t] = v;", element=TO_DOUBLE),
                    dict(copy="const float &v = g[k + t]; s[N - 1 - t] = v;", stored="float", element=TO_DOUBLE),
                    dict(constants=index, loop="int k = 0; k < n; k = (index)(k + 100) + 70"),
                    dict(loop="[[maybe_unused]] int k = 0; k < n; k += N")])

    def test_constants_that_make_accesses_meet(self):
        view = ("for (int i = 0; i < 2; i++) for (int m = 0; m < R; m++) "
                "if (t < 8) (*(float (*)[4])(s + t * 8 + i))[m] = g[k + i * 17 + m * 41 + t];")
        self.check([dict(constants=f"constexpr int MASK = {edited(63, -1)};", restrict="", source=edited("in", "out + 536"),
                         after="out[(k + 600 + t) & MASK] = sum;"),
                    dict(constants=f"constexpr int R = {edited(1, 3)};", copy=view, setup="s[t] = 0; __syncthreads();")],
                   must_rewrite=False)

    def test_calls_that_need_the_object_itself(self):
        bodies = ["x * (reinterpret_cast<size_t>(&x) / 4 % 16)", "__isGlobal(&x) ? 2 * x : 0", "2 * __ldg(&x)"]
        cases = [dict(constants=f"__device__ float f(const float &x) {{ return {body}; }}", copy="s[t] = f(g[k + t]);")
                 for body in bodies]
        cases.append(dict(constants="__device__ float f(const float &x, bool ok) { return ok ? 2 * x : 0; }",
                          copy="s[t] = f(g[k + t + (k + t < n ? 0 : 1 << 24)], k + t < n);"))
        cases.append(dict(constants="struct B { float a; template <class U> __device__ void operator=(U &&) { a = 0; } "
                                    "__device__ float get() const { return 2 * a; } };", copy="s[t] = ((B *)g)[k + t].get();"))
        self.assertEqual(self.check(cases, must_rewrite=False).count("copylift::prefetched<"), 1)


main()
