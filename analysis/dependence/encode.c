#include "analysis/dependence/encode.h"

#include "analysis/values/cycles.h"
#include "core/support/text.h"

enum { MAX_SHARED_BYTES = 1 << 20 };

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
static const Side *iterations_owner(const Side *side, LoopSet loops)
{
    while (side->base && !(loops & side->own_iterations))
        side = side->base;
    return side;
}

/* What another side, or this one, has made of something that depends on these threads and iterations. */
static Z3_ast recall(const Encoder *e, const Side *side, const void *key, bool varies, LoopSet loops)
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

static Z3_ast remember(Encoder *e, const Side *side, const void *key, Z3_ast value)
{
    VEC_PUSH(e->math->arena, e->known, (Encoded){key, side, value});
    return value;
}

Z3_ast encode_builtin(Encoder *e, const Side *side, Builtin builtin)
{
    Z3_ast *value = &e->builtins[builtin <= BUILTIN_THREAD_Z ? side->thread : 0][builtin];
    if (*value)
        return *value;
    *value = math_unknown(e->math, range_of_builtin(e->ranges->shape, builtin));
    if (builtin <= BUILTIN_THREAD_Z || (builtin >= BUILTIN_BLOCK_X && builtin <= BUILTIN_BLOCK_Z))
        math_assume(e->math, math_compare(e->math, *value, OP_LT, encode_builtin(e, side, builtin + 3)));
    return *value;
}

Z3_ast encode_rank(Encoder *e, const Side *side)
{
    Z3_ast rank = encode_builtin(e, side, BUILTIN_THREAD_Z);
    for (int axis = 1; axis >= 0; axis--) {
        rank = math_multiply(e->math, rank, encode_builtin(e, side, BUILTIN_BLOCK_DIM_X + axis));
        rank = math_add(e->math, rank, encode_builtin(e, side, BUILTIN_THREAD_X + axis));
    }
    return rank;
}

Z3_ast encode_iteration(Encoder *e, const Side *side, const Stmt *loop)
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
        iteration = math_unknown(e->math, (Range){0, INT64_MAX});
    return remember(e, side, loop, iteration);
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

static const Term *behind_casts(const Term *term)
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
    return (condition->op == OP_LT || condition->op == OP_LE) && behind_casts(condition->a) == carried;
}

static bool is_signed_arithmetic(const Term *term, const Type *type)
{
    term = term_strip(term);
    if (term->kind != TERM_BINARY)
        return term->kind != TERM_CAST || behind_casts(term)->kind == TERM_INTEGER;
    return term->type == type && type->is_signed && is_signed_arithmetic(term->a, type) &&
           is_signed_arithmetic(term->b, type);
}

static bool never_wraps(const Encoder *e, const Term *carried)
{
    return carried->type->kind == TYPE_POINTER || is_signed_arithmetic(carried->next, carried->type) ||
           (carried->type->size >= 4 && bounds_above(facts_of(e->ranges->facts, carried->stmt)->condition, carried));
}

static Z3_ast encode_counter(Encoder *e, const Side *side, const Term *term)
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
    Z3_ast value = math_multiply(math, encode_iteration(e, side, term->stmt), step);
    value = math_add(math, encode_number(e, side, term->a), value);
    return never_wraps(e, term) ? value : math_wrap(math, value, (Range){all.low * 8 - 1, all.high * 8}, all);
}

/* A stride that is halved or doubled stays on one side of its first value. */
static void assume_monotonic(Encoder *e, const Side *side, const Term *term, Z3_ast value)
{
    const Term *next = term_strip(term->next);
    if (next->kind != TERM_BINARY || term_strip(next->a) != term || range_of(e->ranges, next->b).low < 1)
        return;
    const bool shrinks = next->op == OP_SHR || next->op == OP_DIV;
    if (!shrinks && !(next->op == OP_MUL && never_wraps(e, term)))
        return;
    Z3_ast first = encode_number(e, side, term->a);
    Z3_ast ordered = math_and(e->math, math_compare(e->math, value, shrinks ? OP_LE : OP_GE, first),
                              math_compare_to(e->math, value, OP_GE, 0));
    math_assume(e->math, math_or(e->math, math_compare_to(e->math, first, OP_LT, 0), ordered));
}

static Z3_ast iteration_modulo(Encoder *e, Z3_ast iteration, int period)
{
    return Z3_mk_mod(e->math->z3, iteration, math_constant(e->math, period));
}

/* NULL unless the variable goes round a cycle of constants, or swaps with another in each iteration. */
static Z3_ast encode_cycle(Encoder *e, const Side *side, const Term *term)
{
    Arithmetic *math = e->math;
    const Term *partner = term_strip(term->next);
    Z3_ast iteration = encode_iteration(e, side, term->stmt);
    if (partner->kind == TERM_CARRIED && partner->stmt == term->stmt && term_strip(partner->next) == term) {
        Z3_ast mine = encode_number(e, side, term->a), theirs = encode_number(e, side, partner->a);
        return Z3_mk_ite(math->z3, math_compare_to(math, iteration_modulo(e, iteration, 2), OP_EQ, 0), mine, theirs);
    }
    const bool is_pointer = term->type->kind == TYPE_POINTER;
    Cycle cycle;
    if ((is_pointer && (term->roots.count != 1 || !variable_is_shared(term->roots.items[0]))) ||
        !cycle_find(math->arena, e->ranges->shape, term, &cycle))
        return NULL;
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

static Z3_ast encode_carried(Encoder *e, const Side *side, const Term *term)
{
    const bool is_pointer = term->type->kind == TYPE_POINTER;
    if (!term->next || (!is_pointer && !is_integral(term->type)))
        return unknown(e, term);
    const LoopSet loop = facts_of(e->ranges->facts, term->stmt)->loop;
    const Side *owner = iterations_owner(side, loop);
    if (term_strip(term->next) == term || owner->first_iterations & loop)
        return encode_number(e, side, term->a);
    Z3_ast value = term->step ? encode_counter(e, side, term) : encode_cycle(e, side, term);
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
    term = term_strip(term);
    const Range range = range_of(e->ranges, term);
    if (term == assumed || range.low == range.high)
        return term == assumed || (range.low > 0 && !(range.low & (range.low - 1)));
    if (term->kind == TERM_CARRIED)
        return term->next && is_power_of_two(e, term->a, assumed) && term_strip(term->next)->kind == TERM_BINARY &&
               term_strip(term_strip(term->next)->a) == term && is_power_of_two(e, term->next, term);
    if (term->kind == TERM_CAST)
        return is_integral(term->a->type) && term->type->size == term->a->type->size &&
               is_power_of_two(e, term->a, assumed);
    if (term->kind != TERM_BINARY)
        return false;
    const Range factor = range_of(e->ranges, term->b);
    const bool scales =
        (term->op == OP_MUL || term->op == OP_DIV) && factor.low == factor.high && is_power_of_two(e, term->b, NULL);
    return (scales || term->op == OP_SHL || term->op == OP_SHR) && is_power_of_two(e, term->a, assumed);
}

/* `a & (stride - 1)` is a remainder, which the solver finds far easier than bits. NULL for any other term. */
static Z3_ast encode_low_bits(Encoder *e, const Side *side, const Term *term, Z3_ast a, Z3_ast b)
{
    Arithmetic *math = e->math;
    const Term *mask = behind_casts(term->b);
    const Range range = range_of(e->ranges, term->b);
    if (term->op != OP_BIT_AND || range.low == range.high || mask->kind != TERM_BINARY || mask->op != OP_SUB ||
        mask->type->size != term->type->size || range_of(e->ranges, mask->b).low != 1 ||
        range_of(e->ranges, mask->b).high != 1 || !is_power_of_two(e, mask->a, NULL))
        return NULL;
    Z3_ast stride = encode_number(e, side, mask->a);
    Z3_ast rest = math_subtract(math, a, math_multiply(math, math_divide(math, a, stride, false), stride));
    Z3_ast applies = math_and(math, math_compare_to(math, stride, OP_GT, 0), math_compare_to(math, a, OP_GE, 0));
    return Z3_mk_ite(math->z3, applies, rest, math_apply(math, "and", a, b));
}

static Z3_ast encode_bits(Encoder *e, const Term *term, Z3_ast a, Z3_ast b)
{
    Z3_ast both = math_bit_and(e->math, a, range_of(e->ranges, term->a), b, range_of(e->ranges, term->b));
    if (term->op == OP_BIT_AND)
        return both;
    return math_subtract(e->math, math_add(e->math, a, b), math_scale(e->math, both, term->op == OP_BIT_OR ? 1 : 2));
}

static Z3_ast encode_shift(Encoder *e, const Term *term, Z3_ast a, Z3_ast b)
{
    const Range bits = range_of(e->ranges, term->b);
    if (term->op == OP_SHL)
        return math_multiply(e->math, a, math_power_of_two(e->math, b));
    if (bits.low == bits.high && bits.low >= 0 && bits.low < 64)
        return math_shift_right(e->math, a, (int)bits.low);
    if (range_of(e->ranges, term->a).low < 0)
        return math_apply(e->math, "shift", a, b);
    return math_divide(e->math, a, math_power_of_two(e->math, b), false);
}

static Z3_ast encode_exact(Encoder *e, const Term *term, Z3_ast a, Z3_ast b)
{
    Arithmetic *math = e->math;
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

static Z3_ast encode_operation(Encoder *e, const Side *side, const Term *term)
{
    if (is_logic(term))
        return as_number(e, encode_truth(e, side, term));
    if (term->type->kind != TYPE_INTEGER || !is_integral(term->type) || !is_integral(term->a->type))
        return unknown(e, term);
    Z3_ast a = encode_number(e, side, term->a);
    Z3_ast b = term->b ? encode_number(e, side, term->b) : NULL;
    Z3_ast exact = b ? encode_low_bits(e, side, term, a, b) : NULL;
    exact = exact ? exact : encode_exact(e, term, a, b);
    return term->type->is_signed && term->op != OP_SHL ? exact : wrapped(e, term, exact);
}

/* The address that an integer holds, as inline PTX takes it; NULL unless it is a shared pointer plus offsets. */
static Z3_ast encode_held_address(Encoder *e, const Side *side, const Term *term)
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

static Z3_ast encode_cast(Encoder *e, const Side *side, const Term *term)
{
    Z3_ast address = term->type->kind == TYPE_POINTER ? encode_held_address(e, side, term->a) : NULL;
    if (address)
        return address;
    if (!is_integral(term->type) || !is_integral(term->a->type))
        return unknown(e, term);
    if (term->type->kind == TYPE_BOOL)
        return as_number(e, encode_truth(e, side, term->a));
    return wrapped(e, term, encode_number(e, side, term->a));
}

/* A record is a number that stands for its value, so two reads of one field agree. */
static Z3_ast encode_field(Encoder *e, const Side *side, const Term *term)
{
    const char *name = string_format(e->math->arena, "field %lld %s", (long long)term->value, term->type->spelling);
    Z3_ast value = math_apply(e->math, name, encode_number(e, side, term->a), NULL);
    math_assume(e->math, math_within(e->math, value, range_of_type(term->type)));
    return value;
}

static Z3_ast encode_new(Encoder *e, const Side *side, const Term *term)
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
    default:
        return unknown(e, term);
    }
}

Z3_ast encode_number(Encoder *e, const Side *side, const Term *term)
{
    term = term_strip(term);
    const Range range = range_of(e->ranges, term);
    if (range.low == range.high)
        return math_constant(e->math, range.low);
    Z3_ast known = recall(e, side, term, term->varies, term->loops);
    return known ? known : remember(e, side, term, encode_new(e, side, term));
}

Z3_ast encode_truth(Encoder *e, const Side *side, const Term *term)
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

Z3_ast encode_path(Encoder *e, const Side *side, const Stmt *stmt)
{
    Z3_ast all = Z3_mk_true(e->math->z3);
    for (const PathCondition *path = facts_of(e->ranges->facts, stmt)->path; path; path = path->outer)
        all = math_and(e->math, encode_truth(e, side, path->condition), all);
    return all;
}
