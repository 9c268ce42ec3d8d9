/* Expressions that are written as a macro's argument. */
#pragma once

#include "frontend/parse/syntax.h"

/* The argument that the node starts with, if the macro expands it once and in parentheses. An edit of that text then
 * changes the outermost such node and nothing else. No file otherwise. */
Span macro_argument_span(Parser *parser, Node *node);
