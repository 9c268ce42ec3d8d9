/* Origins: where a byte of the output came from. */
#pragma once

#include "core/changes.h"

typedef struct {
    Span place;       /* in the original, and empty; for new text, the start of what its edit replaces */
    const Edit *edit; /* that wrote the byte; NULL if it was kept */
    unsigned offset;  /* in that edit's text */
} ByteOrigin;

/* `output` is in a file as the edits leave it. */
ByteOrigin origin_of(const Changes *changes, Span output);
/* True if an edit replaces the original's byte at the start of the span. */
bool is_replaced(const Changes *changes, Span original);
