/* Holders: the registers of the register rung, as the loop's loads, inner loops and helpers are edited to use them. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* Its line before the loop. `condition` may be NULL. */
const Code *holder_declare(const Emitter *e, const TileLoad *load, const Code *condition);
/* The call that fills the load's holder if `is_ahead`, and else reads it. */
const Code *holder_call(const Emitter *e, const TileLoad *load, bool is_ahead);
/* Edits a load, or the header of an inner loop that is given a counter. `slice` is NULL outside the prefetch. */
void holders_edit(Emitter *e, const Stmt *stmt, const LoadSlice *slice);
/* The declaration that such a loop needs before it; NULL for any other statement. */
const Code *holders_counter(const Emitter *e, const Stmt *stmt);
/* Gives a helper a parameter for each holder that it needs. */
void holders_pass(const Emitter *caller, Emitter *callee, HelperRole role);
