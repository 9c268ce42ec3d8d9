/* Shadow memory: for each byte that the block has touched, its last write and the reads since.
 *
 * An access that is not ordered after a conflicting one is a fault, whichever of the two happened to run first, so
 * what is found does not depend on the schedule. Two exceptions: stores or element copies of one value by several
 * threads, and pairs of atomic or volatile accesses. The caller has checked the bounds. */
#pragma once

#include "verifier/machine/order.h"
#include "verifier/machine/space.h"

/* `partial_sync` says that the kernel can order some threads and not others, so every reader must be remembered. */
void shadow_begin_block(bool partial_sync);

/* Whether, since the last call, a block touched more global memory than is tracked. */
bool shadow_take_overflow(void);

void shadow_read(DeviceObject *object, uint64_t address, uint64_t size, SiteId site, bool relaxed);
/* `value` is what will be stored, or NULL if that is not known. */
void shadow_write(DeviceObject *object, uint64_t address, uint64_t size, const void *value, SiteId site, bool relaxed);

/* An async copy holds both of its ends from issue until it lands, which counts as an access by `agent`. */
void shadow_hold_destination(DeviceObject *object, uint64_t address, uint64_t size, const void *value, SiteId site);
void shadow_hold_source(DeviceObject *object, uint64_t address, uint64_t size, SiteId site);
void shadow_land_destination(DeviceObject *object, uint64_t address, uint64_t size, SiteId site, uint32_t agent);
void shadow_land_source(DeviceObject *object, uint64_t address, uint64_t size, SiteId site, uint32_t agent);

/* One end of a bulk or wave copy, which the running thread starts and `channel` carries out. */
void shadow_bulk_access(DeviceObject *object, uint64_t address, uint64_t size, bool writes, const void *value,
                        SiteId site, uint32_t channel);
