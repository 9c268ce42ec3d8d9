/* Where the source has room for new lines. A plan may add statements only there. */
#pragma once

#include "core/ir/ir.h"

/* True if statements can be put next to this one, if need be by adding braces. */
bool lines_can_surround(const Stmt *stmt);
/* True if the statement is the whole body of an if or a loop, so that a neighbour needs braces. */
bool lines_need_braces(const Stmt *stmt);
/* The offset after the parenthesis that opens a call's arguments; 0 if its text has none. */
unsigned call_arguments_start(const Stmt *call);
