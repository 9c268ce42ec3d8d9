/* Runs the two programs at once, and stops both before and after each launch to compare them. Launches are matched by
 * their order, so a rewrite may launch another kernel, or give it more shared memory. */
#pragma once

#include "verifier/compare/verdict.h"

typedef struct {
    Arena *arena;
    const VerifyOptions *options;
    Side sides[SIDE_COUNT];
    json_t *launches[SIDE_COUNT], *results[SIDE_COUNT]; /* the current launch's events */
    Verdict *verdict;
    int launch_number;
    const Side *explains; /* the one whose last words help to explain the verdict, or NULL */
} Lockstep;

/* Runs them to their end. */
void lockstep_run(Arena *arena, const SideSetup setups[SIDE_COUNT], Verdict *verdict);

/* ---- Its steps ---- */

void lockstep_start(Arena *arena, const SideSetup setups[SIDE_COUNT], Verdict *verdict, Lockstep *run);
bool lockstep_is_running(const Lockstep *run);
/* Waits for an event from each. False if one has ended. */
bool lockstep_await(Lockstep *run);
/* Takes both through their next launch, and leaves them stopped. Returns whether to go on. The coverage is kept under
 * `key`, or under the kernel's name if that is NULL. */
bool lockstep_next_launch(Lockstep *run, const char *key);
void lockstep_resume(Lockstep *run);
/* Gives the verdict what follows from the way in which the programs ended, if they have. */
void lockstep_judge_ending(Lockstep *run);
void lockstep_stop(Lockstep *run);
