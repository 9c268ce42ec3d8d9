/* Prints the declarations at the top of a function: its gate, its stage count, and what it tests at run time. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* Declares what the function's new code has used. `entry_stages` names the stage count that an entry point passes. */
void preamble_insert(Emitter *e, const Stmt *body, const char *entry_stages);
