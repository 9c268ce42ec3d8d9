#include "transforms/pipelines/counter.h"

#include "analysis/values/effects.h"
#include "analysis/values/scope.h"
#include "core/support/source_tokens.h"

/* NULL if the clause does anything else. */
static const Stmt *only_assignment(const Kernel *kernel, const Stmt *clause)
{
    const Stmt *found = NULL;
    STMT_WALK (stmt, kernel, clause) {
        if (stmt->kind == STMT_BLOCK || stmt->kind == STMT_SIMPLE ||
            (stmt->kind == STMT_ASSIGN && !stmt->variable->name))
            continue;
        if (found || stmt->kind != STMT_ASSIGN)
            return NULL;
        found = stmt;
    }
    return found;
}

/* Passing it as an argument converts it again. */
static const Term *unconverted(const Term *term)
{
    while ((term->kind == TERM_CAST && term->is_implicit) || (term->kind == TERM_NAMED && !term->variable->name))
        term = term->a;
    return term;
}

typedef struct {
    const Kernel *kernel;
    TermPool *pool;
    const Stmt *loop;
    const Variable *variable;
    LoopSet own;
} Iteration;

/* The step's value, from what the counter holds at the top of the iteration. */
static const Term *from_top(const void *context, const Term *term)
{
    const Iteration *it = context;
    if (!(term->loops & it->own))
        return term;
    /* In another build, a variable on the way may have a type that cuts the value short. */
    for (const Term *name = term; name->kind == TERM_NAMED; name = name->a)
        if (name->variable != it->variable && type_constants(it->kernel, name->variable->constants))
            return NULL;
    const Term *value = term_strip(term);
    if (value->kind == TERM_CARRIED && value->stmt == it->loop && value->variable == it->variable)
        return term_new(it->pool, (Term){.kind = TERM_NAMED,
                                         .type = value->type,
                                         .a = value,
                                         .variable = it->variable,
                                         .stmt = iteration_start(it->loop)});
    return value->kind == TERM_BINARY || value->kind == TERM_CAST ? term_substitute(it->pool, value, from_top, it)
                                                                  : NULL;
}

Counter counter_of(const Plan *plan, const TileLoop *match)
{
    const Subject *subject = plan->subject;
    const Facts *facts = subject->facts;
    const Stmt *loop = match->loop;
    if (!loop->loop.init_span.file || !loop->loop.step_span.file || prefetch_stops_once(subject, match))
        return (Counter){0};
    const Stmt *init = only_assignment(subject->kernel, loop->init),
               *step = only_assignment(subject->kernel, loop->step);
    const Variable *variable = init && step && init->variable == step->variable ? init->variable : NULL;
    if (!variable || variable->type->kind != TYPE_INTEGER || !VEC_HAS(match->slice.ahead, variable) ||
        variable_set_has(effects_of(plan->arena, facts, loop->body).writes, variable) ||
        variable_set_has(effects_of(plan->arena, facts, loop->head).writes, variable))
        return (Counter){0};
    Counter counter = {.variable = variable};
    if (variable->declaration == loop->init) {
        counter.type_span =
            (Span){loop->loop.init_span.file, loop->loop.init_span.begin, variable->name_span.begin, true};
        const bool is_plain =
            span_editable(variable->name_span) && span_contains(loop->loop.init_span, variable->name_span);
        if (!is_plain || span_has_token(counter.type_span, "auto register ( {") ||
            source_line(counter.type_span.file, counter.type_span.begin) !=
                source_line(counter.type_span.file, counter.type_span.end))
            return (Counter){0};
    }
    const Scope before = scope_at(subject, loop), inside = scope_at(subject, match->issued_after);
    const Iteration iteration = {subject->kernel, facts->pool, loop, variable, facts_of(facts, loop)->loop};
    const Term *next = from_top(&iteration, facts_of(facts, step)->value);
    counter.first = name_at(&before, unconverted(facts_of(facts, init)->value));
    counter.next = next ? name_at(&inside, unconverted(next)) : NULL;
    return counter.first && counter.next ? counter : (Counter){0};
}
