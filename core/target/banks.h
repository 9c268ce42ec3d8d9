/* Bank conflicts: how often a wave's access to shared memory is replayed. */
#pragma once

#include "core/target/target.h"

#include <stdint.h>

enum { MAX_WAVE_LANES = 64, IDLE_LANE = -1 };

/* The passes beyond the first, summed over the groups of lanes that are served together. Each of 64 lanes accesses
 * `size` bytes at its offset, or is idle. */
int bank_conflicts(const Target *target, const int32_t offsets[MAX_WAVE_LANES], int size);
