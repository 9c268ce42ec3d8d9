#include "rewriter/code/expression.h"

#include "core/support/text.h"
#include "transforms/ranges/range.h"

#include <assert.h>
#include <string.h>

enum { ANY, CONDITIONAL, LOGICAL_OR, LOGICAL_AND, BITWISE, COMPARISON, SHIFT, SUM, PRODUCT, PREFIX, POSTFIX };

typedef struct {
    const Code *code;
    int precedence;
} Printed;

#define PRINTED(precedence, ...) ((Printed){code_format(p->arena, __VA_ARGS__), (precedence)})

static Printed value(const Printer *p, const Term *term);
static Printed object(const Printer *p, const Term *pointer);

static const Code *enclosed(const Printer *p, Printed printed, int least)
{
    return printed.precedence >= least ? printed.code : code_format(p->arena, "(%c)", printed.code);
}

static const Code *operand(const Printer *p, const Term *term, int least)
{
    return enclosed(p, value(p, term), least);
}

/* The source's text comes ready for use as an operand. Without its parentheses it is good only where any is. */
static Printed constant(const Printer *p, const Term *term)
{
    if (!term->text)
        return (Printed){code_number(p->arena, term->value, NUMBER_INT, term->constants),
                         term->value < 0 ? SUM : POSTFIX};
    const char *text = term->text;
    size_t end = 0;
    for (int depth = 0; text[end] && (depth += (text[end] == '(') - (text[end] == ')'));)
        end++;
    if (text[0] == '(' && text[end] && !text[end + 1] && !strchr(text, ','))
        return PRINTED(CONDITIONAL, "%s", string_slice(p->arena, text + 1, end - 1));
    return PRINTED(text[0] == '-' ? PREFIX : POSTFIX, "%s", text);
}

static Printed cast(const Printer *p, const Term *term)
{
    const char *name = string_equal(term->type->spelling, "unsigned int") ? "unsigned" : term->type->spelling;
    if (term->text || term->type->kind == TYPE_POINTER)
        name = term->text ? term->text : string_format(p->arena, "%s *", term->type->element->spelling);
    else if (!strchr(name, ' '))
        return PRINTED(POSTFIX, "%s(%c)", name, operand(p, term->a, ANY));
    return PRINTED(PREFIX, "(%s)%c", name, operand(p, term->a, PREFIX));
}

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

static Printed binary(const Printer *p, const Term *term)
{
    if (term->op == OP_MIN || term->op == OP_MAX)
        return PRINTED(POSTFIX, "%s(%c, %c)", term->text, operand(p, term->a, ANY), operand(p, term->b, ANY));
    /* Where compilers warn about mixed operators, use parentheses. */
    const int precedence = precedence_of(term->op);
    const bool is_arithmetic = precedence >= SUM;
    const bool chains = precedence == BITWISE && term->a->kind == TERM_BINARY && term->a->op == term->op;
    const int least = is_arithmetic || precedence == LOGICAL_AND ? precedence
                      : precedence == COMPARISON                 ? SUM
                      : precedence == LOGICAL_OR                 ? COMPARISON
                                                                 : PREFIX;
    const Code *left = operand(p, term->a, chains ? BITWISE : least);
    return PRINTED(precedence, "%c %s %c", left, operator_spelling(term->op),
                   operand(p, term->b, is_arithmetic ? precedence + 1 : least));
}

/* p + i + j reads better than &(&p[i])[j]. */
static Printed pointer_sum(const Printer *p, const Term *pointer)
{
    if (pointer->kind != TERM_INDEX)
        return value(p, pointer);
    const Term *offset = pointer->b;
    const bool subtracts = offset->kind == TERM_UNARY && offset->op == OP_NEGATE && offset->type->is_signed;
    return PRINTED(SUM, "%c %s %c", enclosed(p, pointer_sum(p, pointer->a), SUM), subtracts ? "-" : "+",
                   operand(p, subtracts ? offset->a : offset, PRODUCT));
}

static Printed object(const Printer *p, const Term *pointer)
{
    switch (pointer->kind) {
    case TERM_ADDRESS:
        return PRINTED(POSTFIX, "%n", pointer->text);
    case TERM_DECAY:
        return PRINTED(POSTFIX, "%c[0]", enclosed(p, object(p, pointer->a), POSTFIX));
    case TERM_INDEX:
        return PRINTED(POSTFIX, "%c[%c]", enclosed(p, pointer_sum(p, pointer->a), POSTFIX),
                       operand(p, pointer->b, ANY));
    case TERM_MEMBER:
        return PRINTED(POSTFIX, "%c.%s", enclosed(p, object(p, pointer->a), POSTFIX), pointer->text);
    default:
        if (pointer->kind == TERM_NAMED && pointer->variable->is_reference)
            return PRINTED(POSTFIX, "%n", pointer->text);
        return PRINTED(PREFIX, "*%c", operand(p, pointer, PREFIX));
    }
}

static Printed address(const Printer *p, const Term *pointer)
{
    return (Printed){print_address(p, pointer->type->element, enclosed(p, object(p, pointer), PREFIX)), PREFIX};
}

static Printed runtime_call(const Printer *p, const Term *call)
{
    const Code *arguments = NULL;
    for (const Term *const *at = (const Term *const[]){call->a, call->b, NULL}; *at; at++)
        code_add(p->arena, &arguments, arguments ? ", %c" : "%c", operand(p, *at, ANY));
    const Code *name = code_new(p->arena, (Code){.kind = CODE_RUNTIME, .text = call->text, .value = true});
    return PRINTED(POSTFIX, "%c(%c)", name, arguments);
}

static Printed value(const Printer *p, const Term *term)
{
    switch (term->kind) {
    case TERM_NAMED:
        if (is_range(term))
            return PRINTED(POSTFIX, "%n", p->name_range(p->context, term));
        return term->variable->is_reference ? address(p, term) : PRINTED(POSTFIX, "%n", term->text);
    case TERM_PARAMETER:
        return PRINTED(POSTFIX, "%n", term->variable->name);
    case TERM_INTEGER:
    case TERM_LITERAL:
        return constant(p, term);
    case TERM_BUILTIN:
        if (p->launch)
            return PRINTED(POSTFIX, "%n.@grid_size.%s", p->launch,
                           string_slice(p->arena, &"xyz"[term->builtin % 3], 1));
        return PRINTED(POSTFIX, "%s", builtin_spelling(term->builtin));
    case TERM_TILE_ROW:
        return PRINTED(POSTFIX, "%n", p->row);
    case TERM_TILE_COLUMN:
        return PRINTED(POSTFIX, "%n", p->column);
    case TERM_CARRIED:
        return PRINTED(POSTFIX, "%n.@prefetched_trip()", p->pipe);
    case TERM_PURE:
        return runtime_call(p, term);
    case TERM_UNARY:
        return PRINTED(PREFIX, "%s%c", operator_spelling(term->op), operand(p, term->a, POSTFIX));
    case TERM_BINARY:
        return binary(p, term);
    case TERM_SELECT:
        return PRINTED(CONDITIONAL, "%c ? %c : %c", operand(p, term->a, LOGICAL_OR), operand(p, term->b, LOGICAL_OR),
                       operand(p, term->c, LOGICAL_OR));
    case TERM_CAST:
        return cast(p, term);
    case TERM_DECAY:
    case TERM_LOAD:
        return object(p, term->a);
    case TERM_INDEX:
        return term->a->kind == TERM_INDEX ? pointer_sum(p, term) : address(p, term);
    case TERM_EXTRACT:
        return PRINTED(POSTFIX, "%c.%s", operand(p, term->a, POSTFIX), term->text);
    default:
        assert(term->kind == TERM_ADDRESS || term->kind == TERM_MEMBER);
        return address(p, term);
    }
}

const Code *print_value(const Printer *printer, const Term *term)
{
    return value(printer, term).code;
}

const Code *print_condition(const Printer *printer, const Term *term)
{
    return operand(printer, term, LOGICAL_AND);
}

const Code *print_object(const Printer *printer, const Term *pointer)
{
    return object(printer, pointer).code;
}

bool may_overload_address(const Kernel *kernel, const Type *type)
{
    VEC_FOR (constant, kernel->constants)
        if (constant.type == type && type->kind == TYPE_RECORD)
            return true;
    return type->overloads_address;
}

const Code *print_address(const Printer *printer, const Type *type, const Code *object)
{
    const bool may_call = may_overload_address(printer->kernel, type);
    const Code before = {.kind = CODE_CHOICE, .text = "&", .safer = "__builtin_addressof(", .value = may_call};
    const Code after = {.kind = CODE_CHOICE, .text = "", .safer = ")", .value = may_call};
    return code_format(printer->arena, "%c%c%c", code_new(printer->arena, before), object,
                       code_new(printer->arena, after));
}
