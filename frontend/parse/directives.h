/* Reads the `// copylift:` comments. */
#pragma once

#include "frontend/parse/parser.h"

/* Reports the `// copylift:` comments that are not understood. */
void directives_check(Parser *parser, ParseResult *result);
/* Reads those that stand right before `begin`, or among the pragmas from there to `end`. */
void directives_before(Parser *parser, File *file, unsigned begin, unsigned end, bool *is_off, UserHints *hints);
