/* The threads of one block: a round-robin scheduler, barriers and warp-wide exchanges.
 *
 * A thread runs until it waits or yields. Threads that have exited count as arrived, as they do on the hardware. */
#pragma once

#include "verifier/machine/waves.h"

typedef void KernelEntry(void **arguments);

/* Runs the block that `running` describes. False if it trapped or deadlocked, which has been reported. */
bool threads_run_block(KernelEntry *entry, void **arguments);

void threads_yield(void);
/* Yields after a failed poll. A block that does nothing else for long is deadlocked. */
void threads_poll_failed(SiteId site);
/* Suspends the running thread until it is given to threads_wake. */
void threads_sleep(SiteId site);
void threads_wake(uint32_t thread);
/* Says that something has changed which a polling thread may be waiting for. */
void threads_note_progress(void);
_Noreturn void threads_exit(void);
/* Abandons the block, after the caller has reported why. */
_Noreturn void threads_abort(void);

typedef struct {
    uint32_t id;
    uint32_t thread_count; /* zero for the whole block */
    bool waits;            /* false for an arrival alone */
    bool aligned;          /* all threads must be at the same instruction */
    bool vote;
    SiteId site;
} BarrierUse;

typedef struct {
    uint32_t arrivals, votes;
} BarrierCount;

BarrierCount threads_barrier(BarrierUse use);

typedef struct {
    uint32_t lanes; /* those that took part */
    uint64_t values[WARP_LANES];
} WarpValues;

/* Waits for the lanes of the mask and returns what each gave. Memory is ordered only on request. */
const WarpValues *threads_exchange(uint32_t mask, uint64_t value, bool orders_memory, SiteId site);
/* Waits for all 32 lanes, which must come to this one site, and runs the action once for them. Orders no memory. */
void threads_execute_warp(WaveAction *action, const void *instruction, uint64_t *operands, SiteId site);
/* Puts what each of the lanes has done before what any of them does next. */
void threads_order_lanes(uint32_t first_thread, uint64_t lanes);
/* The lanes of the warp that reach this site together. */
uint32_t threads_active_lanes(SiteId site);
