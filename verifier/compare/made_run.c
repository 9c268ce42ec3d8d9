#include "verifier/compare/made_run.h"

#include "core/support/text.h"
#include "verifier/compare/coverage.h"
#include "verifier/compare/lockstep.h"
#include "verifier/launches/search.h"

#include <string.h>

typedef struct {
    Lockstep lockstep;
    KernelOutcomes *outcomes;
    /* Of the current kernel. */
    json_t *kernel; /* its event, or NULL between kernels */
    const char *key, *repeat;
    const char *entry; /* the name of its second entry, or NULL */
    size_t findings_before;
} MadeRun;

static size_t count_findings(const Verdict *verdict)
{
    return json_array_size(verdict->faults) + json_array_size(verdict->differences);
}

static void add_word(Text *command, const char *word)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=:,./@%";
    const bool needs_quotes = !*word || word[strspn(word, plain)];
    text_add(command, needs_quotes ? " '" : " ");
    for (; *word; word++)
        text_add_bytes(command, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    text_add(command, needs_quotes ? "'" : "");
}

static void add_extents(Text *command, const char *option, const json_t *plan, const char *key)
{
    json_int_t x = 0, y = 0, z = 0;
    json_unpack(json_object_get(plan, key), "[I, I, I]", &x, &y, &z);
    text_addf(command, " %s %lld,%lld,%lld", option, x, y, z);
}

static const char *command_for(const MadeRun *run, const json_t *plan)
{
    const VerifyRequest *request = run->lockstep.verdict->request;
    const bool is_overloaded = json_is_true(json_object_get(run->kernel, "is_overloaded"));
    Text command = {.arena = run->lockstep.arena};
    text_add(&command, "copylift verify --no-main --launch");
    add_word(&command, event_text(run->kernel, is_overloaded ? "symbol" : "name"));
    add_extents(&command, "--grid", plan, "grid");
    add_extents(&command, "--threads", plan, "block");
    if (event_number(plan, "shared_bytes"))
        text_addf(&command, " --shared-bytes %lld", event_number(plan, "shared_bytes"));
    const json_t *arguments = json_object_get(plan, "arguments");
    for (size_t i = 0; i < json_array_size(arguments); i++)
        text_addf(&command, " --arg %s", json_string_value(json_array_get(arguments, i)));
    VEC_FOR (word, request->command)
        add_word(&command, word);
    return text_string(&command);
}

static bool has_unrun_entry(const MadeRun *run)
{
    return run->entry && !json_is_false(json_object_get(run->lockstep.verdict->entries[SIDE_REWRITTEN], run->entry));
}

/* A kernel with a second entry gets each launch twice, since host code that the rewrite did not see launches it
 * directly.
 */
static void run_plan(MadeRun *run, json_t *plan)
{
    Lockstep *lockstep = &run->lockstep;
    run->repeat = command_for(run, plan);
    for (bool again = true; again;) {
        side_send_message(&lockstep->sides[SIDE_REWRITTEN], plan);
        if (!lockstep_next_launch(lockstep, run->key) && !lockstep_is_running(lockstep))
            return;
        const bool has_failed = count_findings(lockstep->verdict) > run->findings_before;
        const bool is_covered =
            !coverage_of_kernel(lockstep->verdict->kernels, run->key).paths_never_run && !has_unrun_entry(run);
        again = !has_failed && run->entry && !event_text(plan, "entry");
        if (again)
            json_object_set_new(plan, "entry", json_string(run->entry));
        json_t *answer = json_pack("{s:i, s:b}", "comparison",
                                   has_failed   ? COMPARISON_FAILED
                                   : is_covered ? COMPARED_EVERY_PATH
                                                : COMPARED_IN_PART,
                                   "again", again);
        lockstep_resume(lockstep);
        side_send_message(&lockstep->sides[SIDE_ORIGINAL], answer);
        json_decref(answer);
    }
}

static const char *describe_coverage(Arena *arena, CoverageTotals totals)
{
    Text text = {.arena = arena};
    text_addf(&text, "the same results and no fault in %lld launch%s", totals.launches,
              totals.launches == 1 ? "" : "es");
    if (totals.paths)
        text_addf(&text, ", which ran %lld of its %lld async paths", totals.paths - totals.paths_never_run,
                  totals.paths);
    return text_string(&text);
}

static void end_kernel(MadeRun *run, const char *problem)
{
    Arena *arena = run->lockstep.arena;
    Verdict *verdict = run->lockstep.verdict;
    CoverageTotals totals = coverage_of_kernel(verdict->kernels, run->key);
    totals.paths += has_unrun_entry(run);
    totals.paths_never_run += has_unrun_entry(run);
    KernelOutcome outcome = {.name = string_as_utf8(arena, string_copy(arena, event_text(run->kernel, "name"))),
                             .source = verdict->request->original.sources.items[0],
                             .launches = totals.launches,
                             .paths = totals.paths,
                             .paths_never_run = totals.paths_never_run};
    const bool is_given = verdict->request->options.launch != NULL;
    if (!problem && !totals.launches)
        problem = "the device would refuse its launch";
    if (!problem && !is_given && !totals.async_copies && totals.paths)
        problem = "no launch that was made reaches an async copy";
    if (count_findings(verdict) > run->findings_before) {
        outcome.status = EXIT_FINDINGS;
        outcome.summary = "a launch of its rewrite has a fault or gives other results";
        outcome.command = string_as_utf8(arena, run->repeat);
        side_clear_progress();
        if (!is_given)
            diagnose(LEVEL_NOTE, (Span){0}, "to repeat that launch: %s", run->repeat);
    } else if (problem) {
        outcome.status = EXIT_BAD_INPUT;
        outcome.summary = string_copy(arena, problem);
        verdict_note(verdict, "%s is not verified: %s", outcome.name, problem);
    } else {
        outcome.summary = describe_coverage(arena, totals);
        if (has_unrun_entry(run))
            outcome.summary = string_format(arena, "%s; %s never ran", outcome.summary, run->entry);
    }
    VEC_PUSH(arena, *run->outcomes, outcome);
    json_decref(run->kernel);
    run->kernel = NULL;
}

static void follow_original(MadeRun *run, SideSetup *setup)
{
    Lockstep *lockstep = &run->lockstep;
    Side *original = &lockstep->sides[SIDE_ORIGINAL];
    for (json_t *event; lockstep_is_running(lockstep) && (event = side_next_event(original)); json_decref(event)) {
        const char *kind = event_text(event, "event");
        side_resume(original);
        if (string_equal(kind, "plan")) {
            run_plan(run, event);
        } else if (string_equal(kind, "end")) {
            end_kernel(run, event_text(event, "problem"));
        } else {
            const char *symbol = string_copy(lockstep->arena, event_text(event, "symbol"));
            VEC_PUSH(lockstep->arena, setup->finished, symbol);
            run->kernel = json_incref(event);
            run->key = string_format(lockstep->arena, "%zu %s", run->outcomes->count, symbol);
            run->entry = verdict_second_entry(lockstep->verdict, event_text(event, "name"));
            run->findings_before = count_findings(lockstep->verdict);
        }
    }
}

/* Returns whether a kernel ended the run, so that others may be left. */
static bool run_children(Arena *arena, SideSetup setups[SIDE_COUNT], Verdict *verdict, KernelOutcomes *outcomes)
{
    MadeRun run = {.outcomes = outcomes};
    lockstep_start(arena, setups, verdict, &run.lockstep);
    if (lockstep_await(&run.lockstep)) {
        lockstep_resume(&run.lockstep);
        follow_original(&run, &setups[SIDE_ORIGINAL]);
    }
    const bool was_cut_short = run.kernel != NULL;
    const char *earlier = verdict->cannot_tell;
    verdict->cannot_tell = NULL;
    if (was_cut_short || run.lockstep.sides[SIDE_ORIGINAL].state != SIDE_EXITED)
        lockstep_judge_ending(&run.lockstep);
    if (was_cut_short)
        end_kernel(&run, verdict->cannot_tell);
    verdict->cannot_tell = earlier || was_cut_short ? earlier : verdict->cannot_tell;
    lockstep_stop(&run.lockstep);
    return was_cut_short;
}

void made_run(Arena *arena, SideSetup setups[SIDE_COUNT], Verdict *verdict, KernelOutcomes *outcomes)
{
    while (run_children(arena, setups, verdict, outcomes) && !side_is_out_of_time(verdict->request)) {
    }
}
