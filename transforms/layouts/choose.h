/* Layouts: padding or a swizzle for each shared array whose accesses conflict in the banks.
 *
 * A layout only renames slots, so every proof on the old addresses stands. It is chosen for a finished plan, to suit
 * the way that plan copies, and the plan is then made again. */
#pragma once

#include "transforms/plan/plan.h"

/* Adds to the plan's `kept_layouts`. With `keeps_mechanisms`, no layout costs a copy its rung or its width. */
Layouts layouts_choose(Plan *plan, bool keeps_mechanisms);
/* True if the plan with layouts still has them, and gives up nothing of the other's that is worth more. */
bool layouts_cost_nothing(const Plan *with, const Plan *without);
/* Records why the array is left as it is. */
void layouts_keep(Plan *plan, const Variable *array, const Reason *reason);
LayoutReport layout_report(const Layout *layout);
/* Those that the gate must test for it. */
ConstantSet layout_constants(const Layout *layout);
