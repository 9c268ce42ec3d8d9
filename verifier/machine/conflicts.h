/* Turns two unordered accesses to one byte into a fault that says which step is missing. */
#pragma once

#include "verifier/machine/order.h"
#include "verifier/machine/sites.h"
#include "verifier/machine/space.h"

typedef struct {
    Time time;
    uint32_t site : SITE_BITS;
    uint32_t agent : AGENT_BITS;
    uint32_t relaxed : 1; /* atomic or volatile */
} ShadowAccess;

static inline bool shadow_access_is_copy(ShadowAccess access)
{
    return code_site(access.site)->kind == SITE_ASYNC_COPY;
}

/* `access` is the running thread's. */
void conflict_report(const DeviceObject *object, uint64_t address, ShadowAccess access, bool writes,
                     ShadowAccess earlier, bool earlier_writes) __attribute__((cold));
void conflict_report_source_in_flight(const DeviceObject *object, uint64_t address, SiteId site) __attribute__((cold));
/* The bulk copy at `site` follows a plain access, but no proxy fence does. */
void conflict_report_no_proxy_fence(const DeviceObject *object, uint64_t address, SiteId site, bool writes,
                                    ShadowAccess earlier, bool earlier_writes) __attribute__((cold));
/* The wave's copy at `site` follows a barrier, before which a plain access had not drained. */
void conflict_report_overtaken(const DeviceObject *object, uint64_t address, SiteId site, bool writes,
                               ShadowAccess earlier, bool earlier_writes) __attribute__((cold));
