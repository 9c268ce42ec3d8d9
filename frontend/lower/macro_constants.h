/* Macros as named constants, and the names that only a node's text shows. */
#pragma once

#include "frontend/lower/lower.h"

/* The constant that a whole object-like macro stands for; NULL if the node is not one. */
Expr *lower_macro_constant(Lowering *l, Node *node);
/* HIP's warpSize, which the target decides. */
Expr *lower_wave_size(Lowering *l);
bool comes_from_users_macro(Lowering *l, Node *node);

ConstantSet enclosing_macros(Lowering *l, Node *node);
ConstantSet named_type_macro(Lowering *l, Node *node);
ConstantSet constants_in_text(Lowering *l, File *file, unsigned begin, unsigned end);
