#include "analysis/dependence/conventions.h"

#include "analysis/values/cycles.h"
#include "analysis/values/enumerate.h"

void conventions_assume_assertions(Encoder *encoder, const Execution *side)
{
    const Facts *facts = encoder->ranges->facts;
    for (Builtin size = BUILTIN_BLOCK_DIM_X; facts->kernel->max_threads > 0 && size <= BUILTIN_BLOCK_DIM_Z; size++)
        if (!encoder->ranges->shape.size[size - BUILTIN_BLOCK_DIM_X])
            math_assume(encoder->math, math_compare_to(encoder->math, encode_builtin(encoder, side, size), OP_LE,
                                                       facts->kernel->max_threads));
    VEC_FOR (stmt, facts->kernel->statements)
        if (stmt->kind == STMT_TRAP && facts_of(facts, stmt)->path && !stmt_loop(stmt) &&
            !facts_of(facts, stmt)->path->condition->varies)
            math_assume(encoder->math, Z3_mk_not(encoder->math->z3, encode_path(encoder, side, stmt)));
}

static bool has_odd_argument(const Kernel *kernel, const Term *term)
{
    if (!term || term->kind == TERM_LOAD)
        return false;
    for (size_t i = 0; term->kind == TERM_PARAMETER && i < kernel->parameters.count; i++)
        VEC_FOR (launch, kernel->launches)
            if (kernel->parameters.items[i] == term->variable && i < launch.arguments.count &&
                launch.arguments.items[i] > 0 && launch.arguments.items[i] & (launch.arguments.items[i] - 1))
                return true;
    return has_odd_argument(kernel, term->a) || has_odd_argument(kernel, term->b);
}

bool conventions_use_as_mask(const Facts *facts, const Term *value)
{
    /* A block's size is known for what it is, or else is often no power of two. */
    if (value->varies || (value->kind != TERM_PARAMETER && value->kind != TERM_CARRIED && value->kind != TERM_BINARY))
        return false;
    VEC_FOR (term, facts->pool->terms) {
        const Term *mask = term->kind == TERM_BINARY && term->op == OP_BIT_AND ? term_behind_casts(term->b) : NULL;
        int64_t one;
        if (mask && mask->kind == TERM_BINARY && mask->op == OP_SUB && term_behind_casts(mask->a) == value &&
            term_constant(mask->b, &one) && one == 1)
            return !has_odd_argument(facts->kernel, value);
    }
    return false;
}

/* A difference or a signed argument may stand for a negative number, and a large factor may be a hash's. */
static bool is_natural(Ranges *ranges, const Term *term, bool is_factor, const Term *assumed)
{
    enum { LARGEST_FACTOR = 1 << 16 };
    term = conventions_whole_operand(ranges, term);
    if (term == assumed || (range_within(range_of(ranges, term), (Range){0, LARGEST_FACTOR}) &&
                            range_within(range_unwrapped(ranges, term), (Range){0, LARGEST_FACTOR})))
        return true;
    switch (term->kind) {
    case TERM_BUILTIN:
        return true;
    case TERM_PARAMETER:
        return term->type->kind == TYPE_INTEGER && (is_factor || !term->type->is_signed);
    case TERM_CAST:
        return term->type->size >= term->a->type->size && is_natural(ranges, term->a, is_factor, assumed);
    case TERM_SUMMARY:
        return cycle_left_by(term) && is_natural(ranges, cycle_left_by(term), is_factor, assumed);
    case TERM_CARRIED: {
        const Term *next = term->next ? term_strip(term->next) : NULL;
        return next && next->kind == TERM_BINARY && term_strip(next->a) == term && !(next->b->loops & term->loops) &&
               is_natural(ranges, term->a, is_factor, assumed) && is_natural(ranges, next, is_factor, term);
    }
    case TERM_BINARY:
        is_factor |= term->op == OP_MUL;
        return term->op <= OP_SHR && term->op != OP_SUB && is_natural(ranges, term->a, is_factor, assumed) &&
               is_natural(ranges, term->b, is_factor, assumed);
    default:
        return false;
    }
}

bool conventions_is_size(Ranges *ranges, const Term *term)
{
    return is_natural(ranges, term, false, NULL);
}

static const Term *uncast(const Term *term)
{
    for (term = term_strip(term); term->kind == TERM_CAST && term->type->size == term->a->type->size;)
        term = term_strip(term->a);
    return term;
}

static bool is_operation(const Term *term, Operator op, int64_t operand)
{
    return term->kind == TERM_BINARY && term->op == op && term->type->size == 4 && term_is_literal(term->b, operand);
}

const Term *conventions_whole_operand(Ranges *ranges, const Term *term)
{
    term = term_strip(term);
    const Term *whole = is_operation(term, OP_BIT_AND, 0xffffff) ? uncast(term->a)
                        : is_operation(term, OP_SHR, 8) && is_operation(uncast(term->a), OP_SHL, 8)
                            ? uncast(uncast(term->a)->a)
                            : NULL;
    return whole && is_natural(ranges, whole, false, NULL) ? whole : term;
}
