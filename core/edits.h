/* Text edits: byte ranges of source files and what replaces them. */
#pragma once

#include "core/support/source.h"

/* An empty span inserts. Edits never overlap; at one offset, insertions come first, in the order added.
 * Lines in `text` will end as the line where the span begins does. */
typedef struct {
    Span span;
    const char *text;
} Edit;

typedef VEC(Edit) Edits;

/* The text of `range` with the edits that lie within it applied. NULL if two of them overlap. If `length` is not
 * NULL it receives the length, since a file may hold NUL bytes. */
const char *edits_apply(Arena *arena, const Edits *edits, Span range, size_t *length);
/* The edits that lie within `range`, in the order in which they apply. */
Edits edits_within(Arena *arena, const Edits *edits, Span range);
