#include "analysis/dependence/preconditions.h"

#include "analysis/values/enumerate.h"

/* The widest pitch keeps a product with a thread index from wrapping. */
enum { MOST_PARAMETERS = 3, MOST_DIVISORS = 2, WIDEST_HALO = 16, WIDEST_PITCH = 65536 };

typedef struct {
    Arena *arena;
    Terms parameters;
    VEC(int64_t) divisors;
    bool has_block_index;
} Findings;

static void search(Findings *found, const Term *term)
{
    if (!term || term->kind == TERM_LOAD || term->kind == TERM_CARRIED)
        return;
    int64_t divisor;
    if (term->kind == TERM_PARAMETER && term->type->kind == TYPE_INTEGER && term->type->size >= 4)
        VEC_ADD_ONCE(found->arena, found->parameters, term);
    if (term->kind == TERM_BINARY && term->op == OP_DIV && term_constant(term->b, &divisor) && divisor > 1 &&
        !(found->divisors.count && VEC_LAST(found->divisors) == divisor))
        VEC_PUSH(found->arena, found->divisors, divisor);
    found->has_block_index |= term->kind == TERM_BUILTIN && term->builtin == BUILTIN_BLOCK_X;
    search(found, term->a);
    search(found, term->b);
    search(found, term->c);
}

static bool implies(Precondition a, Precondition b)
{
    if (a.parameter != b.parameter)
        return false;
    if (b.kind == PRECONDITION_AT_LEAST && a.kind == PRECONDITION_SPANS_GRID)
        return b.widths == 1 && !b.number;
    return a.kind == b.kind &&
           (a.kind == PRECONDITION_AT_LEAST ? a.widths >= b.widths && a.number >= b.number : a.number == b.number);
}

void preconditions_add(Arena *arena, Preconditions *preconditions, Precondition precondition)
{
    size_t kept = 0;
    VEC_FOR (known, *preconditions)
        if (implies(known, precondition))
            return;
    for (size_t i = 0; i < preconditions->count; i++)
        if (!implies(precondition, preconditions->items[i]))
            preconditions->items[kept++] = preconditions->items[i];
    preconditions->count = kept;
    VEC_PUSH(arena, *preconditions, precondition);
}

void preconditions_suggest(Arena *arena, const Term *first, const Term *second, Preconditions *preconditions)
{
    Findings found = {.arena = arena};
    search(&found, first);
    search(&found, second);
    for (size_t i = 0; i < found.parameters.count && i < MOST_PARAMETERS; i++) {
        const Term *parameter = found.parameters.items[i];
        preconditions_add(arena, preconditions, (Precondition){parameter, PRECONDITION_AT_LEAST, WIDEST_HALO, 2});
        preconditions_add(arena, preconditions, (Precondition){parameter, PRECONDITION_AT_MOST, WIDEST_PITCH, 0});
        if (found.has_block_index)
            preconditions_add(arena, preconditions, (Precondition){parameter, PRECONDITION_SPANS_GRID, 0, 0});
        for (size_t d = 0; d < found.divisors.count && d < MOST_DIVISORS; d++)
            preconditions_add(arena, preconditions,
                              (Precondition){parameter, PRECONDITION_MULTIPLE, found.divisors.items[d], 0});
    }
}

bool precondition_weakened(Precondition suggested, size_t index, Precondition *weaker)
{
    static const int64_t halos[] = {0, 1, 2, 3, 4, 6, 8, WIDEST_HALO};
    *weaker = suggested;
    weaker->widths = index < COUNT_OF(halos) ? 1 : 2;
    weaker->number = index < COUNT_OF(halos) ? halos[index] : 0;
    return suggested.kind == PRECONDITION_AT_LEAST && index <= COUNT_OF(halos);
}
