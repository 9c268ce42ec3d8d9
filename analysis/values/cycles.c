#include "analysis/values/cycles.h"

#include <string.h>

enum { MAX_VARIABLES = 6 };

const Term *cycle_left_by(const Term *summary)
{
    summary = term_strip(summary);
    if (summary->kind != TERM_SUMMARY || !summary->stmt || summary->stmt->kind != STMT_LOOP ||
        summary->stmt->loop.kind == LOOP_DO || summary->inputs.count != 2)
        return NULL;
    const Term *last = term_strip(summary->inputs.items[1]);
    return last->kind == TERM_CARRIED && last->stmt == summary->stmt && last->type == summary->type ? last : NULL;
}

const Term *cycle_enclosed(const Term *outer)
{
    const Term *inner = outer->kind == TERM_CARRIED && outer->next ? cycle_left_by(outer->next) : NULL;
    return inner && term_strip(inner->a) == outer && stmt_loop(inner->stmt) == outer->stmt ? inner : NULL;
}

const Term *cycle_enclosing(const Term *inner)
{
    const Term *outer = term_strip(inner->a);
    return cycle_enclosed(outer) == inner ? outer : NULL;
}

const Term *cycle_guarded_update(const Term *carried)
{
    const Term *next = carried->kind == TERM_CARRIED && carried->next ? term_strip(carried->next) : NULL;
    return next && next->kind == TERM_SELECT && term_strip(next->c) == carried ? next : NULL;
}

const Term *cycle_saturation(const Term *carried)
{
    const Term *update = cycle_guarded_update(carried);
    const Term *test = update ? term_strip(update->a) : NULL, *sum = update ? term_strip(update->b) : NULL;
    return test && test->kind == TERM_BINARY && test->op == OP_LT && term_strip(test->a) == carried &&
                   !(test->b->loops & carried->loops & ~(carried->visible_loops >> 1)) && sum->kind == TERM_BINARY &&
                   sum->op == OP_ADD && term_strip(sum->a) == carried && term_is_literal(sum->b, 1)
               ? test->b
               : NULL;
}

static const Term *next_of(const Term *variable, const Cycle *cycle)
{
    const Term *update = cycle_guarded_update(variable);
    if (!cycle->guard)
        return variable->next;
    return update && term_equal(update->a, cycle->guard) ? update->b : NULL;
}

/* The variables of the loop that `term` is made from, directly or in earlier iterations. */
static void gather_variables(Arena *arena, const Stmt *loop, const Term *term, const Cycle *cycle, Terms *variables)
{
    if (!term || term->kind == TERM_LOAD || variables->count > MAX_VARIABLES)
        return;
    if (term->kind != TERM_CARRIED) {
        gather_variables(arena, loop, term->a, cycle, variables);
        gather_variables(arena, loop, term->b, cycle, variables);
        gather_variables(arena, loop, term->c, cycle, variables);
    } else if (term->stmt == loop && !VEC_HAS(*variables, term)) {
        VEC_PUSH(arena, *variables, term);
        gather_variables(arena, loop, next_of(term, cycle), cycle, variables);
    }
}

static bool find_cycle(Arena *arena, Shape shape, const Term *carried, Cycle *cycle)
{
    Terms variables = {0};
    gather_variables(arena, carried->stmt, carried, cycle, &variables);
    if (variables.count > MAX_VARIABLES)
        return false;
    int64_t states[MAX_CYCLE + 1][MAX_VARIABLES] = {0};
    Point point = {.shape = shape};
    cycle->goes_on = cycle_enclosing(carried) != NULL;
    const Term *firsts[MAX_VARIABLES];
    for (size_t i = 0; i < variables.count; i++) {
        const Term *outer = cycle_enclosing(variables.items[i]);
        if (cycle->goes_on != (outer != NULL) || !next_of(variables.items[i], cycle))
            return false;
        firsts[i] = (outer ? outer : variables.items[i])->a;
    }
    for (int iteration = 0; iteration <= MAX_CYCLE; iteration++) {
        for (size_t i = 0; i < variables.count; i++)
            if (!point_evaluate(&point, iteration ? next_of(variables.items[i], cycle) : firsts[i],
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

bool cycle_find(Arena *arena, Shape shape, const Term *carried, Cycle *cycle)
{
    cycle->guard = NULL;
    if (find_cycle(arena, shape, carried, cycle))
        return true;
    cycle->guard = cycle_guarded_update(carried) ? cycle_guarded_update(carried)->a : NULL;
    return cycle->guard && find_cycle(arena, shape, carried, cycle) && !cycle->goes_on;
}
