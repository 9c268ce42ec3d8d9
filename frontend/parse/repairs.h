/* Respells, for a second parse, what nvcc accepts and no header can make clang accept. Every byte keeps its offset,
 * so spans still refer to the user's text. */
#pragma once

#include "frontend/parse/parser.h"

/* True for a variable that is __shared__, or was before a repair. */
bool declares_shared_memory(Parser *parser, const Node *declaration);
/* Adds to the request what may cure the result's errors, and returns whether there was anything. */
bool repairs_add(Parser *parser, const ParseResult *result, ParseRequest *request);
/* True where nvcc only warns, and clang's tree is whole: a #pragma unroll that is repeated, or has no loop. */
bool error_is_harmless(const char *message);
/* Includes the standard and vendor headers whose names are missed, as by a header that is read alone. Returns false if
 * there are no more. One error can hide the next. */
bool repairs_add_usual_headers(Parser *parser, const ParseResult *result, ParseRequest *request);
