#include "checker/check.h"

#include "checker/assumptions.h"
#include "checker/describe.h"
#include "checker/divergence.h"
#include "checker/fix.h"
#include "checker/redundant.h"
#include "core/support/text.h"

static const Facts *as_built(Arena *arena, const Facts *facts)
{
    VEC_FOR (stmt, facts->kernel->statements)
        if (stmt->is_configured || (stmt->opaque && stmt->opaque->is_collective))
            return facts_gather_as_built(arena, facts->kernel);
    return facts;
}

static Shape requested_shape(const RewriteOptions *options)
{
    return (Shape){{options->block[0], options->block[1], options->block[2]}};
}

static const CheckedKernel *examine(Arena *arena, const RewriteOptions *options, const Facts *facts)
{
    return findings_gather(arena, as_built(arena, facts), requested_shape(options));
}

bool check_definite_hazards(Arena *arena, const RewriteOptions *options, const Facts *facts, KernelReport *report)
{
    if (!findings_may_be_definite(as_built(arena, facts), requested_shape(options)))
        return false;
    const size_t before = report->hazards.count;
    describe_findings(arena, examine(arena, options, facts), true, report);
    return report->hazards.count > before;
}

/* Why the kernel has no IR or no facts. */
static Reason obstacle(Arena *arena, const Kernel *kernel)
{
    static const ReasonCode codes[] = {[KERNEL_OK] = REASON_TOO_LARGE,
                                       [KERNEL_HAS_ERRORS] = REASON_PARSE_ERROR,
                                       [KERNEL_NOT_INSTANTIATED] = REASON_NOT_INSTANTIATED,
                                       [KERNEL_UNSUPPORTED] = REASON_UNSUPPORTED,
                                       [KERNEL_TOO_LARGE] = REASON_TOO_LARGE};
    const ReasonCode code = kernel->is_off ? REASON_TURNED_OFF : codes[kernel->problem];
    const char *why = kernel->problem_text && !kernel->is_off ? kernel->problem_text : reason_meaning(code);
    return (Reason){.code = code,
                    .message = string_format(arena, "'%s' is not checked: %s", kernel->name, why),
                    .note_span = kernel->problem_span,
                    .note = kernel->problem_span.file && !kernel->is_off ? "here" : NULL};
}

static void note_early_exit(Arena *arena, const Checked *checked)
{
    const Stmt *barrier, *jump = divergence_early_exit(checked->subject, &barrier);
    if (jump && jump->span.file)
        describe_note(arena, checked->report, KIND_BARRIER_AFTER_EXIT, stmt_source(barrier)->span,
                      string_format(arena, "some threads may return at line %u, and this barrier goes on without them",
                                    source_line(jump->span.file, jump->span.begin)));
}

static void check_kernel(Survey *survey, const RewriteOptions *options, const Unit *unit, const Kernel *kernel,
                         CheckResult *result)
{
    Arena *arena = survey->arena;
    const bool is_wanted = kernel_is_selected(options, kernel);
    if (kernel->body_as_built) {
        Kernel *built = ARENA_NEW(arena, Kernel);
        *built = *kernel;
        built->body = kernel->body_as_built;
        kernel = built;
    }
    const Facts *facts = is_wanted && kernel->body && !kernel->is_off ? facts_gather(arena, kernel) : NULL;
    if (!facts || kernel->body_as_built)
        VEC_PUSH(arena, survey->unanalysed, kernel->function);
    if (!is_wanted)
        return;
    KernelReport *report = ARENA_NEW(arena, KernelReport);
    *report = (KernelReport){.name = kernel->name, .span = kernel->function->name_span};
    VEC_PUSH(arena, result->report.kernels, report);
    if (!facts) {
        VEC_PUSH(arena, report->reasons, obstacle(arena, kernel));
        result->unanalysed += !kernel->is_off;
        return;
    }
    Checked *checked = ARENA_NEW(arena, Checked);
    *checked = (Checked){unit,   examine(arena, options, facts), facts,
                         report, schedule_empty(arena, kernel),  handoffs_find(facts)};
    VEC_PUSH(arena, survey->kernels, checked);
    describe_findings(arena, checked->subject, false, report);
    note_early_exit(arena, checked);
    const char *assumed = assumptions_describe(arena, checked->subject);
    if (assumed)
        describe_note(
            arena, report, KIND_ASSUMED_LAUNCH, report->span,
            string_format(arena, "checked only for %s; in other launches two threads may store to one place", assumed));
}

void check_units(Arena *arena, const CheckOptions *options, Units units, CheckResult *result)
{
    const RewriteOptions *rewrite = options->rewrite;
    Survey survey = {.arena = arena, .only_file = rewrite->only_file, .edits = &result->edits};
    VEC_FOR (unit, units) {
        RewriteOptions *own = ARENA_NEW(arena, RewriteOptions);
        *own = options_of_unit(rewrite, unit);
        VEC_FOR (kernel, unit->kernels)
            check_kernel(&survey, own, unit, kernel, result);
    }
    VEC_FOR (kernel, survey.kernels) {
        const Findings left = options->fix ? fix_kernel(&survey, kernel) : kernel->subject->findings;
        VEC_FOR (finding, left)
            ++*(finding->is_definite ? &result->definite : &result->possible);
    }
    redundant_find(&survey, rewrite->assume_no_alias, options->remove_redundant);
}
