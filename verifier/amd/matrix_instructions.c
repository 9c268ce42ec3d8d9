/* CDNA's MFMA and RDNA's WMMA. A name gives the result's type, the shape and the inputs' types, as in
 * mfma.f32.16x16x16f16 or wmma.f32.16x16x16.fp8.bf8, and the sizes of the operands give the rest. The layouts are those
 * of the ISA guides, but that the order along K is left out, since A and B share it. */
#include "verifier/amd/amd.h"

#include "core/support/text.h"
#include "verifier/machine/matrix.h"

#include <string.h>

enum { WMMA_SIZE = 16, MAX_OPERANDS = 12 };

/* What a small operand does, by its word. Zero is the result's word, and stands for no such operand. */
typedef struct {
    Operation operation;
    MatrixProduct product;
    unsigned a_is_signed, b_is_signed, saturates, uses_high_halves;
    unsigned modifiers[MAX_OPERANDS], modifier_count; /* those that are modelled only when they are zero */
} Instruction;

static void multiply(const Wave *wave, const void *decoded)
{
    const Instruction *instruction = decoded;
    const uint64_t *scalars = amd_scalars(wave);
    MatrixProduct product = instruction->product;
    for (unsigned i = 0; i < instruction->modifier_count; i++)
        if (scalars[instruction->modifiers[i]])
            machine_give_up("a matrix product that broadcasts, permutes or negates an operand is not modelled");
    if (instruction->a_is_signed && !scalars[instruction->a_is_signed])
        product.a.type.kind = NUMBER_UNSIGNED;
    if (instruction->b_is_signed && !scalars[instruction->b_is_signed])
        product.b.type.kind = NUMBER_UNSIGNED;
    product.saturates = instruction->saturates && scalars[instruction->saturates];
    if (instruction->uses_high_halves && scalars[instruction->uses_high_halves])
        product.c.first_bit = product.d.first_bit = 16;
    FOR_LANES (lane, wave->active) /* for the halves that the result leaves alone */
        memcpy(wave->operands[lane], &wave->operands[lane][product.c.first_word],
               fragment_words(&product.d) * sizeof(uint64_t));
    matrix_multiply(wave, &product);
}

static void run(const Operation *operation, uint64_t *operands, uint64_t site)
{
    waves_execute(multiply, operation, operands, (SiteId)site);
}

static NumberType find_type(const char *name)
{
    const bool has_fnuz = runtime_device.version >> 4 == 0x94;
    const struct {
        const char *name;
        NumberKind kind;
        unsigned bits;
    } types[] = {
        {"f64", NUMBER_FLOAT, 64},
        {"f32", NUMBER_FLOAT, 32},
        {"xf32", NUMBER_TF32, 32},
        {"f16", NUMBER_FLOAT, 16},
        {"bf16", NUMBER_BFLOAT, 16},
        {"i32", NUMBER_SIGNED, 32},
        {"i8", NUMBER_SIGNED, 8},
        {"iu8", NUMBER_SIGNED, 8},
        {"iu4", NUMBER_SIGNED, 4},
        {"fp8", has_fnuz ? NUMBER_E4M3_FNUZ : NUMBER_E4M3, 8},
        {"bf8", has_fnuz ? NUMBER_E5M2_FNUZ : NUMBER_E5M2, 8},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (string_equal(name, types[i].name))
            return (NumberType){types[i].kind, types[i].bits, 1};
    return (NumberType){0};
}

static bool read_name(Strings parts, MatrixProduct *product)
{
    const char *input = parts.count > 2 ? matrix_read_shape(parts.items[2], " xx", product) : NULL;
    if (!input || (!*input && parts.count < 4))
        return false;
    product->c.type = product->d.type = find_type(parts.items[1]);
    product->a.type = product->b.type = find_type(*input ? input : parts.items[3]);
    if (product->a.type.bits == 8 && number_is_float(product->a.type))
        product->b.type = find_type(parts.count > 4 ? parts.items[4] : "");
    return product->a.type.bits && product->b.type.bits && product->d.type.bits;
}

static void size_fragment(Fragment *fragment, unsigned first_word, unsigned bits, unsigned pitch)
{
    fragment->first_word = first_word;
    fragment->pitch = pitch;
    fragment->per_word = 64 / pitch;
    fragment->per_lane = bits / pitch;
    fragment->positions = ARENA_ARRAY(&machine_arena, uint16_t, (size_t)wave_lanes * fragment->per_lane);
}

/* `after` is the number of matrices among the arguments before this one, and `rank` its place among those after C. */
static void assign_scalar(Instruction *instruction, bool is_mfma, unsigned after, unsigned rank, unsigned word)
{
    const bool is_integer = !number_is_float(instruction->product.a.type);
    const bool has_reuse_hints = runtime_device.version == 0x1250;
    if (is_mfma || (after < 3 && !(is_integer && after < 2)))
        instruction->modifiers[instruction->modifier_count++] = word;
    else if (after < 2)
        *(after ? &instruction->b_is_signed : &instruction->a_is_signed) = word;
    else if (rank == (has_reuse_hints ? 2 : 0))
        *(is_integer ? &instruction->saturates : &instruction->uses_high_halves) = word;
}

static bool read_operands(Signature signature, bool is_mfma, Instruction *instruction)
{
    MatrixProduct *product = &instruction->product;
    Fragment *const fragments[] = {&product->d, &product->a, &product->b, &product->c};
    unsigned word = 0, found = 0, rank = 0;
    for (unsigned i = 0; i <= signature.argument_count; word += (signature.bits[i++] + 63) / 64) {
        if (found < COUNT_OF(fragments) && signature.bits[i] >= 32) {
            /* gfx11 gives each element of C and D a whole register. */
            const bool is_unpacked = found % 3 == 0 && amd_generation() == 11;
            Fragment *fragment = fragments[found++];
            size_fragment(fragment, word, signature.bits[i], is_unpacked ? 32 : fragment->type.bits);
        } else {
            assign_scalar(instruction, is_mfma, found - 1, rank, word);
            rank += found == COUNT_OF(fragments);
        }
    }
    if (found < COUNT_OF(fragments))
        return false;
    product->blocks = wave_lanes * product->d.per_lane / (product->rows * product->columns);
    return product->blocks && product->c.per_lane == product->d.per_lane;
}

/* Lanes take the rows, then the blocks, then runs along K. On gfx11 the further lanes repeat the first 16. */
static void place_input(const MatrixProduct *product, Fragment *fragment)
{
    const unsigned rows = product->blocks * product->rows;
    for (unsigned at = 0; at < wave_lanes * fragment->per_lane; at++) {
        const unsigned lane = at / fragment->per_lane, k = lane / rows * fragment->per_lane + at % fragment->per_lane;
        fragment->positions[at] = (uint16_t)(lane % rows * product->depth + k % product->depth);
    }
}

/* The row, counted through all the blocks, of an element of C in the nth group of as many lanes as there are columns.
 */
static unsigned accumulator_row(const MatrixProduct *product, bool is_mfma, unsigned group, unsigned element)
{
    const unsigned groups = wave_lanes / product->columns;
    if (is_mfma || amd_generation() == 11) {
        const unsigned run = is_mfma && product->d.type.bits == 32 ? 4 : 1;
        return (element / run * groups + group) * run + element % run;
    }
    return group % 2 * (WMMA_SIZE / 2) + group / 2 * product->d.per_lane + element;
}

static void place_accumulators(MatrixProduct *product, bool is_mfma)
{
    const unsigned count = product->d.per_lane, columns = product->columns;
    for (unsigned at = 0; at < wave_lanes * count; at++)
        product->c.positions[at] = product->d.positions[at] =
            (uint16_t)(accumulator_row(product, is_mfma, at / count / columns, at % count) * columns +
                       at / count % columns);
}

const Operation *amd_decode_matrix_product(const char *name, Signature signature)
{
    const bool is_mfma = string_starts_with(name, "mfma.");
    if (!(is_mfma || string_starts_with(name, "wmma.")) || signature.result_count != 1 ||
        signature.argument_count >= MAX_OPERANDS)
        return NULL;
    Instruction *instruction = ARENA_NEW(&machine_arena, Instruction);
    MatrixProduct *product = &instruction->product;
    if (!read_name(string_split(&machine_arena, name, '.'), product) || product->rows != product->columns ||
        !read_operands(signature, is_mfma, instruction))
        return NULL;
    /* The 4 x 4 product of doubles has a layout of its own, and so has an operand that a wave of 64 half fills. */
    const unsigned input_elements = product->blocks * product->rows * product->depth;
    if ((product->d.type.bits == 64 && product->blocks > 1) ||
        (amd_generation() != 11 && wave_lanes * product->a.per_lane != input_elements))
        return NULL;
    place_input(product, &product->a);
    place_input(product, &product->b);
    place_accumulators(product, is_mfma);
    instruction->operation = (Operation){.run = run, .is_wave_wide = true};
    return &instruction->operation;
}
