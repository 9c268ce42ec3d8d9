#include "checker/origins.h"

/* Loops make the graph cyclic, so the search is bounded in depth and in all. */
enum { MAX_LOOPS_CROSSED = 3, NODE_BUDGET = 4 * TERM_SIZE_LIMIT };

static const Term *find(const Term *term, TermKind kind, int loops, int *budget)
{
    if (!term || --*budget < 0)
        return NULL;
    if (term->kind == kind)
        return term;
    loops += term->kind == TERM_CARRIED || term->kind == TERM_SUMMARY;
    if (loops > MAX_LOOPS_CROSSED)
        return NULL;
    const Term *found = NULL, *operands[] = {term->a, term->b, term->c, term->next};
    for (size_t i = 0; i < COUNT_OF(operands) && !found; i++)
        found = find(operands[i], kind, loops, budget);
    VEC_FOR (input, term->inputs)
        found = found ? found : find(input, kind, loops, budget);
    return found;
}

const Term *origin_find(const Term *term, TermKind kind)
{
    int budget = NODE_BUDGET;
    return find(term, kind, 0, &budget);
}

bool origin_is_unmodelled(const Term *term)
{
    return term && term->varies &&
           (origin_find(term, TERM_UNKNOWN) || origin_find(term, TERM_SUMMARY) || origin_find(term, TERM_UNDEFINED));
}
