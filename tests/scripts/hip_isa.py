#!/usr/bin/env python3
"""What clang makes of rewritten HIP: the next tile stays in flight, and the GEMM is as lean as its port."""
import amdgcn
from harness import SOURCE_DIR, Case, hip_compiler, main

COPY = {"gfx90a": " lds", "gfx942": "global_load_lds_dword", "gfx950": "global_load_lds_dwordx4",
        "gfx1250": "tensor_load_to_lds"}


class Isa(Case):
    def assembly(self, source, target, *flags):
        return self.call(*hip_compiler(target), f"-I{SOURCE_DIR}/runtime_headers", f"-I{SOURCE_DIR}/examples", *flags,
                         "-S", source, "-o", "-").stdout

    def test_no_wait_covers_the_next_tile(self):
        examples = sorted((SOURCE_DIR / "examples").glob("*.hip"))
        self.assertTrue(examples)
        for example in examples:
            for target, copy in COPY.items():
                with self.subTest(example=example.name, target=target):
                    self.rewrite(example, "--target", target, "--all", "-o", "ours.hip")
                    listing = self.assembly("ours.hip", target)
                    trip = amdgcn.aligned_trip(listing, copy)
                    self.assertTrue(any(copy in text for text in trip))
                    self.assertEqual(amdgcn.waits_before_reads(trip), [])
                    self.assertEqual(amdgcn.figure(listing, "ScratchSize"), 0)

    def test_three_stages_leave_a_tile_in_flight(self):
        self.rewrite(SOURCE_DIR / "examples/nearest.hip", "-o", "ours.hip")
        trip = amdgcn.best_trip(self.assembly("ours.hip", "gfx950"), lambda text: 2 * ("vmcnt(0)" in text) - ("vmcnt(1)" in text))
        self.assertEqual([text for text in trip if "vmcnt" in text], ["s_waitcnt vmcnt(1)"])

    def test_the_builtin_would_fail_that_test(self):
        port = (SOURCE_DIR / "tests/ports/sgemm_direct.hip").read_text()
        asm = next(line for line in port.split("\n") if "asm volatile" in line)
        self.write("builtin.hip", port.replace(asm, "__builtin_amdgcn_load_to_lds((void *)src, "
                                                    "(__attribute__((address_space(3))) void *)wave_dst, 16, 0, 0);"))
        self.assertTrue(amdgcn.waits_before_reads(amdgcn.aligned_trip(self.assembly("builtin.hip", "gfx950"), "_lds")))

    def test_the_gemm_against_its_port(self):
        source = SOURCE_DIR / "tests/ports/sgemm_direct.hip"
        self.rewrite(source, "-o", "ours.hip", "--", "-DBASELINE")
        port, ours = ({"waves": amdgcn.figure(listing, "Occupancy"), "registers": amdgcn.figure(listing, "NumVgprs"),
                       "spills": amdgcn.figure(listing, "ScratchSize"),
                       "trip": amdgcn.aligned_trip(listing, COPY["gfx950"])}
                      for listing in (self.assembly(source, "gfx950"), self.assembly("ours.hip", "gfx950", "-DBASELINE")))
        for name, figures in (("port", port), ("copylift", ours)):
            print(f"\n{name}: {({**figures, 'trip': len(figures['trip'])})}")
        self.assertEqual((ours["spills"], amdgcn.waits_before_reads(ours["trip"])), (0, []))
        self.assertEqual(sum(COPY["gfx950"] in text for text in ours["trip"]), 2)
        self.assertGreaterEqual(ours["waves"], port["waves"])
        self.assertLessEqual(len(ours["trip"]), 1.10 * len(port["trip"]))


main()
