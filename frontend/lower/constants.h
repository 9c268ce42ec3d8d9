/* Named constants: which macros, constants, template parameters and typedefs a value or a type depends on.
 *
 * A dependence too many only makes the output test one more constant. A constant that the kernel could not name
 * is CONSTANT_UNNAMED. */
#pragma once

#include "frontend/lower/lower.h"

/* A literal, a template parameter, sizeof, or a name from outside the function; NULL if it has no value. */
Expr *lower_constant(Lowering *l, Node *node);
ConstantSet constants_in(Lowering *l, Node *node);
/* Those in the type that a declaration or a cast spells. */
ConstantSet constants_in_type(Lowering *l, Node *node);
/* Those in the type that stands before a function's name. */
ConstantSet constants_of_result(Lowering *l, Node *function);
ConstantSet constants_of_layout(Lowering *l, const Type *type);

ConstantSet add_constant(Lowering *l, Constant constant);
/* For a local constant or enumerator that the statement declares, whose value is made of literals alone. A maintainer
 * edits such a number as they would a macro. 0 unless the statement stands directly in the body of a void function. */
ConstantSet add_local_constant(Lowering *l, Node *declaration, Node *statement, int64_t value);
bool is_scoped_enumeration(CXType type);
/* The name by which later code reaches it, local variables aside; NULL if only its own class or function can. */
const char *qualified_name(Lowering *l, CXCursor declaration);
/* The same, starting with "::". */
const char *absolute_name(Lowering *l, CXCursor declaration);
