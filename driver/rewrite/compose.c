#include "driver/rewrite/compose.h"

/* An offset at the edge of new text counts as inside it. */
static unsigned offset_before(const Change *change, unsigned offset, bool is_end)
{
    unsigned mapped = offset;
    for (size_t i = 0; i < change->edits.count && change->written.items[i].begin <= offset; i++) {
        const Span old = change->edits.items[i].span, written = change->written.items[i];
        if (!is_end && offset <= written.end)
            return old.begin;
        mapped = old.end + (offset > written.end ? offset - written.end : 0);
    }
    return mapped;
}

Span span_before_changes(const Changes *changes, Span span)
{
    const Change *change = span.file ? changes_find(changes, span.file) : NULL;
    if (!change)
        return span;
    return (Span){change->file, offset_before(change, span.begin, false), offset_before(change, span.end, true),
                  span.exact};
}

/* Edits of the two rounds that overlap or touch become one. */
static void compose_file(Arena *arena, const Change *change, const Edits *second, Edits *composed)
{
    const SourceFile *middle = source_file_new(arena, change->file->path, change->bytes, change->length);
    ((SourceFile *)middle)->real_path = change->file->real_path;
    const Edits later = edits_within(arena, second, (Span){middle, 0, (unsigned)middle->length, true});
    const Spans written = change->written;
    for (size_t i = 0, j = 0; i < written.count || j < later.count;) {
        const bool is_first =
            j == later.count || (i < written.count && written.items[i].begin <= later.items[j].span.begin);
        const unsigned begin = is_first ? written.items[i].begin : later.items[j].span.begin;
        Span range = {middle, begin, begin, true};
        for (;;) {
            unsigned end;
            if (i < written.count && written.items[i].begin <= range.end)
                end = written.items[i++].end;
            else if (j < later.count && later.items[j].span.begin <= range.end)
                end = later.items[j++].span.end;
            else
                break;
            range.end = end > range.end ? end : range.end;
        }
        const Span old = {change->file, offset_before(change, range.begin, false),
                          offset_before(change, range.end, true), true};
        const char *text = edits_apply(arena, &later, range, NULL);
        /* Overlapping edits stay so, for the second parse to reject. */
        VEC_PUSH(arena, *composed, (Edit){old, text ? text : "\n#error two edits overlap\n"});
    }
}

Edits edits_compose(Arena *arena, const Changes *first, const Edits *second)
{
    Edits composed = {0};
    VEC_FOR (edit, *second)
        if (!changes_find(first, edit.span.file))
            VEC_PUSH(arena, composed, edit);
    for (size_t i = 0; i < first->count; i++)
        compose_file(arena, &first->items[i], second, &composed);
    return composed;
}
