#include "verifier/machine/conflicts.h"

#include "verifier/machine/bulk.h"
#include "verifier/machine/faults.h"
#include "verifier/machine/inflight.h"
#include "verifier/machine/wave_copies.h"

#include <inttypes.h>

typedef struct {
    FaultKind kind;
    const char *earlier_action;
} Diagnosis;

static Diagnosis diagnose_shared(ShadowAccess access, bool writes, ShadowAccess earlier, bool earlier_writes)
{
    if (!shadow_access_is_copy(earlier)) {
        const bool stored = earlier_writes || code_site(earlier.site)->kind != SITE_OTHER;
        return (Diagnosis){shadow_access_is_copy(access) && writes ? FAULT_REFILL_IN_USE : FAULT_SHARED_RACE,
                           stored ? "writes it, with no barrier between" : "reads it, with no barrier between"};
    }
    const bool waited = earlier.time != TIME_PENDING && earlier.agent < MAX_THREADS;
    const char *action = waited ? "copies into it, and no barrier follows that thread's wait"
                                : "copies into it, and that copy has not been waited for";
    if (shadow_access_is_copy(access) && writes)
        return (Diagnosis){FAULT_COPIES_OVERLAP, action};
    if (writes)
        return (Diagnosis){waited ? FAULT_WRITE_BEFORE_BARRIER : FAULT_WRITE_BEFORE_WAIT, action};
    return (Diagnosis){waited ? FAULT_READ_BEFORE_BARRIER : FAULT_READ_BEFORE_WAIT, action};
}

static Diagnosis diagnose_global(ShadowAccess access, bool writes, ShadowAccess earlier, bool earlier_writes)
{
    if (shadow_access_is_copy(earlier))
        return (Diagnosis){FAULT_SOURCE_WRITTEN, "copies from it, and no barrier follows the wait for that copy"};
    return (Diagnosis){shadow_access_is_copy(access) && !writes ? FAULT_SOURCE_WRITTEN : FAULT_GLOBAL_RACE,
                       earlier_writes ? "writes it, with no barrier between" : "reads it, with no barrier between"};
}

static Diagnosis diagnose_after_bulk_copy(ShadowAccess access, bool writes, bool earlier_writes)
{
    if (!earlier_writes)
        return (Diagnosis){FAULT_SOURCE_WRITTEN, "copies from it, and no wait for that copy is ordered before this"};
    const FaultKind overwrite = shadow_access_is_copy(access) ? FAULT_COPIES_OVERLAP : FAULT_WRITE_BEFORE_WAIT;
    return (Diagnosis){writes ? overwrite : FAULT_READ_BEFORE_WAIT,
                       "copies into it, and no wait for that copy is ordered before this"};
}

void conflict_report(const DeviceObject *object, uint64_t address, ShadowAccess access, bool writes,
                     ShadowAccess earlier, bool earlier_writes)
{
    const bool after_bulk_copy = earlier.agent >= FIRST_CHANNEL;
    const Diagnosis diagnosis = after_bulk_copy ? diagnose_after_bulk_copy(access, writes, earlier_writes)
                                : object->kind == OBJECT_SHARED
                                    ? diagnose_shared(access, writes, earlier, earlier_writes)
                                    : diagnose_global(access, writes, earlier, earlier_writes);
    const char *verb = writes ? "writes" : "reads";
    if (shadow_access_is_copy(access))
        verb = writes ? "copies into" : "copies from";
    const uint32_t thread = earlier.agent >= FIRST_WAVE_CHANNEL ? wave_copies_issuer(earlier.agent)
                            : after_bulk_copy                   ? bulk_issuer(earlier.agent)
                                                                : thread_of(earlier.agent);
    const FaultParty other = {earlier.site, thread, diagnosis.earlier_action};
    fault_report(diagnosis.kind, access.site, &other, "%s byte %" PRIu64 " of %s", verb, address - object->base,
                 object->name);
}

void conflict_report_source_in_flight(const DeviceObject *object, uint64_t address, SiteId site)
{
    /* Finding the copy is a search, so do it once per store and not once per byte. */
    VEC_FOR (fault, launch_faults)
        if (fault.kind == FAULT_SOURCE_WRITTEN && fault.party.site == site)
            return;
    FaultParty other = {.action = "copies from it, and that copy has not been waited for"};
    inflight_find_reader(address, &other.site, &other.thread);
    fault_report(FAULT_SOURCE_WRITTEN, site, &other, "writes byte %" PRIu64 " of %s", address - object->base,
                 object->name);
}

void conflict_report_no_proxy_fence(const DeviceObject *object, uint64_t address, SiteId site, bool writes,
                                    ShadowAccess earlier, bool earlier_writes)
{
    const FaultParty other = {earlier.site, thread_of(earlier.agent),
                              earlier_writes ? "writes it, with no proxy fence between"
                                             : "reads it, with no proxy fence between"};
    fault_report(FAULT_NO_PROXY_FENCE, site, &other, "copies %s byte %" PRIu64 " of %s", writes ? "into" : "from",
                 address - object->base, object->name);
}

void conflict_report_overtaken(const DeviceObject *object, uint64_t address, SiteId site, bool writes,
                               ShadowAccess earlier, bool earlier_writes)
{
    const FaultParty other = {earlier.site, earlier.agent,
                              earlier_writes ? "writes it, and does not wait for the write before the barrier"
                                             : "reads it, and does not wait for the read before the barrier"};
    fault_report(writes ? FAULT_REFILL_IN_USE : FAULT_SOURCE_WRITTEN, site, &other, "copies %s byte %" PRIu64 " of %s",
                 writes ? "into" : "from", address - object->base, object->name);
}
