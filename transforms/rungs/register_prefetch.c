#include "transforms/rungs/register_prefetch.h"

#include "core/ir/surround.h"
#include "transforms/cost/cost.h"
#include "transforms/pipelines/alias_check.h"
#include "transforms/pipelines/pipeline.h"
#include "transforms/plan/editable.h"
#include "transforms/plan/gate.h"
#include "transforms/plan/hints.h"

/* Of one thread. A 128 x 128 x 16 SGEMM that is prefetched by hand holds 16. */
enum { FEW_REGISTERS = 8, USUAL_REGISTERS = 32, MOST_REGISTERS = 128, MOST_SELECTIONS = 128 };

/* Iterations of a loop that the threads share out, where only the launch knows its bound. */
enum { USUAL_COUNT = 4, LEAST_COUNT = 2 };

/* Registers have no index, so in a loop that stays rolled each iteration picks its own from all of them. */
static int64_t selections_for(const TileLoad *load)
{
    int64_t slots = 1;
    bool stays_rolled = false;
    VEC_FOR (inner, load->loops) {
        slots *= inner.count;
        stays_rolled |= !inner.is_bounded;
    }
    return stays_rolled ? slots * slots * ((load->stmt->object_type->size + 3) / 4) : 0;
}

static int64_t registers_held(TileLoads loads)
{
    int64_t total = 0;
    VEC_FOR (load, loads) {
        int64_t words = (load.stmt->object_type->size + 3) / 4;
        VEC_FOR (inner, load.loops)
            words *= inner.count;
        total += words;
    }
    return total;
}

/* After the last load's value is used, and after the barrier that follows if no work lies between. */
static const Stmt *place_of_issue(const Plan *plan, const Stmt *loop, Sites sites)
{
    const Stmt *place = child_holding(loop->body, VEC_LAST(sites)->copy->store);
    VEC_FOR (stmt, loop->body->children) {
        if (stmt->id <= place->id || plan_step(plan, stmt)->is_moved)
            continue;
        bool is_barrier = false;
        STMT_WALK (piece, plan->subject->kernel, stmt) {
            VEC_FOR (access, facts_of(plan->subject->facts, piece)->accesses)
                if (access->reads && access->spaces & SPACE_SHARED)
                    return place;
            is_barrier |= piece->kind == STMT_BARRIER;
        }
        if (is_barrier)
            return lines_can_surround(stmt) ? stmt : place;
    }
    return place;
}

/* Where the last tile is filled and used in a short inner loop, the loads overlap that loop's last compute. */
static void choose_place(const Plan *plan, Sites sites, RegisterPrefetch *prefetch)
{
    TileLoop *match = &prefetch->pipeline.match;
    const Stmt *inner = tile_loop_around(plan->subject, VEC_LAST(sites)->copy);
    if (inner->body->kind != STMT_BLOCK)
        return;
    match->issued_after = place_of_issue(plan, inner, sites);
    if (inner == match->loop)
        return;
    const LoopSet around = facts_loops_outwards(plan->subject->facts, match->loop);
    if (!(facts_of(plan->subject->facts, inner)->condition->loops & around))
        prefetch->issue_test = last_iteration_test(plan->subject, inner, match->issued_after);
    /* Any other code would take what the prefetch has not loaded, if this loop made no iteration. */
    VEC_FOR (load, prefetch->slice.loads)
        if (!stmt_contains(inner->body, load.stmt))
            prefetch->issue_test = NULL;
    if (!prefetch->issue_test)
        match->issued_after = NULL;
}

/* Why some call from `outer`, or for NULL the kernel, down to the statement cannot be given another argument. */
static const Reason *check_calls_to(const Plan *plan, const Stmt *outer, const Stmt *stmt)
{
    const Reason *reason = NULL;
    for (const Stmt *call = stmt->call; call != outer && !reason; call = call->call)
        reason = editable_check_arguments(plan, call);
    return reason;
}

static const Reason *match_loads(const Plan *plan, const Stmt *loop, Sites sites, int64_t usual_count, TileLoads *found)
{
    const Reason *reason = NULL;
    *found = (TileLoads){0};
    VEC_FOR (site, sites) {
        const StmtList loads = loads_awaited_by(plan->subject, loop, site->copy->store);
        VEC_FOR (load, loads)
            if (!reason)
                reason =
                    match_tile_load(plan->subject, loop, load, (Estimate){plan->constraints.shape, usual_count}, found);
        reason = reason ? reason : site->rejections[REJECT_REGISTERS];
    }
    VEC_FOR (load, *found)
        reason = reason ? reason : check_calls_to(plan, loop->call, load.stmt);
    return reason;
}

/* The top of the kernel is tried first, since it makes them once. It hands the answer down to a helper. */
static bool choose_alias_tests(const Plan *plan, RegisterPrefetch *prefetch)
{
    TileLoop *match = &prefetch->pipeline.match;
    ConstantSet constants = 0;
    const AliasTests tests = alias_tests_in_kernel(plan, match->slice.early_reads, &constants);
    if (tests.count && !gate_check(plan, constants) && !check_calls_to(plan, NULL, match->loop)) {
        prefetch->pipeline.alias_tests = tests;
    } else {
        constants = 0;
        prefetch->loop_tests = alias_tests_before_loop(plan, match->slice.early_reads, match->loop, &constants);
        if (!prefetch->loop_tests.count || match->slice.passes_earlier_runs || gate_check(plan, constants))
            return false;
    }
    match->constants |= constants;
    return true;
}

static const Reason *check_loop(const Plan *plan, const Stmt *loop)
{
    const Kernel *kernel = plan->subject->kernel;
    if (kernel->is_probe && !kernel->only_computes_numbers)
        return refusal(plan->arena, REASON_NOT_INSTANTIATED, NULL, NULL,
                       "not prefetched: the template's arguments are not known");
    STMT_WALK (stmt, kernel, loop->body) {
        if (stmt->kind == STMT_CALL && gate_may_miss_class(kernel))
            return refusal(plan->arena, REASON_ADDRESS_NOT_AHEAD, NULL, NULL,
                           "not prefetched: it calls code that a template argument chooses");
    }
    const Reason *reason = cost_check_loop(plan, loop);
    return reason ? reason : tile_loop_check_form(plan->subject, loop);
}

/* Registers that are held all through an inner pipeline save only a small share of its time, so they must be few. */
static const Reason *check_inner_pipelines(const Plan *plan, const RegisterPrefetch *prefetch)
{
    STMT_WALK (stmt, plan->subject->kernel, prefetch->pipeline.match.loop->body) {
        if (!plan_step(plan, stmt)->starts && !plan_register_prefetch(plan, stmt))
            continue;
        bool is_repeated = false;
        for (const Stmt *around = stmt; around; around = around->parent)
            is_repeated |=
                prefetch->slice.kept[around->id] && (around == stmt || prefetch->slice.kept[around->id] != KEEP_HEADER);
        if (is_repeated || stmt_contains(stmt, prefetch->pipeline.match.issued_after) ||
            registers_held(prefetch->slice.loads) > FEW_REGISTERS)
            return refusal(plan->arena, REASON_LOOP_FORM, stmt, "this one",
                           "not prefetched: an inner loop has the pipeline");
    }
    return NULL;
}

static bool is_proved_apart(const Plan *plan, EarlyRead pair, const Stmt *earlier_iteration, Assumptions *assumed)
{
    const Proof proof = prove_elements_apart(
        plan->prover, (OverlapQuery){pair.write, pair.read, THREADS_ANY, .earlier_iteration = earlier_iteration});
    assumed->constants |= proof.assumed.constants;
    for (int axis = 0; axis < 3; axis++)
        assumed->shape.size[axis] |= proof.assumed.shape.size[axis];
    return proof.holds && !gate_check(plan, assumed->constants);
}

/* A read may pass the stores of earlier iterations to other elements. */
static const Reason *check_in_place(const Plan *plan, RegisterPrefetch *prefetch)
{
    const Stmt *loop = prefetch->pipeline.match.loop;
    const Slice *slice = &prefetch->pipeline.match.slice;
    VEC_FOR (pair, slice->in_place) {
        const Stmt *read = child_holding(loop->body, pair.read->stmt),
                   *write = child_holding(loop->body, pair.write->stmt);
        if (loop->body->kind != STMT_BLOCK || slice->skips || slice->passes_earlier_runs || write->id <= read->id ||
            !is_proved_apart(plan, pair, loop, &prefetch->assumed))
            return early_read_refusal(plan->subject, pair);
    }
    return NULL;
}

const Reason *match_register_prefetch(const Plan *plan, const Stmt *loop, Sites sites, RegisterPrefetch *prefetch)
{
    const Subject *subject = plan->subject;
    *prefetch = (RegisterPrefetch){.pipeline.match = {.loop = loop, .may_overrun = pipeline_may_overrun(plan, loop)}};
    TileLoop *match = &prefetch->pipeline.match;
    bool is_asked_for = plan->options->all;
    VEC_FOR (site, sites)
        is_asked_for |= requested_rung(plan, site) == RUNG_REGISTER;
    const Reason *reason = check_loop(plan, loop);
    reason = reason ? reason : match_loads(plan, loop, sites, USUAL_COUNT, &prefetch->slice.loads);
    if (!reason && registers_held(prefetch->slice.loads) > USUAL_REGISTERS)
        reason = match_loads(plan, loop, sites, LEAST_COUNT, &prefetch->slice.loads);
    if (!reason)
        choose_place(plan, sites, prefetch);
    if (!reason && !match->issued_after)
        reason = refusal(plan->arena, REASON_LOOP_FORM, loop, "this loop",
                         "not prefetched: it has no one place for the next iteration's loads");
    reason = reason ? reason : match_load_slice(subject, match, &prefetch->slice);
    reason = reason ? reason : check_inner_pipelines(plan, prefetch);
    if (reason)
        return reason;
    const int64_t registers = registers_held(prefetch->slice.loads);
    if (registers > (is_asked_for ? MOST_REGISTERS : USUAL_REGISTERS))
        return refusal(plan->arena, is_asked_for ? REASON_TOO_LARGE : REASON_NO_GAIN, NULL, NULL,
                       "not prefetched into registers: each thread would hold %lld", (long long)registers);
    VEC_FOR (load, prefetch->slice.loads)
        if (!is_asked_for && selections_for(&load) > MOST_SELECTIONS)
            return refusal(
                plan->arena, REASON_NO_GAIN, load.stmt, "this load",
                "not prefetched into registers: a long loop that the compiler cannot count would search them");
    if (match->slice.early_reads.count && !choose_alias_tests(plan, prefetch))
        return early_read_refusal(subject, match->slice.early_reads.items[0]);
    reason = pipeline_check_text(plan, match);
    return reason ? reason : check_in_place(plan, prefetch);
}
