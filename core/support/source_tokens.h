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
/* The bracket that opens the one at `close`; past the end if there is none. */
size_t source_token_opening(const SourceFile *file, size_t close);
Span source_token_span(const SourceFile *file, size_t index);
/* True for an identifier or a keyword. */
bool source_token_is_word(const SourceFile *file, size_t index);
/* True if it is this name, and not a member's. */
bool source_token_names(const SourceFile *file, size_t index, const char *name);
/* The last token of the directive that starts at `index`. */
size_t source_directive_last(const SourceFile *file, size_t index);
/* True if a directive with one of these names starts there. */
bool source_directive_in(const SourceFile *file, size_t index, const char *names);
bool span_has_token(Span span, const char *words);
bool span_names(Span span, const char *name);

/* Loops over the indices of the span's tokens. */
#define SPAN_TOKENS(index, span)                                                                                       \
    for (size_t index = source_token_from((span).file, (span).begin),                                                  \
                index##_end = source_token_from((span).file, (span).end);                                              \
         (index) < index##_end; (index)++)
