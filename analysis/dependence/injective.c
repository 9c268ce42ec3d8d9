#include "analysis/dependence/injective.h"

#include "analysis/values/enumerate.h"

typedef struct {
    const Stmt *loop;
    LoopSet moving; /* it and the loops inside it */
} Iterations;

static bool is_scale(const Term *term)
{
    int64_t value;
    term = term_strip(term);
    if (term->kind == TERM_CAST && term->type->size >= 4)
        return is_scale(term->a);
    if (term->kind == TERM_BINARY && term->op == OP_MUL)
        return is_scale(term->a) && is_scale(term->b);
    return (term->kind == TERM_BUILTIN && term->builtin >= BUILTIN_BLOCK_DIM_X &&
            term->builtin <= BUILTIN_BLOCK_DIM_Z) ||
           (term_constant(term, &value) && value);
}

/* Takes off the operations that keep different values different. */
static const Term *peeled(const Iterations *its, const Term *term)
{
    for (;;) {
        term = term_strip(term);
        if (term->kind == TERM_CAST && term->type->kind == TYPE_INTEGER && term->type->size >= 4 &&
            term->a->type->kind == TYPE_INTEGER) {
            term = term->a;
            continue;
        }
        if (term->kind != TERM_BINARY || !(term->a->loops & its->moving) == !(term->b->loops & its->moving))
            return term;
        const Term *moving = term->a->loops & its->moving ? term->a : term->b;
        const Term *fixed = moving == term->a ? term->b : term->a;
        const bool scales = (term->op == OP_MUL || (term->op == OP_SHL && moving == term->a)) && is_scale(fixed);
        if (!scales && term->op != OP_ADD && term->op != OP_SUB && term->op != OP_BIT_XOR)
            return term;
        term = moving;
    }
}

static bool is_counter(const Iterations *its, const Term *term)
{
    term = peeled(its, term);
    return term->kind == TERM_CARRIED && term->stmt == its->loop && term->step && is_scale(term->step) &&
           term->type->size >= 4;
}

/* True for i / n and i % n. */
static bool split_counter(const Iterations *its, const Term *high, const Term *low)
{
    return high->kind == TERM_BINARY && low->kind == TERM_BINARY && high->op == OP_DIV && low->op == OP_REM &&
           is_scale(high->b) && term_equal(high->b, low->b) && term_equal(high->a, low->a) && is_counter(its, high->a);
}

/* The parts of an address that each move it by themselves: one for each declared dimension. */
static bool add_subscripts(const Facts *facts, const Iterations *its, const Term *address, Terms *subscripts)
{
    address = term_strip(address);
    if (!(address->loops & its->moving))
        return true;
    /* The rows of a cast lie wherever its operand points, and so may overlap each other. */
    if (address->kind == TERM_CAST && subscripts->count)
        return false;
    if (address->kind == TERM_CAST || address->kind == TERM_MEMBER || address->kind == TERM_DECAY)
        return address->a->type->kind == TYPE_POINTER && add_subscripts(facts, its, address->a, subscripts);
    if (address->kind != TERM_INDEX)
        return false;
    /* Beyond a pointer's own steps, only an array's rows keep two moving subscripts apart. */
    if (address->b->loops & its->moving && address->a->loops & its->moving &&
        term_strip(address->a)->kind != TERM_DECAY)
        return false;
    if (address->b->loops & its->moving)
        VEC_PUSH(facts->pool->arena, *subscripts, peeled(its, address->b));
    return add_subscripts(facts, its, address->a, subscripts);
}

static bool address_differs_by_iteration(const Facts *facts, const Access *store, const Stmt *loop)
{
    const Stmt *outer = stmt_loop(loop);
    const Iterations its = {loop, ~(outer ? facts_loops_outwards(facts, outer) : 0)};
    Terms subscripts = {0};
    /* Two addresses that are aligned to the size of the store are equal, or else its whole size apart. */
    if (!store->address || stmt_access(store->stmt)->alignment < store->size ||
        !add_subscripts(facts, &its, store->address, &subscripts))
        return false;
    VEC_FOR (first, subscripts) {
        if (is_counter(&its, first))
            return true;
        VEC_FOR (second, subscripts)
            if (split_counter(&its, first, second))
                return true;
    }
    return false;
}

/* A halo's width, unlike a size or a step, may well be edited to 0. */
static bool is_fixed_offset(const Term *term)
{
    return !term->constants && is_scale(term);
}

/* True for i + n and i. */
static bool is_offset_from(const Term *index, const Term *base)
{
    index = term_strip(index);
    return index->kind == TERM_BINARY && index->op == OP_ADD &&
           ((term_equal(index->a, base) && is_fixed_offset(index->b)) ||
            (term_equal(index->b, base) && is_fixed_offset(index->a)));
}

static bool are_different_literals(const Term *a, const Term *b)
{
    int64_t first, second;
    return !a->constants && !b->constants && term_constant(a, &first) && term_constant(b, &second) && first != second;
}

/* In one iteration: some declared dimension has subscripts that differ. */
static bool addresses_differ(const Term *a, const Term *b)
{
    a = term_strip(a);
    b = term_strip(b);
    if (a->kind != b->kind || a->type != b->type || (a->kind != TERM_INDEX && a->kind != TERM_DECAY))
        return false;
    if (a->kind == TERM_INDEX && term_equal(a->a, b->a))
        return is_offset_from(a->b, b->b) || is_offset_from(b->b, a->b) || are_different_literals(a->b, b->b);
    return (a->kind == TERM_DECAY || term_strip(a->a)->kind == TERM_DECAY) && addresses_differ(a->a, b->a);
}

bool stores_are_apart(const Facts *facts, OverlapQuery query)
{
    const Access *first = query.first, *second = query.second;
    if (!first->address || !second->address)
        return false;
    if (query.earlier_iteration)
        return first == second && address_differs_by_iteration(facts, first, query.earlier_iteration);
    /* A loop around only one of them could move it onto the other. */
    return stmt_loop(first->stmt) == stmt_loop(second->stmt) && first->size == first->address->type->element->size &&
           first->size == second->size && addresses_differ(first->address, second->address);
}
