#include "transforms/plan.h"

#include "matchers/forwarding.h"
#include "transforms/pipeline.h"
#include "transforms/rungs/direct_to_lds.h"
#include "transforms/rungs/element.h"
#include "transforms/rungs/tdm.h"
#include "transforms/rungs/tile.h"
#include "transforms/rungs/tma.h"

bool plan_veto(Plan *plan, Site *site, Veto veto, const Reason *reason)
{
    if (site->vetoes[veto])
        return false;
    site->vetoes[veto] = reason;
    for (size_t i = 0; i < plan->sites.count; i++) {
        Site *other = &plan->sites.items[i];
        const bool shares_unit = site->unit && other->unit == site->unit;
        if (veto != VETO_PREFETCH && shares_unit && !other->vetoes[VETO_TILE])
            other->vetoes[VETO_TILE] = reason;
        if (veto == VETO_ASYNC && !other->copy->refusal && !site->copy->refusal &&
            copies_are_tied(site->copy, other->copy))
            plan_veto(plan, other, veto, reason);
    }
    return true;
}

void plan_veto_pipeline(Plan *plan, const Ring *ring, const Reason *reason)
{
    for (size_t i = 0; i < plan->sites.count; i++)
        if (plan->sites.items[i].pipeline && &plan->sites.items[i].pipeline->ring == ring)
            plan_veto(plan, &plan->sites.items[i], VETO_PREFETCH, reason);
}

Site *plan_site_at(const Plan *plan, const Stmt *stmt)
{
    Site *found = NULL;
    for (size_t i = 0; i < plan->sites.count; i++) {
        Site *site = &plan->sites.items[i];
        if (site->copy->store == stmt)
            return site;
        if (site->unit && stmt_contains(site->unit->statement, stmt))
            found = site;
    }
    return found;
}

/* Only the kernel's own text can name its parameters. */
static bool can_test_parameters(const Plan *plan)
{
    VEC_FOR (site, plan->sites)
        if (!site.vetoes[VETO_ASYNC] && (site.copy->statement ? site.copy->statement : site.copy->store)->call)
            return false;
    return true;
}

static bool parts_by_provisos(Plan *plan, OverlapQuery query)
{
    if (!query.first->writes || !query.second->writes || !can_test_parameters(plan))
        return false;
    const Provisos needed = oracle_find_provisos(plan->oracle, query);
    VEC_FOR (proviso, needed)
        provisos_add(plan->arena, &plan->provisos, proviso);
    return needed.count > 0;
}

bool plan_may_overlap(Plan *plan, OverlapQuery query)
{
    if (oracle_overlap(plan->oracle, query) != OVERLAP_NEVER && !parts_by_provisos(plan, query))
        return true;
    const Facts *facts = plan->subject->facts;
    plan->constants |= access_constants(facts, query.first) | access_constants(facts, query.second);
    return false;
}

static void choose_rungs(Plan *plan)
{
    plan->map_count = 0;
    plan->describes = plan->packs = plan->asks_for_shared = false;
    plan->provisos.count = plan->transfers.count = plan->units.count = plan->pipelines.count = 0;
    plan->stages = plan->barriers_inserted = plan->barriers_removed = 0;
    plan->dynamic_limit = plan->spilled_stage_bytes = plan->engine_room = plan->large_static_bytes = 0;
    plan->constants = plan->subject->kernel->template_constants | plan->subject->facts->branch_constants;
    VEC_FOR (layout, plan->layouts)
        plan->constants |= layout.use->constants;
    if (plan->layouts.count)
        static_shared_bytes(plan->subject->kernel, &plan->constants);
    plan->schedule = schedule_empty(plan->arena, plan->subject->kernel);
    for (size_t i = 0; i < plan->sites.count; i++) {
        Site *site = &plan->sites.items[i];
        site->rung = RUNG_NONE;
        site->unit = NULL;
        site->pipeline = NULL;
    }
    choose_tiles(plan);
    choose_elements(plan);
    choose_pipelines(plan);
}

void plan_choose(Plan *plan)
{
    wave_check_barriers(plan);
    do
        choose_rungs(plan);
    while (!(options_have_mover(plan->options) ? choose_movers(plan) : choose_transfers(plan)));
}

bool plan_stages_by_entry(const Plan *plan)
{
    return plan->dynamic_limit || plan->spilled_stage_bytes || plan_bypasses(plan, true).count;
}

bool plan_tests_shape(const Plan *plan)
{
    return !shape_equal(plan->premises.shape, (Shape){0});
}

Bypasses plan_bypasses(const Plan *plan, bool by_driver)
{
    Bypasses all = {0};
    VEC_FOR (pipeline, plan->pipelines)
        VEC_FOR (bypass, pipeline->match.slice.bypasses)
            if (pipeline->asks_driver == by_driver)
                VEC_PUSH(plan->arena, all, bypass);
    return all;
}

bool plan_has_launcher(const Plan *plan)
{
    return plan->map_count || plan->spilled_stage_bytes || plan->asks_for_shared || plan_bypasses(plan, true).count;
}

bool plan_changes_anything(const Plan *plan)
{
    return plan_score(plan) > 0;
}

int plan_score(const Plan *plan)
{
    int score = LAYOUT_SCORE * (int)plan->layouts.count;
    VEC_FOR (site, plan->sites)
        if (site.rung != RUNG_NONE)
            score += 2 + (site.unit != NULL) + (transfer_of(plan, site.copy) != NULL) + (site.rung == RUNG_TENSOR) +
                     (!site.unit && wave_is_proved(&site)) + 4 * (site.pipeline != NULL);
    return score;
}
