#include "analysis/values/ranges.h"

enum { MAX_THREADS = 1024, MAX_DEPTH = 64, LANES = 32, ROUNDS_BEFORE_WIDENING = 3 };

static const Wide HUGE_VALUE = (Wide)1 << 100;

static Wide least(Wide a, Wide b)
{
    return a < b ? a : b;
}

static Wide most(Wide a, Wide b)
{
    return a > b ? a : b;
}

static Range joined(Range a, Range b)
{
    return (Range){least(a.low, b.low), most(a.high, b.high)};
}

bool range_within(Range inner, Range outer)
{
    return inner.low >= outer.low && inner.high <= outer.high;
}

Range range_of_type(const Type *type)
{
    if (type->kind == TYPE_BOOL)
        return (Range){0, 1};
    if (type->kind != TYPE_INTEGER || type->size < 1 || type->size > 8)
        return (Range){-HUGE_VALUE, HUGE_VALUE};
    const Wide count = (Wide)1 << (8 * type->size);
    return type->is_signed ? (Range){-count / 2, count / 2 - 1} : (Range){0, count - 1};
}

/* The most threads that a block can have along `axis`. */
static int64_t shape_limit(Shape shape, int axis)
{
    if (shape.size[axis])
        return shape.size[axis];
    int64_t limit = MAX_THREADS;
    for (int other = 0; other < 3; other++)
        limit /= shape.size[other] ? shape.size[other] : 1;
    return (int64_t)most(1, axis == 2 ? least(limit, MAX_DEPTH) : limit);
}

Range range_of_builtin(Shape shape, Builtin builtin)
{
    if (builtin <= BUILTIN_THREAD_Z)
        return (Range){0, shape_limit(shape, (int)builtin) - 1};
    if (builtin <= BUILTIN_BLOCK_DIM_Z) {
        const int axis = (int)builtin - BUILTIN_BLOCK_DIM_X;
        return (Range){most(1, shape.size[axis]), shape_limit(shape, axis)};
    }
    if (builtin == BUILTIN_WARP_SIZE)
        return (Range){LANES, LANES};
    const Wide blocks = builtin == BUILTIN_BLOCK_X || builtin == BUILTIN_GRID_DIM_X ? INT32_MAX : UINT16_MAX;
    return builtin <= BUILTIN_BLOCK_Z ? (Range){0, blocks - 1} : (Range){1, blocks};
}

static Wide times(Wide a, Wide b)
{
    Wide product;
    if (__builtin_mul_overflow(a, b, &product))
        return (a < 0) == (b < 0) ? HUGE_VALUE : -HUGE_VALUE;
    return most(-HUGE_VALUE, least(product, HUGE_VALUE));
}

static Range multiplied(Range a, Range b)
{
    const Wide w = times(a.low, b.low), x = times(a.low, b.high), y = times(a.high, b.low), z = times(a.high, b.high);
    return (Range){least(least(w, x), least(y, z)), most(most(w, x), most(y, z))};
}

static Range divided(Range a, Range b)
{
    const Wide size = most(a.high, -a.low);
    if (b.low < 0 || b.high < 1)
        return (Range){-size, size};
    const Wide smallest = most(b.low, 1);
    return (Range){least(a.low / smallest, a.low / b.high), most(a.high / smallest, a.high / b.high)};
}

static Range of_remainder(Range a, Range b)
{
    const Wide size = most(most(b.high, -b.low) - 1, 0);
    return (Range){most(least(a.low, 0), -size), least(most(a.high, 0), size)};
}

static Range of_shift(const Term *term, Range a, Range b)
{
    if (b.low < 0 || b.high >= (Wide)8 * least(term->type->size, 8))
        return term->op == OP_SHR && a.low >= 0 ? (Range){0, a.high} : (Range){-HUGE_VALUE, HUGE_VALUE};
    if (term->op == OP_SHL)
        return multiplied(a, (Range){(Wide)1 << b.low, (Wide)1 << b.high});
    return (Range){least(a.low >> b.low, a.low >> b.high), most(a.high >> b.low, a.high >> b.high)};
}

static Range of_bits(const Term *term, Range a, Range b)
{
    if (term->op == OP_BIT_AND && (a.low >= 0 || b.low >= 0))
        return (Range){0, least(a.low >= 0 ? a.high : HUGE_VALUE, b.low >= 0 ? b.high : HUGE_VALUE)};
    if (a.low < 0 || b.low < 0)
        return range_of_type(term->type);
    Wide ones = 0;
    while (ones < most(a.high, b.high))
        ones = 2 * ones + 1;
    return (Range){0, ones};
}

static Range of_operation(const Term *term, Range a, Range b)
{
    switch (term->op) {
    case OP_ADD:
        return (Range){a.low + b.low, a.high + b.high};
    case OP_SUB:
        return (Range){a.low - b.high, a.high - b.low};
    case OP_MUL:
        return multiplied(a, b);
    case OP_DIV:
        return divided(a, b);
    case OP_REM:
        return of_remainder(a, b);
    case OP_SHL:
    case OP_SHR:
        return of_shift(term, a, b);
    case OP_BIT_AND:
    case OP_BIT_OR:
    case OP_BIT_XOR:
        return of_bits(term, a, b);
    case OP_MIN:
        return (Range){least(a.low, b.low), least(a.high, b.high)};
    case OP_MAX:
        return (Range){most(a.low, b.low), most(a.high, b.high)};
    case OP_NEGATE:
        return (Range){-a.high, -a.low};
    case OP_BIT_NOT:
        return (Range){-a.high - 1, -a.low - 1};
    default:
        return (Range){0, 1};
    }
}

static Range stored(const Ranges *ranges, const Term *term)
{
    return term ? ranges->known.items[term->id] : (Range){0, 0};
}

static Range from_operands(const Ranges *ranges, const Term *term)
{
    if (term->type->kind != TYPE_INTEGER && !(term->type->kind == TYPE_BOOL && term->kind == TERM_INTEGER))
        return range_of_type(term->type);
    switch (term->kind) {
    case TERM_INTEGER: {
        const Wide value = term->type->is_signed ? (Wide)term->value : (Wide)(uint64_t)term->value;
        return (Range){value, value};
    }
    case TERM_BUILTIN:
        return range_of_builtin(ranges->shape, term->builtin);
    case TERM_NAMED:
    case TERM_CAST:
    case TERM_CARRIED:
        return stored(ranges, term->a);
    case TERM_SELECT:
        return joined(stored(ranges, term->b), stored(ranges, term->c));
    case TERM_UNARY:
    case TERM_BINARY:
        return of_operation(term, stored(ranges, term->a), stored(ranges, term->b));
    default:
        return range_of_type(term->type);
    }
}

/* Signed arithmetic cannot overflow in a valid program. Anything else wraps. */
static Range fitted(const Term *term, Range exact)
{
    const Range all = range_of_type(term->type);
    const bool is_arithmetic = term->kind == TERM_BINARY && term->op <= OP_MUL;
    if (is_arithmetic && term->type->is_signed && exact.low <= all.high && exact.high >= all.low)
        return (Range){most(exact.low, all.low), least(exact.high, all.high)};
    return range_within(exact, all) ? exact : all;
}

/* The largest value that the counter has in the body of its loop. False if the loop has no constant bound. */
static bool last_in_body(const Ranges *ranges, const Term *counter, Wide *last)
{
    const Stmt *loop = counter->stmt;
    if (loop->loop.kind == LOOP_DO || (loop->head && loop->head->children.count) ||
        loop_counter(ranges->facts, loop) != counter)
        return false;
    const Term *test = term_strip(facts_of(ranges->facts, loop)->condition);
    const Range step = stored(ranges, counter->step);
    int64_t first, bound;
    if (!term_constant(test->b, &bound) || bound < 1 || step.low < 1 ||
        bound + step.high > range_of_type(counter->type).high)
        return false;
    *last = bound - (test->op == OP_LT);
    if (term_constant(counter->a, &first) && first <= *last && step.low == step.high)
        *last -= (*last - first) % step.low;
    return true;
}

ConstantSet constants_with_loop_bounds(const Facts *facts, const Term *term)
{
    if (!term)
        return 0;
    ConstantSet constants = term->constants;
    if (term->kind == TERM_CARRIED && facts_of(facts, term->stmt)->condition)
        constants |= facts_of(facts, term->stmt)->condition->constants;
    if (term->kind == TERM_LOAD)
        return constants;
    return constants | constants_with_loop_bounds(facts, term->a) | constants_with_loop_bounds(facts, term->b) |
           constants_with_loop_bounds(facts, term->c);
}

static Range of_carried(const Ranges *ranges, const Term *term, Range first, int round)
{
    Wide last;
    if (ranges->is_within_loops && first.low >= 0 && last_in_body(ranges, term, &last))
        return (Range){first.low, most(first.low, last)};
    const Range before = stored(ranges, term), all = range_of_type(term->type);
    Range range = joined(joined(before, first), term->next ? stored(ranges, term->next) : all);
    if (round > ROUNDS_BEFORE_WIDENING) {
        range.low = range.low < before.low ? (range.low >= 0 ? 0 : all.low) : range.low;
        range.high = range.high > before.high ? all.high : range.high;
    }
    return range_within(range, all) ? range : all;
}

/* Operands come before their terms in the pool, so only the back edges of loops need a second round. */
static void extend(Ranges *ranges)
{
    const TermPool *pool = ranges->facts->pool;
    const size_t first = ranges->known.count;
    for (size_t id = first; id < pool->terms.count; id++) {
        const Range range = fitted(pool->terms.items[id], from_operands(ranges, pool->terms.items[id]));
        VEC_PUSH(ranges->arena, ranges->known, range);
    }
    bool changed = true;
    for (int round = 1; changed; round++) {
        changed = false;
        for (size_t id = first; id < pool->terms.count; id++) {
            const Term *term = pool->terms.items[id];
            Range range = fitted(term, from_operands(ranges, term));
            if (term->kind == TERM_CARRIED) {
                range = of_carried(ranges, term, range, round);
                changed |= !range_within(range, ranges->known.items[id]);
            }
            ranges->known.items[id] = range;
        }
    }
}

Range range_of(Ranges *ranges, const Term *term)
{
    if (term->id >= ranges->known.count)
        extend(ranges);
    return stored(ranges, term);
}

Range range_unwrapped(Ranges *ranges, const Term *term)
{
    range_of(ranges, term);
    return from_operands(ranges, term);
}
