#include "matchers/tiles/strip.h"

#include "analysis/values/scope.h"
#include "core/target/target.h"

enum { FARTHEST_SLOT = 1 << 20 }; /* in bytes: past any shared memory */

static bool keeps_small_values(const Term *term)
{
    return term->kind == TERM_CAST && term->type->kind == TYPE_INTEGER && term->a->type->kind == TYPE_INTEGER &&
           term->type->size >= 4;
}

static const Term *uncast(const Term *term)
{
    for (term = term_strip(term); keeps_small_values(term);)
        term = term_strip(term->a);
    return term;
}

static bool is_builtin(const Term *term, Builtin builtin)
{
    return uncast(term)->kind == TERM_BUILTIN && uncast(term)->builtin == builtin;
}

static bool is_fixed(const Strip *strip, const Term *term)
{
    return is_steady(&(Grid){.subject = strip->subject, .unit = strip->loop}, term);
}

/* A narrower sum may have wrapped, as `-3 + threadIdx.x` does, and its summands would not in the counter's type. */
static const Term *without_narrowing(const Strip *strip, const Term *term)
{
    for (term = term_strip(term); keeps_small_values(term) && term->a->type->size >= strip->counter->type->size;)
        term = term_strip(term->a);
    return term;
}

static bool keeps_sign(const Term *term)
{
    term = term_strip(term);
    return term->type->is_signed && (term->kind != TERM_CAST || keeps_sign(term->a));
}

/* Sorts the summands of the counter's first value: the shared ones go to `start`. */
static void split_first(Strip *strip, const Term *term, const Term **own)
{
    TermPool *pool = strip->subject->facts->pool;
    const Term *sum = without_narrowing(strip, term);
    if (!is_fixed(strip, term) && sum->kind == TERM_BINARY && sum->op == OP_ADD) {
        split_first(strip, sum->a, own);
        split_first(strip, sum->b, own);
        return;
    }
    const Term **side = is_fixed(strip, term) ? &strip->start : own;
    while (keeps_small_values(term) && term->type->size == term->a->type->size)
        term = term->a;
    term = term_cast(pool, strip->counter->type, term);
    *side = *side ? term_binary(pool, OP_ADD, *side, term) : term;
}

static bool numbers_the_threads(Shape shape, const Term *own, const Term *step)
{
    if (!shape_is_known(shape))
        return shape.size[1] == 1 && shape.size[2] == 1 && is_builtin(own, BUILTIN_THREAD_X) &&
               is_builtin(step, BUILTIN_BLOCK_DIM_X);
    const int64_t threads = shape_threads(shape), *size = shape.size;
    int64_t value;
    bool is_taken[MAX_BLOCK_THREADS] = {0};
    if (!point_evaluate(&(Point){.shape = shape}, step, &value) || value != threads)
        return false;
    for (int64_t rank = 0; rank < threads; rank++) {
        const Point point = {shape, true, {rank % size[0], rank / size[0] % size[1], rank / size[0] / size[1]}, {0}};
        if (!point_evaluate(&point, own, &value) || value < 0 || value >= threads || is_taken[value])
            return false;
        is_taken[value] = true;
    }
    return true;
}

bool match_strip(const Subject *subject, Shape shape, const Stmt *loop, Strip *strip)
{
    const Facts *facts = subject->facts;
    const Term *counter = loop->kind == STMT_LOOP ? loop_counter(facts, loop) : NULL;
    if (!counter || loop->loop.kind == LOOP_DO || facts_of(facts, loop)->has_jumps ||
        counter->type->kind != TYPE_INTEGER || counter->type->size < 4)
        return false;
    const Term *test = term_strip(facts_of(facts, loop)->condition), *own = NULL;
    *strip = (Strip){subject, loop, counter, .constants = test->constants | counter->constants};
    split_first(strip, counter->a, &own);
    if (test->op != OP_LT || test->b->type->kind != TYPE_INTEGER || !is_fixed(strip, test->b) || !own ||
        !numbers_the_threads(shape, own, counter->step))
        return false;
    /* Were a start below zero compared as unsigned, the first threads would leave at once. */
    if (strip->start && !keeps_sign(test->a))
        return false;
    strip->length = test->b;
    if (strip->start)
        strip->length = term_binary(facts->pool, OP_SUB, term_cast(facts->pool, &offset_type, test->b),
                                    term_cast(facts->pool, &offset_type, strip->start));
    return true;
}

static bool is_zero(const Term *term)
{
    return term_is_literal(uncast(term), 0);
}

typedef struct {
    const Strip *strip;
    const Term *counted; /* stands for its counter */
} Position;

static const Term *at_position(const void *context, const Term *term)
{
    const Strip *strip = ((const Position *)context)->strip;
    TermPool *pool = strip->subject->facts->pool;
    if (is_fixed(strip, term))
        return term;
    term = term_strip(term);
    if (term == strip->counter)
        return ((const Position *)context)->counted;
    const bool is_operation = term->kind == TERM_UNARY || term->kind == TERM_BINARY || term->kind == TERM_SELECT ||
                              term->kind == TERM_CAST || term->kind == TERM_DECAY || term->kind == TERM_INDEX ||
                              term->kind == TERM_MEMBER;
    term = is_operation ? term_substitute(pool, term, at_position, context) : NULL;
    if (!term)
        return NULL;
    if (term->kind == TERM_BINARY && term->op == OP_ADD && (is_zero(term->a) || is_zero(term->b)))
        return is_zero(term->a) ? term->b : term->a;
    if (term->kind == TERM_BINARY && term->op == OP_SUB && term->type->kind == TYPE_INTEGER &&
        term_equal(term->a, term->b))
        return term_cast(pool, term->type, term_integer(pool, &type_int, 0));
    if (term->kind == TERM_INDEX && is_zero(term->b))
        return term_with_operands(pool, term, term->a, term_integer(pool, &type_int, 0), NULL);
    return term;
}

static const Term *substitute(const Strip *strip, const Term *term, const Term *counted)
{
    return at_position(&(Position){strip, counted}, term);
}

const Term *strip_restate(const Strip *strip, const Term *term)
{
    TermPool *pool = strip->subject->facts->pool;
    const Term *column = term_new(pool, (Term){.kind = TERM_TILE_COLUMN, .type = &type_int, .varies = true});
    column = term_cast(pool, strip->counter->type, column);
    return substitute(strip, term, strip->start ? term_binary(pool, OP_ADD, strip->start, column) : column);
}

const Term *strip_origin(const Strip *strip, const Term *term)
{
    TermPool *pool = strip->subject->facts->pool;
    const Term *zero = term_cast(pool, strip->counter->type, term_integer(pool, &type_int, 0));
    return substitute(strip, term, strip->start ? strip->start : zero);
}

/* True if a restated condition holds for the first element wherever it holds for another. */
static bool holds_from_first(const Term *condition)
{
    int64_t left, right;
    if (!has_column(condition))
        return true;
    if (condition->kind != TERM_BINARY || condition->op < OP_LT || condition->op > OP_GE)
        return false;
    const Term *lesser = condition->op <= OP_LE ? condition->a : condition->b;
    const Term *greater = condition->op <= OP_LE ? condition->b : condition->a;
    return column_stride(lesser, &left) && column_stride(greater, &right) && left >= 0 && !right &&
           (lesser->type->is_signed || uncast(lesser)->kind == TERM_TILE_COLUMN);
}

bool strip_starts_in_array(const Term *first, Terms skipping)
{
    int64_t offset;
    if (point_evaluate(&(Point){0}, first, &offset) && offset >= 0 && offset <= FARTHEST_SLOT)
        return true;
    VEC_FOR (condition, skipping)
        if (!holds_from_first(condition))
            return false;
    return true;
}

bool strip_may_divide_by_zero(const Strip *strip, const Term *term)
{
    int64_t divisor;
    if (!term || term->kind == TERM_CARRIED ||
        (term->kind == TERM_NAMED && value_is_held(strip->subject->facts, term, strip->loop)))
        return false;
    const bool divides = term->kind == TERM_BINARY && (term->op == OP_DIV || term->op == OP_REM);
    return (divides && !(term_constant(term->b, &divisor) && divisor)) || strip_may_divide_by_zero(strip, term->a) ||
           strip_may_divide_by_zero(strip, term->b) || strip_may_divide_by_zero(strip, term->c);
}
