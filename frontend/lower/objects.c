#include "frontend/lower/objects.h"

#include "core/support/text.h"
#include "frontend/intrinsics/vendor.h"
#include "frontend/lower/build.h"
#include "frontend/lower/calls.h"
#include "frontend/lower/constants.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/parse/functions.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"

static const Type *field_type(Lowering *l, CXCursor field)
{
    return type_of(l->parser, clang_getCursorType(field));
}

static const Type *without_extents(const Type *type)
{
    while (type->kind == TYPE_ARRAY)
        type = type->element;
    return type;
}

static bool has_statements(Lowering *l, CXCursor function)
{
    const CXCursor definition = clang_getCursorDefinition(function);
    const Node *body = clang_Cursor_isNull(definition) ? NULL : function_body(tree_of(l->parser, definition));
    return !body || body->children.count;
}

typedef enum { DEFAULTS_NOTHING, DEFAULTS_SET_VALUES, DEFAULTS_RUN_CODE } Defaults;

static Defaults defaults_of_field(Lowering *l, CXCursor field)
{
    /* An array's extent is an expression too, but it does not end the declaration with `=` or a brace before it. */
    Node *tree = tree_of(l->parser, field), *last = node_last_child(tree);
    if (!last || !clang_isExpression(last->kind) || clang_Cursor_isBitField(field) ||
        node_locate(l->parser, last)->end != node_locate(l->parser, tree)->end)
        return DEFAULTS_NOTHING;
    for (const Node *node = last; node; node = node_next(last, node))
        if (node->kind == CXCursor_CallExpr || node->kind == CXCursor_CXXThisExpr || node->kind == CXCursor_DeclRefExpr)
            return node_evaluate(last, &(int64_t){0}) ? DEFAULTS_SET_VALUES : DEFAULTS_RUN_CODE;
    return DEFAULTS_SET_VALUES;
}

static Defaults stronger(Defaults a, Defaults b)
{
    return a > b ? a : b;
}

/* What initialising an object by default may do. libclang does not show the initialisers that clang adds. */
static Defaults defaults_of(Lowering *l, const Type *type)
{
    type = without_extents(type);
    if (!type_is_users_record(l->parser, type))
        return DEFAULTS_NOTHING;
    Defaults defaults = DEFAULTS_NOTHING;
    const Cursors methods = record_methods(l->parser, type), fields = record_fields(l->parser, type);
    const Cursors bases = record_bases(l->parser, type);
    VEC_FOR (method, methods)
        if (clang_CXXConstructor_isDefaultConstructor(method) && !clang_CXXMethod_isDefaulted(method))
            defaults = has_statements(l, method) || type->holds_pointer ? DEFAULTS_RUN_CODE : DEFAULTS_SET_VALUES;
    VEC_FOR (field, fields)
        defaults = stronger(defaults, stronger(defaults_of_field(l, field), defaults_of(l, field_type(l, field))));
    VEC_FOR (base, bases)
        defaults = stronger(defaults, defaults_of(l, field_type(l, base)));
    return defaults;
}

static void emit_unseen_code(Lowering *l, Place object, const char *what, Span span)
{
    Opaque opaque = {.kind = OPAQUE_CALL, .touches_anything = true};
    opaque.what = string_format(l->arena, "%s of '%s'", what, object.type->spelling);
    Expr *address = place_address(l, object);
    VEC_PUSH(l->arena, opaque.uses, address);
    VEC_PUSH(l->arena, opaque.writes, address);
    if (object.kind == PLACE_REGISTER)
        VEC_PUSH(l->arena, opaque.clobbers, object.variable);
    emit_opaque(l, &opaque, span);
}

static void apply_defaults(Lowering *l, Place object, Defaults defaults, Span span)
{
    if (defaults == DEFAULTS_SET_VALUES)
        place_write(l, object, expr_new(l, EXPR_UNKNOWN, object.type), span);
    else if (defaults == DEFAULTS_RUN_CODE)
        emit_unseen_code(l, object, "initialisation", span);
}

static void start_lifetime(Lowering *l, Place object, Span span)
{
    if (object.kind == PLACE_REGISTER && !object.path)
        emit_assign(l, object.variable, expr_new(l, EXPR_UNDEFINED, object.type), span);
}

/* `T x;` leaves a trivial object alone, where `T()` fills it with zeros. */
static bool is_bare_declaration(Lowering *l, Node *construction)
{
    const Node *parent = construction->parent;
    return parent && parent->kind == CXCursor_VarDecl &&
           clang_equalLocations(clang_getCursorLocation(parent->cursor),
                                clang_getRangeStart(clang_getCursorExtent(construction->cursor))) &&
           !token_is(node_token(l->parser, construction, 1), "{");
}

static void construct_by_default(Lowering *l, Place object, Node *node)
{
    const Span span = node_span(l->parser, node);
    Expr *zero = expr_zero(l, object.type);
    /* `T()` can be written again elsewhere, as a tile's fill is. */
    if (span.exact && node->parent && clang_isExpression(node->parent->kind) &&
        string_ends_with(span_text(l->arena, span), "()"))
        zero->text = span_text(l->arena, span);
    if (is_bare_declaration(l, node))
        start_lifetime(l, object, span);
    else
        place_write(l, object, zero, span);
    apply_defaults(l, object, defaults_of(l, object.type), span);
}

static void copy_into(Lowering *l, Place object, Node *source)
{
    place_write(l, object, lower_as(l, source, object.type), operand_span(l->parser, source));
}

static void construct(Lowering *l, Place object, const Call *call)
{
    const CXCursor constructor = call->function;
    const Span span = node_span(l->parser, call->node);
    if (is_bitwise_copy(l, call)) {
        copy_into(l, object, call->arguments.items[0]);
    } else if (!call->arguments.count &&
               (clang_CXXMethod_isDefaulted(constructor) || object.type->kind == TYPE_ARRAY)) {
        construct_by_default(l, object, call->node);
    } else if (is_vendor_function(l, constructor)) {
        start_lifetime(l, object, span);
        lower_vendor_call(l, call, &object);
    } else if (clang_CXXMethod_isDefaulted(constructor) || object.type->kind == TYPE_ARRAY) {
        start_lifetime(l, object, span);
        lower_opaque_call(l, call, &object, true);
    } else {
        start_lifetime(l, object, span);
        inline_call(l, call, &object, span);
    }
}

bool is_bitwise_copy(Lowering *l, const Call *call)
{
    const Type *type = node_type(l->parser, call->node);
    if (call->arguments.count != 1 || node_type(l->parser, call->arguments.items[0]) != type)
        return false;
    /* libclang names no constructor for a copy that may be elided. */
    if (clang_Cursor_isNull(call->function))
        return !call->callee;
    const CXCursor function = call->function;
    const bool is_special =
        clang_CXXConstructor_isCopyConstructor(function) || clang_CXXConstructor_isMoveConstructor(function) ||
        clang_CXXMethod_isCopyAssignmentOperator(function) || clang_CXXMethod_isMoveAssignmentOperator(function);
    return type->copies_bitwise && is_special;
}

static bool suits(Lowering *l, Node *element, const Type *member)
{
    const Type *type = node_type(l->parser, element);
    if (element->kind == CXCursor_InitListExpr || type == member)
        return true;
    return type_is_scalar(member) && (type_is_scalar(type) || type->kind == TYPE_ARRAY);
}

/* Whether each element of the list is for one whole member, in order. */
static bool list_is_plain(Lowering *l, const Type *type, Node *list, const Cursors *fields)
{
    if (type->kind == TYPE_RECORD && (record_bases(l->parser, type).count || list->children.count > fields->count))
        return false;
    for (size_t i = 0; i < list->children.count; i++) {
        if (type->kind == TYPE_RECORD && is_reference_type(clang_getCursorType(fields->items[i])))
            return false;
        if (!suits(l, list->children.items[i],
                   type->kind == TYPE_ARRAY ? type->element : field_type(l, fields->items[i])))
            return false;
    }
    return true;
}

static bool list_is_constant(Lowering *l, Node *list, bool *is_zero)
{
    VEC_FOR (element, list->children) {
        if (element->kind == CXCursor_InitListExpr) {
            if (!list_is_constant(l, element, is_zero))
                return false;
            continue;
        }
        for (const Node *node = element; node; node = node_next(element, node))
            if (node->kind != CXCursor_IntegerLiteral && node->kind != CXCursor_FloatingLiteral &&
                !node_is_wrapper(node) && node->kind != CXCursor_UnaryOperator &&
                node->kind != CXCursor_CXXBoolLiteralExpr)
                return false;
        *is_zero = expr_is_zero(lower_value(l, element)) && *is_zero;
    }
    return true;
}

/* Elided braces and designators: each element is evaluated, and the object's value is unknown. */
static void initialise_loosely(Lowering *l, Place object, Node *list)
{
    const Span span = node_span(l->parser, list);
    Opaque opaque = {.kind = OPAQUE_CALL, .what = "an initialiser list"};
    opaque.touches_anything = !without_extents(object.type)->copies_bitwise;
    VEC_FOR (element, list->children) {
        const bool is_designated =
            element->kind == CXCursor_UnexposedExpr && node_child_of_kind(element, CXCursor_MemberRef);
        const Place place = lower_place(l, is_designated ? node_last_child(element) : element);
        /* The element may be bound to a reference. */
        if (object.type->holds_pointer && place.kind != PLACE_VALUE)
            VEC_PUSH(l->arena, opaque.uses, place_address(l, place));
        if (place.type->kind != TYPE_ARRAY)
            VEC_PUSH(l->arena, opaque.uses, emit_temporary(l, place_read(l, place), span));
    }
    emit_opaque(l, &opaque, span);
    place_write(l, object, expr_new(l, EXPR_UNKNOWN, object.type), span);
}

/* A record of scalars is built as one value, so that `v = {v.y, v.x}` and a store of it are both simple. */
static Expr *list_value(Lowering *l, const Type *type, Node *list, const Cursors *fields)
{
    VEC_FOR (field, *fields)
        if (!type_is_scalar(field_type(l, field)) || clang_Cursor_isBitField(field))
            return NULL;
    VEC_FOR (element, list->children)
        if (!type_is_scalar(node_type(l->parser, element)))
            return NULL;
    const Exprs values = lower_values(l, list->children);
    Expr *record = expr_zero(l, type);
    for (size_t i = 0; i < values.count; i++) {
        const CXCursor field = fields->items[i];
        record = expr_insert(l, record, clang_Cursor_getOffsetOfField(field) / 8,
                             string_copy(l->arena, cursor_name(l->parser, field)),
                             expr_convert(l, values.items[i], field_type(l, field)));
        record->constants = constants_of_layout(l, type);
    }
    return record;
}

static void initialise_elements(Lowering *l, Place object, Node *list, const Cursors *fields)
{
    const Type *index_type = type_integer(l->parser, 4, true);
    for (size_t i = 0; i < list->children.count; i++) {
        const Place member =
            object.type->kind == TYPE_RECORD
                ? place_field(l, object, fields->items[i])
                : place_in_memory(expr_index(l, place_decay(l, object), expr_integer(l, index_type, (int64_t)i)));
        initialise(l, member, list->children.items[i]);
    }
}

static void initialise_from_list(Lowering *l, Place object, Node *list)
{
    const Span span = node_span(l->parser, list);
    const Type *type = object.type;
    const bool is_aggregate = type->kind == TYPE_RECORD || type->kind == TYPE_ARRAY;
    if (list->children.count == 1 && (!is_aggregate || node_type(l->parser, list->children.items[0]) == type)) {
        initialise(l, object, list->children.items[0]);
        return;
    }
    const Defaults defaults = defaults_of(l, type);
    const Cursors fields = record_fields(l->parser, type);
    const bool is_complete = type->kind == TYPE_RECORD && list->children.count == fields.count;
    const bool is_plain = is_aggregate && list_is_plain(l, type, list, &fields);
    bool is_zero = true;
    Expr *value = NULL;
    if (!defaults && list_is_constant(l, list, &is_zero))
        value = is_zero ? expr_zero(l, type) : expr_literal(l, type, false);
    else if (is_plain && type->kind == TYPE_RECORD && (is_complete || !defaults))
        value = list_value(l, type, list, &fields);
    if (value) {
        place_write(l, object, value, span);
    } else if (is_plain) {
        place_write(l, object, expr_zero(l, type), span);
        apply_defaults(l, object, is_complete ? DEFAULTS_NOTHING : defaults, span);
        initialise_elements(l, object, list, &fields);
    } else {
        initialise_loosely(l, object, list);
        apply_defaults(l, object, defaults, span);
    }
}

void initialise(Lowering *l, Place object, Node *initializer)
{
    Node *node = initializer;
    while (
        (node_is_wrapper(node) || (node->kind == CXCursor_CXXFunctionalCastExpr && object.type->kind == TYPE_RECORD)) &&
        node->children.count && node_type(l->parser, node_last_child(node)) == object.type)
        node = node_last_child(node);
    if (!enter(l, node))
        return;
    const Call call = node->kind == CXCursor_CallExpr ? call_with_defaults(l, node) : (Call){0};
    if (node->kind == CXCursor_InitListExpr)
        initialise_from_list(l, object, node);
    else if (call.node && call.function.kind == CXCursor_Constructor)
        construct(l, object, &call);
    else if (node->kind == CXCursor_StringLiteral)
        place_write(l, object, expr_literal(l, object.type, false), node_span(l->parser, node));
    else
        copy_into(l, object, initializer);
    leave(l);
}

static bool expr_reads(const Expr *expr, const Variable *variable)
{
    return expr && (expr->variable == variable || expr_reads(expr->a, variable) || expr_reads(expr->b, variable) ||
                    expr_reads(expr->c, variable));
}

Place lower_temporary(Lowering *l, Node *node)
{
    const Span span = node_span(l->parser, node);
    const BlockPosition mark = mark_here(l);
    Variable *variable = variable_new(l, NULL, node_type(l->parser, node));
    Place object = place_of_register(variable);
    if (variable->type->kind == TYPE_ARRAY)
        object = place_in_memory(place_address(l, object));
    initialise(l, object, node);
    if (needs_destruction(l, variable->type)) {
        emit_unseen_code(l, object, "destruction", span);
        return object;
    }
    /* A temporary that is only given a value is that value, so constants stay recognisable. */
    Stmts *pieces = &l->block->children;
    if (pieces->count == mark.index || variable->storage != STORAGE_REGISTER)
        return object;
    const Stmt *last = VEC_LAST(*pieces);
    if (last->kind != STMT_ASSIGN || last->variable != variable || last->value->kind == EXPR_UNDEFINED)
        return object;
    const bool was_started = pieces->items[mark.index] != last && pieces->items[mark.index]->variable == variable;
    if (was_started && (pieces->count != mark.index + 2 || expr_reads(last->value, variable)))
        return object;
    pieces->count = was_started ? mark.index : pieces->count - 1;
    return place_of_value(last->value);
}

static void initialise_field(Lowering *l, Place member, CXCursor field, Node *initializer)
{
    if (is_reference_type(clang_getCursorType(field)))
        place_write(l, member, place_address(l, lower_place(l, initializer)), node_span(l->parser, initializer));
    else
        initialise(l, member, initializer);
}

/* A constructor's children hold a reference to each written member or base, and then its initialiser. */
static Node *written_initializer(Lowering *l, Node *constructor, CXCursor field, const Type *base)
{
    VEC_FOR (child, constructor->children) {
        if (!clang_isExpression(child->kind) || child == constructor->children.items[0])
            continue;
        const Node *before = child_at[-1];
        if (base ? before->kind != CXCursor_MemberRef && node_type(l->parser, child) == base
                 : before->kind == CXCursor_MemberRef && clang_equalCursors(node_referenced(before), field))
            return child;
    }
    return NULL;
}

void initialise_members(Lowering *l, Node *constructor)
{
    const Place self = *l->frame->self;
    const Span span = name_span(l->parser, constructor->cursor);
    Node *delegate = written_initializer(l, constructor, clang_getNullCursor(), self.type);
    if (delegate) {
        initialise(l, self, delegate);
        return;
    }
    size_t remaining = 0;
    /* The other expressions are template arguments, as in `Base<T, 1>(data)`. */
    VEC_FOR (child, constructor->children)
        remaining += clang_isExpression(child->kind) &&
                     (node_type(l->parser, child)->kind == TYPE_RECORD ||
                      (child != constructor->children.items[0] && child_at[-1]->kind == CXCursor_MemberRef));
    const Cursors bases = record_bases(l->parser, self.type), fields = record_fields(l->parser, self.type);
    VEC_FOR (specifier, bases) {
        const Place base = place_as_base(l, self, field_type(l, specifier));
        Node *initializer = written_initializer(l, constructor, specifier, base.type);
        remaining -= initializer != NULL;
        if (initializer)
            initialise(l, base, initializer);
        else
            apply_defaults(l, base, defaults_of(l, base.type), span);
    }
    VEC_FOR (field, fields) {
        const Place member = place_field(l, self, field);
        Node *initializer = written_initializer(l, constructor, field, NULL);
        remaining -= initializer != NULL;
        if (!initializer && defaults_of_field(l, field))
            initializer = node_last_child(tree_of(l->parser, field));
        if (initializer)
            initialise_field(l, member, field, initializer);
        else
            apply_defaults(l, member, defaults_of(l, member.type), span);
    }
    if (remaining)
        refuse(l, KERNEL_UNSUPPORTED, span, "a constructor's initialisers are not modelled");
}

static CXCursor own_destructor(Lowering *l, const Type *type)
{
    const Cursors methods = record_methods(l->parser, type);
    VEC_FOR (method, methods)
        if (method.kind == CXCursor_Destructor && !clang_CXXMethod_isDefaulted(method) && has_statements(l, method))
            return method;
    return clang_getNullCursor();
}

static bool has_destructor(Lowering *l, const Type *type)
{
    const CXCursor destructor = own_destructor(l, type);
    return !clang_Cursor_isNull(destructor) && !is_vendor_function(l, destructor);
}

bool needs_destruction(Lowering *l, const Type *type)
{
    type = without_extents(type);
    if (type->kind != TYPE_RECORD || type->copies_bitwise)
        return false;
    const Cursors parts[] = {record_fields(l->parser, type), record_bases(l->parser, type)};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        VEC_FOR (part, parts[i])
            if (needs_destruction(l, field_type(l, part)))
                return true;
    return has_destructor(l, type);
}

void destroy(Lowering *l, Place object, Span span)
{
    if (!needs_destruction(l, object.type))
        return;
    if (object.type->kind == TYPE_ARRAY) {
        emit_unseen_code(l, object, "destruction", span);
        return;
    }
    if (has_destructor(l, object.type)) {
        const CXCursor destructor = own_destructor(l, object.type);
        inline_call(l, &(Call){.function = destructor, .name = cursor_name(l->parser, destructor)}, &object, span);
    }
    const Cursors fields = record_fields(l->parser, object.type), bases = record_bases(l->parser, object.type);
    for (size_t i = fields.count; i-- > 0;)
        destroy(l, place_field(l, object, fields.items[i]), span);
    for (size_t i = bases.count; i-- > 0;)
        destroy(l, place_as_base(l, object, field_type(l, bases.items[i])), span);
}

void destroy_since(Lowering *l, const NameBinding *outer, Span span)
{
    span.exact = false;
    for (const NameBinding *binding = l->frame->bindings; binding && binding != outer; binding = binding->next)
        if (binding->is_destroyed)
            destroy(l, binding->place, span);
}
