#include "frontend/lower/byte_copies.h"

#include "frontend/lower/build.h"
#include "frontend/lower/constants.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"

enum { MOST_BYTES = 256 };

/* The pointer or array behind the conversions to void *. */
static Node *typed_operand(Lowering *l, Node *node)
{
    for (;;) {
        node = node_unwrapped(node);
        const Type *type = node_type(l->parser, node);
        const bool is_cast = node->kind == CXCursor_CStyleCastExpr || node->kind == CXCursor_CXXStaticCastExpr ||
                             node->kind == CXCursor_CXXReinterpretCastExpr;
        if (!is_cast || type->kind != TYPE_POINTER || type->element->kind != TYPE_VOID || !node->children.count)
            return node;
        node = node_last_child(node);
    }
}

/* The type of the `size` bytes that the operand points to; NULL unless they are whole objects that hold no pointer. */
static const Type *copied_type(Lowering *l, const Node *operand, int64_t size)
{
    const Type *type = node_type(l->parser, operand);
    const Type *element = type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY ? type->element : NULL;
    if (!element || element->size < 1 || size % element->size || element->holds_pointer || !element->copies_bitwise)
        return NULL;
    return size == element->size ? element : type_array_of(l->parser, element, size / element->size);
}

static Place copied_place(Lowering *l, Node *operand, const Type *type, ConstantSet deciding)
{
    const bool takes_address = operand->kind == CXCursor_UnaryOperator &&
                               clang_getCursorUnaryOperatorKind(operand->cursor) == CXUnaryOperator_AddrOf;
    const bool is_array = node_type(l->parser, operand)->kind == TYPE_ARRAY;
    const Place first = takes_address ? lower_place(l, node_last_child(operand))
                        : is_array    ? lower_place(l, operand)
                                      : place_in_memory(lower_value(l, operand));
    if (first.kind != PLACE_MEMORY && first.type == type)
        return first;
    Expr *address = expr_new(l, EXPR_CAST, type_pointer_to(l->parser, type));
    address->a = is_array ? place_decay(l, first) : place_address(l, first);
    address->is_implicit = true;
    address->constants = deciding | expr_type_constants(address->a);
    Place place = place_in_memory(address);
    place.alignment = place_alignment(first);
    return place;
}

bool lower_byte_copy(Lowering *l, const Call *call)
{
    int64_t size = 0;
    if (!word_in(call->name, "memcpy __builtin_memcpy") || l->unused != call->node || call->arguments.count != 3 ||
        !node_evaluate(call->arguments.items[2], &size) || size < 1 || size > MOST_BYTES)
        return false;
    Node *to = typed_operand(l, call->arguments.items[0]), *from = typed_operand(l, call->arguments.items[1]);
    const Type *written = copied_type(l, to, size), *read = copied_type(l, from, size);
    if (!written || !read || !node_is_pure(to) || !node_is_pure(from))
        return false;
    const ConstantSet deciding = constants_in(l, call->arguments.items[2]);
    const Span span = node_span(l->parser, call->node);
    const Place target = copied_place(l, to, written, deciding);
    Place source = copied_place(l, from, read, deciding);
    source.node = from;
    Expr *bytes = expr_new(l, EXPR_PURE, written);
    bytes->a = place_read(l, source);
    bytes->keeps_bits = true;
    bytes->constants = deciding;
    place_write(l, target, bytes, span);
    return true;
}
