/* Bulk copies: one thread starts a copy of many bytes, which a unit outside the threads carries out.
 *
 * The bytes move at once, but the accesses belong to a channel, an agent that no barrier orders. Only a wait acquires
 * it, so whatever touches either end too early is a fault, whenever the bytes would really have moved.
 *
 *   loads    one channel per mbarrier, acquired with the phase that counted their bytes
 *   stores   two per thread, one that reads and one that writes, acquired group by group */
#pragma once

#include "verifier/machine/order.h"

enum { BULK_UNIT_BYTES = 16 };

typedef struct {
    bool is_store;
    uint64_t shared, size; /* the range of shared memory that it fills or empties */
    uint64_t alignment;    /* of that range */
    uint64_t mbarrier;     /* for a load */
    const char *form;      /* its name in the coverage */
    SiteId site;
} BulkCopy;

void bulk_begin_block(void);
/* Reports copies that nobody waited for. */
void bulk_end_block(void);

/* Claims the shared end. False if there is nothing more to do, because of a fault that has been reported. */
bool bulk_issue(const BulkCopy *copy);
/* Claims one contiguous piece of the global end, and says whether the caller may move its bytes. */
bool bulk_claim_global(const BulkCopy *copy, uint64_t address, uint64_t size);

void bulk_commit(void);
/* Waits for all but the newest `groups_left` groups of stores, or only until they have read their sources. */
void bulk_wait(uint64_t groups_left, bool reads_only);

/* The thread that last started a copy on the channel. */
uint32_t bulk_issuer(uint32_t channel);
