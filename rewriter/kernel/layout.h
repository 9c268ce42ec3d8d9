/* The text of a layout: a longer last extent, and a view that stands for the array under its old name. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* Why the array's text does not allow a layout. NULL if it does. */
const Reason *view_obstacle(const Plan *plan, const ArrayUse *use);
/* Edits the arrays that the statement declares, and the leading dimension with which wmma accesses one. */
void view_write_declaration(Sheet *sheet, const Stmt *stmt);
/* The views of those arrays that have no stages; NULL if there are none. */
const char *view_declarations_text(Sheet *sheet, const Stmt *stmt);
/* The declaration that gives `storage` the variable's name: a view, or a reference if it needs none. */
const char *view_binding_text(Sheet *sheet, const Variable *array, const char *storage);
