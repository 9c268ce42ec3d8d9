/* Each round compiles one version of the program, in which every kernel that is still undecided takes its next plan. */
#include "driver/cli/tune.h"

#include "driver/cli/candidates.h"
#include "driver/cli/deliver.h"
#include "driver/cli/interactive.h"
#include "rewriter/source/lines.h"

#include <string.h>

/* A plan replaces the original, or a plan that promised more, only if it takes at most this share of its time. */
#define CLEAR_WIN 0.99

typedef struct {
    Steering steering;
    const char *version;
    const char *figures;
    bool compiles, spills, loses_block;
    int original_blocks; /* the fewest, over the targets and instantiations */
    double microseconds; /* of all the program's launches; 0 if it was not timed, or its results differ */
} Trial;

typedef struct {
    Contest contest;
    size_t next; /* of its candidates */
    VEC(Trial) trials;
    bool is_decided, is_compiled;
} Search;

typedef VEC(Search) Searches;

static bool is_sound(Trial trial)
{
    return trial.compiles && !trial.spills && !trial.loses_block;
}

static bool is_pending(const Search *search)
{
    return !search->is_decided && search->next < search->contest.candidates.count;
}

static const char *plan_name(Arena *arena, Steering steering)
{
    const char *words = steering_text(arena, steering);
    return *words ? words : "the default plan";
}

/* ---- What the compiler says ---- */

/* Overloads are not told apart, so each answers for its namesakes too. */
static bool is_entry_of(const Workbench *bench, const Search *search, size_t unit, const Entry *entry)
{
    const Kernel *kernel = workbench_kernel_of(bench, unit, entry), *own = search->contest.members.items[0].kernel;
    return kernel && string_equal(kernel->function->name, own->function->name) &&
           string_equal(kernel->scope, own->scope);
}

static void judge(Arena *arena, const Workbench *bench, Builds builds, const Report *report, Search *search,
                  Trial *trial)
{
    for (size_t i = 0; i < builds.count; i++) {
        const Build *build = &bench->originals.items[i];
        VEC_FOR (original, build->compiled.entries) {
            if (!is_entry_of(bench, search, build->unit, &original))
                continue;
            const Occupancy before = workbench_occupancy(bench, bench->originals, i, &original, NULL),
                            after = workbench_occupancy(bench, builds, i, &original, report);
            if (!after.entry)
                continue;
            search->is_compiled = true;
            if (!trial->original_blocks || before.blocks < trial->original_blocks)
                trial->original_blocks = before.blocks;
            const bool was_sound = is_sound(*trial);
            trial->spills |= after.entry->spill_bytes > original.spill_bytes;
            trial->loses_block |= after.blocks < before.blocks;
            if (trial->figures && is_sound(*trial) == was_sound)
                continue;
            trial->figures =
                string_format(arena, "on %s, registers %d -> %d, spilled bytes %d -> %d, resident blocks %d -> %d",
                              build->target->name, original.registers, after.entry->registers, original.spill_bytes,
                              after.entry->spill_bytes, before.blocks, after.blocks);
        }
    }
}

/* The same plan under __launch_bounds__ comes next, if the kernel can be given them. */
static void retry_with_bounds(Arena *arena, const Project *project, Search *search, Trial trial)
{
    Candidate *tried = &search->contest.candidates.items[search->next - 1];
    if (!trial.loses_block || trial.spills || trial.steering.blocks)
        return;
    trial.steering.blocks = trial.original_blocks;
    contest_steer(&search->contest, &trial.steering);
    const Candidate bounded = contest_describe(arena, &search->contest, trial.steering,
                                               lift_one_kernel(arena, project, search->contest.function->name_span));
    if (bounded.text && bounded.text != tried->text) {
        *tried = bounded;
        search->next--;
    }
}

static bool run_round(Arena *arena, Workbench *bench, Searches searches, const char *name, Bundle *bundle)
{
    VEC_FOR (search, searches)
        contest_steer(&search.contest,
                      is_pending(&search) ? &search.contest.candidates.items[search.next].steering : NULL);
    const Lifted *lifted = lift_unchecked(arena, &bench->project);
    Changes changes;
    Builds builds = {0};
    Version *version = ARENA_NEW(arena, Version);
    bool compiles = lifted && changes_from_edits(arena, &lifted->edits, &changes);
    if (compiles) {
        *version = version_changed(arena, &bench->original, name, &changes);
        if (!workbench_compile(arena, bench, version, &changes, &builds))
            return false;
        compiles = !builds_errors(builds);
    }
    if (compiles)
        VEC_PUSH(arena, bundle->versions, version);
    for (Search *search = searches.items; search < searches.items + searches.count; search++) {
        if (!is_pending(search))
            continue;
        Trial trial = {search->contest.candidates.items[search->next++].steering, name, .compiles = compiles};
        if (compiles)
            judge(arena, bench, builds, &lifted->report, search, &trial);
        VEC_PUSH(arena, search->trials, trial);
        search->is_decided = compiles && (!search->is_compiled || (!bench->gpu && is_sound(trial)));
        retry_with_bounds(arena, &bench->project, search, trial);
    }
    return true;
}

/* ---- What the clock says ---- */

static double total_time(Arena *arena, const Workbench *bench, const Search *search, Timings timings,
                         const char *version, Steering steering)
{
    double total = 0;
    VEC_FOR (timing, timings.timings) {
        bool is_own = false;
        for (size_t unit = 0; unit < bench->project.units.count && string_equal(timing.version, version); unit++)
            is_own |= is_entry_of(bench, search, unit, &timing.kernel);
        if (is_own && (timing.results == RESULTS_DIFFER || timing.results == RESULTS_MISSING)) {
            diagnose(LEVEL_WARNING, search->contest.function->name_span,
                     "with %s, launch %d %s; that plan is not taken", plan_name(arena, steering), timing.launch,
                     timing.results == RESULTS_DIFFER ? "writes other results" : "did not run");
            return 0;
        }
        total += is_own ? timing.microseconds * timing.launches_like_it : 0;
    }
    return total;
}

/* ---- The choice ---- */

/* NULL stands for the original. */
static const Trial *choose(const Search *search, double original_microseconds)
{
    const Trial *best = NULL;
    for (const Trial *trial = search->trials.items; trial < search->trials.items + search->trials.count; trial++) {
        const double to_beat = best ? best->microseconds : original_microseconds;
        if (to_beat > 0 ? trial->microseconds > 0 && trial->microseconds <= CLEAR_WIN * to_beat
                        : !best && is_sound(*trial))
            best = trial;
    }
    return best;
}

static void explain(Arena *arena, const Search *search, const Trial *best, double original_microseconds)
{
    const Span name = search->contest.function->name_span;
    diagnose(LEVEL_REMARK, name, "tuned '%s' %s: %s", span_text(arena, name),
             original_microseconds > 0 ? "by time" : "by static figures",
             best ? plan_name(arena, best->steering) : "the original stays");
    if (original_microseconds > 0)
        diagnose(LEVEL_NOTE, name, "the original: %.1f us", original_microseconds);
    VEC_FOR (trial, search->trials)
        diagnose(LEVEL_NOTE, name, "%s: %s%s", plan_name(arena, trial.steering),
                 trial.microseconds > 0 ? string_format(arena, "%.1f us; ", trial.microseconds) : "",
                 trial.figures ? trial.figures : "it does not compile");
}

static void save(Arena *arena, const Function *function, const char *words, Edits *comments)
{
    const Span start = {function->span.file, function->span.begin, function->span.begin, true};
    if (!span_editable(function->span)) {
        diagnose(LEVEL_WARNING, function->name_span, "no comment can be put on a kernel that a macro defines");
        return;
    }
    const Page page = page_new(arena, function);
    const char *indentation = lines_indentation(arena, function->span);
    const bool starts_line = start.begin - source_line_start(start.file, start.begin) == strlen(indentation);
    VEC_PUSH(arena, *comments,
             (Edit){start, starts_line ? string_format(arena, "// copylift: %s%s%s", words, page.newline, indentation)
                                       : string_format(arena, "/* copylift: %s */ ", words)});
}

static void settle(Arena *arena, Workbench *bench, Search *search, Timings timings, Edits *comments)
{
    const Function *function = search->contest.function;
    contest_steer(&search->contest, &(Steering){0});
    /* A template that nothing instantiates has no code to judge. */
    if (!search->trials.count || (!search->is_compiled && VEC_LAST(search->trials).compiles))
        return;
    const double original = total_time(arena, bench, search, timings, bench->original.name, (Steering){0});
    for (Trial *trial = search->trials.items; trial < search->trials.items + search->trials.count; trial++)
        trial->microseconds = total_time(arena, bench, search, timings, trial->version, trial->steering);
    const Trial *best = choose(search, original);
    if (!bench->options.quiet)
        explain(arena, search, best, original);
    if (best)
        contest_steer(&search->contest, &best->steering);
    else
        lift_turn_off(arena, &bench->project,
                      (LeftOut){function->name_span, original > 0 ? "--tune timed no plan that is faster"
                                                                  : "--tune found that every plan spills or costs a "
                                                                    "resident block"});
    const char *words = best ? steering_text(arena, best->steering) : "off";
    if (*words && bench->options.saves_tuning)
        save(arena, function, words, comments);
}

bool tune_project(Arena *arena, Workbench *bench, Edits *comments)
{
    Searches searches = {0};
    const Contests contests = candidates_list(arena, &bench->project, bench->gpu != NULL);
    VEC_FOR (contest, contests)
        VEC_PUSH(arena, searches, (Search){.contest = contest});
    Bundle bundle = workbench_bundle(arena, bench);
    for (int round = 1;; round++) {
        bool goes_on = false;
        VEC_FOR (search, searches)
            goes_on |= is_pending(&search);
        if (!goes_on)
            break;
        if (!run_round(arena, bench, searches, string_format(arena, "plan-%d", round), &bundle))
            return false;
    }
    Timings timings = {0};
    if (bench->gpu && bundle.versions.count > 1 && !workbench_time(arena, bench, &bundle, &timings))
        return false;
    if (!bench->gpu && !bench->options.quiet && bundle.versions.count > 1)
        diagnose(LEVEL_REMARK, (Span){0}, "no time was measured: %s", bench->why_static);
    for (size_t i = 0; i < searches.count; i++)
        settle(arena, bench, &searches.items[i], timings, comments);
    return true;
}

int tune_and_rewrite(Arena *arena, const Options *options)
{
    Workbench bench;
    Lifted lifted = {0};
    const bool is_tuned = workbench_open(arena, options, &bench) && tune_project(arena, &bench, &lifted.edits);
    workbench_close(&bench);
    if (!is_tuned)
        return EXIT_BAD_INPUT;
    if (options->interactive && !options->saves_tuning)
        interactive_choose(arena, &bench.project);
    if (!options->saves_tuning && !lift_project(arena, &bench.options, &bench.project, &lifted))
        return EXIT_BAD_INPUT;
    bench.options.quiet |= options->saves_tuning; /* a summary would count no rewrites */
    return deliver(arena, &bench.options, &bench.project, &lifted.edits, &lifted.report);
}
