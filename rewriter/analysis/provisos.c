#include "analysis/provisos.h"

#include "analysis/enumerate.h"

enum { MOST_SUGGESTED = 6 };

typedef struct {
    Arena *arena;
    Terms parameters;
    VEC(int64_t) divisors;
} Findings;

static void search(Findings *found, const Term *term)
{
    if (!term || term->kind == TERM_LOAD || term->kind == TERM_CARRIED)
        return;
    int64_t divisor;
    if (term->kind == TERM_PARAMETER && term->type->kind == TYPE_INTEGER && term->type->size >= 4)
        VEC_ADD_ONCE(found->arena, found->parameters, term);
    if (term->kind == TERM_BINARY && term->op == OP_DIV && term_constant(term->b, &divisor) && divisor > 1)
        VEC_PUSH(found->arena, found->divisors, divisor);
    search(found, term->a);
    search(found, term->b);
    search(found, term->c);
}

void provisos_add(Arena *arena, Provisos *provisos, Proviso proviso)
{
    VEC_FOR (known, *provisos)
        if (known.parameter == proviso.parameter && known.divisor == proviso.divisor)
            return;
    VEC_PUSH(arena, *provisos, proviso);
}

void provisos_suggest(Arena *arena, const Term *first, const Term *second, Provisos *provisos)
{
    Findings found = {.arena = arena};
    VEC_PUSH(arena, found.divisors, 0);
    search(&found, first);
    search(&found, second);
    VEC_FOR (divisor, found.divisors)
        VEC_FOR (parameter, found.parameters)
            if (provisos->count < MOST_SUGGESTED)
                provisos_add(arena, provisos, (Proviso){parameter, divisor});
}
