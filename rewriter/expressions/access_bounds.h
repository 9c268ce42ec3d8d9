/* Reach: the bytes that an access can touch in one launch, as an expression that the launcher evaluates. */
#pragma once

#include "rewriter/source/names.h"
#include "transforms/plan.h"

typedef struct {
    const char *name, *text;
} NamedRange;

/* What the expressions of one launcher share. */
typedef struct {
    const char *launch; /* the name of its configuration */
    Names names;
    VEC(NamedRange) named; /* to be declared before the expressions, in this order */
    ConstantSet constants; /* that they use */
} Reaches;

/* A copylift::range of byte offsets from the access's one root, a kernel parameter. NULL if the launch's arguments do
 * not bound it. */
const char *reach_text(const Plan *plan, const Access *access, Reaches *reaches);
