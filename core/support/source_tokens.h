/* The tokens of an editable file, as the frontend's lexer found them: before preprocessing, and without comments.
 * An index past either end stands for a token that is spelled like no other. */
#pragma once

#include "core/support/source.h"

/* The index of the first token that starts at or after `offset`. */
size_t source_token_from(const SourceFile *file, unsigned offset);
/* `words` are separated by single spaces. */
bool source_token_in(const SourceFile *file, size_t index, const char *words);
/* The bracket that closes the one at `open`; past the end if there is none. */
size_t source_token_closing(const SourceFile *file, size_t open);
/* True if a directive with one of these names starts there. */
bool source_directive_in(const SourceFile *file, size_t index, const char *names);
bool span_has_token(Span span, const char *words);

/* Loops over the indices of the span's tokens. */
#define SPAN_TOKENS(index, span)                                                                                       \
    for (size_t index = source_token_from((span).file, (span).begin),                                                  \
                index##_end = source_token_from((span).file, (span).end);                                              \
         (index) < index##_end; (index)++)
