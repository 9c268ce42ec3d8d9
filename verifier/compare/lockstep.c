#include "verifier/compare/lockstep.h"

#include "core/support/text.h"
#include "verifier/compare/memory_diff.h"

#include <string.h>
#include <time.h>

enum { OUTPUT_LINES_SHOWN = 10 };

bool lockstep_is_running(const Lockstep *run)
{
    return run->sides[SIDE_ORIGINAL].state == SIDE_RUNNING && run->sides[SIDE_REWRITTEN].state == SIDE_RUNNING;
}

/* If the original cannot go on, what the rewrite does no longer matters. */
static bool await_events(Lockstep *run, json_t *events[SIDE_COUNT])
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        json_decref(events[side]);
        events[side] = run->sides[SIDE_ORIGINAL].state <= SIDE_EXITED ? side_next_event(&run->sides[side]) : NULL;
        json_t *notes = json_object_get(events[side], "notes");
        for (void *at = json_object_iter(notes); at; at = json_object_iter_next(notes, at))
            verdict_note(run->verdict, "%s", json_object_iter_key(at));
        json_object_update(run->verdict->entries[side], json_object_get(events[side], "entries"));
    }
    return lockstep_is_running(run);
}

void lockstep_resume(Lockstep *run)
{
    side_resume(&run->sides[SIDE_ORIGINAL]);
    side_resume(&run->sides[SIDE_REWRITTEN]);
}

static bool agree_on(json_t *const events[SIDE_COUNT], const char *key)
{
    return json_equal(json_object_get(events[SIDE_ORIGINAL], key), json_object_get(events[SIDE_REWRITTEN], key));
}

static const char *launch_title(Arena *arena, const Lockstep *run, SideName side)
{
    const json_t *launch = run->launches[side];
    return string_format(arena, "launch %d, %s<<<%s, %s>>>", run->launch_number, event_text(launch, "kernel"),
                         event_triple(arena, launch, "grid"), event_triple(arena, launch, "block"));
}

/* Returns whether to go on. */
static bool check_rejection(Lockstep *run, const LaunchRecord *record)
{
    const char *original = event_text(run->launches[SIDE_ORIGINAL], "rejection");
    const char *rewritten = event_text(run->launches[SIDE_REWRITTEN], "rejection");
    if (original && rewritten) {
        verdict_note(run->verdict, "the device would refuse a launch of %s in both programs, so it did not run: %s",
                     event_text(run->launches[SIDE_ORIGINAL], "kernel"), original);
        return true;
    }
    verdict_difference(run->verdict, record, "the device would refuse the %s's launch alone: %s",
                       side_label(original ? SIDE_ORIGINAL : SIDE_REWRITTEN), original ? original : rewritten);
    /* Made launches go on to the next kernel, so the other program must finish this one. */
    Side *accepting = &run->sides[original ? SIDE_REWRITTEN : SIDE_ORIGINAL];
    if (record->key) {
        side_resume(accepting);
        json_decref(side_next_event(accepting));
    }
    return false;
}

static bool inputs_agree(Arena *arena, Lockstep *run, const LaunchRecord *record)
{
    uint64_t compared = 0;
    const char *difference = memory_diff(arena, run->sides, run->launches, &compared);
    if (run->options->blocks && !agree_on(run->launches, "grid")) {
        verdict_cannot_tell(run->verdict, "--blocks cannot sample %s, since the rewrite's grid is another",
                            record->titles[SIDE_ORIGINAL]);
        return false;
    }
    /* After a difference that --keep-going passed over, the inputs are expected to differ too. */
    if (!difference || !lockstep_is_running(run) || verdict_has_failed(run->verdict))
        return lockstep_is_running(run);
    verdict_cannot_tell(
        run->verdict,
        "the programs give different input to %s: %s; either the host code was changed or it is not repeatable",
        record->titles[SIDE_ORIGINAL], difference);
    return false;
}

static void compare_results(Arena *arena, Lockstep *run, const LaunchRecord *record)
{
    verdict_add_launch(run->verdict, record, run->results);
    const char *difference = memory_diff(arena, run->sides, run->results, &run->verdict->bytes_compared);
    if (difference && lockstep_is_running(run))
        verdict_difference(run->verdict, record, "%s", difference);
    else if (!agree_on(run->results, "output"))
        verdict_difference(run->verdict, record, "the kernels print different text");
}

/* Takes both programs through the launch that they are stopped at. Returns whether to go on. */
static bool step_through_launch(Arena *arena, Lockstep *run, const char *key)
{
    LaunchRecord record = {.number = ++run->launch_number, .key = key};
    for (int side = 0; side < SIDE_COUNT; side++) {
        record.kernels[side] = event_text(run->launches[side], "kernel");
        record.titles[side] = run->sides[side].activity = launch_title(arena, run, (SideName)side);
    }
    json_object_set_new(run->verdict->entries[SIDE_REWRITTEN], record.kernels[SIDE_REWRITTEN], json_false());
    if (!inputs_agree(arena, run, &record))
        return false;
    if (event_text(run->launches[SIDE_ORIGINAL], "rejection") || event_text(run->launches[SIDE_REWRITTEN], "rejection"))
        return check_rejection(run, &record);
    lockstep_resume(run);
    if (!await_events(run, run->results))
        return false;
    compare_results(arena, run, &record);
    if (run->launch_number == run->options->launches) {
        verdict_note(run->verdict, "the programs were stopped after launch %d, as --launches asks", run->launch_number);
        return false;
    }
    return run->options->keep_going || !verdict_has_failed(run->verdict);
}

static const char *last_lines(const char *text, int count)
{
    const char *at = text + strlen(text);
    while (at > text && (at[-1] != '\n' || count-- > 0))
        at--;
    return strlen(at) > 4096 ? at + strlen(at) - 4096 : at;
}

static void show_output(const Side *side, bool in_full)
{
    const char *output = side_output(side);
    if (!*output)
        return;
    side_clear_progress();
    diagnose(LEVEL_NOTE, (Span){0}, "the %s's output%s:", side_label(side->setup->name), in_full ? "" : " ends");
    fprintf(stderr, "%s%s", in_full ? output : last_lines(output, OUTPUT_LINES_SHOWN),
            string_ends_with(output, "\n") ? "" : "\n");
}

static void judge_exits(const Lockstep *run)
{
    const Side *original = &run->sides[SIDE_ORIGINAL], *rewritten = &run->sides[SIDE_REWRITTEN];
    if (original->state != rewritten->state) {
        const SideName ended = original->state == SIDE_EXITED ? SIDE_ORIGINAL : SIDE_REWRITTEN;
        verdict_difference(run->verdict, NULL, "the %s exits after %d launch%s, and the %s goes on to launch %s",
                           side_label(ended), run->launch_number, run->launch_number == 1 ? "" : "es",
                           side_label((SideName)!ended), event_text(run->launches[!ended], "kernel"));
    } else if (original->exit_status != rewritten->exit_status) {
        verdict_difference(run->verdict, NULL, "the original exits with status %d and the rewrite with %d",
                           original->exit_status, rewritten->exit_status);
    } else if (original->exit_status) {
        verdict_note(run->verdict, "both programs exit with status %d%s", original->exit_status,
                     run->options->blocks ? ", perhaps because --blocks leaves results out" : "");
    }
    if (original->state == SIDE_EXITED)
        run->verdict->exit_status = original->exit_status;
}

/* Returns the side whose last words help to explain the verdict, or NULL. */
static const Side *judge_ending(const Lockstep *run)
{
    if (lockstep_is_running(run))
        return NULL;
    for (const Side *side = run->sides; side < run->sides + SIDE_COUNT; side++) {
        if (side->state <= SIDE_EXITED)
            continue;
        run->verdict->lacks_main = side == run->sides && string_equal(side->reason, NO_MAIN_REASON);
        side_clear_progress();
        fputs(side->details, stderr);
        if (side->state == SIDE_CRASHED && side->setup->name == SIDE_REWRITTEN)
            verdict_difference(run->verdict, NULL, "the rewrite alone did not finish: %s", side->reason);
        else
            verdict_cannot_tell(run->verdict, "the %s: %s", side_label(side->setup->name), side->reason);
        return side;
    }
    judge_exits(run);
    if (run->sides[SIDE_REWRITTEN].exit_status)
        return &run->sides[SIDE_REWRITTEN];
    return run->sides[SIDE_ORIGINAL].exit_status || run->launch_number == 0 ? &run->sides[SIDE_ORIGINAL] : NULL;
}

void lockstep_start(Arena *arena, const SideSetup setups[SIDE_COUNT], Verdict *verdict, Lockstep *run)
{
    *run = (Lockstep){.arena = arena, .options = &setups[SIDE_ORIGINAL].request->options, .verdict = verdict};
    const int64_t start_time = time(NULL);
    for (int side = 0; side < SIDE_COUNT; side++)
        side_start(arena, &setups[side], start_time, &run->sides[side]);
}

bool lockstep_await(Lockstep *run)
{
    return await_events(run, run->launches);
}

bool lockstep_next_launch(Lockstep *run, const char *key)
{
    Arena arena = {0};
    const bool go_on = lockstep_await(run) && step_through_launch(&arena, run, key);
    run->sides[SIDE_ORIGINAL].activity = run->sides[SIDE_REWRITTEN].activity = NULL;
    arena_release(&arena);
    return go_on;
}

void lockstep_judge_ending(Lockstep *run)
{
    run->explains = judge_ending(run);
}

void lockstep_stop(Lockstep *run)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        side_stop(&run->sides[side]);
        if (run->options->show_output || run->explains == &run->sides[side])
            show_output(&run->sides[side], run->options->show_output);
        json_decref(run->launches[side]);
        json_decref(run->results[side]);
    }
    side_clear_progress();
}

void lockstep_run(Arena *arena, const SideSetup setups[SIDE_COUNT], Verdict *verdict)
{
    Lockstep run;
    lockstep_start(arena, setups, verdict, &run);
    while (lockstep_next_launch(&run, NULL))
        lockstep_resume(&run);
    lockstep_judge_ending(&run);
    lockstep_stop(&run);
}
