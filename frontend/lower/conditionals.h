/* Preprocessor conditionals inside a function.
 *
 * One around whole statements becomes an IF that the build decides, whose other branch is opaque. One that splits a
 * statement is "ragged": the statements that it touches become such an IF together, and nothing in them can be edited.
 * Any other makes a helper opaque in other builds, or refuses a kernel. */
#pragma once

#include "frontend/lower/lower.h"

/* The next conditional in `text` that stands before the first of the statements, and around whole ones; or NULL. */
const Conditional *next_conditional(Lowering *l, const File *file, Nodes statements, Span text);
/* Those of them that start before it ends. */
Nodes statements_within(Lowering *l, Nodes statements, const Conditional *conditional);
void lower_conditional_text(Lowering *l, Nodes statements, File *file, const Conditional *conditional);

/* The statements at the end of the current block that ragged conditionals touch. */
typedef struct {
    size_t first; /* among the block's children */
    const NameBinding *scope;
    bool is_open; /* the next statement belongs to it too */
    Span span;
} RaggedRun;

/* Takes in the statements of a sequence that were just lowered, at `span`, and the text from `gap` up to them. At the
 * sequence's end there are none. */
void ragged_run_extend(Lowering *l, RaggedRun *run, File *file, Span sequence, unsigned gap, Nodes lowered, Span span);

/* Deals with the conditionals of the function, now lowered, that no sequence took. */
void check_conditionals(Lowering *l, Node *function);
/* Other builds of the current function cannot be modelled, for this reason. */
void doubt_other_builds(Lowering *l, Span span, const char *why);
