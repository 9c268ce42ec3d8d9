/* Prints a pipeline: the prefetch before the loop, and its call inside.
 *
 * Moved statements keep their text. A counted loop passes its counter to the prefetch. Any other variable that the
 * prefetch carries from one iteration to the next has a copy of its own, to which a reference gives the old name. */
#pragma once

#include "rewriter/kernel/emitter.h"

typedef struct {
    const Code *before_loop, *in_loop, *after_loop;
} Prefetch;

/* `statements` are those of the loop's slice, with their edits made. */
Prefetch prefetch_print(Emitter *e, const Pipeline *pipeline, const Code *statements);
/* The same for the register rung, which has no stages. It runs only if `condition` holds, which may be empty. */
Prefetch prefetch_print_loads(Emitter *e, const Pipeline *pipeline, const Code *statements, const Code *condition);
