/* The tiles of a promoted loop: the copies that fill them, and the subscripts that read them.
 *
 * A copy reads an element only if some thread of the original block does. Each condition on the way to a read either
 * guards the copy, or is shown by a vote to hold in some thread. */
#pragma once

#include "transforms/promotion/staged.h"

void tiles_choose_vote(Promotion *p);
/* Works out a measured tile's copy and subscripts, and adds what the kernel must test of its inner loops and its block.
 * False if something cannot be written where it is needed. */
bool tile_describe(const Promotion *p, StagedRead *staged, Terms *tests);
/* The one inner loop that a read's address changes in, if no condition is on the way to it; else NO_INDEX. */
int own_row_level(const SharedRead *read);
/* As tile_describe, for a read that is kept in a register. */
bool register_describe(const Promotion *p, StagedRead *kept, Terms *tests);
/* Iterations in a whole strip. */
const Term *strip_term(const Promotion *p);
