/* Coordinates as text: their values in the kernel, and on the host the range that they cover in a launch. */
#pragma once

#include "transforms/plan.h"

/* "x, y, ..." at the site's unit. `pipe` names its pipeline. NULL if one cannot be written there. */
const char *coordinates_text(Plan *plan, const Site *site, const Tensor *tensor, const char *pipe);
/* An expression that converts to copylift::range. `launch` names the launch_config. */
const char *range_text(Plan *plan, Sum sum, const char *launch);
bool coordinates_can_be_written(Plan *plan, const Site *site, const Tensor *tensor);
/* For the launch: the test that the loop makes a trip. NULL unless all blocks make as many, whenever they reach it. */
const char *loop_runs_text(Plan *plan, const Stmt *loop, const char *launch);
