/* Bank conflicts: how often a wave's access to shared memory is replayed. */
#pragma once

#include "core/target/target.h"

#include <stdint.h>

enum { MAX_WAVE_LANES = 64, IDLE_LANE = -1 };

typedef struct {
    int groups;    /* of lanes that are served together, and would each take one pass */
    int conflicts; /* the passes beyond those */
    int ways;      /* the passes of the worst group */
} BankUse;

/* Each of 64 lanes accesses `size` bytes at its offset, or is idle. */
BankUse bank_use(const Target *target, const int32_t offsets[MAX_WAVE_LANES], int size);
