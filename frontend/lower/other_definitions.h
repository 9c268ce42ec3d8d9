/* What an inlined helper may do in other builds, where #if changes it or picks another definition. */
#pragma once

#include "frontend/lower/lower.h"

/* Call it with the helper's frame current and its parameters bound, before its body is lowered. */
void helper_classify(Lowering *l, Node *function);
/* For the inlined call that has just been emitted. */
void add_other_function_definitions(Lowering *l, const Frame *frame, const NameBinding *parameters);
