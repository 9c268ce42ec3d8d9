/* The text of a pipeline: the stages' declarations, the prefetch before the loop, and its call inside.
 *
 * Moved statements keep their text. References give the old names to the current stage and to the prefetch's own
 * copies of the loop's variables. */
#pragma once

#include "rewriter/kernel/emitter.h"

const Prefetch *prefetch_write(Sheet *sheet, const Ring *ring);
/* True if the statement declares a tile that has stages. */
bool prefetch_declares(const Plan *plan, const Stmt *stmt);
/* True if it does so inside the loop, which it then has to leave. */
bool prefetch_hoists(const Sheet *sheet, const Stmt *stmt);
/* Turns the tiles that the statement declares, if any, into arrays of stages. */
void prefetch_write_declaration(Sheet *sheet, const Stmt *stmt);
/* What follows such a declaration where code outside the loop names the tile; NULL if nothing does. */
const char *prefetch_alias_text(Sheet *sheet, const Stmt *stmt);
/* True if the array becomes one for each stage. */
bool prefetch_stages(const Plan *plan, const Variable *variable);
