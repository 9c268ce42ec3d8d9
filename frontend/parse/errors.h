/* Which declarations clang's errors belong to. An error in one instantiation of a template is none of the others'. */
#pragma once

#include "frontend/parse/parser.h"

/* Takes note of the error's place, and of the places that asked for the instantiation that has it. */
void errors_note(Parser *parser, CXDiagnostic error);
/* `where` gets the error's place, or else the declaration's. */
bool declaration_has_errors(Parser *parser, CXCursor declaration, Span *where);
/* The same for a function and the template that it was made from. */
bool function_has_errors(Parser *parser, CXCursor function, Span *where);
