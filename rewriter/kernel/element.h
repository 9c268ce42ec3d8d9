/* Prints the element rung: calls of copy_async in place of assignments. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* The expression that replaces the copy's assignment. */
const Code *element_copy(Emitter *e, const Site *site);
/* Replaces a macro's use, or a setter's call, by its copies. */
void element_replace_statement(Emitter *e, const Stmt *stmt);
/* The assignment of a COPY_BY_REFERENCE, around the text of its call. */
void element_wrap_accessor(Emitter *e, const Site *site);
/* The reads of their own slots that copies put before this statement. */
const Code *element_read_backs(const Emitter *e, const Stmt *stmt);
