/* Pinned macros: those whose values the output may take for granted, since a guard stops any build with others. */
#pragma once

#include "frontend/parse/parser.h"

/* For a name in a condition: its value, or whether it is defined. False unless it is pinned there. */
bool pins_look_up(Parser *parser, const Token *name, bool wants_value, int64_t *answer);
void pins_rely_on(Parser *parser, const File *file, const Conditional *conditional);
/* Fills the unit's `guards`. */
void pins_write_guards(Parser *parser);
