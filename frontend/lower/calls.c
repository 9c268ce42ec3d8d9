#include "frontend/lower/calls.h"

#include "frontend/intrinsics/groups.h"
#include "frontend/intrinsics/runtime.h"
#include "frontend/intrinsics/vendor.h"
#include "frontend/lower/build.h"
#include "frontend/lower/constants.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/objects.h"
#include "frontend/lower/operators.h"
#include "frontend/lower/other_definitions.h"
#include "frontend/lower/places.h"
#include "frontend/lower/statements.h"
#include "frontend/lower/types.h"
#include "frontend/lower/variables.h"
#include "frontend/parse/errors.h"
#include "frontend/parse/functions.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"

#include <string.h>

enum { CALL_DEPTH_LIMIT = 64 };

static const Node *default_argument(Lowering *l, CXCursor function, size_t index)
{
    for (int pass = 0; pass < 2; pass++) {
        const CXCursor declaration = pass ? clang_getCanonicalCursor(function) : function;
        const CXCursor parameter = clang_Cursor_getArgument(declaration, (unsigned)index);
        const CXCursor value = clang_Cursor_getVarDeclInitializer(parameter);
        if (!clang_Cursor_isNull(value))
            return tree_of(l->parser, value);
    }
    return NULL;
}

/* libclang shows a default argument as an empty node. */
static void fill_default_arguments(Lowering *l, Call *call)
{
    for (size_t i = 0; i < call->arguments.count && !clang_Cursor_isNull(call->function); i++) {
        Node *argument = call->arguments.items[i];
        if (argument->kind != CXCursor_UnexposedExpr || argument->children.count ||
            node_locate(l->parser, argument)->file)
            continue;
        const Node *value = default_argument(l, call->function, i);
        if (value)
            call->arguments.items[i] = (Node *)value;
    }
}

Call call_with_defaults(Lowering *l, Node *node)
{
    Call call = call_of(l->parser, node);
    fill_default_arguments(l, &call);
    return call;
}

void opaque_add_closures(Lowering *l, Opaque *opaque)
{
    l->may_call_lambdas_unseen |= l->closures.count > 0;
    VEC_FOR (closure, l->closures)
        VEC_FOR (place, closure->captures) {
            if (place.kind != PLACE_REGISTER) {
                VEC_PUSH(l->arena, opaque->uses, place.expr);
                continue;
            }
            VEC_PUSH(l->arena, opaque->uses, expr_variable(l, place.variable));
            if (!local_of(place.variable)->is_const)
                VEC_ADD_ONCE(l->arena, opaque->clobbers, place.variable);
        }
}

static void pass_pointer(Lowering *l, Opaque *opaque, Expr *pointer, bool is_const)
{
    VEC_PUSH(l->arena, opaque->reads, pointer);
    if (!is_const)
        VEC_PUSH(l->arena, opaque->writes, pointer);
    if (opaque->touches_anything)
        VEC_PUSH(l->arena, opaque->uses, pointer);
}

static void pass_reference(Lowering *l, Opaque *opaque, Place place, bool is_const)
{
    if (place.kind == PLACE_MEMORY) {
        pass_pointer(l, opaque, place_pinned(l, place, (Span){0}).expr, is_const);
        return;
    }
    VEC_PUSH(l->arena, opaque->uses, place_read(l, place));
    if (place.kind == PLACE_REGISTER && (!is_const || opaque->touches_anything) &&
        !local_of(place.variable)->is_const) {
        VEC_ADD_ONCE(l->arena, opaque->clobbers, place.variable);
        /* Unknown code may keep the address. */
        if (opaque->touches_anything)
            VEC_PUSH(l->arena, opaque->uses, place_address(l, place));
    }
}

static bool points_to_const(CXType type)
{
    return clang_isConstQualifiedType(clang_getCanonicalType(clang_getPointeeType(clang_getCanonicalType(type))));
}

static CXType function_type(const Call *call)
{
    const bool is_indirect = clang_Cursor_isNull(call->function) && call->callee;
    const CXType type =
        clang_getCanonicalType(clang_getCursorType(is_indirect ? call->callee->cursor : call->function));
    return type.kind == CXType_Pointer ? clang_getPointeeType(type) : type;
}

static bool may_hold_lambda(Lowering *l, const Type *type)
{
    while (type->element)
        type = type->element;
    return type->kind == TYPE_RECORD && l->closures.count;
}

/* Whether evaluating a later argument may assign a variable. */
static bool has_effects_after(const Call *call, size_t index)
{
    for (size_t i = index + 1; i < call->arguments.count; i++)
        if (!node_is_pure(call->arguments.items[i]))
            return true;
    return false;
}

static void pass_arguments(Lowering *l, const Call *call, Opaque *opaque)
{
    for (size_t i = 0; i < call->arguments.count; i++) {
        Node *argument = call->arguments.items[i];
        const CXType parameter = clang_getArgType(function_type(call), (unsigned)i);
        const Type *type = node_type(l->parser, argument);
        if (opaque->touches_anything && may_hold_lambda(l, type))
            opaque_add_closures(l, opaque);
        if (is_reference_type(parameter)) {
            pass_reference(l, opaque, lower_place(l, argument), points_to_const(parameter));
            continue;
        }
        Expr *value = lower_value(l, argument);
        if (!expr_is_constant(value) && has_effects_after(call, i))
            value = emit_temporary(l, value, (Span){0});
        if (type->kind == TYPE_POINTER)
            pass_pointer(l, opaque, value,
                         !opaque->touches_anything && points_to_const(clang_getCursorType(argument->cursor)));
        else
            VEC_PUSH(l->arena, opaque->uses, value);
    }
}

Place lower_opaque_call(Lowering *l, const Call *call, const Place *self, bool touches_anything)
{
    Opaque opaque = {.kind = OPAQUE_CALL, .touches_anything = touches_anything, .what = "an indirect call"};
    opaque.is_bare_barrier = !clang_Cursor_isNull(call->function) && strstr(call->name, "s_barrier");
    if (!clang_Cursor_isNull(call->function))
        opaque.what = string_format(l->arena, "call to '%s'", call->name);
    else if (call->callee)
        VEC_PUSH(l->arena, opaque.uses, emit_temporary(l, lower_value(l, call->callee), (Span){0}));
    if (self || call->is_method) {
        const Place object = self ? *self : lower_object(l, call->object);
        pass_reference(l, &opaque, object, !touches_anything && clang_CXXMethod_isConst(call->function));
        if (touches_anything && may_hold_lambda(l, object.type))
            opaque_add_closures(l, &opaque);
    }
    pass_arguments(l, call, &opaque);
    const Type *type = self || !call->node ? type_void(l->parser) : node_type(l->parser, call->node);
    const bool gives_reference = is_reference_type(clang_getResultType(function_type(call)));
    Variable *result = type->kind == TYPE_VOID
                           ? NULL
                           : variable_new(l, NULL, gives_reference ? type_pointer_to(l->parser, type) : type);
    if (result)
        VEC_PUSH(l->arena, opaque.clobbers, result);
    emit_opaque(l, &opaque, node_span(l->parser, call->node));
    if (!result)
        return place_void(l);
    return gives_reference ? place_in_memory(expr_variable(l, result)) : place_of_value(expr_variable(l, result));
}

static bool is_recursive(const Lowering *l, CXCursor definition)
{
    for (const Frame *frame = l->frame; frame; frame = frame->caller)
        if (clang_equalCursors(frame->definition, definition))
            return true;
    return false;
}

/* Whatever the caller wrote that can decide the callee's template arguments. */
static ConstantSet deciding_constants(Lowering *l, const Call *call, const Frame *frame)
{
    ConstantSet constants = frame->self ? place_type_constants(*frame->self) : 0;
    if (!call->node)
        return constants;
    if (call->callee && call->callee->kind == CXCursor_DeclRefExpr)
        constants |= constants_in(l, call->callee);
    else
        constants |= constants_in(l, call->callee ? call->callee : call->node);
    return constants;
}

static bool is_instantiated(CXCursor definition)
{
    return !clang_equalCursors(function_pattern(definition), definition);
}

/* Evaluates an argument in the caller's frame, and declares its parameter in the callee's. */
static void pass_argument(Lowering *l, Frame *callee, Node *parameter, Node *argument)
{
    Frame *caller = l->frame;
    const Span span = node_span(l->parser, argument);
    const size_t first = l->block->children.count;
    const bool is_deduced = is_instantiated(callee->definition);
    group_note_argument(l, callee, parameter, argument);
    if (is_reference_type(clang_getCursorType(parameter->cursor))) {
        const Place place = lower_place(l, argument);
        callee->decided_by |= is_deduced ? place_type_constants(place) : 0;
        const size_t bound_from = l->block->children.count;
        l->frame = callee;
        bind_reference(l, parameter, place, span);
        l->frame = caller;
        for (size_t i = bound_from; i < l->block->children.count; i++)
            l->block->children.items[i]->call = caller->call;
        if (l->block->children.count > bound_from)
            place_note_object(l, place, VEC_LAST(l->block->children));
        return;
    }
    l->frame = callee;
    Variable *variable = variable_declared_by(l, parameter);
    bind_name(l, parameter->cursor, place_of_register(variable), variable);
    l->frame = caller;
    initialise(l, place_of_register(variable), argument);
    Stmt *last = l->block->children.count > first ? VEC_LAST(l->block->children) : NULL;
    const bool is_default = !argument->parent || argument->parent->kind == CXCursor_ParmDecl;
    if (last && last->kind == STMT_ASSIGN && last->variable == variable && !is_default &&
        has_written_value(l, argument))
        last->value_span = span;
    if (is_deduced && last && last->kind == STMT_ASSIGN)
        callee->decided_by |= expr_type_constants(last->value);
}

static bool pass_object(Lowering *l, const Call *call, Frame *frame, const Place *self)
{
    if (!self && !call->is_method) {
        if (call->object && node_unwrapped(call->object)->kind != CXCursor_CXXThisExpr)
            lower_effects(l, call->object);
        return true;
    }
    const Place object = self ? *self : lower_object(l, call->object);
    const Closure *closure = place_closure(object);
    if (frame->function->is_lambda) {
        if (!closure)
            return !record_fields(l->parser, object.type).count;
        frame->owner = closure->frame->owner;
        frame->bindings = frame->outer_bindings = closure->bindings;
        frame->self = closure->self;
        return true;
    }
    const Type *own_class = type_of(l->parser, clang_getCursorType(clang_getCursorSemanticParent(frame->definition)));
    Place *pinned = ARENA_NEW(l->parser->scratch, Place);
    const size_t pinned_from = l->block->children.count;
    *pinned = place_pinned(l, place_as_base(l, object, own_class), (Span){0});
    if (l->block->children.count > pinned_from)
        place_note_object(l, object, VEC_LAST(l->block->children));
    pinned->node = NULL;
    frame->self = pinned;
    return true;
}

static void pass_all(Lowering *l, const Call *call, Frame *frame, Node *function, const Place *self)
{
    if (!pass_object(l, call, frame, self))
        refuse_node(l, call->node, "a lambda is called through a pointer or a member");
    if (is_instantiated(frame->definition))
        frame->decided_by = deciding_constants(l, call, frame);
    size_t next = 0;
    VEC_FOR (parameter, function->children)
        if (parameter->kind == CXCursor_ParmDecl && next < call->arguments.count)
            pass_argument(l, frame, parameter, call->arguments.items[next++]);
    if (next != call->arguments.count)
        refuse_node(l, call->node, "a call's arguments do not match its parameters");
    /* The callee's template parameters were listed before all that decides them was known. */
    for (size_t i = 0; i < l->kernel->constants.count; i++)
        if (l->kernel->constants.items[i].scope == frame->function)
            l->kernel->constants.items[i].decided_by |= frame->decided_by;
}

static void prepare_result(Lowering *l, Frame *frame, const Node *body)
{
    const CXType declared = clang_getCursorResultType(frame->definition);
    const Type *type = type_of(l->parser, declared);
    const Node *last = node_last_child(body);
    frame->returns_reference = is_reference_type(declared);
    frame->final_return = last && last->kind == CXCursor_ReturnStmt ? last : NULL;
    frame->result = type->kind == TYPE_VOID ? place_void(l) : place_of_register(variable_new(l, NULL, type));
}

static Span callee_span(Lowering *l, const Call *call, const Function *function)
{
    Node *name = function->is_lambda && call->object ? node_unwrapped(call->object) : call->callee;
    if (!name)
        return (Span){0};
    Span span = name_span(l->parser, name->cursor);
    span.exact =
        span.exact && (function->is_lambda ? name->kind == CXCursor_DeclRefExpr
                                           : string_equal(span_text(l->parser->scratch, span), function->name));
    return span;
}

/* As in `Cursor{p}.walk()`. The range holds the variables that its arguments made. */
static void name_changed_temporaries(Lowering *l, Stmt *call, size_t first, size_t end, unsigned entered_at)
{
    for (size_t i = first; i < end; i++) {
        Variable *variable = l->kernel->variables.items[i];
        const bool is_stored_to = variable->storage == STORAGE_LOCAL && l->memory_written_at > entered_at;
        if (!variable->name && (is_stored_to || local_of(variable)->assigned_at > entered_at))
            name_lasting_object(l, variable, "temporary object", call->head);
    }
}

Place inline_call(Lowering *l, const Call *call, const Place *self, Span span)
{
    const CXCursor definition = clang_getCursorDefinition(call->function);
    Node *function = clang_Cursor_isNull(definition) ? NULL : tree_of(l->parser, definition);
    if (!function || !function_body(function) || is_recursive(l, definition) || clang_Cursor_isVariadic(definition) ||
        (call->node && clang_Cursor_isDynamicCall(call->node->cursor))) {
        Span where;
        if (declaration_has_errors(l->parser, function ? definition : call->function, &where))
            refuse(l, KERNEL_HAS_ERRORS, where, "clang reports an error in a function that it calls");
        return lower_opaque_call(l, call, self, true);
    }
    if (l->call_depth >= CALL_DEPTH_LIMIT) {
        refuse(l, KERNEL_TOO_LARGE, span, "its calls nest too deeply");
        return place_unknown(l, call->node ? node_type(l->parser, call->node) : type_void(l->parser));
    }
    check_function(l, function);
    const CXCursor parent = clang_getCursorSemanticParent(definition);
    if (cursor_is_record(parent) && cursor_is_users(l->parser, parent))
        VEC_ADD_ONCE(l->parser->scratch, l->called_classes, type_of(l->parser, clang_getCursorType(parent)));
    l->has_inlined = true;
    Stmt *stmt = emit(l, STMT_CALL, span);
    stmt->callee.function = function_of(l->parser, definition);
    stmt->callee.name_span = callee_span(l, call, stmt->callee.function);
    if (!l->frame->call && call->callee && call->callee->kind == CXCursor_DeclRefExpr &&
        !*node_name(l->parser, call->callee))
        stmt->callee.chooser_span = node_span(l->parser, call->callee);
    Frame *caller = l->frame, *frame = ARENA_NEW(l->parser->scratch, Frame);
    *frame = (Frame){
        .caller = caller, .owner = frame, .call = stmt, .definition = definition, .function = stmt->callee.function};

    stmt->head = open_statement(l, STMT_BLOCK, (Span){0}, false);
    Stmt *outer = redirect(l, stmt->head);
    const size_t first_made = l->kernel->variables.count;
    pass_all(l, call, frame, function, self);
    close_statement(l);
    const size_t end_made = l->kernel->variables.count;
    const unsigned entered_at = l->clock;
    prepare_result(l, frame, function_body(function));
    const NameBinding *parameters = frame->bindings;

    l->frame = frame;
    stmt->callee.result_constants = constants_of_result(l, function);
    helper_classify(l, function);
    l->call_depth++;
    stmt->body = lower_body(l, function);
    l->call_depth--;
    l->frame = caller;
    name_changed_temporaries(l, stmt, first_made, end_made, entered_at);
    redirect(l, outer);

    add_other_function_definitions(l, frame, parameters);
    if (frame->result.kind != PLACE_REGISTER || frame->gives_register)
        return frame->result;
    Expr *result = expr_variable(l, frame->result.variable);
    /* In another build a narrower type could make an index wrap. */
    const ConstantSet named_types = free_type_constants(l->kernel, stmt->callee.result_constants);
    if (result->type->kind == TYPE_INTEGER && named_types) {
        Expr *converted = expr_new(l, EXPR_CAST, result->type);
        converted->a = result;
        converted->is_implicit = true;
        converted->constants = named_types;
        result = converted;
    }
    return frame->returns_reference ? place_in_memory(result) : place_of_value(result);
}

static void return_reference(Lowering *l, Node *node, Node *value)
{
    Frame *frame = l->frame;
    const Place place = lower_place(l, value);
    if (place.kind == PLACE_REGISTER && node == frame->final_return && !frame->has_early_return) {
        frame->result = place;
        frame->gives_register = true;
    } else {
        place_write(l, frame->result, place_address(l, place), node_span(l->parser, value));
    }
}

void lower_return(Lowering *l, Node *node)
{
    Frame *frame = l->frame;
    Node *value = node_last_child(node);
    if (value && frame->result.type->kind == TYPE_VOID)
        lower_effects(l, value);
    else if (value && frame->returns_reference)
        return_reference(l, node, value);
    else if (value)
        initialise(l, frame->result, value);
    VEC_LAST(l->open)->gives_result = value != NULL;
    if (node == frame->final_return)
        return;
    frame->has_early_return = true;
    destroy_since(l, frame->outer_bindings, node_span(l->parser, node));
    emit(l, STMT_RETURN, node_span(l->parser, node))->target = frame->call;
}

static Place lower_named_call(Lowering *l, const Call *call)
{
    Place result;
    if (lower_runtime_call(l, call, &result))
        return result;
    if (is_vendor_function(l, call->function))
        return lower_vendor_call(l, call, NULL);
    if (call->is_method && clang_CXXMethod_isDefaulted(call->function))
        return lower_opaque_call(l, call, NULL, true);
    return inline_call(l, call, NULL, node_span(l->parser, call->node));
}

Place lower_call_expression(Lowering *l, Node *node)
{
    const Call call = call_with_defaults(l, node);
    if (is_bitwise_copy(l, &call)) {
        Node *source = call.arguments.items[0];
        return call.is_method ? lower_assignment(l, node, call.object, source) : place_of_value(lower_value(l, source));
    }
    if (call.function.kind == CXCursor_Constructor)
        return lower_temporary(l, node);
    if (clang_Cursor_isNull(call.function) || node_is_launch(l->parser, node))
        return lower_opaque_call(l, &call, NULL, true);
    const Place result = lower_named_call(l, &call);
    if (result.kind == PLACE_VALUE && needs_destruction(l, result.type))
        emit_opaque(l, &(Opaque){OPAQUE_CALL, "destruction of a temporary", .touches_anything = true},
                    node_span(l->parser, node));
    return result;
}
