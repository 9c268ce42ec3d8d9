#include "verifier/machine/order.h"

#include <string.h>

typedef struct {
    uint64_t address;
    Clock *clock;
} Flag;

/* Beyond this many released addresses the oldest is forgotten, which can only add reports. */
enum { MAX_FLAGS = 2048 };

Time order_now, order_last_barrier;

static Clock thread_clocks[MAX_THREADS];
static Clock block_clock; /* what some thread had acquired by the last block barrier */
static bool thread_clocks_used;

static Time drain_times[MAX_THREADS], drain_times_at_barrier[MAX_THREADS];

static Time fence_times[MAX_THREADS];
static bool fences_used;
static Flag flags[MAX_FLAGS];
static size_t flags_made;

static bool clock_covers(const Clock *clock, uint32_t agent, Time time)
{
    const struct ClockRange part = clock->parts[agent / MAX_THREADS];
    return agent >= part.low && agent < part.high && time < clock->times[agent];
}

static void clock_widen(Clock *clock, uint32_t low, uint32_t high)
{
    struct ClockRange *part = &clock->parts[low / MAX_THREADS];
    if (part->low == part->high)
        part->low = part->high = low;
    if (low < part->low) {
        memset(&clock->times[low], 0, (part->low - low) * sizeof(Time));
        part->low = low;
    }
    if (high > part->high) {
        memset(&clock->times[part->high], 0, (high - part->high) * sizeof(Time));
        part->high = high;
    }
}

static void clock_raise(Clock *clock, uint32_t agent, Time time)
{
    clock_widen(clock, agent, agent + 1);
    if (clock->times[agent] < time)
        clock->times[agent] = time;
}

void clock_clear(Clock *clock)
{
    memset(clock->parts, 0, sizeof clock->parts);
}

static void join_part(Clock *clock, const Clock *other, unsigned part)
{
    const uint32_t low = other->parts[part].low, high = other->parts[part].high;
    if (low == high)
        return;
    clock_widen(clock, low, high);
    for (uint32_t agent = low; agent < high; agent++)
        clock->times[agent] = clock->times[agent] > other->times[agent] ? clock->times[agent] : other->times[agent];
}

void clock_join(Clock *clock, const Clock *other)
{
    for (unsigned part = 0; part < CLOCK_PARTS; part++)
        join_part(clock, other, part);
}

void clock_cover(Clock *clock, uint32_t agent)
{
    clock_raise(clock, agent, order_tick());
}

Time order_tick(void)
{
    if (order_now == TIME_PENDING - 1)
        machine_give_up("one block synchronised more than 4 billion times");
    return ++order_now;
}

bool order_acquired(uint32_t agent, Time time)
{
    return clock_covers(&block_clock, agent, time) ||
           (thread_clocks_used && clock_covers(&thread_clocks[running.thread], agent, time));
}

void order_block_barrier(void)
{
    order_last_barrier = order_tick();
    memcpy(drain_times_at_barrier, drain_times, dim3_volume(running.block_shape) * sizeof(Time));
    if (!thread_clocks_used)
        return;
    for (uint64_t thread = 0; thread < dim3_volume(running.block_shape); thread++) {
        for (unsigned part = 1; part < CLOCK_PARTS; part++) /* the barrier itself covers the threads */
            join_part(&block_clock, &thread_clocks[thread], part);
        clock_clear(&thread_clocks[thread]);
    }
    thread_clocks_used = false;
}

void order_begin_block(void)
{
    for (uint32_t thread = 0; thread_clocks_used && thread < MAX_THREADS; thread++)
        clock_clear(&thread_clocks[thread]);
    if (fences_used)
        memset(fence_times, 0, sizeof fence_times);
    memset(drain_times, 0, dim3_volume(running.block_shape) * sizeof(Time));
    clock_clear(&block_clock);
    thread_clocks_used = fences_used = false;
    flags_made = 0;
    order_now = order_last_barrier = 1;
}

void order_release(uint32_t thread, Clock *clock)
{
    clock_join(clock, &thread_clocks[thread]);
    clock_cover(clock, thread);
}

void order_acquire(uint32_t thread, const Clock *clock)
{
    clock_join(&thread_clocks[thread], clock);
    thread_clocks_used = true;
}

void order_learn(uint32_t agent, Time time)
{
    clock_raise(&thread_clocks[running.thread], agent, time);
    thread_clocks_used = true;
}

static uint32_t fenced_entry(ProxySpace space, uint32_t agent)
{
    return FENCED_THREADS + space * MAX_THREADS + thread_of(agent);
}

void order_proxy_fence(ProxySpace space)
{
    const Clock *known = &thread_clocks[running.thread];
    for (unsigned part = 0; part < FIRST_CHANNEL / MAX_THREADS; part++)
        for (uint32_t agent = known->parts[part].low; agent < known->parts[part].high; agent++)
            order_learn(fenced_entry(space, agent), known->times[agent]);
    order_learn(fenced_entry(space, running.thread), order_tick());
    order_learn(FENCED_BLOCK + space, order_last_barrier);
}

bool order_is_fenced(ProxySpace space, uint32_t agent, Time time)
{
    return order_acquired(FENCED_BLOCK + space, time) || order_acquired(fenced_entry(space, agent), time);
}

void order_drain(void)
{
    drain_times[running.thread] = order_tick();
}

bool order_may_be_overtaken(uint32_t agent, Time time)
{
    return agent < MAX_THREADS && agent != running.thread && time && time < order_last_barrier &&
           time >= drain_times_at_barrier[agent];
}

void order_fence(void)
{
    fence_times[running.thread] = order_tick();
    fences_used = true;
}

static Flag *find_flag(uint64_t address)
{
    for (size_t i = 0; i < flags_made && i < MAX_FLAGS; i++)
        if (flags[i].address == address)
            return &flags[i];
    return NULL;
}

void order_flag_written(uint64_t address)
{
    if (!fence_times[running.thread])
        return;
    Flag *flag = find_flag(address);
    if (!flag) {
        flag = &flags[flags_made++ % MAX_FLAGS];
        flag->address = address;
        if (!flag->clock)
            flag->clock = ARENA_NEW(&machine_arena, Clock);
        clock_clear(flag->clock);
    }
    clock_join(flag->clock, &thread_clocks[running.thread]);
    clock_raise(flag->clock, running.thread, fence_times[running.thread]);
}

void order_flag_read(uint64_t address)
{
    const Flag *flag = find_flag(address);
    if (flag)
        order_acquire(running.thread, flag->clock);
}
