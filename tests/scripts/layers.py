#!/usr/bin/env python3
"""The lint's check of includes finds each kind of fault."""
from harness import SOURCE_DIR, Case, main

CHECK = SOURCE_DIR / "scripts/check-includes"


class Layers(Case):
    def test_an_include_may_only_point_down(self):
        self.write("rewriter/print.c", '#include "transforms/plan.h"\n')
        self.call(CHECK, self.dir)
        self.write("transforms/plan.c", '\n#include "rewriter/code.h"\n')
        self.assertIn("transforms/plan.c:2: error", self.call(CHECK, self.dir, status=1).stderr)

    def test_the_planner_has_no_circle(self):
        self.write("transforms/a.c", '#include "transforms/a.h"\n#include "transforms/b.h"\n')
        self.call(CHECK, self.dir)
        self.write("transforms/b.c", '#include "transforms/a.h"\n')
        self.assertIn("include each other", self.call(CHECK, self.dir, status=1).stderr)

    def test_folders_have_no_circle(self):
        self.write("analysis/sync/a.c", '#include "analysis/values/b.h"\n')
        self.call(CHECK, self.dir)
        self.write("analysis/values/c.c", '#include "analysis/sync/d.h"\n')
        self.assertIn("analysis/sync/", self.call(CHECK, self.dir, status=1).stderr)


main()
