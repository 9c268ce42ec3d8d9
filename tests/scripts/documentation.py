#!/usr/bin/env python3
"""The manual covers what the program has."""
import re

from harness import COPYLIFT, SOURCE_DIR, Case, main


class Documentation(Case):
    def test_each_reason_code_has_a_section(self):
        codes = re.findall(r'X\(REASON_\w+,[\s\\]*"([^"]+)"', (SOURCE_DIR / "core/reasons.h").read_text())
        headings = re.findall(r"(?m)^#+ `?([a-z0-9-]+)`?$", (SOURCE_DIR / "docs/reasons.md").read_text())
        self.assertIn("no-gain", codes)
        self.assertEqual(sorted(set(codes) - set(headings)), [])

    def test_each_option_is_in_the_manual(self):
        manual = "".join(page.read_text() for page in (SOURCE_DIR / "docs").glob("*.md"))
        commands = re.findall(r"(?m)^  copylift ([a-z]+)", self.call(COPYLIFT, "--help").stdout)
        self.assertIn("rewrite", commands)
        for command in commands:
            options = re.findall(r"(?m)^  .... *(--[a-z-]+)", self.call(COPYLIFT, command, "--help").stdout)
            self.assertEqual([option for option in options if not re.search(option + r"(?![\w-])", manual)], [], command)

    def test_each_link_has_a_target(self):
        def anchors(page):
            headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
            return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

        for page in [SOURCE_DIR / "README.md", *(SOURCE_DIR / "docs").glob("*.md")]:
            prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "x", page.read_text())
            for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose):
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists() and (not anchor or anchor in anchors(target)))


main()
