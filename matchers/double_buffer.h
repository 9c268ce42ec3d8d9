/* Double buffers through registers: a loop loads the next tile before its compute, and stores it after.
 *
 *   if (more) r[i] = g[at + i];          <- the copy can be issued here, if the compute leaves its slot alone
 *   compute(s[buffer]);
 *   if (more) s[1 - buffer][t + i] = r[i];
 *   __syncthreads();
 *
 * No barrier lies between the two places, so only the accesses between them could tell. */
#pragma once

#include "matchers/match.h"

typedef struct {
    const Stmt *fill;     /* puts the value in the register; NULL if the store is of no such loop */
    const Term *target;   /* the store's address, in the iterations of the loops around `fill` */
    unsigned first, last; /* the ids of all that may run between the two */
    ConstantSet constants;
} DoubleBuffer;

DoubleBuffer match_double_buffer(const Subject *subject, const Stmt *store, const Variable *tile);
