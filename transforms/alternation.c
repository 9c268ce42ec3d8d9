#include "transforms/alternation.h"

#include "transforms/cost/cost.h"
#include "transforms/cost/stages.h"
#include "transforms/plan/gate.h"
#include "transforms/sync.h"

static bool has_asynchronous_copy(const Plan *plan, const Variable *tile)
{
    VEC_FOR (site, plan->sites)
        if (rung_is_async(site.rung) && site.copy->tile == tile)
            return true;
    return false;
}

/* None unless all can have stages, since any other would keep the barrier. */
static Variables tiles_to_alternate(const Plan *plan, const Pipeline *pipeline, ConstantSet *constants)
{
    const Stmt *loop = pipeline->ring.loop;
    const RegisterPrefetch *loads = plan_register_prefetch(plan, loop);
    Variables tiles = {0};
    VEC_FOR (site, plan->sites)
        if (loads && site.rung == RUNG_REGISTER && stmt_contains(loop, site.copy->store))
            VEC_ADD_ONCE(plan->arena, tiles, (Variable *)site.copy->tile);
    VEC_FOR (tile, tiles) {
        const Layout *layout = plan_layout_of(plan, tile);
        if (!tile_can_alternate(plan->subject, &pipeline->match, tile, constants) || plan_pipeline_of(plan, tile) ||
            has_asynchronous_copy(plan, tile) || VEC_HAS(loads->slice.named, tile) ||
            (layout && layout->address_bits) || stage_bytes(plan, tile) % needed_alignment(plan, tile))
            return (Variables){0};
    }
    return tiles;
}

static bool has_room(const Plan *plan, Variables tiles)
{
    int64_t bytes = 0;
    VEC_FOR (tile, tiles)
        bytes += tile->type->size * (plan->decided.stages - 1);
    VEC_FOR (layout, plan->layouts)
        bytes += layout_growth(&layout) * plan->decided.stages;
    return cost_growth_is_free(plan, bytes);
}

static PassResult choose_for_pipeline(Plan *plan, Pipeline *pipeline)
{
    ConstantSet constants = 0;
    const Variables tiles = tiles_to_alternate(plan, pipeline, &constants);
    if (!tiles.count || !has_room(plan, tiles) || gate_check(plan, constants))
        return PASS_DONE;
    const Ring plain = pipeline->ring;
    const int removed = plan->decided.barriers_removed;
    pipeline->ring.alternating = tiles;
    pipeline->ring.tiles.capacity = plain.tiles.count;
    VEC_FOR (tile, tiles)
        VEC_PUSH(plan->arena, pipeline->ring.tiles, tile);
    if (synchronise(plan) == PASS_REJECTED)
        return PASS_REJECTED;
    if (plan->decided.barriers_removed > removed) {
        plan->assumed.constants |= constants;
        return PASS_DONE;
    }
    pipeline->ring = plain;
    return synchronise(plan);
}

PassResult alternation_choose(Plan *plan)
{
    VEC_FOR (pipeline, plan->decided.pipelines)
        if (plan->constraints.allows_alternation && choose_for_pipeline(plan, pipeline) == PASS_REJECTED)
            return PASS_REJECTED;
    return PASS_DONE;
}
