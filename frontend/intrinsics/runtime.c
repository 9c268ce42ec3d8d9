#include "frontend/intrinsics/runtime.h"

#include "frontend/intrinsics/groups.h"
#include "frontend/intrinsics/vendor.h"
#include "frontend/lower/build.h"
#include "frontend/lower/calls.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"

#include <string.h>

/* Stands for whatever a launch passes: it is taken to leave each stage room enough. */
enum { DYNAMIC_BYTES = 192 * 1024 };

static Expr *number(Lowering *l, int64_t value)
{
    return expr_integer(l, type_integer(l->parser, 4, true), value);
}

/* ---- Tiles ---- */

static void emit_block_copy(Lowering *l, Expr *first, Expr *count, Span span)
{
    Stmt *copy = emit_async(l, ASYNC_COPY, "load_tiles", span);
    copy->address = first;
    copy->source = expr_integer(l, first->type, 0);
    copy->value = expr_binary(l, OP_MUL, count, number(l, first->type->element->size));
    copy->sync.is_collective = true;
    copy->sync.scope = BARRIER_BLOCK;
}

static void emit_rows(Lowering *l, Expr *first, int64_t rows, int64_t columns, int64_t pitch, Span span)
{
    Variable *row = variable_new(l, NULL, type_integer(l->parser, 4, true));
    emit_assign(l, row, number(l, 0), span);
    Stmt *loop = emit(l, STMT_LOOP, span);
    loop->loop.kind = LOOP_WHILE;
    loop->condition = expr_binary(l, OP_LT, expr_variable(l, row), number(l, rows));
    loop->body = stmt_new(l, STMT_BLOCK, span);
    Stmt *outer = redirect(l, loop->body);
    emit_block_copy(l, expr_index(l, first, expr_binary(l, OP_MUL, expr_variable(l, row), number(l, pitch))),
                    number(l, columns), span);
    emit_assign(l, row, expr_binary(l, OP_ADD, expr_variable(l, row), number(l, 1)), span);
    redirect(l, outer);
}

/* The make_tile call behind an argument of load_tiles; its node is NULL if there is none. */
static Call tile_maker(Lowering *l, Node *argument, bool *is_partial)
{
    for (;;) {
        Node *node = node_uncopied(l->parser, argument);
        const Call call = node->kind == CXCursor_CallExpr ? call_of(l->parser, node) : (Call){0};
        if (!call.node || !call.name || (!call.arguments.count && !call.object) ||
            !word_in(call.name, "make_tile make_word_tile only_where with_gaps swizzled in_planes in_tensor in_bulk"))
            return (Call){0};
        if (string_starts_with(call.name, "make_"))
            return call;
        *is_partial |= string_equal(call.name, "only_where") && call.arguments.count == 1;
        argument = call.object ? call.object : call.arguments.items[0];
    }
}

static void enter_unknown_branch(Lowering *l, Span span)
{
    Stmt *guard = emit(l, STMT_IF, span);
    guard->condition = expr_new(l, EXPR_UNKNOWN, type_bool(l->parser));
    guard->body = stmt_new(l, STMT_BLOCK, span);
    redirect(l, guard->body);
}

/* The lambdas give global addresses and are left out. Which elements a guard without a fill skips is not modelled. */
static void lower_tile(Lowering *l, const Call *maker, bool is_partial)
{
    const Span span = node_span(l->parser, maker->node);
    Expr *first = emit_temporary(l, lower_value(l, maker->arguments.items[0]), span);
    Stmt *outer = l->block;
    if (is_partial)
        enter_unknown_branch(l, span);
    const int64_t rows = clang_Cursor_getTemplateArgumentValue(maker->function, 0);
    const int64_t columns = clang_Cursor_getTemplateArgumentValue(maker->function, 1);
    const int64_t pitch = clang_Cursor_getTemplateArgumentValue(maker->function, 2);
    if (columns == pitch || rows == 1)
        emit_block_copy(l, first, number(l, rows * columns), span);
    else
        emit_rows(l, first, rows, columns, pitch, span);
    redirect(l, outer);
}

/* A pipeline or a slot may come before the tiles. */
static Place lower_load_tiles(Lowering *l, const Call *call)
{
    bool is_partial = false;
    Nodes tiles = call->arguments;
    if (tiles.count &&
        (call->is_method || string_starts_with(node_type(l->parser, tiles.items[0])->spelling, "copylift::pipeline<")))
        tiles = (Nodes){.items = tiles.items + 1, .count = tiles.count - 1};
    VEC_FOR (argument, tiles)
        if (!tile_maker(l, argument, &is_partial).node)
            return lower_opaque_call(l, call, NULL, true);
    VEC_FOR (argument, tiles) {
        is_partial = false;
        const Call maker = tile_maker(l, argument, &is_partial);
        lower_tile(l, &maker, is_partial);
    }
    /* Where try_load_tiles declines, the original statements run. */
    const Type *type = node_type(l->parser, call->node);
    return type->kind == TYPE_VOID ? place_void(l) : place_of_value(expr_integer(l, type, 1));
}

static Place lower_load_strip(Lowering *l, const Call *call)
{
    const Span span = node_span(l->parser, call->node);
    Expr *first = emit_temporary(l, lower_value(l, call->arguments.items[0]), span);
    Expr *length =
        emit_temporary(l, expr_convert(l, lower_value(l, call->arguments.items[1]), number(l, 0)->type), span);
    const bool is_guarded = !strstr(node_type(l->parser, call->arguments.items[3])->spelling, "whole_strip");
    Stmt *outer = l->block;
    if (is_guarded && strstr(node_type(l->parser, call->arguments.items[4])->spelling, "no_fill"))
        enter_unknown_branch(l, span);
    emit_block_copy(l, first, length, span);
    redirect(l, outer);
    return place_void(l);
}

/* ---- TMA ---- */

static Stmt *emit_in_groups(Lowering *l, AsyncKind kind, Groups groups, const Call *call)
{
    Stmt *stmt = emit_async(l, kind, call->name, node_span(l->parser, call->node));
    stmt->sync.groups = groups;
    return stmt;
}

static void move_to_groups(Stmt *stmt, Groups groups)
{
    stmt->sync.groups = groups;
    VEC_FOR (child, stmt->children)
        move_to_groups(child, groups);
    if (stmt->body)
        move_to_groups(stmt->body, groups);
}

/* The same for the whole block, and decided by the launch. */
static Expr *is_tma_on(Lowering *l)
{
    return expr_pure(l, type_bool(l->parser), NULL, 0);
}

/* Where TMA is off the tiles go by cp.async, so the code must have the waits for both. */
static void lower_tma_load(Lowering *l, const Call *call)
{
    const Span span = node_span(l->parser, call->node);
    Stmt *branch = emit(l, STMT_IF, span), *outer = l->block;
    branch->condition = is_tma_on(l);
    redirect(l, branch->body = stmt_new(l, STMT_BLOCK, span));
    lower_load_tiles(l, call);
    move_to_groups(branch->body, GROUPS_STAGES);
    redirect(l, branch->otherwise = stmt_new(l, STMT_BLOCK, span));
    lower_load_tiles(l, call);
    redirect(l, outer);
}

static bool lower_tma_store(Lowering *l, const Call *call)
{
    Node *node = node_uncopied(l->parser, call->arguments.items[0]);
    const Call tile = node->kind == CXCursor_CallExpr ? call_of(l->parser, node) : (Call){0};
    if (!tile.name || !string_equal(tile.name, "stored_tile"))
        return false;
    Expr *first = lower_value(l, tile.arguments.items[0]);
    Stmt *copy = emit_in_groups(l, ASYNC_COPY, GROUPS_BULK, call);
    copy->address = expr_integer(l, first->type, 0);
    copy->source = first;
    copy->value = number(l, clang_Cursor_getTemplateArgumentValue(tile.function, 0) *
                                clang_Cursor_getTemplateArgumentValue(tile.function, 1) * first->type->element->size);
    copy->sync.is_collective = true;
    emit_in_groups(l, ASYNC_COMMIT, GROUPS_BULK, call);
    return true;
}

static bool lower_tma_call(Lowering *l, const Call *call, Place *result)
{
    *result = place_void(l);
    if (string_equal(call->name, "make_engine")) {
        *result = place_of_value(expr_pure(l, node_type(l->parser, call->node), NULL, 0));
    } else if (call->is_method && string_equal(call->name, "is_on")) {
        *result = place_of_value(is_tma_on(l));
    } else if (call->is_method && word_in(call->name, "load_stage load_stage_part load_single")) {
        lower_tma_load(l, call);
    } else if (string_equal(call->name, "wait_stage")) {
        const int64_t stages = clang_Cursor_getTemplateArgumentValue(clang_getCursorSemanticParent(call->function), 1);
        emit_in_groups(l, ASYNC_WAIT, GROUPS_STAGES, call)->value = number(l, stages > 2 ? stages - 2 : 0);
    } else if (word_in(call->name, "wait_singles wait_stores_read wait_stores_written")) {
        emit_in_groups(l, ASYNC_WAIT_ALL, string_equal(call->name, "wait_singles") ? GROUPS_STAGES : GROUPS_BULK, call);
    } else {
        return call->is_method && word_in(call->name, "store_tensor store_run") && lower_tma_store(l, call);
    }
    return true;
}

/* ---- Pipelines ---- */

/* The ring's index gets a variable of its own, whose cycle the analysis can follow as it cannot a field's. */
static bool lower_pipeline_method(Lowering *l, const Call *call, Place *result)
{
    const Place object = lower_object(l, call->object);
    const int64_t stages = clang_Cursor_getTemplateArgumentValue(clang_getCursorSemanticParent(call->function), 0);
    if (object.kind != PLACE_REGISTER || stages < 1)
        return false;
    Variable **turn = (Variable **)table_slot(l->parser->scratch, &l->statics, (const void *)&object.variable,
                                              sizeof object.variable);
    if (!*turn)
        *turn = variable_new(l, NULL, type_integer(l->parser, 4, true));
    Variable *index = *turn;
    const Span span = node_span(l->parser, call->node);
    if (word_in(call->name, "spread_first gather_last")) {
        /* Each copies between stages, with barriers on both sides. */
        emit_async(l, ASYNC_WAIT_ALL, call->name, span);
        emit_barrier(l, BARRIER_BLOCK, 0, span);
        *result = place_void(l);
    } else if (word_in(call->name, "current_stage free_stage")) {
        if (stages == 1 && string_equal(call->name, "free_stage"))
            emit_barrier(l, BARRIER_BLOCK, 0, span);
        *result = place_of_value(emit_temporary(l, expr_variable(l, index), span));
    } else if (string_equal(call->name, "in_stage")) {
        const Exprs values = lower_values(l, call->arguments);
        Expr *bytes = expr_convert(l, values.items[0], type_pointer_to(l->parser, type_of_byte(l->parser)));
        Expr *offset = expr_binary(l, OP_MUL, expr_variable(l, index), expr_convert(l, values.items[1], index->type));
        *result = place_of_value(
            emit_temporary(l, expr_convert(l, expr_index(l, bytes, offset), values.items[0]->type), span));
    } else if (string_equal(call->name, "prefetcher")) {
        /* The result stands for the lambda. */
        emit_assign(l, index, number(l, 0), span);
        const Closure *closure = place_closure(place_of_value(lower_value(l, call->arguments.items[0])));
        Expr *prefetch = emit_temporary(l, expr_new(l, EXPR_UNDEFINED, node_type(l->parser, call->node)), span);
        local_of(prefetch->variable)->closure = closure;
        *result = place_of_value(prefetch);
    } else if (string_equal(call->name, "start_prefetch")) {
        emit_assign(l, index, number(l, 0), span);
        *result = inline_call(l, call, NULL, span);
        emit_assign(l, index, number(l, stages - 1), span);
    } else {
        *result = inline_call(l, call, NULL, span);
        /* With one stage TMA is off, and the commit waits. */
        emit_in_groups(l, ASYNC_COMMIT, GROUPS_STAGES, call);
        if (stages == 1) {
            emit_in_groups(l, ASYNC_WAIT_ALL, GROUPS_STAGES, call);
            emit_barrier(l, BARRIER_BLOCK, 0, span);
        }
        Expr *next = expr_binary(l, OP_ADD, expr_variable(l, index), number(l, 1));
        emit_assign(l, index, expr_binary(l, OP_REM, next, number(l, stages)), span);
    }
    return true;
}

/* A call of a prefetcher. With one stage, the one before the loop only waits. */
static bool lower_counted_prefetch(Lowering *l, const Call *call, Place *result)
{
    const CXCursor owner = clang_getCursorSemanticParent(call->function);
    if (!string_equal(cursor_name(l->parser, owner), "counted_prefetch"))
        return false;
    const Span span = node_span(l->parser, call->node);
    const void *key = declaration_key(owner);
    void **has_started = table_slot(l->parser->scratch, &l->statics, (const void *)&key, sizeof key);
    if (!*has_started && clang_Cursor_getTemplateArgumentValue(owner, 0) == 1) {
        *has_started = variable_new(l, NULL, type_bool(l->parser));
        emit_async(l, ASYNC_WAIT_ALL, "wait_all", span);
        *result = place_void(l);
        return true;
    }
    Node *body = tree_of(l->parser, clang_getCursorDefinition(call->function));
    Call lambda = *call;
    for (Node *node = body; node; node = node_next(body, node))
        if (node->kind == CXCursor_CallExpr && string_equal(node_name(l->parser, node), "operator()"))
            lambda.function = node_referenced(node);
    *result = inline_call(l, &lambda, NULL, span);
    return true;
}

/* ---- Single copies and waits ---- */

/* AMD's instructions count no groups, so these calls are read as the groups that they stand for. */
static bool lower_amd_primitive(Lowering *l, const Call *call)
{
    const Span span = node_span(l->parser, call->node);
    if (word_in(call->name, "start_copy start_by_wave")) {
        const Exprs values = lower_values(l, call->arguments);
        Stmt *copy = emit_async(l, ASYNC_COPY, "copy_async", span);
        copy->address = values.items[0];
        copy->source = values.items[1];
        copy->value = number(l, string_equal(call->name, "start_by_wave")
                                    ? copy->address->type->element->size
                                    : clang_Cursor_getTemplateArgumentValue(call->function, 0));
        if (string_equal(call->name, "start_copy"))
            copy->sync.source_bytes =
                expr_binary(l, OP_MUL, expr_convert(l, values.items[2], copy->value->type), copy->value);
    } else if (string_equal(call->name, "wait_groups")) {
        emit_async(l, ASYNC_WAIT, "wait_groups", span)->value =
            number(l, clang_Cursor_getTemplateArgumentValue(call->function, 0));
    } else if (string_equal(call->name, "wait_all")) {
        emit_async(l, ASYNC_WAIT_ALL, "wait_all", span);
    } else if (string_equal(call->name, "commit_group")) {
        emit_async(l, ASYNC_COMMIT, "commit_stage", span);
    } else {
        return false;
    }
    return true;
}

bool lower_runtime_call(Lowering *l, const Call *call, Place *result)
{
    /* Not by file: clang declares a builtin where it is first used, and a source may hold the runtime itself. */
    if (!cursor_in_namespace(l->parser, call->function, "copylift"))
        return false;
    l->kernel->uses_copylift = true;
    const Type *type = node_type(l->parser, call->node);
    if (call->object && word_in(call->name, "start_prefetch prefetcher commit_stage current_stage free_stage in_stage "
                                            "spread_first gather_last"))
        return lower_pipeline_method(l, call, result);
    if (call->object && string_equal(call->name, "operator()") && lower_counted_prefetch(l, call, result))
        return true;
    if (string_equal(call->name, "is_running_ahead")) /* the other path keeps the original's order */
        *result = place_of_value(expr_integer(
            l, type, clang_Cursor_getTemplateArgumentValue(clang_getCursorSemanticParent(call->function), 0) > 1));
    else if (word_in(call->name, "load_tiles try_load_tiles load_tensors"))
        *result = lower_load_tiles(l, call);
    else if (string_equal(call->name, "load_strip") && call->arguments.count == 5)
        *result = lower_load_strip(l, call);
    else if (string_equal(call->name, "locate_here") || (l->parser->unit->is_hip && lower_amd_primitive(l, call)))
        *result = place_void(l);
    else if (string_equal(call->name, "dynamic_shared_bytes"))
        *result = place_of_value(expr_integer(l, type, DYNAMIC_BYTES));
    else if (string_equal(call->name, "is_all_zeros")) /* a fill may be asynchronous, which asks more than a store */
        *result = place_of_value(expr_integer(l, type, 1));
    else
        return lower_tma_call(l, call, result);
    return true;
}
