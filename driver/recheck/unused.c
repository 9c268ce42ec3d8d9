#include "driver/recheck/unused.h"

#include "core/support/string_set.h"
#include "core/support/text.h"
#include "driver/recheck/origins.h"

#include <stdlib.h>
#include <string.h>

static const char *place_key(Arena *arena, Span place)
{
    return string_format(arena, "%u %s", place.begin, place.file->real_path);
}

/* After the name, the attribute suits any declarator. It reads better in front, where only a variable's can go. */
static Edit attribute_for(const Entity *entity)
{
    const bool leads = entity->kind == ENTITY_VARIABLE && entity->span.file;
    const unsigned offset = leads ? entity->span.begin : entity->name_span.end;
    return (Edit){{entity->name_span.file, offset, offset, true}, leads ? "[[maybe_unused]] " : " [[maybe_unused]]"};
}

void find_newly_unused(Arena *arena, const NameIndex *before, const NameIndex *after, const Changes *changes,
                       Edits *insertions)
{
    StringSet read_places = {0}, unread_names = {0};
    VEC_FOR (entity, before->entities) {
        if (entity->warns_if_unused && entity->is_read)
            string_set_add(arena, &read_places, place_key(arena, entity->name_span));
        else if (entity->warns_if_unused)
            string_set_add(arena, &unread_names, entity->name);
    }
    VEC_FOR (entity, after->entities) {
        if (!entity->warns_if_unused || entity->is_read || !entity->name_span.exact || !*entity->name)
            continue;
        const ByteOrigin origin = origin_of(changes, entity->name_span);
        if (origin.edit ? entity->function && !string_set_has(&unread_names, entity->name)
                        : string_set_has(&read_places, place_key(arena, origin.place)))
            VEC_PUSH(arena, *insertions, attribute_for(entity));
    }
}

static int last_first(const void *a, const void *b)
{
    const unsigned first = ((const Edit *)a)->span.begin, second = ((const Edit *)b)->span.begin;
    return (first < second) - (first > second);
}

Edits edits_with_insertions(Arena *arena, const Changes *changes, Edits insertions)
{
    Edits edits = {0};
    StringSet done = {0};
    qsort(insertions.items, insertions.count, sizeof(Edit), last_first);
    VEC_FOR (change, *changes) {
        Edit *own = ARENA_ARRAY(arena, Edit, change.edits.count);
        memcpy(own, change.edits.items, change.edits.count * sizeof(Edit));
        Edits added = {0};
        VEC_FOR (insertion, insertions) {
            if (!source_file_same(insertion.span.file, change.file) ||
                !string_set_add(arena, &done, place_key(arena, insertion.span)))
                continue;
            const ByteOrigin origin = origin_of(changes, insertion.span);
            if (!origin.edit) {
                VEC_PUSH(arena, added, (Edit){origin.place, insertion.text});
                continue;
            }
            const char **text = &own[origin.edit - change.edits.items].text;
            *text = string_format(arena, "%.*s%s%s", (int)origin.offset, *text, insertion.text, *text + origin.offset);
        }
        for (size_t i = 0; i < change.edits.count; i++)
            VEC_PUSH(arena, edits, own[i]);
        VEC_FOR (edit, added)
            VEC_PUSH(arena, edits, edit);
    }
    return edits;
}
