/* A small PTX interpreter, for inline assembly and for the intrinsics, which are translated to it.
 *
 * The text is decoded once. An opcode, modifier or register that no table lists makes the whole piece unknown, so
 * nothing is ever skipped in silence. Section numbers refer to the PTX ISA 9.1. */
#pragma once

#include "verifier/machine/numbers.h"
#include "verifier/vendor.h"

enum { PTX_MAX_REGISTERS = 256, PTX_MAX_OPERANDS = 6, PTX_MAX_ELEMENTS = 8 };

/* The modifiers that change a result. */
typedef enum {
    PTX_FTZ = 1 << 0,
    PTX_SAT = 1 << 1,
    PTX_RELU = 1 << 2,
    PTX_NAN = 1 << 3,
    PTX_HI = 1 << 4,
    PTX_WIDE = 1 << 5,
    PTX_CARRY_OUT = 1 << 6,
    PTX_TO_INTEGER = 1 << 7, /* .rni and its like */
    PTX_RELAXED = 1 << 8,    /* volatile, or any memory order */
    PTX_RELEASE = 1 << 9,
    PTX_ALIGNED = 1 << 10,
    PTX_CLAMP = 1 << 11,
    PTX_CACHE_POLICY = 1 << 12, /* it has one more operand, which is a hint */
} PtxModifier;

typedef struct MatrixInstruction MatrixInstruction;
typedef struct PtxFrame PtxFrame;
typedef struct PtxInstruction PtxInstruction;
typedef void PtxHandler(const PtxInstruction *instruction, PtxFrame *frame);

typedef enum {
    PTX_ASYNC_COPY = 1,
    PTX_PARTIAL_SYNC = 2,
    PTX_PARTIAL_IF_COUNTED = 4, /* a barrier, which with more than one operand may be for part of the block */
    PTX_SIZED_COPY = 8,         /* cp.async, whose third operand is its size */
} PtxTrait;

typedef struct {
    const char *name; /* its dotted parts must all appear, in order; the row with the most parts wins */
    PtxHandler *handler;
    int variant;
    unsigned modifiers; /* those that the handler understands */
    unsigned traits;
} PtxOpcode;

typedef struct {
    const PtxOpcode *rows;
    size_t count;
} PtxOpcodes;

extern const PtxOpcodes ptx_number_opcodes, ptx_bit_opcodes, ptx_memory_opcodes, ptx_sync_opcodes, ptx_bulk_opcodes,
    ptx_texture_opcodes;

/* A register, a special register or a constant. */
typedef struct {
    int index; /* -1 if there is no register */
    const uint32_t *plain;
    uint64_t (*special)(void);
    uint64_t constant;
    bool negated, is_predicate;
} PtxValue;

/* Several values stand for `{a, b}`, `a|b`, `[a + b]` or `[map, {x, y}]`. */
typedef struct {
    PtxValue values[PTX_MAX_ELEMENTS];
    unsigned count;
} PtxOperand;

struct PtxInstruction {
    const PtxOpcode *opcode; /* NULL for a branch */
    const MatrixInstruction *matrix;
    NumberType type, source_type;
    unsigned modifiers;
    int rounding; /* as fesetround takes it */
    PtxValue guard;
    PtxOperand operands[PTX_MAX_OPERANDS];
    unsigned operand_count;
    const char *label;
    size_t branch_target;
};

struct PtxFrame {
    uint64_t registers[PTX_MAX_REGISTERS];
    SiteId site;
    bool carry;
};

/* Operands are written $0, $1 and so on, as LLVM holds them. Returns NULL and sets `unknown` on failure. */
const Operation *ptx_decode(const char *text, unsigned operand_count, const char **unknown);
/* Fills in an instruction's opcode, types and modifiers from a word such as "add.rn.f32". */
bool ptx_decode_opcode(const char *word, PtxInstruction *instruction);
/* The same for mma, wmma, ldmatrix and their like. False for any other word. */
bool ptx_decode_matrix_opcode(const char *word, PtxInstruction *instruction);
bool ptx_find_type(const char *name, NumberType *type);
/* The PTX for an LLVM intrinsic, or NULL. */
const char *ptx_for_intrinsic(Arena *arena, const char *name, unsigned result_count, unsigned argument_count);

/* The names lack the % sign. */
const uint32_t *ptx_plain_register(const char *name);
bool ptx_special_register(const char *name, PtxValue *value);

static inline uint64_t ptx_read_value(const PtxValue *value, const PtxFrame *frame)
{
    if (value->plain)
        return *value->plain;
    if (value->special)
        return value->special();
    const uint64_t bits = value->constant + (value->index < 0 ? 0 : frame->registers[value->index]);
    return value->negated ? !bits : bits;
}

static inline void ptx_write_value(const PtxValue *value, PtxFrame *frame, uint64_t bits)
{
    if (value->index >= 0)
        frame->registers[value->index] = bits;
}

/* An operand that is absent reads as zero. */
static inline uint64_t ptx_read(const PtxInstruction *instruction, const PtxFrame *frame, unsigned operand)
{
    return operand < instruction->operand_count ? ptx_read_value(instruction->operands[operand].values, frame) : 0;
}

static inline uint64_t ptx_read_typed(const PtxInstruction *instruction, const PtxFrame *frame, unsigned operand)
{
    return number_extend(ptx_read(instruction, frame, operand), instruction->source_type);
}

static inline uint64_t ptx_address(const PtxInstruction *instruction, const PtxFrame *frame, unsigned operand)
{
    const PtxOperand *address = &instruction->operands[operand];
    const int32_t offset = address->count > 1 ? (int32_t)ptx_read_value(&address->values[1], frame) : 0;
    return ptx_read(instruction, frame, operand) + (uint64_t)(int64_t)offset;
}

static inline void ptx_write(const PtxInstruction *instruction, PtxFrame *frame, uint64_t bits)
{
    ptx_write_value(instruction->operands[0].values, frame, bits);
}
