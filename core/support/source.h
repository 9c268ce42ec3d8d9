/* Source files and byte ranges in them. */
#pragma once

#include "core/support/vec.h"

typedef struct {
    unsigned begin, end;
    bool starts_directive, in_directive;
} SourceToken;

typedef struct {
    const char *path;      /* as the user or an #include spelled it; for messages */
    const char *real_path; /* absolute, links resolved; the file's identity */
    const char *bytes;     /* as on disk, plus a terminator */
    size_t length;
    bool editable; /* false for system and third-party headers */
    VEC(unsigned) line_starts;
    VEC(SourceToken) tokens; /* of an editable file that was parsed; see source_tokens.h */
} SourceFile;

/* The bytes [begin, end) of a file; `file` is NULL where there is no such text.
 *
 * An exact span is the whole text of its construct and of nothing else, so it can be copied or replaced. It may
 * hold whole macro uses. A construct that is only part of a macro's expansion has the span of the outermost macro
 * use, and is not exact. */
typedef struct {
    const SourceFile *file;
    unsigned begin, end;
    bool exact;
} Span;

typedef VEC(Span) Spans;

/* Copies the bytes. The file starts out editable. */
SourceFile *source_file_new(Arena *arena, const char *path, const char *bytes, size_t length);
bool source_file_same(const SourceFile *a, const SourceFile *b);
/* Lines and columns count from 1; columns count bytes. */
unsigned source_line(const SourceFile *file, unsigned offset);
unsigned source_column(const SourceFile *file, unsigned offset);
unsigned source_line_start(const SourceFile *file, unsigned offset);

bool span_same(Span a, Span b);
bool span_contains(Span outer, Span inner);
bool span_editable(Span span);
const char *span_text(Arena *arena, Span span);
