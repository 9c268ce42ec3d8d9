/* What a lane can do by itself: read its launch's description, meet a barrier, and arithmetic. */
#include "verifier/amd/amd.h"

#include "verifier/machine/fiber.h"
#include "verifier/machine/order.h"

#include <math.h>
#include <string.h>

/* ---- The launch ---- */

/* The start of hsa_kernel_dispatch_packet_t. */
typedef struct {
    uint16_t header, setup, block[3], reserved;
    uint32_t threads[3], private_bytes, shared_bytes;
} DispatchPacket;

/* The hidden arguments of code object version 5. */
typedef struct {
    uint32_t blocks[3];
    uint16_t block[3], remainder[3];
    char unused[96];
    uint32_t dynamic_shared_bytes;
} HiddenArguments;

static void *launch_record(const DeviceObject **object, uint64_t size, const char *name, uint64_t *address)
{
    if (!*object && !(*object = space_allocate(OBJECT_LITERAL, size, 64, name)))
        machine_give_up("the program has too many variables");
    *address = (*object)->base;
    return address_to_pointer(*address);
}

static void point_to_packet(const AmdInstruction *instruction, uint64_t *operands, SiteId site)
{
    (void)instruction, (void)site;
    static const DeviceObject *object;
    const Dim3 block = running.block_shape, grid = running.grid_shape;
    *(DispatchPacket *)launch_record(&object, sizeof(DispatchPacket), "the dispatch packet", operands) =
        (DispatchPacket){
            .setup = 3,
            .block = {(uint16_t)block.x, (uint16_t)block.y, (uint16_t)block.z},
            .threads = {grid.x * block.x, grid.y * block.y, grid.z * block.z},
            .shared_bytes = running.static_shared_bytes + running.dynamic_shared_bytes,
        };
}

static void point_to_hidden_arguments(const AmdInstruction *instruction, uint64_t *operands, SiteId site)
{
    (void)instruction, (void)site;
    static const DeviceObject *object;
    const Dim3 block = running.block_shape, grid = running.grid_shape;
    *(HiddenArguments *)launch_record(&object, sizeof(HiddenArguments), "the hidden arguments", operands) =
        (HiddenArguments){
            .blocks = {grid.x, grid.y, grid.z},
            .block = {(uint16_t)block.x, (uint16_t)block.y, (uint16_t)block.z},
            .dynamic_shared_bytes = running.dynamic_shared_bytes,
        };
}

/* ---- Control ---- */

static void meet_barrier(const AmdInstruction *instruction, uint64_t *operands, SiteId site)
{
    (void)instruction, (void)operands;
    threads_barrier((BarrierUse){.waits = true, .aligned = true, .site = site});
}

typedef enum { NOTHING, SLEEP, DRAIN_IF_ZERO, READ_CLOCK, END } Control;

static void control(const AmdInstruction *instruction, uint64_t *operands, SiteId site)
{
    (void)site;
    static uint64_t ticks;
    switch ((Control)instruction->variant) {
    case NOTHING:
        break;
    case SLEEP:
        threads_yield();
        break;
    case DRAIN_IF_ZERO:
        if (operands[0] == 0)
            order_drain();
        break;
    case READ_CLOCK:
        operands[0] = ticks += 1000;
        break;
    case END:
        threads_exit();
    }
}

/* ---- Arithmetic ---- */

typedef enum {
    COUNT_LOW,
    COUNT_HIGH,
    IS_SHARED,
    IS_PRIVATE,
    ALIGN_BYTES,
    PERMUTE_BYTES,
    UNSIGNED_FIELD,
    SIGNED_FIELD,
    MAKE_BUFFER
} Integer;

static uint32_t permute_bytes(uint64_t both, uint32_t selectors)
{
    uint32_t result = 0;
    for (unsigned i = 0; i < 4; i++) {
        const unsigned selector = selectors >> 8 * i & 0xFF;
        uint64_t byte = selector > 12 ? 0xFF : 0;
        if (selector < 8)
            byte = both >> 8 * selector;
        else if (selector < 12)
            byte = -(both >> (16 * (selector - 8) + 15) & 1);
        result |= (uint32_t)(byte & 0xFF) << 8 * i;
    }
    return result;
}

static uint64_t integer_result(Integer kind, const uint64_t *in)
{
    const uint64_t lower_lanes = (UINT64_C(1) << running.thread % wave_lanes) - 1;
    switch (kind) {
    case COUNT_LOW:
        return (uint64_t)__builtin_popcountll(in[0] & lower_lanes) + in[1];
    case COUNT_HIGH:
        return (uint64_t)__builtin_popcountll(in[0] & lower_lanes >> 32) + in[1];
    case IS_SHARED:
        return space_find(in[0]) && space_find(in[0])->kind == OBJECT_SHARED;
    case IS_PRIVATE:
        return fiber_stacks_hold(in[0]);
    case ALIGN_BYTES:
        return (in[0] << 32 | in[1]) >> in[2] % 4 * 8;
    case PERMUTE_BYTES:
        return permute_bytes(in[0] << 32 | in[1], (uint32_t)in[2]);
    case UNSIGNED_FIELD:
        return in[0] >> in[1] % 32 & ((UINT64_C(1) << in[2] % 32) - 1);
    case SIGNED_FIELD:
        return in[2] % 32 ? (uint64_t)((int64_t)((uint64_t)((int32_t)in[0] >> in[1] % 32) << (64 - in[2] % 32)) >>
                                       (64 - in[2] % 32))
                          : 0;
    case MAKE_BUFFER:
        return amd_buffer_handle(in[0], in[1], in[2]);
    }
    return 0;
}

static void compute_integer(const AmdInstruction *instruction, uint64_t *operands, SiteId site)
{
    (void)site;
    operands[0] = integer_result((Integer)instruction->variant, operands + 1);
}

typedef enum { RECIPROCAL, RECIPROCAL_ROOT, ROOT, EXP2, LOG2, SINE, COSINE, FRACTION } Real;

/* The approximate instructions are exact here. Sine and cosine take turns, not radians. */
static double real_result(Real kind, double x)
{
    switch (kind) {
    case RECIPROCAL:
        return 1 / x;
    case RECIPROCAL_ROOT:
        return 1 / sqrt(x);
    case ROOT:
        return sqrt(x);
    case EXP2:
        return exp2(x);
    case LOG2:
        return log2(x);
    case SINE:
        return sin(2 * M_PI * x);
    case COSINE:
        return cos(2 * M_PI * x);
    case FRACTION:
        return x - floor(x);
    }
    return 0;
}

static void compute_float(const AmdInstruction *instruction, uint64_t *operands, SiteId site)
{
    (void)site;
    float value;
    memcpy(&value, &operands[1], sizeof value);
    value = (float)real_result((Real)instruction->variant, value);
    memcpy(&operands[0], &value, sizeof value);
}

static void compute_double(const AmdInstruction *instruction, uint64_t *operands, SiteId site)
{
    (void)site;
    double value;
    memcpy(&value, &operands[1], sizeof value);
    value = real_result((Real)instruction->variant, value);
    memcpy(&operands[0], &value, sizeof value);
}

#define ROW(name, function, variant) {name, function, NULL, variant, 0}
#define REAL(name, kind) ROW(name ".f32", compute_float, kind), ROW(name ".f64", compute_double, kind)

static const AmdInstruction rows[] = {
    ROW("dispatch.ptr", point_to_packet, 0),
    ROW("implicitarg.ptr", point_to_hidden_arguments, 0),
    ROW("s.barrier", meet_barrier, 0),
    ROW("s.nop", control, NOTHING),
    ROW("s.setprio", control, NOTHING),
    ROW("sched.barrier", control, NOTHING),
    ROW("sched.group.barrier", control, NOTHING),
    ROW("iglp.opt", control, NOTHING),
    ROW("s.wait.loadcnt", control, NOTHING),
    ROW("s.wait.storecnt", control, NOTHING),
    ROW("s.wait.kmcnt", control, NOTHING),
    ROW("s.wait.dscnt", control, DRAIN_IF_ZERO),
    ROW("s.sleep", control, SLEEP),
    ROW("s.memtime", control, READ_CLOCK),
    ROW("s.memrealtime", control, READ_CLOCK),
    ROW("endpgm", control, END),
    ROW("mbcnt.lo", compute_integer, COUNT_LOW),
    ROW("mbcnt.hi", compute_integer, COUNT_HIGH),
    ROW("is.shared", compute_integer, IS_SHARED),
    ROW("is.private", compute_integer, IS_PRIVATE),
    ROW("alignbyte", compute_integer, ALIGN_BYTES),
    ROW("perm", compute_integer, PERMUTE_BYTES),
    ROW("ubfe.i32", compute_integer, UNSIGNED_FIELD),
    ROW("sbfe.i32", compute_integer, SIGNED_FIELD),
    ROW("make.buffer.rsrc.", compute_integer, MAKE_BUFFER),
    REAL("rcp", RECIPROCAL),
    REAL("rsq", RECIPROCAL_ROOT),
    REAL("sqrt", ROOT),
    REAL("exp2", EXP2),
    REAL("log", LOG2),
    REAL("sin", SINE),
    REAL("cos", COSINE),
    REAL("fract", FRACTION),
};

const AmdInstructions amd_lane_instructions = {rows, COUNT_OF(rows)};
