#include "frontend/intrinsics/amd.h"

#include "frontend/intrinsics/groups.h"
#include "frontend/intrinsics/matrix.h"
#include "frontend/intrinsics/vendor.h"
#include "frontend/lower/build.h"
#include "frontend/lower/calls.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"

#include <stdlib.h>
#include <string.h>

#define BUILTIN "__builtin_amdgcn_"

static Expr *number(Lowering *l, int64_t value)
{
    return expr_integer(l, type_integer(l->parser, 4, false), value);
}

/* Both kinds take the source, then the destination. A direct-to-LDS load adds the lane's place to that. */
static void lower_load(Lowering *l, const Call *call, int64_t bytes, int64_t lane_stride)
{
    const Span span = node_span(l->parser, call->node);
    const Exprs values = lower_values(l, call->arguments);
    Stmt *copy = emit_async(l, ASYNC_COPY, string_copy(l->arena, call->name + strlen(BUILTIN)), span);
    Expr *to = expr_convert(l, values.items[1], type_pointer_to(l->parser, type_of_byte(l->parser)));
    copy->address = lane_stride ? expr_index(l, to, expr_binary(l, OP_MUL, expr_lane(l), number(l, lane_stride))) : to;
    copy->source = values.items[0];
    copy->value = number(l, bytes);
    emit_async(l, ASYNC_COMMIT, copy->sync.name, span);
}

static bool argument_value(const Call *call, size_t index, int64_t *value)
{
    return index < call->arguments.count && node_evaluate(call->arguments.items[index], value);
}

static bool lower_copy(Lowering *l, const Call *call, const char *name)
{
    static const char by_lane[] = "global_load_async_to_lds_b";
    int64_t bytes, offset;
    if (word_in(name, "global_load_lds load_to_lds") && argument_value(call, 2, &bytes) &&
        argument_value(call, 3, &offset) && !offset)
        lower_load(l, call, bytes < 4 ? 4 : bytes, bytes <= 4 ? 4 : 16);
    else if (string_starts_with(name, by_lane) && argument_value(call, 2, &offset) && !offset)
        lower_load(l, call, strtol(name + strlen(by_lane), NULL, 10) / 8, 0);
    else if (strstr(name, "_lds")) {
        lower_opaque_call(l, call, NULL, true);
        emit_async(l, ASYNC_OTHER, string_copy(l->arena, name), node_span(l->parser, call->node));
    } else
        return false;
    return true;
}

static bool lower_wait(Lowering *l, const Call *call, const char *name)
{
    enum { NO_WAIT = 63 };
    if (!word_in(name, "s_waitcnt s_wait_asynccnt") || call->arguments.count != 1)
        return false;
    Expr *count = expr_convert(l, lower_value(l, call->arguments.items[0]), number(l, 0)->type);
    int64_t bits;
    const bool is_packed = string_equal(name, "s_waitcnt");
    if (is_packed && argument_value(call, 0, &bits) && ((bits & 15) | (bits >> 14 & 3) << 4) == NO_WAIT)
        return true;
    /* Where gfx9 keeps vmcnt. */
    if (is_packed)
        count = expr_binary(l, OP_BIT_OR, expr_binary(l, OP_BIT_AND, count, number(l, 15)),
                            expr_binary(l, OP_BIT_AND, expr_binary(l, OP_SHR, count, number(l, 10)), number(l, 48)));
    emit_async(l, ASYNC_WAIT, is_packed ? "s_waitcnt" : "s_wait_asynccnt", node_span(l->parser, call->node))->value =
        count;
    return true;
}

/* The fences round a wave barrier order no more than it does. */
static void lower_fence(Lowering *l, const Call *call)
{
    const Node *scope = call->arguments.count > 1 ? node_unwrapped(call->arguments.items[1]) : NULL;
    if (!scope || !string_equal(node_name(l->parser, scope), "\"wavefront\""))
        emit_barrier(l, BARRIER_FENCE, 0, operand_span(l->parser, call->node));
}

/* A read of LDS whose lanes then exchange what they read, which transposes a matrix. */
static Place lower_transposing_read(Lowering *l, const Call *call)
{
    const Span span = node_span(l->parser, call->node);
    Matrix *row = ARENA_NEW(l->arena, Matrix);
    const Type *type = node_type(l->parser, call->node);
    *row = (Matrix){.rows = 1, .row_bytes = type->size};
    Stmt *load = emit_raw_access(l, STMT_LOAD, lower_value(l, call->arguments.items[0]), type->size, NULL, span);
    load->access.is_in_shared = true;
    load->access.matrix = row;
    Stmt *exchange = emit_barrier(l, BARRIER_EXCHANGE, 0, span);
    exchange->value = expr_variable(l, load->variable);
    return place_of_value(result_of(l, exchange, type));
}

bool lower_amd_call(Lowering *l, const Call *call, Place *result)
{
    if (!string_starts_with(call->name, BUILTIN))
        return false;
    const char *name = call->name + strlen(BUILTIN);
    *result = place_void(l);
    if (string_equal(name, "wave_barrier"))
        lower_barrier_call(l, call, BARRIER_WARP, 0);
    else if (word_in(name, "workitem_id_x workitem_id_y workitem_id_z workgroup_id_x workgroup_id_y workgroup_id_z"))
        *result = place_of_value(expr_builtin(l, (strstr(name, "item") ? BUILTIN_THREAD_X : BUILTIN_BLOCK_X) +
                                                     (name[strlen(name) - 1] - 'x')));
    else if (string_equal(name, "fence"))
        lower_fence(l, call);
    else if (call->arguments.count == 1 &&
             (string_starts_with(name, "ds_read_tr") || string_starts_with(name, "ds_load_tr")) && !strstr(name, "b96"))
        *result = lower_transposing_read(l, call);
    else
        return lower_copy(l, call, name) || lower_wait(l, call, name);
    return true;
}

void drop_idle_amd_waits(Lowering *l)
{
    VEC_FOR (stmt, l->kernel->statements)
        if ((stmt->kind == STMT_ASYNC && stmt->sync.operation != ASYNC_WAIT) ||
            (stmt->opaque && stmt->opaque->kind == OPAQUE_ASSEMBLY && stmt->opaque->touches_anything))
            return;
    VEC_FOR (stmt, l->kernel->statements) {
        if (stmt->kind == STMT_ASYNC && string_starts_with(stmt->sync.name, "s_wait")) {
            stmt->kind = STMT_BLOCK;
            stmt->value = NULL;
        }
    }
}
