/* The macros of a precompiled header, which libclang does not list. */
#pragma once

#include "frontend/parse/parser.h"

/* Appends those of this parse, for Precompiled.macros. */
void macros_save(Parser *parser, Text *macros);
/* Returns the order of the last. */
unsigned precompiled_add_macros(Parser *parser, const Precompiled *precompiled);
Tokens precompiled_macro_tokens(Parser *parser, const Macro *macro);
