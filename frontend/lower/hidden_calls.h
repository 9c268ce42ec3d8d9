/* Whether functions only compute, judged by their tokens, so that the answer holds in every build.
 *
 * One that only computes does not synchronise, and touches no memory but its own variables and what it is given. Every
 * definition of a name in the user's files is read, hidden or not. A function that has none is judged by its name, and
 * must be called for its value. */
#pragma once

#include "frontend/lower/lower.h"

/* For the text of a whole function. `self` is its class, or NULL. */
bool function_only_computes(Lowering *l, File *file, Span span, const Type *self);
/* The names in the user's definitions of a function, in any build. */
Tokens functions_named(Lowering *l, const char *name);
/* True if the name at `index` calls one that only computes, and gives it nothing that it could write through. */
bool call_only_computes(Lowering *l, const Tokens *tokens, size_t index);
/* True if the name at `index` is a whole argument of a function of the user's that takes nothing by reference. */
bool is_passed_by_value(Lowering *l, const Tokens *tokens, size_t index);
/* float4, uint32_t, __half and the like. */
bool names_number_type(const Token *token);
