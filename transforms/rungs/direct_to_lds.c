#include "transforms/rungs/direct_to_lds.h"

#include "core/support/text.h"
#include "matchers/lanes.h"
#include "transforms/layout.h"

#include <string.h>

/* A bare s_barrier does not wait for LDS reads. A plain store queues behind them, and a DMA does not. */
void wave_check_barriers(Plan *plan)
{
    VEC_FOR (stmt, plan->subject->kernel->statements) {
        const Opaque *opaque = stmt->opaque;
        if (!opaque || !targets_have(plan->options, VENDOR_AMD) ||
            !(strstr(opaque->what, "s_barrier") || (opaque->kind == OPAQUE_ASSEMBLY && opaque->touches_anything)))
            continue;
        const Reason *reason =
            refusal(plan->arena, REASON_UNSUPPORTED, stmt, "here",
                    "left alone: %s may be a barrier that does not wait for LDS reads", opaque->what);
        for (size_t i = 0; i < plan->sites.count; i++)
            plan_veto(plan, &plan->sites.items[i], VETO_ASYNC, reason);
    }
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

static void match_once(Plan *plan, Site *site)
{
    if (site->knows_lanes)
        return;
    site->knows_lanes = true;
    const Type *type = site->copy->store->type;
    bool suits_some = false;
    VEC_FOR (target, plan->options->targets)
        suits_some |= target->mechanism == COPY_BY_WAVE && type->alignment >= type->size &&
                      (type->size == WORD_BYTES || type->size == target->widest_copy);
    const char *why = suits_some ? match_lanes(plan->subject, site->copy, plan->premises.shape, &site->lane_constants)
                                 : check_size(plan, type);
    if (!why && layout_of(plan, site->copy->tile))
        why = "the new layout parts the slots of a wave";
    if (why)
        site->vetoes[VETO_BY_WAVE] =
            refusal(plan->arena, REASON_LANES_NOT_CONTIGUOUS, NULL, NULL, "no direct-to-LDS load: %s", why);
}

const Reason *wave_obstacle(Plan *plan, Site *site)
{
    if (!targets_copy_by(plan->options, COPY_BY_WAVE))
        return NULL;
    match_once(plan, site);
    const char *why = site->vetoes[VETO_BY_WAVE] ? NULL : check_size(plan, site->copy->store->type);
    return why ? refusal(plan->arena, REASON_LANES_NOT_CONTIGUOUS, NULL, NULL, "no direct-to-LDS load: %s", why)
               : site->vetoes[VETO_BY_WAVE];
}

bool wave_is_proved(const Site *site)
{
    return site->knows_lanes && !site->vetoes[VETO_BY_WAVE];
}

/* Two stages wait for everything. With a second pipeline, the newest groups may be the other's. */
bool wave_is_counted(const Plan *plan, const Stmt *stmt)
{
    if (!targets_have(plan->options, VENDOR_AMD) || plan->stages < 3 || plan->pipelines.count != 1)
        return false;
    const Stmt *loop = plan->pipelines.items[0]->ring.loop;
    return stmt->call == loop->call && stmt_contains(loop->body, stmt);
}

const char *wave_tag_text(const Plan *plan, const Site *site, const char *pipe)
{
    if (!wave_is_proved(site))
        return "";
    const bool is_counted = site->pipeline && wave_is_counted(plan, site->copy->store);
    return string_format(plan->arena, "copylift::by_wave(%s), ", is_counted ? pipe : "");
}
