#include "analysis/dependence/counts.h"

#include "analysis/sync/queues.h"
#include "analysis/values/cycles.h"

enum { MAX_DEPTH = 8, MAX_ITERATIONS = INT32_MAX };

/* The loops around a statement, and its guards by the innermost of those that each depends on.
 *
 *   guards[0]   for (loops[0]) { guards[1]   for (loops[1]) { guards[2]   statement } }
 */
typedef struct {
    Encoder *encoder;
    Arithmetic *math;
    const Facts *facts;
    const Stmt **loops;
    int depth;
    Terms guards[MAX_DEPTH + 1];
    Terms tests[MAX_DEPTH + 1]; /* those that a thread passes as long as it stays in the loop */
} Nest;

bool runs_in_id_order(const Stmt *stmt)
{
    for (const Stmt *loop = stmt_loop(stmt); loop; loop = stmt_loop(loop))
        if (loop->loop.kind == LOOP_DO && stmt_contains(loop->head, stmt))
            return false;
    return true;
}

static LoopSet bit_of(const Nest *n, int level)
{
    return facts_of(n->facts, n->loops[level])->loop;
}

static bool is_test_of(const Facts *facts, const Stmt *loop, const PathCondition *path)
{
    for (const PathCondition *r = facts_of(facts, loop->body)->path; r && r != facts_of(facts, loop)->path;
         r = r->outer)
        if (r == path)
            return true;
    return false;
}

static bool nest_read(Nest *n, Encoder *encoder, Counted counted)
{
    *n = (Nest){.encoder = encoder, .math = encoder->math, .facts = encoder->ranges->facts};
    for (const Stmt *loop = stmt_loop(counted.stmt); loop; loop = stmt_loop(loop))
        if (++n->depth > MAX_DEPTH || stmt_contains(loop->head, counted.stmt))
            return false;
    int level = n->depth;
    n->loops = ARENA_ARRAY(n->math->arena, const Stmt *, MAX_DEPTH);
    for (const Stmt *loop = stmt_loop(counted.stmt); loop; loop = stmt_loop(loop))
        n->loops[--level] = loop;
    for (const PathCondition *path = facts_of(n->facts, counted.stmt)->path; path; path = path->outer) {
        int tested = 0;
        for (int i = 0; i < n->depth; i++)
            tested = is_test_of(n->facts, n->loops[i], path) ? i + 1 : tested;
        Terms conjuncts = {0};
        term_conjuncts(n->facts->pool, path->condition, &conjuncts);
        VEC_FOR (conjunct, conjuncts) {
            for (level = n->depth; level && !(conjunct->loops & bit_of(n, level - 1));)
                level--;
            if (tested && level == tested)
                VEC_PUSH(n->math->arena, n->tests[level], conjunct);
            else if (!conjunct->varies || !counted.elector || path->origin != counted.elector)
                VEC_PUSH(n->math->arena, n->guards[level], conjunct);
        }
    }
    return true;
}

static Z3_ast all_hold(const Nest *n, const Execution *side, Terms conditions)
{
    Z3_ast all = Z3_mk_true(n->math->z3);
    VEC_FOR (condition, conditions)
        all = math_and(n->math, all, encode_truth(n->encoder, side, condition));
    return all;
}

static Z3_ast number(const Nest *n, Wide value)
{
    return math_constant(n->math, value);
}

static Z3_ast only_if(const Nest *n, Z3_ast condition, Z3_ast count)
{
    return Z3_mk_ite(n->math->z3, condition, count, number(n, 0));
}

static Z3_ast extreme(const Nest *n, Z3_ast a, Operator op, Z3_ast b)
{
    return Z3_mk_ite(n->math->z3, math_compare(n->math, a, op, b), a, b);
}

/* ---- One loop ---- */

static bool is_linear_in(const Term *term, LoopSet loop)
{
    term = term_strip(term);
    if (!(term->loops & loop))
        return true;
    if (term->kind == TERM_CARRIED)
        return term->step && !(term->a->loops & loop);
    if (term->kind == TERM_INDEX)
        return is_linear_in(term->a, loop) && is_linear_in(term->b, loop);
    if (term->kind == TERM_CAST)
        return term->type->kind == TYPE_INTEGER && term->type->size >= 4 && is_linear_in(term->a, loop);
    if (term->kind != TERM_BINARY || term->op > OP_MUL ||
        (term->op == OP_MUL && term->a->loops & term->b->loops & loop))
        return false;
    return is_linear_in(term->a, loop) && is_linear_in(term->b, loop);
}

/* True if the condition changes at most once as the loop goes on. */
static bool flips_once(const Term *condition, LoopSet loop)
{
    condition = term_strip(condition);
    if (condition->kind != TERM_BINARY || condition->op < OP_LT || condition->op > OP_GE)
        return false;
    return (is_linear_in(condition->a, loop) && is_linear_in(condition->b, loop)) ||
           (cycle_saturation(term_strip(condition->a)) && !(condition->b->loops & loop) &&
            !(term_strip(condition->a)->a->loops & loop));
}

static Z3_ast holds_in(const Nest *n, const Execution *side, int level, Z3_ast iteration, Terms conditions)
{
    Execution *other = ARENA_NEW(n->math->arena, Execution);
    *other = (Execution){.thread = side->thread,
                         .base = side,
                         .own_iterations = ~(bit_of(n, level) - 1),
                         .loop = n->loops[level],
                         .iteration = iteration};
    return all_hold(n, other, conditions);
}

/* The first iteration in which the conditions no longer come out as `before`, or `limit` if that comes first. What is
 * assumed of it always has a solution, even for a loop that the side never runs. */
static Z3_ast first_change(const Nest *n, const Execution *side, int level, Terms conditions, Z3_ast before,
                           Z3_ast limit)
{
    Arithmetic *math = n->math;
    Z3_ast at = math_unknown(math, (Range){0, INT64_MAX});
    Z3_ast last = holds_in(n, side, level, math_subtract(math, at, number(n, 1)), conditions);
    Z3_ast next = holds_in(n, side, level, at, conditions);
    math_assume(math, math_compare(math, at, OP_LE, limit));
    math_assume(math, math_or(math, math_compare_to(math, at, OP_EQ, 0), Z3_mk_eq(math->z3, last, before)));
    math_assume(math, math_or(math, math_compare(math, at, OP_EQ, limit), Z3_mk_xor(math->z3, next, before)));
    return at;
}

static bool is_linear_equality(const Term *condition, LoopSet loop)
{
    return condition->kind == TERM_BINARY && (condition->op == OP_EQ || condition->op == OP_NE) &&
           is_linear_in(condition->a, loop) && is_linear_in(condition->b, loop);
}

/* The iterations from `from` to before `to`. */
typedef struct {
    Z3_ast from, to;
} Stretch;

static Stretch narrowed(const Nest *n, const Execution *side, int level, Z3_ast limit, const Term *guard,
                        Stretch stretch)
{
    const Terms alone = {&guard, 1, 1};
    Z3_ast at_first = holds_in(n, side, level, number(n, 0), alone);
    Z3_ast flip = first_change(n, side, level, alone, at_first, limit);
    return (Stretch){Z3_mk_ite(n->math->z3, at_first, stretch.from, extreme(n, stretch.from, OP_GT, flip)),
                     Z3_mk_ite(n->math->z3, at_first, extreme(n, stretch.to, OP_LT, flip), stretch.to)};
}

static Stretch where_equal(const Nest *n, const Execution *side, int level, Z3_ast limit, const Term *guard,
                           Stretch stretch)
{
    stretch = narrowed(n, side, level, limit, term_binary(n->facts->pool, OP_LE, guard->a, guard->b), stretch);
    return narrowed(n, side, level, limit, term_binary(n->facts->pool, OP_GE, guard->a, guard->b), stretch);
}

static Z3_ast length_of(const Nest *n, Stretch stretch)
{
    return stretch.from == number(n, 0)
               ? stretch.to
               : extreme(n, math_subtract(n->math, stretch.to, stretch.from), OP_GT, number(n, 0));
}

/* In how many of the loop's first `limit` iterations its guards hold. NULL if that is not known. */
static Z3_ast guarded_iterations(const Nest *n, const Execution *side, int level, Z3_ast limit)
{
    Stretch stretch = {number(n, 0), limit};
    const Term *exception = NULL; /* such as `k != last` */
    VEC_FOR (named, n->guards[level + 1]) {
        const Term *guard = term_strip(named);
        if (flips_once(guard, bit_of(n, level)))
            stretch = narrowed(n, side, level, limit, guard, stretch);
        else if (!is_linear_equality(guard, bit_of(n, level)) || (guard->op == OP_NE && exception))
            return NULL;
        else if (guard->op == OP_EQ)
            stretch = where_equal(n, side, level, limit, guard, stretch);
        else
            exception = guard;
    }
    return exception ? math_subtract(n->math, length_of(n, stretch),
                                     length_of(n, where_equal(n, side, level, limit, exception, stretch)))
                     : length_of(n, stretch);
}

static Z3_ast all_iterations(const Nest *n, const Execution *side, int level)
{
    const int fixed = loop_trip_count(n->facts, n->encoder->ranges->shape, n->loops[level]);
    if (fixed >= 0)
        return number(n, fixed);
    VEC_FOR (test, n->tests[level + 1])
        if (!flips_once(test, bit_of(n, level)))
            return NULL;
    return first_change(n, side, level, n->tests[level + 1], Z3_mk_true(n->math->z3), number(n, MAX_ITERATIONS));
}

/* ---- Nests ---- */

/* True if the loops from `level` inwards do the same in each iteration of the loop around them. */
static bool repeats_alike(const Nest *n, int level)
{
    for (int inner = level + 1; inner <= n->depth; inner++) {
        const Terms *lists[] = {&n->guards[inner], &n->tests[inner]};
        for (size_t i = 0; i < COUNT_OF(lists); i++)
            VEC_FOR (condition, *lists[i])
                if (condition->loops & bit_of(n, level - 1))
                    return false;
    }
    return true;
}

static Z3_ast in_whole_loop(const Nest *n, const Execution *side, int level);

/* The runs in the first `limit` iterations of a loop. */
static Z3_ast in_iterations(const Nest *n, const Execution *side, int level, Z3_ast limit)
{
    Z3_ast each = limit && repeats_alike(n, level + 1) ? in_whole_loop(n, side, level + 1) : NULL;
    Z3_ast iterations = each ? guarded_iterations(n, side, level, limit) : NULL;
    return iterations ? math_multiply(n->math, iterations, each) : NULL;
}

static Z3_ast in_whole_loop(const Nest *n, const Execution *side, int level)
{
    return level == n->depth ? number(n, 1) : in_iterations(n, side, level, all_iterations(n, side, level));
}

/* In `for (; ahead < ...; ahead++)` inside another loop, the counter goes on from one run to the next, so it has
 * counted the earlier iterations itself. NULL unless the innermost loop is such a one. */
static Z3_ast by_running_counter(const Nest *n, const Execution *side, int level)
{
    if (level + 2 != n->depth || n->guards[level + 1].count || n->guards[level + 2].count ||
        facts_of(n->facts, n->loops[level + 1])->has_jumps)
        return NULL;
    VEC_FOR (inner, facts_of(n->facts, n->loops[level + 1])->carried) {
        const Term *outer = term_strip(inner->a);
        if (!inner->step || !term_is_literal(term_behind_casts(inner->step), 1) || outer->kind != TERM_CARRIED ||
            outer->stmt != n->loops[level] || outer->variable != inner->variable)
            continue;
        const Term *next = term_strip(outer->next);
        if (next->kind == TERM_SUMMARY && next->stmt == inner->stmt)
            return math_subtract(n->math, encode_number(n->encoder, side, outer),
                                 encode_number(n->encoder, side, outer->a));
    }
    return NULL;
}

static Z3_ast before_from(const Nest *n, const Execution *side, int level, const Stmt *stmt, const Stmt *place,
                          const Stmt *scope)
{
    const Stmt *loop = level < n->depth ? n->loops[level] : NULL;
    Z3_ast count;
    if (!loop || !stmt_contains(loop, place) || stmt_contains(loop->init, place)) {
        count = stmt->last_id < place->id ? in_whole_loop(n, side, level) : number(n, 0);
    } else {
        Z3_ast earlier = number(n, 0);
        if (stmt_contains(scope, loop)) {
            earlier = in_iterations(n, side, level, encode_iteration(n->encoder, side, loop));
            earlier = earlier ? earlier : by_running_counter(n, side, level);
        }
        count = earlier ? before_from(n, side, level + 1, stmt, place, scope) : NULL;
        count = count ? math_add(n->math, earlier, count) : NULL;
    }
    return count ? only_if(n, all_hold(n, side, n->guards[level]), count) : NULL;
}

Z3_ast count_before(Encoder *encoder, const Execution *side, Counted counted, const Stmt *place, const Stmt *scope)
{
    Nest n;
    Z3_ast count = runs_in_id_order(place) && nest_read(&n, encoder, counted)
                       ? before_from(&n, side, 0, counted.stmt, place, scope)
                       : NULL;
    return count ? count : math_unknown(encoder->math, (Range){0, INT64_MAX});
}

Z3_ast count_iterations(Encoder *encoder, const Execution *side, const Stmt *loop)
{
    Nest n;
    const bool is_plain = !facts_of(encoder->ranges->facts, loop)->has_jumps && loop->loop.kind != LOOP_DO;
    return is_plain && nest_read(&n, encoder, (Counted){.stmt = loop->body}) ? all_iterations(&n, side, n.depth - 1)
                                                                             : NULL;
}

Z3_ast count_iterations_of_each_run(Encoder *encoder, const Execution *side, const Stmt *loop)
{
    Nest n;
    if (!nest_read(&n, encoder, (Counted){.stmt = loop->body}) || n.depth < 2 || !repeats_alike(&n, n.depth - 1) ||
        facts_of(n.facts, loop)->path != facts_of(n.facts, stmt_loop(loop)->body)->path)
        return NULL;
    return count_iterations(encoder, side, loop);
}

Z3_ast count_iterations_where(Encoder *encoder, const Execution *side, const Stmt *loop, const Term *condition,
                              Z3_ast limit)
{
    Nest n;
    if (!nest_read(&n, encoder, (Counted){.stmt = loop->body}))
        return NULL;
    n.guards[n.depth] = (Terms){0};
    term_conjuncts(n.facts->pool, condition, &n.guards[n.depth]);
    return guarded_iterations(&n, side, n.depth - 1, limit);
}

Z3_ast count_includes(Encoder *encoder, const Execution *side, Counted counted)
{
    Nest n;
    return nest_read(&n, encoder, counted) ? all_hold(&n, side, n.guards[0]) : Z3_mk_false(encoder->math->z3);
}
