#include "verifier/machine/threads.h"

#include "verifier/machine/faults.h"
#include "verifier/machine/fiber.h"
#include "verifier/machine/inflight.h"
#include "verifier/machine/order.h"

#include <stdlib.h>

enum { BARRIER_COUNT = 16, MAX_IDLE_POLLS_PER_THREAD = 2000 };

typedef enum { THREAD_READY, THREAD_AT_BARRIER, THREAD_AT_EXCHANGE, THREAD_ASLEEP, THREAD_EXITED } ThreadState;

typedef struct {
    ThreadState state;
    Dim3 index;
    SiteId site; /* where it waits */
    uint32_t barrier;
    BarrierCount barrier_count;
    uint32_t mask;
    uint64_t value;
    bool orders_memory, gathering;
} Thread;

typedef struct {
    BarrierCount count;
    BarrierUse first_use;
    uint32_t first_thread;
    Clock clock;
} Barrier;

static Thread threads[MAX_THREADS];
static WarpValues exchanged[MAX_THREADS];
static Barrier barriers[BARRIER_COUNT];

static struct {
    KernelEntry *entry;
    void **arguments;
    uint32_t thread_count, live_count;
    uint32_t live_lanes[MAX_THREADS / WARP_LANES], exchanging_lanes[MAX_THREADS / WARP_LANES];
    uint32_t ready[MAX_THREADS], ready_first, ready_count;
    uint64_t idle_polls;
    bool aborted;
} block;

static void make_ready(uint32_t thread)
{
    threads[thread].state = THREAD_READY;
    block.ready[(block.ready_first + block.ready_count++) % MAX_THREADS] = thread;
    waves_lane_is_ready(thread);
}

void threads_yield(void)
{
    make_ready(running.thread);
    fiber_suspend();
}

void threads_sleep(SiteId site)
{
    threads[running.thread].state = THREAD_ASLEEP;
    threads[running.thread].site = site;
    fiber_suspend();
}

void threads_wake(uint32_t thread)
{
    make_ready(thread);
}

void threads_note_progress(void)
{
    block.idle_polls = 0;
}

void threads_abort(void)
{
    block.aborted = true;
    fiber_suspend();
    abort();
}

/* Another thread that waits somewhere else, which is usually the other half of a deadlock. */
static FaultParty find_other_waiter(SiteId site)
{
    for (uint32_t i = 0; i < block.thread_count; i++)
        if (threads[i].state != THREAD_EXITED && threads[i].state != THREAD_READY && threads[i].site != site)
            return (FaultParty){threads[i].site, i, "waits here"};
    return (FaultParty){0};
}

static void report_deadlock(SiteId site)
{
    const FaultParty other = find_other_waiter(site);
    fault_report(FAULT_DEADLOCK, site, other.action ? &other : NULL, "waits here for ever");
}

void threads_poll_failed(SiteId site)
{
    if (++block.idle_polls > (uint64_t)MAX_IDLE_POLLS_PER_THREAD * block.thread_count) {
        report_deadlock(site);
        threads_abort();
    }
    threads_yield();
}

static void release_barrier_if_complete(uint32_t id)
{
    Barrier *barrier = &barriers[id];
    const uint32_t wanted = barrier->first_use.thread_count;
    const uint32_t arrivals = barrier->count.arrivals;
    if (arrivals == 0 || (arrivals < block.live_count && (wanted == 0 || arrivals < wanted)))
        return;
    if (wanted > (block.thread_count + WARP_LANES - 1) / WARP_LANES * WARP_LANES)
        return;
    if (wanted == 0)
        order_block_barrier();
    for (uint32_t i = 0; i < block.thread_count; i++) {
        if (threads[i].state != THREAD_AT_BARRIER || threads[i].barrier != id)
            continue;
        if (wanted)
            order_acquire(i, &barrier->clock);
        threads[i].barrier_count = barrier->count;
        make_ready(i);
    }
    barrier->count = (BarrierCount){0};
    threads_note_progress();
}

static void check_barrier_use(const Barrier *barrier, BarrierUse use)
{
    const BarrierUse first = barrier->first_use;
    const FaultParty other = {first.site, barrier->first_thread, "is at this one"};
    if (use.thread_count != first.thread_count)
        fault_report(FAULT_BAD_SYNC, use.site, &other, "gives barrier %u a different thread count", use.id);
    else if (use.thread_count == 0 && use.site != first.site && (use.aligned || first.aligned))
        fault_report(FAULT_BARRIER_DIVERGENCE, use.site, &other, "is at this barrier");
}

BarrierCount threads_barrier(BarrierUse use)
{
    if (use.id >= BARRIER_COUNT) {
        fault_report(FAULT_BAD_SYNC, use.site, NULL, "uses barrier %u, but there are only %d", use.id, BARRIER_COUNT);
        threads_abort();
    }
    Barrier *barrier = &barriers[use.id];
    if (barrier->count.arrivals++ == 0) {
        barrier->first_use = use;
        barrier->first_thread = running.thread;
        clock_clear(&barrier->clock);
    }
    check_barrier_use(barrier, use);
    barrier->count.votes += use.vote;
    if (use.thread_count)
        order_release(running.thread, &barrier->clock);

    Thread *thread = &threads[running.thread];
    if (use.waits) {
        thread->state = THREAD_AT_BARRIER;
        thread->barrier = use.id;
        thread->site = use.site;
    }
    release_barrier_if_complete(use.id);
    if (use.waits)
        fiber_suspend();
    else
        threads_yield(); /* so that no thread arrives twice while the rest of its warp has yet to run */
    return thread->barrier_count;
}

void threads_order_lanes(uint32_t first_thread, uint64_t lanes)
{
    static Clock clock;
    clock_clear(&clock);
    for (uint64_t rest = lanes; rest; rest &= rest - 1)
        order_release(first_thread + (uint32_t)__builtin_ctzll(rest), &clock);
    for (uint64_t rest = lanes; rest; rest &= rest - 1)
        order_acquire(first_thread + (uint32_t)__builtin_ctzll(rest), &clock);
}

static void finish_exchange_if_complete(uint32_t warp, uint32_t mask)
{
    const uint32_t first = warp * WARP_LANES;
    WarpValues result;
    result.lanes = mask & block.live_lanes[warp];
    if (result.lanes & ~block.exchanging_lanes[warp])
        return;
    bool orders_memory = true;
    for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
        const Thread *thread = &threads[first + lane];
        const bool takes_part = result.lanes >> lane & 1;
        if (takes_part && (thread->mask & block.live_lanes[warp]) != result.lanes)
            return;
        result.values[lane] = takes_part ? thread->value : 0;
        orders_memory &= !takes_part || thread->orders_memory;
    }
    if (orders_memory)
        threads_order_lanes(first, result.lanes);
    block.exchanging_lanes[warp] &= ~result.lanes;
    for (uint32_t rest = result.lanes; rest; rest &= rest - 1) {
        const uint32_t thread = first + (uint32_t)__builtin_ctz(rest);
        exchanged[thread] = result;
        make_ready(thread);
    }
}

const WarpValues *threads_exchange(uint32_t mask, uint64_t value, bool orders_memory, SiteId site)
{
    const uint32_t warp = running.thread / WARP_LANES, own_bit = 1U << running.thread % WARP_LANES;
    if (!(mask & own_bit)) {
        fault_report(FAULT_BAD_SYNC, site, NULL, "is not in the mask 0x%08x that it passes", mask);
        threads_abort();
    }
    Thread *thread = &threads[running.thread];
    thread->state = THREAD_AT_EXCHANGE;
    thread->site = site;
    thread->mask = mask;
    thread->value = value;
    thread->orders_memory = orders_memory;
    block.exchanging_lanes[warp] |= own_bit;
    finish_exchange_if_complete(warp, mask);
    fiber_suspend();
    return &exchanged[running.thread];
}

void threads_execute_warp(WaveAction *action, const void *instruction, uint64_t *operands, SiteId site)
{
    static uint64_t *lane_operands[MAX_THREADS];
    const uint32_t thread = running.thread;
    lane_operands[thread] = operands;
    if (threads_exchange(UINT32_MAX, 0, false, site)->lanes != UINT32_MAX) {
        fault_report(FAULT_BAD_SYNC, site, NULL, "executes an instruction for a whole warp in one that lacks lanes");
        threads_abort();
    }
    /* The lanes wake in order, so the first finds the others as they arrived, and they find their results. */
    const uint32_t first = thread - thread % WARP_LANES;
    if (thread != first)
        return;
    for (uint32_t other = first; other < first + WARP_LANES; other++) {
        if (threads[other].site != site) {
            fault_report(FAULT_BAD_SYNC, site, &(FaultParty){threads[other].site, other, "is at this one"},
                         "is at an instruction that the whole warp must execute");
            threads_abort();
        }
    }
    action(&(Wave){first / WARP_LANES, first, UINT32_MAX, UINT32_MAX, &lane_operands[first], site}, instruction);
    running.thread = thread;
}

uint32_t threads_active_lanes(SiteId site)
{
    Thread *thread = &threads[running.thread];
    thread->site = site;
    thread->gathering = true;
    threads_yield();
    if (!thread->gathering)
        return thread->mask;

    /* Every other lane has had a turn, so the first to wake decides for all that came. */
    Thread *warp = &threads[running.thread - running.thread % WARP_LANES];
    uint32_t lanes = 0;
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        lanes |= (uint32_t)(warp[lane].gathering && warp[lane].site == site) << lane;
    lanes &= block.live_lanes[running.thread / WARP_LANES];
    for (uint32_t rest = lanes; rest; rest &= rest - 1) {
        warp[__builtin_ctz(rest)].gathering = false;
        warp[__builtin_ctz(rest)].mask = lanes;
    }
    return lanes;
}

void threads_exit(void)
{
    inflight_end_thread();
    order_drain();
    waves_lane_exits();
    const uint32_t warp = running.thread / WARP_LANES;
    threads[running.thread].state = THREAD_EXITED;
    block.live_count--;
    block.live_lanes[warp] &= ~(1U << running.thread % WARP_LANES);
    threads_note_progress();

    for (uint32_t lane = 0; block.exchanging_lanes[warp] && lane < WARP_LANES; lane++)
        if (block.exchanging_lanes[warp] >> lane & 1)
            finish_exchange_if_complete(warp, threads[warp * WARP_LANES + lane].mask);
    for (uint32_t id = 0; id < BARRIER_COUNT; id++)
        release_barrier_if_complete(id);
    fiber_suspend();
    abort();
}

static void thread_body(void)
{
    block.entry(block.arguments);
    threads_exit();
}

static void start_threads(KernelEntry *entry, void **arguments)
{
    block.entry = entry;
    block.arguments = arguments;
    block.thread_count = block.live_count = (uint32_t)dim3_volume(running.block_shape);
    block.ready_first = block.ready_count = 0;
    block.idle_polls = 0;
    block.aborted = false;
    for (uint32_t id = 0; id < BARRIER_COUNT; id++)
        barriers[id].count = (BarrierCount){0};
    for (uint32_t warp = 0; warp < COUNT_OF(block.live_lanes); warp++)
        block.live_lanes[warp] = block.exchanging_lanes[warp] = 0;
    for (uint32_t i = 0; i < block.thread_count; i++) {
        threads[i] = (Thread){.index = dim3_unflatten(i, running.block_shape)};
        block.live_lanes[i / WARP_LANES] |= 1U << i % WARP_LANES;
        fiber_reset(i, thread_body);
        make_ready(i);
    }
}

bool threads_run_block(KernelEntry *entry, void **arguments)
{
    start_threads(entry, arguments);
    while (block.ready_count && !block.aborted) {
        running.thread = block.ready[block.ready_first++ % MAX_THREADS];
        running.thread_index = threads[running.thread].index;
        block.ready_count--;
        fiber_resume(running.thread);
        waves_lane_has_run(running.thread);
    }
    if (block.aborted)
        return false;
    for (running.thread = 0; running.thread < block.thread_count; running.thread++) {
        if (threads[running.thread].state != THREAD_EXITED) {
            report_deadlock(threads[running.thread].site);
            return false;
        }
    }
    return true;
}
