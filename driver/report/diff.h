/* Diffs, from libgit2: as lines, and as a patch that `git apply` takes. */
#pragma once

#include "core/changes.h"

#include <stdio.h>

typedef struct {
    enum { LINE_HUNK = '@', LINE_SAME = ' ', LINE_REMOVED = '-', LINE_ADDED = '+' } kind;
    int old_line, new_line; /* from 1; -1 on a side that does not have it */
    const char *bytes;      /* with its line end, if it has one */
    size_t length;
} DiffLine;

typedef VEC(DiffLine) DiffLines;

/* Prints an error and returns false if libgit2 fails. */
bool diff_lines(Arena *arena, const Change *change, unsigned context, DiffLines *lines);
/* Paths start from `root`. Coloured if the stream is a terminal or --color asks. */
bool diff_print(Arena *arena, const Changes *changes, const char *root, FILE *stream);
