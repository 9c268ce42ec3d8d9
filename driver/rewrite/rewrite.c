#include "driver/rewrite/rewrite.h"

#include "checker/check.h"
#include "core/support/text.h"
#include "driver/rewrite/instantiations.h"
#include "driver/rewrite/representatives.h"
#include "matchers/tile_fills.h"
#include "rewriter/merge/gate.h"
#include "rewriter/source/assemble.h"
#include "rewriter/source/guards.h"
#include "transforms/cost/resources.h"
#include "transforms/dump.h"
#include "transforms/instance.h"
#include "transforms/outcome.h"
#include "transforms/plan/gate.h"

/* The instantiations of one kernel, from all units. */
typedef struct {
    const Unit *unit;
    const Kernel *kernel;
    const Kernel *whole; /* `kernel`, or the one that has it in `by_architecture` */
} Member;

typedef VEC(Member) Family;
typedef VEC(Family) Families;

static Families gather_families(Arena *arena, const RewriteOptions *options, Units units)
{
    Families families = {0};
    VEC_FOR (unit, units) {
        VEC_FOR (kernel, unit->kernels) {
            size_t i = 0;
            while (i < families.count &&
                   !span_same(families.items[i].items[0].kernel->function->name_span, kernel->function->name_span))
                i++;
            if (i == families.count)
                VEC_PUSH(arena, families, (Family){0});
            VEC_PUSH(arena, families.items[i], (Member){unit, kernel, kernel});
        }
    }
    Families selected = {0};
    VEC_FOR (family, families) {
        bool is_wanted = false;
        VEC_FOR (member, family) {
            const RewriteOptions own = options_of_unit(options, member.unit);
            is_wanted |= kernel_is_selected(&own, member.kernel);
        }
        if (is_wanted)
            VEC_PUSH(arena, selected, family);
    }
    return selected;
}

/* Units that hold one instantiation must guess alike, or they would not agree on its text. */
static void share_guesses(Instances instances)
{
    VEC_FOR (instance, instances) {
        VEC_FOR (other, instances) {
            const Kernel *mine = instance->subject.kernel, *theirs = other->subject.kernel;
            if (string_equal(mine->name, theirs->name) && theirs->launches.count) {
                instance->launches.guesses = other->launches.guesses;
                break;
            }
        }
    }
}

/* A kernel that both CUDA and HIP units hold is planned for both vendors. */
static const RewriteOptions *options_for(Arena *arena, const RewriteOptions *options, Family family)
{
    RewriteOptions *own = ARENA_NEW(arena, RewriteOptions);
    *own = options_of_unit(options, family.items[0].unit);
    own->targets = (Targets){0};
    VEC_FOR (member, family) {
        const RewriteOptions theirs = options_of_unit(options, member.unit);
        const Targets targets = targets_for(arena, &theirs, member.unit->is_hip);
        own->assume_no_alias &= theirs.assume_no_alias; /* a promise must cover every user of a header */
        own->assume_in_bounds &= theirs.assume_in_bounds;
        VEC_FOR (target, targets)
            VEC_ADD_ONCE(arena, own->targets, target);
    }
    return own;
}

static KernelReport *add_entry(Arena *arena, const Kernel *kernel, Report *report)
{
    KernelReport *entry = ARENA_NEW(arena, KernelReport);
    *entry = (KernelReport){.name = kernel->name, .span = kernel->function->name_span};
    VEC_PUSH(arena, report->kernels, entry);
    return entry;
}

/* A search for races can take longer than a plan. Past this many instantiations it is left for those that change. */
enum { ALWAYS_SEARCHED = 4 };

static bool has_race(Arena *arena, const RewriteOptions *options, const Instance *instance)
{
    return check_definite_hazards(arena, options, instance->subject.facts, &(KernelReport){0});
}

/* A template can have hundreds of instantiations and nothing to say about any. Their facts are then not kept. */
static bool report_if_idle(Arena *arena, const RewriteOptions *options, Family family, Report *report)
{
    bool is_idle = family.count > 1 && !options->dump;
    for (size_t i = 0; i < family.count && is_idle; i++) {
        const Member member = family.items[i];
        Arena scratch = {0};
        Instance *instance = NULL;
        is_idle = !instance_new(&scratch, options, member.unit, member.kernel, &instance) && !instance->copies.count &&
                  (i >= ALWAYS_SEARCHED || !has_race(&scratch, options, instance)) &&
                  !match_other_fills(&instance->subject, instance->copies).count;
        arena_release(&scratch);
    }
    for (size_t i = 0; i < family.count && is_idle; i++)
        add_entry(arena, family.items[i].kernel, report);
    return is_idle;
}

/* Searches for races in the first `searched` members, and in any other that the rewrite would change. */
static Merged merge_members(Arena *arena, const RewriteOptions *options, Family family, size_t searched, Report *report)
{
    const size_t first_entry = report->kernels.count;
    size_t first_unsearched = 0;
    Instances instances = {0};
    VEC(KernelReport *) reports = {0};
    Kernels refused = {0};
    VEC_FOR (member, family) {
        KernelReport *entry = add_entry(arena, member.kernel, report);
        dump_kernel(options, member.kernel);
        Instance *instance = NULL;
        const Reason *reason = instance_new(arena, options, member.unit, member.kernel, &instance);
        const bool is_searched = report->kernels.count - first_entry <= searched;
        if (!reason && is_searched && check_definite_hazards(arena, options, instance->subject.facts, entry))
            reason = refusal(arena, REASON_HAS_RACE, NULL, NULL, "left alone: it has a race");
        if (entry->hazards.count && member.kernel->is_probe) {
            entry->hazards.count = 0;
            reason = refusal(arena, REASON_NOT_INSTANTIATED, NULL, NULL,
                             "left alone: the template is never instantiated, and guessed arguments give it a race");
        }
        if (reason) {
            VEC_PUSH(arena, entry->reasons, *reason);
            if (reason->code != REASON_NOT_INSTANTIATED && !member.kernel->is_probe)
                VEC_PUSH(arena, refused, member.kernel);
            continue;
        }
        dump_instance(options, instance);
        VEC_PUSH(arena, instances, instance);
        VEC_PUSH(arena, reports, entry);
        first_unsearched += is_searched;
    }
    if (!instances.count)
        return (Merged){0};
    share_guesses(instances);
    resources_bound_registers(options, instances.items, instances.count);
    gate_compare_calls(instances.items, instances.count);
    const Merged merged = merge_instances(arena, options, instances, refused);
    for (size_t i = first_unsearched; i < instances.count; i++) {
        if (merged.attempts.items[i].is_included && has_race(arena, options, instances.items[i])) {
            report->kernels.count = first_entry;
            return merge_members(arena, options, family, family.count, report);
        }
    }
    for (size_t i = 0; i < merged.attempts.count; i++) {
        dump_plan(options, merged.attempts.items[i].plan);
        report_plan(merged.attempts.items[i].plan, merged.attempts.items[i].is_included, reports.items[i]);
    }
    return merged;
}

/* Adds a report for each member. The templates are empty if the family is left alone. */
static Merged merge_family(Arena *arena, const RewriteOptions *options, Family family, Report *report)
{
    return report_if_idle(arena, options, family, report)
               ? (Merged){0}
               : merge_members(arena, options, family, options->dump ? family.count : ALWAYS_SEARCHED, report);
}

/* `stands_for` gets, for each member, the place of its representative in the result. */
static Family choose_representatives(Arena *arena, Family family, size_t *stands_for)
{
    Family chosen = {0};
    ConstantSet *deciding = ARENA_ARRAY(arena, ConstantSet, family.count);
    for (size_t i = 0; i < family.count; i++) {
        const Member member = family.items[i];
        size_t at = 0;
        while (at < chosen.count && !(chosen.items[at].unit == member.unit &&
                                      represents(chosen.items[at].kernel, deciding[at], member.kernel)))
            at++;
        stands_for[i] = at;
        if (at < chosen.count)
            continue;
        Arena scratch = {0};
        const Facts *facts =
            member.kernel->body && i + 1 < family.count ? facts_gather_for_rewrite(&scratch, member.kernel) : NULL;
        deciding[at] = facts ? deciding_constants(facts) : CONSTANT_UNNAMED;
        arena_release(&scratch);
        VEC_PUSH(arena, chosen, member);
    }
    return chosen;
}

static const Attempt *attempt_for(const Merged *merged, const Kernel *kernel)
{
    for (size_t i = 0; i < merged->attempts.count; i++)
        if (merged->attempts.items[i].plan->subject->kernel == kernel && merged->attempts.items[i].is_included)
            return &merged->attempts.items[i];
    return NULL;
}

/* As merge_family, but each set of equivalent instantiations is analysed once. */
static Merged merge_representatives(Arena *arena, const RewriteOptions *options, Family family, Report *report)
{
    size_t *stands_for = ARENA_ARRAY(arena, size_t, family.count);
    const Family chosen = options->dump ? family : choose_representatives(arena, family, stands_for);
    if (chosen.count == family.count)
        return merge_family(arena, options, family, report);
    Report entries = {0};
    const Merged merged = merge_family(arena, options, chosen, &entries);
    /* An edit of a launch is made for one instantiation, and a gate may name more than the plan depends on. */
    bool serves_all = !merged.templates.elsewhere.count;
    for (size_t i = 0; i < family.count && serves_all; i++) {
        const Attempt *attempt = attempt_for(&merged, chosen.items[stands_for[i]].kernel);
        serves_all = !attempt || gate_admits(attempt->plan, family.items[i].kernel);
    }
    if (!serves_all)
        return merge_family(arena, options, family, report);
    for (size_t i = 0; i < family.count; i++) {
        KernelReport *entry = add_entry(arena, family.items[i].kernel, report);
        *entry = *entries.kernels.items[stands_for[i]];
        entry->name = family.items[i].kernel->name;
        /* Later steps edit and extend these lists for one instantiation. */
        entry->reasons.capacity = entry->reasons.count;
        entry->copies.capacity = entry->copies.count = 0;
        entry->copies.items = NULL;
        VEC_FOR (copy, entries.kernels.items[stands_for[i]]->copies) {
            VEC_PUSH(arena, entry->copies, copy);
            VEC_LAST(entry->copies).reasons.capacity = copy.reasons.count;
        }
    }
    return merged;
}

/* Empty unless some member varies by architecture and every case of it was read. */
static Family split_by_architecture(Arena *arena, Family family)
{
    Family split = {0};
    for (size_t i = 0; i < family.count; i++) {
        const Member member = family.items[i];
        if (!member.kernel->by_architecture.count)
            VEC_PUSH(arena, split, member);
        VEC_FOR (variant, member.kernel->by_architecture) {
            if (!variant || member.kernel->is_off)
                return (Family){0};
            VEC_PUSH(arena, split, (Member){member.unit, variant, member.kernel});
        }
    }
    return split.count > family.count ? split : (Family){0};
}

static const Code *gate_of(Arena *arena, const Attempt *attempt)
{
    const Plan *plan = attempt ? attempt->plan : NULL;
    return plan ? gate_condition(arena, (Plans){.items = &plan, .count = 1}, true) : NULL;
}

/* The gate does not test the architecture, so each must have the text, under the same condition. */
static bool architectures_agree(Arena *arena, Family split, const Merged *merged)
{
    for (size_t i = 1; i < split.count; i++)
        if (split.items[i].whole == split.items[i - 1].whole &&
            !code_equal(arena, gate_of(arena, attempt_for(merged, split.items[i].kernel)),
                        gate_of(arena, attempt_for(merged, split.items[i - 1].kernel)), false))
            return false;
    return true;
}

static size_t count_rewritten(const KernelReport *entry)
{
    size_t count = 0;
    VEC_FOR (copy, entry->copies)
        count += copy.rung != RUNG_NONE;
    return count;
}

/* One entry stands for all of a kernel's architectures, and one for all of a template's probes. */
static void add_entries(Arena *arena, Family family, Report entries, Report *report)
{
    KernelReport *best_probe = NULL;
    for (size_t i = 0; i < family.count; i++) {
        KernelReport *entry = entries.kernels.items[i];
        if (family.items[i].kernel->is_probe && (!best_probe || count_rewritten(entry) > count_rewritten(best_probe)))
            best_probe = entry;
    }
    if (best_probe)
        VEC_PUSH(arena, report->kernels, best_probe);
    for (size_t i = 0; i < family.count && !best_probe; i++)
        if (i == 0 || family.items[i].whole != family.items[i - 1].whole)
            VEC_PUSH(arena, report->kernels, entries.kernels.items[i]);
}

static int score_once_each(Family family, const Merged *merged)
{
    int score = 0;
    for (size_t i = 0; i < family.count; i++) {
        const Attempt *attempt = attempt_for(merged, family.items[i].kernel);
        if (attempt && (i == 0 || family.items[i].whole != family.items[i - 1].whole))
            score += plan_score(attempt->plan);
    }
    return score;
}

static bool tests_build(const Merged *merged)
{
    VEC_FOR (attempt, merged->attempts)
        if (attempt.is_included && attempt.plan->assumed.constants & build_conditions(attempt.plan->subject->kernel))
            return true;
    return false;
}

/* What #if hides is first taken as opaque, or ruled out. Reading it for each architecture may do better, or do as well
 * in more builds. */
static EditTemplates rewrite_family(Arena *arena, const RewriteOptions *options, Family family, Report *report)
{
    Report entries = {0}, split_entries = {0};
    const Family split = split_by_architecture(arena, family);
    const Merged merged = (split.count ? merge_family : merge_representatives)(arena, options, family, &entries);
    const Merged each = split.count ? merge_family(arena, options, split, &split_entries) : (Merged){0};
    const bool is_better = architectures_agree(arena, split, &each) &&
                           score_once_each(split, &each) + (each.score && tests_build(&merged)) > merged.score;
    add_entries(arena, is_better ? split : family, is_better ? split_entries : entries, report);
    return is_better ? each.templates : merged.templates;
}

void rewrite_units(Arena *arena, const RewriteOptions *options, Units units, Edits *edits, Report *report)
{
    Rewrites rewrites = {0};
    const Families families = gather_families(arena, options, units);
    VEC_FOR (family, families) {
        const EditTemplates templates = rewrite_family(arena, options_for(arena, options, family), family, report);
        VEC_PUSH(arena, rewrites, (Rewritten){family.items[0].unit, templates});
    }
    assemble(arena, units, rewrites, edits);
    add_guards(arena, units, edits);
}
