/* Divergence: block barriers that part of the block may pass by. Doubt means that it may.
 *
 * A thread that has returned from the kernel does not count, since the hardware no longer waits for it. */
#pragma once

#include "checker/findings.h"

/* Adds a finding for each such barrier. There is an oracle for each of the subject's shapes. */
void divergence_find(Arena *arena, CheckedKernel *subject, Oracle *const *oracles);
/* A return that only some threads may take before a block barrier, which goes to `barrier`; NULL if there is none. */
const Stmt *divergence_early_exit(const CheckedKernel *subject, const Stmt **barrier);
