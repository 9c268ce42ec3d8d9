#include "frontend/lower/places.h"

#include "frontend/lower/build.h"
#include "frontend/lower/constants.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/types.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"

Place place_of_value(Expr *value)
{
    return (Place){.kind = PLACE_VALUE, .type = value->type, .expr = value};
}

Place place_of_register(Variable *variable)
{
    return (Place){.kind = PLACE_REGISTER, .type = variable->type, .variable = variable};
}

Place place_in_memory(Expr *address)
{
    /* Only a tree with errors dereferences anything but a pointer. */
    if (address->type->kind != TYPE_POINTER)
        return place_of_value(address);
    return (Place){.kind = PLACE_MEMORY, .type = address->type->element, .expr = address};
}

Place place_unknown(Lowering *l, const Type *type)
{
    return place_of_value(expr_new(l, EXPR_UNKNOWN, type));
}

Place place_void(Lowering *l)
{
    return place_unknown(l, type_void(l->parser));
}

static int64_t lower_limit(int64_t a, int64_t b)
{
    return a && (!b || a < b) ? a : b;
}

/* The alignment that the records around an address leave it; 0 if it lies in none. */
static int64_t alignment_in_records(const Expr *address)
{
    if (address->kind == EXPR_INDEX)
        return lower_limit(alignment_in_records(address->a), address->type->element->alignment);
    if (address->kind == EXPR_DECAY)
        return alignment_in_records(address->a);
    if (address->kind != EXPR_MEMBER)
        return 0;
    const int64_t record = lower_limit(alignment_in_records(address->a), address->a->type->element->alignment);
    return lower_limit(record, address->value & -address->value);
}

static Stmt *emit_access(Lowering *l, StmtKind kind, Place place, Span span)
{
    Stmt *stmt = emit(l, kind, span);
    stmt->address = place.expr;
    stmt->access.type = place.type;
    stmt->access.alignment =
        lower_limit(place.type->alignment, lower_limit(place.alignment, alignment_in_records(place.expr)));
    stmt->access.is_volatile = place.is_volatile;
    stmt->access.is_vector_lane = place.is_vector_lane;
    return stmt;
}

/* A bit-field shares its bytes with its neighbours, so all of its record is touched. */
static Expr *access_bit_field(Lowering *l, Place place, Expr *stored, Span span)
{
    Opaque opaque = {.kind = OPAQUE_CALL, .what = "access to a bit-field", .touches_anything = place.is_volatile};
    Variable *result = variable_new(l, NULL, place.type);
    VEC_PUSH(l->arena, opaque.clobbers, result);
    if (stored)
        VEC_PUSH(l->arena, opaque.uses, stored);
    if (place.kind == PLACE_MEMORY) {
        VEC_PUSH(l->arena, opaque.reads, place.expr);
        if (stored)
            VEC_PUSH(l->arena, opaque.writes, place.expr);
    } else if (place.kind == PLACE_REGISTER) {
        VEC_PUSH(l->arena, opaque.uses, expr_variable(l, place.variable));
        if (stored)
            VEC_PUSH(l->arena, opaque.clobbers, place.variable);
    }
    emit_opaque(l, &opaque, span);
    return expr_variable(l, result);
}

static Expr *extract(Lowering *l, Expr *record, const char *path, int64_t offset, const Type *type,
                     ConstantSet constants)
{
    Expr *expr = expr_new(l, EXPR_EXTRACT, type);
    expr->a = record;
    expr->text = path;
    expr->value = offset;
    expr->constants = constants;
    return expr;
}

void place_note_object(Lowering *l, Place place, Stmt *stmt)
{
    const int64_t limit = place.kind == PLACE_MEMORY ? place_alignment(place) : 0;
    if (place.kind != PLACE_MEMORY || !place.node || place.is_volatile || place.is_bit_field || place.is_vector_lane ||
        (limit && limit < place.type->alignment) || node_type(l->parser, place.node) != place.type)
        return;
    stmt->object_span = operand_span(l->parser, place.node);
    stmt->object_type = place.type;
}

Expr *place_read(Lowering *l, Place place)
{
    if (place.is_bit_field)
        return access_bit_field(l, place, NULL, operand_span(l->parser, place.node));
    if (place.kind == PLACE_VALUE)
        return place.expr;
    if (place.kind == PLACE_REGISTER) {
        Expr *whole = expr_variable(l, place.variable);
        return place.path ? extract(l, whole, place.path, place.offset, place.type, place.constants) : whole;
    }
    if (place.known && !place.is_volatile)
        return place.known;
    Stmt *load = emit_access(l, STMT_LOAD, place, operand_span(l->parser, place.node));
    place_note_object(l, place, load);
    Expr *value = result_of(l, load, place.type);
    load->variable->constants = expr_type_constants(place.expr);
    if (place.node)
        place.node->load = load;
    return value;
}

Stmt *place_write(Lowering *l, Place place, Expr *value, Span span)
{
    value = expr_convert(l, value, place.type);
    if (place.is_bit_field) {
        access_bit_field(l, place, value, span);
        return NULL;
    }
    if (place.kind == PLACE_VALUE)
        return emit_assign(l, variable_new(l, NULL, place.type), value, span);
    if (place.kind == PLACE_REGISTER) {
        if (place.path) {
            value = expr_insert(l, expr_variable(l, place.variable), place.offset, place.path, value);
            value->constants = place.constants;
        }
        return emit_assign(l, place.variable, value, span);
    }
    Stmt *store = emit_access(l, STMT_STORE, place, span);
    store->value = value;
    return store;
}

static Expr *member_address(Lowering *l, Expr *record, const char *path, int64_t offset, const Type *type)
{
    Expr *expr = expr_new(l, EXPR_MEMBER, type_pointer_to(l->parser, type));
    expr->a = record;
    expr->text = path;
    expr->value = offset;
    expr->constants = expr_type_constants(record) | constants_of_layout(l, record->type->element);
    return expr;
}

Expr *place_address(Lowering *l, Place place)
{
    if (place.kind == PLACE_MEMORY)
        return place.expr;
    if (place.kind == PLACE_VALUE)
        place = place_of_register(emit_temporary(l, place.expr, (Span){0})->variable);
    if (place.variable->storage == STORAGE_REGISTER)
        place.variable->storage = STORAGE_LOCAL;
    Expr *address = expr_new(l, EXPR_ADDRESS, type_pointer_to(l->parser, place.variable->type));
    address->variable = place.variable;
    return place.path ? member_address(l, address, place.path, place.offset, place.type) : address;
}

static Place member_of_value(Lowering *l, Expr *record, const char *name, int64_t offset, const Type *type)
{
    for (Expr *at = record; at->kind == EXPR_INSERT; at = at->a) {
        if (at->value == offset && at->b->type == type)
            return place_of_value(at->b);
        if (at->value < offset + type->size && offset < at->value + at->b->type->size)
            break;
    }
    const ConstantSet constants = expr_type_constants(record) | constants_of_layout(l, record->type);
    return place_of_value(extract(l, record, name, offset, type, constants));
}

Place place_member(Lowering *l, Place record, const char *name, int64_t offset, const Type *type)
{
    name = string_copy(l->arena, name);
    if (record.kind == PLACE_VALUE)
        return member_of_value(l, record.expr, name, offset, type);
    Place member = record;
    member.type = type;
    member.known = NULL;
    if (record.kind == PLACE_MEMORY) {
        member.expr = member_address(l, record.expr, name, offset, type);
        return member;
    }
    const char *outer = record.path ? record.path : "";
    member.path = string_format(l->arena, "%s%s%s", outer, *outer && *name ? "." : "", name);
    member.offset += offset;
    member.constants |= record.variable->constants | constants_of_layout(l, record.type);
    return member;
}

Place place_as_base(Lowering *l, Place object, const Type *base)
{
    if (object.type == base)
        return object;
    const int64_t offset = record_base_offset(l->parser, object.type, base);
    if (offset >= 0)
        return place_member(l, object, "", offset, base);
    refuse_node(l, object.node, "a conversion between classes is not modelled");
    return place_unknown(l, base);
}

/* The field of `record` that is, or holds, the anonymous struct or union `inner`. */
static Place anonymous_member(Lowering *l, Place record, CXCursor inner)
{
    const Type *type = type_of(l->parser, clang_getCursorType(inner));
    if (record.type == type || !clang_Cursor_isAnonymousRecordDecl(inner))
        return place_as_base(l, record, type);
    record = anonymous_member(l, record, clang_getCursorSemanticParent(inner));
    const Cursors fields = record_fields(l->parser, record.type);
    VEC_FOR (field, fields)
        if (type_of(l->parser, clang_getCursorType(field)) == type)
            return place_member(l, record, "", clang_Cursor_getOffsetOfField(field) / 8, type);
    return place_as_base(l, record, type);
}

Place place_field(Lowering *l, Place record, CXCursor field)
{
    const CXType declared = clang_getCursorType(field);
    const Type *type = type_of(l->parser, declared);
    const long long bits = clang_Cursor_getOffsetOfField(field);
    if (bits < 0) {
        refuse(l, KERNEL_HAS_ERRORS, name_span(l->parser, field), "a record that it uses has no layout");
        return place_unknown(l, type);
    }
    record = anonymous_member(l, record, clang_getCursorSemanticParent(field));
    if (clang_Cursor_isBitField(field)) {
        record.type = type;
        record.is_bit_field = true;
        return record;
    }
    const bool is_unnamed =
        type->kind == TYPE_RECORD && clang_Cursor_isAnonymousRecordDecl(clang_getTypeDeclaration(type_in_clang(type)));
    return place_member(l, record, is_unnamed ? "" : cursor_name(l->parser, field), bits / 8, type);
}

Expr *place_decay(Lowering *l, Place array)
{
    Expr *address = place_address(l, array);
    Expr *expr = expr_new(l, EXPR_DECAY, type_pointer_to(l->parser, array.type->element));
    expr->a = address;
    expr->constants = expr_type_constants(address);
    return expr;
}

Place place_pinned(Lowering *l, Place place, Span span)
{
    place.known = NULL;
    if (place.kind == PLACE_VALUE)
        return place_of_register(emit_temporary(l, place.expr, span)->variable);
    if (place.kind == PLACE_MEMORY && place.expr->kind != EXPR_ADDRESS) {
        place.alignment = lower_limit(place.alignment, alignment_in_records(place.expr));
        place.expr = emit_temporary(l, place.expr, span);
    }
    return place;
}

int64_t place_alignment(Place place)
{
    return place.kind == PLACE_MEMORY ? lower_limit(place.alignment, alignment_in_records(place.expr)) : 0;
}

ConstantSet place_type_constants(Place place)
{
    return place.kind == PLACE_REGISTER ? place.variable->constants | place.constants : expr_type_constants(place.expr);
}

const Closure *place_closure(Place place)
{
    if (place.kind == PLACE_REGISTER)
        return place.path ? NULL : local_of(place.variable)->closure;
    const bool names_variable = place.expr->kind == (place.kind == PLACE_VALUE ? EXPR_VARIABLE : EXPR_ADDRESS);
    return names_variable ? local_of(place.expr->variable)->closure : NULL;
}
