/* What the three files on named constants share. The rest of the frontend calls them through lower.h. */
#pragma once

#include "frontend/lower/lower.h"

/* ---- constants.c ---- */

ConstantSet add_constant(Lowering *l, Constant constant);
bool is_scoped_enumeration(CXType type);
/* The name by which later code reaches it, local variables aside; NULL if only its own class or function can. A
 * function's never starts with "::". */
const char *qualified_name(Lowering *l, CXCursor declaration);

/* ---- template_constants.c ---- */

bool is_substituted(Lowering *l, const Node *node);
/* The current frame's parameters of that name, or all of them if it is NULL. */
ConstantSet template_parameter(Lowering *l, const char *name);
ConstantSet substituted_parameter(Lowering *l, Node *node);

/* ---- macro_constants.c ---- */

ConstantSet enclosing_macros(Lowering *l, Node *node);
ConstantSet named_type_macro(Lowering *l, Node *node);
ConstantSet constants_in_text(Lowering *l, File *file, unsigned begin, unsigned end);
