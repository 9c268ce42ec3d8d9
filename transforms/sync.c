#include "transforms/sync.h"

#include "analysis/dependence/injective.h"
#include "analysis/sync/membar.h"
#include "core/ir/surround.h"
#include "transforms/rungs/tile.h"
#include "transforms/rungs/tma.h"

#include <assert.h>

/* In order of urgency. One wait of a pipeline often covers other copies too, and one barrier often saves a rejection. A
 * fence does nothing for a copy that is still in flight. */
typedef enum { FIX_NONE, FIX_FENCE, FIX_WAIT, FIX_REJECT, FIX_RING_WAIT, FIX_BARRIER } FixKind;

typedef struct {
    FixKind kind;
    AddedList *place; /* gets `added` */
    Added added;
    const Stmt *restored; /* or else this barrier is no longer removed */
    Site *site;           /* a rejection on it, or else on `ring` */
    const Ring *ring;
    Rejection rejection;
    const Reason *reason;
} Fix;

typedef struct {
    Plan *plan;
    Variables *read_early; /* the tiles that a thread may read with no block barrier after a copy */
    FixKind enough;        /* the search ends at the first fix that is this urgent */
    Fix fix;
    MembarSearch membar;
} Search;

static Step *step_of(const Plan *plan, const Stmt *stmt)
{
    return &plan->decided.schedule.steps[stmt->id];
}

/* NULL stands for the end of the kernel. */
static AddedList *added_before(Plan *plan, const Stmt *stmt)
{
    return stmt ? &step_of(plan, stmt)->before : &plan->decided.schedule.at_end;
}

static Fix reject_copy(const Plan *plan, const Event *event, Rejection rejection, ReasonCode code, const Stmt *obstacle,
                       const char *message)
{
    return (Fix){.kind = FIX_REJECT,
                 .site = plan_site_at(plan, event->stmt),
                 .rejection = rejection,
                 .reason = refusal(plan->arena, code, obstacle, "this one", "%s", message)};
}

static Fix reject_ring(const Plan *plan, const Ring *ring, ReasonCode code, const Stmt *obstacle, const char *message)
{
    return (Fix){
        .kind = FIX_REJECT, .ring = ring, .reason = refusal(plan->arena, code, obstacle, "this one", "%s", message)};
}

/* ---- Waits ---- */

/* The outermost statement around `target` that the copy is not in: there every thread passes the wait, and once. */
static const Stmt *wait_place(const Stmt *copy, const Stmt *target)
{
    const Stmt *place = NULL;
    for (const Stmt *stmt = target; stmt && !stmt_contains(stmt, copy); stmt = stmt->parent)
        if (stmt->kind != STMT_BLOCK && lines_can_surround(stmt))
            place = stmt;
    return place;
}

/* True if the statement's own text goes, and with it all that would be put inside. */
static bool is_replaced(const Plan *plan, const Stmt *stmt)
{
    VEC_FOR (site, plan->sites)
        if (site.rung == RUNG_ELEMENT && (site.copy->statement == stmt || VEC_HAS(site.copy->forwarders, stmt)))
            return true;
    return step_of(plan, stmt)->is_redistributed;
}

static bool can_wait_before(const Plan *plan, const Stmt *place)
{
    for (const Stmt *stmt = place; stmt; stmt = stmt->parent)
        if (step_of(plan, stmt)->is_moved || (stmt != place && is_replaced(plan, stmt)))
            return false;
    return place && lines_can_surround(place);
}

/* True if the statement can go before `place`, and is not there yet. A NULL `target` is the end of the kernel. */
static bool can_add(Plan *plan, const Stmt *target, const Stmt *place, Added added)
{
    return (!target || can_wait_before(plan, place)) && !added_covers(*added_before(plan, place), added);
}

static Fix reject_tma(const Plan *plan, const Event *event)
{
    return reject_copy(plan, event, REJECT_TENSOR, REASON_NOT_A_TENSOR, NULL,
                       "not on the tensor rung: there is no place to wait on its mbarrier");
}

/* The weakest wait that completes this end of a write-back. */
static Fix wait_for_store(Plan *plan, const Event *event, const Stmt *target)
{
    const Added wait = {ADDED_WAIT_STORES, event->access->writes ? STORES_WRITTEN : STORES_READ};
    const Stmt *place = wait_place(plan_site_at(plan, event->stmt)->unit->statement, target);
    if (can_add(plan, target, place, wait))
        return (Fix){.kind = FIX_WAIT, .place = added_before(plan, place), .added = wait};
    return reject_copy(plan, event, REJECT_ASYNC, REASON_USED_BEFORE_BARRIER, target,
                       "left alone: there is no place for a wait between it and an access that depends on it");
}

/* A stage has one phase, so its wait must run once an iteration: it goes with the prefetch. Only the kernel's own text
 * can name an mbarrier. */
static Fix wait_on_mbarrier(Plan *plan, const Event *event, const Stmt *target, const Stmt *place)
{
    const Added wait = {.kind = event->ring ? ADDED_WAIT_STAGE : ADDED_WAIT_MBARRIERS};
    if (!can_add(plan, target, place, wait) ||
        (event->ring ? place != event->ring->issued_after : place && place->call))
        return reject_tma(plan, event);
    return (Fix){.kind = event->ring ? FIX_RING_WAIT : FIX_WAIT, .place = added_before(plan, place), .added = wait};
}

static Fix wait_before(Plan *plan, const Trace *copy, const Stmt *target, int commits)
{
    const Event *event = copy->event;
    if (event->is_write_back)
        return wait_for_store(plan, event, target);
    const bool in_ring = event->ring && stmt_contains(event->ring->loop->body, target);
    const Stmt *place = in_ring ? child_holding(event->ring->loop->body, target) : wait_place(event->stmt, target);
    /* What a break left in flight has met the barrier that was added before the loop's next prologue. */
    if (event->ring && target == event->ring->loop)
        place = target;
    const Added wait = {ADDED_WAIT_COPIES, in_ring ? commits - 1 : NOTHING_PENDING};
    const bool is_new = can_add(plan, target, place, wait);
    /* A copy that has completed may still have crossed a barrier with either of its waits to come. */
    if (event->mbarrier && (copy->awaits_mbarrier || !is_new))
        return wait_on_mbarrier(plan, event, target, place);
    if (is_new)
        return (Fix){.kind = in_ring ? FIX_RING_WAIT : FIX_WAIT, .place = added_before(plan, place), .added = wait};
    const Fix fix = reject_copy(plan, event, REJECT_ASYNC, REASON_SLOT_STORED_TWICE, target,
                                "left alone: there is no place for a wait between it and an access that depends on it");
    with_hint(fix.reason, "");
    return fix;
}

/* Every thread fences, and then comes the barrier. One that the schedule added is known by its neighbour. */
static Fix fence_before_barrier(Plan *plan, const Hazard *hazard)
{
    const Added fence = {.kind = ADDED_PROXY_FENCE};
    const Stmt *barrier = hazard->earlier.crossed;
    Step *step = step_of(plan, barrier);
    AddedList *lists[] = {&step->after, &step->before};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (added_find(*lists[i], ADDED_BARRIER) && !added_covers(*lists[i], fence))
            return (Fix){.kind = FIX_FENCE, .place = lists[i], .added = fence};
    const Stmt *place = wait_place(hazard->earlier.event->stmt, barrier);
    if (can_add(plan, barrier, place, fence))
        return (Fix){.kind = FIX_FENCE, .place = added_before(plan, place), .added = fence};
    Fix rejection = reject_copy(plan, hazard->later, REJECT_ASYNC, REASON_USED_BEFORE_BARRIER, barrier,
                                "left alone: there is no place for a proxy fence before the barrier that it follows");
    rejection.kind = FIX_FENCE; /* a wait that is yet to be placed may be all that the fence lacks */
    return rejection;
}

/* ---- Barriers ---- */

static bool has_barrier(AddedList list)
{
    return added_find(list, ADDED_BARRIER) != NULL;
}

static Fix add_barrier(AddedList *place)
{
    return (Fix){.kind = FIX_BARRIER, .place = place, .added.kind = ADDED_BARRIER};
}

/* A barrier that only ordered the loop against what follows it can follow the loop, and run once. */
static Fix replace_removed(const Plan *plan, const Hazard *hazard)
{
    const Stmt *removed = hazard->earlier.unguarded, *loop = stmt_loop(removed);
    const bool leaves_loop = (hazard->later->is_hoisted || !stmt_contains(loop, hazard->at));
    if (leaves_loop && !has_barrier(step_of(plan, loop)->after) && facts_all_reach(plan->subject->facts, loop))
        return add_barrier(&step_of(plan, loop)->after);
    /* Around a write-back it can wait for the next iteration's first conflict, so that the store overlaps what is
     * before. */
    const Stmt *place = child_holding(loop->body, hazard->at);
    if (!step_of(plan, loop)->starts && hazard->earlier.earlier_iteration == loop && place &&
        place != loop->body->children.items[0] && place->id < removed->id &&
        !has_barrier(step_of(plan, place)->before) && lines_can_surround(place) &&
        facts_all_reach(plan->subject->facts, place))
        return add_barrier(&step_of(plan, place)->before);
    return (Fix){.kind = FIX_BARRIER, .restored = removed};
}

static Fix guard_prologue(const Plan *plan, const Hazard *hazard)
{
    const Ring *ring = hazard->later->ring;
    if (facts_all_reach(plan->subject->facts, ring->loop) && !has_barrier(step_of(plan, ring->loop)->before))
        return add_barrier(&step_of(plan, ring->loop)->before);
    return reject_ring(plan, ring, REASON_NOT_ALL_THREADS, hazard->earlier.event->stmt,
                       "not prefetched: an earlier access needs a barrier that not all threads would reach");
}

static bool is_plain_barrier(const Plan *plan, const Stmt *stmt, const Stmt **barrier)
{
    int pieces = 0;
    STMT_WALK (piece, plan->subject->kernel, stmt) {
        const bool is_wrapper = piece->kind == STMT_SIMPLE || piece->kind == STMT_BLOCK || piece->kind == STMT_REGION;
        pieces += !is_wrapper;
        *barrier = is_wrapper ? *barrier : piece;
    }
    return pieces == 1 && (*barrier)->kind == STMT_BARRIER && (*barrier)->sync.scope == BARRIER_BLOCK &&
           !(*barrier)->variable && !(*barrier)->value && lines_can_surround(stmt) && !stmt->is_off;
}

/* The barrier before the prefetch publishes every stage and frees the last one, so any other may have become needless.
 * Those that still order something are put back. */
static void remove_barriers(const Plan *plan, const Ring *ring)
{
    VEC_FOR (stmt, ring->loop->body->children) {
        const Stmt *barrier = NULL;
        if (stmt != ring->issued_after && is_plain_barrier(plan, stmt, &barrier))
            step_of(plan, barrier)->is_removed = true;
    }
}

/* The barrier that ends an iteration right after its write-back would have to wait for it at once. */
static void remove_barrier_after(const Plan *plan, const Stmt *unit)
{
    const Stmt *loop = stmt_loop(unit), *barrier = NULL;
    if (!loop || unit->parent != loop->body || step_of(plan, loop)->starts ||
        facts_of(plan->subject->facts, loop)->has_jumps || !lines_can_surround(loop) ||
        VEC_LAST(loop->body->children)->id != unit->last_id + 1)
        return;
    if (is_plain_barrier(plan, VEC_LAST(loop->body->children), &barrier))
        step_of(plan, barrier)->is_removed = true;
}

/* ---- Hazards ---- */

/* False only with a proof, which the plan then relies on. */
static bool cannot_rule_out(Plan *plan, OverlapQuery query)
{
    const Proof proof = prove_apart(plan->prover, query, plan_can_test_parameters(plan));
    if (proof.holds)
        plan_assume(plan, proof.assumed);
    return !proof.holds;
}

static OverlapQuery query_of(const Hazard *hazard, ThreadPair threads)
{
    const Stmt *iteration = hazard->earlier.earlier_iteration;
    return (OverlapQuery){.first = hazard->earlier.event->access,
                          .second = hazard->later->access,
                          .threads = threads,
                          .earlier_iteration = stmt_contains(iteration, hazard->at) ? iteration : NULL};
}

static bool may_overlap(Plan *plan, const Hazard *hazard, ThreadPair threads)
{
    const OverlapQuery query = query_of(hazard, threads);
    if (threads != THREADS_SAME || !stores_are_apart(plan->subject->facts, query) ||
        prover_finds_overlap(plan->prover, query))
        return cannot_rule_out(plan, query);
    const ConstantSet constants = query.first->address->constants | query.second->address->constants;
    plan->assumed.constants |= integer_type_constants(plan->subject->kernel, constants);
    return false;
}

/* The tile matcher has shown that one execution of a unit stores each slot of a tile once. */
static bool are_one_tile(const Plan *plan, const Hazard *hazard)
{
    const Event *earlier = hazard->earlier.event, *later = hazard->later;
    const Stmt *iteration = hazard->earlier.earlier_iteration;
    VEC_FOR (unit, plan->decided.units)
        VEC_FOR (tile, unit->tiles)
            if (stmt_contains(tile.extent, earlier->stmt) && stmt_contains(tile.extent, later->stmt) &&
                (!iteration || stmt_contains(unit->statement, iteration)) &&
                term_equal(earlier->access->address, later->access->address))
                return true;
    return false;
}

/* Both are in place, or in one run of a prefetch, so their indices can be compared. */
static bool are_in_step(const Hazard *hazard)
{
    const Event *earlier = hazard->earlier.event, *later = hazard->later;
    return earlier->ring == later->ring && earlier->is_hoisted == later->is_hoisted &&
           (!earlier->ring || !stmt_contains(hazard->earlier.earlier_iteration, earlier->ring->loop));
}

/* Two threads that store one slot in a race-free kernel store equal bits, so either copy may land last. But then a
 * thread's own wait does not complete the slot, and only a block barrier lets it be read. */
static Fix judge_early_read(Search *s, const Event *copy, Fix wait)
{
    VEC_FOR (root, copy->access->roots)
        VEC_ADD_ONCE(s->plan->arena, *s->read_early, root);
    if (!cannot_rule_out(s->plan,
                         (OverlapQuery){.first = copy->access, .second = copy->access, .threads = THREADS_DIFFERENT}))
        return wait;
    return reject_copy(s->plan, copy, REJECT_ASYNC, REASON_MANY_WRITERS, NULL,
                       "left alone: several threads may store to one slot, which is read before a barrier");
}

static bool is_read_early(const Search *s, const Access *access)
{
    VEC_FOR (tile, *s->read_early)
        if (access_may_touch(access, tile))
            return true;
    return false;
}

/* Old code for lanes that run in step can store two values to one slot, and rely on the order of its statements.
 * That is a race, so it needs no test in the output, but a copy must not be seen to overtake such a store. */
static bool other_thread_may_store(Search *s, const Hazard *hazard)
{
    OverlapQuery query = query_of(hazard, THREADS_DIFFERENT);
    if (is_read_early(s, query.first))
        return may_overlap(s->plan, hazard, THREADS_DIFFERENT);
    if (query.first == query.second || !hazard->earlier.event->is_async ||
        (hazard->later->is_async && !prover_finds_overlap(s->plan->prover, query)))
        return false;
    query.values_differ = query.first->size == query.second->size;
    return !prove_apart(s->plan->prover, query, false).holds;
}

static Fix reject_overtaking_copy(const Plan *plan, const Event *copy, const Event *store)
{
    const Fix fix = reject_copy(plan, copy, REJECT_ASYNC, REASON_SLOT_STORED_TWICE, store->stmt,
                                "left alone: another thread's store may hit the same slot");
    for (unsigned id = copy->stmt->id; id < store->stmt->id && !fix.site->pipeline; id++) {
        const Stmt *between = plan->subject->kernel->statements.items[id];
        if (between->kind == STMT_BARRIER && between->sync.scope == BARRIER_BLOCK)
            with_hint(fix.reason, "the barriers between the two stores may be skipped: add one that always runs");
    }
    return fix;
}

/* No block barrier lay between the two in the original, so it relied on one thread making both, or on a warp. */
static Fix judge_unseparated(Search *s, const Hazard *hazard)
{
    Plan *plan = s->plan;
    const Trace *trace = &hazard->earlier;
    const Event *earlier = trace->event, *later = hazard->later;
    const bool by_index = hazard->kind == HAZARD_SHARED && are_in_step(hazard);
    if (earlier->is_redistributed || later->is_redistributed) {
        if (by_index && (are_one_tile(plan, hazard) || !may_overlap(plan, hazard, THREADS_ANY)))
            return (Fix){0};
        return reject_copy(
            plan, earlier->is_redistributed ? earlier : later, REJECT_TILE, REASON_USED_BEFORE_BARRIER,
            earlier->is_redistributed ? later->stmt : earlier->stmt,
            "not copied 16 bytes at a time: no barrier separates it from an access that may depend on it");
    }
    const bool are_stores = by_index && earlier->access->writes && !later->access->reads && !trace->synced_lanes;
    if (are_stores && !trace->crossed && other_thread_may_store(s, hazard))
        return reject_overtaking_copy(plan, later->is_async ? later : earlier, later->is_async ? earlier : later);
    if (!trace->crossed &&
        (!trace->in_flight || (by_index && !may_overlap(plan, hazard, are_stores ? THREADS_SAME : THREADS_ANY))))
        return (Fix){0};
    const Fix wait = trace->crossed ? wait_before(plan, trace, trace->crossed, trace->commits_at_crossing)
                                    : wait_before(plan, trace, hazard->at, trace->commits);
    return hazard->kind == HAZARD_SHARED && earlier->access->writes && !are_stores ? judge_early_read(s, earlier, wait)
                                                                                   : wait;
}

/* The barrier before the prefetch parts all but neighbouring iterations, and those use different stages. */
static bool are_in_alternate_stages(const Plan *plan, const Hazard *hazard)
{
    const Stmt *loop = hazard->earlier.earlier_iteration;
    const Ring *ring = loop ? step_of(plan, loop)->starts : NULL;
    const Access *access = hazard->earlier.event->access;
    return ring && hazard->kind == HAZARD_SHARED && stmt_contains(loop->body, hazard->at) && access->roots.count == 1 &&
           VEC_HAS(ring->alternating, access->roots.items[0]);
}

static Fix judge_pair(Search *s, const Hazard *hazard)
{
    Plan *plan = s->plan;
    const Trace *trace = &hazard->earlier;
    const Event *earlier = trace->event, *later = hazard->later;
    const bool crossed_block =
        trace->crossed && !(trace->crossed->kind == STMT_BARRIER && trace->crossed->sync.scope == BARRIER_WARP);
    if (crossed_block)
        return wait_before(plan, trace, trace->crossed, trace->commits_at_crossing);
    if (trace->unguarded)
        return replace_removed(plan, hazard);
    if (later->is_hoisted && !are_in_step(hazard))
        return guard_prologue(plan, hazard);
    if (earlier->is_async || later->is_async || earlier->is_redistributed || later->is_redistributed)
        return judge_unseparated(s, hazard);
    return (Fix){0};
}

/* A write-back may still be writing when its block ends, or when it starts again on another box. Who else could
 * learn of it is a matter for the pairs that it is in. */
static bool needs_no_order(Plan *plan, const Hazard *hazard)
{
    const Event *event = hazard->earlier.event;
    const Stmt *loop = hazard->earlier.earlier_iteration;
    if (hazard->kind == HAZARD_MEETING || hazard->kind == HAZARD_EXIT)
        return hazard->kind == HAZARD_MEETING || event->access->writes;
    const Site *site = plan_site_at(plan, event->stmt);
    /* The iterations of a loop inside the unit are all one store. */
    return hazard->later->access == event->access && loop &&
           (stmt_contains(site->unit->statement, loop) || tma_copy_moves_in(plan, site->copy, loop));
}

/* True if one end is prefetched, and the run-time alias check keeps the two from meeting. */
static bool has_alias_check(const Plan *plan, const Hazard *hazard)
{
    const Event *earlier = hazard->earlier.event, *later = hazard->later;
    const Event *read = earlier->ring ? earlier : later, *write = earlier->ring ? later : earlier;
    VEC_FOR (pipeline, plan->decided.pipelines)
        VEC_FOR (early_read, pipeline->match.slice.early_reads)
            if (read->ring == &pipeline->ring && read->access == early_read.read && write->access == early_read.write)
                return true;
    return false;
}

static Fix judge_phase(Plan *plan, const Hazard *hazard)
{
    const Trace *trace = &hazard->earlier;
    if (trace->crossed)
        return wait_before(plan, trace, trace->crossed, trace->commits_at_crossing);
    return trace->unguarded ? (Fix){.kind = FIX_BARRIER, .restored = trace->unguarded} : reject_tma(plan, trace->event);
}

static Fix judge(Search *s, const Hazard *hazard)
{
    Plan *plan = s->plan;
    const Trace *trace = &hazard->earlier;
    if (hazard->kind == HAZARD_PROXY)
        return fence_before_barrier(plan, hazard);
    if (hazard->kind == HAZARD_PHASE)
        return judge_phase(plan, hazard);
    if ((hazard->kind == HAZARD_GLOBAL && has_alias_check(plan, hazard)) || are_in_alternate_stages(plan, hazard))
        return (Fix){0};
    if (trace->event->is_write_back && needs_no_order(plan, hazard))
        return (Fix){0};
    if (hazard->kind == HAZARD_SHARED || hazard->kind == HAZARD_GLOBAL)
        return judge_pair(s, hazard);
    /* Where only some threads meet, the reader may be on a path that the issuer never takes. */
    const bool all_meet = hazard->kind == HAZARD_MEETING && hazard->at->kind == STMT_BARRIER &&
                          hazard->at->sync.scope == BARRIER_BLOCK && facts_all_reach(plan->subject->facts, hazard->at);
    if (all_meet || (hazard->kind == HAZARD_MEETING && trace->event->ring))
        return (Fix){0};
    const Fix fix = wait_before(plan, trace, hazard->at, 0);
    return fix.kind == FIX_REJECT && trace->crossed ? wait_before(plan, trace, trace->crossed, 0) : fix;
}

static void consider(void *context, const Hazard *hazard)
{
    Search *search = context;
    const Fix fix = judge(search, hazard);
    if (fix.kind > search->fix.kind)
        search->fix = fix;
    search->membar.is_done = fix.kind >= search->enough;
}

/* Whatever stood in for the barrier around its loop is needless again, or will be found again. */
static void restore(const Plan *plan, const Stmt *barrier)
{
    const Stmt *loop = stmt_loop(barrier);
    step_of(plan, barrier)->is_removed = false;
    added_drop(&step_of(plan, loop)->after, ADDED_BARRIER);
    VEC_FOR (stmt, loop->body->children)
        added_drop(&step_of(plan, stmt)->before, ADDED_BARRIER);
}

static void apply(Plan *plan, const Fix *fix)
{
    if (fix->restored)
        restore(plan, fix->restored);
    else
        added_put(plan->arena, fix->place, fix->added);
}

static void record_rejection(Plan *plan, const Fix *fix)
{
    if (fix->ring) {
        plan_reject_pipeline(plan, fix->ring, fix->reason);
        return;
    }
    assert(fix->site);
    if (fix->rejection == REJECT_TENSOR)
        unit_reject_tensor(plan, fix->site->unit, fix->reason);
    else
        plan_reject(plan, fix->site, fix->rejection, fix->reason);
}

static Fix find_fix(Plan *plan, Variables *read_early, FixKind enough)
{
    Search search = {
        .plan = plan, .read_early = read_early, .enough = enough, .membar.ends_at_barriers = enough == FIX_BARRIER};
    membar_analyse(plan->subject->facts, &plan->subject->aliasing, &plan->decided.schedule, &search.membar, consider,
                   &search);
    return search.fix;
}

static bool may_need_barriers(const Plan *plan)
{
    VEC_FOR (stmt, plan->subject->kernel->statements)
        if (step_of(plan, stmt)->starts || step_of(plan, stmt)->is_removed)
            return true;
    return false;
}

/* The first of the most urgent fixes, by searches that each end as soon as nothing could outrank what they have. Once
 * plain waits are all that is wanted, each is placed without a look at the rest of the kernel. */
static Fix next_fix(Plan *plan, Variables *read_early, FixKind last)
{
    if (last == FIX_WAIT) {
        const Fix first = find_fix(plan, read_early, FIX_WAIT);
        if (first.kind <= FIX_WAIT)
            return first;
    }
    if (!may_need_barriers(plan))
        return find_fix(plan, read_early, FIX_REJECT);
    const Fix barrier = find_fix(plan, read_early, FIX_BARRIER);
    return barrier.kind == FIX_BARRIER ? barrier : find_fix(plan, read_early, FIX_RING_WAIT);
}

/* A wait may have been placed before an earlier one that does its work. */
static void drop_needless_waits(Plan *plan, Variables *read_early, AddedKind kind)
{
    bool follows_wait = false;
    VEC_FOR (stmt, plan->subject->kernel->statements) {
        AddedList *list = added_before(plan, stmt);
        if (!added_find(*list, kind))
            continue;
        const Added wait = *added_find(*list, kind);
        if (follows_wait) {
            added_drop(list, kind);
            if (find_fix(plan, read_early, FIX_FENCE).kind != FIX_NONE)
                added_put(plan->arena, list, wait);
        }
        follows_wait = true;
    }
}

PassResult synchronise(Plan *plan)
{
    Variables read_early = {0};
    VEC_FOR (pipeline, plan->decided.pipelines)
        if (!pipeline->match.keeps_barriers)
            remove_barriers(plan, &pipeline->ring);
    VEC_FOR (unit, plan->decided.units)
        if (unit->tiles.items[0].copy->is_write_back)
            remove_barrier_after(plan, unit->statement);
    for (Fix fix = {0}; (fix = next_fix(plan, &read_early, fix.kind)).kind != FIX_NONE; apply(plan, &fix)) {
        if (fix.reason) {
            record_rejection(plan, &fix);
            return PASS_REJECTED;
        }
    }
    drop_needless_waits(plan, &read_early, ADDED_WAIT_COPIES);
    drop_needless_waits(plan, &read_early, ADDED_WAIT_MBARRIERS);
    plan->decided.barriers_inserted = plan->decided.barriers_removed = 0;
    VEC_FOR (stmt, plan->subject->kernel->statements) {
        const Step *step = step_of(plan, stmt);
        plan->decided.barriers_inserted += has_barrier(step->before) + has_barrier(step->after);
        plan->decided.barriers_removed += step->is_removed;
    }
    return PASS_DONE;
}
