/* Slice: the part of a kernel that a trial run needs, which is what decides the addresses of the watched accesses
 * and who reaches them and the barriers. The arithmetic on the data is left out. */
#pragma once

#include "checker/findings.h"

typedef struct {
    Accesses watched; /* those of the findings */
    /* By statement id */
    bool *runs;
    bool *is_monotonous; /* a loop whose iterations all look alike to the watched accesses, so that a few will do */
    /* By variable id */
    bool *matters;
} TrialSlice;

TrialSlice slice_take(Arena *arena, const CheckedKernel *subject);
/* True for a statement that may make threads wait for each other in ways that are not modelled. */
bool may_synchronise_unseen(const Facts *facts, const Stmt *stmt);
