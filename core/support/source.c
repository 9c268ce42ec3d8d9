#include "core/support/source.h"

#include "core/support/search.h"
#include "core/support/text.h"

#include <stdlib.h>

SourceFile *source_file_new(Arena *arena, const char *path, const char *bytes, size_t length)
{
    SourceFile *file = ARENA_NEW(arena, SourceFile);
    char *resolved = realpath(path, NULL);
    file->path = string_copy(arena, path);
    file->real_path = resolved ? string_copy(arena, resolved) : file->path;
    free(resolved);
    file->bytes = string_slice(arena, bytes, length);
    file->length = length;
    file->editable = true;
    VEC_PUSH(arena, file->line_starts, 0);
    for (unsigned i = 0; i < length; i++)
        if (bytes[i] == '\n' || (bytes[i] == '\r' && file->bytes[i + 1] != '\n'))
            VEC_PUSH(arena, file->line_starts, i + 1);
    return file;
}

bool source_file_same(const SourceFile *a, const SourceFile *b)
{
    return a == b || (a && b && string_equal(a->real_path, b->real_path));
}

unsigned source_line(const SourceFile *file, unsigned offset)
{
    return (unsigned)VEC_PARTITION_POINT(start, file->line_starts, *start <= offset);
}

unsigned source_line_start(const SourceFile *file, unsigned offset)
{
    return file->line_starts.items[source_line(file, offset) - 1];
}

unsigned source_column(const SourceFile *file, unsigned offset)
{
    return offset - source_line_start(file, offset) + 1;
}

bool span_same(Span a, Span b)
{
    return a.begin == b.begin && a.end == b.end && source_file_same(a.file, b.file);
}

bool span_contains(Span outer, Span inner)
{
    return outer.file && outer.begin <= inner.begin && inner.end <= outer.end &&
           source_file_same(outer.file, inner.file);
}

bool span_editable(Span span)
{
    return span.file && span.exact && span.file->editable;
}

const char *span_text(Arena *arena, Span span)
{
    return span.file ? string_slice(arena, span.file->bytes + span.begin, span.end - span.begin) : "";
}
