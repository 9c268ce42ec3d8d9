#include "verifier/machine/wave_copies.h"

#include "verifier/machine/checked.h"
#include "verifier/machine/faults.h"
#include "verifier/machine/fiber.h"
#include "verifier/machine/shadow.h"

#include <string.h>

typedef struct {
    VEC(Time) pending; /* when each instruction was issued */
    /* Of the newest. */
    uint32_t issuer;
    SiteId site;
} Queue;

static Queue queues[MAX_WAVES * QUEUE_KINDS];
_Static_assert(COUNT_OF(queues) == AGENT_COUNT - FIRST_WAVE_CHANNEL, "each queue has a channel");

void wave_copies_begin_block(void)
{
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        queues[i].pending.count = 0;
}

void wave_copies_end_block(void)
{
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        running.thread = queues[i].issuer;
        if (queues[i].pending.count)
            fault_report(FAULT_PENDING_AT_EXIT, queues[i].site, NULL,
                         "starts this copy, and its wave exits without waiting for it");
    }
}

uint32_t wave_copies_issuer(uint32_t channel)
{
    return queues[channel - FIRST_WAVE_CHANNEL].issuer;
}

WaveCopy wave_copy_issue(const Wave *wave, QueueKind kind, bool is_store)
{
    const uint32_t index = wave->index * QUEUE_KINDS + kind;
    VEC_PUSH(&machine_arena, queues[index].pending, order_tick());
    queues[index].issuer = running.thread;
    queues[index].site = wave->site;
    return (WaveCopy){FIRST_WAVE_CHANNEL + index, is_store, wave->site};
}

/* `value` is what a load will write, if that is known. */
static bool claim(const WaveCopy *copy, bool is_shared, uint64_t address, uint64_t size, uint64_t alignment,
                  const void *value)
{
    const bool writes = is_shared != copy->is_store;
    const char *verb = writes ? "copies into" : "copies from", *name = "a local variable";
    if (!fiber_stacks_hold(address)) {
        DeviceObject *object = checked_object(address, size, alignment, copy->site, verb);
        if (!object)
            return false;
        if ((object->kind == OBJECT_SHARED) == is_shared) {
            const bool by_lane = (copy->channel - FIRST_WAVE_CHANNEL) % QUEUE_KINDS != QUEUE_TENSOR_COPIES;
            shadow_bulk_access(object, address, size, writes, by_lane ? value : NULL, copy->site, copy->channel);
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

void wave_copy_move(const WaveCopy *copy, uint64_t shared, uint64_t global, uint64_t size, uint64_t alignment)
{
    if (size && claim(copy, false, global, size, alignment, NULL) &&
        claim(copy, true, shared, size, alignment, address_to_pointer(global)))
        memcpy(address_to_pointer(copy->is_store ? global : shared),
               address_to_pointer(copy->is_store ? shared : global), size);
}

void wave_copy_zero(const WaveCopy *copy, uint64_t shared, uint64_t size, uint64_t alignment)
{
    static const char zeros[16];
    if (size && claim(copy, true, shared, size, alignment, size <= sizeof zeros ? zeros : NULL))
        memset(address_to_pointer(shared), 0, size);
}

void wave_copies_wait(const Wave *wave, QueueKind kind, uint64_t left)
{
    const uint32_t index = wave->index * QUEUE_KINDS + kind;
    Queue *queue = &queues[index];
    if (left >= queue->pending.count)
        return;
    const size_t done = queue->pending.count - left;
    FOR_LANES (lane, wave->live) {
        running.thread = wave->first_thread + (uint32_t)lane;
        order_learn(FIRST_WAVE_CHANNEL + index, queue->pending.items[done - 1] + 1);
    }
    memmove(queue->pending.items, queue->pending.items + done, left * sizeof(Time));
    queue->pending.count = left;
}
