#include "verifier/machine/checked.h"

#include "verifier/machine/faults.h"
#include "verifier/machine/fiber.h"
#include "verifier/machine/shadow.h"
#include "verifier/machine/sites.h"
#include "verifier/machine/threads.h"

#include <inttypes.h>
#include <string.h>

/* Room for the widest single load. */
enum { SCRATCH_BYTES = 1 << 16 };
static _Alignas(64) char scratch[SCRATCH_BYTES];

void (*checked_observer)(const DeviceObject *object, uint64_t address, uint64_t size, AccessKind kind, SiteId site);

static void *zeroed_scratch(uint64_t size)
{
    return memset(scratch, 0, size < SCRATCH_BYTES ? size : SCRATCH_BYTES);
}

static __attribute__((cold)) void report_out_of_bounds(uint64_t address, uint64_t size, SiteId site, const char *verb)
{
    const DeviceObject *object = space_find(address);
    if (!object)
        fault_report(FAULT_OUT_OF_BOUNDS, site, NULL,
                     "%s %" PRIu64 " bytes at 0x%" PRIx64 ", which is not device memory", verb, size, address);
    else if (object->freed)
        fault_report(FAULT_OUT_OF_BOUNDS, site, NULL, "%s %s, which has been freed", verb, object->name);
    else
        fault_report(FAULT_OUT_OF_BOUNDS, site, NULL,
                     "%s %" PRIu64 " bytes at offset %" PRId64 " of %s, which has %" PRIu64 " bytes", verb, size,
                     (int64_t)(address - object->base), object->name, object->size);
}

static inline DeviceObject *locate(uint64_t address, uint64_t size, uint64_t alignment, SiteId site, AccessKind kind,
                                   const char *verb)
{
    DeviceObject *object = space_find(address);
    if (!object || !space_holds(object, address, size)) {
        report_out_of_bounds(address, size, site, verb);
        return NULL;
    }
    if (address & (alignment - 1))
        fault_report(FAULT_MISALIGNED, site, NULL,
                     "%s offset %" PRIu64 " of %s, an address that is not a multiple of %" PRIu64, verb,
                     address - object->base, object->name, alignment);
    if (checked_observer)
        checked_observer(object, address, size, kind, site);
    return object;
}

DeviceObject *checked_object(uint64_t address, uint64_t size, uint64_t alignment, SiteId site, const char *verb)
{
    DeviceObject *object = locate(address, size, alignment, site, ACCESS_OTHER, verb);
    if (object && object->declared_alignment && object->declared_alignment < alignment &&
        code_site(site)->kind == SITE_ASYNC_COPY && !code_site(site)->tests_alignment)
        fault_report(FAULT_MISALIGNED, site, NULL, "%s %s, which is not declared to be aligned to %" PRIu64 " bytes",
                     verb, object->name, alignment);
    return object;
}

static inline bool may_read(uint64_t address, uint64_t size, uint64_t alignment, SiteId site, bool relaxed)
{
    if (fiber_stacks_hold(address))
        return true;
    DeviceObject *object = locate(address, size, alignment, site, ACCESS_READ, "reads");
    if (object && object->kind < OBJECT_CONSTANT)
        shadow_read(object, address, size, site, relaxed);
    return object != NULL;
}

static bool may_write(uint64_t address, const void *value, uint64_t size, uint64_t alignment, SiteId site, bool relaxed)
{
    if (fiber_stacks_hold(address))
        return true;
    DeviceObject *object = locate(address, size, alignment, site, ACCESS_WRITE, "writes");
    if (!object)
        return false;
    shadow_write(object, address, size, value, site, relaxed);
    if (object->kind != OBJECT_SHARED)
        space_mark_changed(object, address, size);
    else if (code_site(site)->kind == SITE_FALLBACK_STORE)
        code_site(site)->copies++;
    return true;
}

const void *checked_load(uint64_t address, uint64_t size, uint64_t alignment, uint64_t site)
{
    return may_read(address, size, alignment, (SiteId)site, false) ? address_to_pointer(address) : zeroed_scratch(size);
}

void checked_store(uint64_t address, const void *value, uint64_t size, uint64_t alignment, uint64_t site)
{
    if (may_write(address, value, size, alignment, (SiteId)site, false))
        memmove(address_to_pointer(address), value, size);
}

void checked_move(uint64_t to, uint64_t from, uint64_t size, uint64_t to_alignment, uint64_t from_alignment,
                  uint64_t site)
{
    if (size == 0)
        return;
    if (may_read(from, size, from_alignment, (SiteId)site, false))
        checked_store(to, address_to_pointer(from), size, to_alignment, site);
    else
        checked_fill(to, 0, size, to_alignment, site);
}

void checked_fill(uint64_t address, uint64_t byte, uint64_t size, uint64_t alignment, uint64_t site)
{
    /* A short fill is a store, such as a zeroed vector, that several threads may make with one value. */
    char value[64];
    memset(value, (int)byte, sizeof value);
    if (size && may_write(address, size <= sizeof value ? value : NULL, size, alignment, (SiteId)site, false))
        memset(address_to_pointer(address), (int)byte, size);
}

void *checked_relaxed(uint64_t address, uint64_t size, uint64_t use, uint64_t site)
{
    if (fiber_stacks_hold(address))
        return address_to_pointer(address);
    /* Taking turns here lets spin loops end, and runs old warp-synchronous code in step. */
    threads_yield();
    if (use & RELAXED_READ)
        order_flag_read(address);
    if (use & RELAXED_WRITE)
        order_flag_written(address);
    const uint64_t alignment = size & -size;
    const bool valid = use & RELAXED_WRITE ? may_write(address, NULL, size, alignment, (SiteId)site, true)
                                           : may_read(address, size, alignment, (SiteId)site, true);
    return valid ? address_to_pointer(address) : zeroed_scratch(size);
}
