/* PTX loads, stores, atomics, fences and cp.async (9.7.9, 9.7.13). The host is little-endian, as the GPU is. */
#include "verifier/nvidia/ptx.h"

#include "verifier/machine/checked.h"
#include "verifier/machine/faults.h"
#include "verifier/machine/fiber.h"
#include "verifier/machine/inflight.h"

#include <string.h>

static size_t element_bytes(const PtxInstruction *instruction)
{
    return instruction->type.bits * instruction->type.lanes / 8;
}

static void run_load(const PtxInstruction *instruction, PtxFrame *frame)
{
    const PtxOperand *results = &instruction->operands[0];
    const size_t bytes = element_bytes(instruction), size = bytes * results->count;
    const uint64_t address = ptx_address(instruction, frame, 1);
    const char *from = instruction->modifiers & PTX_RELAXED ? checked_relaxed(address, size, RELAXED_READ, frame->site)
                                                            : checked_load(address, size, size, frame->site);
    for (unsigned i = 0; i < results->count; i++) {
        uint64_t value = 0;
        memcpy(&value, from + i * bytes, bytes);
        ptx_write_value(&results->values[i], frame, number_extend(value, instruction->type));
    }
}

static void run_store(const PtxInstruction *instruction, PtxFrame *frame)
{
    const PtxOperand *values = &instruction->operands[1];
    const size_t bytes = element_bytes(instruction), size = bytes * values->count;
    char packed[PTX_MAX_ELEMENTS * sizeof(uint64_t)];
    for (unsigned i = 0; i < values->count; i++) {
        const uint64_t value = ptx_read_value(&values->values[i], frame);
        memcpy(packed + i * bytes, &value, bytes);
    }
    const uint64_t address = ptx_address(instruction, frame, 0);
    if (instruction->modifiers & PTX_RELEASE)
        order_fence();
    if (instruction->modifiers & PTX_RELAXED)
        memcpy(checked_relaxed(address, size, RELAXED_WRITE, frame->site), packed, size);
    else
        checked_store(address, packed, size, size, frame->site);
}

typedef enum { ADD, MINIMUM, MAXIMUM, INCREMENT, DECREMENT, AND, OR, XOR, EXCHANGE, COMPARE_AND_SWAP } Update;
enum { NO_RESULT = 16 };

static uint64_t add_floats(uint64_t a, uint64_t b, NumberType type)
{
    uint64_t sum = 0;
    for (unsigned shift = 0; shift < type.lanes * type.bits; shift += type.bits)
        sum |= number_pack(number_unpack(a >> shift, type) + number_unpack(b >> shift, type), type) << shift;
    return sum;
}

static bool is_less(uint64_t a, uint64_t b, NumberType type)
{
    if (number_is_float(type))
        return number_unpack(a, type) < number_unpack(b, type);
    return type.kind == NUMBER_SIGNED ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t updated(Update update, NumberType type, uint64_t old, uint64_t value, uint64_t replacement)
{
    switch (update) {
    case ADD:
        return number_is_float(type) ? add_floats(old, value, type) : old + value;
    case MINIMUM:
        return is_less(value, old, type) ? value : old;
    case MAXIMUM:
        return is_less(old, value, type) ? value : old;
    case INCREMENT:
        return old >= value ? 0 : old + 1;
    case DECREMENT:
        return old == 0 || old > value ? value : old - 1;
    case AND:
        return old & value;
    case OR:
        return old | value;
    case XOR:
        return old ^ value;
    case EXCHANGE:
        return value;
    case COMPARE_AND_SWAP:
        return old == value ? replacement : old;
    }
    return old;
}

static void run_atomic(const PtxInstruction *instruction, PtxFrame *frame)
{
    const unsigned first = instruction->opcode->variant & NO_RESULT ? 0 : 1;
    const size_t size = element_bytes(instruction);
    if (instruction->operands[first + 1].count != 1)
        machine_give_up("atomic operations on vectors are not modelled");
    if (instruction->modifiers & PTX_RELEASE)
        order_fence();
    void *memory = checked_relaxed(ptx_address(instruction, frame, first), size, RELAXED_UPDATE, frame->site);
    uint64_t old = 0;
    memcpy(&old, memory, size);
    const uint64_t value = updated((Update)(instruction->opcode->variant & ~NO_RESULT), instruction->type,
                                   number_extend(old, instruction->type), ptx_read_typed(instruction, frame, first + 1),
                                   ptx_read_typed(instruction, frame, first + 2));
    memcpy(memory, &value, size);
    if (first)
        ptx_write(instruction, frame, old);
}

static void run_fence(const PtxInstruction *instruction, PtxFrame *frame)
{
    (void)instruction, (void)frame;
    order_fence();
}

static void run_hint(const PtxInstruction *instruction, PtxFrame *frame)
{
    (void)instruction, (void)frame;
}

typedef enum { SPACE_GLOBAL, SPACE_SHARED, SPACE_CONSTANT, SPACE_LOCAL } StateSpace;

static void run_is_in_space(const PtxInstruction *instruction, PtxFrame *frame)
{
    const uint64_t address = ptx_read(instruction, frame, 1);
    const DeviceObject *object = space_find(address);
    StateSpace space = fiber_stacks_hold(address) ? SPACE_LOCAL : SPACE_GLOBAL;
    if (object && (object->kind == OBJECT_SHARED || object->kind == OBJECT_CONSTANT))
        space = object->kind == OBJECT_SHARED ? SPACE_SHARED : SPACE_CONSTANT;
    ptx_write(instruction, frame, space == (StateSpace)instruction->opcode->variant);
}

/* The fourth operand is the size of the source or, if it is a predicate, says to ignore the source. */
static void run_copy(const PtxInstruction *instruction, PtxFrame *frame)
{
    const uint32_t size = (uint32_t)ptx_read(instruction, frame, 2);
    uint32_t source_size = size;
    if (instruction->operand_count > 3u + ((instruction->modifiers & PTX_CACHE_POLICY) != 0)) {
        source_size = (uint32_t)ptx_read(instruction, frame, 3);
        if (instruction->operands[3].values[0].is_predicate)
            source_size = source_size ? 0 : size;
    }
    const uint32_t smallest = (uint32_t)instruction->opcode->variant;
    if (size < smallest || (size != 4 && size != 8 && size != 16))
        fault_report(FAULT_BAD_COPY, frame->site, NULL, "copies %u bytes, which %s cannot do", size,
                     instruction->opcode->name);
    else
        inflight_issue(ptx_address(instruction, frame, 0), ptx_address(instruction, frame, 1), size, source_size,
                       frame->site);
}

enum { COMMITS = 1, WAITS = 2 };

static void run_group(const PtxInstruction *instruction, PtxFrame *frame)
{
    if (instruction->opcode->variant & COMMITS)
        inflight_commit();
    if (instruction->opcode->variant & WAITS)
        inflight_wait(ptx_read(instruction, frame, 0));
}

enum { ORDERS = PTX_RELAXED | PTX_RELEASE, ACCESS_MODIFIERS = ORDERS | PTX_CACHE_POLICY };

#define ATOMIC(name, update)                                                                                           \
    {"atom." name, run_atomic, update, ORDERS, 0}, {"red." name, run_atomic, (update) | NO_RESULT, ORDERS, 0}

static const PtxOpcode rows[] = {
    {"ld", run_load, 0, ACCESS_MODIFIERS, 0},
    {"ldu", run_load, 0, 0, 0},
    {"st", run_store, 0, ACCESS_MODIFIERS, 0},
    ATOMIC("add", ADD),
    ATOMIC("min", MINIMUM),
    ATOMIC("max", MAXIMUM),
    ATOMIC("inc", INCREMENT),
    ATOMIC("dec", DECREMENT),
    ATOMIC("and", AND),
    ATOMIC("or", OR),
    ATOMIC("xor", XOR),
    ATOMIC("exch", EXCHANGE),
    ATOMIC("cas", COMPARE_AND_SWAP),
    {"fence", run_fence, 0, ORDERS, PTX_PARTIAL_SYNC},
    {"membar", run_fence, 0, 0, PTX_PARTIAL_SYNC},
    {"prefetch.L1", run_hint, 0, 0, 0},
    {"prefetch.L2", run_hint, 0, 0, 0},
    {"isspacep.global", run_is_in_space, SPACE_GLOBAL, 0, 0},
    {"isspacep.shared", run_is_in_space, SPACE_SHARED, 0, 0},
    {"isspacep.shared.cluster", run_is_in_space, SPACE_SHARED, 0, 0}, /* as its intrinsic spells it */
    {"isspacep.const", run_is_in_space, SPACE_CONSTANT, 0, 0},
    {"isspacep.local", run_is_in_space, SPACE_LOCAL, 0, 0},
    {"cp.async.ca", run_copy, 4, PTX_CACHE_POLICY, PTX_ASYNC_COPY | PTX_SIZED_COPY},
    {"cp.async.cg", run_copy, 16, PTX_CACHE_POLICY, PTX_ASYNC_COPY | PTX_SIZED_COPY},
    {"cp.async.commit_group", run_group, COMMITS, 0, 0},
    {"cp.async.wait_group", run_group, WAITS, 0, 0},
    {"cp.async.wait_all", run_group, COMMITS | WAITS, 0, 0},
};

const PtxOpcodes ptx_memory_opcodes = {rows, COUNT_OF(rows)};
