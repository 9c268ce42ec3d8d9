/* Redirecting: turns a kernel's launches into calls of its launcher. */
#pragma once

#include "rewriter/source/lines.h"
#include "transforms/plan.h"

bool redirect_is_possible(const Plan *plan, const Launch *launch);
/* True if a launch in a unit that only declares the kernel will call the launcher. */
bool redirect_reaches_other_units(const Plan *plan);
/* Adds nothing if it is not possible. */
void redirect_launch(const Plan *plan, const Page *style, const Launch *launch, const char *launcher, Edits *edits);
