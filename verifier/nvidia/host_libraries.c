/* The calls that harnesses make to cuBLAS and cuRAND, for a reference product or for input. Both programs get the same
 * results, which are not the libraries' own bits. */
#include "verifier/nvidia/nvidia.h"

#include "verifier/machine/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STATUS_SUCCESS = 0, BLAS_INVALID_VALUE = 7, RANDOM_LAUNCH_FAILURE = 201 };

/* About ten seconds' work. A harness of that size can only be run on a sample of its blocks anyway. */
#define MOST_MULTIPLICATIONS 0x1p33

static const NumberType half_type = {NUMBER_FLOAT, 16, 1}, float_type = {NUMBER_FLOAT, 32, 1},
                        double_type = {NUMBER_FLOAT, 64, 1}, int_type = {NUMBER_SIGNED, 32, 1};

static double read_number(uint64_t address, uint64_t index, NumberType type)
{
    uint64_t bits = 0;
    memcpy(&bits, address_to_pointer(address + index * type.bits / 8), type.bits / 8);
    return number_is_float(type) ? number_unpack(bits, type) : (double)(int64_t)number_extend(bits, type);
}

static void write_number(uint64_t address, uint64_t index, NumberType type, double value)
{
    const uint64_t bits = number_is_float(type) ? number_pack(value, type) : (uint64_t)(int64_t)value;
    memcpy(address_to_pointer(address + index * type.bits / 8), &bits, type.bits / 8);
}

static int create_handle(uint64_t *handle)
{
    *handle = 0x11B000;
    return STATUS_SUCCESS;
}

/* ---- cuBLAS: matrices are stored by columns ---- */

typedef struct {
    uint64_t address;
    NumberType type;
    int pitch;
    bool is_transposed;
} Matrix;

static bool may_use(Matrix matrix, uint64_t rows, uint64_t columns, bool writes)
{
    const uint64_t lines = matrix.is_transposed ? rows : columns, length = matrix.is_transposed ? columns : rows;
    return !rows || !columns ||
           (matrix.pitch > 0 && (uint64_t)matrix.pitch >= length &&
            runtime_may_use(matrix.address, ((lines - 1) * (uint64_t)matrix.pitch + length) * matrix.type.bits / 8,
                            writes));
}

static uint64_t index_in(Matrix matrix, uint64_t row, uint64_t column)
{
    return matrix.is_transposed ? row * (uint64_t)matrix.pitch + column : column * (uint64_t)matrix.pitch + row;
}

static int multiply(uint64_t m, uint64_t n, uint64_t k, double alpha, Matrix a, Matrix b, double beta, Matrix c)
{
    if ((m | n | k) > INT32_MAX || !may_use(a, m, k, false) || !may_use(b, k, n, false) || !may_use(c, m, n, true))
        return BLAS_INVALID_VALUE;
    if ((double)m * (double)n * (double)k > MOST_MULTIPLICATIONS) {
        machine_note("a product by cuBLAS was too large to compute, and its result was left as it was");
        return STATUS_SUCCESS;
    }
    double *left = calloc(m * (k + 1) + 1, sizeof *left);
    if (!left)
        machine_give_up("out of memory");
    double *sums = left + m * k;
    for (uint64_t i = 0; i < m * k; i++)
        left[i] = read_number(a.address, index_in(a, i % m, i / m), a.type);
    for (uint64_t column = 0; column < n; column++) {
        memset(sums, 0, m * sizeof *sums);
        for (uint64_t step = 0; step < k; step++) {
            const double right = read_number(b.address, index_in(b, step, column), b.type);
            for (uint64_t row = 0; row < m; row++)
                sums[row] += left[step * m + row] * right;
        }
        for (uint64_t row = 0; row < m; row++) {
            const uint64_t at = index_in(c, row, column);
            write_number(c.address, at, c.type,
                         alpha * sums[row] + (beta != 0 ? beta * read_number(c.address, at, c.type) : 0));
        }
    }
    free(left);
    return STATUS_SUCCESS;
}

#define GEMM(name, type)                                                                                               \
    static int name(void *handle, int a_op, int b_op, unsigned m, unsigned n, unsigned k, uint64_t alpha, uint64_t a,  \
                    int lda, uint64_t b, int ldb, uint64_t beta, uint64_t c, int ldc)                                  \
    {                                                                                                                  \
        (void)handle;                                                                                                  \
        return multiply(m, n, k, read_number(alpha, 0, type), (Matrix){a, type, lda, a_op != 0},                       \
                        (Matrix){b, type, ldb, b_op != 0}, read_number(beta, 0, type), (Matrix){c, type, ldc, false}); \
    }
GEMM(multiply_halves, half_type)
GEMM(multiply_floats, float_type)
GEMM(multiply_doubles, double_type)

/* By cudaDataType, or by cublasComputeType_t, whose values start at 64. */
static NumberType find_type(int code)
{
    if (code == 0 || code == 68 || code == 69 || (code >= 74 && code <= 78))
        return float_type;
    if (code == 1 || code == 70 || code == 71)
        return double_type;
    if (code == 2 || code == 64 || code == 65)
        return half_type;
    if (code == 10 || code == 72 || code == 73)
        return int_type;
    if (code != 3 && code != 14)
        machine_give_up("cublasGemmEx is not modelled for the data type %d", code);
    return code == 3 ? (NumberType){NUMBER_SIGNED, 8, 1} : (NumberType){NUMBER_BFLOAT, 16, 1};
}

static int multiply_any(void *handle, int a_op, int b_op, unsigned m, unsigned n, unsigned k, uint64_t alpha,
                        uint64_t a, int a_type, int lda, uint64_t b, int b_type, int ldb, uint64_t beta, uint64_t c,
                        int c_type, int ldc, int compute_type)
{
    (void)handle;
    return multiply(m, n, k, read_number(alpha, 0, find_type(compute_type)),
                    (Matrix){a, find_type(a_type), lda, a_op != 0}, (Matrix){b, find_type(b_type), ldb, b_op != 0},
                    read_number(beta, 0, find_type(compute_type)), (Matrix){c, find_type(c_type), ldc, false});
}

static int copy_matrix(unsigned rows, unsigned columns, unsigned bytes, uint64_t from, unsigned from_pitch, uint64_t to,
                       unsigned to_pitch)
{
    return runtime_copy_rows(to, (uint64_t)to_pitch * bytes, from, (uint64_t)from_pitch * bytes, (uint64_t)rows * bytes,
                             columns)
               ? BLAS_INVALID_VALUE
               : STATUS_SUCCESS;
}

static int copy_vector(unsigned count, unsigned bytes, uint64_t from, unsigned from_step, uint64_t to, unsigned to_step)
{
    return copy_matrix(1, count, bytes, from, from_step, to, to_step);
}

/* ---- cuRAND: one stream of numbers, whatever the generator and its seed ---- */

static double draw_uniform(void)
{
    static uint64_t state;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)((state >> 32) + 1) / 0x1p32;
}

/* Uniform in (0, scale] if `deviation` is zero, and else normal about `scale`. */
static int generate(uint64_t to, uint64_t count, NumberType type, double scale, double deviation)
{
    if (count && !runtime_may_use(to, count * type.bits / 8, true))
        return RANDOM_LAUNCH_FAILURE;
    for (uint64_t i = 0; i < count; i++) {
        const double unit = draw_uniform();
        write_number(to, i, type,
                     deviation == 0 ? unit * scale
                                    : scale + deviation * sqrt(-2 * log(unit)) * cos(2 * M_PI * draw_uniform()));
    }
    return STATUS_SUCCESS;
}

#define GENERATOR(name, type, scale, deviation, ...)                                                                   \
    static int name(void *generator, uint64_t to, __VA_ARGS__)                                                         \
    {                                                                                                                  \
        (void)generator;                                                                                               \
        return generate(to, count, type, scale, deviation);                                                            \
    }
GENERATOR(generate_bits, int_type, 0x1p32, 0, uint64_t count)
GENERATOR(generate_floats, float_type, 1, 0, uint64_t count)
GENERATOR(generate_doubles, double_type, 1, 0, uint64_t count)
GENERATOR(generate_normal_floats, float_type, mean, deviation, uint64_t count, float mean, float deviation)
GENERATOR(generate_normal_doubles, double_type, mean, deviation, uint64_t count, double mean, double deviation)

void cuda_add_library_api(Arena *arena, NativeFunctions *functions)
{
    static const NativeFunction table[] = {
        NATIVE_FUNCTION("cublasCreate_v2", create_handle),
        NATIVE_FUNCTION("cublasHgemm", multiply_halves),
        NATIVE_FUNCTION("cublasSgemm_v2", multiply_floats),
        NATIVE_FUNCTION("cublasDgemm_v2", multiply_doubles),
        NATIVE_FUNCTION("cublasGemmEx", multiply_any),
        WITH_ASYNC("cublasSetMatrix", copy_matrix),
        WITH_ASYNC("cublasGetMatrix", copy_matrix),
        WITH_ASYNC("cublasSetVector", copy_vector),
        WITH_ASYNC("cublasGetVector", copy_vector),
        NATIVE_FUNCTION("curandCreateGenerator", create_handle),
        NATIVE_FUNCTION("curandCreateGeneratorHost", create_handle),
        NATIVE_FUNCTION("curandGenerate", generate_bits),
        NATIVE_FUNCTION("curandGenerateUniform", generate_floats),
        NATIVE_FUNCTION("curandGenerateUniformDouble", generate_doubles),
        NATIVE_FUNCTION("curandGenerateNormal", generate_normal_floats),
        NATIVE_FUNCTION("curandGenerateNormalDouble", generate_normal_doubles),
    };
    runtime_add_functions(arena, table, COUNT_OF(table), functions);
}
