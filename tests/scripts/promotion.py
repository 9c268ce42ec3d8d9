#!/usr/bin/env python3
"""--promote on whole programs, and how it meets files, projects, reports and the other commands."""
import json

from harness import COPYLIFT, INCLUDE, SOURCE_DIR, Case, kernel, kernels_of, launch, main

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


def promoted(report):
    return {entry["name"]: [read["array"] for read in entry["promotions"]] for entry in kernels_of(report) if "promotions" in entry}


class Promotion(Case):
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

    def test_cc_compiles_the_promoted_kernel(self):
        for comment, flag in (("", ["--promote"]), ("// copylift: promote\n", [])):
            self.write("k.cu", comment + NAIVE + LAUNCH)
            self.call(COPYLIFT, "cc", *flag, "--no-tune", "nvcc", "-arch=sm_80", "-cubin", "k.cu", "-o", "k.cubin")
            self.assertHasAsyncCopies("k.cubin")


main()
