#include "verifier/machine/waves.h"

#include "verifier/machine/threads.h"

typedef struct {
    uint32_t position;
    SiteId site;
    WaveAction *action;
    const void *instruction;
} Arrival;

uint32_t wave_lanes = WARP_LANES;

static struct {
    uint64_t live, arrived;
    uint32_t ready_count;
} waves[MAX_WAVES];
static Arrival arrivals[MAX_THREADS];
static uint64_t *lane_operands[MAX_THREADS];

static uint32_t wave_of(uint32_t thread)
{
    return thread >> __builtin_ctz(wave_lanes);
}

static uint64_t bit_of(uint32_t thread)
{
    return UINT64_C(1) << (thread & (wave_lanes - 1));
}

void waves_begin_block(void)
{
    for (uint32_t wave = 0; wave < MAX_WAVES; wave++)
        waves[wave].live = waves[wave].arrived = waves[wave].ready_count = 0;
    for (uint32_t thread = 0; thread < dim3_volume(running.block_shape); thread++)
        waves[wave_of(thread)].live |= bit_of(thread);
}

void waves_execute(WaveAction *action, const void *instruction, uint64_t *operands, SiteId site)
{
    const uint32_t position = running.position;
    arrivals[running.thread] = (Arrival){position, site, action, instruction};
    lane_operands[running.thread] = operands;
    waves[wave_of(running.thread)].arrived |= bit_of(running.thread);
    threads_sleep(site);
    running.position = position; /* one piece of assembly may hold several instructions */
}

void waves_meet(uint64_t position)
{
    running.position = (uint32_t)position;
    waves_execute(NULL, NULL, NULL, 0);
}

static void execute_earliest(uint32_t index)
{
    const uint32_t first = index * wave_lanes;
    Wave wave = {.index = index, .first_thread = first, .live = waves[index].live, .operands = &lane_operands[first]};
    uint32_t earliest = UINT32_MAX;
    FOR_LANES (lane, waves[index].arrived) {
        const uint32_t position = arrivals[first + lane].position;
        if (position < earliest) {
            earliest = position;
            wave.active = 0;
        }
        wave.active |= (uint64_t)(position == earliest) << lane;
    }
    running.thread = first + (uint32_t)__builtin_ctzll(wave.active);
    const Arrival *arrival = &arrivals[running.thread];
    wave.site = arrival->site;
    if (arrival->action)
        arrival->action(&wave, arrival->instruction);
    waves[index].arrived &= ~wave.active;
    FOR_LANES (lane, wave.active)
        threads_wake(first + (uint32_t)lane);
}

void waves_lane_is_ready(uint32_t thread)
{
    waves[wave_of(thread)].ready_count++;
}

void waves_lane_has_run(uint32_t thread)
{
    const uint32_t wave = wave_of(thread);
    if (--waves[wave].ready_count == 0 && waves[wave].arrived)
        execute_earliest(wave);
}

void waves_lane_exits(void)
{
    waves[wave_of(running.thread)].live &= ~bit_of(running.thread);
}
