#include "frontend/lower/operators.h"

#include "frontend/lower/build.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"

static const Type *promoted(Lowering *l, const Type *type)
{
    return type_is_integral(type) && type->size < 4 ? type_integer(l->parser, 4, true) : type;
}

static Expr *pointer_difference(Lowering *l, Expr *a, Expr *b)
{
    const Type *offset = type_integer(l->parser, 8, true);
    Expr *size = expr_integer(l, offset, a->type->element->size ? a->type->element->size : 1);
    size->constants = expr_type_constants(a);
    return expr_binary(l, OP_DIV, expr_binary(l, OP_SUB, expr_convert(l, a, offset), expr_convert(l, b, offset)), size);
}

static Expr *arithmetic(Lowering *l, Operator op, Expr *a, Expr *b)
{
    const bool left_points = a->type->kind == TYPE_POINTER, right_points = b->type->kind == TYPE_POINTER;
    if (op == OP_ADD && (left_points || right_points))
        return left_points ? expr_index(l, a, b) : expr_index(l, b, a);
    if (op == OP_SUB && left_points)
        return right_points
                   ? pointer_difference(l, a, b)
                   : expr_index(l, a, expr_unary(l, OP_NEGATE, expr_convert(l, b, type_integer(l->parser, 8, true))));
    if (a->type->kind == TYPE_OTHER)
        return expr_pure(l, op >= OP_LT ? type_bool(l->parser) : a->type, (Expr *[]){a, b}, 2);
    return expr_binary(l, op, a, b);
}

static bool operator_of(enum CXBinaryOperatorKind kind, Operator *op)
{
    static const struct {
        enum CXBinaryOperatorKind plain, assigning;
        Operator op;
    } table[] = {
        {CXBinaryOperator_Add, CXBinaryOperator_AddAssign, OP_ADD},
        {CXBinaryOperator_Sub, CXBinaryOperator_SubAssign, OP_SUB},
        {CXBinaryOperator_Mul, CXBinaryOperator_MulAssign, OP_MUL},
        {CXBinaryOperator_Div, CXBinaryOperator_DivAssign, OP_DIV},
        {CXBinaryOperator_Rem, CXBinaryOperator_RemAssign, OP_REM},
        {CXBinaryOperator_Shl, CXBinaryOperator_ShlAssign, OP_SHL},
        {CXBinaryOperator_Shr, CXBinaryOperator_ShrAssign, OP_SHR},
        {CXBinaryOperator_And, CXBinaryOperator_AndAssign, OP_BIT_AND},
        {CXBinaryOperator_Or, CXBinaryOperator_OrAssign, OP_BIT_OR},
        {CXBinaryOperator_Xor, CXBinaryOperator_XorAssign, OP_BIT_XOR},
        {CXBinaryOperator_LT, CXBinaryOperator_LT, OP_LT},
        {CXBinaryOperator_LE, CXBinaryOperator_LE, OP_LE},
        {CXBinaryOperator_GT, CXBinaryOperator_GT, OP_GT},
        {CXBinaryOperator_GE, CXBinaryOperator_GE, OP_GE},
        {CXBinaryOperator_EQ, CXBinaryOperator_EQ, OP_EQ},
        {CXBinaryOperator_NE, CXBinaryOperator_NE, OP_NE},
    };
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (table[i].plain == kind || table[i].assigning == kind) {
            *op = table[i].op;
            return true;
        }
    return false;
}

static Place unsupported_operator(Lowering *l, Node *node)
{
    refuse_node(l, node, "an operator is not modelled");
    return place_unknown(l, node_type(l->parser, node));
}

/* Writes the value. The result can be read without a second access. */
static Place write_through(Lowering *l, Node *node, Place target, Expr *value, Stmt **written)
{
    const Span span = operand_span(l->parser, node);
    value = expr_convert(l, value, target.type);
    if (l->unused != node && target.kind == PLACE_MEMORY && !expr_is_constant(value))
        value = emit_temporary(l, value, span);
    Stmt *stmt = place_write(l, target, value, span);
    if (written)
        *written = stmt;
    target.known = value;
    return target;
}

static Place lower_increment(Lowering *l, Node *node, Operator op, bool is_postfix)
{
    const Place target = lower_place(l, node->children.items[0]);
    Expr *old = place_read(l, target);
    const bool keeps_old = is_postfix && l->unused != node;
    if (keeps_old && target.kind != PLACE_MEMORY)
        old = emit_temporary(l, old, operand_span(l->parser, node));
    Expr *one = expr_integer(l, type_integer(l->parser, 4, true), 1);
    Expr *value = arithmetic(l, op, expr_convert(l, old, promoted(l, old->type)), one);
    const Place result = write_through(l, node, target, value, NULL);
    return keeps_old ? place_of_value(old) : result;
}

static Place lower_negation(Lowering *l, Node *node, Expr *value)
{
    if (value->kind != EXPR_LITERAL)
        return place_of_value(expr_unary(l, OP_NEGATE, value));
    /* The sign bit is set, even for -0.0f. */
    Expr *literal = expr_literal(l, value->type, false);
    const Span span = node_span(l->parser, node);
    literal->text = span.exact ? string_format(l->arena, "(%s)", span_text(l->arena, span)) : NULL;
    return place_of_value(literal);
}

Place lower_unary(Lowering *l, Node *node)
{
    Node *operand = node_child(node, 0);
    if (!operand)
        return unsupported_operator(l, node);
    const enum CXUnaryOperatorKind kind = clang_getCursorUnaryOperatorKind(node->cursor);
    switch (kind) {
    case CXUnaryOperator_PostInc:
    case CXUnaryOperator_PreInc:
        return lower_increment(l, node, OP_ADD, kind == CXUnaryOperator_PostInc);
    case CXUnaryOperator_PostDec:
    case CXUnaryOperator_PreDec:
        return lower_increment(l, node, OP_SUB, kind == CXUnaryOperator_PostDec);
    case CXUnaryOperator_AddrOf:
        return place_of_value(expr_convert(l, place_address(l, lower_place(l, operand)), node_type(l->parser, node)));
    case CXUnaryOperator_Deref:
        return lower_object(l, operand);
    case CXUnaryOperator_Plus:
        return place_of_value(lower_value(l, operand));
    case CXUnaryOperator_Extension:
        return lower(l, operand);
    case CXUnaryOperator_Minus:
        return lower_negation(l, node, lower_value(l, operand));
    case CXUnaryOperator_Not:
        return place_of_value(expr_unary(l, OP_BIT_NOT, lower_value(l, operand)));
    case CXUnaryOperator_LNot:
        return place_of_value(expr_unary(l, OP_NOT, lower_as(l, operand, type_bool(l->parser))));
    default:
        return unsupported_operator(l, node);
    }
}

/* An operand that is evaluated only sometimes: its pieces, and its value after them. */
typedef struct {
    Stmt *pieces;
    Expr *value;
} Alternative;

static Alternative lower_alternative(Lowering *l, Node *node, const Type *type, bool as_place)
{
    Alternative alternative = {.pieces = stmt_new(l, STMT_BLOCK, node_span(l->parser, node))};
    Stmt *outer = redirect(l, alternative.pieces);
    if (type->kind == TYPE_VOID)
        lower_effects(l, node);
    else if (as_place)
        alternative.value = expr_convert(l, place_address(l, lower_place(l, node)), type);
    else
        alternative.value = lower_as(l, node, type);
    redirect(l, outer);
    return alternative;
}

static Place emit_choice(Lowering *l, Node *node, Expr *condition, Alternative chosen, Alternative other)
{
    Stmt *branch = emit(l, STMT_IF, node_span(l->parser, node));
    branch->condition = condition;
    branch->body = chosen.pieces;
    branch->otherwise = other.pieces;
    if (!chosen.value)
        return place_void(l);
    Variable *result = variable_new(l, NULL, chosen.value->type);
    Stmt *outer = redirect(l, chosen.pieces);
    emit_assign(l, result, chosen.value, chosen.pieces->span);
    redirect(l, other.pieces);
    emit_assign(l, result, other.value, other.pieces->span);
    redirect(l, outer);
    return place_of_value(expr_variable(l, result));
}

static Place lower_logical(Lowering *l, Node *node, Operator op)
{
    const Type *type = type_bool(l->parser);
    Expr *left = lower_as(l, node->children.items[0], type);
    const Alternative right = lower_alternative(l, node->children.items[1], type, false);
    if (!right.pieces->children.count)
        return place_of_value(expr_binary(l, op, left, right.value));
    const Alternative decided = {stmt_new(l, STMT_BLOCK, (Span){0}), expr_integer(l, type, op == OP_OR)};
    return op == OP_AND ? emit_choice(l, node, left, right, decided) : emit_choice(l, node, left, decided, right);
}

Place lower_conditional(Lowering *l, Node *node, bool as_place)
{
    if (node->children.count != 3)
        return unsupported_operator(l, node);
    const Type *type = node_type(l->parser, node);
    as_place = as_place || type->kind == TYPE_ARRAY;
    if (as_place)
        type = type_pointer_to(l->parser, type);
    Expr *condition = lower_as(l, node->children.items[0], type_bool(l->parser));
    const Alternative chosen = lower_alternative(l, node->children.items[1], type, as_place);
    const Alternative other = lower_alternative(l, node->children.items[2], type, as_place);
    const bool has_pieces = chosen.pieces->children.count || other.pieces->children.count;
    const Place result = has_pieces || !chosen.value
                             ? emit_choice(l, node, condition, chosen, other)
                             : place_of_value(expr_select(l, condition, chosen.value, other.value));
    return as_place ? place_in_memory(result.expr) : result;
}

static void forget_loads(Node *root)
{
    for (Node *node = root; node; node = node_next(root, node))
        node->load = NULL;
}

static bool is_comma(const Node *node)
{
    return node->kind == CXCursor_BinaryOperator &&
           clang_getCursorBinaryOperatorKind(node->cursor) == CXBinaryOperator_Comma;
}

/* The text is to serve as an argument of type bool, perhaps after a `!`. An object's would call other functions. */
static Span condition_span(Lowering *l, Node *condition)
{
    Span span = node_span(l->parser, condition);
    const Node *inner = node_unwrapped(condition);
    span.exact = span.exact && !node_type(l->parser, inner)->has_operators &&
                 !(inner->kind == CXCursor_CallExpr && node_referenced(inner).kind == CXCursor_ConversionFunction);
    return span;
}

static const Operand *describe_operand(Lowering *l, Node *written)
{
    Node *node = node_uncopied(l->parser, written);
    Operand *operand = ARENA_NEW(l->arena, Operand);
    operand->kind = OPERAND_OTHER;
    operand->span = operand_span(l->parser, is_comma(node) ? written : node);
    if (node->load) {
        operand->kind = OPERAND_LOAD;
        operand->load = node->load;
    } else if (node->kind == CXCursor_ConditionalOperator && node->children.count == 3) {
        operand->kind = OPERAND_CHOICE;
        operand->condition = condition_span(l, node->children.items[0]);
        operand->chosen = describe_operand(l, node->children.items[1]);
        operand->other = describe_operand(l, node->children.items[2]);
    }
    return operand;
}

/* The right side is evaluated first, as in C++17. */
Place lower_assignment(Lowering *l, Node *node, Node *target, Node *source)
{
    const bool is_unused = l->unused == node;
    forget_loads(source);
    Expr *value = lower_value(l, source);
    const Operand *operand = describe_operand(l, source);
    const BlockPosition mark = mark_here(l);
    /* `p->operator=(x)` names its target otherwise. */
    const bool is_infix = target && target->parent == node;
    const Place place = is_infix ? lower_place(l, target) : lower_object(l, target);
    Stmt *stmt = NULL;
    const Place result = write_through(l, node, place, value_at(l, value, mark), &stmt);
    if (stmt && stmt->kind == STMT_STORE && is_unused && is_infix) {
        stmt->access.target_span = node_span(l->parser, target);
        stmt->access.operand = operand;
    }
    return result;
}

Place lower_compound_assignment(Lowering *l, Node *node)
{
    Operator op;
    if (node->children.count != 2 || !operator_of(clang_getCursorBinaryOperatorKind(node->cursor), &op))
        return unsupported_operator(l, node);
    Expr *right = lower_value(l, node->children.items[1]);
    const BlockPosition mark = mark_here(l);
    const Place target = lower_place(l, node->children.items[0]);
    right = value_at(l, right, mark);
    Expr *left = place_read(l, target);
    /* clang has converted the right side to the type that the operation is done in. */
    if (left->type->kind != TYPE_POINTER)
        left = expr_convert(l, left, op == OP_SHL || op == OP_SHR ? promoted(l, left->type) : right->type);
    return write_through(l, node, target, arithmetic(l, op, left, right), NULL);
}

static Place lower_comma(Lowering *l, Node *node)
{
    lower_effects(l, node->children.items[0]);
    if (l->unused != node)
        return lower(l, node->children.items[1]);
    lower_effects(l, node->children.items[1]);
    return place_void(l);
}

Place lower_binary(Lowering *l, Node *node)
{
    const enum CXBinaryOperatorKind kind = clang_getCursorBinaryOperatorKind(node->cursor);
    if (node->children.count != 2)
        return unsupported_operator(l, node);
    if (kind == CXBinaryOperator_Assign)
        return lower_assignment(l, node, node->children.items[0], node->children.items[1]);
    if (kind == CXBinaryOperator_Comma)
        return lower_comma(l, node);
    if (kind == CXBinaryOperator_LAnd || kind == CXBinaryOperator_LOr)
        return lower_logical(l, node, kind == CXBinaryOperator_LAnd ? OP_AND : OP_OR);
    Operator op;
    if (!operator_of(kind, &op))
        return unsupported_operator(l, node);
    const Exprs operands = lower_values(l, node->children);
    return place_of_value(
        expr_convert(l, arithmetic(l, op, operands.items[0], operands.items[1]), node_type(l->parser, node)));
}
