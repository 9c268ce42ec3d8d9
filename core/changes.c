#include "core/changes.h"

#include "core/support/string_set.h"

#include <stdlib.h>
#include <string.h>

static int compare_changes(const void *a, const void *b)
{
    return strcmp(((const Change *)a)->file->real_path, ((const Change *)b)->file->real_path);
}

bool changes_from_edits(Arena *arena, const Edits *edits, Changes *changes)
{
    *changes = (Changes){0};
    StringSet seen = {0};
    VEC_FOR (edit, *edits) {
        const SourceFile *file = edit.span.file;
        if (!string_set_add(arena, &seen, file->real_path))
            continue;
        const Span whole = {file, 0, (unsigned)file->length, true};
        Change change = {.file = file, .edits = edits_within(arena, edits, whole)};
        change.bytes = edits_apply(arena, &change.edits, whole, &change.length);
        if (!change.bytes)
            return false;
        unsigned growth = 0; /* modulo 2^32 */
        VEC_FOR (made, change.edits) {
            const unsigned begin = made.span.begin + growth, length = (unsigned)strlen(made.text);
            VEC_PUSH(arena, change.written, (Span){.begin = begin, .end = begin + length});
            growth += length - (made.span.end - made.span.begin);
        }
        if (change.length != file->length || memcmp(change.bytes, file->bytes, file->length) != 0)
            VEC_PUSH(arena, *changes, change);
    }
    if (changes->count)
        qsort(changes->items, changes->count, sizeof(Change), compare_changes);
    return true;
}

const Change *changes_find(const Changes *changes, const SourceFile *file)
{
    for (size_t i = 0; i < changes->count; i++)
        if (source_file_same(changes->items[i].file, file))
            return &changes->items[i];
    return NULL;
}
