#include "transforms/plan/plan.h"

#include "matchers/forwarding.h"

bool plan_reject(Plan *plan, Site *site, Rejection rejection, const Reason *reason)
{
    if (site->rejections[rejection])
        return false;
    site->rejections[rejection] = reason;
    for (size_t i = 0; i < plan->sites.count; i++) {
        Site *other = &plan->sites.items[i];
        const bool shares_unit = site->unit && other->unit == site->unit;
        if (rejection != REJECT_PREFETCH && shares_unit && !other->rejections[REJECT_TILE])
            other->rejections[REJECT_TILE] = reason;
        if (rejection == REJECT_ASYNC && !other->copy->refusal && !site->copy->refusal &&
            copies_are_tied(site->copy, other->copy))
            plan_reject(plan, other, rejection, reason);
    }
    return true;
}

void plan_reject_pipeline(Plan *plan, const Ring *ring, const Reason *reason)
{
    for (size_t i = 0; i < plan->sites.count; i++)
        if (plan->sites.items[i].pipeline && &plan->sites.items[i].pipeline->ring == ring)
            plan_reject(plan, &plan->sites.items[i], REJECT_PREFETCH, reason);
}

PassResult plan_give_up(Plan *plan, const Stmt *within, const Reason *reason)
{
    bool is_new = false;
    for (int pass = 0; pass < 2 && !is_new; pass++)
        for (size_t i = 0; i < plan->sites.count; i++)
            if (pass || !within || stmt_contains(within, plan->sites.items[i].copy->store))
                is_new |= plan_reject(plan, &plan->sites.items[i], REJECT_ASYNC, reason) |
                          plan_reject(plan, &plan->sites.items[i], REJECT_REGISTERS, reason);
    if (!is_new)
        plan->layouts.count = 0;
    return PASS_REJECTED;
}

void plan_assume(Plan *plan, Assumptions more)
{
    plan->assumed.constants |= more.constants;
    for (int axis = 0; axis < 3; axis++)
        if (more.shape.size[axis])
            plan->assumed.shape.size[axis] = more.shape.size[axis];
    VEC_FOR (precondition, more.preconditions)
        preconditions_add(plan->arena, &plan->assumed.preconditions, precondition);
    VEC_FOR (test, more.block_tests)
        VEC_PUSH(plan->arena, plan->assumed.block_tests, test);
}

/* ---- Queries ---- */

const Step *plan_step(const Plan *plan, const Stmt *stmt)
{
    return &plan->decided.schedule.steps[stmt->id];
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

const TileGroup *plan_group_at(const Plan *plan, const Stmt *first)
{
    for (size_t i = 0; i < plan->decided.groups.count; i++)
        if (plan->decided.groups.items[i].units.items[0]->statement == first)
            return &plan->decided.groups.items[i];
    return NULL;
}

const TmaCopy *plan_tma_copy(const Plan *plan, const Copy *copy)
{
    for (size_t i = 0; i < plan->decided.tma_copies.count; i++)
        if (plan->decided.tma_copies.items[i].tile->copy == copy)
            return &plan->decided.tma_copies.items[i];
    return NULL;
}

const Pipeline *plan_pipeline_of(const Plan *plan, const Variable *tile)
{
    VEC_FOR (pipeline, plan->decided.pipelines)
        if (tile->storage == STORAGE_SHARED && VEC_HAS(pipeline->ring.tiles, tile))
            return pipeline;
    return NULL;
}

const RegisterPrefetch *plan_register_prefetch(const Plan *plan, const Stmt *loop)
{
    VEC_FOR (prefetch, plan->decided.register_prefetches)
        if (prefetch->pipeline.match.loop == loop)
            return prefetch;
    return NULL;
}

const Layout *plan_layout_of(const Plan *plan, const Variable *array)
{
    for (size_t i = 0; i < plan->layouts.count; i++)
        if (same_shared_object(plan->layouts.items[i].use->array, array))
            return &plan->layouts.items[i];
    return NULL;
}

bool plan_copies_stages(const Plan *plan, const Variable *object)
{
    VEC_FOR (pipeline, plan->decided.pipelines)
        if (VEC_HAS(pipeline->match.live_in, object) || VEC_HAS(pipeline->match.live_out, object))
            return true;
    return false;
}

const Tile *site_tile(const Site *site)
{
    const Tile *tile = site->unit->tiles.items;
    while (tile->copy != site->copy)
        tile++;
    return tile;
}

bool plan_drops(const Plan *plan, const Stmt *stmt)
{
    VEC_FOR (site, plan->sites)
        if ((site.rung == RUNG_ELEMENT && VEC_HAS(site.copy->forwarders, stmt)) ||
            (site.neighbours.count && site.neighbours.items[0] != site.copy && stmt_source(site.copy->store) == stmt))
            return true;
    return false;
}

bool site_replaces(const Site *site, const Stmt *stmt)
{
    const Copy *copy = site->copy;
    if (site->rung == RUNG_ELEMENT && copy->form == COPY_AT_LOAD)
        return copy->statement == stmt || stmt_source(copy->double_buffer.fill) == stmt;
    return site->rung == RUNG_ELEMENT && copy->form == COPY_IN_MACRO && copy->statement == stmt;
}

bool plan_replaces(const Plan *plan, const Stmt *stmt)
{
    VEC_FOR (site, plan->sites)
        if (site_replaces(&site, stmt))
            return true;
    return false;
}

bool layout_edits_within(const Layout *layout, const Stmt *root)
{
    VEC_FOR (site, layout->use->sites)
        if (layout->address_bits && stmt_contains(root, site.stmt))
            return true;
    VEC_FOR (found, layout->use->accesses)
        if (leading_dimension(layout->use, found.access) && stmt_contains(root, found.access->stmt))
            return true;
    return false;
}

TileLoads plan_register_loads(const Plan *plan, const Stmt *stmt)
{
    TileLoads loads = {0};
    VEC_FOR (prefetch, plan->decided.register_prefetches)
        VEC_FOR (load, prefetch->slice.loads)
            if (stmt_contains(prefetch->pipeline.match.loop->body, stmt) && stmt_contains(stmt, load.stmt))
                VEC_PUSH(plan->arena, loads, load);
    return loads;
}

bool plan_copies_within(const Plan *plan, const Stmt *root)
{
    STMT_WALK (stmt, plan->subject->kernel, root) {
        const Step *step = plan_step(plan, stmt);
        if (step->before.count || step->loads.count || step->starts || step->is_redistributed ||
            plan_register_prefetch(plan, stmt))
            return true;
    }
    VEC_FOR (pipeline, plan->decided.pipelines)
        VEC_FOR (tile, pipeline->ring.tiles)
            if (tile->storage == STORAGE_SHARED && stmt_contains(root, tile->declaration))
                return true;
    return false;
}

bool plan_changes_call(const Plan *plan, const Stmt *call)
{
    VEC_FOR (loop, plan->decided.unrolled_loops)
        if (stmt_contains(call->body, loop))
            return true;
    VEC_FOR (layout, plan->layouts)
        if (layout_edits_within(&layout, call->body))
            return true;
    return plan_copies_within(plan, call->body) || plan_step(plan, call)->gives_source ||
           plan_register_loads(plan, call->body).count;
}

/* Two stages wait for everything. With a second pipeline, the newest groups may be the other's. */
bool plan_counts_copies(const Plan *plan, const Stmt *stmt)
{
    if (targets_all_have(plan->options, HAS_COMMIT_GROUPS) || plan->decided.stages < 3 ||
        plan->decided.pipelines.count != 1)
        return false;
    const Stmt *loop = plan->decided.pipelines.items[0]->ring.loop;
    return stmt->call == loop->call && stmt_contains(loop->body, stmt);
}

bool plan_has_gate(const Plan *plan)
{
    return plan->assumed.constants || plan->assumed.arithmetic;
}

bool plan_tests_at_run_time(const Plan *plan)
{
    return !shape_equal(plan->assumed.shape, (Shape){0}) || plan->assumed.preconditions.count ||
           plan->assumed.block_tests.count;
}

static bool asks_driver(const Plan *plan)
{
    VEC_FOR (pipeline, plan->decided.pipelines)
        if (pipeline->asks_driver)
            return true;
    return false;
}

bool plan_stages_by_entry(const Plan *plan)
{
    return plan->decided.dynamic_limit || plan->decided.spilled_stage_bytes || asks_driver(plan);
}

bool plan_has_launcher(const Plan *plan)
{
    const Decisions *decided = &plan->decided;
    return decided->maps.count || decided->spilled_stage_bytes || decided->asks_for_shared || asks_driver(plan);
}

int plan_score(const Plan *plan)
{
    /* A layout is worth more than a tile that is waited for at once, and less than a prefetched copy. */
    int score = 4 * (int)plan->layouts.count;
    VEC_FOR (site, plan->sites)
        if (site.rung != RUNG_NONE && !rung_is_async(site.rung))
            score += plan->options->all ? 1 : 5; /* --all wants the highest rung, prefetched or not */
        else if (site.rung != RUNG_NONE)
            score += 2 + (site.unit != NULL) + (plan_tma_copy(plan, site.copy) != NULL) + (site.rung == RUNG_TENSOR) +
                     (!site.unit && (site.has_contiguous_lanes || site.neighbours.count)) + 4 * (site.pipeline != NULL);
    return score;
}

bool plan_can_test_parameters(const Plan *plan)
{
    VEC_FOR (site, plan->sites)
        if (!site.rejections[REJECT_ASYNC] && (site.copy->statement ? site.copy->statement : site.copy->store)->call)
            return false;
    return true;
}
