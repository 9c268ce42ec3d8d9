#include "tuner/candidates.h"

#include "core/support/string_set.h"
#include "core/support/table.h"
#include "core/support/text.h"

#include <string.h>

Contests contests_gather(Arena *arena, const RewriteOptions *options, Units units)
{
    VEC(Contest *) all = {0};
    Table by_place = {0};
    VEC_FOR (unit, units) {
        const RewriteOptions own = options_of_unit(options, unit);
        VEC_FOR (kernel, unit->kernels) {
            if (kernel->is_off)
                continue;
            const Span name = kernel->function->name_span;
            const char *key = string_format(arena, "%u %s", name.begin, name.file->real_path);
            Contest **contest = (Contest **)table_slot(arena, &by_place, key, strlen(key));
            if (!*contest)
                VEC_PUSH(arena, all, *contest = ARENA_NEW(arena, Contest));
            if (kernel_is_selected(&own, kernel)) {
                (*contest)->function = kernel->function;
                (*contest)->options = own;
            }
            VEC_PUSH(arena, (*contest)->members, (Hinted){kernel, kernel->hints});
        }
    }
    Contests contests = {0};
    VEC_FOR (contest, all)
        if (contest->function)
            VEC_PUSH(arena, contests, *contest);
    return contests;
}

void contest_set_hints(const Contest *contest, const UserHints *hints)
{
    VEC_FOR (member, contest->members) {
        member.kernel->is_off = !hints;
        member.kernel->hints = hints ? hints_within(member.own, *hints) : member.own;
        VEC_FOR (variant, member.kernel->by_architecture)
            if (variant)
                variant->hints = member.kernel->hints;
    }
}

bool contest_is_dictated(const Contest *contest)
{
    const RewriteOptions *options = &contest->options;
    const Hinted *first = &contest->members.items[0];
    UserHints asked = hints_within(first->own, options->hints);
    VEC_FOR (stmt, first->kernel->statements)
        asked = hints_within(asked, stmt->hints);
    return options->all || asked.rung || asked.stages || asked.blocks;
}

Candidate contest_describe(Arena *arena, const Contest *contest, UserHints hints, Rewritten rewritten)
{
    Candidate candidate = {.hints = hints};
    if (!rewritten.edits)
        return candidate;
    const Edits edits = edits_within(arena, rewritten.edits, contest->function->span);
    VEC_FOR (edit, edits)
        if (edit.span.end > contest->function->span.begin) /* and so is not the #include above it */
            candidate.text = hash_string(candidate.text + edit.span.begin, edit.text);
    /* The copies may be in helpers, whose text lies elsewhere. */
    VEC_FOR (report, rewritten.report->kernels) {
        if (!span_same(report->span, contest->function->name_span))
            continue;
        VEC_FOR (reason, report->reasons)
            candidate.may_be_promoted |= reason.code == REASON_NOT_PROMOTED;
        VEC_FOR (copy, report->copies) {
            VEC_FOR (reason, copy.reasons)
                candidate.guesses_registers |= reason.guesses_registers;
            if (copy.rung == RUNG_NONE)
                continue;
            candidate.text = hash_string(candidate.text, string_format(arena, "%d %d", copy.rung, copy.stages));
            candidate.copies++;
            candidate.in_registers += copy.rung == RUNG_REGISTER;
            candidate.prefetched += copy.stages > 1;
            candidate.stages = copy.stages > candidate.stages ? copy.stages : candidate.stages;
        }
    }
    return candidate;
}

bool candidate_needs_clock(Candidate candidate, Candidate usual)
{
    /* Registers serve where asynchronous copies would be narrow, and those have been measured to lose. */
    if (candidate.copies - candidate.in_registers > usual.copies - usual.in_registers && usual.in_registers &&
        !usual.guesses_registers)
        return true;
    if (candidate.prefetched > usual.prefetched)
        return !usual.guesses_registers;
    return candidate.copies - candidate.prefetched > usual.copies - usual.prefetched;
}

UserHintsList candidates_list(Arena *arena, const RewriteOptions *options, Effort effort, Candidate usual)
{
    static const Rung rungs[] = {RUNG_NONE, RUNG_TILE, RUNG_ELEMENT, RUNG_TENSOR};
    const size_t rung_count = effort == EFFORT_TIMED ? COUNT_OF(rungs) : COUNT_OF(rungs) - 1;
    VEC(int) counts = {0};
    if (usual.guesses_registers)
        VEC_PUSH(arena, counts, 2);
    VEC_PUSH(arena, counts, 0);
    for (int count = 2; count <= 5 && effort == EFFORT_TIMED && !options->hints.stages; count++)
        VEC_PUSH(arena, counts, count % 5 ? count : 1);
    /* Only a clock can tell that a tile is better left dense. */
    static const LayoutChoice layouts[] = {LAYOUT_UNSET, LAYOUT_AUTO, LAYOUT_KEEP};
    const size_t layout_count = options->hints.layout || effort == EFFORT_DEFAULT ? 1
                                : effort == EFFORT_THOROUGH                       ? 2
                                                                                  : COUNT_OF(layouts);
    UserHintsList list = {0};
    VEC_FOR (stages, counts)
        for (size_t layout = 0; layout < layout_count; layout++)
            for (size_t rung = 0; rung < rung_count; rung++)
                VEC_PUSH(arena, list, (UserHints){.rung = rungs[rung], .stages = stages, .layout = layouts[layout]});
    /* A swizzle's arithmetic can take registers. */
    if (layout_count < COUNT_OF(layouts) && !options->hints.layout)
        VEC_PUSH(arena, list, (UserHints){.layout = LAYOUT_KEEP});
    for (size_t i = 0; i < list.count && usual.may_be_promoted && effort == EFFORT_TIMED; i++)
        list.items[i].promoted = "";
    return list;
}

static bool is_candidate(const KernelReport *report)
{
    VEC_FOR (layout, report->layouts)
        if (layout.bytes)
            return true;
    VEC_FOR (copy, report->copies) {
        VEC_FOR (reason, copy.reasons)
            if (reason.guesses_registers)
                return true;
        if (copy.rung != RUNG_NONE)
            return true;
    }
    return false;
}

bool unit_has_candidates(const Unit *unit, const Report *usual)
{
    VEC_FOR (report, usual->kernels)
        for (size_t i = is_candidate(report) ? 0 : unit->kernels.count; i < unit->kernels.count; i++)
            if (span_same(unit->kernels.items[i]->function->name_span, report->span))
                return true;
    return false;
}
