#include "analysis/sync/hazards.h"

#include "core/support/search.h"

#include <string.h>

/* What printf and a clock touch. It counts as global memory, since another block may be told of it. */
static const Access observable_effect = {.writes = true, .spaces = SPACE_GLOBAL};

/* ---- Hazards ---- */

void tell_hazard(const Analysis *a, const Entry *entry, Hazard hazard)
{
    if (a->search->is_done)
        return;
    hazard.earlier = (Trace){.event = event_of(a, entry),
                             .in_flight = entry->in_flight,
                             .awaits_mbarrier = entry->in_flight == ON_MBARRIER,
                             .commits = entry->commits,
                             .crossed = stmt_of(a, entry->crossed),
                             .commits_at_crossing = entry->commits_at_crossing,
                             .unguarded = stmt_of(a, entry->unguarded),
                             .passed_wait = entry->passed_wait,
                             .passed_arrival = entry->passed_arrival,
                             .synced_lanes = entry->synced_lanes,
                             .earlier_iteration = stmt_of(a, entry->earlier_iteration)};
    a->visit(a->context, &hazard);
}

void tell_in_flight(const Analysis *a, const State *state, Hazard hazard)
{
    for (size_t i = 0; a->visit && i < state->count; i++)
        if (state->entries[i].in_flight && !state->entries[i].is_unfenced)
            tell_hazard(a, &state->entries[i], hazard);
}

static bool touches_tile(const Ring *ring, const Access *access)
{
    if (ring && access)
        VEC_FOR (tile, ring->tiles)
            if (access_may_touch(access, tile) && !VEC_HAS(ring->alternating, tile))
                return true;
    return false;
}

static bool signals(const Event *event)
{
    return !event->access || (access_may_signal(event->access) && !event->is_async);
}

static bool in_global(const Event *event)
{
    return !event->access || event->access->spaces & SPACE_GLOBAL;
}

/* A prefetch only reads earlier than the original did, so it cannot mind a signal that tells its thread nothing. */
static bool signals_to(const Event *event, const Event *other)
{
    return signals(event) && (!other->ring || !event->access || access_may_learn(event->access));
}

static void tell_conflict(const Analysis *a, const Entry *entry, const Event *later)
{
    const Record *record = a->records.items[entry->event];
    const Access *first = record->event.access, *second = later->access;
    const bool one_writes = first && second && (first->writes || second->writes);
    const bool other_stage = touches_tile(record->turns_with, first) && entry->turns != ANY_TURN &&
                             entry->turns % (uint32_t)record->turns_with->stages;
    if (entry->is_unfenced) {
        if (entry->crossed && later->is_write_back && VEC_HAS(a->stored_tiles, second) &&
            may_alias_in_shared(first, second))
            tell_hazard(a, entry, (Hazard){.kind = HAZARD_PROXY, .later = later, .at = later->stmt});
        return;
    }
    if (one_writes && !other_stage && may_alias_in_shared(first, second))
        tell_hazard(a, entry, (Hazard){.kind = HAZARD_SHARED, .later = later, .at = later->stmt});
    else if (in_global(&record->event) && in_global(later) &&
             (signals_to(&record->event, later) || signals_to(later, &record->event) ||
              (first == &observable_effect && second == first) ||
              (one_writes && may_alias_in_global(a->aliasing, first, second))))
        tell_hazard(a, entry, (Hazard){.kind = HAZARD_GLOBAL, .later = later, .at = later->stmt});
}

static bool only_reads(const Event *event)
{
    return !signals(event) && !event->access->writes;
}

static bool is_plain(const Event *event)
{
    return !event->is_async && !event->is_redistributed && !event->ring;
}

/* NULL if any record may have a hazard with it. */
static const RecordList *partners_of(const Analysis *a, const Event *later)
{
    const RecordList *partners = only_reads(later) ? &a->disturbers : NULL;
    const bool are_fewer = !a->races && is_plain(later) && (!partners || a->rescheduled.count < partners->count);
    return are_fewer ? &a->rescheduled : partners;
}

static void tell_conflicts(const Analysis *a, const State *state, const Event *later)
{
    if (!a->visit)
        return;
    const RecordList *partners = partners_of(a, later);
    if (!partners || partners->count > state->count) {
        for (size_t i = 0; i < state->count; i++)
            tell_conflict(a, &state->entries[i], later);
        return;
    }
    VEC_FOR (event, *partners)
        for (size_t i = state_find(state, &(Entry){.event = event});
             i < state->count && state->entries[i].event == event; i++)
            tell_conflict(a, &state->entries[i], later);
}

/* ---- Events ---- */

size_t slot_of(const Analysis *a, const Stmt *stmt)
{
    const size_t run_index = a->role == IN_PLACE ? 0 : a->role == IN_PREFETCH ? 1 : 2 + (size_t)a->round;
    return run_index * a->facts->kernel->statements.count + stmt->id;
}

void note_rescheduled(Analysis *a, uint32_t event)
{
    RecordList *list = &a->rescheduled;
    const size_t at = VEC_PARTITION_POINT(known, *list, *known < event);
    if (at < list->count && list->items[at] == event)
        return;
    VEC_PUSH(&a->arena, *list, event);
    memmove(list->items + at + 1, list->items + at, (list->count - 1 - at) * sizeof event);
    list->items[at] = event;
}

static void record_event(Analysis *a, const Stmt *stmt, const Access *access, bool is_async)
{
    if (access && !(access->spaces & (SPACE_SHARED | SPACE_GLOBAL)))
        return;
    if (a->races && a->races->is_shared_only && !(access && access->spaces & SPACE_SHARED))
        return;
    Record *record = ARENA_NEW(&a->arena, Record);
    record->event = (Event){.access = access,
                            .stmt = stmt,
                            .ring = a->role == IN_PLACE ? NULL : a->ring,
                            .mbarrier = is_async ? a->mbarrier : NULL,
                            .is_async = is_async,
                            .is_redistributed = a->is_redistributed,
                            .is_write_back = is_async && a->schedule->steps[stmt->id].is_write_back,
                            .is_hoisted = a->role == IN_PROLOGUE};
    record->turns_with = a->role != IN_PLACE || touches_tile(a->ring, access) ? a->ring : NULL;
    VEC_PUSH(&a->arena, a->records_of[slot_of(a, stmt)], (uint32_t)a->records.count);
    if (!only_reads(&record->event))
        VEC_PUSH(&a->arena, a->disturbers, (uint32_t)a->records.count);
    if (!is_plain(&record->event))
        note_rescheduled(a, (uint32_t)a->records.count);
    VEC_PUSH(&a->arena, a->records, record);
}

static void record_events(Analysis *a, const Stmt *stmt)
{
    const Step *step = &a->schedule->steps[stmt->id];
    if (stmt->kind == STMT_BARRIER)
        record_event(a, stmt, NULL, false);
    if (stmt->opaque && stmt->opaque->is_observable)
        record_event(a, stmt, &observable_effect, false);
    if (!step->is_absorbed)
        VEC_FOR (access, facts_of(a->facts, stmt)->accesses)
            record_event(a, stmt, access, step->loads.count || stmt->kind == STMT_ASYNC);
    VEC_FOR (load, step->loads)
        VEC_FOR (access, facts_of(a->facts, load)->accesses)
            record_event(a, stmt, access, true);
}

static bool feeds_store(const Analysis *a, const Access *access)
{
    VEC_FOR (read, a->stored_tiles)
        if (access && access->writes && may_alias_in_shared(access, read))
            return true;
    return false;
}

void run_events(Analysis *a, const Stmt *stmt, State *state)
{
    if (!a->records_of[slot_of(a, stmt)].count)
        record_events(a, stmt);
    VEC_FOR (index, a->records_of[slot_of(a, stmt)]) {
        const Event *event = &a->records.items[index]->event;
        if (signals(event))
            tell_in_flight(a, state, (Hazard){.kind = HAZARD_MEETING, .at = stmt});
        tell_conflicts(a, state, event);
    }
    VEC_FOR (index, a->records_of[slot_of(a, stmt)]) {
        const Event *event = &a->records.items[index]->event;
        Entry entry = {.event = index,
                       .in_flight = (event->is_async ? IN_GROUP : 0) | (event->mbarrier ? ON_MBARRIER : 0)};
        state_add(state, entry);
        entry.is_unfenced = feeds_store(a, event->access);
        state_add(state, entry);
    }
}
