/* The element rung: each thread makes its own copy, asynchronously, with its addresses and guards as they were.
 *
 * It needs no block shape and no tile size. Barrier placement finds any copy that it is not sound for. */
#pragma once

#include "transforms/plan/plan.h"

/* Puts every copy that is not yet on a rung on this one, if it can be. */
PassResult elements_choose(Plan *plan);
/* NULL if the copy cannot be written as a call. */
const NamedCopy *element_name(const Subject *subject, const Copy *copy);
/* Sends the copies whose source cannot be named through their accessors, if they have any. */
void prefer_accessors(const Subject *subject, Copies copies);
/* Once the waits are placed: makes one call of copies of consecutive elements. A narrow one is rejected without it. */
PassResult elements_merge_neighbours(Plan *plan);
