/* Built-in operators: arithmetic, assignments, and those that evaluate an operand only sometimes. */
#pragma once

#include "frontend/lower/lower.h"

Place lower_unary(Lowering *l, Node *node);
Place lower_binary(Lowering *l, Node *node);
Place lower_compound_assignment(Lowering *l, Node *node);
Place lower_assignment(Lowering *l, Node *node, Node *target, Node *source);
Place lower_conditional(Lowering *l, Node *node, bool as_place);
