#include "frontend/intrinsics/atomics.h"

#include "frontend/intrinsics/vendor.h"
#include "frontend/lower/build.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"

/* The type of its value, if it is an instance of this template; else NULL. */
static const Type *value_type(Lowering *l, const Type *type, const char *name)
{
    const CXCursor declaration =
        type->kind == TYPE_RECORD ? clang_getTypeDeclaration(type_in_clang(type)) : clang_getNullCursor();
    if (!cursor_in_namespace(l->parser, declaration, "cuda") ||
        !string_equal(cursor_name(l->parser, declaration), name))
        return NULL;
    const Type *value = type_of(l->parser, clang_Type_getTemplateArgumentAsType(type_in_clang(type), 0));
    return type_is_integral(value) || value->kind == TYPE_FLOAT ? value : NULL;
}

/* An atomic_ref holds only the address of its object. */
static bool lower_reference(Lowering *l, const Call *call, const Place *self)
{
    const Type *value = value_type(l, self->type, "atomic_ref");
    if (!value || call->arguments.count != 1 || node_type(l->parser, call->arguments.items[0]) != value)
        return false;
    Expr *address = place_address(l, lower_place(l, call->arguments.items[0]));
    place_write(l, *self, expr_insert(l, expr_zero(l, self->type), 0, "", address), node_span(l->parser, call->node));
    return true;
}

bool lower_atomic_class(Lowering *l, const Call *call, const Place *self, Place *result)
{
    enum { RELAXED = 0 };
    *result = place_void(l);
    if (self)
        return lower_reference(l, call, self);
    const size_t operands = !string_equal(call->name, "load");
    if (!call->is_method || !call->object || call->arguments.count != operands + 1 ||
        !word_in(call->name,
                 "load store exchange fetch_add fetch_sub fetch_and fetch_or fetch_xor fetch_min fetch_max"))
        return false;
    Node *object = node_unwrapped(call->object); /* the methods are those of a base class */
    const Type *owner = node_type(l->parser, object), *referred = value_type(l, owner, "atomic_ref");
    const Type *value = referred ? referred : value_type(l, owner, "atomic");
    int64_t order;
    if (!value || !node_evaluate(VEC_LAST(call->arguments), &order))
        return false;

    const Span span = node_span(l->parser, call->node);
    const Type *pointer = type_pointer_to(l->parser, value), *type = node_type(l->parser, call->node);
    const Place place = lower_place(l, object);
    Expr *address = emit_temporary(l,
                                   referred ? place_read(l, place_member(l, place, "", 0, pointer))
                                            : expr_convert(l, place_address(l, place), pointer),
                                   span);
    Expr *operand = operands ? lower_as(l, call->arguments.items[0], value) : expr_zero(l, value);
    if (order != RELAXED && operands)
        emit_barrier(l, BARRIER_FENCE, 0, span);
    Stmt *atomic = emit(l, STMT_ATOMIC, span);
    atomic->address = address;
    atomic->value = operand;
    atomic->access.type = value;
    atomic->access.alignment = value->alignment;
    if (type->kind == TYPE_VOID)
        return true;
    *result = place_of_value(result_of(l, atomic, type));
    if (order != RELAXED)
        emit_barrier(l, BARRIER_FENCE, 0, span);
    return true;
}
