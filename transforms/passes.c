#include "transforms/passes.h"

#include "transforms/alternation.h"
#include "transforms/cost/cost.h"
#include "transforms/cost/resources.h"
#include "transforms/cost/stages.h"
#include "transforms/cost/unrolling.h"
#include "transforms/layouts/by_address.h"
#include "transforms/layouts/choose.h"
#include "transforms/pipelines/double_buffer.h"
#include "transforms/pipelines/pipeline.h"
#include "transforms/plan/editable.h"
#include "transforms/plan/gate.h"
#include "transforms/plan/hints.h"
#include "transforms/rungs/direct_to_lds.h"
#include "transforms/rungs/element.h"
#include "transforms/rungs/register.h"
#include "transforms/rungs/tdm.h"
#include "transforms/rungs/tile.h"
#include "transforms/rungs/tile_groups.h"
#include "transforms/rungs/tma.h"
#include "transforms/sync.h"

typedef struct {
    PassResult (*run)(Plan *plan);
    bool needs_change; /* it is skipped if the plan so far changes nothing */
} Pass;

static const Pass passes[] = {
    /* Rungs and pipelines */
    {direct_to_lds_check_barriers, false},
    {tiles_choose, false},
    {elements_choose, false},
    {pipelines_choose, false},
    {tdm_choose, false},
    {tma_choose, false},
    {pipelines_reject_late_copies, true},
    /* Waits and barriers, and whether the result pays */
    {synchronise, true},
    {double_buffers_check, true},
    {elements_merge_neighbours, true},
    {cost_reject_idle_copies, true},
    /* What would still stall its loop */
    {registers_choose, false},
    {alternation_choose, true},
    {unrolling_choose, true},
    /* What the output tests, and whether its text can be written */
    {tile_groups_form, true},
    {stages_fit, true},
    {resources_bound_any_block, true},
    {gate_settle, true},
    {editable_check, true},
};

/* Only the rejections stay. */
static void start_again(Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    plan->decided = (Decisions){.schedule = schedule_empty(plan->arena, kernel)};
    plan->assumed = gate_base(plan);
    VEC_FOR (layout, plan->layouts)
        plan->assumed.constants |= layout_constants(&layout);
    if (plan->layouts.count)
        static_shared_bytes(kernel, &plan->assumed.constants);
    for (Site *site = plan->sites.items; site != plan->sites.items + plan->sites.count; site++) {
        site->rung = RUNG_NONE;
        site->unit = NULL;
        site->pipeline = NULL;
        site->neighbours = (Copies){0};
    }
}

static PassResult run_passes(Plan *plan)
{
    start_again(plan);
    for (size_t i = 0; i < COUNT_OF(passes); i++)
        if ((!passes[i].needs_change || plan_score(plan)) && passes[i].run(plan) == PASS_REJECTED)
            return PASS_REJECTED;
    return PASS_DONE;
}

static Plan *plan_in_layouts(const Plan *inputs, Layouts layouts)
{
    Plan *plan = ARENA_NEW(inputs->arena, Plan);
    *plan = *inputs;
    plan->layouts = layouts;
    VEC_FOR (copy, plan->instance->copies)
        VEC_PUSH(plan->arena, plan->sites, hinted_site(plan, copy));
    address_swizzles_constrain(plan);
    /* Each round ends in a new rejection, of which there are only so many. */
    while (run_passes(plan) == PASS_REJECTED)
        continue;
    return plan;
}

static Plan *with_layouts(const Plan *inputs, Plan *plain)
{
    for (int keeps_mechanisms = 0; keeps_mechanisms < 2 && inputs->constraints.allows_layouts; keeps_mechanisms++) {
        const Layouts layouts = layouts_choose(plain, keeps_mechanisms);
        if (!layouts.count)
            break;
        Plan *changed = plan_in_layouts(inputs, layouts);
        changed->kept_layouts = plain->kept_layouts;
        if (layouts_cost_nothing(changed, plain))
            return changed;
        VEC_FOR (layout, layouts)
            layouts_keep(plain, layout.use->array,
                         refusal(plain->arena, REASON_NO_GAIN, NULL, NULL,
                                 "'%s' keeps its layout: the rest of the plan needs it", layout.use->array->name));
    }
    return plain;
}

Plan *plan_make(Arena *arena, const RewriteOptions *options, const Instance *instance, Constraints constraints)
{
    const Plan inputs = {.arena = arena,
                         .options = options,
                         .instance = instance,
                         .subject = &instance->subject,
                         .constraints = constraints,
                         .prover =
                             prover_new(arena, instance->subject.facts, instance->launches.flat, constraints.shape)};
    Plan *plan = with_layouts(&inputs, plan_in_layouts(&inputs, (Layouts){0}));
    prover_release(inputs.prover);
    return plan;
}
