#include "matchers/conversions.h"

#include "analysis/values/enumerate.h"
#include "core/support/source_tokens.h"
#include "core/support/text.h"

#include <string.h>

ConstantSet deciding_types(const Kernel *kernel, ConstantSet set)
{
    ConstantSet of_helpers = 0;
    for (ConstantSet known = 0; known != set;) {
        known = set;
        for (size_t i = 0; i < kernel->constants.count; i++) {
            const Constant *constant = &kernel->constants.items[i];
            if (!(set >> i & 1) || !constant->type || !constant->scope || constant->scope == kernel->function)
                continue;
            of_helpers |= (ConstantSet)1 << i;
            set |= constant->decided_by;
        }
    }
    return type_constants(kernel, set & ~of_helpers & ~CONSTANT_UNNAMED);
}

static ConstantSet stored_types(const Kernel *kernel, const Copy *copy)
{
    return deciding_types(kernel, copy->tile->constants | copy->store->address->constants);
}

typedef struct {
    Arena *arena;
    const Kernel *kernel;
    const Copy *copy;
    TypeNeeds needs;
} Search;

/* ---- The two arms of a `?:` take one type ---- */

/* The values that a selection, and those within it, choose from, each in its own type. */
static void collect_arms(Arena *arena, const Term *term, Terms *arms)
{
    const Term *inner = term;
    while (inner->kind == TERM_NAMED || (inner->kind == TERM_CAST && inner->is_implicit))
        inner = inner->a;
    if (inner->kind == TERM_SELECT) {
        collect_arms(arena, inner->b, arms);
        collect_arms(arena, inner->c, arms);
        return;
    }
    while (term->kind == TERM_CAST && term->is_implicit)
        term = term->a;
    VEC_PUSH(arena, *arms, term);
}

static ConstantSet types_of(const Search *s, const Term *value)
{
    return deciding_types(s->kernel, value->kind == TERM_LOAD    ? value->stmt->variable->constants
                                     : value->kind == TERM_NAMED ? value->variable->constants
                                                                 : value->constants);
}

/* An `if` that assigns a variable gives a selection too, but converts each value by itself. */
static bool is_loaded_in_operator(const Search *s, const Term *arm)
{
    const Term *load = term_strip(arm);
    if (load->kind != TERM_LOAD || !VEC_HAS(s->copy->loads, load->stmt))
        return false;
    const Stmt *branch = load->stmt;
    while (branch && branch->kind != STMT_IF && !branch->is_source)
        branch = branch->parent;
    return arm != load || (branch && !branch->is_source);
}

/* Every arithmetic type from int up holds it exactly. */
static bool is_small_natural(const Term *value)
{
    int64_t number;
    return value->type->kind != TYPE_FLOAT && !value->constants && term_constant(value, &number) && number >= 0 &&
           number <= INT16_MAX;
}

/* True for `0`, `T(0)` and `T()`, and not for `0.0f`. */
static bool is_zero_of_any_type(const Search *s, const Term *value)
{
    if (value->kind != TERM_LITERAL || value->value)
        return false;
    /* `T()` has no text, and nor has a `0.0f` inside a macro. */
    return value->text ? value->is_implicit && string_ends_with(value->text, ")0)")
                       : value->is_implicit || s->copy->form == COPY_AS_WRITTEN;
}

static void compare_arms(Search *s, const Term *loaded, const Term *other)
{
    const ConstantSet own = types_of(s, loaded), others = types_of(s, other);
    const ConstantSet stored = stored_types(s->kernel, s->copy);
    /* An integer constant has become a literal of the other arm's type. */
    const bool is_integer = other->type->kind != TYPE_FLOAT || other->is_implicit;
    const bool is_harmless = is_zero_of_any_type(s, other) || is_small_natural(other);
    const bool has_same_type = own == others && (!own || other->kind != TERM_BINARY);
    if (has_same_type || !type_is_builtin(loaded->type) || (!others && is_harmless))
        return;
    if (other->type->kind != TYPE_FLOAT && !others && own == stored)
        return;
    if (loaded->type->kind == TYPE_FLOAT && (own == stored || !is_integer))
        s->needs.floating |= own;
    else
        s->needs.same |= own | others;
}

static void find_selections(Search *s, const Term *value)
{
    Terms arms = {0};
    collect_arms(s->arena, value, &arms);
    VEC_FOR (arm, arms)
        VEC_FOR (other, arms)
            if (is_loaded_in_operator(s, arm))
                compare_arms(s, arm, other);
}

/* The element rung prints `0.0f` and `T(0)` as the integer 0. */
static bool is_printed_as_zero(const Term *fill)
{
    if (fill->kind != TERM_LITERAL || fill->value)
        return false;
    return !fill->text || fill->text[0] == '0' || (fill->is_implicit && strstr(fill->text, ")0"));
}

bool selection_would_round(const Subject *subject, const Copy *copy)
{
    Search s = {.arena = subject->arena, .kernel = subject->kernel, .copy = copy};
    Terms arms = {0};
    collect_arms(s.arena, copy->values.items[0], &arms);
    const ConstantSet own = deciding_types(s.kernel, copy->loads.items[0]->variable->constants);
    VEC_FOR (arm, arms)
        if (own && arm->type->kind == TYPE_FLOAT && !is_printed_as_zero(arm) && types_of(&s, arm) != own)
            return true;
    return false;
}

/* ---- Addresses ---- */

/* The constants of a type that is spelled again for the same elements: by a cast, or by a reference to one. */
static bool restates_type(const Term *address, ConstantSet *constants)
{
    const bool is_reference = address->kind == TERM_NAMED && address->variable->is_reference;
    *constants = is_reference ? address->variable->constants : address->constants & ~address->a->constants;
    /* A reference also has the constants of what it is bound to. */
    const Span declaration = is_reference ? address->variable->declaration_span : (Span){0};
    if (span_names(declaration, address->type->element->spelling))
        *constants = 0;
    return type_is_builtin(address->type->element) &&
           (is_reference || (address->kind == TERM_CAST && !address->is_implicit &&
                             address->type->element == address->a->type->element));
}

static void find_restated_types(Search *s, const Term *address)
{
    ConstantSet declared = 0, constants;
    VEC_FOR (root, address->roots)
        declared |= deciding_types(s->kernel, root->constants);
    /* A `?:` between two elements selects an address only while they have one type. */
    VEC_FOR (root, address->roots)
        if (term_strip(address)->kind == TERM_SELECT && deciding_types(s->kernel, root->constants) != declared)
            s->needs.same |= declared;
    for (; address->a && address->a->type->kind == TYPE_POINTER; address = address->a) {
        if (!restates_type(address, &constants))
            continue;
        const ConstantSet own = deciding_types(s->kernel, constants);
        s->needs.same |= own && declared ? 0 : own | declared;
    }
}

TypeNeeds copy_type_needs(const Subject *subject, const Copy *copy)
{
    Search s = {.arena = subject->arena, .kernel = subject->kernel, .copy = copy};
    VEC_FOR (value, copy->values)
        find_selections(&s, value);
    VEC_FOR (load, copy->loads)
        if (!copy->is_bytewise)
            find_restated_types(&s, facts_of(subject->facts, load)->address);
    return s.needs;
}

/* ---- Fills ---- */

const Term *fill_before_conversion(const Facts *facts, const Copy *copy, const Term *fill)
{
    const Term *value = term_strip(fill);
    if ((value->kind == TERM_INTEGER || value->kind == TERM_LITERAL) && !value->value)
        return NULL;
    for (const Term *name = fill; name->kind == TERM_NAMED; name = name->a)
        if (type_constants(facts->kernel, name->variable->constants))
            return fill;
    if (!stored_types(facts->kernel, copy) || !fill->is_implicit || fill->type != copy->store->access.type ||
        (fill->type->kind != TYPE_FLOAT && (!fill->a || fill->a->type->kind != TYPE_FLOAT)))
        return NULL;
    if (fill->kind == TERM_CAST)
        return fill->a;
    if (!fill->text || !string_starts_with(fill->text, "(("))
        return NULL;
    Term literal = *fill;
    const char *text = strchr(fill->text, ')') + 1;
    literal.text = string_slice(facts->pool->arena, text, strlen(text) - 1);
    return term_new(facts->pool, literal);
}
