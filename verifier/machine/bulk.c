#include "verifier/machine/bulk.h"

#include "verifier/machine/checked.h"
#include "verifier/machine/faults.h"
#include "verifier/machine/fiber.h"
#include "verifier/machine/mbarrier.h"
#include "verifier/machine/shadow.h"
#include "verifier/machine/sites.h"

typedef enum { CHANNEL_LOADS, CHANNEL_STORE_READS, CHANNEL_STORE_WRITES } ChannelKind;

typedef struct {
    ChannelKind kind;
    uint64_t owner; /* an mbarrier's address, or a thread */
    /* Of its newest copy. */
    uint32_t issuer;
    SiteId site;
    Time time;
} Channel;

static Channel channels[FIRST_WAVE_CHANNEL - FIRST_CHANNEL];
static uint32_t channel_count;
static VEC(Time) commit_times[MAX_THREADS];

void bulk_begin_block(void)
{
    channel_count = 0;
    for (uint64_t thread = 0; thread < dim3_volume(running.block_shape); thread++)
        commit_times[thread].count = 0;
}

void bulk_end_block(void)
{
    order_block_barrier();
    for (uint32_t i = 0; i < channel_count; i++) {
        running.thread = channels[i].issuer;
        /* Global memory outlives the block, so a store need only have read its source. */
        if (channels[i].kind != CHANNEL_STORE_WRITES && !order_precedes(FIRST_CHANNEL + i, channels[i].time))
            fault_report(FAULT_PENDING_AT_EXIT, channels[i].site, NULL,
                         "starts this copy, and the block exits before any thread has waited for it");
    }
}

uint32_t bulk_issuer(uint32_t channel)
{
    return channels[channel - FIRST_CHANNEL].issuer;
}

/* Returns `channel_count` if there is none. */
static uint32_t find_channel(ChannelKind kind, uint64_t owner)
{
    uint32_t index = 0;
    while (index < channel_count && (channels[index].kind != kind || channels[index].owner != owner))
        index++;
    return index;
}

/* The agent that makes the copy's reads, or its writes. */
static uint32_t use_channel(const BulkCopy *copy, bool writes)
{
    const ChannelKind kind = !copy->is_store ? CHANNEL_LOADS : writes ? CHANNEL_STORE_WRITES : CHANNEL_STORE_READS;
    const uint64_t owner = copy->is_store ? running.thread : copy->mbarrier;
    const uint32_t index = find_channel(kind, owner);
    if (index == COUNT_OF(channels))
        machine_give_up("one block starts bulk copies from too many threads and mbarriers");
    channel_count += index == channel_count;
    channels[index] = (Channel){kind, owner, running.thread, copy->site, order_now};
    return FIRST_CHANNEL + index;
}

static bool claim(const BulkCopy *copy, bool is_shared, uint64_t address, uint64_t size)
{
    const bool writes = is_shared != copy->is_store;
    const char *verb = writes ? "copies into" : "copies from", *name = "a local variable";
    if (!fiber_stacks_hold(address)) {
        DeviceObject *object =
            checked_object(address, size, is_shared ? copy->alignment : BULK_UNIT_BYTES, copy->site, verb);
        if (!object)
            return false;
        if ((object->kind == OBJECT_SHARED) == is_shared && object->kind < OBJECT_CONSTANT) {
            shadow_bulk_access(object, address, size, writes, NULL, copy->site, use_channel(copy, writes));
            if (writes && !is_shared)
                space_mark_changed(object, address, size);
            return true;
        }
        name = object->name;
    }
    fault_report(FAULT_BAD_COPY, copy->site, NULL, "%s %s, which is not %s memory", verb, name,
                 is_shared ? "shared" : "global");
    return false;
}

bool bulk_issue(const BulkCopy *copy)
{
    code_site(copy->site)->bulk_form = copy->form;
    code_site(copy->site)->copies++;
    if (copy->size == 0)
        return false;
    if (!copy->is_store)
        mbarrier_track_bytes(copy->mbarrier, copy->size, use_channel(copy, true), copy->site);
    return claim(copy, true, copy->shared, copy->size);
}

bool bulk_claim_global(const BulkCopy *copy, uint64_t address, uint64_t size)
{
    return claim(copy, false, address, size);
}

void bulk_commit(void)
{
    VEC_PUSH(&machine_arena, commit_times[running.thread], order_tick());
}

static void acquire_stores(ChannelKind kind, Time before)
{
    const uint32_t index = find_channel(kind, running.thread);
    if (index < channel_count)
        order_learn(FIRST_CHANNEL + index, before);
}

void bulk_wait(uint64_t groups_left, bool reads_only)
{
    const size_t groups = commit_times[running.thread].count;
    if (groups_left >= groups)
        return;
    const Time committed = commit_times[running.thread].items[groups - groups_left - 1];
    acquire_stores(CHANNEL_STORE_READS, committed);
    if (!reads_only)
        acquire_stores(CHANNEL_STORE_WRITES, committed);
}
