#include "transforms/rungs/register.h"

#include "core/ir/surround.h"
#include "transforms/cost/cost.h"
#include "transforms/pipelines/alias_check.h"
#include "transforms/pipelines/counter.h"
#include "transforms/pipelines/pipeline.h"
#include "transforms/plan/editable.h"
#include "transforms/plan/gate.h"
#include "transforms/plan/hints.h"

/* Of one thread. A 128 x 128 x 16 SGEMM that is prefetched by hand holds 16. */
enum { FEW_REGISTERS = 8, USUAL_REGISTERS = 32, MOST_REGISTERS = 128, MOST_SELECTIONS = 128 };

/* Iterations of a loop that the threads share out, where only the launch knows its bound. */
enum { USUAL_COUNT = 4, LEAST_COUNT = 2 };

typedef VEC(Site *) Sites;

/* ---- Which copies ---- */

static bool is_prefetched(const Plan *plan, const Site *site)
{
    return site->rung != RUNG_NONE && (site->pipeline || cost_overlaps_compute(plan, site));
}

/* A loop that is too short for a prefetch of its own shares that of the loop around it. */
static const Stmt *loop_of(const Plan *plan, const Site *site)
{
    const Stmt *loop = tile_loop_around(plan->subject, site->copy), *outer = loop ? stmt_loop(loop) : NULL;
    return outer && !site->pipeline && (loop == outer->body || loop->parent == outer->body) &&
                   cost_is_short(plan, loop) && loads_awaited_by(plan->subject, outer, site->copy->store).count
               ? outer
               : loop;
}

static bool is_update(const Plan *plan, const Stmt *loop, const Site *site)
{
    return is_made_from_shared(plan->subject, loop, site->copy->store);
}

static Sites sites_of_loop(const Plan *plan, const Stmt *loop)
{
    Sites sites = {0}, updates = {0};
    for (Site *site = plan->sites.items; site != plan->sites.items + plan->sites.count; site++)
        if (!site->copy->is_write_back && stmt_contains(loop->body, site->copy->store) &&
            !is_turned_off(site->copy->store) && loop_of(plan, site) == loop &&
            loads_awaited_by(plan->subject, loop, site->copy->store).count)
            VEC_PUSH(plan->arena, *(is_update(plan, loop, site) ? &updates : &sites), site);
    /* An update of shared memory is part of the compute wherever the loop also fills a tile. */
    return sites.count ? sites : updates;
}

static bool may_give_up_async(const Plan *plan, const Site *site)
{
    return !plan->options->all && !requested_rung(plan, site);
}

/* One 16-byte load whose fields go to separate slots would become four cp.async instructions of 4 bytes. */
static bool splits_vector(const Site *site)
{
    return site->rung == RUNG_ELEMENT &&
           site->copy->loads.items[0]->access.type->size > site->copy->store->access.type->size;
}

static bool is_changed(const Plan *plan, const Stmt *stmt)
{
    VEC_FOR (site, plan->sites)
        if (site.rung > RUNG_REGISTER && VEC_HAS(site.copy->loads, stmt))
            return true;
    for (; stmt; stmt = stmt->parent)
        if (plan_step(plan, stmt)->is_moved || plan_step(plan, stmt)->is_redistributed || plan_drops(plan, stmt) ||
            plan_replaces(plan, stmt))
            return true;
    return false;
}

/* True if an asynchronous copy has a claim on text that the prefetch repeats or edits, or on memory that it names. */
static bool meets_async_copy(const Plan *plan, const RegisterPrefetch *prefetch)
{
    const Stmt *loop = prefetch->pipeline.match.loop;
    VEC_FOR (load, prefetch->slice.loads) {
        if (is_changed(plan, load.stmt))
            return true;
        VEC_FOR (site, plan->sites)
            if (site.rung > RUNG_REGISTER &&
                stmt_contains(stmt_source(stmt_seen_from(loop->call, load.stmt)), site.copy->store))
                return true;
    }
    VEC_FOR (site, plan->sites)
        if (site.rung > RUNG_REGISTER && VEC_HAS(prefetch->slice.named, site.copy->read_back.holder))
            return true;
    VEC_FOR (pipeline, plan->decided.pipelines)
        VEC_FOR (handle, pipeline->match.handles)
            if (stmt_contains(loop, pipeline->ring.loop) && VEC_HAS(prefetch->slice.named, handle))
                return true;
    return false;
}

/* Barrier placement knows nothing of the early reads, so it would wait for such a copy too late. */
static Sites async_tables(const Plan *plan, const RegisterPrefetch *prefetch)
{
    Sites sites = {0};
    for (Site *site = plan->sites.items; site != plan->sites.items + plan->sites.count; site++)
        VEC_FOR (table, prefetch->slice.shared)
            if (site->rung > RUNG_REGISTER && !site->copy->is_write_back && same_shared_object(table, site->copy->tile))
                VEC_ADD_ONCE(plan->arena, sites, site);
    return sites;
}

/* ---- Matching ---- */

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

static const Reason *check_helpers(const Plan *plan, const Stmt *loop, TileLoads loads)
{
    const Reason *reason = NULL;
    VEC_FOR (load, loads)
        for (const Stmt *call = load.stmt->call; call != loop->call && !reason; call = call->call)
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
    return reason ? reason : check_helpers(plan, loop, *found);
}

static bool can_pass_argument(const Plan *plan, const Stmt *loop)
{
    for (const Stmt *call = loop->call; call; call = call->call)
        if (editable_check_arguments(plan, call))
            return false;
    return true;
}

/* The top of the kernel is tried first, since it makes them once. It hands the answer down to a helper. */
static bool choose_alias_tests(const Plan *plan, RegisterPrefetch *prefetch)
{
    TileLoop *match = &prefetch->pipeline.match;
    ConstantSet constants = 0;
    const AliasTests tests = alias_tests_in_kernel(plan, match->slice.early_reads, &constants);
    if (tests.count && !gate_check(plan, constants) && can_pass_argument(plan, match->loop)) {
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

static const Reason *match_prefetch(const Plan *plan, const Stmt *loop, Sites sites, RegisterPrefetch *prefetch)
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

/* ---- Choosing ---- */

static bool give_up_async(Plan *plan, Sites sites)
{
    bool is_new = false;
    VEC_FOR (site, sites)
        if (site->rung != RUNG_NONE)
            is_new |= plan_reject(plan, site, REJECT_ASYNC,
                                  refusal(plan->arena, REASON_NO_GAIN, NULL, NULL, "left alone: %s",
                                          splits_vector(site) ? "one wide load would become several narrow copies"
                                          : site->pipeline    ? "it is filled together with a value that is no copy"
                                                              : "it would be waited for at once"));
    return is_new;
}

/* A loop that still waits for one load gains little from prefetching the others. */
static bool give_up_pipeline(Plan *plan, const Stmt *loop, Sites sites)
{
    const Ring *ring = plan_step(plan, loop)->starts;
    if (!ring || plan->options->all || hints_at(plan->options, plan->subject->kernel, loop).stages)
        return false;
    VEC_FOR (site, sites) {
        if (site->pipeline || site->rung != RUNG_NONE)
            continue;
        plan_reject_pipeline(plan, ring,
                             refusal(plan->arena, REASON_NO_GAIN, site->copy->store, "this one",
                                     "not prefetched: the loop would still wait for another tile's load"));
        return true;
    }
    return false;
}

static void take(Plan *plan, RegisterPrefetch *prefetch, Sites sites)
{
    prefetch->pipeline.counter = counter_of(plan, &prefetch->pipeline.match);
    plan->assumed.constants |= prefetch->pipeline.match.constants;
    plan_assume(plan, prefetch->assumed);
    prefetch->pipeline.needs_shape = !shape_equal(prefetch->assumed.shape, (Shape){0});
    VEC_PUSH(plan->arena, plan->decided.register_prefetches, prefetch);
    VEC_FOR (site, sites)
        site->rung = RUNG_REGISTER;
}

/* Updates belong to the compute, so each is prefetched or not by itself. */
static Sites those_that_match(const Plan *plan, const Stmt *loop, Sites sites, RegisterPrefetch *trial)
{
    Sites matched = {0};
    VEC_FOR (site, sites) {
        site->rejections[REJECT_REGISTERS] = match_prefetch(plan, loop, (Sites){&site, 1, 1}, trial);
        if (!site->rejections[REJECT_REGISTERS])
            VEC_PUSH(plan->arena, matched, site);
    }
    return matched;
}

static PassResult choose_for_loop(Plan *plan, const Stmt *loop)
{
    const Sites all = sites_of_loop(plan, loop);
    Sites wanted = {0};
    bool may_take_all = true;
    VEC_FOR (site, all) {
        may_take_all &= site->rung == RUNG_NONE || may_give_up_async(plan, site);
        if (site->rung == RUNG_NONE ||
            (may_give_up_async(plan, site) && (!is_prefetched(plan, site) || splits_vector(site))))
            VEC_PUSH(plan->arena, wanted, site);
    }
    RegisterPrefetch *prefetch = ARENA_NEW(plan->arena, RegisterPrefetch);
    if (wanted.count && is_update(plan, loop, wanted.items[0]))
        wanted = those_that_match(plan, loop, wanted, prefetch);
    if (!wanted.count)
        return PASS_DONE;
    const Reason *reason = match_prefetch(plan, loop, wanted, prefetch);
    if (!reason && (give_up_async(plan, wanted) || give_up_async(plan, async_tables(plan, prefetch))))
        return PASS_REJECTED;
    if (!reason && meets_async_copy(plan, prefetch)) {
        if (may_take_all && !match_prefetch(plan, loop, all, prefetch) && give_up_async(plan, all))
            return PASS_REJECTED;
        reason = with_hint(
            refusal(plan->arena, REASON_SIDE_EFFECT, NULL, NULL,
                    "not prefetched into registers: it shares a statement or a tile with an asynchronous copy"),
            "");
    }
    if (!reason) {
        take(plan, prefetch, wanted);
        return PASS_DONE;
    }
    VEC_FOR (site, wanted)
        site->rejections[REJECT_REGISTERS] = reason;
    return give_up_pipeline(plan, loop, wanted) ? PASS_REJECTED : PASS_DONE;
}

PassResult registers_choose(Plan *plan)
{
    /* Inner loops first. */
    const Stmts statements = plan->subject->kernel->statements;
    for (size_t i = statements.count; i-- > 0 && !plan->constraints.keeps_copies;)
        if (statements.items[i]->kind == STMT_LOOP && choose_for_loop(plan, statements.items[i]) == PASS_REJECTED)
            return PASS_REJECTED;
    return PASS_DONE;
}
