/* Happens-before within a block.
 *
 * An event is an agent and a time. Agents are the threads, one async agent per thread for the copies that signal an
 * mbarrier, and the channels of bulk and wave copies. Only one fiber runs at once, so one counter serves as everybody's
 * time; it ticks at each release.
 *
 *   an event precedes the running thread if   it is that thread's own,
 *                                        or   it is a thread's and is older than the last block barrier,
 *                                        or   a vector clock that the thread acquired is past it.
 *
 * Most kernels need only the first two rules, and never touch a vector. An async agent's events need the third even for
 * the thread that issued the copy: a barrier alone completes nothing. */
#pragma once

#include "verifier/machine/machine.h"

typedef uint32_t Time;

/* The time of a copy in flight, which precedes nothing. */
#define TIME_PENDING UINT32_MAX

enum {
    AGENT_BITS = 12,
    AGENT_COUNT = 1 << AGENT_BITS,
    FIRST_CHANNEL = 2 * MAX_THREADS,
    FIRST_WAVE_CHANNEL = AGENT_COUNT - 128
};

typedef enum { PROXY_SHARED, PROXY_GLOBAL, PROXY_SPACES } ProxySpace;

/* After the agents, a clock says for each space how far proxy fences reach: thread by thread, and for all at once. */
enum {
    FENCED_THREADS = AGENT_COUNT,
    FENCED_BLOCK = FENCED_THREADS + PROXY_SPACES * MAX_THREADS,
    CLOCK_ENTRIES = FENCED_BLOCK + PROXY_SPACES,
    CLOCK_PARTS = CLOCK_ENTRIES / MAX_THREADS + 1,
};

/* Covers each agent's events before times[agent]. Entries outside their part's [low, high) count as zero. */
typedef struct {
    struct ClockRange {
        uint32_t low, high;
    } parts[CLOCK_PARTS];
    Time times[CLOCK_ENTRIES];
} Clock;

extern Time order_now, order_last_barrier;

static inline uint32_t async_agent_of(uint32_t thread)
{
    return MAX_THREADS + thread;
}

static inline uint32_t thread_of(uint32_t agent)
{
    return agent % MAX_THREADS;
}

bool order_acquired(uint32_t agent, Time time);

static inline bool order_precedes(uint32_t agent, Time time)
{
    if (agent < MAX_THREADS && (time < order_last_barrier || (agent == running.thread && time != TIME_PENDING)))
        return true;
    return order_acquired(agent, time);
}

void order_begin_block(void);
void order_block_barrier(void);

void clock_clear(Clock *clock);
void clock_join(Clock *clock, const Clock *other);
/* Makes the clock cover everything that the agent has done so far. */
void clock_cover(Clock *clock, uint32_t agent);

/* Adds to the clock all that precedes the thread's next instruction. */
void order_release(uint32_t thread, Clock *clock);
void order_acquire(uint32_t thread, const Clock *clock);
/* Orders one agent's events before `time` ahead of the running thread. */
void order_learn(uint32_t agent, Time time);
Time order_tick(void);

/* A bulk copy is ordered after a plain access only if a proxy fence lies between them, in any thread on the way. */
void order_proxy_fence(ProxySpace space);
bool order_is_fenced(ProxySpace space, uint32_t agent, Time time);

/* On AMD a bare barrier does not wait for a thread's own accesses, so a copy that follows it can overtake them. They
 * must have drained before the barrier, through a fence, a wait or the thread's exit. */
void order_drain(void);
bool order_may_be_overtaken(uint32_t agent, Time time);

/* Flags: a fence and then an atomic or volatile write releases, and an atomic or volatile read of it acquires. */
void order_fence(void);
void order_flag_written(uint64_t address);
void order_flag_read(uint64_t address);
