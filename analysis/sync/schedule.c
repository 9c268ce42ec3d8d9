#include "analysis/sync/schedule.h"

Schedule schedule_empty(Arena *arena, const Kernel *kernel)
{
    return (Schedule){.arena = arena, .steps = ARENA_ARRAY(arena, Step, kernel->statements.count)};
}

const Mbarrier *schedule_add_mbarrier(Schedule *schedule, const Ring *ring)
{
    VEC_FOR (known, schedule->mbarriers)
        if (ring && known->ring == ring)
            return known;
    Mbarrier *mbarrier = ARENA_NEW(schedule->arena, Mbarrier);
    mbarrier->ring = ring;
    VEC_PUSH(schedule->arena, schedule->mbarriers, mbarrier);
    return mbarrier;
}

const Added *added_find(AddedList list, AddedKind kind)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i].kind == kind)
            return &list.items[i];
    return NULL;
}

bool added_covers(AddedList list, Added added)
{
    const Added *known = added_find(list, added.kind);
    return known && known->pending <= added.pending;
}

void added_put(Arena *arena, AddedList *list, Added added)
{
    added_drop(list, added.kind);
    VEC_PUSH(arena, *list, added);
    for (size_t i = list->count - 1; i > 0 && list->items[i - 1].kind > added.kind; i--) {
        list->items[i] = list->items[i - 1];
        list->items[i - 1] = added;
    }
}

void added_drop(AddedList *list, AddedKind kind)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].kind != kind)
            list->items[kept++] = list->items[i];
    list->count = kept;
}
