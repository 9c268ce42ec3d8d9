#include "analysis/sync/membar.h"

#include "analysis/sync/barriers.h"

static void run(Analysis *a, const Stmt *stmt, State *state);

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
        if (stmt_contains(loop, event_of(a, entry)->stmt) && !stmt_contains(stmt_of(a, entry->earlier_iteration), loop))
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
    State *back_edge = &a->back_edges[slot_of(a, loop)];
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
    Added added[] = {{ADDED_WAIT_COPIES, NOTHING_PENDING}, {.kind = ADDED_BARRIER}};
    run_added(a, (AddedList){added, COUNT_OF(added), COUNT_OF(added)}, ring->loop, state);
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

static bool is_as_written(const Step *step)
{
    return !step->before.count && !step->after.count && !step->starts && !step->prefetches && !step->is_moved &&
           !step->is_redistributed && !step->is_absorbed && !step->mbarrier;
}

/* Each case of a switch copies the state, which holds the reads of all of them. Where they do nothing but read, the
 * order does not matter, and a long one is run as a straight line. */
static bool is_long_and_only_reads(const Analysis *a, const Stmt *region)
{
    enum { LONG = 256 };
    if (a->races || region->last_id - region->id < LONG)
        return false;
    STMT_WALK (stmt, a->facts->kernel, region->body) {
        const bool jumps = stmt->kind == STMT_BREAK || stmt->kind == STMT_CONTINUE || stmt->kind == STMT_RETURN;
        if (stmt->kind == STMT_BARRIER || stmt->kind == STMT_ASYNC || stmt->kind == STMT_LOOP || stmt->opaque ||
            (jumps && !stmt_contains(region, stmt->target)) || !is_as_written(&a->schedule->steps[stmt->id]))
            return false;
        VEC_FOR (access, facts_of(a->facts, stmt)->accesses)
            if (access->spaces != SPACE_LOCAL && (access->writes || access->is_volatile))
                return false;
    }
    return true;
}

static void run_region(Analysis *a, const Stmt *region, State *state)
{
    if (!is_long_and_only_reads(a, region)) {
        run_scope(a, region, state);
        return;
    }
    STMT_WALK (stmt, a->facts->kernel, region->body)
        if (stmt->kind == STMT_LOAD)
            run(a, stmt, state);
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
        run_scope(a, stmt, state);
        break;
    case STMT_REGION:
        run_region(a, stmt, state);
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
