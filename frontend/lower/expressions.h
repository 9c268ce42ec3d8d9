/* Lowers an expression by its kind: names, literals, members, subscripts and conversions are done here. */
#pragma once

#include "frontend/lower/lower.h"

Place lower(Lowering *l, Node *node);
/* For an operand that is assigned, bound to a reference or has its address taken. */
Place lower_place(Lowering *l, Node *node);
Expr *lower_value(Lowering *l, Node *node);
Expr *lower_as(Lowering *l, Node *node, const Type *type);
void lower_effects(Lowering *l, Node *node);
/* Left to right, each with the value that it had then. */
Exprs lower_values(Lowering *l, Nodes nodes);
/* The object that a method or member is taken from; `node` is NULL for an implicit `this`. */
Place lower_object(Lowering *l, Node *node);
/* False if the node's text gets its value by a conversion. One to a base class may add an offset. */
bool has_written_value(Lowering *l, Node *node);
