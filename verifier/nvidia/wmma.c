/* The warp-wide matrix intrinsics behind <mma.h> (PTX ISA 9.7.14.4).
 *
 * Which lane holds which element of a fragment is unspecified, so this takes the simplest way: the matrix in row order,
 * cut into 32 equal runs. Products are summed in double precision and rounded once. */
#include "verifier/nvidia/nvidia.h"

#include "core/support/text.h"
#include "verifier/machine/checked.h"
#include "verifier/machine/faults.h"
#include "verifier/nvidia/ptx.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ELEMENTS = 512, ROW_ALIGNMENT = 16 };

typedef struct {
    unsigned rows, columns;
    PtxType type;
    unsigned registers; /* as the intrinsic passes it; those that the elements do not need repeat them */
} Fragment;

typedef struct {
    Operation operation;
    Fragment a, b, c, d; /* a load or a store has only d */
    bool by_columns, saturates;
} MatrixOperation;

static unsigned elements_per_lane(const Fragment *fragment)
{
    return fragment->rows * fragment->columns / WARP_LANES;
}

static unsigned elements_per_register(const Fragment *fragment)
{
    return fragment->type.bits < 32 ? 32 / fragment->type.bits : 1;
}

static uint64_t get_element(const Fragment *fragment, const uint64_t *registers, unsigned index)
{
    const unsigned packed = elements_per_register(fragment);
    return ptx_truncate(registers[index / packed] >> index % packed * fragment->type.bits, fragment->type.bits);
}

static void set_elements(const Fragment *fragment, uint64_t *registers, const uint64_t *elements)
{
    const unsigned packed = elements_per_register(fragment);
    memset(registers, 0, fragment->registers * sizeof *registers);
    for (unsigned i = 0; i < fragment->registers * packed; i++)
        registers[i / packed] |= elements[i % elements_per_lane(fragment)] << i % packed * fragment->type.bits;
}

static uint64_t element_address(const MatrixOperation *matrix, uint64_t base, uint64_t stride, unsigned index)
{
    const unsigned position = running.thread % WARP_LANES * elements_per_lane(&matrix->d) + index;
    const uint64_t row = position / matrix->d.columns, column = position % matrix->d.columns;
    return base + (matrix->by_columns ? column * stride + row : row * stride + column) * (matrix->d.type.bits / 8);
}

/* The lanes meet at a load or store, and may touch each other's elements, so it orders their memory as well. */
static void begin_transfer(const MatrixOperation *matrix, uint64_t base, uint64_t stride, SiteId site)
{
    if ((base | stride * (matrix->d.type.bits / 8)) % ROW_ALIGNMENT)
        fault_report(FAULT_MISALIGNED, site, NULL, "uses a matrix whose rows are not aligned to %d bytes",
                     ROW_ALIGNMENT);
    threads_exchange(UINT32_MAX, 0, true, site);
}

static void run_load(const Operation *operation, uint64_t *operands, uint64_t site)
{
    const MatrixOperation *matrix = (const MatrixOperation *)operation;
    const uint64_t base = operands[matrix->d.registers], stride = operands[matrix->d.registers + 1];
    const size_t bytes = matrix->d.type.bits / 8;
    uint64_t elements[MAX_ELEMENTS / WARP_LANES] = {0};
    begin_transfer(matrix, base, stride, (SiteId)site);
    for (unsigned i = 0; i < elements_per_lane(&matrix->d); i++)
        memcpy(&elements[i], checked_load(element_address(matrix, base, stride, i), bytes, 1, site), bytes);
    threads_exchange(UINT32_MAX, 0, true, (SiteId)site);
    set_elements(&matrix->d, operands, elements);
}

static void run_store(const Operation *operation, uint64_t *operands, uint64_t site)
{
    const MatrixOperation *matrix = (const MatrixOperation *)operation;
    const uint64_t base = operands[0], stride = operands[matrix->d.registers + 1];
    begin_transfer(matrix, base, stride, (SiteId)site);
    for (unsigned i = 0; i < elements_per_lane(&matrix->d); i++) {
        const uint64_t element = get_element(&matrix->d, operands + 1, i);
        checked_store(element_address(matrix, base, stride, i), &element, matrix->d.type.bits / 8, 1, site);
    }
    threads_exchange(UINT32_MAX, 0, true, (SiteId)site);
}

static double to_number(uint64_t bits, PtxType type)
{
    return ptx_is_float(type) ? ptx_unpack(bits, type) : (double)(int64_t)ptx_extend(bits, type);
}

/* Collects the whole matrix from the warp, as bits, a 64-bit word of each lane's run at a time. */
static void gather(const Fragment *fragment, const uint64_t *registers, SiteId site, uint64_t *elements)
{
    const unsigned count = elements_per_lane(fragment), bits = fragment->type.bits;
    for (unsigned first = 0; first < count; first += 64 / bits) {
        const unsigned end = first + 64 / bits < count ? first + 64 / bits : count;
        uint64_t word = 0;
        for (unsigned i = first; i < end; i++)
            word |= get_element(fragment, registers, i) << (i - first) * bits;
        const WarpValues *warp = threads_exchange(UINT32_MAX, word, false, site);
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            for (unsigned i = first; i < end; i++)
                elements[lane * count + i] = ptx_truncate(warp->values[lane] >> (i - first) * bits, bits);
    }
}

static void run_multiply(const Operation *operation, uint64_t *operands, uint64_t site)
{
    const MatrixOperation *matrix = (const MatrixOperation *)operation;
    const uint64_t *a_registers = operands + matrix->d.registers, *b_registers = a_registers + matrix->a.registers;
    uint64_t a[MAX_ELEMENTS] = {0}, b[MAX_ELEMENTS] = {0}, results[MAX_ELEMENTS / WARP_LANES] = {0};
    gather(&matrix->a, a_registers, (SiteId)site, a);
    gather(&matrix->b, b_registers, (SiteId)site, b);
    const unsigned count = elements_per_lane(&matrix->d), columns = matrix->d.columns, depth = matrix->a.columns;
    for (unsigned i = 0; i < count; i++) {
        const unsigned position = running.thread % WARP_LANES * count + i;
        double sum = to_number(get_element(&matrix->c, b_registers + matrix->b.registers, i), matrix->c.type);
        for (unsigned k = 0; k < depth; k++)
            sum += to_number(a[position / columns * depth + k], matrix->a.type) *
                   to_number(b[k * columns + position % columns], matrix->b.type);
        if (ptx_is_float(matrix->d.type))
            results[i] = ptx_pack(sum, matrix->d.type);
        else
            results[i] = (uint32_t)(int64_t)(matrix->saturates ? fmin(fmax(sum, INT32_MIN), INT32_MAX) : sum);
    }
    set_elements(&matrix->d, operands, results);
}

/* ---- Decoding ---- */

typedef struct {
    unsigned m, n, k;
} Shape;

static bool parse_shape(const char *text, Shape *shape)
{
    static const struct {
        const char *name;
        Shape shape;
    } shapes[] = {{"m16n16k16", {16, 16, 16}},
                  {"m32n8k16", {32, 8, 16}},
                  {"m8n32k16", {8, 32, 16}},
                  {"m16n16k8", {16, 16, 8}},
                  {"m8n8k4", {8, 8, 4}}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        if (string_equal(text, shapes[i].name)) {
            *shape = shapes[i].shape;
            return true;
        }
    }
    return false;
}

/* `role` is 'a', 'b', 'c' or 'd'. A type that is not modelled gives no registers. */
static Fragment make_fragment(Shape shape, char role, const char *type_name)
{
    Fragment fragment = {.rows = role == 'b' ? shape.k : shape.m, .columns = role == 'a' ? shape.k : shape.n};
    if (!ptx_find_type(string_equal(type_name, "tf32") ? "f32" : type_name, &fragment.type) || fragment.type.bits < 8)
        return fragment;
    const bool is_padded = role <= 'b' && string_equal(type_name, "f16");
    fragment.registers = is_padded ? 8 : elements_per_lane(&fragment) / elements_per_register(&fragment);
    return fragment;
}

/* mma.LAYOUT.LAYOUT is followed by the types of D and C for halves, and otherwise by that of A and B. */
static unsigned decode_multiply(MatrixOperation *matrix, Shape shape, Strings parts)
{
    const char *type = parts.items[4], *input = type, *c = "f32", *d = "f32";
    if (parts.count > 5 && parts.items[5][0] == 'f')
        input = "f16", d = type, c = parts.items[5];
    else if (type[0] != 'b' && type[0] != 't')
        c = d = string_equal(type, "f64") ? "f64" : "s32";
    matrix->operation.run = run_multiply;
    matrix->a = make_fragment(shape, 'a', input);
    matrix->b = make_fragment(shape, 'b', input);
    matrix->c = make_fragment(shape, 'c', c);
    matrix->d = make_fragment(shape, 'd', d);
    matrix->saturates = strings_contain(parts, "satfinite");
    return matrix->a.registers && matrix->c.registers ? matrix->a.registers + matrix->b.registers + matrix->c.registers
                                                      : 0;
}

const Operation *wmma_decode(const char *name, unsigned operand_count)
{
    const Strings parts = string_split(&machine_arena, name, '.');
    MatrixOperation *matrix = ARENA_NEW(&machine_arena, MatrixOperation);
    Shape shape;
    if (parts.count < 5 || !parse_shape(parts.items[0], &shape))
        return NULL;
    unsigned other_operands = 0;
    if (string_equal(parts.items[1], "mma")) {
        other_operands = decode_multiply(matrix, shape, parts);
    } else if (parts.count > 5 && string_equal(parts.items[4], "stride")) {
        matrix->operation =
            (Operation){.run = string_equal(parts.items[1], "load") ? run_load : run_store, .partial_sync = true};
        matrix->by_columns = string_equal(parts.items[3], "col");
        matrix->d = make_fragment(shape, parts.items[2][0], parts.items[5]);
        other_operands = 2;
    }
    return other_operands && matrix->d.registers && matrix->d.registers + other_operands == operand_count
               ? &matrix->operation
               : NULL;
}
