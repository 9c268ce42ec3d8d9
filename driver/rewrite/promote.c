#include "driver/rewrite/promote.h"

#include "core/support/text.h"
#include "driver/project/launches.h"
#include "driver/rewrite/compose.h"
#include "driver/rewrite/rewrite.h"
#include "rewriter/promotion/promotion.h"
#include "transforms/promotion/promotion.h"
#include "transforms/promotion/sizes.h"

/* What becomes of one kernel's text, in all its instantiations and units. */
typedef struct {
    Span name;
    Edits edits; /* empty if it is not promoted */
    VEC(PromotionReport) reads;
    Strings tested; /* the parameters whose staged reads the kernel tests against all its writes */
    int loops;
    bool needs_register_bound;
    bool takes_any_block;
    Shape shape; /* that its tiles were sized for */
    Reasons reasons;
} Outcome;

typedef VEC(Outcome) Outcomes;

/* ---- The staged form ---- */

static void drop(Arena *arena, Outcome *outcome, ReasonCode code, const char *why)
{
    outcome->edits.count = outcome->reads.count = 0;
    VEC_PUSH(arena, outcome->reasons, *refusal(arena, code, NULL, NULL, "not promoted: %s", why));
}

static void add_reads(Arena *arena, Promotions promotions, Strings tiles, Outcome *outcome)
{
    outcome->loops = (int)promotions.count;
    VEC_FOR (promotion, promotions) {
        outcome->needs_register_bound |= promotion->needs_register_bound;
        outcome->takes_any_block |= promotion->grid.is_open;
        outcome->shape = promotion->grid.shape;
        VEC_FOR (staged, promotion->reads) {
            const char *tile = tiles.items[outcome->reads.count];
            if (staged.is_tested)
                VEC_PUSH(arena, outcome->tested, staged.read.parameter->name);
            VEC_PUSH(arena, outcome->reads,
                     (PromotionReport){staged.read.sites.items[0].span, staged.read.array, tile, staged.readers,
                                       promotion->strip, staged_bytes(&staged)});
        }
    }
}

static Outcome outcome_of(Arena *arena, const RewriteOptions *all, const Unit *unit, const Kernel *kernel)
{
    const RewriteOptions options = options_of_unit(all, unit);
    Outcome outcome = {.name = kernel->function->name_span};
    VEC_FOR (rejected, options.rejected)
        if (span_same(rejected, outcome.name))
            return outcome;
    if (!kernel_is_selected(&options, kernel))
        return outcome;
    const Promotions promotions = promotions_choose(arena, &options, unit, kernel, &outcome.reasons);
    if (!promotion_is_wanted(&options, kernel)) {
        const Promotion *first = promotions.count ? promotions.items[0] : NULL;
        outcome.reasons.count = 0;
        if (first)
            VEC_PUSH(arena, outcome.reasons,
                     *refusal(arena, REASON_NOT_PROMOTED, first->counted.loop, "in this loop",
                              "'%s' may gain from a shared tile: up to %d threads read each element of '%s'",
                              kernel->function->name, first->reads.items[0].readers, first->reads.items[0].read.array));
        return outcome;
    }
    if (!promotions.count)
        return outcome;
    Strings tiles = {0};
    outcome.edits = promotions_write(arena, promotions, &tiles);
    add_reads(arena, promotions, tiles, &outcome);
    if (options.only_file && !source_file_same(options.only_file, outcome.name.file))
        drop(arena, &outcome, REASON_NOT_EDITABLE, "it is in another file than the one that is written");
    return outcome;
}

static bool edits_equal(Edits a, Edits b)
{
    for (size_t i = 0; i < a.count && a.count == b.count; i++)
        if (!span_same(a.items[i].span, b.items[i].span) || !string_equal(a.items[i].text, b.items[i].text))
            return false;
    return a.count == b.count;
}

static Outcome *outcome_at(Outcomes outcomes, Span name)
{
    for (size_t i = 0; i < outcomes.count; i++)
        if (span_same(outcomes.items[i].name, name))
            return &outcomes.items[i];
    return NULL;
}

static Outcomes gather_outcomes(Arena *arena, const RewriteOptions *options, Units units)
{
    Outcomes outcomes = {0};
    VEC_FOR (unit, units) {
        VEC_FOR (kernel, unit->kernels) {
            Outcome *known = outcome_at(outcomes, kernel->function->name_span);
            if (known && !known->edits.count)
                continue;
            const Outcome own = outcome_of(arena, options, unit, kernel);
            if (!known)
                VEC_PUSH(arena, outcomes, own);
            else if (!edits_equal(known->edits, own.edits))
                drop(arena, known, REASON_OTHER_INSTANTIATION, "its instantiations would need different tiles");
        }
    }
    return outcomes;
}

/* ---- The units again ---- */

static bool is_changed(const Unit *unit, const Changes *changes)
{
    VEC_FOR (file, unit->files)
        if (changes_find(changes, file))
            return true;
    return false;
}

/* Launches in other units are gathered again, since their text may have moved. */
static Kernel *without_remote_launches(Arena *arena, const Kernel *kernel)
{
    if (!kernel)
        return NULL;
    Kernel *copy = ARENA_NEW(arena, Kernel);
    *copy = *kernel;
    copy->launches = (__typeof__(copy->launches)){0};
    copy->by_architecture = (__typeof__(copy->by_architecture)){0};
    VEC_FOR (launch, kernel->launches)
        if (!launch.is_remote)
            VEC_PUSH(arena, copy->launches, launch);
    VEC_FOR (variant, kernel->by_architecture) {
        Kernel *own = without_remote_launches(arena, variant);
        VEC_PUSH(arena, copy->by_architecture, own);
    }
    return copy;
}

static const Unit *copy_unit(Arena *arena, const Unit *unit)
{
    Unit *copy = ARENA_NEW(arena, Unit);
    *copy = *unit;
    copy->kernels = (__typeof__(copy->kernels)){0};
    VEC_FOR (kernel, unit->kernels) {
        Kernel *own = without_remote_launches(arena, kernel);
        VEC_PUSH(arena, copy->kernels, own);
    }
    return copy;
}

/* Gives the new unit, and the options for it, all that the run has decided about the old one. */
static void carry_over(Arena *arena, const Unit *old, const Unit *unit, const Changes *changes,
                       const RewriteOptions *options, RewriteOptions *own)
{
    VEC_FOR (file, unit->files)
        VEC_FOR (known, old->files)
            if (source_file_same(file, known))
                file->editable = known->editable;
    VEC_FOR (entry, options->by_unit)
        if (entry.unit->main_file == old->main_file)
            VEC_PUSH(arena, own->by_unit, (UnitOptions){unit, entry.options});
    VEC_FOR (kernel, unit->kernels) {
        const Span name = span_before_changes(changes, kernel->function->name_span);
        VEC_FOR (rejected, options->rejected)
            if (span_same(rejected, name))
                VEC_PUSH(arena, own->rejected, kernel->function->name_span);
        VEC_FOR (known, old->kernels) {
            if (!span_same(known->function->name_span, name))
                continue;
            kernel->is_off = known->is_off;
            kernel->hints = known->hints;
        }
        VEC_FOR (variant, kernel->by_architecture)
            if (variant)
                variant->hints = kernel->hints;
    }
}

/* Where a launch hides its block, the passes would take one from the tiles' sizes, and bound the registers for that.
 * They must fit the largest block, or so many blocks of a typical one as were asked for. */
static void add_likely_launch(Arena *arena, Shape typical, Kernel *kernel)
{
    bool is_hidden = !kernel->launches.count;
    VEC_FOR (launch, kernel->launches)
        is_hidden |= !launch.block[0] || !launch.block[1] || !launch.block[2];
    const int64_t *size = typical.size, most = kernel->max_threads ? kernel->max_threads : MAX_BLOCK_THREADS;
    const int64_t width = kernel->hints.blocks ? size[0] : most / (size[1] * size[2]);
    if (is_hidden)
        VEC_PUSH(arena, kernel->launches, (Launch){.block = {width, size[1], size[2]}, .is_remote = true});
}

/* Tells the passes what the staged form's text does not. They move only the copies, which run only where the alias
 * check has passed, and that check is all that the kernel uses of the runtime header. */
static void advise_passes(Arena *arena, const Outcome *outcome, Kernel *kernel)
{
    if (!outcome || !outcome->edits.count || !kernel)
        return;
    /* The higher rungs would guess at one block shape, and leave all others plain copies. */
    if (outcome->takes_any_block && !kernel->hints.rung)
        kernel->hints.rung = RUNG_ELEMENT;
    if (outcome->takes_any_block)
        add_likely_launch(arena, outcome->shape, kernel);
    kernel->uses_copylift = false;
    VEC_FOR (parameter, kernel->parameters)
        parameter->is_restrict |= parameter->name && strings_contain(outcome->tested, parameter->name);
    VEC_FOR (variant, kernel->by_architecture)
        advise_passes(arena, outcome, variant);
}

/* Drops the promotion at that place of the changed text. False if there is none. */
static bool drop_at(Arena *arena, Outcomes outcomes, const Changes *changes, Span name, const char *why)
{
    Outcome *outcome = outcome_at(outcomes, span_before_changes(changes, name));
    if (!outcome || !outcome->edits.count)
        return false;
    drop(arena, outcome, REASON_UNSUPPORTED, why);
    return true;
}

/* The passes bound the registers of a kernel only if they rewrite it. */
static bool may_not_launch(Outcomes outcomes, const Changes *changes, const KernelReport *entry)
{
    const Outcome *outcome = outcome_at(outcomes, span_before_changes(changes, entry->span));
    bool is_rewritten = false;
    VEC_FOR (copy, entry->copies)
        is_rewritten |= copy.rung != RUNG_NONE;
    return outcome && outcome->needs_register_bound && !is_rewritten;
}

/* False if it had to drop a promotion, and so must be run again. */
static bool rewrite_staged(Arena *arena, const RewriteOptions *options, Units units, Reparser reparser,
                           Outcomes outcomes, const Changes *changes, Edits *edits, Report *report)
{
    RewriteOptions own = *options;
    own.rejected = (__typeof__(own.rejected)){0};
    own.by_unit = (__typeof__(own.by_unit)){0};
    Units staged = {0};
    bool has_dropped = false;
    for (size_t i = 0; i < units.count && !has_dropped; i++) {
        const Unit *old = units.items[i];
        const Unit *unit =
            is_changed(old, changes) ? reparser.parse(arena, reparser.context, i, changes) : copy_unit(arena, old);
        if (!unit) {
            for (size_t j = 0; j < outcomes.count; j++)
                if (outcomes.items[j].edits.count)
                    drop(arena, &outcomes.items[j], REASON_UNSUPPORTED, "the staged form cannot be parsed");
            return false;
        }
        carry_over(arena, old, unit, changes, options, &own);
        VEC_FOR (kernel, unit->kernels)
            advise_passes(arena, outcome_at(outcomes, span_before_changes(changes, kernel->function->name_span)),
                          kernel);
        VEC_FOR (kernel, unit->kernels)
            if (kernel->problem != KERNEL_OK)
                has_dropped |= drop_at(arena, outcomes, changes, kernel->function->name_span,
                                       string_format(arena, "its staged form is not understood: %s",
                                                     kernel->problem_text ? kernel->problem_text : "it is too large"));
        VEC_PUSH(arena, staged, unit);
    }
    if (has_dropped)
        return false;
    launches_gather(arena, staged);
    rewrite_units(arena, &own, staged, edits, report);
    VEC_FOR (entry, report->kernels)
        if (entry->hazards.count)
            has_dropped |= drop_at(arena, outcomes, changes, entry->span, "its staged form may have a race");
        else if (may_not_launch(outcomes, changes, entry))
            has_dropped |=
                drop_at(arena, outcomes, changes, entry->span,
                        "its tiles cannot be pipelined, and with no __launch_bounds__ its block may not fit");
    return !has_dropped;
}

/* ---- The report ---- */

static void map_reasons(const Changes *changes, Reasons reasons)
{
    for (size_t i = 0; i < reasons.count; i++)
        reasons.items[i].note_span = span_before_changes(changes, reasons.items[i].note_span);
}

static void map_hazards(const Changes *changes, HazardReport *hazards, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        hazards[i].span = span_before_changes(changes, hazards[i].span);
        hazards[i].other_span = span_before_changes(changes, hazards[i].other_span);
    }
}

/* What is said of a new tile is said at the read that it serves. */
static Span place_of(const Changes *changes, const KernelReport *entry, const char *tile, Span span)
{
    VEC_FOR (read, entry->promotions)
        if (tile && string_equal(read.tile, tile))
            return read.span;
    return span_before_changes(changes, span);
}

static void complete_entry(Arena *arena, const Changes *changes, Outcomes outcomes, KernelReport *entry)
{
    entry->span = span_before_changes(changes, entry->span);
    map_reasons(changes, entry->reasons);
    const Outcome *outcome = outcome_at(outcomes, entry->span);
    if (outcome) {
        VEC_FOR (reason, outcome->reasons)
            VEC_PUSH(arena, entry->reasons, reason);
        VEC_FOR (read, outcome->reads)
            VEC_PUSH(arena, entry->promotions, read);
    }
    for (CopyReport *copy = entry->copies.items; copy != entry->copies.items + entry->copies.count; copy++) {
        copy->span = place_of(changes, entry, copy->tile, copy->span);
        map_reasons(changes, copy->reasons);
        for (size_t i = 0; i < copy->reasons.count && outcome && outcome->takes_any_block; i++)
            if (copy->reasons.items[i].code == REASON_TURNED_OFF && copy->rung == RUNG_ELEMENT)
                copy->reasons.items[i] =
                    *refusal(arena, REASON_SHAPE_UNKNOWN, NULL, NULL,
                             "not copied 16 bytes at a time: the launches show no one block shape");
    }
    for (LayoutReport *layout = entry->layouts.items; layout != entry->layouts.items + entry->layouts.count; layout++) {
        layout->span = place_of(changes, entry, layout->tile, layout->span);
        map_reasons(changes, layout->reasons);
    }
    map_hazards(changes, entry->hazards.items, entry->hazards.count);
    map_hazards(changes, entry->notes.items, entry->notes.count);
    /* Each staged loop has a barrier before the compute and one after it. */
    if (outcome && entry->promotions.count) {
        entry->barriers_inserted += 2 * outcome->loops - entry->barriers_removed;
        entry->barriers_removed = 0;
    }
}

static bool has_edit(Edits edits, Edit edit)
{
    VEC_FOR (known, edits)
        if (span_same(known.span, edit.span) && string_equal(known.text, edit.text))
            return true;
    return false;
}

static Changes changes_of(Arena *arena, Outcomes outcomes)
{
    Edits all = {0};
    Changes changes;
    for (Outcome *outcome = outcomes.items; outcome != outcomes.items + outcomes.count; outcome++) {
        if (!changes_from_edits(arena, &outcome->edits, &changes))
            drop(arena, outcome, REASON_NOT_EDITABLE, "its edits overlap");
        /* Two kernels may both add the #include. One kernel's equal edits, such as two closing braces, all count. */
        const Edits earlier = all;
        VEC_FOR (edit, outcome->edits)
            if (!has_edit(earlier, edit))
                VEC_PUSH(arena, all, edit);
    }
    changes_from_edits(arena, &all, &changes);
    return changes;
}

void promote_and_rewrite(Arena *arena, const RewriteOptions *options, Units units, Reparser reparser, Edits *edits,
                         Report *report)
{
    const Outcomes outcomes = gather_outcomes(arena, options, units);
    Changes changes;
    Edits later;
    do {
        changes = changes_of(arena, outcomes);
        later = (Edits){0};
        *report = (Report){0};
    } while (changes.count && !rewrite_staged(arena, options, units, reparser, outcomes, &changes, &later, report));
    if (!changes.count)
        rewrite_units(arena, options, units, &later, report);
    *edits = edits_compose(arena, &changes, &later);
    VEC_FOR (entry, report->kernels)
        complete_entry(arena, &changes, outcomes, entry);
}
