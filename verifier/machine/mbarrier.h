/* Arrive-and-wait barriers in shared memory. A phase ends when its last arrival and its last byte have come, and a
 * thread that then sees the phase ended acquires what every arrival released (PTX ISA 9.7.13.15). Bytes come as late
 * as they can: when a test would otherwise fail. */
#pragma once

#include "verifier/machine/machine.h"

void mbarrier_begin_block(void);

void mbarrier_init(uint64_t address, uint32_t count, SiteId site);
void mbarrier_invalidate(uint64_t address, SiteId site);
/* Returns the number of the phase arrived at. `drop` also lowers the count of every later phase. */
uint64_t mbarrier_arrive(uint64_t address, uint32_t count, bool drop, SiteId site);
/* Makes the phase wait for the thread's earlier async copies. `arrives` spends one of the expected arrivals on that. */
void mbarrier_track_copies(uint64_t address, bool arrives, SiteId site);
/* Makes the phase wait for more bytes. */
void mbarrier_expect_bytes(uint64_t address, uint32_t bytes, SiteId site);
/* Counts a bulk copy's bytes towards the phase, whose end then releases the copy's channel. */
void mbarrier_track_bytes(uint64_t address, uint64_t bytes, uint32_t channel, SiteId site);
/* Whether the phase has ended, given by its number or only by its parity. Yields if it has not. */
bool mbarrier_test(uint64_t address, uint64_t phase, bool by_parity, SiteId site);
