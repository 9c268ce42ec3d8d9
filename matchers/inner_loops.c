#include "matchers/inner_loops.h"

#include "analysis/values/effects.h"
#include "analysis/values/scope.h"
#include "core/ir/surround.h"
#include "core/support/source_tokens.h"

enum { MOST_ITERATIONS = 32, UNKNOWN_COUNT = -1 };

const Stmt *stmt_seen_from(const Stmt *call, const Stmt *stmt)
{
    while (stmt && stmt->call != call)
        stmt = stmt->call;
    return stmt;
}

/* Until some part of the test fails. Past MOST_ITERATIONS the count is unknown if a part has no value, and else 0. */
static int64_t count_iterations(const Facts *facts, const Stmt *loop, Point point)
{
    Terms parts = {0};
    term_conjuncts(facts->pool, facts_of(facts, loop)->condition, &parts);
    bool has_unknown_part = false;
    for (int64_t count = 0, holds; count <= MOST_ITERATIONS; count++) {
        point_bind_iteration(facts, &point, loop, 0, count == 0);
        VEC_FOR (part, parts) {
            if (!point_evaluate(&point, part, &holds))
                has_unknown_part = true;
            else if (!holds)
                return count;
        }
    }
    return has_unknown_part ? UNKNOWN_COUNT : 0;
}

/* As in `for (i = threadIdx.x; i < n; i += blockDim.x)`, where a larger block makes fewer iterations. */
static bool is_shared_out(const Facts *facts, const Stmt *loop)
{
    const Term *counter = loop_counter(facts, loop);
    return counter && counter->a->varies && !term_is_literal(counter->step, 1);
}

/* The loop's counter as `at` reads it, if only the loop's own step moves it. */
static const Term *counter_at(const Subject *subject, const Stmt *loop, const Stmt *at)
{
    const Facts *facts = subject->facts;
    const Term *counter = loop_counter(facts, loop);
    if (!counter || !counter->variable || counter->type->kind != TYPE_INTEGER || loop->loop.kind != LOOP_FOR ||
        !stmt_contains(loop->body, at) || counter->a->loops || counter->step->loops ||
        !variable_is_visible(facts, counter->variable, at) ||
        variable_set_has(effects_of(subject->arena, facts, loop->body).writes, counter->variable))
        return NULL;
    return term_new(
        facts->pool,
        (Term){.kind = TERM_NAMED, .type = counter->type, .a = counter, .variable = counter->variable, .stmt = at});
}

static bool is_literal_before_conversion(const Term *term, int64_t value)
{
    while (term->kind == TERM_CAST && term->is_implicit && term_strip(term->a)->kind == TERM_INTEGER)
        term = term->a;
    return term_is_literal(term, value);
}

/* (counter - first) / step, which differs between the iterations for any constants. */
static const Term *iteration_number(const Subject *subject, const Stmt *loop, const Stmt *at)
{
    const Term *number = counter_at(subject, loop, at);
    if (!number)
        return NULL;
    const Term *counter = number->a;
    if (!is_literal_before_conversion(counter->a, 0))
        number = term_binary(subject->facts->pool, OP_SUB, number, counter->a);
    if (!is_literal_before_conversion(counter->step, 1))
        number = term_binary(subject->facts->pool, OP_DIV, number, counter->step);
    const Scope scope = scope_at(subject, at);
    return name_at(&scope, number);
}

const Term *last_iteration_test(const Subject *subject, const Stmt *loop, const Stmt *at)
{
    TermPool *pool = subject->facts->pool;
    const StmtFacts *facts = facts_of(subject->facts, loop);
    const Term *counter = counter_at(subject, loop, at), *test = counter ? term_strip(facts->condition) : NULL;
    if (!counter || facts->has_jumps || counter->type->size < 4 || test->a->type != counter->type ||
        counter->a->step->type != counter->type)
        return NULL;
    const Scope scope = scope_at(subject, at);
    const Term *next = term_binary(pool, OP_ADD, counter, counter->a->step);
    return name_at(&scope, term_binary(pool, test->op == OP_LT ? OP_GE : OP_GT, next, test->b));
}

/* The counter joins the step of a `for`, or makes a `for` of a `while`. */
static bool can_take_counter(const Stmt *loop)
{
    const Span test = loop->loop.condition_span;
    if (!span_editable(test) || !lines_can_surround(loop))
        return false;
    VEC_FOR (variable, loop->mentions)
        if (span_contains(test, variable->name_span))
            return false;
    const size_t first = source_token_from(test.file, test.begin);
    if (loop->loop.kind == LOOP_WHILE)
        return source_token_in(test.file, first - 2, "while") && source_token_in(test.file, first - 1, "(");
    return loop->loop.kind == LOOP_FOR && span_editable(loop->loop.step_span);
}

static bool match_inner_loop(const Subject *subject, const Stmt *load, Estimate estimate, InnerLoop *inner)
{
    const Facts *facts = subject->facts;
    const Stmt *loop = inner->loop;
    if (!loop->condition || !stmt_contains(loop->body, load))
        return false;
    inner->constants = facts_of(facts, loop)->condition->constants;
    inner->is_bounded = count_iterations(facts, loop, (Point){0}) > 0;
    inner->count = count_iterations(facts, loop, (Point){.shape = estimate.shape, .has_thread = true});
    if (inner->count == UNKNOWN_COUNT && is_shared_out(facts, loop))
        inner->count = estimate.usual_count;
    /* A loop whose bound the compiler cannot see is unrolled up to the bound of its new counter. */
    if (inner->is_bounded || !can_take_counter(loop))
        inner->number = iteration_number(subject, loop, stmt_source(stmt_seen_from(loop->call, load)));
    return inner->count > 0 && (inner->number || can_take_counter(loop));
}

bool match_inner_loops(const Subject *subject, const Stmt *loop, const Stmt *load, Estimate estimate, InnerLoops *loops)
{
    StmtList around = {0};
    for (const Stmt *inner = stmt_loop(load); inner != loop; inner = stmt_loop(inner))
        VEC_PUSH(subject->arena, around, inner);
    for (size_t i = around.count; i-- > 0;) {
        VEC_PUSH(subject->arena, *loops, (InnerLoop){.loop = around.items[i]});
        if (around.count > MOST_LOOPS_AROUND_LOAD || !match_inner_loop(subject, load, estimate, &VEC_LAST(*loops)))
            return false;
    }
    return true;
}
