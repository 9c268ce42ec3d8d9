#include "verifier/machine/matrix.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *matrix_read_shape(const char *text, const char *letters, MatrixProduct *product)
{
    unsigned *const numbers[] = {&product->rows, &product->columns, &product->depth};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (letters[i] != ' ' && *text++ != letters[i])
            return NULL;
        char *end;
        const unsigned long number = isdigit((unsigned char)*text) ? strtoul(text, &end, 10) : 0;
        if (number == 0 || number > 128)
            return NULL;
        *numbers[i] = (unsigned)number;
        text = end;
    }
    return text;
}

static void gather(const Wave *wave, const Fragment *fragment, unsigned count, double *matrix)
{
    memset(matrix, 0, count * sizeof *matrix);
    FOR_LANES (lane, wave->active) {
        for (unsigned i = 0; i < fragment->per_lane; i++) {
            const uint64_t bits = fragment_get(fragment, wave->operands[lane], i);
            matrix[fragment->positions[lane * fragment->per_lane + i]] =
                number_is_float(fragment->type) ? number_unpack(bits, fragment->type)
                                                : (double)(int64_t)number_extend(bits, fragment->type);
        }
    }
}

static uint64_t result_bits(const MatrixProduct *product, double sum)
{
    if (number_is_float(product->d.type))
        return number_pack(sum, product->d.type);
    return (uint32_t)(int64_t)(product->saturates ? fmin(fmax(sum, INT32_MIN), INT32_MAX) : sum);
}

void matrix_multiply(const Wave *wave, const void *instruction)
{
    const MatrixProduct *product = instruction;
    const unsigned rows = product->rows, columns = product->columns, depth = product->depth;
    static double a[MAX_MATRIX_ELEMENTS], b[MAX_MATRIX_ELEMENTS], c[MAX_MATRIX_ELEMENTS];
    gather(wave, &product->a, product->blocks * rows * depth, a);
    gather(wave, &product->b, product->blocks * columns * depth, b);
    gather(wave, &product->c, product->blocks * rows * columns, c);
    for (size_t row = 0; row < (size_t)product->blocks * rows; row++) {
        const double *block_of_b = &b[row / rows * columns * depth];
        for (size_t k = 0; k < depth; k++)
            for (size_t column = 0; column < columns; column++)
                c[row * columns + column] += a[row * depth + k] * block_of_b[column * depth + k];
    }
    const Fragment *d = &product->d;
    FOR_LANES (lane, wave->active)
        for (unsigned i = 0; i < d->per_lane; i++)
            fragment_set(d, wave->operands[lane], i, result_bits(product, c[d->positions[lane * d->per_lane + i]]));
}
