/* Pipelining: gives each tile of a tile loop a ring of stages, and moves its copies into a prefetch.
 *
 * It places no wait and no barrier. */
#pragma once

#include "transforms/plan/plan.h"

/* Adds a pipeline to each loop whose asynchronous copies can be prefetched. */
PassResult pipelines_choose(Plan *plan);
/* Why the loop's header cannot be repeated in a prefetch, or lines cannot be added for one. NULL if they can. */
const Reason *pipeline_check_text(const Plan *plan, const TileLoop *match);
/* Rejects the copies that the source loads an iteration ahead and the plan does not. */
PassResult pipelines_reject_late_copies(Plan *plan);
/* True if the user promises valid addresses in any iteration that the loop's test allows. */
bool pipeline_may_overrun(const Plan *plan, const Stmt *loop);
