/* Stages in place: they lie in dynamic shared memory that the launch passes anyway, for code after the loops. No launch
 * changes, and the kernel tests the size when it runs. */
#pragma once

#include "transforms/plan/plan.h"

/* Gives the plan's pipelines so many stages in place. False, and nothing changes, if there is likely no room. */
bool in_place_choose(Plan *plan, int stages);
