/* Template parameters as named constants. */
#pragma once

#include "frontend/lower/lower.h"

/* Lists all of the current frame's template parameters. */
ConstantSet constants_of_template(Lowering *l);

bool is_substituted(Lowering *l, const Node *node);
/* The current frame's parameters of that name, or all of them if it is NULL. */
ConstantSet template_parameter(Lowering *l, const char *name);
ConstantSet substituted_parameter(Lowering *l, Node *node);
