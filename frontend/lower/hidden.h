/* What text that was not compiled may do: an arm of an #if, a discarded branch, another definition of a macro.
 * Only tokens are known, so anything that is not plainly harmless touches everything. */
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
/* Adds to `block` an IF that runs the opaque statement in other builds: those that compile other text in `hidden`. */
void add_alternative(Lowering *l, Stmt *block, const Opaque *opaque, Span span, Spans hidden);
/* Lets code that touches anything reach and change the place. */
void opaque_add_place(Lowering *l, Opaque *opaque, Place place);
