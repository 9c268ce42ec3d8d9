#!/usr/bin/env python3
"""Files as people save them get the same rewrite, and their other bytes stay."""
import json

from harness import INCLUDE, Case, kernel, launch, main

PLAIN = ("// title\n" + kernel() + launch()).encode()


def commented(text, encoding):
    words = text.encode(encoding)
    return lambda source: source.replace(b"title", words).replace(b"left tile", words).replace(b"product", words)


# Each is applied to the source before the rewrite, and to the plain source's rewrite: the two must agree.
SPELLINGS = {
    "crlf": lambda source: source.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda source: b"\xef\xbb\xbf" + source,
    "latin-1": commented("Größe à côté", "latin-1"),
    "gbk": commented("共享内存", "gbk"),
    "shift-jis": commented("表示ソース。", "shift-jis"),  # two of its trail bytes are backslashes
    "utf-8": commented("é 共享 🙂", "utf-8"),
    "no final newline": lambda source: source.rstrip(b"\n"),
    "continued line": lambda source: source.replace(b"sum += as", b"sum += \\\n as"),
}


class Encodings(Case):
    def rewritten(self, source, *options):
        self.write("k.cu", source)
        return self.rewrite("k.cu", "--strict", *options).stdout.encode(errors="surrogateescape")

    def test_each_spelling_commutes_with_the_rewrite(self):
        plain = self.rewritten(PLAIN)
        self.assertIn(INCLUDE.encode(), plain)
        for name, spell in SPELLINGS.items():
            with self.subTest(name):
                patch = self.rewritten(spell(PLAIN), "--diff", "--report", "r.json", "--report", "r.html")
                self.call("git", "apply", input=patch)
                self.assertEqual((self.dir / "k.cu").read_bytes(), spell(plain))
                json.loads((self.dir / "r.json").read_text(encoding="utf-8"))
                (self.dir / "r.html").read_text(encoding="utf-8")

    def test_a_mark_stays_before_the_new_include(self):
        self.assertEqual(self.rewritten(b"\xef\xbb\xbf" + kernel().encode()), b"\xef\xbb\xbf" + self.rewritten(kernel()))

    def test_a_mark_before_a_comment_does_not_move_the_include(self):
        text = "// A product.\n#include <climits>\n" + kernel()
        self.write("plain.cu", text)
        self.write("marked.cu", "\ufeff" + text)
        self.assertEqual(self.rewrite("marked.cu").stdout, "\ufeff" + self.rewrite("plain.cu").stdout)

    def test_new_lines_end_as_their_neighbours_do(self):
        self.write("plain.cu", "// top\n#include <climits>\n\n" + kernel())
        self.write("mixed.cu", "// top\r\n#include <climits>\n\n" + kernel().replace("\n", "\r\n"))
        top, rest = self.rewrite("plain.cu").stdout.split("\n\n", 1)
        self.assertEqual(self.rewrite("mixed.cu").stdout, top.replace("\n", "\r\n", 1) + "\n\n" + rest.replace("\n", "\r\n"))

    def test_control_bytes_in_a_moved_comment_stay_in_it(self):
        odd = b"\x01 sum++; \x02 \x03\xffn1:0; \x03\xfe\x01 sum++;"
        self.write("plain.cu", kernel())
        self.write("odd.cu", kernel().encode().replace(b"left tile", odd))
        self.assertEqual(self.rewrite("odd.cu").stdout.encode(errors="surrogateescape"),
                         self.rewrite("plain.cu").stdout.encode().replace(b"left tile", odd))

    def test_new_lines_are_indented_with_tabs(self):
        output = self.rewritten(PLAIN.replace(b"    ", b"\t"))
        self.assertNotRegex(output, rb"\n +\S")
        self.assertEqual(output.split(), self.rewritten(PLAIN).split())

    def test_a_copy_split_over_continued_lines(self):
        output = self.rewritten(PLAIN.replace(b"= a[row * n", b"= \\\n a[row * \\\n n"))
        self.assertEqual(output.replace(b"\\\n ", b"").split(), self.rewritten(PLAIN).split())

    def test_odd_paths(self):
        plain = self.rewritten(PLAIN)
        for name in ["a dir/a file.cu", "größe/核.cu", "it's \"q\" $x;\\.cu", "caf\udce9.cu"]:
            with self.subTest(ascii(name)):
                self.write(name, PLAIN)
                patch = self.rewrite(name, "--diff", "--report", "r.json").stdout
                self.call("git", "apply", input=patch.encode(errors="surrogateescape"))
                self.assertEqual((self.dir / name).read_bytes(), plain)
                json.loads((self.dir / "r.json").read_text(encoding="utf-8"))

    def test_utf16_is_named(self):
        for encoding in ["utf-16", "utf-16-le", "utf-16-be"]:
            self.write("k.cu", kernel().encode(encoding))
            self.assertIn("'k.cu' is UTF-16", self.rewrite("k.cu", status=2).stderr)
        self.write("k.cuh", kernel().encode("utf-16"))
        self.write("main.cu", '#include "k.cuh"\n')
        self.assertIn("UTF-16", self.rewrite("main.cu", status=2).stderr)


main()
