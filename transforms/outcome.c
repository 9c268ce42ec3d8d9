#include "transforms/outcome.h"

#include "core/support/text.h"
#include "matchers/neighbours.h"
#include "matchers/tile_fills.h"
#include "transforms/cost/cost.h"
#include "transforms/layouts/choose.h"
#include "transforms/rungs/tma.h"

#include <string.h>

/* On the target with the widest copies. */
static int copy_width(const Plan *plan, const Site *site)
{
    const int64_t natural = site->unit               ? site_tile(site)->alignment
                            : site->neighbours.count ? neighbours_width(site->neighbours)
                                                     : site->copy->store->access.type->alignment;
    int widest = 0;
    VEC_FOR (target, plan->options->targets)
        widest = target->widest_copy > widest ? target->widest_copy : widest;
    widest = widest ? widest : CHUNK_BYTES;
    return natural < widest ? (int)natural : widest;
}

/* What follows "not prefetched" and its kin, with the colon. */
static const char *cause_of(const Reason *reason)
{
    return reason->message + strcspn(reason->message, ":");
}

/* The copy is not left alone after all, so its reasons only say why it is not on a higher rung. */
static void report_register_rung(const Plan *plan, const Site *site, CopyReport *report)
{
    report->stages = 2;
    const Rejection rejections[] = {REJECT_PREFETCH, REJECT_ASYNC};
    for (size_t i = 0; i < COUNT_OF(rejections) && !report->reasons.count; i++) {
        if (!site->rejections[rejections[i]])
            continue;
        Reason reason = *site->rejections[rejections[i]];
        reason.message = string_format(plan->arena, "not asynchronous%s", cause_of(&reason));
        VEC_PUSH(plan->arena, report->reasons, reason);
    }
}

static CopyReport report_site(const Plan *plan, bool is_included, const Site *site)
{
    const Type *type = site->copy->store->access.type;
    const Stmt *statement = site->copy->statement;
    const bool is_in_setter = statement && statement->call != site->copy->store->call;
    CopyReport report = {.span = is_in_setter ? statement->span : site->copy->store->span,
                         .tile = name_of(site->copy->tile),
                         .stages = 1,
                         .is_store = site->copy->is_write_back};
    if (site->rung != RUNG_NONE && !is_included) {
        VEC_PUSH(plan->arena, report.reasons,
                 *refusal(plan->arena, REASON_OTHER_INSTANTIATION, NULL, NULL,
                          "left alone in '%s': no one text suits all instantiations", plan->subject->kernel->name));
        return report;
    }
    report.rung = site->rung;
    if (site->rung && !rung_is_async(site->rung)) {
        report_register_rung(plan, site, &report);
        return report;
    }
    const Stmt *loop =
        site->rung == RUNG_NONE && !site->copy->is_write_back ? tile_loop_around(plan->subject, site->copy) : NULL;
    if (loop && !is_turned_off(site->copy->store) && is_prefetched_by_hand(plan->subject, loop, site->copy->store)) {
        VEC_PUSH(plan->arena, report.reasons,
                 *refusal(plan->arena, REASON_PREFETCHED_BY_HAND, NULL, NULL,
                          "left alone: the loop already prefetches it through registers"));
        return report;
    }
    const TmaCopy *moved = plan_tma_copy(plan, site->copy);
    report.is_packed = moved && !moved->is_bulk && plan->decided.packs;
    if (plan->decided.maps.count && plan->decided.describes && moved && !tma_pays(plan)) {
        report.rung = site->copy->is_write_back ? RUNG_NONE : RUNG_TILE;
        VEC_PUSH(plan->arena, report.reasons,
                 *refusal(plan->arena, REASON_NO_GAIN, NULL, NULL,
                          "not on the tensor rung in '%s': the tile is under 2 KiB", plan->subject->kernel->name));
    }
    report.stages = site->pipeline && site->rung != RUNG_NONE ? plan->decided.stages
                    : cost_overlaps_compute(plan, site)       ? 2
                                                              : 1;
    if (site->rung != RUNG_NONE)
        report.bytes = copy_width(plan, site);
    if (!report.reasons.count && (site->rung == RUNG_TENSOR || (moved && moved->is_bulk)))
        report.bytes = (int)(site_tile(site)->rows * site_tile(site)->columns * type->size);
    if (moved && moved->not_packed && !site->copy->is_write_back)
        VEC_PUSH(plan->arena, report.reasons, *moved->not_packed);
    const Reason *refused = site->rejections[REJECT_ASYNC];
    for (int rejection = 0; rejection < REJECTION_COUNT; rejection++) {
        const Reason *reason = site->rejections[rejection];
        /* Why a copy is no tile matters little if it was left alone for a reason of its own. */
        const bool is_moot = rejection == REJECT_TILE ? refused && refused->code != REASON_NARROW_ELEMENT &&
                                                            refused->code != REASON_LANES_NOT_CONTIGUOUS
                                                      : rejection == REJECT_DIRECT_TO_LDS && site->rung != RUNG_ELEMENT;
        if (reason && !is_moot && !(rejection == REJECT_PREFETCH && cost_overlaps_compute(plan, site)) &&
            !(rejection == REJECT_REGISTERS &&
              (reason == refused || report.stages > 1 ||
               (site->rejections[REJECT_PREFETCH] &&
                string_equal(cause_of(site->rejections[REJECT_PREFETCH]), cause_of(reason))))))
            VEC_PUSH(plan->arena, report.reasons, *reason);
    }
    return report;
}

static void report_other_fills(const Plan *plan, KernelReport *report)
{
    const TileFills fills = match_other_fills(plan->subject, plan->instance->copies);
    VEC_FOR (fill, fills) {
        const Span span = fill.stmt->span.file ? fill.stmt->span : stmt_source(fill.stmt)->span;
        CopyReport copy = {.span = span, .tile = name_of(fill.tile), .stages = 1};
        VEC_PUSH(plan->arena, copy.reasons, *fill.reason);
        VEC_PUSH(plan->arena, report->copies, copy);
    }
}

void report_plan(const Plan *plan, bool is_included, KernelReport *report)
{
    for (size_t i = 0; i < plan->sites.count; i++) {
        const CopyReport copy = report_site(plan, is_included, &plan->sites.items[i]);
        for (size_t r = 0; r < copy.reasons.count && plan->options->all; r++)
            if (copy.reasons.items[r].code == REASON_NO_GAIN)
                copy.reasons.items[r].hint = "";
        VEC_PUSH(plan->arena, report->copies, copy);
    }
    report_other_fills(plan, report);
    report->layouts = plan->kept_layouts;
    report->layouts.capacity = report->layouts.count;
    VEC_FOR (layout, plan->layouts)
        if (is_included)
            VEC_PUSH(plan->arena, report->layouts, layout_report(&layout));
    report->extra_dynamic_stages = is_included && plan->decided.dynamic_limit ? plan->decided.stages - 1 : 0;
    if (is_included && plan->decided.spilled_stage_bytes)
        report->extra_dynamic_bytes = (plan->decided.stages - 1) * plan->decided.spilled_stage_bytes + TENSOR_ALIGNMENT;
    report->barriers_inserted = is_included ? plan->decided.barriers_inserted : 0;
    report->barriers_removed = is_included ? plan->decided.barriers_removed : 0;
}
