/* The __launch_bounds__ that `// copylift: blocks=N` asks for.
 *
 * A launch of more threads than the bound fails, so it is added only where every launch is known to have one shape. */
#pragma once

#include "rewriter/source/lines.h"
#include "transforms/plan.h"

/* The name of a second entry point, with the attribute before it if one is due. */
const char *bounds_before(const Plan *plan, const char *name);
/* Adds it to a kernel that has no second entry point. */
void bounds_write(const Plan *plan, Page *page);
