/* Cooperative groups, whose meaning goes by the type of the group, and the vendor's asynchronous copies. */
#pragma once

#include "frontend/lower/lower.h"

Stmt *emit_async(Lowering *l, AsyncKind kind, const char *name, Span span);
/* Each returns false, having emitted nothing, if it does not know the call. */
bool lower_group_call(Lowering *l, const Call *call, const Place *self, Place *result);
bool lower_pipeline_call(Lowering *l, const Call *call, const Place *self, Place *result);
/* The thread's position in its block, x first. */
Expr *block_rank(Lowering *l);
/* A helper that takes any thread_group is read as if it took the kind that this call passes. */
void group_note_argument(Lowering *l, const Frame *callee, Node *parameter, Node *argument);
