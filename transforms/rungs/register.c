#include "transforms/rungs/register.h"

#include "transforms/cost/cost.h"
#include "transforms/pipelines/counter.h"
#include "transforms/plan/hints.h"
#include "transforms/rungs/register_prefetch.h"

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
    Sites sites = {0}, fills = {0};
    for (Site *site = plan->sites.items; site != plan->sites.items + plan->sites.count; site++)
        if (!site->copy->is_write_back && stmt_contains(loop->body, site->copy->store) &&
            !is_turned_off(site->copy->store) && loop_of(plan, site) == loop &&
            loads_awaited_by(plan->subject, loop, site->copy->store).count)
            VEC_PUSH(plan->arena, sites, site);
    VEC_FOR (site, sites)
        if (!is_update(plan, loop, site))
            VEC_PUSH(plan->arena, fills, site);
    /* An update of shared memory is part of the compute wherever the loop also fills a tile. */
    return fills.count ? fills : sites;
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
        if (rung_is_async(site.rung) && VEC_HAS(site.copy->loads, stmt))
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
            if (rung_is_async(site.rung) &&
                stmt_contains(stmt_source(stmt_seen_from(loop->call, load.stmt)), site.copy->store))
                return true;
    }
    VEC_FOR (site, plan->sites)
        if (rung_is_async(site.rung) && VEC_HAS(prefetch->slice.named, site.copy->read_back.holder))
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
            if (rung_is_async(site->rung) && !site->copy->is_write_back && same_shared_object(table, site->copy->tile))
                VEC_ADD_ONCE(plan->arena, sites, site);
    return sites;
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
        site->rejections[REJECT_REGISTERS] = match_register_prefetch(plan, loop, (Sites){&site, 1, 1}, trial);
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
    const Reason *reason = match_register_prefetch(plan, loop, wanted, prefetch);
    if (!reason && (give_up_async(plan, wanted) || give_up_async(plan, async_tables(plan, prefetch))))
        return PASS_REJECTED;
    if (!reason && meets_async_copy(plan, prefetch)) {
        if (may_take_all && !match_register_prefetch(plan, loop, all, prefetch) && give_up_async(plan, all))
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
