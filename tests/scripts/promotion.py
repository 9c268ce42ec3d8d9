#!/usr/bin/env python3
"""--promote on whole programs, and how it meets files, projects, reports and the other commands."""
import json

from harness import COPYLIFT, INCLUDE, SOURCE_DIR, kernel, kernels_of, launch, main
from mock_gpu import MockCase

CASES = SOURCE_DIR / "tests/cases"

NAIVE = """__global__ void smooth(const float *w, const float *x, float *out, int n, int taps)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float sum = 0;
        // the taps
        for (int k = 0; k < taps; k++)
            sum += w[k] * x[i + k];
        out[i] = sum;
    }
}
"""
LAUNCH = "void start(float *w, float *x, float *out, int n) { smooth<<<n / 128, 128>>>(w, x, out, n, n); }\n"


MAIN = """
int main()
{
    float *w, *x, *out;
    cudaMalloc((void **)&w, 4096), cudaMalloc((void **)&x, 4096), cudaMalloc((void **)&out, 4096);
    start(w, x, out, 128);
}
"""


def promoted(report):
    return {entry["name"]: [read["array"] for read in entry["promotions"]] for entry in kernels_of(report) if "promotions" in entry}


class Promotion(MockCase):
    def test_whole_programs_get_what_they_expect_and_keep_their_results(self):
        cases = sorted((CASES / "promotion").glob("*.cu"))
        self.assertTrue(cases)
        for case in cases:
            with self.subTest(case.name):
                self.rewrite("--promote", "--strict", case, "-o", "new.cu", "--report", "r.json", "--", f"-I{CASES}")
                (entry,) = kernels_of(json.loads(self.read("r.json")))
                if "overlap" not in case.read_text().splitlines()[0]:
                    self.assertEqual(self.read("new.cu"), case.read_text())
                    self.assertIn("not promoted", entry["reasons"][0]["message"])
                    continue
                self.assertEqual([copy["stages"] for copy in entry["copies"]], [2] * len(entry["promotions"]))
                done = self.call(COPYLIFT, "verify", "-q", "--blocks", 1, case, "--against", "new.cu", "--", f"-I{CASES}")
                self.assertIn("VERIFIED", done.stdout)

    def test_places_are_those_of_the_users_file(self):
        source = NAIVE + LAUNCH + kernel() + launch()
        self.write("k.cu", source)
        plain, staged = (kernels_of(self.report(*flag, "k.cu")) for flag in ([], ["--promote"]))
        self.assertEqual(staged[1], plain[1])
        places = [(8, 20), (8, 27)]
        self.assertEqual([(read["line"], read["column"]) for read in staged[0]["promotions"]], places)
        self.assertEqual([(copy["line"], copy["column"]) for copy in staged[0]["copies"]], places)
        self.rewrite("--promote", "k.cu", "-o", "new.cu", "--report", "review.html")
        self.assertEqual(self.read("new.cu").count(INCLUDE), 1)
        self.assertIn("is now read from the shared tile", self.read("review.html"))

    def test_line_ends_do_not_matter(self):
        self.write("unix.cu", NAIVE + LAUNCH)
        self.write("dos.cu", "\ufeff" + (NAIVE + LAUNCH).replace("\n", "\r\n"))
        unix, dos = (self.rewrite("--promote", name).stdout for name in ("unix.cu", "dos.cu"))
        self.assertIn("w_tile", unix)
        self.assertEqual(dos, "\ufeff" + unix.replace("\n", "\r\n"))

    def test_a_launch_in_another_unit_gives_the_shape(self):
        self.write("src/k.cu", NAIVE)
        self.write("src/host.cu", NAIVE.split("\n")[0] + ";\n" + LAUNCH)
        self.write("src/.copylift", "promote: true\n")
        self.rewrite("-i", "src")
        self.assertEqual(self.rewritten_files(), ["src/k.cu"])
        self.assertIn("blockDim.x == 128", self.read("src/k.cu"))

    def test_a_block_of_unknown_size_can_still_be_the_largest(self):
        self.write("k.cu", NAIVE)
        text = self.rewrite("--promote", "k.cu").stdout
        self.assertIn("+= blockDim.x", text)
        self.assertIn("__launch_bounds__(1024)", text)

    def test_a_kernel_that_is_off_or_not_selected_stays(self):
        self.write("k.cu", NAIVE + LAUNCH + kernel() + launch())
        self.assertEqual(promoted(self.report("--promote", "--kernel", "multiply", "k.cu")), {})
        self.write("off.cu", NAIVE.replace("// the taps", "// copylift: off") + LAUNCH)
        self.assertEqual(promoted(self.report("--promote", "off.cu")), {})

    def test_a_comment_names_the_arrays(self):
        for words, arrays in (("promote", ["w", "x"]), ("promote=x,w", ["w", "x"]), ("stages=2 promote=x", ["x"])):
            self.write("k.cu", f"// copylift: {words}\n" + NAIVE + LAUNCH)
            self.assertEqual(promoted(self.report("k.cu")), {"smooth": arrays})
        self.write("k.cu", "// copylift: promote=out\n" + NAIVE + LAUNCH)
        self.assertIn("no read of out is shared", self.rewrite("k.cu").stderr)
        self.write("k.cu", "// copylift: promote=\n" + NAIVE + LAUNCH)
        self.assertIn("k.cu:1:1: error: expected", self.rewrite("k.cu", status=2).stderr)

    def test_a_request_that_cannot_be_met_gets_a_reason(self):
        self.write("k.cu", "// copylift: promote\n" + kernel() + launch())
        self.assertIn("not promoted: it already has shared memory", self.rewrite("k.cu").stderr)

    def test_the_tile_follows_a_macro_for_its_type(self):
        self.write("k.cu", "#ifndef REAL\n#define REAL float\n#endif\n" + (NAIVE + LAUNCH).replace("float", "REAL"))
        self.assertIn("REAL w_tile", self.rewrite("--promote", "k.cu").stdout)

    def test_a_class_with_a_constructor_is_not_declared_shared(self):
        source = (NAIVE + LAUNCH).replace("float *w", "Tap *w").replace("w[k]", "w[k].value()").replace("x[i + k]", "i")
        self.write("k.cu", "struct Tap { float gain = 1; __device__ float value() const { return gain; } };\n" + source)
        self.assertIn("reinterpret_cast<Tap *>(w_tile_bytes)", self.rewrite("--promote", "k.cu").stdout)

    def test_a_record_that_cannot_be_shared_is_staged_by_fields(self):
        source = (NAIVE + LAUNCH).replace("float *w", "Tap *w").replace("w[k]", "w[k].gain * w[k].sign")
        for fields, tiles in (("gain, sign", ["w_tile"]), ("gain = 1, sign = 1", ["w_gain", "w_sign"])):
            self.write("k.cu", f"struct Tap {{ float {fields}; }};\n" + source)
            (entry,) = kernels_of(self.report("--promote", "k.cu"))
            self.assertEqual([read["tile"] for read in entry["promotions"]], [*tiles, "x_tile"])

    def test_a_product_that_a_compiler_could_unfuse_stays(self):
        source = ("__global__ void k(const float *a, float *out, int n)\n{\n    for (int k = 0; k < n; k++)\n"
                  "        for (int d = 0; d < n; d++)\n            out[threadIdx.x * n + d] += a[k] * %s;\n}\n")
        for factor, expected in (("d", {"k": ["a"]}), ("0.3f", {})):
            self.write("k.cu", source % factor)
            self.assertEqual(promoted(self.report("--promote", "--all", "--block", "64", "k.cu")), expected)

    def test_the_clock_decides_on_a_promotion_that_was_not_asked_for(self):
        source = "// copylift: rung=tile layout=keep stages=2\n" + NAIVE + LAUNCH + MAIN
        self.write("k.cu", source)

        def tune(times, *flags):
            env = self.mock_gpu(MOCK_TIMES=times, COPYLIFT_NO_TUNE="")
            return self.rewrite("k.cu", *flags, "--rounds", "1", "--", *self.link_flags, env=env)

        self.assertEqual(tune("original=100 *=100", "--tune").stdout, source)
        self.assertEqual(tune("original=100 *=50", "--tune", "--static").stdout, source)
        saved = tune("original=100 *=50", "--save-tuning")
        self.assertIn("tuned 'smooth' by time: promote", saved.stderr)
        self.write("saved.cu", saved.stdout)
        self.assertEqual(promoted(self.report("saved.cu")), {"smooth": ["w", "x"]})

    def test_instantiations_of_unlike_types_share_one_text(self):
        source = "#include <cuda_fp16.h>\ntemplate <class T>\n" + NAIVE.replace("float", "T").replace("T sum = 0", "T sum = out[i]")
        source = source.replace("// the taps", "const float first = w[0];").replace("= sum;", "= sum * T(first);")
        self.write("k.cu", source + LAUNCH + LAUNCH.replace("float", "__half"))
        entries = kernels_of(self.report("--promote", "k.cu"))
        self.assertEqual([[copy["rung"] for copy in entry["copies"]] for entry in entries], [["tile", "tile"]] * 2)

    def test_a_template_stays_if_another_instantiation_calls_other_code(self):
        helper = "template <int N> __device__ float term(const float *w, int k) { return w[k]; }\n"
        special = "template <> __device__ float term<2>(const float *w, int k) { return w[k + 1]; }\n"
        source = "template <int N>\n" + NAIVE.replace("w[k]", "term<N>(w, k)") + LAUNCH.replace("smooth", "smooth<1>")
        for helpers, expected in ((helper, {"smooth<1>": ["w", "x"]}), (helper + special, {})):
            self.write("k.cu", helpers + source)
            self.assertEqual(promoted(self.report("--promote", "k.cu")), expected)

    def test_cc_compiles_the_promoted_kernel(self):
        for comment, flag in (("", ["--promote"]), ("// copylift: promote\n", [])):
            self.write("k.cu", comment + NAIVE + LAUNCH)
            self.call(COPYLIFT, "cc", *flag, "--no-tune", "nvcc", "-arch=sm_80", "-cubin", "k.cu", "-o", "k.cubin")
            self.assertHasAsyncCopies("k.cubin")


main()
