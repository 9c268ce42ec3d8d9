#include "verifier/machine/inflight.h"

#include "verifier/machine/checked.h"
#include "verifier/machine/faults.h"
#include "verifier/machine/fiber.h"
#include "verifier/machine/shadow.h"
#include "verifier/machine/sites.h"

#include <string.h>

enum { LARGEST_COPY_BYTES = 16 };

typedef struct {
    uint64_t to, from, group;
    uint32_t size, source_size;
    SiteId site;
} PendingCopy;

typedef struct {
    VEC(PendingCopy) copies;
    uint64_t groups_committed;
    /* The newest copy that was handed to an mbarrier. A wait for its group also makes it visible. */
    SiteId handed_site;
    uint64_t handed_group;
    Time handed_time;
} CopyQueue;

static CopyQueue queues[MAX_THREADS];

void inflight_begin_block(void)
{
    for (uint64_t thread = 0; thread < dim3_volume(running.block_shape); thread++) {
        queues[thread].copies.count = 0;
        queues[thread].groups_committed = 0;
        queues[thread].handed_site = 0;
    }
}

static DeviceObject *find_destination(const PendingCopy *copy)
{
    DeviceObject *object = checked_object(copy->to, copy->size, copy->size, copy->site, "copies into");
    if (!object || object->kind == OBJECT_SHARED)
        return object;
    fault_report(FAULT_BAD_COPY, copy->site, NULL, "copies into %s, which is not shared memory", object->name);
    return NULL;
}

static DeviceObject *find_source(const PendingCopy *copy)
{
    const char *name = "a local variable";
    if (!fiber_stacks_hold(copy->from)) {
        DeviceObject *object = checked_object(copy->from, copy->source_size, copy->size, copy->site, "copies from");
        if (!object || (object->kind != OBJECT_SHARED && object->kind != OBJECT_CONSTANT))
            return object;
        name = object->name;
    }
    fault_report(FAULT_BAD_COPY, copy->site, NULL, "copies from %s, which is not global memory", name);
    return NULL;
}

void inflight_issue(uint64_t to, uint64_t from, uint32_t size, uint32_t source_size, SiteId site)
{
    CopyQueue *queue = &queues[running.thread];
    CodeSite *coverage = code_site(site);
    coverage->copy_bytes = size;
    coverage->copies++;
    coverage->zero_filled += source_size < size;

    if (source_size > size) {
        fault_report(FAULT_BAD_COPY, site, NULL, "gives a source size of %u for a copy of %u bytes", source_size, size);
        source_size = size;
    }
    PendingCopy copy = {to, from, queue->groups_committed, size, source_size, site};
    DeviceObject *destination = find_destination(&copy);
    if (!destination)
        return;
    DeviceObject *source = source_size ? find_source(&copy) : NULL;
    if (source)
        shadow_hold_source(source, from, source_size, site);
    else
        copy.source_size = 0;
    char value[LARGEST_COPY_BYTES] = {0};
    if (source)
        memcpy(value, address_to_pointer(from), source_size);
    shadow_hold_destination(destination, to, size, value, site);
    memcpy(address_to_pointer(to), value, size);
    VEC_PUSH(&machine_arena, queue->copies, copy);
}

void inflight_commit(void)
{
    queues[running.thread].groups_committed++;
}

static void land(const PendingCopy *copy, uint32_t agent)
{
    if (copy->source_size)
        shadow_land_source(space_find(copy->from), copy->from, copy->source_size, copy->site, agent);
    shadow_land_destination(space_find(copy->to), copy->to, copy->size, copy->site, agent);
}

void inflight_wait(uint64_t groups_left)
{
    CopyQueue *queue = &queues[running.thread];
    if (groups_left >= queue->groups_committed)
        return;
    const uint64_t groups_done = queue->groups_committed - groups_left;
    size_t landed = 0;
    while (landed < queue->copies.count && queue->copies.items[landed].group < groups_done)
        land(&queue->copies.items[landed++], running.thread);
    if (landed) {
        queue->copies.count -= landed;
        memmove(queue->copies.items, queue->copies.items + landed, queue->copies.count * sizeof(PendingCopy));
    }
    if (queue->handed_site && queue->handed_group < groups_done)
        order_learn(async_agent_of(running.thread), queue->handed_time + 1);
}

void inflight_hand_over(Clock *clock)
{
    CopyQueue *queue = &queues[running.thread];
    VEC_FOR (copy, queue->copies) {
        land(&copy, async_agent_of(running.thread));
        queue->handed_site = copy.site;
        queue->handed_group = copy.group;
        queue->handed_time = order_now;
    }
    queue->copies.count = 0;
    clock_cover(clock, async_agent_of(running.thread));
}

void inflight_end_thread(void)
{
    const CopyQueue *queue = &queues[running.thread];
    if (queue->copies.count)
        fault_report(FAULT_PENDING_AT_EXIT, queue->copies.items[0].site, NULL, "exits with this copy still in flight");
}

void inflight_end_block(void)
{
    order_block_barrier();
    for (uint32_t thread = 0; thread < dim3_volume(running.block_shape); thread++) {
        const CopyQueue *queue = &queues[thread];
        running.thread = thread;
        if (queue->handed_site && !order_precedes(async_agent_of(thread), queue->handed_time))
            fault_report(FAULT_PENDING_AT_EXIT, queue->handed_site, NULL,
                         "starts this copy, and the block exits before any thread has waited for it");
    }
}

bool inflight_is_filling(uint64_t address)
{
    VEC_FOR (copy, queues[running.thread].copies)
        if (address - copy.to < copy.size)
            return true;
    return false;
}

void inflight_find_reader(uint64_t address, SiteId *site, uint32_t *thread)
{
    for (uint32_t issuer = 0; issuer < dim3_volume(running.block_shape); issuer++) {
        VEC_FOR (copy, queues[issuer].copies) {
            if (address - copy.from < copy.source_size) {
                *site = copy.site;
                *thread = issuer;
                return;
            }
        }
    }
}
