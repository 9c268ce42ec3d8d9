/* The passes, in order.
 *
 * Each copy starts on its highest rung. A pass that finds a choice unsound or unprofitable rejects it, with a reason,
 * and the passes start again. What is left when all are done always prints. */
#pragma once

#include "transforms/plan/plan.h"

/* The best plan within the constraints, with new layouts if they cost it nothing. */
Plan *plan_make(Arena *arena, const RewriteOptions *options, const Instance *instance, Constraints constraints);
