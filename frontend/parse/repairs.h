/* Respells, for a second parse, what nvcc accepts and no header can make clang accept. Every byte keeps its offset,
 * so spans still refer to the user's text. */
#pragma once

#include "frontend/parse/parser.h"

/* Stands for `__shared__` where clang objects to the variable's constructor, which nvcc does not run. */
#define SHARED_STAND_IN "__shared_1"
#define SHARED_ANNOTATION "copylift shared"

/* Adds to the request what may cure the result's errors, and returns whether there was anything. */
bool repairs_add(Parser *parser, const ParseResult *result, ParseRequest *request);
/* Includes the standard and vendor headers whose names are missed, as by a header that is read alone. Returns false if
 * there are no more. One error can hide the next. */
bool repairs_add_usual_headers(Parser *parser, const ParseResult *result, ParseRequest *request);
