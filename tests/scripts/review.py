#!/usr/bin/env python3
"""What a reviewer sees: the page, SARIF, exported fixes, colour, explanations and the interactive mode."""
import json
import os
import re
import shutil
from html.parser import HTMLParser

from harness import COPYLIFT, LONE_COPY, SOURCE_DIR, Case, kernel, launch, main

MARKUP = "</script></td><script>document.title='x'</script><img src=x> &amp;"


class Document(HTMLParser):
    """The elements of a page, each with its class and the text that directly follows its start."""

    def __init__(self, text):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        if tag != "i":  # a syntax colour
            self.elements.append({"tag": tag, "text": "", **dict(attributes)})

    def handle_data(self, data):
        self.text += data
        if self.elements:
            self.elements[-1]["text"] += data

    def texts(self, *classes):
        return [element["text"].rstrip("\n") for element in self.elements if element.get("class") in classes]


class Review(Case):
    def setUp(self):
        super().setUp()
        self.write("k.cu", kernel("first") + launch("first") + kernel("second") + LONE_COPY)

    def render(self, fragment=""):
        chromium = shutil.which("chromium") or shutil.which("chromium-browser")
        if not chromium and (SOURCE_DIR / ".deps/tools").exists():
            self.skipTest("conda-forge has no Chromium")
        self.assertIsNotNone(chromium, "scripts/setup --tests installs Chromium")
        return Document(self.call(
            chromium, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
            "--disable-background-networking", "--disable-component-update", f"--user-data-dir={self.dir}/profile",
            *(["--no-sandbox"] if os.geteuid() == 0 else []), "--dump-dom",
            (self.dir / "review.html").as_uri() + fragment).stdout)

    def test_the_page_in_chromium(self):
        name = "a<b>\"c\"<script>.cu"
        self.write(name, self.read("k.cu").replace("product", MARKUP))
        output = self.rewrite(name, "--stages", "2", "--report", "review.html").stdout
        page = self.render("#async-tile%20FIRST")

        tags = [element["tag"] for element in page.elements]
        self.assertEqual(set(tags) & {"img", "link", "iframe"}, set())
        self.assertEqual((tags.count("script"), tags.count("svg")), (1, 2))
        shown = [element["data-words"].split()[0] for element in page.elements
                 if "data-words" in element and "hidden" not in element]
        self.assertEqual(shown, ["first"])
        for words in [MARKUP, f"{name}:1", "Why it is safe", "2048 B4096 B", "as, bs with the compute, in 2 stages"]:
            self.assertIn(words, page.text)
        self.assertRegex(page.text, r"Barriers \(in the text\)21")
        self.assertIn("Hint: --all turns the cost model off", page.texts("hint"))
        old, new = set(self.read(name).splitlines()), set(output.splitlines())
        self.assertLessEqual(new - old, set(page.texts("add")))
        self.assertLessEqual(old - new, set(page.texts("del")))

    def test_the_page_leads_with_changes_and_groups_refusals_by_their_step(self):
        self.write("k.cu", "__global__ void idle() {}\n" + LONE_COPY + kernel("small")
                   + kernel("large").replace("float", "double") + kernel("broken").replace("sum = 0", "sum = absent")
                   + launch("small") + kernel("wrong").replace("sum = 0", "sum = missing"))
        self.write("lost.cu", "#include <absent.h>\n")
        self.rewrite(".", "--no-tune", "--block", "16,16", "--report", "review.html")
        page = Document(self.read("review.html"))
        self.assertEqual(page.texts("name"), ["large", "small", "broken", "wrong", "reverse", "idle"])
        self.assertRegex(page.text, r"(?s)unlock more.*-I and -D flags[^\n]* the only obstacle found in 2 kernels.*The rest")
        self.assertIn("lost.cu: 'absent.h' file not found", page.text)
        self.assertIn("<i class=b>__syncthreads</i>", self.read("review.html"))

    def test_the_page_has_the_compilers_figures(self):
        self.rewrite("k.cu", "--kernel", "first", "--report", "review.html", env={"COPYLIFT_NO_TUNE": ""})
        self.assertRegex(Document(self.read("review.html")).text, r"sm_80, 256 threads.*\d+ registers, \d blocks")

    def test_sarif(self):
        self.write(".git/HEAD", "")
        self.write("my src/k.cu", LONE_COPY.replace("    line[threadIdx.x] =", "/*é*/line[threadIdx.x] ="))

        def only_result():
            log = json.loads(self.rewrite("k.cu", "--format", "sarif", cwd=self.dir / "my src").stdout)
            (run,) = log["runs"]
            (result,) = run["results"]
            (rule,) = run["tool"]["driver"]["rules"]
            self.assertEqual((log["version"], result["ruleId"], rule["id"]), ("2.1.0", "no-gain", "no-gain"))
            self.assertTrue(all(rule[key]["text"] for key in ["shortDescription", "fullDescription", "help"]))
            return result

        result = only_result()
        place = result["locations"][0]["physicalLocation"]
        self.assertEqual(place["artifactLocation"]["uri"], "my%20src/k.cu")
        self.assertEqual((place["region"]["startLine"], place["region"]["startColumn"]), (4, 6))
        self.write("my src/k.cu", "\n\n" + self.read("my src/k.cu"))
        self.assertEqual(only_result()["partialFingerprints"], result["partialFingerprints"])

    def test_exported_fixes_apply(self):
        self.write("k.cu", self.read("k.cu").replace("left tile", 'é "tile"\t\\ left').replace("\n", "\r\n"))
        expected = self.rewrite("k.cu").stdout
        (self.dir / "fixes").mkdir()
        self.rewrite("k.cu", "--export-fixes", "fixes/k.yaml")
        self.assertNotEqual(self.read("k.cu"), expected)
        self.call("clang-apply-replacements-22", "fixes")
        self.assertEqual(self.read("k.cu"), expected)

    def test_colour_adds_nothing_else(self):
        plain, coloured = (self.rewrite("k.cu", "--diff", "--color", when).stdout for when in ["auto", "always"])
        self.assertIn("\033[32m+", coloured)
        self.assertEqual(re.sub("\033\\[[0-9;]*m", "", coloured), plain)

    def test_interactive(self):
        for answers, accepted in [(b"n\nwhat\ny\n", [False, True]), (b"a\n", [True, True]), (b"y\n", [True, False]),
                                  (b"q\n", [False, False])]:
            done = self.rewrite("k.cu", "--interactive", input=answers)
            self.assertEqual([kernel(name) not in done.stdout for name in ["first", "second"]], accepted, answers)
            self.assertIn("Rewrite 'first'?", done.stderr)
            self.assertEqual("skipped under --interactive" in done.stderr, not all(accepted))
            self.assertNotIn("Rewrite 'reverse'?", done.stderr)

    def test_explain(self):
        self.assertIn("hint: --all", self.call(COPYLIFT, "explain", "no-gain").stdout)
        self.assertIn("whole tile", self.call(COPYLIFT, "explain", "async-tile").stdout)
        self.assertIn("unknown reason code 'no-pain'", self.call(COPYLIFT, "explain", "no-pain", status=2).stderr)


main()
