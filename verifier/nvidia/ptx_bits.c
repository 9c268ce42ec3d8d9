/* PTX moves, logic, shifts and bit fields (9.7.1, 9.7.8, 9.7.9). */
#include "verifier/nvidia/ptx.h"

/* Either side may be a vector, whose elements share the type's bits equally. */
static void run_move(const PtxInstruction *instruction, PtxFrame *frame)
{
    const PtxOperand *to = &instruction->operands[0], *from = &instruction->operands[1];
    const unsigned bits = instruction->type.bits * instruction->type.lanes;
    if (instruction->operand_count != 2)
        machine_give_up("a 'mov' instruction needs two operands");
    uint64_t value = 0;
    for (unsigned i = 0; i < from->count; i++)
        value |= number_truncate(ptx_read_value(&from->values[i], frame), bits / from->count) << i * bits / from->count;
    for (unsigned i = 0; i < to->count; i++)
        ptx_write_value(&to->values[i], frame, number_truncate(value >> i * bits / to->count, bits / to->count));
}

typedef enum {
    AND,
    OR,
    XOR,
    NOT,
    LOOK_UP,
    SELECT,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    FUNNEL_LEFT,
    FUNNEL_RIGHT,
    PERMUTE,
    COUNT_ONES,
    COUNT_LEADING_ZEROS,
    FIND_TOP,
    FIND_SHIFT,
    EXTRACT,
    INSERT,
} BitOperation;

static uint64_t look_up(uint64_t a, uint64_t b, uint64_t c, uint64_t table)
{
    uint64_t result = 0;
    for (unsigned row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

static uint64_t permute(uint64_t bytes, uint64_t selectors)
{
    uint64_t result = 0;
    for (unsigned i = 0; i < 4; i++, selectors >>= 4) {
        const uint64_t byte = bytes >> 8 * (selectors & 7) & 0xFF;
        result |= (selectors & 8 ? (byte >> 7) * 0xFF : byte) << 8 * i;
    }
    return result;
}

static uint64_t shift_right(uint64_t value, uint32_t amount, NumberType type)
{
    const uint64_t fill = type.kind == NUMBER_SIGNED && value >> 63 ? UINT64_MAX : 0;
    return amount >= 64 ? fill : fill ^ (fill ^ value) >> amount;
}

static uint64_t find_top(uint64_t value, NumberType type, bool as_shift)
{
    if (type.kind == NUMBER_SIGNED && value >> 63)
        value = ~value;
    if (!value)
        return UINT32_MAX;
    const unsigned position = 63 - (unsigned)__builtin_clzll(value);
    return as_shift ? type.bits - 1 - position : position;
}

static uint64_t bit_result(const PtxInstruction *instruction, const PtxFrame *frame)
{
    const NumberType type = instruction->type;
    const uint64_t a = ptx_read_typed(instruction, frame, 1), b = ptx_read_typed(instruction, frame, 2);
    const uint64_t c = ptx_read(instruction, frame, 3), d = ptx_read(instruction, frame, 4);
    const uint32_t amount = (uint32_t)ptx_read(instruction, frame, 2);
    const uint64_t funnel = instruction->modifiers & PTX_CLAMP ? (c < 32 ? c : 32) : c % 32;
    const uint64_t field = (c & 0xFF) < 64 ? number_truncate(UINT64_MAX, d & 0xFF) << (c & 0xFF) : 0;
    switch ((BitOperation)instruction->opcode->variant) {
    case AND:
        return a & b;
    case OR:
        return a | b;
    case XOR:
        return a ^ b;
    case NOT:
        return ~a;
    case LOOK_UP:
        return look_up(a, b, c, d);
    case SELECT:
        return c ? a : b;
    case SHIFT_LEFT:
        return amount < 64 ? a << amount : 0;
    case SHIFT_RIGHT:
        return shift_right(a, amount, type);
    case FUNNEL_LEFT:
        return (b << 32 | a) << funnel >> 32;
    case FUNNEL_RIGHT:
        return (b << 32 | a) >> funnel;
    case PERMUTE:
        return permute(b << 32 | a, c);
    case COUNT_ONES:
        return (uint64_t)__builtin_popcountll(a);
    case COUNT_LEADING_ZEROS:
        return a ? find_top(a, type, true) : type.bits;
    case FIND_TOP:
        return find_top(a, type, false);
    case FIND_SHIFT:
        return find_top(a, type, true);
    case EXTRACT:
        return c & 0xFF ? number_extend(shift_right(a, amount & 0xFF, type), (NumberType){type.kind, c & 0xFF, 1}) : 0;
    case INSERT:
        return (b & ~field) | (field ? a << (c & 0xFF) & field : 0);
    }
    return 0;
}

static void run_bits(const PtxInstruction *instruction, PtxFrame *frame)
{
    const NumberType type = instruction->type;
    ptx_write(instruction, frame, number_truncate(bit_result(instruction, frame), type.bits * type.lanes));
}

#define BITS(name, operation) {name, run_bits, operation, 0, 0}

static const PtxOpcode rows[] = {
    {"mov", run_move, 0, 0, 0},
    {"cvta", run_move, 0, 0, 0}, /* an address is the same number in every state space */
    BITS("and", AND),
    BITS("or", OR),
    BITS("xor", XOR),
    BITS("not", NOT),
    BITS("lop3", LOOK_UP),
    BITS("selp", SELECT),
    BITS("shl", SHIFT_LEFT),
    BITS("shr", SHIFT_RIGHT),
    {"shf.l", run_bits, FUNNEL_LEFT, PTX_CLAMP, 0},
    {"shf.r", run_bits, FUNNEL_RIGHT, PTX_CLAMP, 0},
    BITS("prmt", PERMUTE),
    BITS("popc", COUNT_ONES),
    BITS("clz", COUNT_LEADING_ZEROS),
    BITS("bfind", FIND_TOP),
    BITS("bfind.shiftamt", FIND_SHIFT),
    BITS("bfe", EXTRACT),
    BITS("bfi", INSERT),
};

const PtxOpcodes ptx_bit_opcodes = {rows, COUNT_OF(rows)};
