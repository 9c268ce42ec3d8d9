/* Matrix products by a whole wave: D = A * B + C, where each lane holds some elements of each matrix. A vendor says
 * which. Products are summed in double precision and rounded once, which no hardware does. */
#pragma once

#include "verifier/machine/numbers.h"
#include "verifier/machine/waves.h"

/* In one matrix, or in all the blocks of an instruction that multiplies several at once. */
enum { MAX_MATRIX_ELEMENTS = 2048 };

/* B is kept transposed, so that A and B both have `depth` columns. The blocks' rows follow each other. */
typedef struct {
    NumberType type;
    unsigned first_word;       /* among a lane's operands */
    unsigned per_word;         /* elements */
    unsigned first_bit, pitch; /* where a word's elements lie in it */
    unsigned per_lane;
    uint16_t *positions; /* row * columns + column, of each element of each lane in turn */
} Fragment;

typedef struct {
    unsigned rows, columns, depth, blocks;
    Fragment a, b, c, d;
    bool saturates; /* an integer result, instead of wrapping */
} MatrixProduct;

static inline unsigned fragment_words(const Fragment *fragment)
{
    return (fragment->per_lane + fragment->per_word - 1) / fragment->per_word;
}

static inline uint64_t fragment_get(const Fragment *fragment, const uint64_t *operands, unsigned element)
{
    const unsigned shift = fragment->first_bit + element % fragment->per_word * fragment->pitch;
    return number_truncate(operands[fragment->first_word + element / fragment->per_word] >> shift, fragment->type.bits);
}

static inline void fragment_set(const Fragment *fragment, uint64_t *operands, unsigned element, uint64_t bits)
{
    const unsigned shift = fragment->first_bit + element % fragment->per_word * fragment->pitch;
    uint64_t *word = &operands[fragment->first_word + element / fragment->per_word];
    *word = (*word & ~(number_truncate(UINT64_MAX, fragment->type.bits) << shift)) | bits << shift;
}

/* Reads a shape's numbers from a text such as "m16n8k16" or "16x16x4f32". Returns what follows them, or NULL. */
const char *matrix_read_shape(const char *text, const char *letters, MatrixProduct *product);

/* A WaveAction, whose instruction is a MatrixProduct. Inactive lanes give zeros. */
void matrix_multiply(const Wave *wave, const void *instruction);
