/* The pragma that keeps a short loop of asynchronous copies from being unrolled. */
#pragma once

#include "rewriter/source/lines.h"
#include "transforms/plan.h"

/* Does nothing unless the cost model wants it, and the loop has no pragma in any build. */
void rolled_write(const Plan *plan, Page *page, const Stmt *loop);
