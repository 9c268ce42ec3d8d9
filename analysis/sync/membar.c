#include "analysis/sync/membar.h"

#include "analysis/sync/queues.h"
#include "core/support/search.h"

#include <stdlib.h>
#include <string.h>

/* Where a statement is being run: in place, in a prologue, or in the prefetch inside its loop. */
typedef enum { IN_PLACE, IN_PROLOGUE, IN_PREFETCH } Role;

enum { ANY_TURN = 255, NARROWEST_WARP = 32 };

/* What a copy in flight has yet to be waited for by. */
enum { IN_GROUP = 1, ON_MBARRIER = 2 };

/* A Trace in comparable form. Statements are ids plus one. */
typedef struct {
    uint32_t event, crossed, unguarded, earlier_iteration;
    uint8_t in_flight, commits, commits_at_crossing, synced_lanes;
    uint8_t passed_wait, passed_arrival;
    uint16_t is_unfenced; /* a second entry for a write, which barriers do not end and only a TMA store looks at */
    uint32_t turns;       /* of its ring since the access; from 2S it falls back to S */
} Entry;

/* A sorted set. */
typedef struct {
    Entry *entries;
    size_t count, capacity;
    bool is_reached;
} State;

typedef struct {
    Event event;
    const Ring *turns_with; /* the ring whose prefetch makes it, or whose tile it touches */
} Record;

typedef VEC(uint32_t) RecordList;

typedef struct Frame {
    const Stmt *stmt;
    State left, continued;
    struct Frame *outer;
} Frame;

typedef struct {
    Arena arena;
    const Facts *facts;
    const Aliasing *aliasing;
    const Schedule *schedule;
    VEC(Record *) records;
    RecordList disturbers;  /* those that do more than read: only they can conflict with a read */
    RecordList rescheduled; /* those whose order with a plain access the schedule may change */
    Accesses stored_tiles;  /* the reads of the TMA stores */
    RecordList *records_of; /* by slot */
    State *back_edges;      /* by slot */
    bool changed, is_in_loop;
    HazardVisitor *visit; /* NULL while a loop has not reached its fixpoint */
    void *context;
    const MembarSearch *search;
    const RaceScope *races; /* NULL unless it is a race analysis */
    const Stmt *parted_at;
    State *parted; /* what threads did before they jumped out of the divergent if that is being run */

    Frame *frame;
    const Ring *ring; /* whose loop is being run */
    Role role;
    int round; /* of the prologue */
    bool is_redistributed;
    const Mbarrier *mbarrier;
} Analysis;

/* What printf and a clock touch. It counts as global memory, since another block may be told of it. */
static const Access observable_effect = {.writes = true, .spaces = SPACE_GLOBAL};

static void run(Analysis *a, const Stmt *stmt, State *state);

/* ---- States ---- */

static int entry_compare(const void *a, const void *b)
{
    const Entry *first = a, *second = b;
    return first->event == second->event ? memcmp(a, b, sizeof(Entry)) : first->event < second->event ? -1 : 1;
}

/* The place of the first entry that is not before this one. */
static size_t partition(const State *state, const Entry *wanted)
{
    const struct {
        const Entry *items;
        size_t count;
    } entries = {state->entries, state->count};
    return VEC_PARTITION_POINT(entry, entries, entry_compare(entry, wanted) < 0);
}

static bool is_tidy(const State *state)
{
    for (size_t i = 1; i < state->count; i++)
        if (entry_compare(&state->entries[i - 1], &state->entries[i]) >= 0)
            return false;
    return true;
}

static void state_tidy(State *state)
{
    if (is_tidy(state))
        return;
    qsort(state->entries, state->count, sizeof(Entry), entry_compare);
    size_t kept = 1;
    for (size_t i = 1; i < state->count; i++)
        if (entry_compare(&state->entries[i], &state->entries[kept - 1]))
            state->entries[kept++] = state->entries[i];
    state->count = kept;
}

static void state_clear(State *state)
{
    free(state->entries);
    *state = (State){0};
}

static void state_join(State *state, const State *other)
{
    state->is_reached |= other->is_reached;
    if (!other->count)
        return;
    state->capacity = state->count + other->count;
    Entry *merged = malloc(state->capacity * sizeof(Entry));
    if (!merged)
        abort();
    size_t count = 0;
    for (size_t i = 0, j = 0; i < state->count || j < other->count;) {
        const int order = i == state->count   ? 1
                          : j == other->count ? -1
                                              : entry_compare(&state->entries[i], &other->entries[j]);
        merged[count++] = order <= 0 ? state->entries[i] : other->entries[j];
        i += order <= 0;
        j += order >= 0;
    }
    free(state->entries);
    state->entries = merged;
    state->count = count;
}

/* The newest event sorts last, so a run of statements costs no more than its length. */
static void state_add(State *state, Entry entry)
{
    const size_t at = partition(state, &entry);
    state->is_reached = true;
    if (at < state->count && !entry_compare(&state->entries[at], &entry))
        return;
    if (state->count == state->capacity) {
        state->capacity = 2 * state->capacity + 1;
        Entry *grown = realloc(state->entries, state->capacity * sizeof(Entry));
        if (!grown)
            abort();
        state->entries = grown;
    }
    memmove(state->entries + at + 1, state->entries + at, (state->count++ - at) * sizeof(Entry));
    state->entries[at] = entry;
}

static void state_move_into(State *state, State *other)
{
    state_join(state, other);
    state_clear(other);
}

/* ---- Hazards ---- */

static const Stmt *stmt_of(const Analysis *a, uint32_t number)
{
    return number ? a->facts->kernel->statements.items[number - 1] : NULL;
}

static void tell(const Analysis *a, const Entry *entry, Hazard hazard)
{
    if (a->search->is_done)
        return;
    hazard.earlier = (Trace){.event = &a->records.items[entry->event]->event,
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

static void tell_in_flight(const Analysis *a, const State *state, Hazard hazard)
{
    for (size_t i = 0; a->visit && i < state->count; i++)
        if (state->entries[i].in_flight && !state->entries[i].is_unfenced)
            tell(a, &state->entries[i], hazard);
}

static bool touches_tile(const Ring *ring, const Access *access)
{
    if (ring && access)
        VEC_FOR (tile, ring->tiles)
            if (access_may_touch(access, tile))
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
            tell(a, entry, (Hazard){.kind = HAZARD_PROXY, .later = later, .at = later->stmt});
        return;
    }
    if (one_writes && !other_stage && may_alias_in_shared(first, second))
        tell(a, entry, (Hazard){.kind = HAZARD_SHARED, .later = later, .at = later->stmt});
    else if (in_global(&record->event) && in_global(later) &&
             (signals_to(&record->event, later) || signals_to(later, &record->event) ||
              (first == &observable_effect && second == first) ||
              (one_writes && may_alias_in_global(a->aliasing, first, second))))
        tell(a, entry, (Hazard){.kind = HAZARD_GLOBAL, .later = later, .at = later->stmt});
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
        for (size_t i = partition(state, &(Entry){.event = event});
             i < state->count && state->entries[i].event == event; i++)
            tell_conflict(a, &state->entries[i], later);
}

/* ---- Events ---- */

/* Each run of a prefetch has its own events and loop states, or their stages would be mixed up. */
static size_t slot(const Analysis *a, const Stmt *stmt)
{
    const size_t run_index = a->role == IN_PLACE ? 0 : a->role == IN_PREFETCH ? 1 : 2 + (size_t)a->round;
    return run_index * a->facts->kernel->statements.count + stmt->id;
}

static void note_rescheduled(Analysis *a, uint32_t event)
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
    VEC_PUSH(&a->arena, a->records_of[slot(a, stmt)], (uint32_t)a->records.count);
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

static void run_events(Analysis *a, const Stmt *stmt, State *state)
{
    if (!a->records_of[slot(a, stmt)].count)
        record_events(a, stmt);
    VEC_FOR (index, a->records_of[slot(a, stmt)]) {
        const Event *event = &a->records.items[index]->event;
        if (signals(event))
            tell_in_flight(a, state, (Hazard){.kind = HAZARD_MEETING, .at = stmt});
        tell_conflicts(a, state, event);
    }
    VEC_FOR (index, a->records_of[slot(a, stmt)]) {
        const Event *event = &a->records.items[index]->event;
        Entry entry = {.event = index,
                       .in_flight = (event->is_async ? IN_GROUP : 0) | (event->mbarrier ? ON_MBARRIER : 0)};
        state_add(state, entry);
        entry.is_unfenced = feeds_store(a, event->access);
        state_add(state, entry);
    }
}

/* ---- Synchronisation ---- */

static void pass_block_barrier(const Analysis *a, const Stmt *barrier, State *state)
{
    size_t kept = 0;
    for (size_t i = 0; i < state->count; i++) {
        Entry entry = state->entries[i];
        entry.crossed = barrier->id + 1;
        entry.commits_at_crossing = entry.commits;
        entry.unguarded = 0;
        if ((entry.in_flight || entry.is_unfenced) && !a->search->ends_at_barriers)
            state->entries[kept++] = entry;
    }
    state->count = kept;
    state_tidy(state);
}

/* A rewrite must hold for either size of wave. */
static uint8_t warp_lanes(const Analysis *a)
{
    return a->races ? (uint8_t)a->facts->kernel->wave_lanes : NARROWEST_WARP;
}

/* `barrier` is the neighbour of an added one, which covers the whole warp. */
static void pass_warp_barrier(const Analysis *a, const Stmt *barrier, State *state)
{
    const int width =
        a->races && stmt_sync(barrier)->lanes_as_built ? stmt_sync(barrier)->lanes_as_built : stmt_sync(barrier)->lanes;
    const uint8_t lanes = width > 0 && width <= warp_lanes(a) ? (uint8_t)width : warp_lanes(a);
    for (size_t i = 0; i < state->count; i++) {
        Entry *entry = &state->entries[i];
        const Stmt *crossed = stmt_of(a, entry->crossed);
        if (entry->is_unfenced)
            continue;
        if (!entry->in_flight) {
            entry->synced_lanes = lanes > entry->synced_lanes ? lanes : entry->synced_lanes;
        } else if (!crossed || (crossed->kind == STMT_BARRIER && crossed->sync.scope == BARRIER_WARP)) {
            entry->crossed = barrier->id + 1;
            entry->commits_at_crossing = entry->commits;
        }
    }
    state_tidy(state);
}

static void pass_exchange(const Analysis *a, State *state)
{
    for (size_t i = 0; i < state->count; i++) {
        const Access *access = a->records.items[state->entries[i].event]->event.access;
        if (access && !access->writes && !state->entries[i].in_flight)
            state->entries[i].synced_lanes = warp_lanes(a);
    }
    state_tidy(state);
}

/* Which threads a split barrier orders depends on how often each has passed it, so that is left to the oracle. It has
 * to know that an arrival says nothing of the copies still in flight. */
static void pass_arrival(State *state)
{
    for (size_t i = 0; i < state->count; i++)
        state->entries[i].passed_arrival |= state->entries[i].in_flight != 0;
    state_tidy(state);
}

/* A wmma load or store stands between two warp barriers, since any lane may make any part of it. Its lanes do meet, but
 * CUDA promises no order of memory by that. */
static bool brackets_fragment(const Stmt *barrier)
{
    VEC_FOR (sibling, barrier->parent->children)
        if (stmt_access(sibling)->matrix ||
            (sibling->body && sibling->body->children.count && stmt_access(VEC_LAST(sibling->body->children))->matrix))
            return true;
    return false;
}

static void run_barrier(Analysis *a, const Stmt *barrier, State *state)
{
    if (a->schedule->steps[barrier->id].is_removed) {
        for (size_t i = 0; i < state->count; i++) {
            state->entries[i].unguarded = barrier->id + 1;
            note_rescheduled(a, state->entries[i].event);
        }
        state_tidy(state);
        return;
    }
    if (barrier->sync.scope == BARRIER_FENCE || barrier->sync.scope == BARRIER_GRID ||
        barrier->sync.scope == BARRIER_SPLIT)
        run_events(a, barrier, state);
    else
        tell_in_flight(a, state, (Hazard){.kind = HAZARD_MEETING, .at = barrier});
    if (barrier->sync.scope == BARRIER_BLOCK || barrier->sync.scope == BARRIER_GRID)
        pass_block_barrier(a, barrier, state);
    else if (barrier->sync.scope == BARRIER_WARP && !(a->races && brackets_fragment(barrier)))
        pass_warp_barrier(a, barrier, state);
    else if ((barrier->sync.scope == BARRIER_EXCHANGE || barrier->sync.scope == BARRIER_WARP) && a->races)
        pass_exchange(a, state);
    else if (barrier->sync.split & SPLIT_ARRIVES && a->races)
        pass_arrival(state);
}

static void complete(const Analysis *a, Entry *entry, unsigned part)
{
    entry->in_flight &= ~part;
    if (!entry->in_flight && !a->races)
        entry->commits = 0;
}

static Groups groups_of(const Analysis *a, const Entry *entry)
{
    const Event *event = &a->records.items[entry->event]->event;
    return event->is_write_back ? GROUPS_BULK : stmt_sync(event->stmt)->groups;
}

static void run_wait(const Analysis *a, Groups groups, int pending, State *state)
{
    for (size_t i = 0; i < state->count; i++) {
        Entry *entry = &state->entries[i];
        if (groups_of(a, entry) != groups)
            continue;
        if (entry->commits > pending)
            complete(a, entry, IN_GROUP);
        entry->passed_wait = entry->in_flight && a->races;
    }
    state_tidy(state);
}

/* A ring's loads use its mbarriers in turn, so of those only the oldest in flight shares one with the next. */
static bool is_due(const Analysis *a, const Entry *entry)
{
    const Mbarrier *mbarrier = a->records.items[entry->event]->event.mbarrier;
    return mbarrier && (!mbarrier->ring || entry->turns + 1 >= (uint32_t)mbarrier->ring->stages);
}

/* `ring` is NULL for the loads outside pipelines. */
static void run_mbarrier_wait(const Analysis *a, const Ring *ring, State *state)
{
    for (size_t i = 0; i < state->count; i++)
        if (is_due(a, &state->entries[i]) && a->records.items[state->entries[i].event]->event.mbarrier->ring == ring)
            complete(a, &state->entries[i], ON_MBARRIER);
    state_tidy(state);
}

/* A barrier after the wait ends a load's entries, so any that is left is a hazard. */
static void start_phase(const Analysis *a, const Stmt *load, const State *state)
{
    for (size_t i = 0; a->visit && i < state->count; i++) {
        const Entry *entry = &state->entries[i];
        if (is_due(a, entry) && !entry->is_unfenced && a->records.items[entry->event]->event.mbarrier == a->mbarrier)
            tell(a, entry, (Hazard){.kind = HAZARD_PHASE, .at = load});
    }
}

static void run_store_wait(const Analysis *a, StoreWait wait, State *state)
{
    for (size_t i = 0; i < state->count; i++) {
        const Event *event = &a->records.items[state->entries[i].event]->event;
        if (event->is_write_back && (wait == STORES_WRITTEN || !event->access->writes))
            complete(a, &state->entries[i], IN_GROUP);
    }
    state_tidy(state);
}

static void run_proxy_fence(State *state)
{
    size_t kept = 0;
    for (size_t i = 0; i < state->count; i++)
        if (!state->entries[i].is_unfenced || state->entries[i].in_flight)
            state->entries[kept++] = state->entries[i];
    state->count = kept;
}

static void run_added(const Analysis *a, AddedList list, const Stmt *neighbour, State *state)
{
    VEC_FOR (added, list) {
        if (added.kind == ADDED_WAIT_COPIES)
            run_wait(a, GROUPS_ASYNC, added.pending, state);
        else if (added.kind == ADDED_WAIT_STAGE || added.kind == ADDED_WAIT_MBARRIERS)
            run_mbarrier_wait(a, added.kind == ADDED_WAIT_STAGE ? a->ring : NULL, state);
        else if (added.kind == ADDED_WAIT_STORES)
            run_store_wait(a, (StoreWait)added.pending, state);
        else if (added.kind == ADDED_PROXY_FENCE)
            run_proxy_fence(state);
        else if (added.kind == ADDED_WARP_BARRIER)
            pass_warp_barrier(a, neighbour, state);
        else
            pass_block_barrier(a, neighbour, state);
    }
}

static void run_commit(const Analysis *a, Groups groups, const Ring *ring, State *state)
{
    for (size_t i = 0; i < state->count; i++) {
        Entry *entry = &state->entries[i];
        const bool counts = entry->in_flight || (a->races && a->records.items[entry->event]->event.is_async);
        entry->commits += counts && groups_of(a, entry) == groups && entry->commits < MEMBAR_MAX_COMMITS;
        if (ring && a->records.items[entry->event]->turns_with == ring && entry->turns != ANY_TURN)
            entry->turns = entry->turns + 1 == 2 * (uint32_t)ring->stages ? (uint32_t)ring->stages : entry->turns + 1;
    }
    state_tidy(state);
}

static void drop_completed_copies(const Analysis *a, State *state)
{
    size_t kept = 0;
    for (size_t i = 0; i < state->count; i++)
        if (state->entries[i].in_flight || !a->records.items[state->entries[i].event]->event.is_async)
            state->entries[kept++] = state->entries[i];
    state->count = kept;
}

static void run_async(Analysis *a, const Stmt *stmt, State *state)
{
    const WaitEffect effect = wait_effect(a->facts, stmt);
    if (stmt->sync.operation == ASYNC_COMMIT)
        run_commit(a, stmt->sync.groups, NULL, state);
    else if (effect.completes == COMPLETES_ALL)
        run_wait(a, stmt->sync.groups, NOTHING_PENDING, state);
    else if (effect.completes != COMPLETES_NOTHING)
        run_wait(a, stmt->sync.groups, effect.pending < 0 ? MEMBAR_MAX_COMMITS : effect.pending, state);
    else
        run_events(a, stmt, state);
    if (effect.publishes)
        drop_completed_copies(a, state);
    if (effect.is_block_barrier)
        pass_block_barrier(a, stmt, state);
    else if (effect.is_warp_barrier)
        pass_warp_barrier(a, stmt, state);
}

/* ---- Rings ---- */

static void run_prefetch(Analysis *a, const Ring *ring, Role role, State *state)
{
    a->role = role;
    /* A break ends only the prefetch. */
    Frame frame = {.stmt = ring->loop, .outer = a->frame};
    a->frame = &frame;
    run(a, ring->loop->loop.kind == LOOP_DO ? NULL : ring->loop->head, state);
    VEC_FOR (stmt, ring->prefetch)
        run(a, stmt, state);
    run(a, ring->loop->loop.kind == LOOP_DO ? ring->loop->head : ring->loop->step, state);
    state_move_into(state, &frame.left);
    a->frame = frame.outer;
    a->role = IN_PLACE;
    run_commit(a, GROUPS_ASYNC, ring, state);
}

/* When the loop ends, the prefetches for the iterations that never came have done nothing, unless they overran. */
static void leave_ring(const Analysis *a, const Ring *ring, State *state)
{
    size_t kept = 0;
    for (size_t i = 0; i < state->count; i++) {
        Entry entry = state->entries[i];
        const Record *record = a->records.items[entry.event];
        if (record->event.ring == ring && !ring->overruns && entry.turns < (uint32_t)ring->stages)
            continue;
        if (record->turns_with == ring)
            entry.turns = ANY_TURN;
        state->entries[kept++] = entry;
    }
    state->count = kept;
    state_tidy(state);
}

/* ---- Control flow ---- */

static void go_round(const Analysis *a, const Stmt *loop, State *state)
{
    for (size_t i = 0; i < state->count; i++) {
        Entry *entry = &state->entries[i];
        if (stmt_contains(loop, a->records.items[entry->event]->event.stmt) &&
            !stmt_contains(stmt_of(a, entry->earlier_iteration), loop))
            entry->earlier_iteration = loop->id + 1;
    }
    state_tidy(state);
}

static Outcome outcome_of(const Analysis *a, const Stmt *stmt)
{
    return a->races && a->races->outcomes ? a->races->outcomes[stmt->id] : OUTCOME_EITHER;
}

static void run_test(Analysis *a, Frame *frame, State *state)
{
    run(a, frame->stmt->head, state);
    if (frame->stmt->condition)
        state_join(&frame->left, state);
}

/* The first test has a known outcome, and the later ones do not. */
static void run_known_test(Analysis *a, Frame *frame, const State *back_edge, State *state)
{
    run(a, frame->stmt->head, state);
    if (outcome_of(a, frame->stmt) == OUTCOME_FALSE) {
        state_move_into(&frame->left, state);
        return;
    }
    State again = {0};
    state_join(&again, back_edge);
    run_test(a, frame, &again);
    state_move_into(state, &again);
}

static void run_loop_once(Analysis *a, const Stmt *loop, State *state)
{
    Frame frame = {.stmt = loop, .outer = a->frame};
    State *back_edge = &a->back_edges[slot(a, loop)];
    run(a, loop->init, state);
    a->frame = &frame;
    if (loop->loop.kind == LOOP_DO) {
        state_join(state, back_edge);
    } else if (outcome_of(a, loop) == OUTCOME_EITHER) {
        state_join(state, back_edge);
        run_test(a, &frame, state);
    } else {
        run_known_test(a, &frame, back_edge, state);
    }
    run(a, loop->body, state);
    state_move_into(state, &frame.continued);
    run(a, loop->step, state);
    if (loop->loop.kind == LOOP_DO)
        run_test(a, &frame, state);
    a->frame = frame.outer;

    go_round(a, loop, state);
    const State known = *back_edge;
    state_move_into(back_edge, state);
    a->changed |= back_edge->count != known.count || back_edge->is_reached != known.is_reached;
    *state = frame.left;
    for (size_t i = 0; i < state->count; i++)
        if (state->entries[i].earlier_iteration == loop->id + 1)
            state->entries[i].earlier_iteration = 0;
    state_tidy(state);
}

/* An outermost loop is brought to its fixpoint where it stands, so a search that ends early never runs what follows. */
static void run_loop(Analysis *a, const Stmt *loop, State *state)
{
    const bool is_outermost = !a->is_in_loop;
    a->is_in_loop = true;
    if (is_outermost) {
        HazardVisitor *visit = a->visit;
        a->visit = NULL;
        do {
            State trial = {0};
            state_join(&trial, state);
            a->changed = false;
            run_loop_once(a, loop, &trial);
            state_clear(&trial);
        } while (a->changed);
        a->visit = visit;
    }
    run_loop_once(a, loop, state);
    a->is_in_loop = !is_outermost;
}

static void copy_stages(const Analysis *a, const Ring *ring, State *state)
{
    run_wait(a, GROUPS_ASYNC, NOTHING_PENDING, state);
    pass_block_barrier(a, ring->loop, state);
}

static void run_ring(Analysis *a, const Ring *ring, State *state)
{
    if (ring->has_live_in)
        copy_stages(a, ring, state);
    a->ring = ring;
    for (a->round = 0; a->round < ring->stages - 1; a->round++)
        run_prefetch(a, ring, IN_PROLOGUE, state);
    run_loop(a, ring->loop, state);
    leave_ring(a, ring, state);
    if (ring->has_live_out)
        copy_stages(a, ring, state);
    a->ring = NULL;
}

static void run_jump(Analysis *a, const Stmt *stmt, State *state)
{
    Frame *frame = a->frame;
    while (frame && frame->stmt != stmt->target)
        frame = frame->outer;
    if (a->parted && !stmt_contains(a->parted_at, stmt->target))
        state_join(a->parted, state);
    if (frame)
        state_join(stmt->kind == STMT_CONTINUE ? &frame->continued : &frame->left, state);
    else
        tell_in_flight(a, state, (Hazard){.kind = HAZARD_EXIT, .at = stmt});
    state_clear(state);
}

static void run_opaque(Analysis *a, const Stmt *stmt, State *state)
{
    run_events(a, stmt, state);
    if (!stmt->opaque->may_jump)
        return;
    /* In a helper it can jump no farther than to the end of the call. */
    if (!stmt->call)
        tell_in_flight(a, state, (Hazard){.kind = HAZARD_EXIT, .at = stmt});
    for (Frame *frame = a->frame; frame; frame = frame->stmt == stmt->call ? NULL : frame->outer) {
        state_join(&frame->left, state);
        if (frame->stmt->kind == STMT_LOOP)
            state_join(&frame->continued, state);
    }
}

static void run_scope(Analysis *a, const Stmt *stmt, State *state)
{
    Frame frame = {.stmt = stmt, .outer = a->frame};
    run(a, stmt->head, state);
    a->frame = &frame;
    run(a, stmt->body, state);
    a->frame = frame.outer;
    state_move_into(state, &frame.left);
}

/* The second arm runs beside the first, and so does what follows beside the threads that jumped away. */
static void run_divergent_if(Analysis *a, const Stmt *stmt, State *state)
{
    State other = {0}, parted = {0}, *outer = a->parted;
    const Stmt *outer_at = a->parted_at;
    state_join(&other, state);
    a->parted = &parted;
    a->parted_at = stmt;
    run(a, stmt->body, state);
    state_join(&other, state);
    state_join(&other, &parted);
    run(a, stmt->otherwise, &other);
    a->parted = outer;
    a->parted_at = outer_at;
    state_move_into(state, &other);
    if (state->is_reached)
        state_join(state, &parted);
    else if (outer)
        state_join(outer, &parted);
    state_clear(&parted);
}

static void run_if(Analysis *a, const Stmt *stmt, State *state)
{
    const Term *condition = facts_of(a->facts, stmt)->condition;
    run(a, stmt->head, state);
    if (outcome_of(a, stmt) != OUTCOME_EITHER) {
        run(a, outcome_of(a, stmt) == OUTCOME_TRUE ? stmt->body : stmt->otherwise, state);
    } else if (a->races && condition && condition->varies) {
        run_divergent_if(a, stmt, state);
    } else {
        State other = {0};
        state_join(&other, state);
        run(a, stmt->body, state);
        run(a, stmt->otherwise, &other);
        state_move_into(state, &other);
    }
}

static void run_statement(Analysis *a, const Stmt *stmt, State *state)
{
    const Ring *ring = a->schedule->steps[stmt->id].starts;
    switch (stmt->kind) {
    case STMT_BLOCK:
    case STMT_SIMPLE:
        VEC_FOR (child, stmt->children)
            run(a, child, state);
        break;
    case STMT_IF:
        run_if(a, stmt, state);
        break;
    case STMT_LOOP:
        if (ring)
            run_ring(a, ring, state);
        else
            run_loop(a, stmt, state);
        break;
    case STMT_CALL:
    case STMT_REGION:
        run_scope(a, stmt, state);
        break;
    case STMT_BREAK:
    case STMT_CONTINUE:
    case STMT_RETURN:
        run_jump(a, stmt, state);
        break;
    case STMT_BARRIER:
        run_barrier(a, stmt, state);
        break;
    case STMT_ASYNC:
        run_async(a, stmt, state);
        break;
    case STMT_OPAQUE:
        run_opaque(a, stmt, state);
        break;
    default:
        run_events(a, stmt, state);
        break;
    }
}

static void run(Analysis *a, const Stmt *stmt, State *state)
{
    if (!stmt || !state->is_reached || a->search->is_done)
        return;
    const Step *step = &a->schedule->steps[stmt->id];
    const bool in_place = a->role == IN_PLACE;
    if (in_place)
        run_added(a, step->before, stmt, state);
    if (!in_place || !step->is_moved) {
        const bool was_redistributed = a->is_redistributed;
        a->is_redistributed |= step->is_redistributed;
        if (step->mbarrier) {
            a->mbarrier = step->mbarrier;
            start_phase(a, stmt, state);
        }
        run_statement(a, stmt, state);
        a->is_redistributed = was_redistributed;
        a->mbarrier = step->mbarrier ? NULL : a->mbarrier;
    }
    if (in_place && step->prefetches)
        run_prefetch(a, step->prefetches, IN_PREFETCH, state);
    if (in_place)
        run_added(a, step->after, stmt, state);
}

static void run_kernel(Analysis *a)
{
    State state = {.is_reached = true};
    run(a, a->facts->kernel->body, &state);
    run_added(a, a->schedule->at_end, a->facts->kernel->body, &state);
    tell_in_flight(a, &state, (Hazard){.kind = HAZARD_EXIT});
    state_clear(&state);
}

static size_t count_slots(const Analysis *a)
{
    const size_t statements = a->facts->kernel->statements.count;
    int runs = 1;
    for (size_t id = 0; id < statements; id++) {
        const Ring *ring = a->schedule->steps[id].starts;
        runs = ring && ring->stages >= runs ? ring->stages + 1 : runs;
    }
    return (size_t)runs * statements;
}

static void analyse(Analysis a)
{
    const size_t slots = count_slots(&a);
    a.records_of = arena_alloc(&a.arena, slots * sizeof *a.records_of);
    a.back_edges = ARENA_ARRAY(&a.arena, State, slots);
    VEC_FOR (stmt, a.facts->kernel->statements)
        if (a.schedule->steps[stmt->id].needs_fence)
            VEC_FOR (load, a.schedule->steps[stmt->id].loads)
                VEC_PUSH(&a.arena, a.stored_tiles, facts_of(a.facts, load)->accesses.items[0]);
    run_kernel(&a);
    for (size_t i = 0; i < slots; i++)
        state_clear(&a.back_edges[i]);
    arena_release(&a.arena);
}

void membar_analyse(const Facts *facts, const Aliasing *aliasing, const Schedule *schedule, const MembarSearch *search,
                    HazardVisitor *visit, void *context)
{
    analyse((Analysis){.facts = facts,
                       .aliasing = aliasing,
                       .schedule = schedule,
                       .search = search,
                       .visit = visit,
                       .context = context});
}

void membar_analyse_races(const Facts *facts, const Aliasing *aliasing, const Schedule *schedule, RaceScope scope,
                          HazardVisitor *visit, void *context)
{
    const MembarSearch search = {0};
    analyse((Analysis){.facts = facts,
                       .aliasing = aliasing,
                       .schedule = schedule,
                       .search = &search,
                       .visit = visit,
                       .context = context,
                       .races = &scope});
}
