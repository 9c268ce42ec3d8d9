#include "transforms/rungs/direct_to_lds.h"

#include "core/support/text.h"
#include "matchers/lanes.h"

/* A bare s_barrier does not wait for LDS reads. A plain store queues behind them, and a DMA does not. */
PassResult direct_to_lds_check_barriers(Plan *plan)
{
    VEC_FOR (stmt, plan->subject->kernel->statements) {
        const Opaque *opaque = stmt->opaque;
        if (!opaque || targets_all_have(plan->options, HAS_COMMIT_GROUPS) ||
            !(opaque->is_bare_barrier || (opaque->kind == OPAQUE_ASSEMBLY && opaque->touches_anything)))
            continue;
        const Reason *reason =
            refusal(plan->arena, REASON_UNSUPPORTED, stmt, "here",
                    "left alone: %s may be a barrier that does not wait for LDS reads", opaque->what);
        for (size_t i = 0; i < plan->sites.count; i++)
            plan_reject(plan, &plan->sites.items[i], REJECT_ASYNC, reason);
    }
    return PASS_DONE;
}

static const char *check_size(const Plan *plan, const Type *type)
{
    VEC_FOR (target, plan->options->targets)
        if (target->mechanism == COPY_BY_WAVE &&
            (type->alignment < type->size || (type->size != WORD_BYTES && type->size != target->widest_copy)))
            return string_format(plan->arena, "on %s a lane copies an aligned 4%s bytes, which '%s' is not",
                                 target->name, target->widest_copy > WORD_BYTES ? " or 16" : "", type->spelling);
    return NULL;
}

static const char *prove_lanes(const Plan *plan, Site *site)
{
    const Shape *shapes;
    const size_t count = prover_shapes(plan->prover, &shapes);
    const char *why = "";
    for (size_t i = 0; i < count && why; i++) {
        site->lanes_assume = (Assumptions){.shape = shapes[i]};
        why = match_lanes(plan->subject, site->copy, shapes[i], &site->lanes_assume.constants);
    }
    return why;
}

static void match_once(Plan *plan, Site *site)
{
    if (site->knows_lanes)
        return;
    site->knows_lanes = true;
    const Type *type = site->copy->store->access.type;
    bool suits_some = false;
    VEC_FOR (target, plan->options->targets)
        suits_some |= target->mechanism == COPY_BY_WAVE && type->alignment >= type->size &&
                      (type->size == WORD_BYTES || type->size == target->widest_copy);
    const char *why = suits_some ? prove_lanes(plan, site) : check_size(plan, type);
    if (!why && plan_layout_of(plan, site->copy->tile))
        why = "the new layout parts the slots of a wave";
    site->has_contiguous_lanes = !why;
    if (why)
        site->rejections[REJECT_DIRECT_TO_LDS] =
            refusal(plan->arena, REASON_LANES_NOT_CONTIGUOUS, NULL, NULL, "no direct-to-LDS load: %s", why);
}

const Reason *direct_to_lds_obstacle(Plan *plan, Site *site)
{
    if (!targets_have(plan->options, HAS_DIRECT_TO_LDS))
        return NULL;
    match_once(plan, site);
    const char *why = site->rejections[REJECT_DIRECT_TO_LDS] ? NULL : check_size(plan, site->copy->store->access.type);
    return why ? refusal(plan->arena, REASON_LANES_NOT_CONTIGUOUS, NULL, NULL, "no direct-to-LDS load: %s", why)
               : site->rejections[REJECT_DIRECT_TO_LDS];
}
