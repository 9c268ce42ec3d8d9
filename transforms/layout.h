/* Layouts: padding or a swizzle for each shared array whose accesses conflict in the banks.
 *
 * A layout only renames slots, so every proof on the old addresses stands. It is chosen for a finished plan, to suit
 * the way that plan copies, and the plan is then made again. */
#pragma once

#include "transforms/plan.h"

/* Adds to the plan's `kept_layouts`. With `keeps_mechanisms`, no layout costs a copy its engine or its width. */
Layouts layouts_choose(Plan *plan, bool keeps_mechanisms);
/* True if the plan with layouts still has them, and gives up nothing of the other's that is worth more. */
bool layouts_cost_nothing(const Plan *with, const Plan *without);
/* Records why the array is left as it is. */
void layouts_keep(Plan *plan, const Variable *array, const Reason *reason);
/* NULL if the variable keeps its layout. */
const Layout *layout_of(const Plan *plan, const Variable *variable);
/* For TileDemands. */
const int64_t *layouts_longest_rows(const Plan *plan);
/* Turns newly matched tiles into those of the new layouts. Returns NULL, or why that cannot be done. */
const Reason *layouts_apply(const Plan *plan, TileUnit *unit);
/* The bytes that padding adds to one stage. */
int64_t layout_growth(const Layout *layout);
/* The size of a shared variable, or of one of its stages, in the plan's layout. */
int64_t stage_bytes(const Plan *plan, const Variable *variable);
LayoutReport layout_report(const Layout *layout);
