#include "rewriter/expressions/print.h"

#include "analysis/values/scope.h"
#include "core/support/text.h"
#include "rewriter/source/names.h"
#include "rewriter/source/placeholders.h"

#include <ctype.h>
#include <string.h>

enum { CONDITIONAL = 1, LOGICAL_OR, LOGICAL_AND, BITWISE, COMPARISON, SHIFT, SUM, PRODUCT, PREFIX, POSTFIX };

typedef struct {
    const char *text;
    int precedence;
} Piece;

static Piece value(Speller *s, const Term *term);
static Piece object(Speller *s, const Term *pointer);

static Piece fail(Speller *s)
{
    s->failed = true;
    return (Piece){"?", POSTFIX};
}

static const char *operand(const Speller *s, Piece piece, int least)
{
    return piece.precedence >= least ? piece.text : string_format(s->subject->arena, "(%s)", piece.text);
}

#define PIECE(precedence, ...) ((Piece){string_format(s->subject->arena, __VA_ARGS__), (precedence)})

static bool is_held(const Speller *s, const Term *term)
{
    return term->kind == TERM_NAMED && value_is_held(s->subject->facts, term, s->at);
}

/* True if another build may give the integer a type that its value does not have. */
static bool may_narrow(const Kernel *kernel, const Term *named)
{
    return named->variable->type->kind == TYPE_INTEGER &&
           free_type_constants(kernel, named->variable->constants & ~named->a->constants);
}

static const Term *resolved(Speller *s, const Term *term)
{
    for (; term->kind == TERM_NAMED && !is_held(s, term); term = term->a)
        s->failed |= !s->row && may_narrow(s->subject->kernel, term);
    return term;
}

/* ---- Names ---- */

/* A macro may be defined between the place where a name was written and the place where it is printed. */
static Piece named(Speller *s, const char *name)
{
    const char *end = name + strlen(name);
    size_t length;
    for (const char *at = name; (length = next_identifier(&at, end)); at += length)
        s->failed |= unit_has_macro(s->subject->unit, string_slice(s->subject->arena, at, length));
    return (Piece){name, POSTFIX};
}

/* A name from outside the function, made to pass over any local one. */
static const char *outer_name(const Speller *s, const char *qualified)
{
    const char *first = string_slice(s->subject->arena, qualified, strcspn(qualified, ":"));
    return *first && name_is_hidden(s->subject->facts, first, s->at)
               ? string_format(s->subject->arena, "::%s", qualified)
               : qualified;
}

static Piece variable_name(Speller *s, const Variable *variable)
{
    if (variable->qualified_name)
        return named(s, outer_name(s, variable->qualified_name));
    const bool is_local = variable->declaration || variable->call || variable->is_kernel_parameter;
    return is_local && variable_is_visible(s->subject->facts, variable, s->at) ? named(s, variable->name) : fail(s);
}

static Piece builtin(Speller *s, Builtin which)
{
    const char *text = builtin_spelling(which);
    const char *name = string_slice(s->subject->arena, text, strcspn(text, "."));
    return name_is_hidden(s->subject->facts, name, s->at) ? fail(s) : (Piece){text, POSTFIX};
}

const char *address_text(Arena *arena, const Type *type, const char *object)
{
    return string_format(arena, type->overloads_address ? "__builtin_addressof(%s)" : "&%s", object);
}

static Piece address(Speller *s, const Term *pointer, Piece object)
{
    return (Piece){address_text(s->subject->arena, pointer->type->element, operand(s, object, PREFIX)), PREFIX};
}

/* ---- Constants and casts ---- */

/* True if the term's own text, from another place in the same function, means the same here. */
static bool can_repeat_text(const Speller *s, const Term *term)
{
    const Kernel *kernel = s->subject->kernel;
    if (!term->text || term->call != s->at->call)
        return false;
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const char *name = kernel->constants.items[i].name, *colon = strrchr(name, ':');
        if (term->constants >> i & 1 && name_is_hidden(s->subject->facts, colon ? colon + 1 : name, s->at))
            return false;
    }
    const char *end = term->text + strlen(term->text);
    const Span body = stmt_function(kernel, s->at)->body_span;
    size_t length;
    for (const char *at = term->text; (length = next_identifier(&at, end)); at += length) {
        const char *name = string_slice(s->subject->arena, at, length);
        if (text_names(term->text, name) && !name_has_one_meaning(s->subject->facts, name, s->at))
            return false;
        /* Integer macros are named constants, which know where they are in force. */
        if (term->kind == TERM_LITERAL && body.file && text_names(span_text(s->subject->arena, body), "undef"))
            return false;
    }
    return true;
}

/* The constant from outside any function that the term's text is a name of; NULL if it is more, or none. */
static const Constant *constant_named_by(const Speller *s, const Term *term)
{
    const Kernel *kernel = s->subject->kernel;
    if (!term->text || strpbrk(term->text, "(<. "))
        return NULL;
    const char *colon = strrchr(term->text, ':'), *last = colon ? colon + 1 : term->text;
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *constant = &kernel->constants.items[i];
        colon = strrchr(constant->name, ':');
        if (term->constants == (ConstantSet)1 << i && !constant->scope && constant->value == term->value &&
            string_equal(colon ? colon + 1 : constant->name, last))
            return constant_is_visible(s->subject->unit, constant, stmt_function(kernel, s->at)) ? constant : NULL;
    }
    return NULL;
}

/* A number, or a vector of them, means the same in any function. */
static bool is_plain_literal(const Term *term)
{
    if (!term->text || term->constants)
        return false;
    const char *start = term->text + (term->text[0] == '-'), *arguments = strchr(start, '(');
    if (term->kind == TERM_LITERAL && string_starts_with(start, "make_") && arguments)
        return !next_identifier(&arguments, arguments + strlen(arguments));
    return (isdigit((unsigned char)*start) || *start == '.') && !strpbrk(start, " (");
}

static Piece converted(Speller *s, const Type *type, Piece piece)
{
    const char *name = string_equal(type->spelling, "unsigned int") ? "unsigned" : type->spelling;
    if (!type_is_builtin(type))
        return fail(s);
    return strchr(name, ' ') ? PIECE(PREFIX, "(%s)%s", name, operand(s, piece, PREFIX))
                             : PIECE(POSTFIX, "%s(%s)", name, piece.text);
}

static Piece constant(Speller *s, const Term *term)
{
    if (can_repeat_text(s, term) || is_plain_literal(term))
        return (Piece){term->text, term->text[0] == '-' ? PREFIX : POSTFIX};
    const Constant *outer = constant_named_by(s, term);
    if (outer)
        return (Piece){outer_name(s, outer->name), POSTFIX};
    if (term->kind == TERM_LITERAL || term->type->kind == TYPE_POINTER || (term->constants && !s->row))
        return fail(s);
    if (term->type->kind == TYPE_BOOL)
        return (Piece){term->value ? "true" : "false", POSTFIX};
    const Piece number = {mark_number(s->subject->arena, term->value, term->constants, true),
                          term->value < 0 ? SUM : POSTFIX};
    return string_equal(term->type->spelling, "int") ? number : converted(s, term->type, number);
}

static Piece cast(Speller *s, const Term *term)
{
    const Piece inner = value(s, term->a);
    const bool adds_qualifiers = term->type->kind == TYPE_POINTER && term->a->type->kind == TYPE_POINTER &&
                                 term->type->element == term->a->type->element;
    /* A cast that changes nothing now may do so outside the gate. */
    const bool may_matter =
        !s->row && (!term->is_implicit || term->type == term->a->type) && term->constants & ~term->a->constants;
    if (!may_matter && (adds_qualifiers || string_equal(term->type->spelling, term->a->type->spelling)))
        return inner;
    if (!term->is_implicit && can_repeat_text(s, term))
        return PIECE(PREFIX, "(%s)%s", term->text, operand(s, inner, PREFIX));
    /* Outside the gate, the type may be another than it is now. */
    if (term->constants & ~term->a->constants && !s->row)
        return fail(s);
    if (term->type->kind == TYPE_POINTER)
        return PIECE(PREFIX, "(%s *)%s", term->type->element->spelling, operand(s, inner, PREFIX));
    return converted(s, term->type, inner);
}

/* The conversion of an enumeration that has operators of its own has to stay. */
static bool is_integer_conversion(const Term *term)
{
    return term->kind == TERM_CAST && term->is_implicit && term->type->kind == TYPE_INTEGER &&
           term->a->type->kind == TYPE_INTEGER && !term->a->type->has_operators;
}

/* True if C++'s usual arithmetic conversions bring `from` and `other` to `to`. */
static bool converts_by_itself(const Type *from, const Type *other, const Type *to)
{
    if (from->size < 4 && to->size == 4 && to->is_signed)
        return other->size < 4 || (other->size == 4 && other->is_signed);
    return other->size == to->size && other->is_signed == to->is_signed && to->size >= 4 &&
           (from->size < to->size || (from->size == to->size && !to->is_signed));
}

/* Leaves out the conversion of one operand where the compiler would make it anyway. */
static void drop_conversion(Speller *s, const Term **a, const Term **b)
{
    *a = resolved(s, *a);
    *b = resolved(s, *b);
    if (is_integer_conversion(*b) && converts_by_itself((*b)->a->type, (*a)->type, (*b)->type))
        *b = (*b)->a;
    else if (is_integer_conversion(*a) && converts_by_itself((*a)->a->type, (*b)->type, (*a)->type))
        *a = (*a)->a;
}

/* ---- Operators ---- */

static int precedence_of(Operator op)
{
    switch (op) {
    case OP_ADD:
    case OP_SUB:
        return SUM;
    case OP_MUL:
    case OP_DIV:
    case OP_REM:
        return PRODUCT;
    case OP_SHL:
    case OP_SHR:
        return SHIFT;
    case OP_AND:
        return LOGICAL_AND;
    case OP_OR:
        return LOGICAL_OR;
    default:
        return op >= OP_LT ? COMPARISON : BITWISE;
    }
}

static Piece binary(Speller *s, const Term *term)
{
    const Term *a = term->a, *b = term->b;
    const int precedence = precedence_of(term->op);
    /* Printed again, floating-point arithmetic might be fused differently. */
    if (term->type->kind == TYPE_FLOAT)
        return fail(s);
    if (term->op == OP_MIN || term->op == OP_MAX)
        return PIECE(POSTFIX,
                     unit_has_macro(s->subject->unit, operator_spelling(term->op)) ? "(::%s)(%s, %s)" : "::%s(%s, %s)",
                     operator_spelling(term->op), value(s, a).text, value(s, b).text);
    if (precedence != SHIFT)
        drop_conversion(s, &a, &b);
    /* Where compilers warn about mixed operators, use parentheses. */
    const bool is_arithmetic = precedence >= SUM;
    const int left = is_arithmetic || precedence == LOGICAL_AND ? precedence
                     : precedence == COMPARISON                 ? SUM
                     : precedence == LOGICAL_OR                 ? COMPARISON
                                                                : PREFIX;
    const int right = is_arithmetic ? precedence + 1 : left;
    return PIECE(precedence, "%s %s %s", operand(s, value(s, a), left), operator_spelling(term->op),
                 operand(s, value(s, b), right));
}

static Piece subscript(Speller *s, const Term *index)
{
    index = resolved(s, index);
    const bool keeps_value = is_integer_conversion(index) && index->type->size > index->a->type->size &&
                             (index->type->is_signed || !index->a->type->is_signed);
    const bool is_coordinate = is_integer_conversion(index) && index->type->size >= index->a->type->size &&
                               (index->a->kind == TERM_TILE_ROW || index->a->kind == TERM_TILE_COLUMN);
    return value(s, keeps_value || is_coordinate ? index->a : index);
}

/* p + i + j reads better than &(&p[i])[j]. */
static Piece pointer_sum(Speller *s, const Term *pointer)
{
    pointer = resolved(s, pointer);
    if (pointer->kind != TERM_INDEX)
        return value(s, pointer);
    const Term *offset = pointer->b;
    const bool subtracts = offset->kind == TERM_UNARY && offset->op == OP_NEGATE && offset->type->is_signed;
    return PIECE(SUM, "%s %c %s", operand(s, pointer_sum(s, pointer->a), SUM), subtracts ? '-' : '+',
                 operand(s, subscript(s, subtracts ? offset->a : offset), PRODUCT));
}

/* A base or an anonymous member has an empty path. It has no text of its own, but its fields are its owner's. */
static Piece field(Speller *s, const Term *term)
{
    const bool is_address = term->kind == TERM_MEMBER;
    const Term *owner = resolved(s, term->a);
    while (owner->kind == term->kind && owner->text && !*owner->text)
        owner = resolved(s, owner->a);
    if (!term->text || !*term->text || (is_address ? owner->type->element : owner->type)->has_private_part)
        return fail(s);
    return PIECE(POSTFIX, "%s.%s", operand(s, is_address ? object(s, owner) : value(s, owner), POSTFIX),
                 named(s, term->text).text);
}

static Piece object(Speller *s, const Term *pointer)
{
    pointer = resolved(s, pointer);
    switch (pointer->kind) {
    case TERM_ADDRESS:
        return variable_name(s, pointer->variable);
    case TERM_DECAY:
        return PIECE(POSTFIX, "%s[0]", operand(s, object(s, pointer->a), POSTFIX));
    case TERM_INDEX:
        return PIECE(POSTFIX, "%s[%s]", operand(s, pointer_sum(s, pointer->a), POSTFIX), subscript(s, pointer->b).text);
    case TERM_MEMBER:
        return field(s, pointer);
    default:
        if (pointer->kind == TERM_NAMED && pointer->variable->is_reference)
            return named(s, pointer->variable->name);
        return PIECE(PREFIX, "*%s", operand(s, value(s, pointer), PREFIX));
    }
}

static Piece value(Speller *s, const Term *term)
{
    term = resolved(s, term);
    switch (term->kind) {
    case TERM_NAMED:
        if (term->text)
            return named(s, string_format(s->subject->arena, "%s.%s", term->variable->name, term->text));
        return term->variable->is_reference ? address(s, term, object(s, term)) : named(s, term->variable->name);
    case TERM_INTEGER:
    case TERM_LITERAL:
        return constant(s, term);
    case TERM_BUILTIN:
        return builtin(s, term->builtin);
    case TERM_TILE_ROW:
        return (Piece){s->row, POSTFIX};
    case TERM_TILE_COLUMN:
        return (Piece){s->column, POSTFIX};
    case TERM_UNARY:
        return PIECE(PREFIX, "%s%s", operator_spelling(term->op), operand(s, value(s, term->a), POSTFIX));
    case TERM_BINARY:
        return binary(s, term);
    case TERM_SELECT:
        return PIECE(CONDITIONAL, "%s ? %s : %s", operand(s, value(s, term->a), LOGICAL_OR),
                     operand(s, value(s, term->b), LOGICAL_OR), operand(s, value(s, term->c), LOGICAL_OR));
    case TERM_CAST:
        return cast(s, term);
    case TERM_DECAY:
        return object(s, term->a);
    case TERM_INDEX:
        if (resolved(s, term->a)->kind == TERM_INDEX)
            return pointer_sum(s, term);
        return address(s, term, object(s, term));
    case TERM_ADDRESS:
    case TERM_MEMBER:
        return address(s, term, object(s, term));
    case TERM_LOAD:
        return VEC_HAS(s->repeatable, term->stmt) || facts_of(s->subject->facts, term->stmt)->loads_fixed
                   ? object(s, term->a)
                   : fail(s);
    case TERM_EXTRACT:
        return field(s, term);
    default:
        return fail(s);
    }
}

/* The text of a constant comes ready for use as an operand. */
static const char *unwrapped(Arena *arena, const char *text)
{
    size_t end = 0;
    for (int depth = 0; text[end] && (depth += (text[end] == '(') - (text[end] == ')'));)
        end++;
    return text[0] == '(' && text[end] && !text[end + 1] && !strchr(text, ',') ? string_slice(arena, text + 1, end - 1)
                                                                               : text;
}

const char *spell_value(Speller *speller, const Term *term)
{
    return unwrapped(speller->subject->arena, value(speller, term).text);
}

const char *spell_object(Speller *speller, const Term *pointer)
{
    return object(speller, pointer).text;
}

const char *spell_all(Speller *speller, Terms conditions)
{
    Text text = {.arena = speller->subject->arena};
    VEC_FOR (condition, conditions)
        text_addf(&text, "%s%s", text.length ? " && " : "",
                  operand(speller, value(speller, condition), conditions.count > 1 ? LOGICAL_AND : CONDITIONAL));
    return text_string(&text);
}
