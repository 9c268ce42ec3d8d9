#include "transforms/ranges/coordinates.h"

#include "analysis/values/scope.h"
#include "transforms/ranges/range.h"

#include <stdlib.h>

typedef struct {
    Coordinates *c;
    const Site *site; /* in the kernel: where; NULL on the host */
    bool failed, is_endless, doubts_unsigned;
} Builder;

#define CALL(name, first, second) range_call(p->c->subject->arena, name, first, second)

static const Term *sum_term(Builder *p, Sum sum);

static const Term *number(const Builder *p, int64_t value)
{
    return range_number(p->c->subject->arena, value, 0);
}

const Term *coordinates_argument(Coordinates *c, const Term *atom)
{
    atom = term_strip(atom);
    return atom->kind == TERM_EXTRACT
               ? term_with_operands(c->subject->facts->pool, atom, coordinates_argument(c, atom->a), NULL, NULL)
               : atom;
}

/* ---- In the kernel ---- */

/* A counter of the loop that is `iteration` times *step here, if there is one. */
static const Term *counter_for(Builder *p, const Term *iteration, int64_t *step)
{
    const Facts *facts = p->c->subject->facts;
    VEC_FOR (carried, facts_of(facts, iteration->stmt)->carried) {
        const Term at_top = {
            .kind = TERM_NAMED, .variable = carried->variable, .stmt = iteration_start(iteration->stmt)};
        int64_t first;
        if (carried->type->kind == TYPE_INTEGER && carried->step && term_constant(carried->a, &first) && !first &&
            term_constant(carried->step, step) && *step > 0 && *step <= INT32_MAX &&
            value_is_held(facts, &at_top, p->site->unit->statement) &&
            /* The prefetch keeps only the variables that it needs up to date. */
            (!p->site->pipeline || iteration->stmt != p->site->pipeline->ring.loop ||
             VEC_HAS(p->site->pipeline->match.slice.ahead, carried->variable))) {
            p->c->constants |= carried->constants;
            return carried;
        }
    }
    return NULL;
}

static const Term *argument_in_kernel(Builder *p, const Term *atom)
{
    const Term *argument = coordinates_argument(p->c, atom), *whole = argument;
    while (whole->kind == TERM_EXTRACT)
        whole = whole->a;
    const Term at_entry = {.kind = TERM_NAMED, .variable = whole->variable, .stmt = p->c->subject->kernel->body};
    p->failed |= !value_is_held(p->c->subject->facts, &at_entry, p->site->unit->statement);
    return argument;
}

/* May divide *scale, where a counter already holds a multiple of the iteration. */
static const Term *device_atom(Builder *p, const Term *atom, int64_t *scale)
{
    const Subject *subject = p->c->subject;
    if (atom->kind == TERM_PARAMETER || atom->kind == TERM_EXTRACT)
        return argument_in_kernel(p, atom);
    if (atom->kind != TERM_CARRIED) {
        Scope scope = scope_at(subject, p->site->unit->statement);
        scope.is_gated = true;
        const Term *named = name_at(&scope, atom);
        p->failed |= !named;
        return named ? named : atom;
    }
    int64_t step;
    const Term *counter = counter_for(p, atom, &step);
    if (counter)
        counter = term_new(subject->facts->pool, (Term){.kind = TERM_NAMED,
                                                        .type = counter->type,
                                                        .a = counter,
                                                        .variable = counter->variable,
                                                        .text = counter->variable->name});
    if (counter && *scale % step == 0) {
        *scale /= step;
        return counter;
    }
    /* The pipeline counts its own iterations. */
    if (p->site->pipeline && atom->stmt == p->site->pipeline->ring.loop)
        return atom;
    p->failed |= !counter;
    return counter ? plain_combine(subject->arena, counter, OP_DIV, number(p, step)) : atom;
}

/* ---- On the host ---- */

/* The loop goes on while distance - iteration * step > 0. `lesser` is the first value of the test's smaller side if the
 * test is unsigned, and else empty. */
static bool solve_loop(Coordinates *c, const Stmt *loop, Sum *distance, Sum *step, Sum *lesser)
{
    Algebra algebra = *c->algebra;
    const StmtFacts *facts = facts_of(algebra.facts, loop);
    const Term *test = facts->condition && loop->loop.kind != LOOP_DO ? term_strip(facts->condition) : NULL;
    if (!test || test->kind != TERM_BINARY || test->op < OP_LT || test->op > OP_NE || test->op == OP_EQ)
        return false;
    algebra.atoms.capacity = algebra.atoms.count;
    algebra.failed = false;
    const bool counts_down = test->op == OP_GT || test->op == OP_GE;
    Sum gap = sum_add(&algebra, sum_of(&algebra, counts_down ? test->a : test->b), -1,
                      sum_of(&algebra, counts_down ? test->b : test->a));
    gap = sum_add(&algebra, gap, test->op == OP_LE || test->op == OP_GE, sum_constant(&algebra, 1));
    const Sum variable = sum_of(&algebra, facts->iteration);
    *step = algebra.failed ? (Sum){0} : sum_add(&algebra, (Sum){0}, -1, sum_coefficient(&algebra, gap, variable));
    *distance = sum_add(&algebra, gap, 1, sum_multiply(&algebra, *step, variable));
    *lesser = test->a->type->is_signed ? (Sum){0} : sum_of(&algebra, counts_down ? test->b : test->a);
    if (!algebra.failed)
        *lesser = sum_add(&algebra, *lesser, -1,
                          sum_multiply(&algebra, sum_coefficient(&algebra, *lesser, variable), variable));
    VEC_FOR (product, *distance)
        VEC_FOR (atom, product.atoms)
            algebra.failed |= atom->loops >= facts->loop;
    if (algebra.failed || !step->count)
        return false;
    c->constants |= test->constants;
    c->algebra->atoms = algebra.atoms;
    return true;
}

/* The same sum, unbounded if an unsigned argument is so large that it may stand for a negative number. */
static const Term *count_term(Builder *p, Sum sum)
{
    const bool doubted = p->doubts_unsigned;
    p->doubts_unsigned = true;
    const Term *term = sum_term(p, sum);
    p->doubts_unsigned = doubted;
    return term;
}

/* Under an unsigned test a negative bound is a huge one, which only a jump makes workable. */
static bool may_outrun_bound(const Facts *facts, const Stmt *loop)
{
    return facts_of(facts, loop)->has_jumps && !term_strip(facts_of(facts, loop)->condition)->a->type->is_signed;
}

static const Term *iterations(Builder *p, const Term *iteration)
{
    Sum distance, step, lesser;
    if (solve_loop(p->c, iteration->stmt, &distance, &step, &lesser) &&
        !may_outrun_bound(p->c->subject->facts, iteration->stmt))
        return CALL("trips_over", count_term(p, distance), count_term(p, step));
    p->is_endless = true;
    return CALL("any_trip", NULL, NULL);
}

static const Term *host_atom(Builder *p, const Term *atom)
{
    static const char *const functions[] = {
        [OP_DIV] = "quotient_of", [OP_REM] = "remainder_of", [OP_MIN] = "least_of", [OP_MAX] = "greatest_of"};
    if (atom->kind == TERM_CARRIED)
        return iterations(p, atom);
    if (atom->kind == TERM_BINARY)
        return CALL(functions[atom->op], sum_term(p, sum_of(p->c->algebra, atom->a)),
                    sum_term(p, sum_of(p->c->algebra, atom->b)));
    if (atom->kind == TERM_BUILTIN)
        return atom->builtin <= BUILTIN_BLOCK_Z ? CALL("indices_below", atom, NULL) : atom;
    const Term *argument = coordinates_argument(p->c, atom);
    return p->doubts_unsigned && !atom->type->is_signed ? CALL("as_signed", argument, NULL) : argument;
}

/* ---- Sums ---- */

/* On the host all arithmetic is on ranges. */
static const Term *combined(const Builder *p, const Term *a, Operator op, const Term *b)
{
    return !a ? b : (p->site ? plain_combine : range_combine)(p->c->subject->arena, a, op, b);
}

static const Term *sum_term(Builder *p, Sum sum)
{
    const Term *total = NULL;
    VEC_FOR (product, sum) {
        int64_t scale = llabs(product.scale);
        const Term *term = NULL;
        for (size_t i = product.atoms.count; i-- > 0;)
            term = combined(p, term, OP_MUL,
                            p->site ? device_atom(p, product.atoms.items[i], &scale)
                                    : host_atom(p, product.atoms.items[i]));
        if (scale != 1 || !term)
            term = combined(p, term, OP_MUL, number(p, scale));
        total = product.scale < 0 ? combined(p, total ? total : number(p, 0), OP_SUB, term)
                                  : combined(p, total, OP_ADD, term);
    }
    return total ? total : number(p, 0);
}

const Term *coordinates_range(Coordinates *c, Sum sum)
{
    return sum_term(&(Builder){.c = c}, sum);
}

Terms coordinates_at(Coordinates *c, const Site *site, const Tensor *tensor)
{
    Builder device = {.c = c, .site = site};
    Terms coordinates = {0};
    for (int i = 0; i < tensor->rank; i++) {
        Builder host = {.c = c};
        sum_term(&host, tensor->axes[i].start);
        device.failed |= host.is_endless && !tensor->axes[i].is_bounded;
        VEC_PUSH(c->subject->arena, coordinates, sum_term(&device, tensor->axes[i].start));
    }
    return device.failed || c->algebra->failed ? (Terms){0} : coordinates;
}

static bool is_known_to_host(Algebra *algebra, Sum sum)
{
    return sum_equal(algebra, sum, sum_part(algebra, sum, ATOM_HOST));
}

Terms coordinates_loop_runs(Coordinates *c, const Stmt *loop)
{
    Builder host = {.c = c}, *p = &host;
    Terms tests = {0};
    Sum distance, step, lesser;
    int64_t fixed_step, first;
    if (facts_of(c->subject->facts, loop)->has_jumps || !solve_loop(c, loop, &distance, &step, &lesser) ||
        !sum_is_constant(step, &fixed_step) || fixed_step < 1 || !is_known_to_host(c->algebra, distance))
        return tests;
    VEC_PUSH(c->subject->arena, tests, CALL("is_positive", count_term(p, distance), NULL));
    if (sum_is_constant(lesser, &first) && first >= 0)
        return tests;
    /* An unsigned test takes a negative side for a large one, and ends the loop at once. */
    lesser = sum_add(c->algebra, lesser, 1, sum_constant(c->algebra, 1));
    if (!is_known_to_host(c->algebra, lesser))
        return (Terms){0};
    VEC_PUSH(c->subject->arena, tests, CALL("is_positive", count_term(p, lesser), NULL));
    return tests;
}
