/* Lowers one kernel, within limits on depth and size. */
#pragma once

#include "frontend/lower/lower.h"

/* Starts a kernel. Its constants are also those of its launches, so the result is kept for them. */
Lowering *lower_kernel(Parser *parser, CXCursor definition);
void refuse(Lowering *l, int problem, Span span, const char *text);
/* Refuses the kernel once it is lowered, for a fault that leaves this parse intact. */
void refuse_for_other_builds(Lowering *l, Span span, const char *text);
void refuse_node(Lowering *l, Node *node, const char *text);
/* Refuses the kernel if the function has errors or text that the IR cannot show. */
void check_function(Lowering *l, Node *function);
/* Bounds the stack and the time. If it returns true, call `leave` afterwards. */
bool enter(Lowering *l, Node *node);
void leave(Lowering *l);
