#include "frontend/intrinsics/matrix.h"

#include "frontend/intrinsics/vendor.h"
#include "frontend/lower/build.h"
#include "frontend/lower/constants.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"

enum { CHUNK_BYTES = 16, WARP_LANES = 32 };

static Expr *number(Lowering *l, int64_t value, ConstantSet constants)
{
    Expr *expr = expr_integer(l, type_integer(l->parser, 4, false), value);
    expr->constants = constants;
    return expr;
}

Expr *expr_lane(Lowering *l)
{
    Expr *rank = expr_builtin(l, BUILTIN_THREAD_Z);
    for (int axis = 1; axis >= 0; axis--)
        rank = expr_binary(l, OP_ADD, expr_binary(l, OP_MUL, rank, expr_builtin(l, BUILTIN_BLOCK_DIM_X + axis)),
                           expr_builtin(l, BUILTIN_THREAD_X + axis));
    return expr_binary(l, OP_REM, rank, number(l, l->parser->wave_lanes, 0));
}

Stmt *emit_raw_access(Lowering *l, StmtKind kind, Expr *address, int64_t bytes, Expr *guard, Span span)
{
    Stmt *outer = l->block;
    if (guard) {
        Stmt *branch = emit(l, STMT_IF, span);
        branch->condition = guard;
        branch->body = stmt_new(l, STMT_BLOCK, span);
        redirect(l, branch->body);
    }
    Stmt *access = emit(l, kind, span);
    access->access.type = type_array_of(l->parser, type_of_byte(l->parser), bytes);
    access->address = expr_convert(l, address, type_pointer_to(l->parser, access->access.type));
    access->access.alignment = bytes;
    if (kind == STMT_LOAD)
        result_of(l, access, access->access.type);
    else
        access->value = expr_new(l, EXPR_UNKNOWN, access->access.type);
    redirect(l, outer);
    return access;
}

Expr *expr_lane_below(Lowering *l, int64_t lanes)
{
    return lanes < WARP_LANES ? expr_binary(l, OP_LT, expr_lane(l), number(l, lanes, 0)) : NULL;
}

static const char *type_argument(Lowering *l, CXType fragment, unsigned index)
{
    return cursor_name(l->parser, clang_getTypeDeclaration(clang_Type_getTemplateArgumentAsType(fragment, index)));
}

/* The rows of memory that the fragment covers. False if the call does not say, or they are not whole chunks. */
static bool find_shape(Lowering *l, const Call *call, Node *fragment, const Type *element, Matrix *matrix)
{
    const CXType type = clang_getCanonicalType(clang_getCursorType(fragment->cursor));
    if (clang_Type_getNumTemplateArguments(type) != 6)
        return false;
    int64_t sizes[3], is_by_column = string_equal(type_argument(l, type, 5), "col_major");
    for (unsigned i = 0; i < COUNT_OF(sizes); i++)
        sizes[i] = clang_Cursor_getTemplateArgumentValue(clang_getTypeDeclaration(type), 1 + i);
    /* An accumulator's order is an argument: mem_row_major is 0. */
    if (call->arguments.count > 3 && !node_evaluate(call->arguments.items[3], &is_by_column))
        return false;
    const char *use = type_argument(l, type, 0);
    const int64_t height = sizes[string_equal(use, "matrix_b") ? 2 : 0];
    const int64_t width = sizes[string_equal(use, "matrix_a") ? 2 : 1];
    matrix->rows = is_by_column ? width : height;
    matrix->row_bytes = (is_by_column ? height : width) * element->size;
    return matrix->rows > 0 && WARP_LANES % matrix->rows == 0 && matrix->row_bytes > 0 &&
           matrix->row_bytes % CHUNK_BYTES == 0;
}

static void emit_chunks(Lowering *l, StmtKind kind, Exprs operands, const Matrix *matrix, ConstantSet constants,
                        Span span)
{
    Expr *first = operands.items[0], *rows = number(l, matrix->rows, constants);
    Expr *chunk = number(l, CHUNK_BYTES / first->type->element->size, 0);
    const int64_t chunks = matrix->rows * matrix->row_bytes / CHUNK_BYTES;
    emit_barrier(l, BARRIER_WARP, WARP_LANES, span);
    for (int64_t done = 0; done < chunks; done += WARP_LANES) {
        Expr *index = expr_binary(l, OP_ADD, expr_lane(l), number(l, done, 0));
        Expr *row =
            expr_index(l, first, expr_binary(l, OP_MUL, expr_binary(l, OP_REM, index, rows), operands.items[1]));
        Expr *address = expr_index(l, row, expr_binary(l, OP_MUL, expr_binary(l, OP_DIV, index, rows), chunk));
        emit_raw_access(l, kind, address, CHUNK_BYTES, expr_lane_below(l, chunks - done), span)->access.matrix = matrix;
    }
    emit_barrier(l, BARRIER_WARP, WARP_LANES, span);
}

bool lower_fragment_access(Lowering *l, const Call *call)
{
    const bool loads = string_equal(call->name, "load_matrix_sync");
    if ((!loads && !string_equal(call->name, "store_matrix_sync")) || call->arguments.count < 3 ||
        !cursor_in_namespace(l->parser, call->function, "wmma"))
        return false;
    Node *fragment = call->arguments.items[!loads], *nodes[] = {call->arguments.items[loads], call->arguments.items[2]};
    const Type *pointer = node_type(l->parser, nodes[0]);
    Matrix *matrix = ARENA_NEW(l->arena, Matrix);
    if (pointer->kind != TYPE_POINTER || !find_shape(l, call, fragment, pointer->element, matrix))
        return false;
    const Span span = node_span(l->parser, call->node);
    const Place place = place_pinned(l, lower_place(l, fragment), span);
    const Exprs operands = lower_values(l, (Nodes){.items = nodes, .count = COUNT_OF(nodes)});
    const ConstantSet constants =
        place_type_constants(place) | (call->arguments.count > 3 ? constants_in(l, call->arguments.items[3]) : 0);
    matrix->stride_span = node_span(l->parser, nodes[1]);
    emit_chunks(l, loads ? STMT_LOAD : STMT_STORE, operands, matrix, constants, span);

    Opaque opaque = {.kind = OPAQUE_CALL, .what = string_format(l->arena, "call to '%s'", call->name)};
    if (loads)
        VEC_PUSH(l->arena, opaque.clobbers, variable_new(l, NULL, place.type));
    else
        VEC_PUSH(l->arena, opaque.uses, place_read(l, place));
    emit_opaque(l, &opaque, span);
    if (loads)
        place_write(l, place, expr_variable(l, opaque.clobbers.items[0]), span);
    return true;
}
