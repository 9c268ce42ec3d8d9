#include "transforms/plan/hints.h"

UserHints hints_at(const RewriteOptions *options, const Kernel *kernel, const Stmt *stmt)
{
    UserHints hints = {0};
    for (; stmt; stmt = stmt->parent)
        hints = hints_within(hints, stmt->hints);
    return hints_within(hints_within(hints, kernel->hints), options->hints);
}

Rung requested_rung(const Plan *plan, const Site *site)
{
    return hints_at(plan->options, plan->subject->kernel, site->copy->store).rung;
}

Site hinted_site(const Plan *plan, const Copy *copy)
{
    Site site = {.copy = copy, .rejections = {[REJECT_ASYNC] = copy->refusal}};
    const Rung rung = copy->refusal ? RUNG_NONE : requested_rung(plan, &site);
    if (!copy->refusal && !rung && !plan->options->all)
        site.rejections[REJECT_ASYNC] = copy->drawback;
    if (!site.rejections[REJECT_ASYNC])
        site.rejections[REJECT_ASYNC] = plan->constraints.keeps_copies;
    if (!copy->refusal && (copy->is_bytewise || copy->store->access.is_volatile))
        site.rejections[REJECT_TILE] =
            refusal(plan->arena, REASON_NOT_A_TILE, NULL, NULL, "not copied 16 bytes at a time: %s",
                    copy->is_bytewise ? "it is a copy of bytes" : "the tile is volatile");
    if (!copy->refusal && (copy->is_loaded_ahead || copy->form == COPY_AT_LOAD || copy->read_back.holder))
        site.rejections[REJECT_TILE] =
            refusal(plan->arena, REASON_NOT_A_TILE, NULL, NULL,
                    "not copied 16 bytes at a time: the fallback would need the value in its register");
    if (!copy->refusal && copy->shares_declaration)
        site.rejections[REJECT_TILE] =
            refusal(plan->arena, REASON_NOT_A_TILE, NULL, NULL,
                    "not copied 16 bytes at a time: the loads into its temporaries would stay, for the fallback");
    if (rung && !rung_is_async(rung))
        site.rejections[REJECT_ASYNC] = refusal(plan->arena, REASON_TURNED_OFF, NULL, NULL,
                                                "left alone: the %s rung was asked for", rung_name(rung));
    if (rung == RUNG_ELEMENT)
        site.rejections[REJECT_TILE] = refusal(plan->arena, REASON_TURNED_OFF, NULL, NULL,
                                               "not copied 16 bytes at a time: the element rung was asked for");
    if (rung == RUNG_TILE && plan->constraints.allows_tensors)
        site.rejections[REJECT_TENSOR] =
            refusal(plan->arena, REASON_TURNED_OFF, NULL, NULL, "not on the tensor rung: the tile rung was asked for");
    const Kernel *kernel = plan->subject->kernel;
    if (kernel->is_probe && !kernel->only_computes_numbers && !copy->refusal) {
        site.rejections[REJECT_TILE] = refusal(plan->arena, REASON_NOT_INSTANTIATED, NULL, NULL,
                                               "not copied 16 bytes at a time: the template's arguments are not known");
        if (stmt_loop(copy->store))
            site.rejections[REJECT_PREFETCH] = refusal(plan->arena, REASON_NOT_INSTANTIATED, NULL, NULL,
                                                       "not prefetched: the template's arguments are not known");
    }
    return site;
}
