#include "frontend/intrinsics/groups.h"

#include "frontend/intrinsics/vendor.h"
#include "frontend/lower/build.h"
#include "frontend/lower/constants.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"

#include <string.h>

typedef struct {
    enum { GROUP_NONE, GROUP_BLOCK, GROUP_TILE, GROUP_COALESCED, GROUP_GRID, GROUP_ANY } kind;
    int size;              /* of a tile */
    bool is_tile_of_block; /* and not of another tile */
    ConstantSet constants; /* that decide the size */
} Group;

static Group group_of_type(Lowering *l, const Type *type)
{
    if (type->kind == TYPE_POINTER)
        type = type->element;
    const CXCursor declaration =
        type->kind == TYPE_RECORD ? clang_getTypeDeclaration(type_in_clang(type)) : clang_getNullCursor();
    if (!cursor_in_namespace(l->parser, declaration, "cooperative_groups") || cursor_is_users(l->parser, declaration))
        return (Group){GROUP_NONE};
    const char *name = cursor_name(l->parser, declaration);
    if (string_equal(name, "thread_block"))
        return (Group){.kind = GROUP_BLOCK};
    if (string_equal(name, "coalesced_group"))
        return (Group){.kind = GROUP_COALESCED};
    if (word_in(name, "grid_group cluster_group"))
        return (Group){.kind = GROUP_GRID};
    if (!string_equal(name, "thread_block_tile"))
        return (Group){.kind = GROUP_ANY};
    return (Group){GROUP_TILE, (int)clang_Cursor_getTemplateArgumentValue(declaration, 0),
                   string_ends_with(type->spelling, "thread_block>") || !l->has_nested_tiles, 0};
}

/* Where an inlined call keeps the group that it passed as a thread_group. */
static Group **passed_group(Lowering *l, const Frame *callee, CXCursor parameter)
{
    const void *key[] = {callee, declaration_key(parameter)};
    return (Group **)table_slot(l->parser->scratch, &l->statics, (const void *)key, sizeof key);
}

static Group peek_group(Lowering *l, Node *node)
{
    node = node ? node_uncopied(l->parser, node) : NULL;
    const Group group = node ? group_of_type(l, node_type(l->parser, node)) : (Group){GROUP_NONE};
    if (group.kind != GROUP_ANY)
        return group;
    /* A conversion has one operand: a constructor's argument, or the object of a conversion function. */
    const Call call = node->kind == CXCursor_CallExpr ? call_of(l->parser, node) : (Call){0};
    if (call.function.kind == CXCursor_ConversionFunction)
        return peek_group(l, call.object);
    if (call.function.kind == CXCursor_Constructor && call.arguments.count == 1)
        return peek_group(l, call.arguments.items[0]);
    int64_t size;
    if (call.name && string_equal(call.name, "tiled_partition") && call.arguments.count == 2 &&
        node_evaluate(call.arguments.items[1], &size) && size > 0 && size <= 32)
        return (Group){GROUP_TILE, (int)size, peek_group(l, call.arguments.items[0]).kind == GROUP_BLOCK,
                       CONSTANT_UNNAMED};
    if (node->kind != CXCursor_DeclRefExpr)
        return group;
    const CXCursor variable = node_referenced(node);
    Node *initializer = variable.kind == CXCursor_VarDecl ? node_initializer(tree_of(l->parser, variable)) : NULL;
    if (initializer && node_uncopied(l->parser, initializer)->kind == CXCursor_CallExpr &&
        !span_contains(node_span(l->parser, initializer), node_span(l->parser, node))) {
        const Group made = peek_group(l, initializer);
        return made.kind == GROUP_NONE ? group : made;
    }
    const Group *passed = *passed_group(l, l->frame, variable);
    return passed ? *passed : group;
}

void group_note_argument(Lowering *l, const Frame *callee, Node *parameter, Node *argument)
{
    if (group_of_type(l, node_type(l->parser, parameter)).kind != GROUP_ANY)
        return;
    Group *group = ARENA_NEW(l->parser->scratch, Group);
    *group = peek_group(l, argument);
    group->kind = group->kind == GROUP_NONE ? GROUP_ANY : group->kind;
    group->constants = group->kind == GROUP_TILE ? CONSTANT_UNNAMED : 0; /* whichever decide its size */
    *passed_group(l, callee, parameter->cursor) = group;
}

/* Evaluates an expression that yields a group. Nothing is read, since its type says all. */
static Group lower_group(Lowering *l, Node *node)
{
    Group group = peek_group(l, node);
    group.constants |= place_type_constants(lower(l, node_uncopied(l->parser, node)));
    return group;
}

static void set_scope(Stmt *stmt, Group group)
{
    stmt->sync.scope = group.kind == GROUP_BLOCK  ? BARRIER_BLOCK
                       : group.kind == GROUP_GRID ? BARRIER_GRID
                                                  : BARRIER_WARP;
    stmt->sync.lanes = group.kind == GROUP_TILE && !group.constants ? group.size : 0;
    stmt->sync.lanes_as_built = group.kind == GROUP_TILE ? group.size : 0;
}

Expr *block_rank(Lowering *l)
{
    Expr *rank = expr_builtin(l, BUILTIN_THREAD_Z);
    rank = expr_binary(l, OP_ADD, expr_binary(l, OP_MUL, rank, expr_builtin(l, BUILTIN_BLOCK_DIM_Y)),
                       expr_builtin(l, BUILTIN_THREAD_Y));
    return expr_binary(l, OP_ADD, expr_binary(l, OP_MUL, rank, expr_builtin(l, BUILTIN_BLOCK_DIM_X)),
                       expr_builtin(l, BUILTIN_THREAD_X));
}

static Expr *block_size(Lowering *l)
{
    Expr *plane = expr_binary(l, OP_MUL, expr_builtin(l, BUILTIN_BLOCK_DIM_X), expr_builtin(l, BUILTIN_BLOCK_DIM_Y));
    return expr_binary(l, OP_MUL, plane, expr_builtin(l, BUILTIN_BLOCK_DIM_Z));
}

static Expr *block_query(Lowering *l, const char *name, const Type *type)
{
    if (string_equal(name, "thread_rank"))
        return block_rank(l);
    if (word_in(name, "size num_threads group_size"))
        return block_size(l);
    if (string_equal(name, "thread_index"))
        return expr_builtin_vector(l, type, BUILTIN_THREAD_X);
    if (string_equal(name, "group_index"))
        return expr_builtin_vector(l, type, BUILTIN_BLOCK_X);
    return word_in(name, "group_dim dim_threads") ? expr_builtin_vector(l, type, BUILTIN_BLOCK_DIM_X) : NULL;
}

static Expr *tile_query(Lowering *l, const char *name, Group tile)
{
    Expr *size = expr_integer(l, type_integer(l->parser, 4, false), tile.size);
    size->constants = tile.constants;
    if (string_equal(name, "thread_rank"))
        return expr_binary(l, OP_REM, block_rank(l), size);
    if (word_in(name, "size num_threads group_size"))
        return size;
    if (tile.is_tile_of_block && string_equal(name, "meta_group_rank"))
        return expr_binary(l, OP_DIV, block_rank(l), size);
    if (!tile.is_tile_of_block || !string_equal(name, "meta_group_size"))
        return NULL;
    Expr *rounded = expr_binary(l, OP_SUB, expr_binary(l, OP_ADD, block_size(l), size), expr_integer(l, size->type, 1));
    return expr_binary(l, OP_DIV, rounded, size);
}

static Place lower_query(Lowering *l, const Call *call, Node *operand)
{
    const Type *type = node_type(l->parser, call->node);
    const Group group = lower_group(l, operand);
    Expr *value = group.kind == GROUP_BLOCK  ? block_query(l, call->name, type)
                  : group.kind == GROUP_TILE ? tile_query(l, call->name, group)
                                             : NULL;
    return place_of_value(value ? expr_convert(l, value, type)
                                : emit_temporary(l, expr_new(l, EXPR_UNKNOWN, type), node_span(l->parser, call->node)));
}

/* Making or copying a group. Its value stands only for its type. */
static Place lower_group_value(Lowering *l, const Call *call, const Place *self)
{
    const Type *type = self ? self->type : node_type(l->parser, call->node);
    Expr *value = expr_pure(l, type, NULL, 0);
    if (string_equal(call->name, "tiled_partition") && call->arguments.count)
        l->has_nested_tiles |= peek_group(l, call->arguments.items[0]).kind != GROUP_BLOCK;
    if (call->object)
        value->constants |= lower_group(l, call->object).constants;
    VEC_FOR (argument, call->arguments)
        value->constants |= place_type_constants(lower(l, argument));
    if (call->callee && !call->is_method)
        value->constants |= constants_in(l, call->callee);
    if (self)
        place_write(l, *self, value, node_span(l->parser, call->node));
    return place_of_value(value);
}

Stmt *emit_async(Lowering *l, AsyncKind kind, const char *name, Span span)
{
    Stmt *stmt = emit(l, STMT_ASYNC, span);
    stmt->sync.operation = kind;
    stmt->sync.name = string_copy(l->arena, name);
    return stmt;
}

static Nodes nodes_from(Nodes nodes, size_t first, size_t count)
{
    return (Nodes){.items = nodes.items + first, .count = count};
}

static Expr *template_count(Lowering *l, const Call *call, unsigned index)
{
    Expr *count =
        expr_integer(l, type_integer(l->parser, 4, true), clang_Cursor_getTemplateArgumentValue(call->function, index));
    count->constants = constants_in(l, call->callee);
    return count;
}

static Stmt *lower_async_copy(Lowering *l, const Call *call, size_t first)
{
    const Exprs values = lower_values(l, nodes_from(call->arguments, first, 3));
    Stmt *copy = emit_async(l, ASYNC_COPY, call->name, node_span(l->parser, call->node));
    copy->address = values.items[0];
    copy->source = values.items[1];
    const Type *size_type = type_integer(l->parser, 8, false);
    copy->value = values.items[2];
    if (!type_is_integral(copy->value->type))
        copy->value = strstr(copy->value->type->spelling, "aligned_size_t<")
                          ? place_member(l, place_of_value(copy->value), "value", 0, size_type).expr
                          : expr_new(l, EXPR_UNKNOWN, size_type);
    return copy;
}

static bool has_copy_operands(Lowering *l, const Call *call, size_t first)
{
    return call->arguments.count >= first + 3 &&
           node_type(l->parser, call->arguments.items[first])->kind == TYPE_POINTER &&
           node_type(l->parser, call->arguments.items[first + 1])->kind == TYPE_POINTER;
}

/* No pointers, and no code of the user's to combine them with. */
static bool takes_plain_values(Lowering *l, Nodes arguments)
{
    VEC_FOR (argument, arguments) {
        const Type *type = node_type(l->parser, argument);
        if (type->holds_pointer || type_is_users_record(l->parser, type))
            return false;
    }
    return true;
}

static bool lower_group_operation(Lowering *l, const Call *call, Node *operand, Nodes others, Place *result)
{
    const Span span = operand_span(l->parser, call->node);
    const Group shape = peek_group(l, operand);
    *result = place_void(l);
    if (string_equal(call->name, "sync")) {
        const Group group = lower_group(l, operand);
        set_scope(emit(l, STMT_BARRIER, span), group);
    } else if (word_in(call->name, "wait wait_prior") && !others.count) {
        const Group group = lower_group(l, operand);
        Stmt *wait = emit_async(l, string_equal(call->name, "wait") ? ASYNC_WAIT_ALL : ASYNC_WAIT, call->name, span);
        wait->value = wait->sync.operation == ASYNC_WAIT ? template_count(l, call, 0) : NULL;
        wait->sync.includes_barrier = true;
        set_scope(wait, group);
    } else if (string_equal(call->name, "memcpy_async") && others.count == 3 && has_copy_operands(l, call, 1)) {
        const Group group = lower_group(l, operand);
        Stmt *copy = lower_async_copy(l, call, 1);
        copy->sync.is_collective = true;
        set_scope(copy, group);
        emit_async(l, ASYNC_COMMIT, call->name, span);
    } else if (word_in(call->name, "shfl shfl_up shfl_down shfl_xor any all ballot match_any match_all reduce "
                                   "inclusive_scan exclusive_scan") &&
               (shape.kind == GROUP_COALESCED || (shape.kind == GROUP_TILE && shape.size <= 32)) &&
               takes_plain_values(l, others)) {
        lower_group(l, operand);
        Call exchange = *call;
        exchange.arguments = others;
        *result = lower_barrier_call(l, &exchange, BARRIER_EXCHANGE, 0);
        if (word_in(call->name, "any all ballot reduce"))
            VEC_LAST(l->block->children)->sync.agreeing_lanes = shape.size;
    } else {
        return false;
    }
    return true;
}

bool lower_group_call(Lowering *l, const Call *call, const Place *self, Place *result)
{
    if (!cursor_in_namespace(l->parser, call->function, "cooperative_groups"))
        return false;
    const Type *type = self ? self->type : node_type(l->parser, call->node);
    const bool makes_group =
        self || call->function.kind == CXCursor_ConversionFunction ||
        word_in(call->name, "this_thread_block this_grid this_cluster this_thread coalesced_threads tiled_partition");
    /* Scratch memory for large tiles, passed to this_thread_block, is synchronised. */
    if (makes_group && group_of_type(l, type).kind != GROUP_NONE &&
        !(string_equal(call->name, "this_thread_block") && call->arguments.count)) {
        *result = lower_group_value(l, call, self);
        return true;
    }
    Node *operand = call->object                                                            ? call->object
                    : call->arguments.count && call->function.kind == CXCursor_FunctionDecl ? call->arguments.items[0]
                                                                                            : NULL;
    const Group group = peek_group(l, operand);
    if (group.kind == GROUP_NONE)
        return false;
    const Nodes others = call->object ? call->arguments : nodes_from(call->arguments, 1, call->arguments.count - 1);
    if (!others.count &&
        word_in(call->name, "thread_rank size num_threads group_size thread_index group_index group_dim dim_threads "
                            "meta_group_rank meta_group_size block_rank num_blocks dim_blocks block_index is_valid")) {
        *result = lower_query(l, call, operand);
        return true;
    }
    return group.kind != GROUP_ANY && lower_group_operation(l, call, operand, others, result);
}

static Expr *lower_tracker(Lowering *l, Node *node, bool is_object)
{
    const Place place = is_object ? lower_object(l, node) : lower_place(l, node);
    return place.kind == PLACE_VALUE ? expr_new(l, EXPR_UNKNOWN, type_pointer_to(l->parser, place.type))
                                     : place_address(l, place);
}

static bool lower_primitive(Lowering *l, const Call *call)
{
    const Span span = node_span(l->parser, call->node);
    if (string_equal(call->name, "__pipeline_commit")) {
        emit_async(l, ASYNC_COMMIT, call->name, span);
    } else if (string_equal(call->name, "__pipeline_wait_prior") && call->arguments.count == 1) {
        Expr *count = lower_value(l, call->arguments.items[0]);
        emit_async(l, ASYNC_WAIT, call->name, span)->value = count;
    } else if (string_equal(call->name, "__pipeline_memcpy_async") && call->arguments.count == 4 &&
               has_copy_operands(l, call, 0)) {
        Expr *zeros = lower_value(l, call->arguments.items[3]);
        Stmt *copy = lower_async_copy(l, call, 0);
        if (!expr_is_zero(zeros))
            copy->sync.source_bytes = expr_binary(l, OP_SUB, copy->value, zeros);
    } else {
        return false;
    }
    return true;
}

static bool lower_tracked_copy(Lowering *l, const Call *call)
{
    const size_t first = call->arguments.count == 5;
    const Group shape = first ? peek_group(l, call->arguments.items[0]) : (Group){GROUP_NONE};
    if (call->arguments.count != first + 4 || !has_copy_operands(l, call, first) ||
        (first && (shape.kind == GROUP_NONE || shape.kind == GROUP_ANY)))
        return false;
    const Group group = first ? lower_group(l, call->arguments.items[0]) : shape;
    Expr *tracker = lower_tracker(l, VEC_LAST(call->arguments), false);
    Stmt *copy = lower_async_copy(l, call, first);
    copy->sync.tracker = tracker;
    copy->sync.is_collective = first;
    if (first)
        set_scope(copy, group);
    return true;
}

bool lower_pipeline_call(Lowering *l, const Call *call, const Place *self, Place *result)
{
    *result = place_void(l);
    if (lower_primitive(l, call))
        return true;
    if (!cursor_in_namespace(l->parser, call->function, "cuda"))
        return false;
    const Span span = node_span(l->parser, call->node);
    const Type *type = node_type(l->parser, call->node);
    if (string_equal(call->name, "memcpy_async")) {
        *result = place_unknown(l, type);
        return lower_tracked_copy(l, call);
    }
    if (self && string_equal(call->name, "aligned_size_t") && call->arguments.count == 1) {
        Expr *size = lower_as(l, call->arguments.items[0], type_integer(l->parser, 8, false));
        place_write(l, *self, expr_insert(l, expr_zero(l, self->type), 0, "value", size), span);
        return true;
    }
    if (string_equal(call->name, "make_pipeline") && !call->arguments.count) {
        *result = place_of_value(expr_pure(l, type, NULL, 0));
        return true;
    }
    if (string_equal(call->name, "make_pipeline") && peek_group(l, call->arguments.items[0]).kind == GROUP_BLOCK) {
        /* It sets up the shared state, and then the block meets. */
        const Group group = lower_group(l, call->arguments.items[0]);
        lower_values(l, nodes_from(call->arguments, 1, call->arguments.count - 1));
        Stmt *start = emit_async(l, ASYNC_OTHER, call->name, span);
        start->sync.includes_barrier = true;
        set_scope(start, group);
        *result = place_unknown(l, type);
        return true;
    }
    const bool is_wait = string_equal(call->name, "pipeline_consumer_wait_prior") && call->arguments.count == 1;
    const bool is_method =
        call->is_method && !call->arguments.count &&
        word_in(call->name, "producer_acquire producer_commit consumer_wait consumer_release arrive_and_wait");
    if (!is_wait && !is_method)
        return false;
    Expr *tracker = lower_tracker(l, is_wait ? call->arguments.items[0] : call->object, is_method);
    if (string_equal(call->name, "arrive_and_wait")) /* it updates the barrier, whose init must be visible */
        emit_barrier(l, BARRIER_SPLIT, 0, span)->address = tracker;
    Stmt *stmt = emit_async(l,
                            is_wait                                       ? ASYNC_WAIT
                            : string_equal(call->name, "producer_commit") ? ASYNC_COMMIT
                                                                          : ASYNC_OTHER,
                            call->name, span);
    stmt->sync.tracker = tracker;
    stmt->value = is_wait ? template_count(l, call, 0) : NULL;
    return true;
}
