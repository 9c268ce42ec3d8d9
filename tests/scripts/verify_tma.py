#!/usr/bin/env python3
"""copylift verify on TMA: tensor copies give what plain loops give, and the known mistakes are caught."""
import re
from collections import Counter

from harness import SOURCE_DIR, main
from verify import PROGRAMS, VerifyCase, marked_faults

PORTS = SOURCE_DIR / "tests/ports"


def bulk_copies(report):
    return sum((Counter(line.get("bulk", {})) for kernel in report["kernels"] for line in kernel["copies"]), Counter())


class Tma(VerifyCase):
    def verify(self, *arguments, **keywords):
        return super().verify("--target", "sm_90", *arguments, **keywords)

    def test_boxes_of_each_rank_and_the_encoders_limits(self):
        done = self.verify(PROGRAMS / "tma_boxes.cu", "--against", self.with_macro("tma_boxes.cu", "TMA"), status=0)
        self.assertEqual(done.report["exit_status"], 0, done.stderr)
        self.assertEqual(bulk_copies(done.report),
                         {f"tensor_{way}_{rank}d": 4 if rank == 2 else 2 for way in ("load", "store") for rank in range(1, 6)})
        self.assertIn("(24 tensor or bulk)", done.stdout)

    def test_each_mistake_is_caught_at_its_lines(self):
        source = PROGRAMS / "tma_faults.cu"
        done = self.verify(source, "--against", self.with_macro("tma_faults.cu", "BROKEN"), "--keep-going", status=1)
        faults, expected = done.report["faults"], marked_faults(source)
        self.assertEqual([fault for fault in faults if fault["program"] != "rewrite"], [])
        self.assertEqual({fault["kernel"] for fault in faults}, set(expected))
        for name, marked in expected.items():
            with self.subTest(name):
                self.assertIn(marked, [(fault["code"], {access["line"] for access in fault["accesses"]})
                                       for fault in faults if fault["kernel"] == name])
        self.assertEqual({difference["kernel"] for difference in done.report["differences"]} - set(expected),
                         set(re.findall(r"KERNEL\((\w+)\).*// differs", source.read_text())))

    def port(self, name, status, remove=""):
        """Compares a port with its baseline, on the port's problem size."""
        port = (PORTS / f"{name}_tma.cu").read_text()
        size = r"const int M = .*"
        baseline = re.sub(size, re.search(size, port)[0], (PORTS / f"{name}_async.cu").read_text())
        return self.compare("#define BASELINE\n" + baseline, port.replace(remove, ""), status=status)

    def test_ports(self):
        for name, loads in (("sgemm_tiled", 90), ("sgemm_regtile", 36)):
            with self.subTest(name):
                report = self.port(name, status=0).report
                self.assertEqual((report["exit_status"], bulk_copies(report)), (0, {"tensor_load_2d": loads}))

    def test_a_map_passed_without_grid_constant(self):
        self.assertIn("not in a __grid_constant__ parameter", self.port("sgemm_tiled", 1, remove="__grid_constant__").stderr)


if __name__ == "__main__":
    main()
