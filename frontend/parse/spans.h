/* Spans of nodes, and whether they are exact. When in doubt, a span is not.
 *
 * A node that begins or ends inside a macro use is exact only if all of that use belongs to it. libclang reports
 * the end of any token of a macro's body as the end of the use, so that is decided from the tree: no other node
 * may have text in the use, and no ancestor may have a token of its own there. */
#pragma once

#include "frontend/parse/syntax.h"

Node *node_locate(Parser *parser, Node *node);
Span node_span(Parser *parser, Node *node);
/* The span of the node, or else of the first parentheses around it that are exact. */
Span operand_span(Parser *parser, Node *node);
/* With its semicolon, and the pragmas and attributes before it. */
Span statement_span(Parser *parser, Node *node);
/* The span of statements that share macro uses. Exact if they are all that the text holds. */
Span statements_span(Parser *parser, Node *first, Node *last);
/* The one token that names the cursor. Exact only outside macros. */
Span name_span(Parser *parser, CXCursor cursor);
/* The token that is spelled `ahead` tokens after the node's first. */
const Token *node_token(Parser *parser, const Node *node, size_t ahead);
/* Whether a use expands to nothing but pragmas in every build. */
bool use_is_only_pragmas(Parser *parser, const MacroUse *use);
