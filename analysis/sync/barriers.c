#include "analysis/sync/barriers.h"

#include "analysis/sync/queues.h"

enum { NARROWEST_WARP = 32 };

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

/* A matrix access does not wait for the lanes' other reads, as a shuffle of their values does. */
static void pass_exchange(const Analysis *a, bool only_matrices, State *state)
{
    for (size_t i = 0; i < state->count; i++) {
        const Access *access = event_of(a, &state->entries[i])->access;
        if (access && !access->writes && !state->entries[i].in_flight &&
            (!only_matrices || stmt_access(access->stmt)->matrix))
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

void run_barrier(Analysis *a, const Stmt *barrier, State *state)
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
    if ((barrier->sync.scope == BARRIER_BLOCK || barrier->sync.scope == BARRIER_GRID) &&
        !(a->races && meets_across_branches(a->facts, barrier)))
        pass_block_barrier(a, barrier, state);
    else if (barrier->sync.scope == BARRIER_WARP && !(a->races && brackets_fragment(barrier)))
        pass_warp_barrier(a, barrier, state);
    else if ((barrier->sync.scope == BARRIER_EXCHANGE || barrier->sync.scope == BARRIER_WARP) && a->races)
        pass_exchange(a, barrier->sync.scope == BARRIER_WARP, state);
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
    const Event *event = event_of(a, entry);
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
    const Mbarrier *mbarrier = event_of(a, entry)->mbarrier;
    return mbarrier && (!mbarrier->ring || entry->turns + 1 >= (uint32_t)mbarrier->ring->stages);
}

/* `ring` is NULL for the loads outside pipelines. */
static void run_mbarrier_wait(const Analysis *a, const Ring *ring, State *state)
{
    for (size_t i = 0; i < state->count; i++)
        if (is_due(a, &state->entries[i]) && event_of(a, &state->entries[i])->mbarrier->ring == ring)
            complete(a, &state->entries[i], ON_MBARRIER);
    state_tidy(state);
}

/* A barrier after the wait ends a load's entries, so any that is left is a hazard. */
void start_phase(const Analysis *a, const Stmt *load, const State *state)
{
    for (size_t i = 0; a->visit && i < state->count; i++) {
        const Entry *entry = &state->entries[i];
        if (is_due(a, entry) && !entry->is_unfenced && event_of(a, entry)->mbarrier == a->mbarrier)
            tell_hazard(a, entry, (Hazard){.kind = HAZARD_PHASE, .at = load});
    }
}

static void run_store_wait(const Analysis *a, StoreWait wait, State *state)
{
    for (size_t i = 0; i < state->count; i++) {
        const Event *event = event_of(a, &state->entries[i]);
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

void run_added(const Analysis *a, AddedList list, const Stmt *neighbour, State *state)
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

void run_commit(const Analysis *a, Groups groups, const Ring *ring, State *state)
{
    for (size_t i = 0; i < state->count; i++) {
        Entry *entry = &state->entries[i];
        const bool counts = entry->in_flight || (a->races && event_of(a, entry)->is_async);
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
        if (state->entries[i].in_flight || !event_of(a, &state->entries[i])->is_async)
            state->entries[kept++] = state->entries[i];
    state->count = kept;
}

/* A wait whose count is not known leaves each committed copy in flight on one path, and complete on another. */
static void run_doubtful_wait(const Analysis *a, Groups groups, int most_pending, State *state)
{
    State completed = {0};
    state_join(&completed, state);
    run_wait(a, groups, 0, &completed);
    run_wait(a, groups, most_pending < 0 ? MEMBAR_MAX_COMMITS : most_pending, state);
    state_move_into(state, &completed);
}

void run_async(Analysis *a, const Stmt *stmt, State *state)
{
    const WaitEffect effect = wait_effect(a->facts, stmt);
    if (stmt->sync.operation == ASYNC_COMMIT)
        run_commit(a, stmt->sync.groups, NULL, state);
    else if (effect.completes == COMPLETES_ALL)
        run_wait(a, stmt->sync.groups, NOTHING_PENDING, state);
    else if (a->races &&
             (effect.completes == COMPLETES_OLDEST || (effect.completes == COMPLETES_GROUPS && effect.pending < 0)))
        run_doubtful_wait(a, stmt->sync.groups, effect.pending, state);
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
