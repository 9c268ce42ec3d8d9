#include "analysis/values/addresses.h"

#include "analysis/values/alias.h"
#include "analysis/values/ranges.h"

/* Shared memory starts at a multiple of 1 KiB, so no larger alignment can be declared. */
enum { MOST_ALIGNED_BITS = 10, FRAGMENT_ALIGNMENT = 32 };

/* A value that does not change when the array moves, or else its address shifted right by `shift` bits. */
typedef struct {
    bool moves;
    int shift;
} Form;

typedef struct {
    const Variable *shared;
    Ranges ranges;
    Form *forms; /* by term id */
    AddressUse use;
} Survey;

static const Form PLAIN = {0}, ADDRESS = {.moves = true};

static Form form_of(const Survey *s, const Term *term)
{
    return term ? s->forms[term->id] : PLAIN;
}

static Form exposes(Survey *s)
{
    s->use.can_move = false;
    return PLAIN;
}

/* The result is `form` if the array moves by multiples of 2^bits. */
static Form relies_on_bits(Survey *s, int bits, const Term *operand, Form form)
{
    if (bits > MOST_ALIGNED_BITS)
        return exposes(s);
    s->use.constants |= constants_with_loop_bounds(s->ranges.facts, operand);
    s->use.alignment = s->use.alignment > 1 << bits ? s->use.alignment : 1 << bits;
    return form;
}

static int bit_width(Wide value)
{
    int bits = 0;
    for (; value > 0; value /= 2)
        bits++;
    return bits;
}

/* -1 unless the term is a constant power of two. */
static int exponent_of(const Term *term)
{
    int64_t value;
    return term_constant(term, &value) && value > 0 && !(value & (value - 1)) ? __builtin_ctzll((uint64_t)value) : -1;
}

/* `form` combined with an operand that does not move. */
static Form with_operand(Survey *s, const Term *term, Form form, const Term *operand)
{
    const Range range = range_of(&s->ranges, operand);
    const bool is_shift = term->op == OP_SHL || term->op == OP_SHR;
    int64_t value = -1;
    const bool is_constant = term_constant(operand, &value);
    const int bits = is_shift ? (int)(value >= 0 && value < 32 ? value : -1) : exponent_of(operand);
    const int width = range.low < 0 ? 64 : bit_width(range.high);
    switch (term->op) {
    case OP_ADD:
    case OP_SUB:
        return form;
    case OP_BIT_XOR:
    case OP_BIT_OR:
        return relies_on_bits(s, form.shift + width, operand, form);
    case OP_BIT_AND:
        if (is_constant && (int32_t)value < 0)
            return relies_on_bits(s, form.shift + bit_width(~(int32_t)value), operand, form);
        return relies_on_bits(s, form.shift + width, operand, PLAIN);
    case OP_REM:
        return bits < 0 ? exposes(s) : relies_on_bits(s, form.shift + bits, operand, PLAIN);
    case OP_DIV:
    case OP_SHR:
        return bits < 0 ? exposes(s) : relies_on_bits(s, form.shift + bits, operand, (Form){true, form.shift + bits});
    case OP_MUL:
    case OP_SHL:
        return bits < 0 || bits > form.shift ? exposes(s)
                                             : relies_on_bits(s, 0, operand, (Form){true, form.shift - bits});
    default:
        return term_is_literal(operand, 0) && (term->op == OP_EQ || term->op == OP_NE) ? PLAIN : exposes(s);
    }
}

static Form of_operation(Survey *s, const Term *term)
{
    const Form a = form_of(s, term->a), b = form_of(s, term->b);
    const bool commutes = term->op == OP_ADD || term->op == OP_MUL || term->op == OP_EQ || term->op == OP_NE ||
                          (term->op >= OP_BIT_AND && term->op <= OP_BIT_XOR);
    if (!a.moves && !b.moves)
        return PLAIN;
    if (a.moves && b.moves)
        return a.shift == b.shift && (term->op == OP_SUB || term->type->kind == TYPE_BOOL) ? PLAIN : exposes(s);
    if (term->a->type->kind == TYPE_POINTER)
        return PLAIN;
    if (a.moves)
        return with_operand(s, term, a, term->b);
    return commutes ? with_operand(s, term, b, term->a) : exposes(s);
}

static bool is_held(const Survey *s, const Term *term)
{
    return form_of(s, term).moves && term->type->kind != TYPE_POINTER;
}

static bool stems_from_array(const Survey *s, const Term *term)
{
    VEC_FOR (root, term->roots)
        if (same_shared_object(root, s->shared))
            return true;
    return false;
}

static Form of_either(Survey *s, Form a, Form b)
{
    return a.moves && b.moves && a.shift != b.shift ? exposes(s) : a.moves ? a : b;
}

static Form of_pointer(Survey *s, const Term *term)
{
    const Form from = form_of(s, term->a);
    if (term->kind == TERM_INDEX && form_of(s, term->b).moves)
        return exposes(s);
    if (!stems_from_array(s, term))
        return PLAIN;
    return term->kind == TERM_CAST && (!from.moves || from.shift) && term->a->type->kind != TYPE_POINTER ? exposes(s)
                                                                                                         : ADDRESS;
}

static Form of_term(Survey *s, const Term *term)
{
    if (term->type->kind == TYPE_POINTER)
        return of_pointer(s, term);
    Form form = form_of(s, term->a);
    switch (term->kind) {
    case TERM_NAMED:
    case TERM_CARRIED:
        return form;
    case TERM_CAST:
        if (term->type->kind == TYPE_BOOL)
            return PLAIN;
        return !form.moves || (term->type->kind == TYPE_INTEGER && term->type->size >= 4) ? form : exposes(s);
    case TERM_BINARY:
        return of_operation(s, term);
    case TERM_SELECT:
        return of_either(s, form_of(s, term->b), form_of(s, term->c));
    case TERM_SUMMARY:
        VEC_FOR (input, term->inputs)
            if (input->id < term->id && term->type->kind == TYPE_INTEGER)
                form = of_either(s, form, form_of(s, input));
        return form;
    default:
        return is_held(s, term->a) || is_held(s, term->b) || is_held(s, term->c) ? exposes(s) : PLAIN;
    }
}

static Survey survey(Arena *arena, const Facts *facts, const Variable *shared)
{
    Survey s = {.shared = shared,
                .ranges = {.facts = facts, .arena = arena, .is_within_loops = true},
                .forms = ARENA_ARRAY(arena, Form, facts->pool->terms.count + 1),
                .use = {.can_move = true, .alignment = 1}};
    /* Operands come before their terms, so only what a loop carries round is left to check. */
    VEC_FOR (term, facts->pool->terms)
        s.forms[term->id] = of_term(&s, term);
    VEC_FOR (term, facts->pool->terms) {
        const Form first = form_of(&s, term), next = form_of(&s, term->next);
        const bool is_read = term->kind == TERM_NAMED && term->a->kind == TERM_CARRIED;
        if (term->next && first.moves && next.moves && first.shift != next.shift)
            exposes(&s);
        if (is_read && !first.moves && is_held(&s, term->a->next))
            exposes(&s);
    }
    return s;
}

AddressUse address_use(const Facts *facts, const Variable *shared)
{
    Arena scratch = {0};
    AddressUse use = survey(&scratch, facts, shared).use;
    arena_release(&scratch);
    VEC_FOR (stmt, facts->kernel->statements)
        VEC_FOR (access, facts_of(facts, stmt)->accesses)
            if (stmt_access(stmt)->matrix && stmt_access(stmt)->matrix->rows > 1 && access_may_touch(access, shared) &&
                use.alignment < FRAGMENT_ALIGNMENT)
                use.alignment = FRAGMENT_ALIGNMENT;
    return use;
}

bool is_shared_address(const Facts *facts, const Term *term)
{
    Arena scratch = {0};
    bool moves = false;
    VEC_FOR (root, term->roots) {
        if (!variable_is_shared(root))
            continue;
        const Survey s = survey(&scratch, facts, root);
        moves |= form_of(&s, term).moves;
    }
    arena_release(&scratch);
    return moves;
}
