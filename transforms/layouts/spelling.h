/* Whether the way that the source names an array allows it a new layout. */
#pragma once

#include "transforms/plan/plan.h"

/* NULL if it does. */
const Reason *layout_spelling_obstacle(const Plan *plan, const ArrayUse *use);
/* Then the text between the last brackets of its declaration. */
Span last_extent_span(const ArrayUse *use);
