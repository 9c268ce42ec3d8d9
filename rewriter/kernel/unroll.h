/* The pragma that keeps a loop of copies from being unrolled, which would hold its addresses in registers. */
#pragma once

#include "rewriter/source/editor.h"

/* Adds nothing if the loop has a pragma of its own, or does not start its line. */
void unroll_insert(Editor *editor, const Stmt *loop, const Code *count);
