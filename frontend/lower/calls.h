/* Calls: the user's functions and lambdas are inlined, and what cannot be is opaque. */
#pragma once

#include "frontend/lower/lower.h"

Call call_with_defaults(Lowering *l, Node *node);
Place lower_call_expression(Lowering *l, Node *node);
/* `self` is the object that a constructor or destructor works on; NULL for any other call. */
Place inline_call(Lowering *l, const Call *call, const Place *self, Span span);
void lower_return(Lowering *l, Node *node);
/* A call that reaches only what its arguments point to or, with `touches_anything`, everything. */
Place lower_opaque_call(Lowering *l, const Call *call, const Place *self, bool touches_anything);
void opaque_add_closures(Lowering *l, Opaque *opaque);
