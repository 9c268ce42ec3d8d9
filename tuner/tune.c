#include "tuner/tune.h"

#include "core/support/diagnostics.h"
#include "rewriter/source/editor.h"

#include <string.h>

/* A plan replaces the original, or a plan that promised more, only if it takes at most this share of its time. */
#define CLEAR_WIN 0.99

static const char *plan_name(Arena *arena, UserHints hints)
{
    const char *words = hints_text(arena, hints);
    return *words ? words : "the default plan";
}

/* ---- The choice ---- */

static double total_time(Arena *arena, const Workbench *bench, const Search *search, Timings timings,
                         const char *version, UserHints hints)
{
    double total = 0;
    VEC_FOR (timing, timings.timings) {
        bool is_own = false;
        for (size_t i = 0; i < bench->units.count && string_equal(timing.version, version); i++)
            is_own |= entry_is_of(bench, &search->contest, bench->units.items[i].unit, &timing.kernel);
        if (is_own && (timing.results == RESULTS_DIFFER || timing.results == RESULTS_MISSING)) {
            diagnose(LEVEL_WARNING, search->contest.function->name_span,
                     "with %s, launch %d %s; that plan is not taken", plan_name(arena, hints), timing.launch,
                     timing.results == RESULTS_DIFFER ? "writes other results" : "did not run");
            return 0;
        }
        total += is_own ? timing.microseconds * timing.launches_like_it : 0;
    }
    return total;
}

static bool is_faster(const Trial *trial, const Trial *best, double original_microseconds)
{
    return trial->microseconds > 0 &&
           trial->microseconds <= CLEAR_WIN * (best ? best->microseconds : original_microseconds);
}

/* A search ends at the first plan that will do, so only that plan's variants compete with it. */
static bool looks_better(const Search *search, const Trial *trial, const Trial *best)
{
    /* Only a clock may choose a promotion that nobody asked for. */
    if (trial->finding.verdict > search->tolerated || trial->plan.hints.promoted)
        return false;
    if (!best || trial->finding.verdict < best->finding.verdict)
        return true;
    const bool does_more = trial->plan.stages > best->plan.stages || trial->plan.hints.layout > best->plan.hints.layout;
    return does_more && trial->finding.most_blocks >= best->finding.most_blocks;
}

static Strings explain(Arena *arena, const Decision *decision, double original_microseconds)
{
    Strings lines = {0};
    VEC_PUSH(arena, lines,
             string_format(arena, "tuned '%s' %s: %s", span_text(arena, decision->function->name_span),
                           decision->decider == DECIDED_BY_CLOCK ? "by time" : "by static figures",
                           decision->best ? plan_name(arena, decision->best->plan.hints) : "the original stays"));
    if (decision->decider == DECIDED_BY_CLOCK)
        VEC_PUSH(arena, lines, string_format(arena, "the original: %.1f us", original_microseconds));
    VEC_FOR (trial, decision->search->trials)
        VEC_PUSH(
            arena, lines,
            string_format(arena, "%s: %s%s%s", plan_name(arena, trial.plan.hints),
                          trial.microseconds > 0 ? string_format(arena, "%.1f us; ", trial.microseconds) : "",
                          trial.finding.figures,
                          trial.finding.verdict == VERDICT_LOSES_UNROLLING ? "; the loop is no longer unrolled" : ""));
    return lines;
}

static Decision decide(Arena *arena, const Tuner *tuner, Search *search, Timings timings)
{
    const Workbench *bench = tuner->bench;
    const double original = total_time(arena, bench, search, timings, bench->original.name, (UserHints){0});
    Decision decision = {.function = search->contest.function,
                         .decider = original > 0 ? DECIDED_BY_CLOCK : DECIDED_BY_COMPILER,
                         .choice = "off",
                         .search = search};
    for (Trial *trial = search->trials.items; trial < search->trials.items + search->trials.count; trial++) {
        trial->microseconds = total_time(arena, bench, search, timings, trial->version, trial->plan.hints);
        if (original > 0 ? is_faster(trial, decision.best, original) : looks_better(search, trial, decision.best))
            decision.best = trial;
    }
    const Trial *best = decision.best;
    decision.remarks = explain(arena, &decision, original);
    decision.hints = best ? best->plan.hints : (UserHints){0};
    /* A kernel that the default leaves alone keeps the reasons for that. */
    if (!best && !search->usual.text) {
        decision.choice = "";
        return decision;
    }
    contest_set_hints(&search->contest, best ? &best->plan.hints : NULL);
    if (best)
        decision.choice = hints_text(arena, best->plan.hints);
    else
        decision.why_off = original > 0 ? "no plan was timed as faster"
                                        : string_format(arena, "as compiled, its rewrite %s",
                                                        verdict_text(search->trials.items[0].finding.verdict));
    return decision;
}

bool tune(Arena *arena, const Tuner *tuner, Units units, Rewritten usual, Decisions *decisions)
{
    Workbench *bench = tuner->bench;
    Searches searches = {0};
    Bundle bundle = workbench_bundle(arena, bench);
    Timings timings = {0};
    const bool is_done =
        searches_run(arena, tuner, contests_gather(arena, bench->rewrite, units), usual, &searches, &bundle) &&
        (tuner->effort != EFFORT_TIMED || bundle.versions.count == 1 ||
         workbench_time(arena, bench, &bundle, &timings));
    for (size_t i = 0; i < searches.count; i++) {
        Search *search = &searches.items[i];
        contest_set_hints(&search->contest, &(UserHints){0});
        if (is_done && search->trials.count)
            VEC_PUSH(arena, *decisions, decide(arena, tuner, search, timings));
    }
    return is_done;
}

bool decisions_change_plans(Decisions decisions)
{
    VEC_FOR (decision, decisions)
        if (*decision.choice)
            return true;
    return false;
}

/* ---- Telling ---- */

void decisions_explain(Decisions decisions, bool all)
{
    VEC_FOR (decision, decisions)
        for (size_t i = 0; i < decision.remarks.count && (all || *decision.choice); i++)
            diagnose(i ? LEVEL_NOTE : LEVEL_REMARK, decision.function->name_span, "%s", decision.remarks.items[i]);
}

static void add_figures(Arena *arena, const Decision *decision, KernelReport *kernel)
{
    const Trial *shown = decision->best ? decision->best : &decision->search->trials.items[0];
    VEC_FOR (measurement, shown->finding.measurements) {
        bool is_new = measurement.compiled.before.is_known && string_equal(measurement.kernel->name, kernel->name);
        VEC_FOR (known, kernel->tuning.compiled)
            is_new &= !string_equal(known.target, measurement.compiled.target);
        if (!decision->best)
            measurement.compiled.after = measurement.compiled.before;
        if (is_new)
            VEC_PUSH(arena, kernel->tuning.compiled, measurement.compiled);
    }
}

void decisions_report(Arena *arena, Decisions decisions, Report *report)
{
    VEC_FOR (decision, decisions) {
        VEC_FOR (kernel, report->kernels) {
            if (!span_same(kernel->span, decision.function->name_span))
                continue;
            kernel->tuning = (TuningReport){.decider = decision.decider, .choice = decision.choice};
            if (decision.search)
                add_figures(arena, &decision, kernel);
            if (!decision.why_off)
                continue;
            kernel->reasons = (Reasons){0};
            kernel->copies.count = 0;
            VEC_PUSH(arena, kernel->reasons,
                     (Reason){.code = REASON_NO_GAIN,
                              .hint = "--no-tune keeps the plan that the static rules chose",
                              .message = string_format(arena, "left alone: %s", decision.why_off)});
        }
    }
}

static void save(Arena *arena, const Function *function, const char *words, Edits *comments)
{
    const Span start = {function->span.file, function->span.begin, function->span.begin, true};
    if (!span_editable(function->span)) {
        diagnose(LEVEL_WARNING, function->name_span, "no comment can be put on a kernel that a macro defines");
        return;
    }
    const char *indentation = indentation_of(arena, function->span);
    const bool starts_line = start.begin - source_line_start(start.file, start.begin) == strlen(indentation);
    VEC_PUSH(arena, *comments,
             (Edit){start, starts_line ? string_format(arena, "// copylift: %s\n%s", words, indentation)
                                       : string_format(arena, "/* copylift: %s */ ", words)});
}

Edits decisions_save(Arena *arena, Decisions decisions)
{
    Edits comments = {0};
    VEC_FOR (decision, decisions) {
        const Trial *best = decision.best;
        UserHints hints = decision.hints;
        /* The clock may choose a plan that a later run would overrule by its registers, unless it is named. */
        if (best && decision.decider == DECIDED_BY_CLOCK && best->finding.verdict != VERDICT_SOUND && !hints.rung &&
            !hints.blocks && !hints.stages)
            hints.stages = best->plan.stages ? best->plan.stages : 1;
        const char *words = best ? hints_text(arena, hints) : decision.choice;
        if (*words)
            save(arena, decision.function, words, &comments);
    }
    return comments;
}
