#include "transforms/promotion/terms.h"

#include "analysis/values/scope.h"
#include "core/support/text.h"

#include <stdlib.h>

static const Type type_long_long = {.kind = TYPE_INTEGER,
                                    .spelling = "long long",
                                    .size = 8,
                                    .alignment = 8,
                                    .is_signed = true,
                                    .copies_bitwise = true};

static TermPool *pool_of(const Promotion *p)
{
    return p->subject->facts->pool;
}

/* ---- Arithmetic ---- */

const Term *local_term(const Promotion *p, Local local)
{
    const Type *type = local <= LOCAL_END ? p->counted.counter->type : &type_int;
    return term_new(pool_of(p), (Term){.kind = TERM_TILE_COLUMN, .type = type, .value = local});
}

const Term *number_term(const Promotion *p, int64_t value)
{
    return term_integer(pool_of(p), &type_int, value);
}

/* True for a small constant that no build can change. */
static bool is_number(const Term *term, int64_t *value)
{
    return !term->constants && term_constant(term, value) && *value <= INT16_MAX && *value >= INT16_MIN;
}

static bool is_negation(const Term *term)
{
    return term->kind == TERM_UNARY && term->op == OP_NEGATE && term->type->is_signed;
}

const Term *combined(const Promotion *p, const Term *a, Operator op, const Term *b)
{
    TermPool *pool = pool_of(p);
    if (!a || !b)
        return NULL;
    int64_t x = 0, y = 0;
    uint64_t result;
    const bool has_x = is_number(a, &x), has_y = is_number(b, &y), adds = op == OP_ADD || op == OP_SUB;
    if (has_x && has_y && op <= OP_REM && a->type->is_signed && integer_apply(op, &type_int, x, y, &result))
        return term_cast(pool, a->type, number_term(p, integer_wrap(&type_int, result)));
    if (has_y && (adds ? y == 0 : (op == OP_MUL || op == OP_DIV) && y == 1))
        return a;
    if (has_x && (op == OP_ADD ? x == 0 : op == OP_MUL && x == 1))
        return term_cast(pool, a->type, b);
    if (op == OP_MUL && ((has_x && !x) || (has_y && !y)))
        return term_cast(pool, a->type, number_term(p, 0));
    const Term *opposite = has_y && y < 0 ? number_term(p, -y) : is_negation(b) ? b->a : NULL;
    if (adds && opposite)
        return combined(p, a, op == OP_ADD ? OP_SUB : OP_ADD, opposite);
    if (adds && has_y && a->kind == TERM_BINARY && a->op == (op == OP_ADD ? OP_SUB : OP_ADD) && is_number(a->b, &x) &&
        x == y)
        return a->a;
    return term_binary(pool, op, a, term_cast(pool, a->type, has_y ? number_term(p, y) : b));
}

const Term *as_int(const Promotion *p, const Term *term)
{
    return !term || string_equal(term->type->spelling, "int") ? term : term_cast(pool_of(p), &type_int, term);
}

/* ---- Restating ---- */

/* Another build may give the integer a type too narrow for its value, which leaving out its variable would lose. */
static bool may_narrow(const Kernel *kernel, const Term *named)
{
    return named->type->kind == TYPE_INTEGER && named->a->kind != TERM_CARRIED &&
           free_type_constants(kernel, named->variable->constants & ~named->a->constants);
}

static Indices replaced_indices(const Instant *at)
{
    Indices indices = 0;
    for (int i = 0; i < COORDINATES; i++)
        indices |= at->thread[i] ? by_thread(i) : 0;
    return indices;
}

static const Term *outer_counter(const Instant *at)
{
    const Promotion *p = at->promotion;
    const CountedLoop *counted = &p->counted;
    const Term *moved =
        at->iterations[0] ? combined(p, at->iterations[0], OP_MUL, number_term(p, llabs(counted->step))) : NULL;
    const Term *own = moved ? combined(p, at->start, counted->step > 0 ? OP_ADD : OP_SUB, moved) : at->start;
    return counted->base ? combined(p, restated(at, counted->base), OP_ADD, own) : own;
}

/* Iterations of the outer loop since its first. */
static const Term *outer_iterations(const Instant *at, const Type *type)
{
    const Promotion *p = at->promotion;
    const CountedLoop *counted = &p->counted;
    const Term *first = restated(at, counted->first);
    const Term *moved =
        counted->step > 0 ? combined(p, at->start, OP_SUB, first) : combined(p, first, OP_SUB, at->start);
    const Term *before = combined(p, moved, OP_DIV, number_term(p, llabs(counted->step)));
    if (!before)
        return NULL;
    before = term_cast(pool_of(p), type, before);
    return at->iterations[0] ? combined(p, before, OP_ADD, at->iterations[0]) : before;
}

/* A counter, an index or a pointer that each iteration advances. */
static const Term *advanced(const Instant *at, const Term *carried, int level)
{
    const Promotion *p = at->promotion;
    TermPool *pool = pool_of(p);
    const bool is_pointer = carried->type->kind == TYPE_POINTER;
    if (carried == p->counted.counter)
        return outer_counter(at);
    if (!is_pointer &&
        (carried->type->size < 4 || (carried != at->nest->loops[level].counter && carried->variable->constants)))
        return NULL;
    const Type *type = is_pointer ? &type_long_long : carried->type;
    const Term *first = restated(at, carried->a), *step = restated(at, step_in_nest(at->nest, carried));
    const Term *count = !level                  ? outer_iterations(at, type)
                        : at->iterations[level] ? at->iterations[level]
                                                : number_term(p, 0);
    if (!first || !step || !count)
        return NULL;
    const Term *distance = combined(p, term_cast(pool, type, count), OP_MUL, step);
    /* The last value of a counter that runs from -r to r. */
    if (is_negation(first) && distance->kind == TERM_BINARY && distance->op == OP_MUL &&
        term_is_literal(without_wide_casts(distance->a), 2) && term_equal(distance->b, first->a))
        return first->a;
    return is_pointer ? term_new(pool, (Term){.kind = TERM_INDEX, .type = carried->type, .a = first, .b = distance})
                      : combined(p, first, OP_ADD, distance);
}

/* The counter of a grid-stride loop in another thread, from this thread's own. */
static const Term *in_other_thread(const Instant *at, const Term *counter, Indices indices)
{
    const Promotion *p = at->promotion;
    const int coordinate = __builtin_ctz(indices);
    if (indices != by_thread(coordinate) || counter->type->kind != TYPE_INTEGER ||
        constant_stride(at->nest, counter, indices) != 1)
        return NULL;
    return combined(p, combined(p, counter, OP_SUB, local_term(p, LOCAL_THREAD + coordinate)), OP_ADD,
                    at->thread[coordinate]);
}

static const Term *restated_name(const Instant *at, const Term *named)
{
    const Promotion *p = at->promotion;
    const Facts *facts = p->subject->facts;
    const Indices indices = indices_of(at->nest, named), replaced = indices & replaced_indices(at);
    if (!(indices & ALL_LEVELS) && !variable_set_has(p->guards.partial, named->variable) &&
        !variable_set_has(p->written, named->variable) && value_is_held(facts, named, p->counted.loop)) {
        if (!replaced)
            return named;
        if (named->a->kind == TERM_CARRIED)
            return in_other_thread(at, named, replaced);
    }
    return may_narrow(facts->kernel, named) ? NULL : restated(at, named->a);
}

/* Spares the reader `x + -r`, and `int(unsigned(e))` where a position has taken the place of threadIdx.x. */
static const Term *tidied(const Promotion *p, const Term *term)
{
    if (!term || !is_wide_integer(term->type))
        return term;
    int64_t value;
    if (term->kind == TERM_BINARY && term->op == OP_ADD &&
        (is_negation(term->b) || (is_number(term->b, &value) && value < 0)))
        return combined(p, term->a, OP_ADD, term->b);
    const bool converts_twice = term->kind == TERM_CAST && !term->constants && term->a->kind == TERM_CAST &&
                                term->a->a->kind == TERM_TILE_COLUMN && term->a->a->value > LOCAL_END;
    return converts_twice ? term_cast(pool_of(p), term->type, term->a->a) : term;
}

static bool has_variable_index(const Term *address)
{
    int64_t value;
    return address &&
           ((address->kind == TERM_INDEX && !term_constant(address->b, &value)) || has_variable_index(address->a));
}

/* The index into a parameter's array may be valid only under a condition that the block's test has not looked at. */
static bool can_load(const Instant *at, const Term *load)
{
    const Promotion *p = at->promotion;
    const bool is_unconditional = !p->guards.steps.count && !stmt_contains(p->counted.loop->body, load->stmt);
    return facts_of(p->subject->facts, load->stmt)->loads_fixed &&
           (!at->is_in_test || is_unconditional || !has_variable_index(load->a));
}

static const Term *restate_operand(const void *instant, const Term *term)
{
    return restated(instant, term);
}

const Term *restated(const Instant *at, const Term *term)
{
    const Promotion *p = at->promotion;
    if (!term)
        return NULL;
    const int coordinate = coordinate_of(&p->grid, term);
    if (coordinate >= 0 && at->thread[coordinate])
        return term_cast(pool_of(p), term->type, at->thread[coordinate]);
    switch (term->kind) {
    case TERM_NAMED:
        return restated_name(at, term);
    case TERM_CARRIED: {
        const int level = nest_level(at->nest, term->stmt);
        return level >= 0 && at->start ? advanced(at, term, level) : NULL;
    }
    case TERM_LOAD:
        return can_load(at, term) ? term_substitute(pool_of(p), term, restate_operand, at) : NULL;
    case TERM_SUMMARY:
        return NULL;
    default:
        return tidied(p, term_substitute(pool_of(p), term, restate_operand, at));
    }
}

const Term *named_before(const Promotion *p, const Stmt *stmt, const Term *term)
{
    const Scope scope = scope_at(p->subject, stmt);
    return name_at(&scope, term);
}

const Term *invariant(const Promotion *p, const Term *term)
{
    ThreadGrid grid = p->grid;
    grid.assumed.capacity = grid.assumed.count;
    const Nest nest = {p->subject, &grid, NULL, {p->counted}, 1};
    return named_before(p, p->counted.loop,
                        restated(&(Instant){.promotion = p, .nest = &nest, .is_in_test = true}, term));
}

/* ---- Counts ---- */

static const Term *lower_end(const CountedLoop *counted)
{
    return counted->step > 0 ? counted->first : counted->bound;
}

static const Term *upper_end(const Promotion *p, const CountedLoop *counted)
{
    return term_cast(pool_of(p), counted->bound->type, counted->step > 0 ? counted->bound : counted->first);
}

/* As in `for (k = -r; k <= r; k++)`. */
static bool is_symmetric(const Promotion *p, const CountedLoop *counted)
{
    const Term *lower = term_strip(lower_end(counted));
    return is_negation(lower) && term_equal(lower->a, upper_end(p, counted));
}

const Term *distance_of(const Promotion *p, const CountedLoop *counted)
{
    const Term *lower = lower_end(counted), *upper = upper_end(p, counted);
    int64_t value;
    const Term *distance;
    if (is_symmetric(p, counted)) {
        distance = combined(p, term_cast(pool_of(p), upper->type, number_term(p, 2)), OP_MUL, upper);
    } else {
        /* The distance from a negative start may not fit an int. */
        const bool may_be_negative = !is_number(lower, &value) || (value < 0 && !is_number(upper, &value));
        if (may_be_negative && upper->type->is_signed && upper->type->size < type_long_long.size)
            upper = term_cast(pool_of(p), &type_long_long, upper);
        distance = combined(p, upper, OP_SUB, lower);
    }
    return combined(p, distance, OP_ADD, number_term(p, counted->is_inclusive));
}

void add_distance_tests(const Promotion *p, const CountedLoop *counted, const Term *least, Terms *tests)
{
    int64_t value;
    const Term *lower = lower_end(counted);
    if (!is_symmetric(p, counted) && !(is_number(lower, &value) && !value))
        VEC_PUSH(p->subject->arena, *tests,
                 combined(p, upper_end(p, counted), counted->is_inclusive ? OP_GE : OP_GT, lower));
    const Term *distance = distance_of(p, counted);
    VEC_PUSH(p->subject->arena, *tests,
             term_is_literal(least, 1) ? combined(p, distance, OP_GT, number_term(p, 0))
                                       : combined(p, distance, OP_GE, least));
}

void add_room_test(const Promotion *p, Terms *tests)
{
    const CountedLoop *counted = &p->counted;
    int64_t value;
    if (counted->counter->type->size > 4 || is_symmetric(p, counted) || is_number(counted->first, &value) ||
        is_number(counted->bound, &value))
        return;
    const int64_t limit = INT32_MAX - (MAX_STAGES + 1) * p->strip * llabs(counted->step);
    VEC_PUSH(p->subject->arena, *tests,
             combined(p, counted->bound, counted->step > 0 ? OP_LE : OP_GE,
                      number_term(p, counted->step > 0 ? limit : -limit)));
}

int64_t iterations_of(const Promotion *p, const CountedLoop *counted)
{
    int64_t distance;
    if (!term_constant(distance_of(p, counted), &distance) || distance > INT32_MAX)
        return 0;
    return distance > 0 ? (distance - 1) / llabs(counted->step) + 1 : 1;
}
