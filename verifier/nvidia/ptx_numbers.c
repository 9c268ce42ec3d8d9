/* PTX arithmetic, comparison and conversion (9.7.1 to 9.7.7, 9.7.9). Floats are computed as doubles and then rounded
 * to their type, which gives the correctly rounded result for all but fma, where floats have a path of their own. */
#include "verifier/nvidia/ptx.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

__extension__ typedef __int128 Wide;

/* ---- Formats ---- */

static double flush(const PtxInstruction *instruction, double value, NumberType type)
{
    const double smallest = type.bits == 64                                ? 0x1p-1022
                            : type.bits == 16 && type.kind == NUMBER_FLOAT ? 0x1p-14
                                                                           : 0x1p-126;
    return instruction->modifiers & PTX_FTZ && fabs(value) < smallest ? copysign(0, value) : value;
}

static double read_lane(const PtxInstruction *instruction, const PtxFrame *frame, unsigned operand, unsigned lane)
{
    const NumberType type = instruction->source_type;
    return flush(instruction, number_unpack(ptx_read(instruction, frame, operand) >> lane * type.bits, type), type);
}

static uint64_t finish_float(const PtxInstruction *instruction, double value)
{
    if (instruction->modifiers & PTX_SAT)
        value = value > 0 ? fmin(value, 1) : 0;
    if (instruction->modifiers & PTX_RELU && value < 0)
        value = 0;
    return number_pack(flush(instruction, value, instruction->type), instruction->type);
}

static void begin_rounding(const PtxInstruction *instruction)
{
    if (instruction->rounding != FE_TONEAREST)
        fesetround(instruction->rounding);
}

static void end_rounding(const PtxInstruction *instruction)
{
    if (instruction->rounding != FE_TONEAREST)
        fesetround(FE_TONEAREST);
}

/* ---- Arithmetic ---- */

typedef enum {
    ADD,
    ADD_CARRY,
    SUBTRACT,
    SUBTRACT_BORROW,
    MULTIPLY,
    MULTIPLY_24,
    MULTIPLY_ADD,
    MULTIPLY_ADD_CARRY,
    DIVIDE,
    REMAINDER,
    MINIMUM,
    MAXIMUM,
    ABSOLUTE,
    NEGATE,
    DISTANCE_ADD,
    RECIPROCAL,
    ROOT,
    RECIPROCAL_ROOT,
    EXP2,
    LOG2,
    SINE,
    COSINE,
    TANH,
    COPY_SIGN,
} Arithmetic;

static double float_result(const PtxInstruction *instruction, double a, double b, double c)
{
    const bool keeps_nan = instruction->modifiers & PTX_NAN && (isnan(a) || isnan(b));
    switch ((Arithmetic)instruction->opcode->variant) {
    case ADD:
        return a + b;
    case SUBTRACT:
        return a - b;
    case MULTIPLY:
        return a * b;
    case MULTIPLY_ADD:
        return instruction->type.bits == 32 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
    case DIVIDE:
        return a / b;
    case MINIMUM:
        return keeps_nan ? NAN : a == b && signbit(b) ? b : a == b ? a : fmin(a, b);
    case MAXIMUM:
        return keeps_nan ? NAN : a == b && signbit(b) ? a : a == b ? b : fmax(a, b);
    case ABSOLUTE:
        return fabs(a);
    case NEGATE:
        return -a;
    case RECIPROCAL:
        return 1 / a;
    case ROOT:
        return sqrt(a);
    case RECIPROCAL_ROOT:
        return 1 / sqrt(a);
    case EXP2:
        return exp2(a);
    case LOG2:
        return log2(a);
    case SINE:
        return sin(a);
    case COSINE:
        return cos(a);
    case TANH:
        return tanh(a);
    case COPY_SIGN:
        return copysign(b, a);
    default:
        machine_give_up("the instruction '%s' is not modelled for floats", instruction->opcode->name);
    }
}

static Wide widen(uint64_t bits, NumberType type)
{
    bits = number_extend(bits, type);
    return type.kind == NUMBER_SIGNED ? (Wide)(int64_t)bits : (Wide)bits;
}

static uint64_t product(const PtxInstruction *instruction, Wide a, Wide b)
{
    __extension__ const unsigned __int128 full = (unsigned __int128)a * (unsigned __int128)b;
    return (uint64_t)(instruction->modifiers & PTX_HI ? full >> instruction->type.bits : full);
}

static uint64_t add_with_carry(const PtxInstruction *instruction, PtxFrame *frame, uint64_t a, uint64_t b, int sign,
                               bool carry)
{
    const unsigned bits = instruction->modifiers & PTX_WIDE ? 2 * instruction->type.bits : instruction->type.bits;
    const Wide sum = (Wide)number_truncate(a, bits) + sign * ((Wide)number_truncate(b, bits) + carry);
    if (instruction->modifiers & PTX_CARRY_OUT)
        frame->carry = sum < 0 || sum >> bits;
    return (uint64_t)sum;
}

static uint64_t integer_result(const PtxInstruction *instruction, PtxFrame *frame)
{
    const NumberType type = instruction->type, narrow = {type.kind, 24, 1};
    const Wide a = widen(ptx_read(instruction, frame, 1), type), b = widen(ptx_read(instruction, frame, 2), type);
    const uint64_t c = ptx_read(instruction, frame, 3);
    const Arithmetic operation = (Arithmetic)instruction->opcode->variant;
    if (instruction->modifiers & (PTX_SAT | PTX_RELU))
        machine_give_up("the saturating integer instruction '%s' is not modelled", instruction->opcode->name);
    switch (operation) {
    case ADD:
    case ADD_CARRY:
        return add_with_carry(instruction, frame, (uint64_t)a, (uint64_t)b, 1, operation == ADD_CARRY && frame->carry);
    case SUBTRACT:
    case SUBTRACT_BORROW:
        return add_with_carry(instruction, frame, (uint64_t)a, (uint64_t)b, -1, operation != SUBTRACT && frame->carry);
    case MULTIPLY:
        return product(instruction, a, b);
    case MULTIPLY_24:
        return product(instruction, widen((uint64_t)a, narrow), widen((uint64_t)b, narrow));
    case MULTIPLY_ADD:
    case MULTIPLY_ADD_CARRY:
        return add_with_carry(instruction, frame, product(instruction, a, b), c, 1,
                              operation != MULTIPLY_ADD && frame->carry);
    case DIVIDE:
        return b ? (uint64_t)(a / b) : UINT64_MAX;
    case REMAINDER:
        return b ? (uint64_t)(a % b) : UINT64_MAX;
    case MINIMUM:
        return (uint64_t)(a < b ? a : b);
    case MAXIMUM:
        return (uint64_t)(a > b ? a : b);
    case ABSOLUTE:
        return (uint64_t)(a < 0 ? -a : a);
    case NEGATE:
        return (uint64_t)-a;
    case DISTANCE_ADD:
        return (uint64_t)(a < b ? b - a : a - b) + c;
    default:
        machine_give_up("the instruction '%s' is not modelled for integers", instruction->opcode->name);
    }
}

static void run_arithmetic(const PtxInstruction *instruction, PtxFrame *frame)
{
    const NumberType type = instruction->type;
    if (!number_is_float(type)) {
        const unsigned bits = instruction->modifiers & PTX_WIDE ? 2 * type.bits : type.bits;
        ptx_write(instruction, frame, number_truncate(integer_result(instruction, frame), bits));
        return;
    }
    uint64_t result = 0;
    begin_rounding(instruction);
    for (unsigned lane = 0; lane < type.lanes; lane++) {
        const double value =
            float_result(instruction, read_lane(instruction, frame, 1, lane), read_lane(instruction, frame, 2, lane),
                         read_lane(instruction, frame, 3, lane));
        result |= finish_float(instruction, value) << lane * type.bits;
    }
    end_rounding(instruction);
    ptx_write(instruction, frame, result);
}

/* ---- Comparison: the variant is the set of outcomes that count as true ---- */

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8, WRITES_PREDICATE = 16 };

static bool compare_lane(const PtxInstruction *instruction, const PtxFrame *frame, unsigned lane)
{
    const NumberType type = instruction->source_type;
    int outcome;
    if (number_is_float(type)) {
        const double a = read_lane(instruction, frame, 1, lane), b = read_lane(instruction, frame, 2, lane);
        outcome = a < b ? LESS : a > b ? GREATER : a == b ? EQUAL : UNORDERED;
    } else {
        const Wide a = widen(ptx_read(instruction, frame, 1), type), b = widen(ptx_read(instruction, frame, 2), type);
        outcome = a < b ? LESS : a > b ? GREATER : EQUAL;
    }
    return instruction->opcode->variant & outcome;
}

static void run_compare(const PtxInstruction *instruction, PtxFrame *frame)
{
    const unsigned lanes = instruction->source_type.lanes;
    const bool first = compare_lane(instruction, frame, 0);
    const bool second = lanes == 2 ? compare_lane(instruction, frame, 1) : !first;
    if (instruction->opcode->variant & WRITES_PREDICATE) {
        ptx_write(instruction, frame, first);
        if (instruction->operands[0].count == 2)
            ptx_write_value(&instruction->operands[0].values[1], frame, second);
        return;
    }
    const unsigned bits = lanes == 2 ? 16 : instruction->type.bits;
    const uint64_t yes =
        number_is_float(instruction->type) ? number_pack(1, instruction->type) : number_truncate(UINT64_MAX, bits);
    ptx_write(instruction, frame, (first ? yes : 0) | (lanes == 2 && second ? yes << 16 : 0));
}

/* ---- Conversion ---- */

static uint64_t saturate(Wide value, NumberType type)
{
    const Wide highest = ((Wide)1 << (type.bits - (type.kind == NUMBER_SIGNED))) - 1;
    const Wide lowest = type.kind == NUMBER_SIGNED ? -highest - 1 : 0;
    return (uint64_t)(value < lowest ? lowest : value > highest ? highest : value);
}

static uint64_t convert(const PtxInstruction *instruction, const PtxFrame *frame, unsigned operand)
{
    const NumberType to = instruction->type, from = instruction->source_type;
    if (number_is_float(from)) {
        double value = read_lane(instruction, frame, operand, 0);
        if (instruction->modifiers & PTX_TO_INTEGER)
            value = nearbyint(value);
        if (number_is_float(to))
            return finish_float(instruction, value);
        return isnan(value) ? 0 : saturate((Wide)fmax(fmin(value, 0x1p64), -0x1p64), to);
    }
    const Wide value = widen(ptx_read(instruction, frame, operand), from);
    if (number_is_float(to))
        return finish_float(instruction, to.bits == 32 ? (float)value : (double)value);
    return instruction->modifiers & PTX_SAT ? saturate(value, to) : number_extend((uint64_t)value, to);
}

/* To the nearest, with ties away from zero. */
static void run_convert_to_tf32(const PtxInstruction *instruction, PtxFrame *frame)
{
    const uint32_t bits = (uint32_t)ptx_read(instruction, frame, 1);
    ptx_write(instruction, frame,
              isfinite(number_unpack(bits, instruction->source_type)) ? (bits + 0x1000) & ~0x1FFFU : bits);
}

static void run_convert(const PtxInstruction *instruction, PtxFrame *frame)
{
    begin_rounding(instruction);
    uint64_t result = convert(instruction, frame, 1);
    if (instruction->type.lanes == 2)
        result = result << 16 | convert(instruction, frame, 2);
    end_rounding(instruction);
    ptx_write(instruction, frame, result);
}

enum {
    FLOAT_MODIFIERS = PTX_FTZ | PTX_SAT | PTX_RELU,
    PRODUCT_MODIFIERS = FLOAT_MODIFIERS | PTX_HI | PTX_WIDE | PTX_CARRY_OUT,
};

#define ARITHMETIC(name, operation, modifiers) {name, run_arithmetic, operation, modifiers, 0}
#define COMPARISON(name, outcomes)                                                                                     \
    {"set." name, run_compare, outcomes, PTX_FTZ, 0},                                                                  \
        {"setp." name, run_compare, (outcomes) | WRITES_PREDICATE, PTX_FTZ, 0}

static const PtxOpcode rows[] = {
    ARITHMETIC("add", ADD, FLOAT_MODIFIERS | PTX_CARRY_OUT),
    ARITHMETIC("addc", ADD_CARRY, PTX_CARRY_OUT),
    ARITHMETIC("sub", SUBTRACT, FLOAT_MODIFIERS | PTX_CARRY_OUT),
    ARITHMETIC("subc", SUBTRACT_BORROW, PTX_CARRY_OUT),
    ARITHMETIC("mul", MULTIPLY, PRODUCT_MODIFIERS),
    ARITHMETIC("mul24", MULTIPLY_24, 0),
    ARITHMETIC("mad", MULTIPLY_ADD, PRODUCT_MODIFIERS),
    ARITHMETIC("madc", MULTIPLY_ADD_CARRY, PTX_HI | PTX_CARRY_OUT),
    ARITHMETIC("fma", MULTIPLY_ADD, FLOAT_MODIFIERS),
    ARITHMETIC("div", DIVIDE, PTX_FTZ),
    ARITHMETIC("rem", REMAINDER, 0),
    ARITHMETIC("min", MINIMUM, PTX_FTZ | PTX_NAN),
    ARITHMETIC("max", MAXIMUM, PTX_FTZ | PTX_NAN),
    ARITHMETIC("abs", ABSOLUTE, PTX_FTZ),
    ARITHMETIC("neg", NEGATE, PTX_FTZ),
    ARITHMETIC("sad", DISTANCE_ADD, 0),
    ARITHMETIC("rcp", RECIPROCAL, PTX_FTZ),
    ARITHMETIC("sqrt", ROOT, PTX_FTZ),
    ARITHMETIC("rsqrt", RECIPROCAL_ROOT, PTX_FTZ),
    ARITHMETIC("ex2", EXP2, PTX_FTZ),
    ARITHMETIC("lg2", LOG2, PTX_FTZ),
    ARITHMETIC("sin", SINE, PTX_FTZ),
    ARITHMETIC("cos", COSINE, PTX_FTZ),
    ARITHMETIC("tanh", TANH, 0),
    ARITHMETIC("copysign", COPY_SIGN, 0),
    COMPARISON("eq", EQUAL),
    COMPARISON("ne", LESS | GREATER),
    COMPARISON("lt", LESS),
    COMPARISON("le", LESS | EQUAL),
    COMPARISON("gt", GREATER),
    COMPARISON("ge", GREATER | EQUAL),
    COMPARISON("lo", LESS),
    COMPARISON("ls", LESS | EQUAL),
    COMPARISON("hi", GREATER),
    COMPARISON("hs", GREATER | EQUAL),
    COMPARISON("equ", UNORDERED | EQUAL),
    COMPARISON("neu", UNORDERED | LESS | GREATER),
    COMPARISON("ltu", UNORDERED | LESS),
    COMPARISON("leu", UNORDERED | LESS | EQUAL),
    COMPARISON("gtu", UNORDERED | GREATER),
    COMPARISON("geu", UNORDERED | GREATER | EQUAL),
    COMPARISON("num", LESS | EQUAL | GREATER),
    COMPARISON("nan", UNORDERED),
    {"cvt.rna.tf32", run_convert_to_tf32, 0, 0, 0},
    {"cvt", run_convert, 0, FLOAT_MODIFIERS | PTX_TO_INTEGER, 0},
};

const PtxOpcodes ptx_number_opcodes = {rows, COUNT_OF(rows)};
