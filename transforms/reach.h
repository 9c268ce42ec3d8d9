/* Reach: the bytes that an access can touch in one launch, as an expression that the launcher evaluates. */
#pragma once

#include "transforms/plan.h"

/* A copylift::range of byte offsets from the access's one root, a kernel parameter. NULL if the launch's arguments do
 * not bound it. Adds the constants that it uses to *constants. */
const char *reach_text(const Plan *plan, const Access *access, const char *launch, ConstantSet *constants);
