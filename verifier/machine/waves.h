/* Waves, whose instructions have no mask of their own but act on whichever lanes are active.
 *
 * Lanes are threads that run apart, so the active ones must be worked out. Each wave-wide operation has a position, and
 * a lane that reaches one sleeps. Once no lane of the wave can run, those at the lowest position execute together.
 * Positions follow the flow of control, and the head of a loop comes after its body, so lanes that a branch has parted
 * meet again as early as they can, and never in different iterations. */
#pragma once

#include "verifier/machine/machine.h"

enum { MAX_WAVE_LANES = 64, MAX_WAVES = MAX_THREADS / 32 };

/* 32 or 64. */
extern uint32_t wave_lanes;

typedef struct {
    uint32_t index, first_thread;
    uint64_t active, live;     /* lanes: those that execute, and those that have not exited */
    uint64_t *const *operands; /* of each active lane */
    SiteId site;
} Wave;

#define FOR_LANES(lane, lanes)                                                                                         \
    for (uint64_t lane##_rest = (lanes), lane; lane##_rest && (lane = (uint64_t)__builtin_ctzll(lane##_rest), true);   \
         lane##_rest &= lane##_rest - 1)

/* Runs once for the wave, as its first active lane but outside any thread: it cannot wait or abort. */
typedef void WaveAction(const Wave *wave, const void *instruction);

/* Executes the action at `running.position`, with the lanes that come there too. */
void waves_execute(WaveAction *action, const void *instruction, uint64_t *operands, SiteId site);
/* Only waits for them. */
void waves_meet(uint64_t position);

/* ---- For the scheduler ---- */

void waves_begin_block(void);
void waves_lane_is_ready(uint32_t thread);
void waves_lane_has_run(uint32_t thread);
void waves_lane_exits(void);
