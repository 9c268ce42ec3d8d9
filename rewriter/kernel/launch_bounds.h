/* The attribute that bounds a kernel's registers. */
#pragma once

#include "rewriter/source/lines.h"
#include "transforms/plan.h"

/* The constants that its text needs. */
ConstantSet bounds_constants(const Plan *plan);
/* The attribute and a space, to stand before an entry point's name; "" if none is due. */
const char *bounds_text(const Plan *plan);
/* The edit of the kernel's declaration that adds it, or that extends the kernel's own; none if neither is due. */
Edits bounds_edits(const Plan *plan);
/* Makes that edit in a kernel that has no second entry point. */
void bounds_write(const Plan *plan, Page *page);
