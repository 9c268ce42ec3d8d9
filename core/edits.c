#include "core/edits.h"

#include "core/support/text.h"

#include <stdlib.h>
#include <string.h>

/* The edits are elements of one array, so their addresses give the order in which they were added. */
static int compare_edits(const void *left, const void *right)
{
    const Edit *a = *(const Edit *const *)left, *b = *(const Edit *const *)right;
    if (a->span.begin != b->span.begin)
        return a->span.begin < b->span.begin ? -1 : 1;
    if (a->span.end != b->span.end)
        return a->span.end < b->span.end ? -1 : 1;
    return (a > b) - (a < b);
}

/* How the line at `offset` ends, or the one before it if that is the last and has no end. */
static const char *line_end_at(const SourceFile *file, unsigned offset)
{
    const unsigned line = source_line(file, offset);
    const unsigned next = file->line_starts.items[line < file->line_starts.count ? line : line - 1];
    if (next && file->bytes[next - 1] == '\r')
        return "\r";
    return next > 1 && file->bytes[next - 2] == '\r' ? "\r\n" : "\n";
}

static Edit with_local_line_ends(Arena *arena, Edit edit)
{
    Text text = {.arena = arena};
    for (const char *at = edit.text; *at;) {
        const size_t length = strcspn(at, "\r\n");
        text_add_bytes(&text, at, length);
        at += length;
        if (*at) {
            text_add(&text, line_end_at(edit.span.file, edit.span.begin));
            at += string_starts_with(at, "\r\n") ? 2 : 1;
        }
    }
    edit.text = text_string(&text);
    return edit;
}

Edits edits_within(Arena *arena, const Edits *edits, Span range)
{
    VEC(const Edit *) inside = {0};
    for (size_t i = 0; i < edits->count; i++)
        if (span_contains(range, edits->items[i].span))
            VEC_PUSH(arena, inside, &edits->items[i]);
    if (inside.count)
        qsort((void *)inside.items, inside.count, sizeof(const Edit *), compare_edits);
    Edits sorted = {0};
    VEC_FOR (edit, inside)
        VEC_PUSH(arena, sorted, with_local_line_ends(arena, *edit));
    return sorted;
}

const char *edits_apply(Arena *arena, const Edits *edits, Span range, size_t *length)
{
    const Edits sorted = edits_within(arena, edits, range);
    Text text = {.arena = arena};
    unsigned at = range.begin;
    VEC_FOR (edit, sorted) {
        if (edit.span.begin < at)
            return NULL;
        text_add_bytes(&text, range.file->bytes + at, edit.span.begin - at);
        text_add(&text, edit.text);
        at = edit.span.end;
    }
    if (range.file)
        text_add_bytes(&text, range.file->bytes + at, range.end - at);
    if (length)
        *length = text.length;
    return text_string(&text);
}
