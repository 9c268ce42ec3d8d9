"""Edits that a maintainer makes after the rewrite.

A line that is to change ends in a comment with its later text. The rewriter leaves such lines as they are, so the same
edit can be made in the original and in the rewritten file.
"""
import re

LATER = "  // later: "
EDITED_LINE = re.compile(rf"^( *)\S.*{LATER}(.*)$", re.MULTILINE)


def with_edits(before, after):
    """The lines `before`, marked with the edits that turn them into `after`."""
    return [old if old == new else old + LATER + new.strip() for old, new in zip(before, after, strict=True)]


def edited_lines(text):
    return {match.group(0).strip() for match in EDITED_LINE.finditer(text)}


def edited(text):
    return EDITED_LINE.sub(r"\1\2", text)
