#include "frontend/intrinsics/barriers.h"

#include "frontend/intrinsics/groups.h"
#include "frontend/intrinsics/vendor.h"
#include "frontend/lower/build.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/tokens.h"

#include <string.h>

/* Only the descriptor knows the box of a tensor copy, so the copy is followed by the first bytes that any box has. */
enum { SMALLEST_BOX = 16 };

static Expr *operand(Ptx ptx, size_t index)
{
    return index < ptx.operands.count ? ptx.operands.items[index] : NULL;
}

static Expr *number(Lowering *l, int64_t value)
{
    return expr_integer(l, type_integer(l->parser, 4, true), value);
}

static bool is_pointer(const Expr *expr)
{
    return expr && expr->type->kind == TYPE_POINTER;
}

static Stmt *emit_split(Lowering *l, unsigned split, Expr *address, Span span)
{
    Stmt *barrier = emit_barrier(l, BARRIER_SPLIT, 0, span);
    barrier->sync.split = split;
    barrier->address = address;
    return barrier;
}

/* ---- PTX ---- */

static bool lower_named(Lowering *l, Ptx ptx, bool emits)
{
    const bool waits = word_in(ptx.opcode, "bar.sync bar.cta.sync barrier.sync barrier.sync.aligned barrier.cta.sync "
                                           "barrier.cta.sync.aligned");
    if (!operand(ptx, 0) ||
        (!waits && !word_in(ptx.opcode, "bar.arrive bar.cta.arrive barrier.arrive barrier.arrive.aligned "
                                        "barrier.cta.arrive barrier.cta.arrive.aligned")))
        return false;
    if (emits && waits && ptx.operands.count == 1 && expr_is_zero(operand(ptx, 0))) {
        Stmt *barrier = emit_barrier(l, BARRIER_BLOCK, 0, ptx.span);
        barrier->sync.split = SPLIT_ARRIVES | SPLIT_WAITS;
        barrier->value = operand(ptx, 0);
    } else if (emits) {
        Stmt *barrier = emit_split(l, SPLIT_ARRIVES | (waits ? SPLIT_WAITS : 0), NULL, ptx.span);
        barrier->value = operand(ptx, 0);
        barrier->source = operand(ptx, 1);
    }
    return true;
}

static bool lower_mbarrier(Lowering *l, Ptx ptx, bool emits)
{
    const char *action = ptx.opcode + strlen("mbarrier.");
    const bool waits = string_starts_with(action, "try_wait.") || string_starts_with(action, "test_wait.");
    const bool names_parity = waits && strstr(action, ".parity");
    const bool arrives =
        string_starts_with(action, "arrive.") && (ptx.operands.count == 1 || strstr(action, "expect_tx"));
    const bool starts = string_starts_with(action, "init.");
    if (!is_pointer(operand(ptx, 0)) || strstr(action, "shared::cluster") || (names_parity && !operand(ptx, 1)) ||
        !(waits || arrives || starts || string_starts_with(action, "expect_tx.") ||
          string_starts_with(action, "inval.")))
        return false;
    if (!emits)
        return true;
    const unsigned split = waits     ? (ptx.repeats ? SPLIT_WAITS : SPLIT_POLLS)
                           : arrives ? SPLIT_ARRIVES
                           : starts  ? SPLIT_INITIALISES
                                     : 0;
    Stmt *barrier = emit_split(l, split, operand(ptx, 0), ptx.span);
    barrier->value = names_parity ? operand(ptx, 1) : NULL;
    barrier->source = starts ? operand(ptx, 1) : NULL;
    return true;
}

/* The operands are the destination, the source, the size unless it is a tensor's, and for a load its mbarrier. */
static bool lower_bulk(Lowering *l, Ptx ptx, bool emits)
{
    const bool commits = strstr(ptx.opcode, ".commit_group");
    if (commits || strstr(ptx.opcode, ".wait_group")) {
        if (emits) {
            Stmt *stmt = emit_async(l, commits ? ASYNC_COMMIT : ASYNC_WAIT, ptx.opcode, ptx.span);
            stmt->sync.groups = GROUPS_BULK;
            stmt->value = operand(ptx, 0);
        }
        return commits || operand(ptx, 0);
    }
    const bool is_tensor = strstr(ptx.opcode, ".tensor."), stores = strstr(ptx.opcode, ".bulk_group");
    Expr *bytes = is_tensor ? number(l, SMALLEST_BOX) : operand(ptx, 2), *mbarrier = operand(ptx, is_tensor ? 2 : 3);
    if (!is_pointer(operand(ptx, 0)) || !is_pointer(operand(ptx, 1)) || !bytes || !(stores || is_pointer(mbarrier)) ||
        !strstr(ptx.opcode, ".global") || strstr(ptx.opcode, "multicast"))
        return false;
    if (emits) {
        Stmt *copy = emit_async(l, ASYNC_COPY, "cp.async.bulk", ptx.span);
        copy->address = operand(ptx, 0);
        copy->source = operand(ptx, 1);
        copy->value = bytes;
        copy->sync.groups = stores ? GROUPS_BULK : GROUPS_NONE;
        copy->sync.tracker = stores ? NULL : mbarrier;
    }
    return true;
}

bool lower_barrier_instruction(Lowering *l, Ptx ptx, bool emits)
{
    if (string_starts_with(ptx.opcode, "mbarrier."))
        return lower_mbarrier(l, ptx, emits);
    if (string_starts_with(ptx.opcode, "cp.async.mbarrier.arrive") && is_pointer(operand(ptx, 0))) {
        if (emits)
            emit_split(l, SPLIT_TRACKS | (strstr(ptx.opcode, ".noinc") ? SPLIT_ARRIVES : 0), operand(ptx, 0), ptx.span);
        return true;
    }
    if (string_starts_with(ptx.opcode, "cp.async.bulk."))
        return lower_bulk(l, ptx, emits);
    if (!string_starts_with(ptx.opcode, "fence.") && !string_starts_with(ptx.opcode, "membar."))
        return lower_named(l, ptx, emits);
    if (emits)
        emit_barrier(l, BARRIER_FENCE, 0, ptx.span);
    return true;
}

/* ---- Libraries ---- */

/* `operands` picks the instruction's from the call's: a digit for the n-th that is no tag, counting a method's object
 * first, and `$` for the last. A call that has other than `count` of them is some other overload; 0 allows any. */
typedef struct {
    const char *names, *opcode, *operands;
    size_t count;
    bool repeats;
} Wrapper;

static const Wrapper global_wrappers[] = {
    {"__barrier_sync", "bar.sync", "0", 1, false},
    {"__barrier_sync_count", "bar.sync", "01", 2, false},
    {"__pipeline_arrive_on", "cp.async.mbarrier.arrive", "0", 1, false},
    {"__mbarrier_init", "mbarrier.init.", "01", 2, false},
    {"__mbarrier_inval", "mbarrier.inval.", "0", 1, false},
    {"__mbarrier_arrive", "mbarrier.arrive.", "0", 1, false},
    {"__mbarrier_test_wait __mbarrier_try_wait", "mbarrier.try_wait.", "0", 0, false},
    {"__mbarrier_test_wait_parity __mbarrier_try_wait_parity", "mbarrier.try_wait.parity", "01", 0, false},
    {0},
};

static const Wrapper barrier_methods[] = {
    {"arrive", "mbarrier.arrive.", "0", 0, false},
    {"wait", "mbarrier.try_wait.", "0", 2, true},
    {"wait_parity", "mbarrier.try_wait.parity", "01", 2, true},
    {0},
};

static const Wrapper cuda_wrappers[] = {
    {"init mbarrier_init", "mbarrier.init.", "01", 0, false},
    {"cp_async_mbarrier_arrive", "cp.async.mbarrier.arrive", "0", 1, false},
    {"cp_async_mbarrier_arrive_noinc", "cp.async.mbarrier.arrive.noinc", "0", 1, false},
    {"mbarrier_arrive", "mbarrier.arrive.", "0", 1, false},
    {"mbarrier_arrive_expect_tx barrier_arrive_tx", "mbarrier.arrive.", "0", 0, false},
    {"mbarrier_expect_tx barrier_expect_tx", "mbarrier.expect_tx.", "0", 2, false},
    {"mbarrier_try_wait mbarrier_test_wait", "mbarrier.try_wait.", "0", 0, false},
    {"mbarrier_try_wait_parity mbarrier_test_wait_parity", "mbarrier.try_wait.parity", "01", 0, false},
    {"fence fence_proxy_async fence_proxy_async_shared_cta fence_mbarrier_init", "fence.", "", 0, false},
    {"cp_async_bulk cp_async_bulk_global_to_shared memcpy_async_tx", "cp.async.bulk.global", "0123", 4, false},
    {"cp_async_bulk cp_async_bulk_shared_to_global", "cp.async.bulk.global.bulk_group", "012", 3, false},
    {"cp_async_bulk_tensor", "cp.async.bulk.tensor.global", "013", 4, false},
    {"cp_async_bulk_tensor", "cp.async.bulk.tensor.global.bulk_group", "02", 3, false},
    {"cp_async_bulk_tensor_1d_global_to_shared cp_async_bulk_tensor_2d_global_to_shared "
     "cp_async_bulk_tensor_3d_global_to_shared cp_async_bulk_tensor_4d_global_to_shared "
     "cp_async_bulk_tensor_5d_global_to_shared",
     "cp.async.bulk.tensor.global", "01$", 0, false},
    {"cp_async_bulk_tensor_1d_shared_to_global cp_async_bulk_tensor_2d_shared_to_global "
     "cp_async_bulk_tensor_3d_shared_to_global cp_async_bulk_tensor_4d_shared_to_global "
     "cp_async_bulk_tensor_5d_shared_to_global",
     "cp.async.bulk.tensor.global.bulk_group", "0$", 0, false},
    {"cp_async_bulk_commit_group", "cp.async.bulk.commit_group", "", 0, false},
    {"cp_async_bulk_wait_group cp_async_bulk_wait_group_read", "cp.async.bulk.wait_group", "", 0, false},
    {0},
};

static bool is_barrier_type(const Type *type)
{
    type = type->kind == TYPE_POINTER ? type->element : type;
    return type->kind == TYPE_RECORD && string_starts_with(type->spelling, "cuda::") &&
           strstr(type->spelling, "barrier<") && strstr(type->spelling, "thread_scope_block");
}

/* cuda::ptx passes an instruction's suffixes as empty objects. */
static bool is_tag(const Type *type)
{
    return type->kind == TYPE_RECORD && strstr(type->spelling, "integral_constant<");
}

static Expr *lower_operand(Lowering *l, Node *node)
{
    const Type *type = node_type(l->parser, node);
    if (type->kind == TYPE_ARRAY || (type->kind == TYPE_RECORD && is_barrier_type(type)))
        return place_address(l, lower_place(l, node));
    Expr *value = lower_value(l, node);
    if (strstr(type->spelling, "aligned_size_t<"))
        value = place_member(l, place_of_value(value), "value", 0, type_integer(l->parser, 8, false)).expr;
    return emit_temporary(l, value, (Span){0});
}

static void lower_wrapper(Lowering *l, const Call *call, const Wrapper *wrapper, Nodes arguments, Place *result)
{
    Exprs values = {0};
    if (call->is_method)
        VEC_PUSH(l->parser->scratch, values,
                 place_address(l, place_pinned(l, lower_object(l, call->object), (Span){0})));
    VEC_FOR (argument, arguments)
        VEC_PUSH(l->parser->scratch, values, lower_operand(l, argument));
    Ptx ptx = {.opcode = wrapper->opcode, .repeats = wrapper->repeats, .span = node_span(l->parser, call->node)};
    for (const char *pick = wrapper->operands; *pick && values.count; pick++)
        VEC_PUSH(l->parser->scratch, ptx.operands, *pick == '$' ? VEC_LAST(values) : values.items[*pick - '0']);
    if (strstr(wrapper->opcode, "wait_group"))
        VEC_PUSH(l->parser->scratch, ptx.operands, number(l, clang_Cursor_getTemplateArgumentValue(call->function, 0)));
    if (!lower_barrier_instruction(l, ptx, true)) {
        Opaque opaque = {OPAQUE_CALL, string_format(l->arena, "call to '%s'", call->name), .touches_anything = true};
        VEC_FOR (value, values)
            VEC_PUSH(l->arena, opaque.uses, value);
        emit_opaque(l, &opaque, ptx.span);
    }
    const Type *type = node_type(l->parser, call->node);
    *result = type->kind == TYPE_VOID ? place_void(l)
                                      : place_of_value(emit_temporary(l, expr_new(l, EXPR_UNKNOWN, type), ptx.span));
}

bool lower_barrier_library(Lowering *l, const Call *call, Place *result)
{
    const bool is_cudas = cursor_in_namespace(l->parser, call->function, "cuda");
    Nodes arguments = {0};
    VEC_FOR (argument, call->arguments)
        if (is_cudas ? !is_tag(node_type(l->parser, argument)) : string_starts_with(call->name, "__"))
            VEC_PUSH(l->parser->scratch, arguments, argument);
    Node *subject = call->is_method ? call->object : arguments.count ? arguments.items[0] : NULL;
    const bool is_on_barrier = is_cudas && subject && is_barrier_type(node_type(l->parser, subject));
    if (is_on_barrier && string_equal(call->name, "barrier_native_handle")) {
        *result = place_of_value(expr_convert(l, lower_operand(l, subject), node_type(l->parser, call->node)));
        return true;
    }
    if ((call->is_method || string_equal(call->name, "init")) && !is_on_barrier)
        return false;
    const size_t count = arguments.count + call->is_method;
    for (const Wrapper *wrapper = call->is_method ? barrier_methods
                                  : is_cudas      ? cuda_wrappers
                                                  : global_wrappers;
         wrapper->names; wrapper++) {
        if (word_in(call->name, wrapper->names) &&
            (wrapper->count ? count == wrapper->count : count >= strlen(wrapper->operands))) {
            lower_wrapper(l, call, wrapper, arguments, result);
            return true;
        }
    }
    return false;
}
