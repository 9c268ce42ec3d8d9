/* Rewrites a project part by part, so that a long run shows its remarks as it goes. */
#pragma once

#include "driver/cli/lift.h"

/* As lift_tuned, and prints the remarks. Units that share no edited file run in parallel, and print in their order. */
bool lift_by_parts(Arena *arena, const Options *options, const Project *project, Lifted *lifted);
