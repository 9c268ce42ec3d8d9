/* PTX barriers, warp-wide operations and mbarriers (9.7.13). Of the warp-wide ones only bar.warp.sync and match.any
 * order memory. */
#include "verifier/nvidia/ptx.h"

#include "verifier/machine/faults.h"
#include "verifier/machine/mbarrier.h"

static uint32_t own_lane(void)
{
    return running.thread % WARP_LANES;
}

static void write_second_result(const PtxInstruction *instruction, PtxFrame *frame, uint64_t value)
{
    if (instruction->operands[0].count == 2)
        ptx_write_value(&instruction->operands[0].values[1], frame, value);
}

/* ---- Block barriers ---- */

typedef enum { SYNC, ARRIVE, COUNT_VOTES, ALL_VOTES, ANY_VOTE } BarrierKind;
enum { ALWAYS_ALIGNED = 8 };

static void run_barrier(const PtxInstruction *instruction, PtxFrame *frame)
{
    const BarrierKind kind = (BarrierKind)(instruction->opcode->variant & ~ALWAYS_ALIGNED);
    const unsigned reduces = kind >= COUNT_VOTES;
    const bool has_count = instruction->operand_count > 1 + 2 * reduces;
    const BarrierCount count = threads_barrier((BarrierUse){
        .id = (uint32_t)ptx_read(instruction, frame, reduces),
        .thread_count = has_count ? (uint32_t)ptx_read(instruction, frame, reduces + 1) : 0,
        .waits = kind != ARRIVE,
        .aligned = instruction->opcode->variant & ALWAYS_ALIGNED || instruction->modifiers & PTX_ALIGNED,
        .vote = reduces && ptx_read(instruction, frame, instruction->operand_count - 1),
        .site = frame->site,
    });
    if (kind == COUNT_VOTES)
        ptx_write(instruction, frame, count.votes);
    else if (reduces)
        ptx_write(instruction, frame, kind == ALL_VOTES ? count.votes == count.arrivals : count.votes > 0);
}

/* ---- Warps ---- */

/* The mask is always the last operand, and the value the one after the result. */
static const WarpValues *exchange(const PtxInstruction *instruction, const PtxFrame *frame)
{
    const uint32_t mask = (uint32_t)ptx_read(instruction, frame, instruction->operand_count - 1);
    return threads_exchange(mask, ptx_read_typed(instruction, frame, 1), false, frame->site);
}

static uint32_t lanes_holding(const WarpValues *warp, uint64_t value)
{
    uint32_t lanes = 0;
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        lanes |= (uint32_t)(warp->values[lane] == value) << lane;
    return lanes & warp->lanes;
}

static void run_warp_sync(const PtxInstruction *instruction, PtxFrame *frame)
{
    threads_exchange((uint32_t)ptx_read(instruction, frame, 0), 0, true, frame->site);
}

static void run_active_mask(const PtxInstruction *instruction, PtxFrame *frame)
{
    ptx_write(instruction, frame, threads_active_lanes(frame->site));
}

typedef enum { UP, DOWN, BUTTERFLY, INDEXED } Shuffle;

static void run_shuffle(const PtxInstruction *instruction, PtxFrame *frame)
{
    const Shuffle shuffle = (Shuffle)instruction->opcode->variant;
    const int lane = (int)own_lane(), offset = (int)(ptx_read(instruction, frame, 2) % WARP_LANES);
    const uint64_t control = ptx_read(instruction, frame, 3);
    const int segment = (int)(control >> 8 & 31), limit = (lane & segment) | ((int)(control & 31) & ~segment);
    const int sources[] = {lane - offset, lane + offset, lane ^ offset, (lane & segment) | (offset & ~segment)};
    const bool in_range = shuffle == UP ? sources[UP] >= limit : sources[shuffle] <= limit;
    ptx_write(instruction, frame, exchange(instruction, frame)->values[in_range ? sources[shuffle] : lane]);
    write_second_result(instruction, frame, in_range);
}

typedef enum { VOTE_ALL, VOTE_ANY, VOTE_UNIFORM, BALLOT } Vote;

static void run_vote(const PtxInstruction *instruction, PtxFrame *frame)
{
    const WarpValues *warp = exchange(instruction, frame);
    const uint32_t ballot = warp->lanes & ~lanes_holding(warp, 0);
    const uint32_t results[] = {ballot == warp->lanes, ballot != 0, ballot == 0 || ballot == warp->lanes, ballot};
    ptx_write(instruction, frame, results[instruction->opcode->variant]);
}

/* When a cuda::pipeline ends, one lane invalidates its mbarriers with only a match.any after the others' last use. */
static void run_match(const PtxInstruction *instruction, PtxFrame *frame)
{
    const WarpValues *warp =
        threads_exchange((uint32_t)ptx_read(instruction, frame, 2), ptx_read_typed(instruction, frame, 1),
                         instruction->opcode->variant == VOTE_ANY, frame->site);
    const uint32_t same = lanes_holding(warp, warp->values[own_lane()]);
    ptx_write(instruction, frame, instruction->opcode->variant == VOTE_ANY || same == warp->lanes ? same : 0);
    write_second_result(instruction, frame, same == warp->lanes);
}

typedef enum { SUM, MINIMUM, MAXIMUM, AND, OR, XOR } Reduction;

static void run_reduce(const PtxInstruction *instruction, PtxFrame *frame)
{
    if (number_is_float(instruction->type))
        machine_give_up("redux.sync is not modelled for floats");
    const WarpValues *warp = exchange(instruction, frame);
    int64_t total = (int64_t)warp->values[own_lane()];
    for (uint32_t rest = warp->lanes & ~(1U << own_lane()); rest; rest &= rest - 1) {
        const int64_t value = (int64_t)warp->values[__builtin_ctz(rest)];
        const int64_t results[] = {
            total + value, value < total ? value : total, value > total ? value : total, total & value, total | value,
            total ^ value};
        total = results[instruction->opcode->variant];
    }
    ptx_write(instruction, frame, (uint32_t)total);
}

static void run_elect(const PtxInstruction *instruction, PtxFrame *frame)
{
    const uint32_t leader = (uint32_t)__builtin_ctz(exchange(instruction, frame)->lanes);
    ptx_write(instruction, frame, leader);
    write_second_result(instruction, frame, leader == own_lane());
}

/* ---- mbarriers ---- */

static void run_mbarrier_init(const PtxInstruction *instruction, PtxFrame *frame)
{
    mbarrier_init(ptx_address(instruction, frame, 0), (uint32_t)ptx_read(instruction, frame, 1), frame->site);
}

static void run_mbarrier_invalidate(const PtxInstruction *instruction, PtxFrame *frame)
{
    mbarrier_invalidate(ptx_address(instruction, frame, 0), frame->site);
}

static void run_mbarrier_arrive(const PtxInstruction *instruction, PtxFrame *frame)
{
    const uint32_t count = instruction->operand_count > 2 ? (uint32_t)ptx_read(instruction, frame, 2) : 1;
    const bool drop = instruction->opcode->variant;
    ptx_write(instruction, frame, mbarrier_arrive(ptx_address(instruction, frame, 1), count, drop, frame->site));
}

static void run_mbarrier_expect(const PtxInstruction *instruction, PtxFrame *frame)
{
    const unsigned arrives = (unsigned)instruction->opcode->variant;
    const uint64_t address = ptx_address(instruction, frame, arrives);
    mbarrier_expect_bytes(address, (uint32_t)ptx_read(instruction, frame, arrives + 1), frame->site);
    if (arrives)
        ptx_write(instruction, frame, mbarrier_arrive(address, 1, false, frame->site));
}

static void run_mbarrier_test(const PtxInstruction *instruction, PtxFrame *frame)
{
    const bool by_parity = instruction->opcode->variant;
    ptx_write(
        instruction, frame,
        mbarrier_test(ptx_address(instruction, frame, 1), ptx_read(instruction, frame, 2), by_parity, frame->site));
}

static void run_mbarrier_track(const PtxInstruction *instruction, PtxFrame *frame)
{
    mbarrier_track_copies(ptx_address(instruction, frame, 0), instruction->opcode->variant, frame->site);
}

/* ---- Control ---- */

static void run_sleep(const PtxInstruction *instruction, PtxFrame *frame)
{
    (void)instruction, (void)frame;
    threads_yield();
}

static void run_trap(const PtxInstruction *instruction, PtxFrame *frame)
{
    (void)instruction;
    fault_report(FAULT_TRAP, frame->site, NULL, "traps");
    threads_abort();
}

static void run_exit(const PtxInstruction *instruction, PtxFrame *frame)
{
    (void)instruction, (void)frame;
    threads_exit();
}

enum { ORDERS = PTX_RELAXED | PTX_RELEASE };

#define BARRIER(name, kind)                                                                                            \
    {"bar." name, run_barrier, (kind) | ALWAYS_ALIGNED, 0, PTX_PARTIAL_IF_COUNTED},                                    \
    {                                                                                                                  \
        "barrier." name, run_barrier, kind, PTX_ALIGNED, PTX_PARTIAL_IF_COUNTED                                        \
    }

static const PtxOpcode rows[] = {
    BARRIER("sync", SYNC),
    BARRIER("arrive", ARRIVE),
    BARRIER("red.popc", COUNT_VOTES),
    BARRIER("red.and", ALL_VOTES),
    BARRIER("red.or", ANY_VOTE),
    {"bar.warp.sync", run_warp_sync, 0, 0, PTX_PARTIAL_SYNC},
    {"activemask", run_active_mask, 0, 0, 0},
    {"shfl.sync.up", run_shuffle, UP, 0, 0},
    {"shfl.sync.down", run_shuffle, DOWN, 0, 0},
    {"shfl.sync.bfly", run_shuffle, BUTTERFLY, 0, 0},
    {"shfl.sync.idx", run_shuffle, INDEXED, 0, 0},
    {"vote.sync.all", run_vote, VOTE_ALL, 0, 0},
    {"vote.sync.any", run_vote, VOTE_ANY, 0, 0},
    {"vote.sync.uni", run_vote, VOTE_UNIFORM, 0, 0},
    {"vote.sync.ballot", run_vote, BALLOT, 0, 0},
    {"match.any.sync", run_match, VOTE_ANY, 0, PTX_PARTIAL_SYNC},
    {"match.all.sync", run_match, VOTE_ALL, 0, 0},
    {"redux.sync.add", run_reduce, SUM, 0, 0},
    {"redux.sync.min", run_reduce, MINIMUM, 0, 0},
    {"redux.sync.max", run_reduce, MAXIMUM, 0, 0},
    {"redux.sync.and", run_reduce, AND, 0, 0},
    {"redux.sync.or", run_reduce, OR, 0, 0},
    {"redux.sync.xor", run_reduce, XOR, 0, 0},
    {"elect.sync", run_elect, 0, 0, 0},
    {"mbarrier.init", run_mbarrier_init, 0, 0, PTX_PARTIAL_SYNC},
    {"mbarrier.inval", run_mbarrier_invalidate, 0, 0, 0},
    {"mbarrier.arrive", run_mbarrier_arrive, false, ORDERS, PTX_PARTIAL_SYNC},
    {"mbarrier.arrive_drop", run_mbarrier_arrive, true, ORDERS, PTX_PARTIAL_SYNC},
    {"mbarrier.expect_tx", run_mbarrier_expect, false, ORDERS, 0},
    {"mbarrier.arrive.expect_tx", run_mbarrier_expect, true, ORDERS, PTX_PARTIAL_SYNC},
    {"mbarrier.test_wait", run_mbarrier_test, false, ORDERS, 0},
    {"mbarrier.try_wait", run_mbarrier_test, false, ORDERS, 0},
    {"mbarrier.test_wait.parity", run_mbarrier_test, true, ORDERS, 0},
    {"mbarrier.try_wait.parity", run_mbarrier_test, true, ORDERS, 0},
    {"cp.async.mbarrier.arrive", run_mbarrier_track, false, 0, PTX_PARTIAL_SYNC},
    {"cp.async.mbarrier.arrive.noinc", run_mbarrier_track, true, 0, PTX_PARTIAL_SYNC},
    {"nanosleep", run_sleep, 0, 0, 0},
    {"trap", run_trap, 0, 0, 0},
    {"exit", run_exit, 0, 0, 0},
};

const PtxOpcodes ptx_sync_opcodes = {rows, COUNT_OF(rows)};
