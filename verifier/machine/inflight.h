/* Async copies between issue and wait, at their worst: a copy holds its source and its destination all that time.
 * Its bytes move at once, since any access that could tell is a fault.
 *
 *   each thread's queue, oldest first:    [ group 0 ][ group 1 ][ group 2 ] uncommitted
 *   inflight_wait(1) lands                 ^^^^^^^^^^^^^^^^^^^^ */
#pragma once

#include "verifier/machine/order.h"

void inflight_begin_block(void);

/* Reads `source_size` bytes and fills the rest of the `size` with zeros. Both addresses must be aligned to `size`. */
void inflight_issue(uint64_t to, uint64_t from, uint32_t size, uint32_t source_size, SiteId site);
void inflight_commit(void);
/* Lands all but the newest `groups_left` groups. */
void inflight_wait(uint64_t groups_left);
/* Lands all of the thread's copies as the work of its async agent, visible only to whoever acquires the clock. */
void inflight_hand_over(Clock *clock);

/* Report copies that nobody waited for. */
void inflight_end_thread(void);
void inflight_end_block(void);

/* Whether the running thread has a copy in flight to the address. */
bool inflight_is_filling(uint64_t address);
/* Names a copy in flight whose source holds the address, if there is one. */
void inflight_find_reader(uint64_t address, SiteId *site, uint32_t *thread);
