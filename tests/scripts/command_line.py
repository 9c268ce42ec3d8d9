#!/usr/bin/env python3
"""`copylift rewrite` on one file: its outputs, its options, and bad input."""
import json
import subprocess

from harness import COPYLIFT, INCLUDE, LONE_COPY, Case, kernel, kernels_of, launch, main


class Outputs(Case):
    def setUp(self):
        super().setUp()
        self.source = kernel() + launch()
        self.write("k.cu", self.source)

    def test_every_output_holds_the_same_text(self):
        done = self.rewrite("k.cu")
        self.assertIn(INCLUDE, done.stdout)
        self.assertRegex(done.stderr, r"(?m)^k\.cu:9:9: remark: .*'as'.* \[async-(tile|element)\]$")
        self.assertEqual(self.rewrite("k.cu", "-o", "o.cu").stdout, "")
        self.rewrite("k.cu", "--out-dir", "new/tree")
        self.call("git", "apply", input=self.rewrite("k.cu", "--diff").stdout.encode())
        self.write("i.cu", self.source)
        self.rewrite("-i", "i.cu")
        for name in ["o.cu", "new/tree/k.cu", "k.cu", "i.cu"]:
            self.assertEqual(self.read(name), done.stdout, name)

    def test_a_dry_run_says_whether_anything_would_change(self):
        self.assertEqual(self.rewrite("--dry-run", "k.cu", status=1).stdout, "")
        self.assertEqual(self.read("k.cu"), self.source)
        self.rewrite("-i", "k.cu")
        self.rewrite("--dry-run", "k.cu")

    def test_the_report_has_the_documented_fields(self):
        self.rewrite("k.cu", "--stages", "3", "--report", "r.json")
        report = json.loads(self.read("r.json"))
        self.assertEqual((report["version"], report["files"][0]["path"]), (1, "k.cu"))
        (entry,) = kernels_of(report)
        self.assertEqual((entry["name"], entry["line"], entry["hazards"]), ("multiply", 1, []))
        self.assertEqual(entry["barriers"]["removed"] - entry["barriers"]["inserted"], 1)
        self.assertEqual([(c["path"], c["line"], c["direction"], c["rung"], c["stages"]) for c in entry["copies"]],
                         [("k.cu", 9, "load", "tile", 3), ("k.cu", 10, "load", "tile", 3)])

    def test_stdout_holds_the_main_file_alone(self):
        self.write("k.cuh", kernel())
        self.write("main.cu", '#include "k.cuh"\n' + launch())
        done = self.rewrite("main.cu")
        self.assertEqual(done.stdout, self.read("main.cu"))
        self.assertRegex(done.stderr, r"k\.cuh:\d+:\d+: remark")
        self.rewrite("main.cu", "--out-dir", "out")
        self.assertEqual(self.rewritten_files(), ["out/k.cuh"])
        self.assertEqual(self.read("out/main.cu"), self.read("main.cu"))

    def test_a_full_stdout_is_an_error(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run([COPYLIFT, "rewrite", "k.cu"], cwd=self.dir, stdout=full, stderr=subprocess.PIPE)
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"cannot write to stdout", done.stderr)


class Options(Case):
    def test_a_refusal_has_a_code_and_a_hint_that_works(self):
        self.write("k.cu", LONE_COPY)
        done = self.rewrite("k.cu")
        self.assertEqual(done.stdout, LONE_COPY)
        self.assertRegex(done.stderr, r"(?s)k\.cu:4:5: remark: .* \[no-gain\]\n.*k\.cu:4:5: hint: --all")
        self.assertEqual(self.rewrite("k.cu", "--quiet").stderr, "")
        self.assertIn(INCLUDE, self.rewrite("k.cu", "--all").stdout)

    def test_kernel_selects_by_glob(self):
        self.write("k.cu", kernel("first") + kernel("second"))
        first, second = self.rewrite("k.cu", "--kernel", "sec*").stdout.split("void second")
        self.assertNotIn("copylift::", first)
        self.assertIn("copylift::", second)

    def test_the_target_comes_from_the_flags(self):
        self.write("k.cu", kernel())
        self.assertEqual(self.report("k.cu")["target"], "sm_80")
        self.assertEqual(self.report("k.cu", "--", "-gencode", "arch=compute_90a,code=sm_90a")["target"], "sm_90")
        self.assertEqual(self.report("k.cu", "--target", "sm_86", "--", "-arch=sm_90")["target"], "sm_86")

    def test_instantiations_remark_once_and_report_each(self):
        self.write("k.cu", kernel(prefix="template <int N>\n") + launch("multiply<1>") + launch("multiply<2>", "other"))
        done = self.rewrite("k.cu", "--report", "r.json")
        self.assertEqual(done.stderr.count("'as' is now"), 1)
        self.assertEqual([entry["name"] for entry in kernels_of(json.loads(self.read("r.json")))],
                         ["multiply<1>", "multiply<2>"])

    def test_an_error_outside_the_kernel_costs_a_remark(self):
        self.write("k.cu", kernel() + "void host() { cudaThreadSynchronise(); }\n")
        done = self.rewrite("k.cu")
        self.assertIn(INCLUDE, done.stdout)
        self.assertRegex(done.stderr, r"k\.cu:18:15: remark: .*cudaThreadSynchronise.* \[parse-error\]")

    def test_an_error_that_names_a_place_is_not_taken_for_a_new_one(self):
        for host in ["auto twice = [](int x) { return 2 * x; }; twice();", "struct { int x; } point; point.y = 1;"]:
            with self.subTest(host):
                self.write("k.cu", kernel() + f"void host() {{ {host} }}\n")
                done = self.rewrite("k.cu")
                self.assertIn(INCLUDE, done.stdout)
                self.assertRegex(done.stderr, r" at .*k\.cu:18:\d+\).* \[parse-error\]")

    def test_dump_goes_to_stderr(self):
        self.write("k.cu", kernel())
        done = self.rewrite("k.cu", "-q", "--dump=ir")
        self.assertIn("multiply", done.stderr)
        self.assertEqual(done.stdout, self.rewrite("k.cu").stdout)

    def test_a_kernel_whose_rewrite_does_not_parse_is_left_alone(self):
        # The name of the header's namespace means something else here.
        self.write("k.cu", kernel("good") + "namespace odd {\nstruct copylift {};\n" + kernel("bad") + "}\n")
        done = self.rewrite("k.cu")
        good, bad = done.stdout.split("namespace odd")
        self.assertIn("copylift::", good)
        self.assertIn(kernel("bad"), bad)
        self.assertIn("warning: 'bad' is left alone: the rewrite does not parse", done.stderr)
        self.rewrite("k.cu", "--strict", status=2)


class BadInput(Case):
    def test_each_names_its_cause_and_touches_nothing(self):
        self.write("k.cu", kernel())
        self.write("lost.cu", '\n#include "nowhere.h"\n' + kernel("lost"))
        self.write("typo.cu", "// copylift: of\n" + kernel("typo"))
        self.write("binary.cu", bytes(range(256)) * 8)
        self.write("broken/compile_commands.json", '[\n{"file": }]')
        before = self.snapshot()
        for arguments, cause in [
            (["-i"], "no input"),
            (["-i", "k.cu", "absent.cu"], "cannot read 'absent.cu'"),
            (["-i", "k.cu", "lost.cu"], "lost.cu:2:10: error: 'nowhere.h' file not found"),
            (["-i", "typo.cu"], "typo.cu:1:"),
            (["-i", "binary.cu"], "binary file"),
            (["/dev/null"], "not a regular file"),
            (["-i", "k.cu", "--fast"], "unknown option '--fast'"),
            (["-i", "k.cu", "-DN=4"], "compiler flags go after '--'"),
            (["-i", "k.cu", "--", "--no-such-flag"], "unknown compiler flag '--no-such-flag'"),
            (["-i", "k.cu", "--", "-std=c++77"], "c++77"),
            (["-i", "k.cu", "--target", "sm_79"], "unknown target 'sm_79'"),
            (["-i", "k.cu", "--stages", "0"], "--stages takes a number"),
            (["-i", "k.cu", "--block", "64,64"], "more than 1024 threads"),
            (["-i", "k.cu", "--dump", "everything"], "--dump takes"),
            (["-i", "k.cu", "--header-filter", "("], "--header-filter"),
            (["-i", "k.cu", "--cuda-path", "."], "not a CUDA toolkit"),
            (["-i", "k.cu", "--diff"], "choose one"),
            (["-i", "k.cu", "--report", "absent/r.json"], "cannot write 'absent/r.json'"),
            (["k.cu", "--report", "k.cu"], "one of the sources"),
            (["k.cu", "--out-dir", "."], "one of the sources"),
            (["k.cu", "-o"], "needs a value"),
            (["k.cu", "typo.cu"], "stdout holds one file"),
            (["-i", "-p", "."], "compile_commands.json"),
            (["-i", "-p", "broken"], "compile_commands.json:2:"),
        ]:
            with self.subTest(arguments):
                done = self.rewrite(*arguments, status=2)
                self.assertIn(cause, done.stderr)
                self.assertEqual(done.stdout, "")
                self.assertEqual(self.snapshot(), before)

    def test_an_unknown_command(self):
        self.assertIn("unknown command 'rewite'", self.call(COPYLIFT, "rewite", status=2).stderr)


class WithoutToolkit(Case):
    def test_the_shipped_declarations_give_the_same_rewrite(self):
        body = kernel().replace("__syncthreads()", "cooperative_groups::this_thread_block().sync()")
        body = body.replace("= sum;", "= fmaxf(sqrtf(sum), __shfl_down_sync(~0u, sum, 1)) + __half2float(half(1.0f));")
        self.write("k.cu", "#include <cooperative_groups.h>\n#include <cuda_fp16.h>\n#include <cuda_runtime.h>\n"
                   "#include <cstdio>\n#include <vector>\n" + body + launch())
        tensors = ["k.cu", "--strict", "--all", "--target", "sm_90"]
        self.assertEqual(self.rewrite(*tensors, "--cuda-path", "none").stdout, self.rewrite(*tensors).stdout)
        done = self.rewrite("k.cu", "--strict", "--cuda-path", "none")
        self.assertNotIn("parse-error", done.stderr)
        self.assertIn(INCLUDE, done.stdout)
        self.assertEqual(done.stdout, self.rewrite("k.cu").stdout)

    def test_check_finds_a_race(self):
        self.write("k.cu", LONE_COPY.replace("    __syncthreads();\n", ""))
        self.assertIn("k.cu:", self.call(COPYLIFT, "check", "k.cu", "--block", "64", "--cuda-path", "none", status=1).stderr)


main()
