/* Runs the two programs at once, and stops both before and after each launch to compare them. Launches are matched by
 * their order, so a rewrite may launch another kernel, or give it more shared memory. */
#pragma once

#include "verifier/compare/verdict.h"

void lockstep_run(Arena *arena, const SideSetup setups[SIDE_COUNT], Verdict *verdict);
