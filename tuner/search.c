#include "tuner/search.h"

#include "core/support/diagnostics.h"

typedef struct {
    Search *search;
    Candidate plan;
} Entrant;

typedef struct {
    VEC(Entrant) entrants;
    Rewritten rewritten;
    Version *version;
    Builds builds;
} Round;

static bool holds(const Unit *unit, const Contest *contest)
{
    VEC_FOR (kernel, unit->kernels)
        if (span_same(kernel->function->name_span, contest->function->name_span))
            return true;
    return false;
}

static Search start_search(Arena *arena, const Tuner *tuner, Contest contest, Rewritten usual)
{
    const Workbench *bench = tuner->bench;
    Search search = {.contest = contest, .usual = contest_describe(arena, &contest, (UserHints){0}, usual)};
    search.is_dictated = tuner->effort == EFFORT_DEFAULT && contest_is_dictated(&contest);
    search.tolerated = search.is_dictated ? VERDICT_SPILLS : VERDICT_REPAYS_BLOCKS;
    search.usual.guesses_registers &= !search.is_dictated;
    if (tuner->effort == EFFORT_DEFAULT && !search.usual.text && !search.usual.guesses_registers)
        return search;
    for (size_t i = 0; i < bench->originals.count; i++)
        if (holds(bench->originals.items[i].unit->unit, &contest))
            VEC_PUSH(arena, search.builds, i);
    if (search.builds.count)
        search.plans = candidates_list(arena, &contest.options, tuner->effort, search.usual);
    return search;
}

static bool is_pending(const Tuner *tuner, const Search *search)
{
    if (search->is_given_up || search->next == search->plans.count)
        return false;
    VEC_FOR (trial, search->trials)
        if (tuner->effort != EFFORT_TIMED && !search->follow_ups && trial.finding.verdict <= search->tolerated)
            return false;
    return true;
}

static void pass_plan(Search *search)
{
    search->next++;
    search->follow_ups -= search->follow_ups > 0;
}

static void follow_up(Arena *arena, Search *search, UserHints hints)
{
    VEC_PUSH(arena, search->plans, hints);
    for (size_t i = search->plans.count - 1; i > search->next; i--)
        search->plans.items[i] = search->plans.items[i - 1];
    search->plans.items[search->next] = hints;
    search->follow_ups++;
}

static bool is_worth_compiling(const Tuner *tuner, const Search *search, Candidate plan)
{
    VEC_FOR (trial, search->trials)
        if (trial.plan.text == plan.text)
            return false;
    return plan.text && (tuner->effort == EFFORT_TIMED || !candidate_needs_clock(plan, search->usual));
}

/* Plans each pending kernel's next candidate. Returns false if one of them is not worth compiling, and passes it. */
static bool plan_round(Arena *arena, const Tuner *tuner, Searches searches, Rewritten usual, Round *round)
{
    bool has_loner = false, is_usual = true, is_ready = true;
    *round = (Round){0};
    for (Search *search = searches.items; search && search < searches.items + searches.count; search++) {
        const bool enters = is_pending(tuner, search) && !(search->goes_alone && has_loner);
        contest_set_hints(&search->contest, enters ? &search->plans.items[search->next] : NULL);
        if (!enters)
            continue;
        VEC_PUSH(arena, round->entrants, (Entrant){.search = search});
        has_loner |= search->goes_alone;
        is_usual &= !search->goes_alone && !*hints_text(arena, search->plans.items[search->next]);
    }
    round->rewritten = is_usual ? usual : tuner->rewrite(arena, tuner->project);
    for (size_t i = 0; i < round->entrants.count; i++) {
        Search *search = round->entrants.items[i].search;
        const Candidate plan =
            contest_describe(arena, &search->contest, search->plans.items[search->next], round->rewritten);
        round->entrants.items[i].plan = plan;
        if (!is_worth_compiling(tuner, search, plan)) {
            pass_plan(search);
            is_ready = false;
        }
    }
    return is_ready;
}

/* Most of a compilation goes to optimising kernels. Those that nobody asks about are cut short by a return. */
static void skip_kernel(Arena *arena, const Tuner *tuner, const Search *search, Edits *edits)
{
    const Span body = search->contest.function->body_span, start = {body.file, body.begin + 1, body.begin + 1, true};
    if (tuner->effort == EFFORT_DEFAULT && !tuner->bench->shows_figures && span_editable(body) &&
        body.file->bytes[body.begin] == '{')
        VEC_PUSH(arena, *edits, (Edit){start, "return;"});
}

static Edits edits_to_compile(Arena *arena, const Tuner *tuner, Searches searches, const Round *round)
{
    Edits edits = {0};
    VEC_FOR (edit, *round->rewritten.edits)
        VEC_PUSH(arena, edits, edit);
    for (const Search *search = searches.items; search != searches.items + searches.count; search++) {
        bool enters = false;
        VEC_FOR (entrant, round->entrants)
            enters |= entrant.search == search;
        if (!enters)
            skip_kernel(arena, tuner, search, &edits);
    }
    return edits;
}

static bool compile_round(Arena *arena, const Tuner *tuner, Searches searches, const char *name, Round *round)
{
    Workbench *bench = tuner->bench;
    Changes changes;
    const Edits edits = edits_to_compile(arena, tuner, searches, round);
    if (!changes_from_edits(arena, &edits, &changes))
        return diagnose_error("two edits overlap; this is a bug in copylift");
    round->version = ARENA_NEW(arena, Version);
    *round->version = version_changed(arena, &bench->original, name, &changes);
    round->builds = workbench_new_builds(arena, bench);
    bool *is_due = ARENA_ARRAY(arena, bool, round->builds.count);
    VEC_FOR (entrant, round->entrants)
        VEC_FOR (index, entrant.search->builds)
            is_due[index] = true;
    if (!workbench_compile(arena, bench, round->version, &changes, is_due, round->builds))
        return false;
    bool *is_needed = ARENA_ARRAY(arena, bool, round->builds.count);
    VEC_FOR (entrant, round->entrants)
        VEC_FOR (index, entrant.search->builds)
            is_needed[index] |=
                bench->shows_figures || verdict_needs_original(arena, bench, &entrant.search->contest, round->builds,
                                                               index, round->rewritten.report);
    return workbench_compile_original(arena, bench, is_needed);
}

static void judge(Arena *arena, const Tuner *tuner, const Round *round, Entrant entrant)
{
    Search *search = entrant.search;
    Trial trial = {.plan = entrant.plan, .version = round->version->name};
    VEC_FOR (index, search->builds) {
        search->is_given_up |= tuner->bench->originals.items[index].compiled.errors != NULL;
        if (!search->is_given_up)
            verdict_add(arena, tuner->bench, &search->contest, round->builds, index, round->rewritten.report,
                        &trial.finding);
    }
    const Finding *finding = &trial.finding;
    if ((search->is_given_up |= !finding->has_code))
        return;
    if (finding->verdict == VERDICT_DOES_NOT_COMPILE && !search->goes_alone && round->entrants.count > 1) {
        search->goes_alone = true;
        return;
    }
    VEC_PUSH(arena, search->trials, trial);
    pass_plan(search);
    UserHints variant = trial.plan.hints;
    if (search->is_dictated ? finding->verdict != VERDICT_CANNOT_LAUNCH : finding->verdict == VERDICT_SPILLS)
        return;
    if (finding->bound && !variant.blocks) {
        variant.blocks = finding->bound;
        follow_up(arena, search, variant);
    } else if (finding->verdict <= search->tolerated && trial.plan.stages == 2 && finding->uses_matrix_cores &&
               finding->most_blocks == 1) {
        /* No other block can hide the latency, and the shared memory is there. */
        variant.stages = 3;
        follow_up(arena, search, variant);
    }
    variant = trial.plan.hints;
    variant.layout = LAYOUT_AUTO;
    if (tuner->effort == EFFORT_THOROUGH && finding->verdict <= search->tolerated && !trial.plan.hints.layout &&
        !search->contest.options.hints.layout)
        follow_up(arena, search, variant);
}

bool searches_run(Arena *arena, const Tuner *tuner, Contests contests, Rewritten usual, Searches *searches,
                  Bundle *bundle)
{
    VEC_FOR (contest, contests)
        VEC_PUSH(arena, *searches, start_search(arena, tuner, contest, usual));
    Edits skips = {0};
    VEC_FOR (search, *searches)
        if (!search.plans.count)
            skip_kernel(arena, tuner, &search, &skips);
    changes_from_edits(arena, &skips, &tuner->bench->skips);
    for (int number = 1;; number++) {
        Round round;
        while (!plan_round(arena, tuner, *searches, usual, &round))
            continue;
        if (!round.entrants.count)
            return true;
        if (!compile_round(arena, tuner, *searches, string_format(arena, "plan-%d", number), &round))
            return false;
        if (!builds_first_failure(round.builds))
            VEC_PUSH(arena, bundle->versions, round.version);
        VEC_FOR (entrant, round.entrants)
            judge(arena, tuner, &round, entrant);
    }
}
