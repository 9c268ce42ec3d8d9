#!/usr/bin/env python3
"""The output is the user's source: it is short, and stays fast and right when its constants are edited."""
import json
import re

from cases import CASES
from harness import COPYLIFT, SOURCE_DIR, Case, kernel, main

# Its slots are in an order that only enumeration follows.
ODD_TILE = """#define WIDTH 64
__global__ void mirrored(const float *__restrict__ in, float *out, int n)
{
    __shared__ float line[WIDTH];
    float sum = 0;
    for (int k = 0; k < n; k += WIDTH) {
        line[WIDTH - 1 - threadIdx.x] = in[k + WIDTH - 1 - threadIdx.x];
        __syncthreads();
        sum += line[threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}
void run(const float *in, float *out, int n) { mirrored<<<1, WIDTH>>>(in, out, n); }
"""


class Editing(Case):
    def widths_after(self, path, old, new):
        """Makes one edit to the original and to its rewrite, verifies them, and gives the copies that ran."""
        texts = [path.read_text(), self.rewrite(path, "--", f"-I{CASES}").stdout]
        self.assertNotIn("proved", texts[1])
        for name, text in zip(("old.cu", "new.cu"), texts):
            self.write(name, text.replace(old, new))
        self.call(COPYLIFT, "verify", "old.cu", "--against", "new.cu", "--report", "verdict.json", "--", f"-I{CASES}")
        return json.dumps([entry["copies"] for entry in json.loads(self.read("verdict.json"))["kernels"]])

    def test_other_sizes_are_copied_as_widely(self):
        for path in sorted((CASES / "edits").glob("*.cu")):
            with self.subTest(case=path.stem):
                edit = re.search(r"edit: (.*) => (.*)", path.read_text())
                self.assertIn("16", re.findall(r'"\D*(\d+)\D*":', self.widths_after(path, edit[1], edit[2])))

    def test_rows_that_are_not_whole_chunks_run_the_original_statements(self):
        copies = self.widths_after(CASES / "edits/tile_resized.cu", "#define TILE 16", "#define TILE 15")
        self.assertNotIn("16", re.findall(r'"\D*(\d+)\D*":', copies))

    def test_a_macro_may_become_a_sum(self):
        self.write("k.cu", "#define STEP 16\n" + kernel().replace("k = 0; k < n; k += 16", "k = n; k > 0; k -= STEP"))
        self.assertIn("prefetch(k - (STEP));", self.rewrite("k.cu").stdout)

    def nvcc(self, *flags, status=0):
        headers = self.call(COPYLIFT, "--include-dir").stdout.strip()
        return self.call("nvcc", "-arch=sm_80", "-ptx", f"-I{headers}", *flags, "new.cu", status=status).stderr

    def test_stages_that_no_longer_fit_are_dropped(self):
        text = self.rewrite(CASES / "edits/flat_resized.cu", "--", f"-I{CASES}").stdout
        self.write("new.cu", text.replace("DEPTH = 16", "DEPTH = 128"))
        self.nvcc(f"-I{CASES}")
        self.assertEqual(sum(map(int, re.findall(r"\.shared .*\[(\d+)\]", self.read("new.ptx")))), 2 * 32 * 128 * 4)

    def test_a_closed_gate_warns_and_an_open_one_does_not(self):
        self.write("k.cu", ODD_TILE)
        text = self.rewrite("k.cu").stdout
        self.assertIn("gate<WIDTH == 64>", text)
        self.write("new.cu", text)
        self.nvcc("-Werror=all-warnings")
        self.write("new.cu", text.replace("WIDTH 64", "WIDTH 128"))
        self.assertIn("Run copylift on the original source again", self.nvcc())
        self.nvcc("-Werror=all-warnings", "-DCOPYLIFT_QUIET")

    def test_comments_go_with_their_statements(self):
        self.write("k.cu", kernel().replace("        __syncthreads();\n    }", "        // free the tiles\n        __syncthreads();\n    }"))
        text = self.rewrite("k.cu").stdout
        self.assertNotIn("free the tiles", text)
        self.assertRegex(text, r"as\[ty\]\[tx\] = .*; // left tile")
        self.assertEqual(re.findall(r"//.*", text), ["// left tile", "// product"])

    def test_the_classroom_product_stays_short(self):
        path = SOURCE_DIR / "examples/sgemm.cu"
        for options, most in (([], 25), (["--all", "--target", "sm_90"], 50)):
            with self.subTest(options=options):
                added = len(self.rewrite(*options, path).stdout.splitlines()) - len(path.read_text().splitlines())
                self.assertTrue(0 < added <= most, added)

    def test_the_readme_shows_real_output(self):
        before, after = re.findall(r"(?s)```cpp\n(.*?)```", (SOURCE_DIR / "README.md").read_text())[:2]
        self.write("k.cu", before)
        self.assertEqual(self.rewrite("k.cu").stdout, after)


main()
