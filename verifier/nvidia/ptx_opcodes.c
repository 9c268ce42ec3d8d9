/* Reads an opcode word: finds its row in the tables, then accounts for every remaining dotted part. */
#include "verifier/nvidia/ptx.h"

#include "core/support/text.h"

#include <fenv.h>
#include <string.h>

static const struct {
    const char *name;
    NumberType type;
} types[] = {
    {"pred", {NUMBER_BITS, 1, 1}},     {"b8", {NUMBER_BITS, 8, 1}},        {"b16", {NUMBER_BITS, 16, 1}},
    {"b32", {NUMBER_BITS, 32, 1}},     {"b64", {NUMBER_BITS, 64, 1}},      {"u8", {NUMBER_UNSIGNED, 8, 1}},
    {"u16", {NUMBER_UNSIGNED, 16, 1}}, {"u32", {NUMBER_UNSIGNED, 32, 1}},  {"u64", {NUMBER_UNSIGNED, 64, 1}},
    {"s8", {NUMBER_SIGNED, 8, 1}},     {"s16", {NUMBER_SIGNED, 16, 1}},    {"s32", {NUMBER_SIGNED, 32, 1}},
    {"s64", {NUMBER_SIGNED, 64, 1}},   {"f16", {NUMBER_FLOAT, 16, 1}},     {"f16x2", {NUMBER_FLOAT, 16, 2}},
    {"bf16", {NUMBER_BFLOAT, 16, 1}},  {"bf16x2", {NUMBER_BFLOAT, 16, 2}}, {"f32", {NUMBER_FLOAT, 32, 1}},
    {"f64", {NUMBER_FLOAT, 64, 1}},
};

static const struct {
    const char *name;
    unsigned modifiers;
} modifiers[] = {
    {"ftz", PTX_FTZ},
    {"sat", PTX_SAT},
    {"relu", PTX_RELU},
    {"NaN", PTX_NAN},
    {"hi", PTX_HI},
    {"wide", PTX_WIDE},
    {"cc", PTX_CARRY_OUT},
    {"volatile", PTX_RELAXED},
    {"relaxed", PTX_RELAXED},
    {"acquire", PTX_RELAXED},
    {"release", PTX_RELAXED | PTX_RELEASE},
    {"acq_rel", PTX_RELAXED | PTX_RELEASE},
    {"aligned", PTX_ALIGNED},
    {"clamp", PTX_CLAMP},
    {"L2::cache_hint", PTX_CACHE_POLICY},
};

static const struct {
    const char *name;
    int mode;
} roundings[] = {{"rn", FE_TONEAREST}, {"rz", FE_TOWARDZERO}, {"rm", FE_DOWNWARD}, {"rp", FE_UPWARD}};

/* Hints, defaults, and things that the operands or the addresses say anyway. Approximate results are exact here. */
static const char *const ignored[] = {
    "approx", "full", "noftz", "lo",  "wrap", "uni", "to",   "global",     "shared", "local",
    "const",  "cta",  "gpu",   "sys", "gl",   "sc",  "weak", "v2",         "v4",     "ca",
    "cg",     "cs",   "lu",    "cv",  "wb",   "wt",  "nc",   "noComplete", "tile",
};

static bool apply_rounding(const char *part, PtxInstruction *instruction)
{
    for (size_t i = 0; i < COUNT_OF(roundings); i++) {
        if (!string_starts_with(part, roundings[i].name) || (part[2] && !string_equal(part + 2, "i")))
            continue;
        instruction->rounding = roundings[i].mode;
        instruction->modifiers |= part[2] ? PTX_TO_INTEGER : 0;
        return true;
    }
    return false;
}

bool ptx_find_type(const char *name, NumberType *type)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (string_equal(name, types[i].name)) {
            *type = types[i].type;
            return true;
        }
    }
    return false;
}

static bool apply_part(const char *part, PtxInstruction *instruction)
{
    if (ptx_find_type(part, &instruction->source_type)) {
        if (instruction->type.bits == 0)
            instruction->type = instruction->source_type;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(modifiers); i++) {
        if (string_equal(part, modifiers[i].name)) {
            instruction->modifiers |= modifiers[i].modifiers;
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        if (string_equal(part, ignored[i]))
            return true;
    return string_starts_with(part, "shared::") || string_starts_with(part, "L1::") ||
           string_starts_with(part, "L2::") || apply_rounding(part, instruction);
}

/* A mask of the parts that the row's name accounts for, or zero if it does not match. */
static uint64_t match_row(const char *name, Strings parts)
{
    uint64_t used = 0;
    for (size_t i = 0; i < parts.count && *name; i++) {
        const size_t length = strcspn(name, ".");
        if (strlen(parts.items[i]) == length && strncmp(parts.items[i], name, length) == 0) {
            used |= UINT64_C(1) << i;
            name += length + (name[length] == '.');
        } else if (i == 0) {
            return 0;
        }
    }
    return *name ? 0 : used;
}

static uint64_t find_row(Strings parts, const PtxOpcode **found)
{
    const PtxOpcodes tables[] = {ptx_number_opcodes, ptx_bit_opcodes,  ptx_memory_opcodes,
                                 ptx_sync_opcodes,   ptx_bulk_opcodes, ptx_texture_opcodes};
    uint64_t best = 0;
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        for (const PtxOpcode *row = tables[table].rows; row < tables[table].rows + tables[table].count; row++) {
            const uint64_t used = match_row(row->name, parts);
            if (__builtin_popcountll(used) > __builtin_popcountll(best)) {
                best = used;
                *found = row;
            }
        }
    }
    return best;
}

bool ptx_decode_opcode(const char *word, PtxInstruction *instruction)
{
    if (ptx_decode_matrix_opcode(word, instruction))
        return true;
    Arena arena = {0};
    const Strings parts = string_split(&arena, word, '.');
    const uint64_t used = parts.count < 64 ? find_row(parts, &instruction->opcode) : 0;
    instruction->rounding = FE_TONEAREST;
    bool known = used != 0;
    for (size_t i = 0; known && i < parts.count; i++)
        known = used >> i & 1 || apply_part(parts.items[i], instruction);
    arena_release(&arena);
    return known && !(instruction->modifiers & ~instruction->opcode->modifiers);
}
