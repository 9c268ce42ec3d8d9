/* Lowers each kind of source statement. */
#pragma once

#include "frontend/lower/lower.h"

/* The body of the current frame's function. */
Stmt *lower_body(Lowering *l, Node *function);
/* Returns a source statement, which is in no block yet. */
Stmt *lower_statement(Lowering *l, Node *node);
/* Starts and ends collecting mentions for a statement. */
Stmt *open_statement(Lowering *l, StmtKind kind, Span span, bool is_source);
void close_statement(Lowering *l);

/* Lowers `count` nodes that end with a condition into the statement's `head`, and returns the condition. */
Expr *lower_head(Lowering *l, Stmt *stmt, Node *const *nodes, size_t count, const Type *type);
