/* Constants that a long constexpr function computes, as from a table of configurations. Inlined at each use, such a
 * function can be a hundred times the size of the kernel. */
#pragma once

#include "frontend/lower/lower.h"

/* The value of a constexpr variable whose initialiser is too long to inline; NULL for any other. */
Expr *fold_long_constant(Lowering *l, Node *initializer);
