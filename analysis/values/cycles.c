#include "analysis/values/cycles.h"

#include <string.h>

enum { MAX_VARIABLES = 6 };

/* The variables of the loop that `term` is made from, directly or in earlier iterations. */
static void gather_variables(Arena *arena, const Stmt *loop, const Term *term, Terms *variables)
{
    if (!term || term->kind == TERM_LOAD || variables->count > MAX_VARIABLES)
        return;
    if (term->kind != TERM_CARRIED) {
        gather_variables(arena, loop, term->a, variables);
        gather_variables(arena, loop, term->b, variables);
        gather_variables(arena, loop, term->c, variables);
    } else if (term->stmt == loop && !VEC_HAS(*variables, term)) {
        VEC_PUSH(arena, *variables, term);
        gather_variables(arena, loop, term->next, variables);
    }
}

bool cycle_find(Arena *arena, Shape shape, const Term *carried, Cycle *cycle)
{
    Terms variables = {0};
    gather_variables(arena, carried->stmt, carried, &variables);
    if (variables.count > MAX_VARIABLES)
        return false;
    int64_t states[MAX_CYCLE + 1][MAX_VARIABLES] = {0};
    Point point = {.shape = shape};
    for (int iteration = 0; iteration <= MAX_CYCLE; iteration++) {
        for (size_t i = 0; i < variables.count; i++)
            if (!point_evaluate(&point, iteration ? variables.items[i]->next : variables.items[i]->a,
                                &states[iteration][i]))
                return false;
        cycle->count = iteration;
        for (cycle->restart = 0; cycle->restart < iteration; cycle->restart++) {
            cycle->values[cycle->restart] = states[cycle->restart][0];
            if (memcmp(states[cycle->restart], states[iteration], sizeof states[0]) != 0)
                continue;
            for (int later = cycle->restart; later < iteration; later++)
                cycle->values[later] = states[later][0];
            return true;
        }
        point.bindings.count = 0;
        for (size_t i = 0; i < variables.count; i++)
            VEC_PUSH(arena, point.bindings, (Binding){variables.items[i], states[iteration][i]});
    }
    return false;
}
