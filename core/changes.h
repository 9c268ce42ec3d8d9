/* Changes: a set of edits, file by file, with each file's new contents. */
#pragma once

#include "core/edits.h"

typedef struct {
    const SourceFile *file;
    Edits edits;   /* in order */
    Spans written; /* where the text of each lies in `bytes`; these have no file */
    const char *bytes;
    size_t length;
} Change;

typedef VEC(Change) Changes;

/* The files come in the order of their paths; one that ends up as it was is left out. False if edits overlap. */
bool changes_from_edits(Arena *arena, const Edits *edits, Changes *changes);
/* NULL if the file is unchanged. */
const Change *changes_find(const Changes *changes, const SourceFile *file);
