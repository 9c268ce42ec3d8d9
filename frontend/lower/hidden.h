/* What text that was not compiled may do: an arm of an #if, a discarded branch, another definition of a macro or
 * helper. Only tokens are known, so anything that is not plainly harmless touches everything. */
#pragma once

#include "frontend/lower/lower.h"

/* What text that was not compiled may do in the current scope. `kind` is that of an Opaque. */
Opaque *opaque_of_text(Lowering *l, Tokens text, int kind, Span span);
/* Whether the text declares a register of this name and type, wherever it declares the name. */
bool hidden_text_declares_alike(Lowering *l, const Tokens *hidden, const NameBinding *binding);
/* An IF that the build decides. */
void configure(Lowering *l, Stmt *branch, Stmt *active, const Opaque *other);
bool has_other_macro_definitions(Lowering *l, File *file, Span span);
/* Adds to `block` what the other definitions of the macros in `span` may do to its pieces and to `result`. */
void add_other_macro_definitions(Lowering *l, Stmt *block, File *file, Span span, Variable *result);
/* The same for the inlined call that has just been emitted. */
void add_other_function_definitions(Lowering *l, const Frame *frame, const NameBinding *parameters);
