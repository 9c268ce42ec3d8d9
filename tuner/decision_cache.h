/* Keeps the decisions that depart from the default, so that a repeated run plans each kernel only once. */
#pragma once

#include "tuner/tune.h"

/* Steers the kernels as the file says. False, with nothing steered, if it is missing or damaged. The decisions have no
 * figures for a report. */
bool decision_cache_apply(Arena *arena, const char *path, const RewriteOptions *options, Units units,
                          Decisions *decisions);
/* A failure costs only a later search, and is not reported. */
void decision_cache_write(Arena *arena, const char *path, Decisions decisions);
