#!/usr/bin/env python3
"""No output replaces a file that the user would miss, and no flag or name is dropped in silence."""
import json
import re

from harness import COPYLIFT, Case, kernel, launch, main


class Outputs(Case):
    def setUp(self):
        super().setUp()
        self.write("k.cu", '#if 0\n#include "table.txt"\n#endif\n' + kernel() + launch())
        self.write("flags.txt", "-arch=sm_80")
        for name in ["a.cu", "table.txt", "Makefile", "CMakeLists.txt", "helper.inl", "bundle/k.cu", "own/copylift/async.h"]:
            self.write(name, "// mine\n")
        self.write("db/compile_commands.json", json.dumps(
            [{"directory": str(self.dir), "file": name, "command": f"nvcc -optf flags.txt -c {name}"} for name in ["k.cu", "a.cu"]]))
        (self.dir / "link.json").symlink_to("a.cu")

    def test_each_slip_is_refused_and_costs_nothing(self):
        before = self.snapshot()
        for line in ["check --report a.cu k.cu", "rewrite -n --report a.cu k.cu", "rewrite --export-fixes a.cu k.cu",
                     "check --report Makefile k.cu", "check --report CMakeLists.txt k.cu", "check --report helper.inl k.cu",
                     "check --report link.json k.cu", "verify --report link.json k.cu", "bench --report link.json k.cu",
                     "check --report new/../a.cu k.cu", "cc --report a.cu true k.cu", "check --report table.txt k.cu",
                     "check -p db --report db/compile_commands.json", "check -p db --report flags.txt k.cu",
                     "rewrite -p db k.cu -o a.cu", "rewrite k.cu -o flags.txt -- -optf flags.txt",
                     "rewrite k.cu --out-dir new/..", "rewrite k.cu -o same --report same", "rewrite k.cu --diff --report -",
                     "bench k.cu --against bundle/k.cu --emit bundle", "rewrite --copy-headers own"]:
            with self.subTest(line):
                self.call(COPYLIFT, *line.split(), status=2)
                self.assertEqual(self.snapshot(), before)

    def test_an_earlier_report_is_replaced_whatever_its_name(self):
        self.write("k.cu", "__global__ void f() {}\n")
        for words in [["--report", "r"], ["--format", "html", "--report", "h"], ["--format", "text", "--report", "t"],
                      ["--format", "sarif", "--report", "s"], ["--export-fixes", "e"]]:
            for _ in range(2):
                self.rewrite("-n", "k.cu", *words)

    def test_strict_stops_at_a_command_that_cannot_be_read(self):
        self.write("db/compile_commands.json", self.read("db/compile_commands.json").replace("flags.txt -c a", "gone -c a"))
        self.assertIn("a.cu is skipped", self.call(COPYLIFT, "check", "-p", "db").stderr)
        self.call(COPYLIFT, "check", "--strict", "-p", "db", status=2)
        self.call(COPYLIFT, "check", "--strict", "-p", "db", "k.cu")

    def test_a_name_that_selects_nothing_is_pointed_out(self):
        self.assertIn("--kernel 'multi' matches no kernel", self.call(COPYLIFT, "check", "-q", "--kernel", "multi", "k.cu").stderr)
        self.call(COPYLIFT, "check", "--strict", "--kernel", "mul*", "--kernel", "multi", "k.cu", status=2)
        for name in ["native", "sm_999"]:
            self.assertIn(f"'{name}'", self.rewrite("-q", "k.cu", "--", f"-arch={name}").stderr)

    def test_every_flag_and_architecture_of_nvcc_is_known(self):
        self.write("empty.cu", "")
        flags = self.write("empty.rsp", "")
        values = {"--x": "cu", "--std": "c++17", "--options-file": flags, "--pre-include": flags, "--gpu-architecture": "all",
                  "--gpu-code": "sm_80", "--generate-code": "arch=compute_80,code=lto_80"}
        said = self.call("nvcc", "--help").stdout
        words = []
        for name, value, short in re.findall(r"(?m)^(--\S+) +([^ (].*?)? *\((-\S+)\) *$", said):
            for spelling in [name, short]:
                words += [spelling, values.get(name, "x")] if value else [spelling]
        self.assertGreater(len(words), 300)
        words += [f"-code={name}" for name in set(re.findall(r"'((?:sm|compute|lto)_\d+[af]?)'", said))]
        self.assertEqual(self.rewrite("-q", "empty.cu", "--", *words).stderr, "")


main()
