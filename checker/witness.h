/* Witnesses: decides which findings are definite, by trial runs with several made-up launches.
 *
 * A kernel may have preconditions that its source does not state, and a race that breaks one is no fault. Such a race
 * comes and goes with the arguments, where a missing barrier shows whenever both accesses are made. So a finding
 * whose addresses rest on a guess is definite only if every trial that gave it the chance saw it, and any other only
 * if most did. */
#pragma once

#include "checker/findings.h"

/* True if the trials ran to their ends and saw nothing, so that trials for only some of the findings would not either.
 */
bool witness_search(Arena *arena, CheckedKernel *subject);
