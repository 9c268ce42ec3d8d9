/* The unit's macro definitions, those in hidden code included, and the places where editable files use macros. */
#pragma once

#include "frontend/parse/parser.h"

Macro *macros_add(Parser *parser, const char *name, File *file, unsigned order);
bool macro_is_on_command_line(CXCursor cursor);
/* Takes note of a definition, use or inclusion. They must come in the unit's order. */
void macros_note(Parser *parser, CXCursor cursor, unsigned order);
/* Adds hidden definitions and #undefs, and lists the unit's macro names. */
void macros_finish(Parser *parser);
/* The first of all definitions of a name, linked by `next`. */
Macro *macros_named(const Parser *parser, const char *name);
const Macro *macro_in_force(const Parser *parser, const char *name, unsigned order);
const Macro *macro_read(Parser *parser, const Macro *macro);
unsigned file_order_at(const File *file, unsigned offset);
/* The index of the first use that ends after `offset`. */
size_t file_use_index(const File *file, unsigned offset);
MacroUse *file_use_at(const File *file, unsigned offset);
