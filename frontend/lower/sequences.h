/* Runs of statements, and what lies between them: preprocessor conditionals, macros that make several statements
 * or none, and text that clang dropped after an error. */
#pragma once

#include "frontend/lower/lower.h"

/* Lowers the statements that lie in [begin, end) of `file` into the current block, with the conditionals there. */
void lower_sequence(Lowering *l, Nodes statements, File *file, unsigned begin, unsigned end);
