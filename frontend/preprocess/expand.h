/* Repeats the preprocessor's expansion of a macro use, to learn which macro each token came from.
 *
 * The result never decides what code means; the tree does that. It decides only whether a span is exact and which
 * named constants a value depends on, and a use that is not understood errs towards neither. */
#pragma once

#include "frontend/parse/parser.h"

/* Fills in the expansion, with the macros that are known so far. */
void macro_use_expand(Parser *parser, MacroUse *use);
/* What an object-like macro expands to at `order`. */
Tokens macro_expansion(Parser *parser, const Macro *macro, unsigned order);
/* The compiled tokens of [begin, end), with macros expanded. */
Tokens file_expanded_tokens(Parser *parser, File *file, unsigned begin, unsigned end);
/* Appends the body of every definition, hidden or not, of each of the user's macros that the tokens name, transitively.
 * A semicolon separates the bodies, and parameters become zeros. */
void tokens_add_macro_bodies(Parser *parser, Tokens *tokens);
/* The words in those bodies for one name, members aside, each once. */
Strings names_behind_macro(Parser *parser, const Token *name);
