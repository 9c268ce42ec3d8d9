/* The sizes and alignments of shared variables in their stages and layouts, and whether they fit for other constants.
 */
#pragma once

#include "transforms/plan/plan.h"

/* The bytes that padding adds to one stage. */
int64_t layout_growth(const Layout *layout);
/* The bytes after which a swizzle of addresses repeats. */
int64_t address_swizzle_period(const Layout *layout);
/* What the launch's dynamic bytes must be a multiple of, for such a swizzle; 0 for static memory. */
int64_t address_swizzle_granule(const Plan *plan, const Layout *layout);
/* The size of a shared variable, or of one of its stages, in the plan's layout. */
int64_t stage_bytes(const Plan *plan, const Variable *variable);
/* The alignment that the kernel's accesses, and the plan's, need of a shared variable. */
int64_t needed_alignment(const Plan *plan, const Variable *variable);
/* What the declaration must be aligned to, for those needs and for `least`; 0 if it already is. */
int64_t declaration_alignment(const Plan *plan, Span declaration, int64_t least);
/* Where the tile lies in a stage that is spilled to dynamic shared memory. For NULL, the size of such a stage. */
int64_t spilled_offset(const Plan *plan, const Variable *tile);
/* The pass that has the runtime header test the stages' size, or else has the gate test what decides it. */
PassResult stages_fit(Plan *plan);
