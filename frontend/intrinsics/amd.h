/* AMD's builtins for ordering and for asynchronous loads. Their counters count instructions: each load is a group. */
#pragma once

#include "frontend/lower/lower.h"

/* False, having emitted nothing, if it does not know the call. */
bool lower_amd_call(Lowering *l, const Call *call, Place *result);
/* A kernel with no asynchronous copy has nothing for s_waitcnt and its kin to complete. */
void drop_idle_amd_waits(Lowering *l);
