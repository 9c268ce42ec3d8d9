/* Finds every place that names a kernel or an inlined function.
 *
 * The tree shows those that were compiled. Any other token with the name counts too: in hidden code, in a template
 * that was never instantiated, or in a statement that clang dropped. */
#pragma once

#include "frontend/lower/lower.h"

/* Where hidden code has the name, itself or through a macro; NULL if nowhere. */
const Spans *hidden_places(const Parser *parser, const char *name);
/* Fills the parser's `hidden_names`. */
void references_note_hidden_names(Parser *parser);
/* Fills every function's references and every kernel's launches, from the unit's declarations. */
void references_find(Parser *parser, Cursors declarations, Lowering *const *kernels, size_t kernel_count);
bool node_is_in_template(const Node *node);
