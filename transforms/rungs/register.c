#include "transforms/rungs/register.h"

#include "core/ir/surround.h"
#include "transforms/cost/cost.h"
#include "transforms/pipelines/alias_check.h"
#include "transforms/pipelines/counter.h"
#include "transforms/pipelines/pipeline.h"
#include "transforms/plan/gate.h"
#include "transforms/plan/hints.h"

/* Of one thread. A 128 x 128 x 16 SGEMM that is prefetched by hand holds 16. */
enum { USUAL_REGISTERS = 32, MOST_REGISTERS = 128 };

typedef VEC(Site *) Sites;

/* ---- Which copies ---- */

static bool is_prefetched(const Plan *plan, const Site *site)
{
    return site->rung != RUNG_NONE && (site->pipeline || cost_overlaps_compute(plan, site));
}

static Sites sites_of_loop(const Plan *plan, const Stmt *loop)
{
    Sites sites = {0};
    for (Site *site = plan->sites.items; site != plan->sites.items + plan->sites.count; site++)
        if (!site->copy->is_write_back && stmt_contains(loop->body, site->copy->store) &&
            !is_turned_off(site->copy->store) && tile_loop_around(plan->subject, site->copy) == loop &&
            loads_awaited_by(plan->subject, loop, site->copy->store).count)
            VEC_PUSH(plan->arena, sites, site);
    return sites;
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

/* True if an asynchronous copy has a claim on text that the prefetch repeats or edits. */
static bool meets_async_copy(const Plan *plan, const RegisterPrefetch *prefetch)
{
    VEC_FOR (load, prefetch->slice.loads) {
        if (is_changed(plan, load.stmt))
            return true;
        VEC_FOR (site, plan->sites)
            if (site.rung > RUNG_REGISTER && stmt_source(site.copy->store) == stmt_source(load.stmt))
                return true;
    }
    return false;
}

/* ---- Matching ---- */

static int64_t registers_held(TileLoads loads)
{
    int64_t total = 0;
    VEC_FOR (load, loads) {
        int64_t words = (load.stmt->object_type->size + 3) / 4;
        for (size_t i = 0; i < load.iterations.count; i++)
            words *= load.counts[i];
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

static const Reason *check_loop(const Plan *plan, const Stmt *loop)
{
    const Kernel *kernel = plan->subject->kernel;
    if (kernel->is_probe && !kernel->only_computes_numbers)
        return refusal(plan->arena, REASON_NOT_INSTANTIATED, NULL, NULL,
                       "not prefetched: the template's arguments are not known");
    STMT_WALK (stmt, kernel, loop->body) {
        if (plan_step(plan, stmt)->starts || plan_register_prefetch(plan, stmt))
            return refusal(plan->arena, REASON_LOOP_FORM, stmt, "this one",
                           "not prefetched: an inner loop has the pipeline");
        if (stmt->kind == STMT_CALL && gate_may_miss_class(kernel))
            return refusal(plan->arena, REASON_ADDRESS_NOT_AHEAD, NULL, NULL,
                           "not prefetched: it calls code that a template argument chooses");
    }
    const Reason *reason = cost_check_loop(plan, loop);
    return reason ? reason : tile_loop_check(plan->subject, loop);
}

static const Reason *match_prefetch(const Plan *plan, const Stmt *loop, Sites sites, RegisterPrefetch *prefetch)
{
    const Subject *subject = plan->subject;
    *prefetch = (RegisterPrefetch){.pipeline.match = {.loop = loop, .may_read_early = !loop->call}};
    TileLoop *match = &prefetch->pipeline.match;
    const Reason *reason = check_loop(plan, loop);
    bool is_asked_for = plan->options->all;
    VEC_FOR (site, sites) {
        const StmtList loads = loads_awaited_by(subject, loop, site->copy->store);
        VEC_FOR (load, loads)
            reason =
                reason ? reason : match_tile_load(subject, loop, load, plan->constraints.shape, &prefetch->slice.loads);
        reason = reason ? reason : site->rejections[REJECT_REGISTERS];
        is_asked_for |= requested_rung(plan, site) == RUNG_REGISTER;
    }
    reason = reason ? reason : match_load_slice(subject, match, &prefetch->slice);
    if (reason)
        return reason;
    const int64_t registers = registers_held(prefetch->slice.loads);
    if (registers > (is_asked_for ? MOST_REGISTERS : USUAL_REGISTERS))
        return refusal(plan->arena, is_asked_for ? REASON_TOO_LARGE : REASON_NO_GAIN, NULL, NULL,
                       "not prefetched into registers: each thread would hold %lld", (long long)registers);
    match->issued_after = place_of_issue(plan, loop, sites);
    const EarlyReads early_reads = match->slice.early_reads;
    prefetch->pipeline.alias_tests = alias_tests_in_kernel(plan, early_reads, &match->constants);
    if (early_reads.count && (!prefetch->pipeline.alias_tests.count || gate_check(plan, match->constants)))
        return early_read_refusal(subject, early_reads.items[0]);
    return pipeline_check_text(plan, match);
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
    VEC_PUSH(plan->arena, plan->decided.register_prefetches, prefetch);
    VEC_FOR (site, sites)
        site->rung = RUNG_REGISTER;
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
    if (!wanted.count)
        return PASS_DONE;
    RegisterPrefetch *prefetch = ARENA_NEW(plan->arena, RegisterPrefetch);
    const Reason *reason = match_prefetch(plan, loop, wanted, prefetch);
    if (!reason && give_up_async(plan, wanted))
        return PASS_REJECTED;
    if (!reason && meets_async_copy(plan, prefetch)) {
        if (may_take_all && !match_prefetch(plan, loop, all, prefetch) && give_up_async(plan, all))
            return PASS_REJECTED;
        reason = refusal(plan->arena, REASON_SIDE_EFFECT, NULL, NULL,
                         "not prefetched into registers: it shares a statement or a tile with an asynchronous copy");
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
