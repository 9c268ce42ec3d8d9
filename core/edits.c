#include "core/edits.h"

#include "core/support/text.h"

#include <stdlib.h>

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
        VEC_PUSH(arena, sorted, *edit);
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
