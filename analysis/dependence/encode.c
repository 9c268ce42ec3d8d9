#include "analysis/dependence/encode.h"

#include "analysis/dependence/conventions.h"
#include "analysis/dependence/counts.h"
#include "analysis/dependence/local_arrays.h"
#include "analysis/sync/queues.h"
#include "analysis/values/cycles.h"
#include "core/support/text.h"

enum { MAX_SHARED_BYTES = 1 << 20, SMALL_STEP = 1 << 12 };

/* No loop runs for days. By convention, none runs for more iterations than an int can count. */
static const Wide MOST_ITERATIONS = (Wide)1 << 48;

Range shared_object_addresses(const Variable *object)
{
    const bool is_dynamic = object->storage == STORAGE_DYNAMIC_SHARED;
    const Wide start = (Wide)(is_dynamic ? 1 : 2 + object->id) * 2 * MAX_SHARED_BYTES;
    const int64_t size = object->type->size;
    return (Range){start, start + (is_dynamic || size < 1 || size > MAX_SHARED_BYTES ? MAX_SHARED_BYTES : size) - 1};
}

LoopSet loops_around_both(const Facts *facts, const Stmt *a, const Stmt *b)
{
    LoopSet loops = 0;
    for (const Stmt *mine = stmt_loop(a); mine; mine = stmt_loop(mine))
        for (const Stmt *theirs = stmt_loop(b); theirs; theirs = stmt_loop(theirs))
            loops |= mine == theirs ? facts_of(facts, mine)->loop : 0;
    return loops;
}

/* The side that decides which iterations of these loops `side` is in. */
static const Execution *iterations_owner(const Execution *side, LoopSet loops)
{
    while (side->base && !(loops & side->own_iterations))
        side = side->base;
    return side;
}

/* What another side, or this one, has made of something that depends on these threads and iterations. */
static Z3_ast recall(const Encoder *e, const Execution *side, const void *key, bool varies, LoopSet loops)
{
    VEC_FOR (known, e->known) {
        if (known.key != key)
            continue;
        const bool same_iterations = iterations_owner(side, loops) == iterations_owner(known.side, loops);
        if (same_iterations && (!varies || known.side->thread == side->thread))
            return known.value;
    }
    return NULL;
}

static Z3_ast remember(Encoder *e, const Execution *side, const void *key, Z3_ast value)
{
    VEC_PUSH(e->math->arena, e->known, (Encoded){key, side, value});
    return value;
}

Z3_ast encode_builtin(Encoder *e, const Execution *side, Builtin builtin)
{
    Z3_ast *value = &e->builtins[builtin <= BUILTIN_THREAD_Z ? side->thread : 0][builtin];
    if (*value)
        return *value;
    *value = math_unknown(e->math, range_of_builtin(e->ranges->shape, builtin));
    if (builtin <= BUILTIN_THREAD_Z || (builtin >= BUILTIN_BLOCK_X && builtin <= BUILTIN_BLOCK_Z))
        math_assume(e->math, math_compare(e->math, *value, OP_LT, encode_builtin(e, side, builtin + 3)));
    return *value;
}

Z3_ast encode_rank(Encoder *e, const Execution *side)
{
    Z3_ast rank = encode_builtin(e, side, BUILTIN_THREAD_Z);
    for (int axis = 1; axis >= 0; axis--) {
        rank = math_multiply(e->math, rank, encode_builtin(e, side, BUILTIN_BLOCK_DIM_X + axis));
        rank = math_add(e->math, rank, encode_builtin(e, side, BUILTIN_THREAD_X + axis));
    }
    return rank;
}

Z3_ast encode_iteration(Encoder *e, const Execution *side, const Stmt *loop)
{
    const LoopSet bit = facts_of(e->ranges->facts, loop)->loop;
    side = iterations_owner(side, bit);
    Z3_ast iteration = recall(e, side, loop, false, bit);
    if (iteration)
        return iteration;
    if (side->first_iterations & bit)
        iteration = math_constant(e->math, 0);
    else if (side->iteration && side->loop == loop)
        iteration = side->iteration;
    else if (side->previous && side->loop == loop)
        iteration = math_add(e->math, encode_iteration(e, side->previous, loop), math_constant(e->math, 1));
    else
        iteration = math_unknown(e->math, (Range){0, e->follows_conventions ? INT32_MAX - 1 : MOST_ITERATIONS});
    return remember(e, side, loop, iteration);
}

const Execution *side_in_iteration(Encoder *e, const Execution *side, const Stmt *loop, Z3_ast iteration)
{
    const LoopSet bit = facts_of(e->ranges->facts, loop)->loop, inwards = ~(bit - 1);
    Execution *other = ARENA_NEW(e->math->arena, Execution);
    *other = (Execution){.thread = side->thread,
                         .base = side,
                         .own_iterations = inwards,
                         .first_iterations = inwards & ~bit,
                         .loop = loop,
                         .iteration = iteration};
    return other;
}

static Z3_ast unknown(Encoder *e, const Term *term)
{
    return math_unknown(e->math, range_of(e->ranges, term));
}

static bool is_integral(const Type *type)
{
    return type->kind == TYPE_BOOL || (type->kind == TYPE_INTEGER && type->size <= 8);
}

/* ---- Loops ---- */

const Term *term_behind_casts(const Term *term)
{
    for (term = term_strip(term); term->kind == TERM_CAST && term->type->size >= term->a->type->size;)
        term = term_strip(term->a);
    return term;
}

static bool bounds_above(const Term *condition, const Term *carried)
{
    condition = condition ? term_strip(condition) : NULL;
    if (!condition || condition->kind != TERM_BINARY)
        return false;
    if (condition->op == OP_AND)
        return bounds_above(condition->a, carried) || bounds_above(condition->b, carried);
    return (condition->op == OP_LT || condition->op == OP_LE) && term_behind_casts(condition->a) == carried;
}

static bool is_signed_arithmetic(const Term *term, const Type *type)
{
    term = term_strip(term);
    if (term->kind != TERM_BINARY)
        return term->kind != TERM_CAST || term_behind_casts(term)->kind == TERM_INTEGER;
    return term->type == type && type->is_signed && is_signed_arithmetic(term->a, type) &&
           is_signed_arithmetic(term->b, type);
}

static bool counts_up_in_64_bits(const Encoder *e, const Term *carried)
{
    const Term *first = term_strip(cycle_enclosing(carried) ? cycle_enclosing(carried)->a : carried->a);
    return carried->type->size == 8 && carried->step &&
           range_within(range_of(e->ranges, carried->step), (Range){0, SMALL_STEP}) &&
           range_within(range_of(e->ranges, first), (Range){0, UINT32_MAX});
}

static bool never_wraps(const Encoder *e, const Term *carried)
{
    return carried->type->kind == TYPE_POINTER || is_signed_arithmetic(carried->next, carried->type) ||
           counts_up_in_64_bits(e, carried) ||
           (carried->type->size >= 4 && bounds_above(facts_of(e->ranges->facts, carried->stmt)->condition, carried));
}

/* The counter after so many steps from `first`. */
static Z3_ast encode_counter(Encoder *e, const Execution *side, const Term *term, const Term *first, Z3_ast steps)
{
    Arithmetic *math = e->math;
    const Range all = range_of_type(term->type);
    Z3_ast step = encode_number(e, side, term->step);
    if (term->type->kind == TYPE_POINTER) {
        step = math_scale(math, step, term->type->element->size);
    } else {
        /* Adding 0xffffffff counts down. */
        const Wide half = (all.high - all.low + 1) / 2;
        step = math_wrap(math, step, range_of(e->ranges, term->step), (Range){-half, half - 1});
    }
    Z3_ast value = math_add(math, encode_number(e, side, first), math_multiply(math, steps, step));
    return never_wraps(e, term) ? value : math_wrap(math, value, (Range){all.low * 8 - 1, all.high * 8}, all);
}

/* A counter that an inner loop advances, and a stride that is halved or doubled, stay on one side of their first
 * values. */
static void assume_monotonic(Encoder *e, const Execution *side, const Term *term, Z3_ast value)
{
    const Term *next = term_strip(term->next), *inner = cycle_enclosed(term);
    if (inner && inner->step && range_of(e->ranges, inner->step).low > 0 && never_wraps(e, inner))
        math_assume(e->math, math_compare(e->math, value, OP_GE, encode_number(e, side, term->a)));
    if (next->kind != TERM_BINARY || term_strip(next->a) != term || range_of(e->ranges, next->b).low < 1)
        return;
    const bool shrinks = next->op == OP_SHR || next->op == OP_DIV;
    const bool grows = next->op == OP_MUL || (next->op == OP_SHL && e->follows_conventions);
    if (!shrinks &&
        !(grows && (never_wraps(e, term) || (e->follows_conventions && conventions_is_size(e->ranges, term)))))
        return;
    Z3_ast first = encode_number(e, side, term->a);
    Z3_ast ordered = math_and(e->math, math_compare(e->math, value, shrinks ? OP_LE : OP_GE, first),
                              math_compare_to(e->math, value, OP_GE, 0));
    math_assume(e->math, math_or(e->math, math_compare_to(e->math, first, OP_LT, 0), ordered));
}

static bool picks_stage(const Encoder *e, const Term *term)
{
    return term->loops && !term->varies && range_within(range_of(e->ranges, term), (Range){-MAX_CYCLE, MAX_CYCLE});
}

static Z3_ast iteration_modulo(Encoder *e, Z3_ast iteration, int period)
{
    return Z3_mk_mod(e->math->z3, iteration, math_constant(e->math, period));
}

/* How many iterations of a loop ran in the earlier iterations of the one around it. NULL unless all run as many. */
static Z3_ast earlier_runs(Encoder *e, const Execution *side, const Stmt *inner)
{
    const Stmt *outer = stmt_loop(inner);
    Z3_ast each = count_iterations_of_each_run(e, side, inner);
    return each ? math_multiply(e->math, encode_iteration(e, side, outer), each) : NULL;
}

/* The value in this iteration of its loop. NULL unless the variable goes round a cycle of constants, or swaps with
 * another in each iteration. */
static Z3_ast encode_cycle(Encoder *e, const Execution *side, const Term *term, Z3_ast iteration)
{
    Arithmetic *math = e->math;
    const Term *partner = term_strip(term->next);
    const bool swaps =
        partner->kind == TERM_CARRIED && partner->stmt == term->stmt && term_strip(partner->next) == term;
    const bool is_pointer = term->type->kind == TYPE_POINTER;
    Cycle cycle;
    /* Counts of iterations hold only by convention. */
    const bool is_cycle = (!is_pointer || (term->roots.count == 1 && variable_is_shared(term->roots.items[0]))) &&
                          cycle_find(math->arena, e->ranges->shape, term, &cycle) &&
                          (e->follows_conventions || !(cycle.guard || cycle.goes_on));
    if (swaps && !(is_cycle && cycle.goes_on)) {
        Z3_ast mine = encode_number(e, side, term->a), theirs = encode_number(e, side, partner->a);
        return Z3_mk_ite(math->z3, math_compare_to(math, iteration_modulo(e, iteration, 2), OP_EQ, 0), mine, theirs);
    }
    if (!is_cycle)
        return NULL;
    if (cycle.guard) {
        iteration = count_iterations_where(e, side, term->stmt, cycle.guard, iteration);
        if (!iteration)
            return NULL;
    }
    if (cycle.goes_on) {
        Z3_ast earlier = earlier_runs(e, side, term->stmt);
        if (!earlier)
            return NULL;
        iteration = math_add(math, earlier, iteration);
    }
    Z3_ast restart = math_constant(math, cycle.restart);
    Z3_ast turn = iteration_modulo(e, math_subtract(math, iteration, restart), cycle.count - cycle.restart);
    turn = Z3_mk_ite(math->z3, math_compare(math, iteration, OP_LT, restart), iteration, math_add(math, restart, turn));
    const Wide base = is_pointer ? shared_object_addresses(term->roots.items[0]).low : 0;
    Z3_ast value = NULL;
    for (int i = 0; i < cycle.count; i++) {
        const Wide bits = is_pointer || term->type->is_signed ? (Wide)cycle.values[i] : (Wide)(uint64_t)cycle.values[i];
        Z3_ast here = math_constant(math, base + bits);
        value = value ? Z3_mk_ite(math->z3, math_compare_to(math, turn, OP_EQ, i), here, value) : here;
    }
    return value;
}

/* A variable that only an inner loop changes, and that goes on from one run of that loop to the next. */
static Z3_ast encode_running(Encoder *e, const Execution *side, const Term *term)
{
    const Term *inner = cycle_enclosed(term);
    if (!inner || !inner->step)
        return inner ? encode_cycle(e, side, inner, math_constant(e->math, 0)) : NULL;
    Z3_ast earlier = inner->step->loops ? NULL : earlier_runs(e, side, inner->stmt);
    return earlier ? encode_counter(e, side, inner, term->a, earlier) : NULL;
}

/* A counter that steps only in some iterations, as that of the next tile to load does. */
static Z3_ast encode_guarded_counter(Encoder *e, const Execution *side, const Term *term, Z3_ast iteration)
{
    Arithmetic *math = e->math;
    const Term *update = cycle_guarded_update(term), *sum = update ? term_strip(update->b) : NULL;
    if (!sum || sum->kind != TERM_BINARY || sum->op != OP_ADD || term_strip(sum->a) != term || sum->b->loops ||
        !(term->type->is_signed || cycle_saturation(term)))
        return NULL;
    Z3_ast first = encode_number(e, side, term->a);
    if (cycle_saturation(term)) {
        Z3_ast bound = encode_number(e, side, cycle_saturation(term)), unbounded = math_add(math, first, iteration);
        return Z3_mk_ite(math->z3, math_compare(math, first, OP_GE, bound), first,
                         Z3_mk_ite(math->z3, math_compare(math, unbounded, OP_LT, bound), unbounded, bound));
    }
    Z3_ast steps = count_iterations_where(e, side, term->stmt, update->a, iteration);
    return steps ? math_add(math, first, math_multiply(math, steps, encode_number(e, side, sum->b))) : NULL;
}

/* A variable after its loop has the value that the next iteration would have begun with. */
static Z3_ast encode_summary(Encoder *e, const Execution *side, const Term *term)
{
    const Term *carried = cycle_left_by(term);
    const bool is_regular =
        carried && (carried->step || cycle_find(e->math->arena, e->ranges->shape, carried, &(Cycle){0}));
    Z3_ast iterations = is_regular ? count_iterations(e, side, term->stmt) : NULL;
    return iterations ? encode_number(e, side_in_iteration(e, side, term->stmt, iterations), carried)
                      : unknown(e, term);
}

static Z3_ast encode_carried(Encoder *e, const Execution *side, const Term *term)
{
    const bool is_pointer = term->type->kind == TYPE_POINTER;
    if (!term->next || (!is_pointer && !is_integral(term->type)) || (e->is_coarse && picks_stage(e, term)))
        return unknown(e, term);
    const LoopSet loop = facts_of(e->ranges->facts, term->stmt)->loop;
    const Execution *owner = iterations_owner(side, loop);
    if (term_strip(term->next) == term || owner->first_iterations & loop)
        return encode_number(e, side, term->a);
    Z3_ast iteration = encode_iteration(e, side, term->stmt);
    Z3_ast value =
        term->step ? encode_counter(e, side, term, term->a, iteration) : encode_cycle(e, side, term, iteration);
    if (!value && e->follows_conventions)
        value = cycle_enclosed(term) ? encode_running(e, side, term) : encode_guarded_counter(e, side, term, iteration);
    if (value)
        return value;
    if (owner->previous && owner->loop == term->stmt && (owner->thread == side->thread || !term->varies))
        return encode_number(e, owner->previous, term->next);
    value = unknown(e, term);
    if (term->type->kind == TYPE_INTEGER)
        assume_monotonic(e, side, term, value);
    return value;
}

/* ---- Operations ---- */

/* True if the value is a power of two whenever it is positive. */
static bool is_power_of_two(Encoder *e, const Term *term, const Term *assumed)
{
    term = e->follows_conventions ? conventions_whole_operand(e->ranges, term) : term_strip(term);
    const Range range = range_of(e->ranges, term);
    if (term == assumed || range.low == range.high)
        return term == assumed || (range.low > 0 && !(range.low & (range.low - 1)));
    if (e->follows_conventions && conventions_use_as_mask(e->ranges->facts, term))
        return true;
    if (term->kind == TERM_SUMMARY)
        return cycle_left_by(term) && is_power_of_two(e, cycle_left_by(term), assumed);
    if (term->kind == TERM_CARRIED)
        return term->next && is_power_of_two(e, term->a, assumed) && term_strip(term->next)->kind == TERM_BINARY &&
               term_strip(term_strip(term->next)->a) == term && is_power_of_two(e, term->next, term);
    if (term->kind == TERM_CAST)
        return is_integral(term->a->type) && term->type->size == term->a->type->size &&
               is_power_of_two(e, term->a, assumed);
    if (term->kind != TERM_BINARY)
        return false;
    const Range factor = range_of(e->ranges, term->b);
    const bool scales = term->op == OP_DIV && factor.low == factor.high && is_power_of_two(e, term->b, NULL);
    /* Two negative factors would make any positive product. */
    if (term->op == OP_MUL)
        return (factor.low > 0 || range_of(e->ranges, conventions_whole_operand(e->ranges, term->a)).low > 0) &&
               is_power_of_two(e, term->a, assumed) && is_power_of_two(e, term->b, assumed);
    return (scales || term->op == OP_SHL || term->op == OP_SHR) && is_power_of_two(e, term->a, assumed);
}

/* Tells the solver more of a product than that it is monotonic. */
static void note_factor(Encoder *e, const Term *term, Z3_ast value)
{
    const Range range = range_of(e->ranges, term);
    if (e->follows_conventions && range.low != range.high)
        math_note_factor(e->math, value, range, is_power_of_two(e, term, NULL));
}

/* `a & (stride - 1)` is a remainder, which the solver finds far easier than bits. NULL for any other term. */
static Z3_ast encode_low_bits(Encoder *e, const Execution *side, const Term *term, Z3_ast a, Z3_ast b)
{
    Arithmetic *math = e->math;
    const Term *mask = term_behind_casts(term->b);
    const Range range = range_of(e->ranges, term->b);
    if (term->op != OP_BIT_AND || range.low == range.high || mask->kind != TERM_BINARY || mask->op != OP_SUB ||
        mask->type->size != term->type->size || range_of(e->ranges, mask->b).low != 1 ||
        range_of(e->ranges, mask->b).high != 1 || !is_power_of_two(e, mask->a, NULL))
        return NULL;
    Z3_ast stride = encode_number(e, side, mask->a);
    note_factor(e, mask->a, stride);
    Z3_ast rest = math_subtract(math, a, math_multiply(math, math_divide(math, a, stride, false), stride));
    Z3_ast applies = math_and(math, math_compare_to(math, stride, OP_GT, 0), math_compare_to(math, a, OP_GE, 0));
    return Z3_mk_ite(math->z3, applies, rest, math_apply(math, "and", a, b));
}

static void assume_high_bits_kept(Encoder *e, Z3_ast swizzled, Z3_ast original, Range pattern)
{
    int bits = 1;
    while (pattern.high >> bits)
        bits++;
    if (range_within(pattern, (Range){0, SMALL_STEP}))
        math_assume(e->math, math_compare(e->math, math_shift_right(e->math, swizzled, bits), OP_EQ,
                                          math_shift_right(e->math, original, bits)));
}

static Z3_ast encode_bits(Encoder *e, const Term *term, Z3_ast a, Z3_ast b)
{
    Arithmetic *math = e->math;
    const bool swizzles = term->op == OP_BIT_XOR && term->varies && !term_constant(term->b, &(int64_t){0});
    Z3_ast value;
    if (swizzles && e->blurs_swizzles) {
        e->has_blurred = true;
        value = math_apply(math, "swizzle", a, b);
        math_assume(math, math_within(math, value, range_of(e->ranges, term)));
        assume_high_bits_kept(e, value, a, range_of(e->ranges, term->b));
        assume_high_bits_kept(e, value, b, range_of(e->ranges, term->a));
    } else {
        Z3_ast both = math_bit_and(math, a, range_of(e->ranges, term->a), b, range_of(e->ranges, term->b));
        if (term->op == OP_BIT_AND)
            return both;
        value = math_subtract(math, math_add(math, a, b), math_scale(math, both, term->op == OP_BIT_OR ? 1 : 2));
    }
    /* That it can be undone is often all that matters, and is hard to see from its bits. */
    if (term->op == OP_BIT_XOR && e->follows_conventions)
        math_assume(math, math_compare(math, math_apply(math, "unswizzle", value, b), OP_EQ, a));
    return value;
}

static Z3_ast encode_shift(Encoder *e, const Term *term, Z3_ast a, Z3_ast b)
{
    const Range bits = range_of(e->ranges, term->b);
    if (term->op == OP_SHL)
        return math_multiply(e->math, a, math_power_of_two(e->math, b));
    if (bits.low == bits.high && bits.low >= 0 && bits.low < 64)
        return e->follows_conventions && bits.low < 32 /* noted as a quotient, which a second try can order */
                   ? math_divide(e->math, a, math_constant(e->math, (Wide)1 << bits.low), false)
                   : math_shift_right(e->math, a, (int)bits.low);
    if (range_of(e->ranges, term->a).low < 0)
        return math_apply(e->math, "shift", a, b);
    return math_divide(e->math, a, math_power_of_two(e->math, b), false);
}

static Z3_ast encode_exact(Encoder *e, const Term *term, Z3_ast a, Z3_ast b)
{
    Arithmetic *math = e->math;
    if (term->op == OP_MUL)
        note_factor(e, term->a, a);
    if (term->op == OP_MUL || term->op == OP_DIV || term->op == OP_REM)
        note_factor(e, term->b, b);
    switch (term->op) {
    case OP_ADD:
        return math_add(math, a, b);
    case OP_SUB:
        return math_subtract(math, a, b);
    case OP_MUL:
        return math_multiply(math, a, b);
    case OP_DIV:
    case OP_REM: {
        Z3_ast quotient = math_divide(math, a, b, range_of(e->ranges, term->a).low < 0);
        return term->op == OP_DIV ? quotient : math_subtract(math, a, math_multiply(math, quotient, b));
    }
    case OP_SHL:
    case OP_SHR:
        return encode_shift(e, term, a, b);
    case OP_MIN:
    case OP_MAX:
        return Z3_mk_ite(math->z3, math_compare(math, a, term->op == OP_MIN ? OP_LT : OP_GT, b), a, b);
    case OP_NEGATE:
        return math_scale(math, a, -1);
    case OP_BIT_NOT:
        return math_subtract(math, math_constant(math, -1), a);
    default:
        return encode_bits(e, term, a, b);
    }
}

static Z3_ast wrapped(Encoder *e, const Term *term, Z3_ast exact)
{
    return math_wrap(e->math, exact, range_unwrapped(e->ranges, term), range_of_type(term->type));
}

static bool is_logic(const Term *term)
{
    const bool is_operation = term->kind == TERM_UNARY || term->kind == TERM_BINARY;
    if (is_operation && (term->op == OP_NOT || term->op == OP_AND || term->op == OP_OR))
        return true;
    return is_operation && term->op >= OP_LT && term->op <= OP_NE &&
           (is_integral(term->a->type) ||
            (term->a->type->kind == TYPE_POINTER && term->a->roots.count == 1 && term->b->roots.count == 1 &&
             term->a->roots.items[0] == term->b->roots.items[0]));
}

static Z3_ast as_number(Encoder *e, Z3_ast truth)
{
    return Z3_mk_ite(e->math->z3, truth, math_constant(e->math, 1), math_constant(e->math, 0));
}

/* Bit operations that permute the threads are hard on the solver, which needs to know only that they do. NULL for any
 * other term. */
static Z3_ast encode_permutation(Encoder *e, const Execution *side, const Term *term)
{
    const Shape shape = e->ranges->shape;
    if ((term->op != OP_BIT_OR && term->op != OP_BIT_XOR) || !term->varies || term->loops || !shape_is_known(shape))
        return NULL;
    const int64_t threads = shape_threads(shape);
    bool *is_taken = ARENA_ARRAY(e->math->arena, bool, threads);
    for (int64_t rank = 0, value; rank < threads; rank++) {
        const Point point = point_of_rank(shape, rank);
        if (!point_evaluate(&point, term, &value) || value < 0 || value >= threads || is_taken[value])
            return NULL;
        is_taken[value] = true;
    }
    Z3_ast value = math_unknown(e->math, (Range){0, threads - 1});
    Z3_ast owner = math_apply(e->math, string_format(e->math->arena, "owner %u", term->id), value, NULL);
    math_assume(e->math, math_compare(e->math, owner, OP_EQ, encode_rank(e, side)));
    return value;
}

static bool is_from_load(const Term *term)
{
    while (term->kind != TERM_LOAD && term->kind != TERM_CARRIED && term->a)
        term = term->a;
    return term->kind == TERM_LOAD;
}

static Z3_ast encode_operation(Encoder *e, const Execution *side, const Term *term)
{
    if (is_logic(term))
        return as_number(e, encode_truth(e, side, term));
    const bool is_stage = (term->op == OP_REM || term->op == OP_BIT_AND) && picks_stage(e, term);
    const bool masks_data = term->op == OP_BIT_AND && is_from_load(term->a);
    if (term->type->kind != TYPE_INTEGER || !is_integral(term->type) || !is_integral(term->a->type) ||
        (e->is_coarse && (is_stage || masks_data)))
        return unknown(e, term);
    Z3_ast permuted = e->is_coarse ? encode_permutation(e, side, term) : NULL;
    if (permuted)
        return permuted;
    Z3_ast a = encode_number(e, side, term->a);
    Z3_ast b = term->b ? encode_number(e, side, term->b) : NULL;
    Z3_ast exact = b ? encode_low_bits(e, side, term, a, b) : NULL;
    exact = exact ? exact : encode_exact(e, term, a, b);
    const bool is_exact =
        (term->type->is_signed && term->op != OP_SHL) ||
        (e->follows_conventions && (term->op == OP_ADD || term->op == OP_MUL) && conventions_is_size(e->ranges, term));
    return is_exact ? exact : wrapped(e, term, exact);
}

/* The address that an integer holds, as inline PTX takes it; NULL unless it is a shared pointer plus offsets. */
static Z3_ast encode_held_address(Encoder *e, const Execution *side, const Term *term)
{
    term = term_strip(term);
    if (term->type->kind == TYPE_POINTER)
        return encode_number(e, side, term);
    if (term->type->size < 4 || term->roots.count != 1 || !variable_is_shared(term->roots.items[0]))
        return NULL;
    if (term->kind == TERM_CAST)
        return encode_held_address(e, side, term->a);
    if (term->kind != TERM_BINARY || term->op != OP_ADD || (term->a->roots.count && term->b->roots.count))
        return NULL;
    const Term *offset = term->a->roots.count ? term->b : term->a;
    Z3_ast base = encode_held_address(e, side, offset == term->a ? term->b : term->a);
    if (!base)
        return NULL;
    Z3_ast bytes = encode_number(e, side, offset);
    return math_add(e->math, base,
                    math_wrap(e->math, bytes, range_of(e->ranges, offset), (Range){INT32_MIN, INT32_MAX}));
}

static Z3_ast encode_cast(Encoder *e, const Execution *side, const Term *term)
{
    Z3_ast address = term->type->kind == TYPE_POINTER ? encode_held_address(e, side, term->a) : NULL;
    if (address)
        return address;
    if (!is_integral(term->type) || !is_integral(term->a->type))
        return unknown(e, term);
    if (term->type->kind == TYPE_BOOL)
        return as_number(e, encode_truth(e, side, term->a));
    Z3_ast value = encode_number(e, side, term->a);
    const bool is_size = e->follows_conventions && term->type->size >= 4 && term->type->is_signed &&
                         conventions_is_size(e->ranges, term->a);
    return is_size ? value : wrapped(e, term, value);
}

/* A record is a number that stands for its value, so two reads of one field agree. */
static Z3_ast encode_field(Encoder *e, const Execution *side, const Term *term)
{
    const char *name = string_format(e->math->arena, "field %lld %s", (long long)term->value, term->type->spelling);
    Z3_ast value = math_apply(e->math, name, encode_number(e, side, term->a), NULL);
    math_assume(e->math, math_within(e->math, value, range_of_type(term->type)));
    return value;
}

/* True for the result of a shuffle of a value that all lanes of a warp have, such as the warp's number. */
static bool shuffles_alike(const Encoder *e, const Term *result)
{
    const Facts *facts = e->ranges->facts;
    const bool is_shuffle = result->stmt && result->stmt->kind == STMT_BARRIER &&
                            result->stmt->sync.scope == BARRIER_EXCHANGE &&
                            facts_of(facts, result->stmt)->result == result;
    const Term *value = is_shuffle ? facts_of(facts, result->stmt)->source : NULL;
    return value && warps_agree(e->ranges->shape, facts->kernel->wave_lanes, value);
}

static Z3_ast encode_new(Encoder *e, const Execution *side, const Term *term)
{
    Arithmetic *math = e->math;
    switch (term->kind) {
    case TERM_BUILTIN:
        return encode_builtin(e, side, term->builtin);
    case TERM_UNARY:
    case TERM_BINARY:
        return encode_operation(e, side, term);
    case TERM_SELECT: {
        Z3_ast condition = encode_truth(e, side, term->a), chosen = encode_number(e, side, term->b);
        return Z3_mk_ite(math->z3, condition, chosen, encode_number(e, side, term->c));
    }
    case TERM_CAST:
        return encode_cast(e, side, term);
    case TERM_ADDRESS:
        return variable_is_shared(term->variable) ? math_constant(math, shared_object_addresses(term->variable).low)
                                                  : unknown(e, term);
    case TERM_DECAY:
        return encode_number(e, side, term->a);
    case TERM_INDEX: {
        Z3_ast base = encode_number(e, side, term->a), index = encode_number(e, side, term->b);
        /* Addresses wrap, so an index of 2^64 - 1 steps back. */
        index = math_wrap(math, index, range_of(e->ranges, term->b), (Range){INT64_MIN, INT64_MAX});
        return math_add(math, base, math_scale(math, index, term->type->element->size));
    }
    case TERM_MEMBER:
        return math_add(math, encode_number(e, side, term->a), math_constant(math, term->value));
    case TERM_EXTRACT:
        return encode_field(e, side, term);
    case TERM_CARRIED:
        return encode_carried(e, side, term);
    case TERM_SUMMARY:
        return e->follows_conventions ? encode_summary(e, side, term) : unknown(e, term);
    case TERM_UNKNOWN:
        return e->follows_conventions && shuffles_alike(e, term)
                   ? encode_number(e, side, facts_of(e->ranges->facts, term->stmt)->source)
                   : unknown(e, term);
    case TERM_LOAD: {
        Z3_ast value = e->follows_conventions ? encode_local_load(e, side, term) : NULL;
        return value ? value : unknown(e, term);
    }
    default:
        return unknown(e, term);
    }
}

Z3_ast encode_number(Encoder *e, const Execution *side, const Term *term)
{
    term = e->follows_conventions ? conventions_whole_operand(e->ranges, term) : term_strip(term);
    const Range range = range_of(e->ranges, term);
    if (range.low == range.high)
        return math_constant(e->math, range.low);
    Z3_ast known = recall(e, side, term, term->varies, term->loops);
    return known ? known : remember(e, side, term, encode_new(e, side, term));
}

Z3_ast encode_truth(Encoder *e, const Execution *side, const Term *term)
{
    term = term_strip(term);
    if (!is_logic(term))
        return math_compare_to(e->math, encode_number(e, side, term), OP_NE, 0);
    if (term->op == OP_NOT)
        return Z3_mk_not(e->math->z3, encode_truth(e, side, term->a));
    if (term->op == OP_AND || term->op == OP_OR) {
        Z3_ast a = encode_truth(e, side, term->a);
        return (term->op == OP_AND ? math_and : math_or)(e->math, a, encode_truth(e, side, term->b));
    }
    Z3_ast a = encode_number(e, side, term->a);
    return math_compare(e->math, a, term->op, encode_number(e, side, term->b));
}

Z3_ast encode_path(Encoder *e, const Execution *side, const Stmt *stmt)
{
    Z3_ast all = Z3_mk_true(e->math->z3);
    for (const PathCondition *path = facts_of(e->ranges->facts, stmt)->path; path; path = path->outer)
        all = math_and(e->math, encode_truth(e, side, path->condition), all);
    return all;
}
