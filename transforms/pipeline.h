/* Pipelining: gives each tile of a tile loop a ring of stages, and moves its copies into a prefetch.
 *
 * It places no wait and no barrier. */
#pragma once

#include "transforms/plan.h"

/* Adds a pipeline to each loop whose asynchronous copies can be prefetched. */
void choose_pipelines(Plan *plan);
/* The alignment that the kernel's accesses, and the plan's, need of a shared variable. */
int64_t needed_alignment(const Plan *plan, const Variable *variable);
/* What the declaration must be aligned to, for those needs and for `least`; 0 if it already is. */
int64_t declaration_alignment(const Plan *plan, Span declaration, int64_t least);
/* Where the tile lies in a stage that is spilled to dynamic shared memory. For NULL, the size of such a stage. */
int64_t spilled_offset(const Plan *plan, const Variable *tile);
/* True if another pipeline has one of its tiles. */
bool pipeline_shares_tile(const Plan *plan, const Pipeline *pipeline);
/* Vetoes the copies that the source loads a trip ahead and the plan does not. Returns false if there are none. */
bool pipeline_veto_late_copies(Plan *plan);
