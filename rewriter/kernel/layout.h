/* Prints a layout: a longer last extent, and a view that stands for the array under its old name. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* Edits the arrays that the statement declares, and the leading dimension with which wmma accesses one. */
void layout_edit_declaration(Emitter *e, const Stmt *stmt);
/* The views of those arrays that have no stages. */
const Code *layout_views(Emitter *e, const Stmt *stmt);
/* The declaration that gives `storage` the array's name: a view, or a reference if it needs none. */
const Code *layout_binding(Emitter *e, const Variable *array, const Code *storage);
