/* Describes the text of a function: where its parts are, and whether a copy of it could stand beside it. */
#pragma once

#include "frontend/parse/syntax.h"

/* The definition of the function that an instantiation has for this template parameter, or a null cursor. */
CXCursor function_behind(Parser *parser, CXCursor instance, const char *parameter);
/* The text that a function definition or its template has. */
Function *function_of(Parser *parser, CXCursor definition);
/* NULL if no kernel has needed it. */
Function *function_if_described(Parser *parser, CXCursor definition);
/* The template that the definition was instantiated from, or the definition itself. */
CXCursor function_pattern(CXCursor definition);
Node *function_body(const Node *function);
/* Those of its body, hidden ones included, and of the macros that it uses. None if its file is not editable. */
Tokens function_body_tokens(Parser *parser, const Function *function);
/* True if one of the words is in its text, or in the body of a macro that it uses. */
bool function_body_has_word(Parser *parser, const Function *function, const char *words);
/* Takes note of the attributes on a declaration of the function other than its definition. */
void function_add_declaration(Parser *parser, Function *function, CXCursor declaration);
