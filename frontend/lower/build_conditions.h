/* An #if as a named constant.
 *
 * Where hidden code could do anything, the output repeats the #if around its gate, so that a build which compiles that
 * code gets plain copies. The hidden code then stands in a proof's way no more than a discarded `if constexpr` branch.
 */
#pragma once

#include "frontend/lower/lower.h"

/* `branch` is the IF of that conditional. */
void let_gate_test_conditional(Lowering *l, Stmt *branch, File *file, const Conditional *conditional);
/* `branch` stands for all that conditionals hide in these places. */
void let_gate_test_hidden_text(Lowering *l, Stmt *branch, Spans places);
