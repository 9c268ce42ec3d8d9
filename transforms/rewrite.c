#include "transforms/rewrite.h"

#include "core/support/text.h"
#include "rewriter/source/assemble.h"
#include "rewriter/source/guards.h"
#include "transforms/dump.h"
#include "transforms/merge.h"
#include "transforms/outcome.h"
#include "transforms/resources.h"
#include "transforms/rungs/element.h"
#include "transforms/rungs/tma.h"

#include <fnmatch.h>
#include <string.h>

/* The instantiations of one kernel, from all units. */
typedef struct {
    const Unit *unit;
    const Kernel *kernel;
    const Kernel *whole; /* `kernel`, or the one that has it in `by_architecture` */
} Member;

typedef VEC(Member) Family;
typedef VEC(Family) Families;

RewriteOptions options_of_unit(const RewriteOptions *options, const Unit *unit)
{
    RewriteOptions merged = *options;
    VEC_FOR (entry, options->by_unit) {
        const RewriteOptions *own = entry.options;
        if (entry.unit->main_file != unit->main_file)
            continue;
        merged.targets = own->targets.count ? own->targets : merged.targets;
        merged.kernel_globs = merged.kernel_globs.count ? merged.kernel_globs : own->kernel_globs;
        merged.steering.stages = merged.steering.stages ? merged.steering.stages : own->steering.stages;
        merged.steering.layout = merged.steering.layout ? merged.steering.layout : own->steering.layout;
        for (size_t i = 0; i < COUNT_OF(merged.block); i++)
            merged.block[i] = merged.block[i] ? merged.block[i] : own->block[i];
        merged.all |= own->all;
        merged.data_tiling |= own->data_tiling;
        merged.assume_no_alias |= own->assume_no_alias;
        merged.queries_allocations |= own->queries_allocations;
    }
    return merged;
}

Targets targets_for(Arena *arena, const RewriteOptions *options, bool is_hip)
{
    const GpuVendor vendor = is_hip ? VENDOR_AMD : VENDOR_NVIDIA;
    Targets targets = {0};
    VEC_FOR (target, options->targets)
        if (target->vendor == vendor)
            VEC_PUSH(arena, targets, target);
    if (!targets.count)
        VEC_PUSH(arena, targets, target_default(vendor));
    return targets;
}

const Target *targets_first(Targets targets)
{
    VEC_FOR (target, targets)
        if (target_has_async_copy(target))
            return target;
    return targets.items[0];
}

bool targets_have(const RewriteOptions *options, GpuVendor vendor)
{
    VEC_FOR (target, options->targets)
        if (target->vendor == vendor)
            return true;
    return false;
}

bool targets_copy_by(const RewriteOptions *options, CopyMechanism mechanism)
{
    VEC_FOR (target, options->targets)
        if (target->mechanism == mechanism)
            return true;
    return false;
}

bool kernel_is_selected(const RewriteOptions *options, const Kernel *kernel)
{
    VEC_FOR (glob, options->kernel_globs)
        if (!fnmatch(glob, kernel->function->name, 0) || !fnmatch(glob, kernel->name, 0))
            return true;
    return !options->kernel_globs.count;
}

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

static const Reason *check_kernel(Arena *arena, const RewriteOptions *options, const Kernel *kernel)
{
    static const ReasonCode codes[] = {[KERNEL_HAS_ERRORS] = REASON_PARSE_ERROR,
                                       [KERNEL_NOT_INSTANTIATED] = REASON_NOT_INSTANTIATED,
                                       [KERNEL_UNSUPPORTED] = REASON_UNSUPPORTED,
                                       [KERNEL_TOO_LARGE] = REASON_TOO_LARGE};
    VEC_FOR (rejected, options->rejected)
        if (span_same(rejected, kernel->function->name_span))
            return refusal(arena, REASON_NOT_EDITABLE, NULL, NULL, "left alone: its rewrite failed the second parse");
    if (kernel->is_off)
        return refusal(arena, REASON_TURNED_OFF, NULL, NULL, "left alone: a comment turns copylift off");
    if (kernel->problem != KERNEL_OK) {
        const Stmt place = {.span = kernel->problem_span};
        const char *why = kernel->problem_text ? kernel->problem_text : reason_meaning(codes[kernel->problem]);
        const bool is_conditional = kernel->problem == KERNEL_UNSUPPORTED && strstr(why, "#if");
        return refusal(arena, codes[kernel->problem], &place,
                       is_conditional ? "here; --pin MACRO fixes a condition to this build's value" : "here",
                       "left alone: %s", why);
    }
    bool is_async = kernel->uses_copylift;
    VEC_FOR (stmt, kernel->statements)
        is_async |= stmt->kind == STMT_ASYNC;
    return is_async ? refusal(arena, REASON_ALREADY_ASYNC, NULL, NULL, "left alone: it already copies asynchronously")
                    : NULL;
}

static Instance *instance_new(Arena *arena, const RewriteOptions *options, Member member)
{
    const Facts *facts = facts_gather_for_rewrite(arena, member.kernel);
    if (!facts)
        return NULL;
    Instance *instance = ARENA_NEW(arena, Instance);
    const Shape requested = {{options->block[0], options->block[1], options->block[2]}};
    instance->launches = launches_of_kernel(arena, facts, requested);
    Aliasing aliasing = {.kernel = member.kernel,
                         .parameters_are_distinct =
                             options->assume_no_alias || member.unit->kernel_pointers_are_restrict};
    instance->subject = (Subject){arena, member.unit, member.kernel, facts, aliasing};
    instance->copies = match_copies(&instance->subject);
    prefer_accessors(&instance->subject, instance->copies);
    if (options_have_engine(options))
        match_write_backs(&instance->subject, &instance->copies);
    return instance;
}

/* Units that hold one instantiation must guess alike, or they would not agree on its text. */
static void share_guesses(Instances instances)
{
    VEC_FOR (instance, instances) {
        VEC_FOR (other, instances) {
            const Kernel *mine = instance->subject.kernel, *theirs = other->subject.kernel;
            if (string_equal(mine->name, theirs->name) && theirs->launches.count) {
                ((Instance *)instance)->launches.guesses = other->launches.guesses;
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
        VEC_FOR (target, targets)
            VEC_ADD_ONCE(arena, own->targets, target);
    }
    return own;
}

/* Stores and copies are compared in pairs. */
static const Reason *check_limits(Arena *arena, const Instance *instance)
{
    enum { MOST_COPIES = 256, MOST_WRITES = 2048 };
    if (!instance)
        return refusal(arena, REASON_TOO_LARGE, NULL, NULL, "left alone: its loops are nested too deeply");
    size_t writes = 0;
    VEC_FOR (stmt, instance->subject.kernel->statements)
        VEC_FOR (access, facts_of(instance->subject.facts, stmt)->accesses)
            writes += access->writes && access->spaces & (SPACE_GLOBAL | SPACE_SHARED);
    if (instance->copies.count > MOST_COPIES)
        return refusal(arena, REASON_TOO_LARGE, NULL, NULL, "left alone: it has more than %d copies", MOST_COPIES);
    return writes > MOST_WRITES
               ? refusal(arena, REASON_TOO_LARGE, NULL, NULL, "left alone: it has more than %d stores", MOST_WRITES)
               : NULL;
}

static KernelReport *add_entry(Arena *arena, const Kernel *kernel, Report *report)
{
    KernelReport *entry = ARENA_NEW(arena, KernelReport);
    *entry = (KernelReport){.name = kernel->name, .span = kernel->function->name_span};
    VEC_PUSH(arena, report->kernels, entry);
    return entry;
}

/* A template can have hundreds of instantiations and nothing to say about any. Their facts are then not kept. */
static bool report_if_idle(Arena *arena, const RewriteOptions *options, Family family, Report *report)
{
    bool is_idle = family.count > 1 && !options->dump;
    for (size_t i = 0; i < family.count && is_idle; i++) {
        const Member member = family.items[i];
        Arena scratch = {0};
        const Instance *instance =
            check_kernel(&scratch, options, member.kernel) ? NULL : instance_new(&scratch, options, member);
        is_idle = instance && !instance->copies.count && !check_limits(&scratch, instance) &&
                  !options->find_races(&scratch, options, instance->subject.facts, &(KernelReport){0});
        VEC_FOR (stmt, member.kernel->statements)
            is_idle = is_idle && !memcpy_target(&instance->subject, stmt);
        arena_release(&scratch);
    }
    for (size_t i = 0; i < family.count && is_idle; i++)
        add_entry(arena, family.items[i].kernel, report);
    return is_idle;
}

/* Adds a report for each member. The drafts are empty if the family is left alone. */
static Merged merge_family(Arena *arena, const RewriteOptions *options, Family family, Report *report)
{
    if (report_if_idle(arena, options, family, report))
        return (Merged){0};
    Instances instances = {0};
    VEC(KernelReport *) reports = {0};
    bool is_refused = false;
    VEC_FOR (member, family) {
        KernelReport *entry = add_entry(arena, member.kernel, report);
        dump_kernel(options, member.kernel);
        const Reason *reason = check_kernel(arena, options, member.kernel);
        const Instance *instance = reason ? NULL : instance_new(arena, options, member);
        reason = reason ? reason : check_limits(arena, instance);
        if (instance && !reason && options->find_races(arena, options, instance->subject.facts, entry))
            reason = refusal(arena, REASON_HAS_RACE, NULL, NULL, "left alone: it has a race");
        if (entry->hazards.count && member.kernel->is_probe) {
            entry->hazards.count = 0;
            reason = refusal(arena, REASON_NOT_INSTANTIATED, NULL, NULL,
                             "left alone: the template is never instantiated, and guessed arguments give it a race");
        }
        if (reason) {
            VEC_PUSH(arena, entry->reasons, *reason);
            is_refused |= reason->code != REASON_NOT_INSTANTIATED && !member.kernel->is_probe;
            continue;
        }
        dump_instance(options, instance);
        VEC_PUSH(arena, instances, instance);
        VEC_PUSH(arena, reports, entry);
    }
    if (is_refused || !instances.count) {
        VEC_FOR (entry, reports)
            VEC_PUSH(arena, entry->reasons,
                     *refusal(arena, REASON_OTHER_INSTANTIATION, NULL, NULL,
                              "left alone: another instantiation could not be analysed"));
        return (Merged){0};
    }
    share_guesses(instances);
    resources_bound_registers(options, (Instance *const *)instances.items, instances.count);
    const Merged merged = merge_instances(arena, options, instances);
    for (size_t i = 0; i < merged.attempts.count; i++) {
        dump_plan(options, &merged.attempts.items[i].plan);
        report_attempt(&merged.attempts.items[i], reports.items[i]);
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

static const Attempt *attempt_for(const Merged *merged, const Kernel *kernel)
{
    for (size_t i = 0; i < merged->attempts.count; i++)
        if (merged->attempts.items[i].plan.subject->kernel == kernel && merged->attempts.items[i].is_included)
            return &merged->attempts.items[i];
    return NULL;
}

static const char *gate_of(Arena *arena, const Attempt *attempt)
{
    const Plan *plan = attempt ? &attempt->plan : NULL;
    return plan ? gate_text(arena, (Plans){.items = &plan, .count = 1}, " ") : "";
}

/* The gate does not test the architecture, so each must have the text, under the same condition. */
static bool architectures_agree(Arena *arena, Family split, const Merged *merged)
{
    for (size_t i = 1; i < split.count; i++)
        if (split.items[i].whole == split.items[i - 1].whole &&
            !string_equal(gate_of(arena, attempt_for(merged, split.items[i].kernel)),
                          gate_of(arena, attempt_for(merged, split.items[i - 1].kernel))))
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
            score += plan_score(&attempt->plan);
    }
    return score;
}

/* What #if hides is first taken as opaque. Reading it for each architecture may do better. */
static Drafts rewrite_family(Arena *arena, const RewriteOptions *options, Family family, Report *report)
{
    Report entries = {0}, split_entries = {0};
    const Merged merged = merge_family(arena, options, family, &entries);
    const Family split = split_by_architecture(arena, family);
    const Merged each = split.count ? merge_family(arena, options, split, &split_entries) : (Merged){0};
    const bool is_better = architectures_agree(arena, split, &each) && score_once_each(split, &each) > merged.score;
    add_entries(arena, is_better ? split : family, is_better ? split_entries : entries, report);
    return is_better ? each.drafts : merged.drafts;
}

void rewrite_units(Arena *arena, const RewriteOptions *options, Units units, Edits *edits, Report *report)
{
    Rewrites rewrites = {0};
    const Families families = gather_families(arena, options, units);
    VEC_FOR (family, families) {
        const Drafts drafts = rewrite_family(arena, options_for(arena, options, family), family, report);
        VEC_PUSH(arena, rewrites, (Rewritten){family.items[0].unit, drafts});
    }
    assemble(arena, options, units, rewrites, edits);
    add_guards(arena, units, edits);
}
