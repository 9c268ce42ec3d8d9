/* Names and operators that the user's files give more than one meaning, so that printed text has to say which.
 *
 * Local variables and parameters do not count: the IR has their scopes. */
#pragma once

#include "frontend/parse/syntax.h"

/* Takes note of a namespace by itself, or of any other declaration with all that it holds. */
void homonyms_note(Parser *parser, CXCursor declaration);
bool name_is_declared_outside(const Parser *parser, const char *name);
bool name_has_homonym(const Parser *parser, const char *name);
/* True if a __device__ or __shared__ variable outside any function, and not const, has this name. */
bool names_global_variable(const Parser *parser, const char *name);
/* True if all that has this name is one constant number, or one array of them, outside any function. */
bool names_global_constant(const Parser *parser, const char *name);
/* True if the user declares an operator with a parameter of this class or enumeration. */
bool type_has_operators(const Parser *parser, CXCursor declaration);
/* True if the user declares a unary operator& that is no member, and so may apply to any class or enumeration. */
bool unit_overloads_address(const Parser *parser);
