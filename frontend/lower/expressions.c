#include "frontend/lower/expressions.h"

#include "frontend/lower/build.h"
#include "frontend/lower/calls.h"
#include "frontend/lower/constants.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/lambdas.h"
#include "frontend/lower/macro_constants.h"
#include "frontend/lower/objects.h"
#include "frontend/lower/operators.h"
#include "frontend/lower/places.h"
#include "frontend/lower/statements.h"
#include "frontend/lower/template_constants.h"
#include "frontend/lower/types.h"
#include "frontend/lower/variables.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"

#include <string.h>

static Place unsupported(Lowering *l, Node *node)
{
    const char *kind = take_string(l->parser->scratch, clang_getCursorKindSpelling(node->kind));
    refuse_node(l, node, string_format(l->arena, "an expression is not modelled (%s)", kind));
    return place_unknown(l, node_type(l->parser, node));
}

static const char *exact_text(Lowering *l, Node *node)
{
    const Span span = node_span(l->parser, node);
    return span.exact ? span_text(l->arena, span) : NULL;
}

static Place lower_floating_literal(Lowering *l, Node *node)
{
    CXEvalResult result = clang_Cursor_Evaluate(node->cursor);
    const bool is_zero =
        result && clang_EvalResult_getKind(result) == CXEval_Float && clang_EvalResult_getAsDouble(result) == 0;
    if (result)
        clang_EvalResult_dispose(result);
    /* Another build may give a macro another value, and no test of a floating-point macro is made. */
    Expr *literal = expr_literal(l, node_type(l->parser, node), is_zero && !comes_from_users_macro(l, node));
    literal->text = exact_text(l, node);
    return place_of_value(literal);
}

static Place lower_string(Lowering *l, Node *node)
{
    Variable *text = variable_new(l, NULL, node_type(l->parser, node));
    text->storage = STORAGE_CONSTANT;
    return place_in_memory(place_address(l, place_of_register(text)));
}

static Place lower_evaluated(Lowering *l, Node *node)
{
    Expr *constant = lower_constant(l, node);
    return constant ? place_of_value(constant) : unsupported(l, node);
}

static Place lower_name(Lowering *l, Node *node)
{
    const CXCursor declaration = node_referenced(node);
    if (declaration.kind == CXCursor_VarDecl || declaration.kind == CXCursor_ParmDecl ||
        cursor_is_variable_instance(declaration) ||
        (declaration.kind == CXCursor_UnexposedDecl && binding_of(l, declaration)))
        return lower_variable_use(l, node, declaration);
    if (cursor_is_function(declaration))
        return place_of_value(expr_pure(l, node_type(l->parser, node), NULL, 0));
    Expr *constant = lower_constant(l, node);
    if (constant)
        return place_of_value(constant);
    /* A template parameter that is not an integer holds its argument. */
    Node *argument = node_last_child(node);
    return argument && !*node_name(l->parser, node) ? lower(l, argument) : unsupported(l, node);
}

static Place lower_this(Lowering *l, Node *node)
{
    if (l->frame->self)
        return *l->frame->self;
    refuse_node(l, node, "'this' is used where its object is not known");
    return place_void(l);
}

Place lower_object(Lowering *l, Node *node)
{
    if (!node || node_unwrapped(node)->kind == CXCursor_CXXThisExpr)
        return lower_this(l, node);
    const CXType type = clang_getCanonicalType(clang_getCursorType(node->cursor));
    if (node_type(l->parser, node)->kind != TYPE_POINTER)
        return lower_place(l, node);
    Place object = place_in_memory(lower_value(l, node));
    object.is_volatile = clang_isVolatileQualifiedType(type.kind == CXType_Pointer ? clang_getPointeeType(type) : type);
    return object;
}

static Place lower_member(Lowering *l, Node *node)
{
    const CXCursor member = node_referenced(node);
    Node *base = node_child(node, 0);
    while (base && !clang_isExpression(base->kind))
        base = base->sibling;
    if (member.kind != CXCursor_FieldDecl) {
        if (base)
            lower_effects(l, base);
        return lower_name(l, node);
    }
    Place field = place_field(l, lower_object(l, base), member);
    field.node = NULL;
    return is_reference_type(clang_getCursorType(member)) ? place_in_memory(place_read(l, field)) : field;
}

static Place vector_lane(Lowering *l, Node *vector, Node *index, int64_t lane)
{
    Place whole = lower_place(l, vector);
    whole.is_vector_lane = true;
    const Type *type = whole.type->element;
    if (!index)
        return place_member(l, whole, string_format(l->arena, "s%llx", (long long)lane), lane * type->size, type);
    Expr *offset = lower_value(l, index);
    if (whole.kind == PLACE_VALUE)
        return place_of_value(expr_pure(l, type, (Expr *[]){whole.expr, offset}, 2));
    Expr *first = expr_convert(l, place_address(l, whole), type_pointer_to(l->parser, type));
    Place place = place_in_memory(expr_index(l, first, offset));
    place.is_volatile = whole.is_volatile;
    place.is_vector_lane = true;
    return place;
}

/* The lane that `v.y` or `v.s5` names; -1 for any other expression. */
static int64_t named_lane(Lowering *l, Node *node)
{
    size_t after;
    const File *file = location_spelling(l->parser, clang_getRangeEnd(clang_getCursorExtent(node->cursor)), &after);
    if (!file || after < 2 || !token_is(token_at(&file->tokens, after - 2), ".") ||
        (node->last_use && node->last_use != node->first_use))
        return -1;
    const char *name = token_at(&file->tokens, after - 1)->text;
    const bool is_numbered = strlen(name) == 2 && name[0] == 's';
    const char *const lanes[] = {is_numbered ? "0123456789abcdef" : "xyzw", is_numbered ? "" : "rgba"};
    for (size_t i = 0; i < COUNT_OF(lanes) && (is_numbered || strlen(name) == 1); i++)
        if (strchr(lanes[i], name[is_numbered]))
            return strchr(lanes[i], name[is_numbered]) - lanes[i];
    return -1;
}

static Place lower_subscript(Lowering *l, Node *node)
{
    if (node->children.count == 2 && node_type(l->parser, node_child(node, 0))->kind == TYPE_VECTOR)
        return vector_lane(l, node_child(node, 0), node_child(node, 1), 0);
    const Exprs operands = lower_values(l, node->children);
    if (operands.count != 2)
        return unsupported(l, node);
    const size_t pointer = operands.items[0]->type->kind == TYPE_POINTER ? 0 : 1;
    if (operands.items[pointer]->type->kind != TYPE_POINTER)
        return unsupported(l, node);
    return place_in_memory(expr_index(l, operands.items[pointer], operands.items[1 - pointer]));
}

/* Between pointers to a class and to its base, the address may move. */
static Expr *convert_pointer(Lowering *l, Node *node, Expr *pointer, const Type *type)
{
    const Type *from = pointer->type->element, *to = type->element;
    if (from->kind != TYPE_RECORD || to->kind != TYPE_RECORD || node->kind == CXCursor_CXXReinterpretCastExpr)
        return pointer;
    if (record_base_offset(l->parser, to, from) > 0)
        refuse_node(l, node, "a cast to a derived class is not modelled");
    if (record_base_offset(l->parser, from, to) > 0)
        return place_as_base(l, place_in_memory(pointer), to).expr;
    return pointer;
}

bool has_written_value(Lowering *l, Node *node)
{
    const Node *written = node_unwrapped(node);
    const Type *from = node_type(l->parser, written)->element, *to = node_type(l->parser, node)->element;
    const bool finds_base = from && to && from != to && from->kind == TYPE_RECORD && to->kind == TYPE_RECORD &&
                            record_base_offset(l->parser, from, to) >= 0;
    return !finds_base && written->kind != CXCursor_InitListExpr &&
           !(written->kind == CXCursor_CallExpr && node_referenced(written).kind == CXCursor_ConversionFunction);
}

static Expr *read_for_conversion(Lowering *l, Node *node, Place operand, const Type *type)
{
    if (operand.type->kind == TYPE_ARRAY)
        return place_decay(l, operand);
    Expr *value = place_read(l, operand);
    return value->type->kind == TYPE_POINTER && type->kind == TYPE_POINTER ? convert_pointer(l, node, value, type)
                                                                           : value;
}

static Place convert_implicitly(Lowering *l, Node *node, Place operand)
{
    const Type *type = node_type(l->parser, node);
    if (type == operand.type || type->kind == TYPE_VOID)
        return operand;
    if (type->kind == TYPE_RECORD && operand.type->kind == TYPE_RECORD)
        return place_as_base(l, operand, type);
    Expr *value = read_for_conversion(l, node, operand, type);
    /* A const array decays to a pointer to const, which needs no cast of its own. */
    if (value->kind == EXPR_DECAY && type->kind == TYPE_POINTER && value->type->element == type->element &&
        operand.type->kind == TYPE_ARRAY)
        value->type = type;
    return place_of_value(expr_convert(l, value, type));
}

/* The type as it stands between the brackets of a cast. */
static const char *written_type(Lowering *l, Node *node, Node *operand)
{
    const Span span = node_span(l->parser, node);
    if (!span.exact || node->first_use || node_locate(l->parser, operand)->file != node->file)
        return NULL;
    const Tokens *tokens = &node->file->tokens;
    size_t first = file_token_index(l->parser, node->file, node->begin);
    size_t end = file_token_index(l->parser, node->file, operand->begin);
    if (node->kind == CXCursor_CStyleCastExpr)
        first++, end--;
    else if (node->kind != CXCursor_CXXFunctionalCastExpr)
        first += 2, end -= 2;
    else if (operand->kind != CXCursor_InitListExpr)
        end--;
    if (first >= end || end >= tokens->count || !token_in(&tokens->items[end], ") > ( {"))
        return NULL;
    return span_text(l->arena,
                     file_span(l->parser, node->file, tokens->items[first].begin, tokens->items[end - 1].end, true));
}

static Expr *explicit_cast(Lowering *l, Node *node, Expr *value, const Type *type, const char *text)
{
    Expr *cast = expr_new(l, EXPR_CAST, type);
    cast->a = value;
    cast->text = text;
    cast->constants = constants_in_type(l, node);
    return cast;
}

static bool spells_reference(Lowering *l, Node *cast)
{
    size_t at;
    const File *file = location_spelling(l->parser, clang_getRangeStart(clang_getCursorExtent(cast->cursor)), &at);
    if (!file || cast->kind == CXCursor_CXXFunctionalCastExpr)
        return false;
    const Tokens *tokens = &file->tokens;
    if (cast->kind == CXCursor_CStyleCastExpr)
        return token_in(token_at(tokens, token_closing(tokens, at) - 1), "& &&");
    for (; at < tokens->count && !(token_in(&tokens->items[at], "> >>") && token_is(token_at(tokens, at + 1), "("));
         at++)
        if (token_nesting(&tokens->items[at]) > 0)
            at = token_closing(tokens, at);
    return token_is(token_at(tokens, at), ">") && token_in(token_at(tokens, at - 1), "& &&");
}

/* A cast to a reference has the referenced type, like a cast to a value. It differs in that nothing reads its
 * operand first. */
static bool casts_to_reference(Node *node, Node *operand, Place place)
{
    if (place.kind == PLACE_VALUE || node->kind == CXCursor_CXXFunctionalCastExpr)
        return false;

    while (operand->kind == CXCursor_ParenExpr && operand->children.count)
        operand = operand->children.items[0];
    return operand->kind != CXCursor_UnexposedExpr;
}

static Place cast_place(Lowering *l, Node *node, Place place, const Type *type)
{
    if (type == place.type)
        return place;
    if (type->kind == TYPE_RECORD && place.type->kind == TYPE_RECORD && node->kind != CXCursor_CXXReinterpretCastExpr &&
        record_base_offset(l->parser, place.type, type) >= 0)
        return place_as_base(l, place, type);
    const Type *pointer = type_pointer_to(l->parser, type);
    Expr *address = convert_pointer(l, node, place_address(l, place), pointer);
    return place_in_memory(explicit_cast(l, node, address, pointer, NULL));
}

/* The conversion that a cast asks for is done by a node beneath it, which is skipped to keep one cast of the two. */
static Node *operand_of_cast(Lowering *l, Node *operand, const Type *type)
{
    if (operand->kind != CXCursor_UnexposedExpr || !node_is_wrapper(operand) || node_type(l->parser, operand) != type)
        return operand;
    Node *inner = operand->children.items[0];
    const Type *from = node_type(l->parser, inner);
    return from != type && type_is_scalar(from) && type_is_scalar(type) ? inner : operand;
}

static Place lower_cast(Lowering *l, Node *node)
{
    Node *operand = node_last_child(node);
    const Type *type = node_type(l->parser, node);
    if (!operand || !clang_isExpression(operand->kind))
        return unsupported(l, node);
    if (type->kind == TYPE_VOID) {
        lower_effects(l, operand);
        return place_void(l);
    }
    const char *text = written_type(l, node, operand);
    const bool is_reference = spells_reference(l, node);
    Node *source = is_reference ? operand : operand_of_cast(l, operand, type);
    const Place place = is_reference ? lower_place(l, source) : lower(l, source);
    if (is_reference || casts_to_reference(node, operand, place)) {
        Place result = cast_place(l, node, place, type);
        result.node = NULL;
        return result;
    }
    if (type->kind == TYPE_RECORD)
        return place;
    Expr *value = read_for_conversion(l, node, place, type);
    /* A type that another build may change rounds any constant but zero in its own way. The gate fixes the
     * template arguments of a kernel that has helpers. */
    const ConstantSet fixed = l->frame->call ? constants_of_template(l) : 0;
    const bool folds = type->kind == TYPE_FLOAT && expr_is_constant(value) &&
                       !(value->kind == EXPR_CAST && value->constants) &&
                       (expr_is_zero(value) || !(constants_in_type(l, node) & ~fixed));
    if (type->kind != TYPE_BOOL && !folds)
        return place_of_value(explicit_cast(l, node, value, type, text));
    Expr *converted = expr_convert(l, value, type);
    /* `float(0.1)` is a float in every build, whatever it is assigned to. */
    if (folds && converted != value && !constants_in_type(l, node))
        converted->is_implicit = false;
    return place_of_value(converted);
}

static Place lower_unexposed(Lowering *l, Node *node)
{
    const Type *type = node_type(l->parser, node);
    if (node_is_wrapper(node))
        return convert_implicitly(l, node, lower(l, node->children.items[0]));
    Node *only = node->children.count == 1 ? node->children.items[0] : NULL;
    const Type *inner = only ? node_type(l->parser, only) : type;
    if (only && inner->kind == TYPE_VECTOR && inner->element == type && named_lane(l, node) >= 0)
        return vector_lane(l, only, NULL, named_lane(l, node));
    if (type->kind == TYPE_ARRAY && node_child_of_kind(node, CXCursor_StringLiteral))
        return lower_string(l, node);
    const Node *last = node_last_child(node);
    if (last && clang_isExpression(last->kind) && !token_is(node_token(l->parser, node, 0), "noexcept"))
        return unsupported(l, node);
    if (type_is_integral(type) && node_locate(l->parser, node)->file)
        return lower_evaluated(l, node);
    /* `T()` of a scalar type. */
    const bool is_empty_call = node_span(l->parser, node).file && type_is_scalar(type);
    return is_empty_call && !token_in(node_token(l->parser, node, 0), "__builtin_FILE __builtin_FUNCTION")
               ? place_of_value(expr_zero(l, type))
               : unsupported(l, node);
}

/* GNU's `({ statements; value; })`. */
static Place lower_statement_expression(Lowering *l, Node *node)
{
    if (node_type(l->parser, node)->kind != TYPE_VOID || node->children.count != 1)
        return unsupported(l, node);
    Stmt *body = lower_statement(l, node->children.items[0]);
    VEC_PUSH(l->arena, l->block->children, body);
    return place_void(l);
}

static Place lower_by_kind(Lowering *l, Node *node)
{
    switch (node->kind) {
    case CXCursor_IntegerLiteral:
    case CXCursor_CharacterLiteral:
    case CXCursor_CXXBoolLiteralExpr:
    case CXCursor_UnaryExpr:
    case CXCursor_SizeOfPackExpr:
    case CXCursor_ConceptSpecializationExpr:
    case CXCursor_RequiresExpr:
        return lower_evaluated(l, node);
    case CXCursor_FloatingLiteral:
        return lower_floating_literal(l, node);
    case CXCursor_StringLiteral:
        return lower_string(l, node);
    case CXCursor_CXXNullPtrLiteralExpr:
    case CXCursor_GNUNullExpr:
        return place_of_value(expr_zero(l, node_type(l->parser, node)));
    case CXCursor_DeclRefExpr:
        return lower_name(l, node);
    case CXCursor_MemberRefExpr:
        return lower_member(l, node);
    case CXCursor_CXXThisExpr:
        return place_of_value(place_address(l, lower_this(l, node)));
    case CXCursor_ArraySubscriptExpr:
        return lower_subscript(l, node);
    case CXCursor_ParenExpr:
    case CXCursor_UnexposedExpr:
        return lower_unexposed(l, node);
    case CXCursor_CStyleCastExpr:
    case CXCursor_CXXStaticCastExpr:
    case CXCursor_CXXReinterpretCastExpr:
    case CXCursor_CXXConstCastExpr:
    case CXCursor_CXXFunctionalCastExpr:
        return lower_cast(l, node);
    case CXCursor_UnaryOperator:
        return lower_unary(l, node);
    case CXCursor_BinaryOperator:
        return lower_binary(l, node);
    case CXCursor_CompoundAssignOperator:
        return lower_compound_assignment(l, node);
    case CXCursor_ConditionalOperator:
        return lower_conditional(l, node, false);
    case CXCursor_CallExpr:
        return lower_call_expression(l, node);
    case CXCursor_InitListExpr:
        return lower_temporary(l, node);
    case CXCursor_CompoundLiteralExpr:
        return node->children.count ? lower(l, node_last_child(node)) : unsupported(l, node);
    case CXCursor_LambdaExpr:
        return lower_lambda(l, node);
    case CXCursor_StmtExpr:
        return lower_statement_expression(l, node);
    default:
        return unsupported(l, node);
    }
}

/* A typedef can lower a type's alignment, which the canonical type forgets. */
static void apply_qualifiers(Place *place, CXType type)
{
    place->is_volatile = place->is_volatile || clang_isVolatileQualifiedType(clang_getCanonicalType(type));
    const long long alignment = place->type->size ? clang_Type_getAlignOf(type) : 0;
    if (alignment > 0 && alignment < place->type->alignment && (!place->alignment || alignment < place->alignment))
        place->alignment = alignment;
}

Place lower(Lowering *l, Node *node)
{
    if (!enter(l, node))
        return place_unknown(l, node_type(l->parser, node));
    const CXType type = clang_getCursorType(node->cursor);
    if (type.kind == CXType_Dependent)
        refuse(l, KERNEL_HAS_ERRORS, node_span(l->parser, node), "clang could not work out an expression");
    Expr *constant = lower_macro_constant(l, node);
    Place place = constant ? place_of_value(constant) : lower_by_kind(l, node);
    if (!place.node || !node_is_wrapper(node))
        place.node = node;
    if (place.kind == PLACE_MEMORY)
        apply_qualifiers(&place, type);
    leave(l);
    return place;
}

/* Whether a conditional's arm is an lvalue that nothing has read. */
static bool is_lvalue_arm(Node *node)
{
    while (node->kind == CXCursor_ParenExpr && node->children.count)
        node = node->children.items[0];
    const CXCursor referenced = node_referenced(node);
    switch (node->kind) {
    case CXCursor_DeclRefExpr:
    case CXCursor_MemberRefExpr:
        return referenced.kind == CXCursor_VarDecl || referenced.kind == CXCursor_ParmDecl ||
               referenced.kind == CXCursor_FieldDecl;
    case CXCursor_UnaryOperator:
        return clang_getCursorUnaryOperatorKind(node->cursor) == CXUnaryOperator_Deref;
    case CXCursor_CallExpr:
        return is_reference_type(clang_getCursorResultType(referenced));
    case CXCursor_ConditionalOperator:
        return node->children.count == 3 && (is_lvalue_arm(node_child(node, 1)) || is_lvalue_arm(node_child(node, 2)));
    default:
        return node->kind == CXCursor_ArraySubscriptExpr;
    }
}

Place lower_place(Lowering *l, Node *node)
{
    Node *inner = node_unwrapped(node);
    if (inner->kind == CXCursor_ConditionalOperator && is_lvalue_arm(inner) &&
        node_type(l->parser, inner) == node_type(l->parser, node)) {
        Place place = lower_conditional(l, inner, true);
        apply_qualifiers(&place, clang_getCursorType(inner->cursor));
        return place;
    }
    Place place = lower(l, node);
    place.known = NULL;
    return place;
}

Expr *lower_value(Lowering *l, Node *node)
{
    return place_read(l, lower(l, node));
}

Expr *lower_as(Lowering *l, Node *node, const Type *type)
{
    const Place place = lower(l, node);
    const bool decays = place.type->kind == TYPE_ARRAY && type->kind != TYPE_ARRAY;
    return expr_convert(l, decays ? place_decay(l, place) : place_read(l, place), type);
}

void lower_effects(Lowering *l, Node *node)
{
    const Node *outer = l->unused;
    l->unused = node_unwrapped(node);
    const Place place = lower(l, node);
    /* Naming a volatile object reads it. */
    if (place.is_volatile && !place.known && type_is_scalar(place.type))
        place_read(l, place);
    l->unused = outer;
}

Exprs lower_values(Lowering *l, Nodes nodes)
{
    Exprs values = {0};
    BlockPosition *marks = ARENA_ARRAY(l->parser->scratch, BlockPosition, nodes.count + 1);
    VEC_FOR (node, nodes) {
        Expr *value = lower_value(l, node);
        marks[values.count] = mark_here(l);
        VEC_PUSH(l->parser->scratch, values, value);
    }
    for (size_t i = values.count; i-- > 0;)
        values.items[i] = value_at(l, values.items[i], marks[i]);
    return values;
}
