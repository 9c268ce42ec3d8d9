/* Phases: the order that split barriers give to two accesses, as arithmetic.
 *
 *   one thread:   access -- its n-th arrival --+
 *   another:                                   +-- its n-th wait -- access
 */
#pragma once

#include "analysis/dependence/encode.h"
#include "analysis/dependence/overlap.h"
#include "analysis/sync/split_barriers.h"

/* The kernel's split barriers, less those that are not proved to be used in turn and with the right parities. It solves
 * problems of its own, so none may be open. */
SplitBarriers phases_find(Arithmetic *math, Ranges *ranges);
/* Assumes that none of the barriers orders the accesses of the query, in either direction. */
void phases_assume_unordered(Encoder *encoder, SplitBarriers barriers, const Execution *first, const Execution *second,
                             const OverlapQuery *query);
