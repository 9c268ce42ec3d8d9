#include "analysis/values/naming.h"

#include "analysis/values/scope.h"
#include "core/ir/identifiers.h"
#include "core/support/source_tokens.h"
#include "core/support/text.h"

#include <ctype.h>
#include <string.h>

/* Outside the pool, whose terms are the kernel's own. */
static Term *copy_of(const Scope *s, const Term *term)
{
    Term *copy = ARENA_NEW(s->arena, Term);
    *copy = *term;
    return copy;
}

static const Term *with_text(const Scope *s, const Term *term, const char *text)
{
    Term *copy = copy_of(s, term);
    copy->text = text;
    return copy;
}

/* NULL if an operand that the term has cannot be named. */
static Term *with_operands(const Scope *s, const Term *term, const Term *a, const Term *b, const Term *c)
{
    Term *copy = copy_of(s, term);
    copy->a = name_at(s, a);
    copy->b = name_at(s, b);
    copy->c = name_at(s, c);
    return (a && !copy->a) || (b && !copy->b) || (c && !copy->c) ? NULL : copy;
}

/* ---- Variables ---- */

static bool is_held(const Scope *s, const Term *term)
{
    return (!s->is_constant || term->variable->is_constexpr) && value_is_held(s->facts, term, s->at);
}

/* True if another build may give the number a type that its value does not have. */
static bool may_narrow(const Scope *s, const Term *named)
{
    const TypeKind kind = named->variable->type->kind;
    const bool is_zero = named->a->kind == TERM_LITERAL && !named->a->value;
    return !s->is_gated && (kind == TYPE_INTEGER || (kind == TYPE_FLOAT && !is_zero)) &&
           free_type_constants(s->facts->kernel, named->variable->constants & ~named->a->constants);
}

/* Looks through the variables that cannot be used. It stops at one that cannot be left out either. */
static const Term *resolved(const Scope *s, const Term *term)
{
    while (term->kind == TERM_NAMED && !is_held(s, term) && !may_narrow(s, term))
        term = term->a;
    return term;
}

/* A macro may be defined between the place where a name was written and the place where it is printed. */
static const Term *named(const Scope *s, const Term *term, const char *name)
{
    const char *end = name + strlen(name);
    size_t length;
    for (const char *at = name; (length = next_identifier(&at, end)); at += length)
        if (unit_has_macro(s->unit, string_slice(s->arena, at, length)))
            return NULL;
    return with_text(s, term, name);
}

/* A local variable's name means it throughout a function whose body changes no macro. */
static const Term *named_local(const Scope *s, const Term *term, const char *name)
{
    const bool keeps_macros = stmt_function(s->facts->kernel, s->at)->macros == MACROS_KEPT;
    return keeps_macros && !term->variable->qualified_name && !term->text ? with_text(s, term, name)
                                                                          : named(s, term, name);
}

/* A name from outside the function, made to pass over any local one. */
static const char *outer_name(const Scope *s, const char *qualified)
{
    const char *first = string_slice(s->arena, qualified, strcspn(qualified, ":"));
    return *first && name_is_hidden(s->facts, first, s->at) ? string_format(s->arena, "::%s", qualified) : qualified;
}

static const Term *object(const Scope *s, const Term *address)
{
    const Variable *variable = address->variable;
    if (variable->qualified_name)
        return named(s, address, outer_name(s, variable->qualified_name));
    const bool is_local = variable->declaration || variable->call || variable->is_kernel_parameter;
    return is_local && variable_is_visible(s->facts, variable, s->at) ? named_local(s, address, variable->name) : NULL;
}

static const Term *builtin(const Scope *s, const Term *term)
{
    const char *text = builtin_spelling(term->builtin);
    const char *name = string_slice(s->arena, text, strcspn(text, "."));
    return s->is_constant || name_is_hidden(s->facts, name, s->at) ? NULL : with_text(s, term, text);
}

/* A base or an anonymous member has an empty path. It has no text of its own, but its fields are its owner's. */
static const Term *field(const Scope *s, const Term *term)
{
    const Term *owner = resolved(s, term->a);
    while (owner->kind == term->kind && owner->text && !*owner->text)
        owner = resolved(s, owner->a);
    const Type *record = term->kind == TERM_MEMBER ? owner->type->element : owner->type;
    if (!term->text || !*term->text || record->has_private_part || !named(s, term, term->text))
        return NULL;
    return with_operands(s, term, owner, NULL, NULL);
}

/* ---- Constants and casts ---- */

/* True if the term's own text, from another place in the same function, means the same here. */
static bool can_repeat_text(const Scope *s, const Term *term)
{
    const Kernel *kernel = s->facts->kernel;
    if (!term->text || term->call != s->at->call)
        return false;
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const char *name = kernel->constants.items[i].name, *colon = strrchr(name, ':');
        if (term->constants >> i & 1 && !kernel->constants.items[i].local_declaration.file &&
            (name_is_hidden(s->facts, colon ? colon + 1 : name, s->at) ||
             (s->is_at_top && !constant_is_visible(s->unit, &kernel->constants.items[i], kernel->function))))
            return false;
    }
    const char *end = term->text + strlen(term->text);
    size_t length;
    for (const char *at = term->text; (length = next_identifier(&at, end)); at += length) {
        const char *name = string_slice(s->arena, at, length);
        if (text_names(term->text, name) && !name_has_one_meaning(s->facts, name, s->at))
            return false;
        /* Integer macros are named constants, which know where they are in force. */
        if (term->kind == TERM_LITERAL && stmt_function(kernel, s->at)->macros == MACROS_CHANGED)
            return false;
    }
    return true;
}

/* The constant from outside any function that the term's text is a name of; NULL if it is more, or none. */
static const Constant *constant_named_by(const Scope *s, const Term *term)
{
    const Kernel *kernel = s->facts->kernel;
    if (!term->text || strpbrk(term->text, "(<. "))
        return NULL;
    const char *colon = strrchr(term->text, ':'), *last = colon ? colon + 1 : term->text;
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *constant = &kernel->constants.items[i];
        colon = strrchr(constant->name, ':');
        if (term->constants == (ConstantSet)1 << i && !constant->scope && constant->value == term->value &&
            string_equal(colon ? colon + 1 : constant->name, last))
            return constant_is_visible(s->unit, constant, stmt_function(kernel, s->at)) ? constant : NULL;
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

/* `k -= STEP` stays right if the macro is edited to `32 + 16`, and `k - STEP` would not. One that the function itself
 * multiplies or divides by cannot be edited so. */
static const Term *as_operand(const Scope *s, const Term *term)
{
    const Span body = stmt_function(s->facts->kernel, s->at)->body_span;
    if (!term->constants || !body.file || !unit_has_macro(s->unit, term->text))
        return term;
    SPAN_TOKENS (i, body)
        if (source_token_in(body.file, i, term->text) &&
            (source_token_in(body.file, i - 1, "* / %") || source_token_in(body.file, i + 1, "* / %")))
            return term;
    return with_text(s, term, string_format(s->arena, "(%s)", term->text));
}

static const Term *constant(const Scope *s, const Term *term)
{
    if (can_repeat_text(s, term) || is_plain_literal(term))
        return as_operand(s, term);
    const Constant *outer = constant_named_by(s, term);
    if (outer)
        return as_operand(s, with_text(s, term, outer_name(s, outer->name)));
    /* Sizes at the top only choose how many stages fit, and too many for a later constant fail to compile. */
    const ConstantSet may_go_stale = s->is_at_top && s->is_constant ? late_constants(s->facts->kernel) : 0;
    if (term->kind == TERM_LITERAL || !type_is_builtin(term->type) || (term->constants & ~may_go_stale && !s->is_gated))
        return NULL;
    if (term->type->kind == TYPE_BOOL)
        return with_text(s, term, term->value ? "true" : "false");
    const Term *number = with_text(s, term, NULL);
    return string_equal(term->type->spelling, "int")
               ? number
               : copy_of(s, &(Term){.kind = TERM_CAST, .type = term->type, .a = number});
}

static const Term *cast(const Scope *s, const Term *term)
{
    const bool adds_qualifiers = term->type->kind == TYPE_POINTER && term->a->type->kind == TYPE_POINTER &&
                                 term->type->element == term->a->type->element;
    /* For other constants the type may be another, and a cast that changes nothing now may do so. */
    const bool names_type = !term->is_implicit && term->text && term->type->kind == TYPE_INTEGER &&
                            !string_equal(term->text, term->type->spelling) &&
                            integer_type_constants(s->facts->kernel, term->constants);
    const bool type_may_differ = !s->is_gated && (term->constants & ~term->a->constants || names_type);
    const bool operand_may_differ = !s->is_gated && !term->is_implicit && type_is_builtin(term->type) &&
                                    type_constants(s->facts->kernel, term->a->constants);
    const bool may_matter =
        operand_may_differ || (type_may_differ && (!term->is_implicit || term->type == term->a->type));
    if (!may_matter && (adds_qualifiers || string_equal(term->type->spelling, term->a->type->spelling)))
        return name_at(s, term->a);
    if (!term->is_implicit && can_repeat_text(s, term))
        return with_operands(s, term, term->a, NULL, NULL);
    if (type_may_differ || (term->type->kind != TYPE_POINTER && !type_is_builtin(term->type)))
        return NULL;
    return with_operands(s, with_text(s, term, NULL), term->a, NULL, NULL);
}

/* ---- Operators ---- */

/* The conversion of an enumeration that has operators of its own has to stay. */
static bool is_integer_conversion(const Term *term)
{
    return term->kind == TERM_CAST && term->is_implicit && term->type->kind == TYPE_INTEGER &&
           term->a->type->kind == TYPE_INTEGER && !term->a->type->has_operators;
}

/* True if C++'s usual arithmetic conversions would make this one, beside an operand of the other type. */
static bool is_made_anyway(const Term *conversion, const Type *other)
{
    if (!is_integer_conversion(conversion))
        return false;
    const Type *from = conversion->a->type, *to = conversion->type;
    if (from->size < 4 && to->size == 4 && to->is_signed)
        return other->size < 4 || (other->size == 4 && other->is_signed);
    return other->size == to->size && other->is_signed == to->is_signed && to->size >= 4 &&
           (from->size < to->size || (from->size == to->size && !to->is_signed));
}

static const Term *binary(const Scope *s, const Term *term)
{
    /* Printed again, floating-point arithmetic might be fused differently. */
    if (term->type->kind == TYPE_FLOAT)
        return NULL;
    const Term *a = resolved(s, term->a), *b = resolved(s, term->b);
    if (term->op == OP_MIN || term->op == OP_MAX) {
        const char *name = operator_spelling(term->op);
        term = with_text(s, term, string_format(s->arena, unit_has_macro(s->unit, name) ? "(::%s)" : "::%s", name));
        return s->is_constant ? NULL : with_operands(s, term, a, b, NULL);
    }
    const bool converts = term->op != OP_SHL && term->op != OP_SHR;
    if (converts && is_made_anyway(b, a->type))
        b = b->a;
    else if (converts && is_made_anyway(a, b->type))
        a = a->a;
    return with_operands(s, term, a, b, NULL);
}

/* A subscript may have any integer type. */
static const Term *without_widening(const Scope *s, const Term *index)
{
    index = resolved(s, index);
    if (!is_integer_conversion(index))
        return index;
    const Type *from = index->a->type, *to = index->type;
    const bool is_coordinate = index->a->kind == TERM_TILE_ROW || index->a->kind == TERM_TILE_COLUMN;
    const bool keeps_value = to->size > from->size && (to->is_signed || !from->is_signed);
    return keeps_value || (is_coordinate && to->size == from->size) ? index->a : index;
}

const Term *name_at(const Scope *s, const Term *term)
{
    if (!term)
        return NULL;
    term = resolved(s, term);
    switch (term->kind) {
    case TERM_NAMED:
        if (!is_held(s, term))
            return NULL;
        return named_local(s, term,
                           term->text ? string_format(s->arena, "%s.%s", term->variable->name, term->text)
                                      : term->variable->name);
    case TERM_INTEGER:
    case TERM_LITERAL:
        return constant(s, term);
    case TERM_BUILTIN:
        return builtin(s, term);
    case TERM_TILE_ROW:
    case TERM_TILE_COLUMN:
        return term;
    case TERM_ADDRESS:
        return object(s, term);
    case TERM_BINARY:
        return binary(s, term);
    case TERM_CAST:
        return cast(s, term);
    case TERM_INDEX:
        return with_operands(s, term, term->a, without_widening(s, term->b), NULL);
    case TERM_MEMBER:
    case TERM_EXTRACT:
        return field(s, term);
    case TERM_LOAD:
        if (s->is_constant || !(VEC_HAS(s->repeatable, term->stmt) || facts_of(s->facts, term->stmt)->loads_fixed))
            return NULL;
        return with_operands(s, term, term->a, NULL, NULL);
    case TERM_UNARY:
    case TERM_SELECT:
    case TERM_DECAY:
        return with_operands(s, term, term->a, term->b, term->c);
    default:
        return NULL;
    }
}
