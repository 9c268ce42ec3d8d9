/* The warp-wide matrix instructions, as inline PTX and as intrinsics: mma, wmma, ldmatrix, stmatrix and movmatrix
 * (9.7.14).
 *
 * PTX says which lane holds which element for mma, and leaves it open for wmma, which gets mma's layouts here as it
 * does on sm_80. A load or a store orders no memory: each lane accesses the elements that it holds. */
#include "verifier/nvidia/nvidia.h"

#include "core/support/text.h"
#include "verifier/machine/checked.h"
#include "verifier/machine/faults.h"
#include "verifier/machine/matrix.h"
#include "verifier/nvidia/ptx.h"

#include <string.h>

enum { ROW_BYTES = 16, REGISTER_BYTES = 4, LANES_PER_ROW = 4, TILE_ROWS = 8 };

struct MatrixInstruction {
    Operation operation;
    WaveAction *action;
    MatrixProduct product; /* a transfer has only `d`, a matrix of `rows` and `columns` */
    unsigned result_words, operand_words;
    unsigned address_word; /* the stride, if there is one, is the last operand */
    bool stores, transposes;
};

static void multiply(const Wave *wave, const void *instruction)
{
    matrix_multiply(wave, &((const MatrixInstruction *)instruction)->product);
}

/* ---- wmma.load and wmma.store ---- */

static void transfer(const MatrixInstruction *matrix, uint64_t address, uint64_t *bits, size_t bytes, SiteId site)
{
    if (matrix->stores) {
        checked_store(address, bits, bytes, 1, site);
    } else {
        *bits = 0;
        memcpy(bits, checked_load(address, bytes, 1, site), bytes);
    }
}

static void transfer_elements(const MatrixInstruction *matrix, uint64_t *operands, uint64_t lane, SiteId site)
{
    const Fragment *fragment = &matrix->product.d;
    const uint64_t base = operands[matrix->address_word], stride = (uint32_t)operands[matrix->operand_words - 1];
    const unsigned columns = matrix->product.columns, bytes = fragment->type.bits / 8;
    if ((base | stride * bytes) % ROW_BYTES)
        fault_report(FAULT_MISALIGNED, site, NULL, "uses a matrix whose rows are not aligned to %d bytes", ROW_BYTES);
    for (unsigned i = 0; i < fragment->per_lane; i += matrix->transposes ? 1 : fragment->per_word) {
        const unsigned position = fragment->positions[lane * fragment->per_lane + i];
        const uint64_t row = position / columns, column = position % columns;
        if (matrix->transposes) {
            uint64_t bits = fragment_get(fragment, operands, i);
            transfer(matrix, base + (column * stride + row) * bytes, &bits, bytes, site);
            fragment_set(fragment, operands, i, bits);
        } else {
            transfer(matrix, base + (row * stride + column) * bytes,
                     &operands[fragment->first_word + i / fragment->per_word], (size_t)bytes * fragment->per_word,
                     site);
        }
    }
    /* Fragments of halves have more registers than they need, which repeat the others. */
    for (unsigned word = fragment_words(fragment); word < matrix->result_words; word++)
        operands[word] = operands[word - fragment_words(fragment)];
}

static void transfer_fragment(const Wave *wave, const void *instruction)
{
    const MatrixInstruction *matrix = instruction;
    FOR_LANES (lane, wave->active) {
        running.thread = wave->first_thread + (uint32_t)lane;
        memset(wave->operands[lane], 0, matrix->result_words * sizeof(uint64_t));
        transfer_elements(matrix, wave->operands[lane], lane, wave->site);
    }
}

/* ---- ldmatrix, stmatrix and movmatrix: each register of the warp is a matrix of 8 x 8 halves ---- */

static void transpose_register(const Wave *wave, unsigned from, unsigned to)
{
    uint16_t halves[TILE_ROWS][TILE_ROWS];
    for (size_t lane = 0; lane < WARP_LANES; lane++)
        memcpy(&halves[lane / LANES_PER_ROW][lane % LANES_PER_ROW * 2], &wave->operands[lane][from], REGISTER_BYTES);
    for (size_t lane = 0; lane < WARP_LANES; lane++) {
        const size_t row = lane % LANES_PER_ROW * 2, column = lane / LANES_PER_ROW;
        wave->operands[lane][to] = halves[row][column] | (uint64_t)halves[row + 1][column] << 16;
    }
}

static void move_matrix(const Wave *wave, const void *instruction)
{
    (void)instruction;
    transpose_register(wave, 1, 0);
}

static void transfer_row(const Wave *wave, const MatrixInstruction *matrix, unsigned row)
{
    const uint64_t address = wave->operands[row][matrix->address_word];
    running.thread = wave->first_thread + row;
    const char *verb = matrix->stores ? "writes" : "reads";
    const DeviceObject *object = checked_object(address, ROW_BYTES, ROW_BYTES, wave->site, verb);
    if (object && object->kind != OBJECT_SHARED)
        fault_report(FAULT_OUT_OF_BOUNDS, wave->site, NULL, "%s a matrix in %s, which is not shared memory", verb,
                     object->name);
    for (unsigned i = 0; object && i < LANES_PER_ROW; i++) {
        const unsigned lane = row % TILE_ROWS * LANES_PER_ROW + i;
        running.thread = wave->first_thread + lane;
        transfer(matrix, address + (uint64_t)i * REGISTER_BYTES,
                 &wave->operands[lane][matrix->stores + row / TILE_ROWS], REGISTER_BYTES, wave->site);
    }
}

static void transfer_rows(const Wave *wave, const void *instruction)
{
    const MatrixInstruction *matrix = instruction;
    const unsigned registers = matrix->operand_words - 1;
    for (unsigned i = 1; matrix->transposes && matrix->stores && i <= registers; i++)
        transpose_register(wave, i, i);
    for (unsigned row = 0; row < registers * TILE_ROWS; row++)
        transfer_row(wave, matrix, row);
    for (unsigned i = 0; matrix->transposes && !matrix->stores && i < registers; i++)
        transpose_register(wave, i, i);
}

/* ---- Decoding. An intrinsic's name has its instruction's parts, in another order ---- */

typedef struct {
    Strings parts;
    MatrixProduct shape;
    NumberType types[4];
    unsigned type_count;
} Opcode;

static bool find_element_type(const char *name, NumberType *type)
{
    static const struct {
        const char *name;
        NumberType type;
    } types[] = {{"tf32", {NUMBER_TF32, 32, 1}},
                 {"e4m3", {NUMBER_E4M3, 8, 1}},
                 {"e5m2", {NUMBER_E5M2, 8, 1}},
                 {"s4", {NUMBER_SIGNED, 4, 1}},
                 {"u4", {NUMBER_UNSIGNED, 4, 1}}};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (string_equal(name, types[i].name)) {
            *type = types[i].type;
            return true;
        }
    }
    return ptx_find_type(name, type) && type->lanes == 1 && type->bits >= 8;
}

/* False if a part is not modelled, such as that of a sparse product. */
static bool read_opcode(const char *word, Opcode *opcode)
{
    static const char known[] =
        " wmma mma ldmatrix stmatrix movmatrix load store a b c d row col sync aligned trans x1 "
        "x2 x4 m8n8 shared shared::cta global stride satfinite rn p0 p1 p3 ";
    *opcode = (Opcode){.parts = string_split(&machine_arena, word, '.')};
    VEC_FOR (part, opcode->parts) {
        NumberType type;
        if (find_element_type(part, &type) && opcode->type_count < COUNT_OF(opcode->types)) {
            opcode->types[opcode->type_count++] = type;
        } else if (!strstr(known, string_format(&machine_arena, " %s ", part))) {
            const char *rest = matrix_read_shape(part, "mnk", &opcode->shape);
            if (!rest || *rest)
                return false;
        }
    }
    return opcode->type_count > 0;
}

static bool has_part(const Opcode *opcode, const char *part)
{
    return strings_contain(opcode->parts, part);
}

/* A matrix is cut into tiles of 8 rows, in which 4 lanes share a row. Registers take A's and C's tiles column by
 * column, and those of B, which is kept transposed, row by row. `role` is 'a', 'b' or 'c'. */
static bool place_fragment(const MatrixProduct *shape, char role, NumberType type, Fragment *fragment)
{
    const unsigned rows = role == 'b' ? shape->columns : shape->rows,
                   columns = role == 'c' ? shape->columns : shape->depth;
    const unsigned per_word = type.bits < 32 ? 32 / type.bits : 1, run = role == 'c' ? 2 : per_word;
    const unsigned down = rows / TILE_ROWS, across = columns / (LANES_PER_ROW * run);
    if (!down || rows % TILE_ROWS || columns % (LANES_PER_ROW * run) || rows * columns > MAX_MATRIX_ELEMENTS)
        return false;
    *fragment = (Fragment){.type = type,
                           .per_word = per_word,
                           .pitch = type.bits,
                           .per_lane = rows * columns / WARP_LANES,
                           .positions = ARENA_ARRAY(&machine_arena, uint16_t, (size_t)rows *columns)};
    for (unsigned at = 0; at < rows * columns; at++) {
        const unsigned lane = at / fragment->per_lane, element = at % fragment->per_lane, tile = element / run;
        const unsigned row = (role == 'b' ? tile / across : tile % down) * TILE_ROWS + lane / LANES_PER_ROW;
        const unsigned first_run = (role == 'b' ? tile % across : tile / down) * LANES_PER_ROW;
        fragment->positions[at] = (uint16_t)(row * columns + (first_run + lane % LANES_PER_ROW) * run + element % run);
    }
    return true;
}

static unsigned count_registers(const Opcode *opcode, char role, const Fragment *fragment)
{
    const bool is_padded =
        has_part(opcode, "wmma") && role != 'c' && fragment->type.kind == NUMBER_FLOAT && fragment->type.bits == 16;
    return is_padded ? 8 : fragment_words(fragment);
}

/* Four types are those of D, A, B and C. Two are those of D and C in a product of halves, and an intrinsic names only
 * the inputs of any other. */
static void complete_types(Opcode *opcode)
{
    NumberType *types = opcode->types;
    const NumberType first = types[0], last = types[opcode->type_count - 1];
    if (opcode->type_count == 2 && first.kind == NUMBER_FLOAT) {
        types[1] = types[2] = (NumberType){NUMBER_FLOAT, 16, 1};
        types[3] = last;
    } else if (opcode->type_count <= 2) {
        types[1] = first;
        types[2] = last;
        types[0] = types[3] =
            (NumberType){number_is_float(first) ? NUMBER_FLOAT : NUMBER_SIGNED, first.bits == 64 ? 64 : 32, 1};
    }
}

static bool decode_product(Opcode *opcode, MatrixInstruction *matrix)
{
    MatrixProduct *product = &matrix->product;
    Fragment *const fragments[] = {&product->d, &product->a, &product->b, &product->c};
    complete_types(opcode);
    *product = opcode->shape;
    product->blocks = 1;
    product->saturates = has_part(opcode, "satfinite");
    for (size_t i = 0; i < COUNT_OF(fragments); i++) {
        const char role = "cabc"[i];
        if (opcode->types[i].kind == NUMBER_BITS || !place_fragment(product, role, opcode->types[i], fragments[i]))
            return false;
        fragments[i]->first_word = matrix->operand_words;
        matrix->operand_words += count_registers(opcode, role, fragments[i]);
    }
    matrix->action = multiply;
    matrix->result_words = product->a.first_word;
    return product->d.type.bits >= 16;
}

static bool decode_fragment_transfer(const Opcode *opcode, MatrixInstruction *matrix)
{
    const char role = (char)(has_part(opcode, "a") ? 'a' : has_part(opcode, "b") ? 'b' : 'c');
    Fragment *fragment = &matrix->product.d;
    if (opcode->types[0].bits < 8 || !place_fragment(&opcode->shape, role, opcode->types[0], fragment))
        return false;
    const unsigned registers = count_registers(opcode, role, fragment);
    matrix->action = transfer_fragment;
    matrix->stores = has_part(opcode, "store");
    matrix->transposes = has_part(opcode, role == 'b' ? "row" : "col");
    matrix->product.columns = role == 'c' ? opcode->shape.columns : opcode->shape.depth;
    fragment->first_word = matrix->stores;
    matrix->result_words = matrix->address_word = matrix->stores ? 0 : registers;
    matrix->operand_words = registers + 2;
    return true;
}

static bool decode_row_transfer(const Opcode *opcode, MatrixInstruction *matrix)
{
    const unsigned registers = has_part(opcode, "x4") ? 4 : has_part(opcode, "x2") ? 2 : 1;
    matrix->action = has_part(opcode, "movmatrix") ? move_matrix : transfer_rows;
    matrix->stores = has_part(opcode, "stmatrix");
    matrix->transposes = has_part(opcode, "trans");
    matrix->result_words = matrix->address_word = matrix->stores ? 0 : registers;
    matrix->operand_words = registers + 1;
    return has_part(opcode, "m8n8") && opcode->types[0].bits == 16;
}

static void run_operation(const Operation *operation, uint64_t *operands, uint64_t site)
{
    const MatrixInstruction *matrix = (const MatrixInstruction *)operation;
    threads_execute_warp(matrix->action, matrix, operands, (SiteId)site);
}

static const MatrixInstruction *decode(const char *word)
{
    const bool moves_rows =
        strlen(word) > 2 && (string_starts_with(word + 2, "matrix.") || string_starts_with(word, "movmatrix."));
    Opcode opcode;
    if (!(moves_rows || string_starts_with(word, "mma.") || string_starts_with(word, "wmma.")) ||
        !read_opcode(word, &opcode))
        return NULL;
    MatrixInstruction *matrix = ARENA_NEW(&machine_arena, MatrixInstruction);
    matrix->operation.run = run_operation;
    const bool known = moves_rows                 ? decode_row_transfer(&opcode, matrix)
                       : has_part(&opcode, "mma") ? decode_product(&opcode, matrix)
                                                  : decode_fragment_transfer(&opcode, matrix);
    return known ? matrix : NULL;
}

const Operation *cuda_decode_matrix_intrinsic(const char *name, unsigned operand_count)
{
    const MatrixInstruction *matrix = decode(name);
    return matrix && matrix->operand_words == operand_count ? &matrix->operation : NULL;
}

/* Lines the instruction's registers up as its intrinsic's operands. */
static void run_instruction(const PtxInstruction *instruction, PtxFrame *frame)
{
    const MatrixInstruction *matrix = instruction->matrix;
    const bool has_address = matrix->action == transfer_fragment || matrix->action == transfer_rows;
    uint64_t words[PTX_MAX_OPERANDS * PTX_MAX_ELEMENTS];
    unsigned count = 0;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const PtxOperand *operand = &instruction->operands[i];
        if (has_address && count == matrix->address_word)
            words[count++] = ptx_address(instruction, frame, i);
        else
            for (unsigned j = 0; j < operand->count; j++)
                words[count++] = i == 0 ? 0 : ptx_read_value(&operand->values[j], frame);
    }
    if (count != matrix->operand_words || (!matrix->stores && instruction->operands[0].count != matrix->result_words))
        machine_give_up("a matrix instruction with %u operands in place of %u is not modelled", count,
                        matrix->operand_words);
    threads_execute_warp(matrix->action, matrix, words, frame->site);
    for (unsigned i = 0; i < matrix->result_words; i++)
        ptx_write_value(&instruction->operands[0].values[i], frame, words[i]);
}

bool ptx_decode_matrix_opcode(const char *word, PtxInstruction *instruction)
{
    static const PtxOpcode opcode = {"mma", run_instruction, 0, 0, 0};
    instruction->matrix = decode(word);
    if (!instruction->matrix)
        return false;
    instruction->opcode = &opcode;
    instruction->source_type = instruction->matrix->product.d.type; /* of constants */
    return true;
}
