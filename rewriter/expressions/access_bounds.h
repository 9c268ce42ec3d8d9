/* Access bounds: the bytes that an access can touch in one block, as an expression for the top of the kernel. */
#pragma once

#include "rewriter/source/names.h"
#include "transforms/plan.h"

typedef struct {
    const char *name, *text;
} NamedRange;

/* What the expressions of one kernel share. */
typedef struct {
    Names names;
    VEC(NamedRange) named; /* to be declared before the expressions, in this order */
    ConstantSet constants; /* that they use */
} Reaches;

/* A copylift::range of byte offsets from the access's one root, a kernel parameter. NULL if the kernel's parameters do
 * not bound it. */
const char *reach_text(const Plan *plan, const Access *access, Reaches *reaches);
