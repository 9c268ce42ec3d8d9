/* Prints the register rung: a lambda that repeats the loop's loads for the next iteration, and the reads of what it
 * loaded. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* The lines before the statement, if it is a loop with such a prefetch. The other two need this to have run. */
const Code *register_prefetch_start(Emitter *e, const Stmt *stmt);
/* The lambda's call, if it follows the statement. */
const Code *register_prefetch_call(const Emitter *e, const Stmt *stmt);
