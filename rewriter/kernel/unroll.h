/* Adds `#pragma unroll`: to keep a compute loop unrolled, or to keep a loop of copies from holding its addresses. */
#pragma once

#include "rewriter/source/editor.h"

/* Adds nothing if the loop has a pragma of its own, or does not start its line. */
void unroll_insert(Editor *editor, const Stmt *loop, const Code *count);
