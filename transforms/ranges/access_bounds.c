#include "transforms/ranges/access_bounds.h"

#include "analysis/sync/queues.h"
#include "analysis/values/scope.h"
#include "transforms/ranges/range.h"

enum { MOST_PIECES = 400, LARGEST_UNNAMED = 3 };

typedef struct {
    const Subject *subject;
    bool counts_elements, has_no_variables;
    const Stmt *loop; /* that the range precedes; NULL at the top of the kernel */
    const Term *base; /* there: the pointer that the offsets are from, named */
    ConstantSet constants;
    Terms guards; /* all hold where the access is made */
    int pieces;
    bool failed;
} Bounder;

#define CALL(name, first, second) range_call(b->subject->arena, name, first, second)

static const Term zero = {.kind = TERM_INTEGER, .type = &type_int, .size = 1};

static const Term *exact(Bounder *b, const Term *term);

/* Where a value wraps depends on its type. */
static ConstantSet integer_types(const Bounder *b, const Term *term)
{
    return integer_type_constants(b->subject->kernel, term->constants);
}

static const Term *fail(Bounder *b)
{
    b->failed = true;
    return &zero;
}

static const Term *number(Bounder *b, int64_t value, ConstantSet constants)
{
    b->constants |= constants;
    return value < INT32_MIN || value > INT32_MAX ? fail(b) : range_number(b->subject->arena, value, constants);
}

/* By its names if it can be, so that the range holds for other values of them. */
static const Term *constant(Bounder *b, const Term *term, int64_t value)
{
    while (term->kind == TERM_CAST && term->is_implicit && term->type->size >= 4 && value >= 0 &&
           term->a->type->kind == TYPE_INTEGER && term->a->type->size <= term->type->size)
        term = term->a;
    const Scope top = scope_at(b->subject, b->loop);
    const Term *named = term->constants && value >= 0 && type_is_builtin(term->type) ? name_at(&top, term) : NULL;
    return named ? named : number(b, value, term->constants);
}

static const Term *combined(Bounder *b, const Term *left, Operator op, const Term *right)
{
    return range_combine(b->subject->arena, left, op, right);
}

/* A long range gets a variable, called after the source's. */
static const Term *named(Bounder *b, const Term *term, const Term *range)
{
    const bool is_long = !b->has_no_variables && is_range(range) && range->size > LARGEST_UNNAMED;
    return term->kind == TERM_NAMED && term->variable->name && is_long
               ? range_named(b->subject->arena, term->variable, range)
               : range;
}

static bool has_wrapping_part(const Term *term)
{
    return term && ((term->type->kind == TYPE_INTEGER && !term->type->is_signed) ||
                    (term->kind == TERM_SUMMARY && term->inputs.count && has_wrapping_part(VEC_LAST(term->inputs))) ||
                    (term->kind == TERM_CAST && term->type->size < term->a->type->size) || has_wrapping_part(term->a) ||
                    has_wrapping_part(term->b) || has_wrapping_part(term->c) || has_wrapping_part(term->step));
}

/* Signed arithmetic may not overflow. */
static bool may_wrap(const Term *term)
{
    int64_t value;
    term = term_strip(term);
    if (term->kind == TERM_INTEGER) /* SIZE_MAX is held as -1 */
        return !term->type->is_signed && term->value < 0;
    if (term->kind == TERM_CAST && term_constant(term->a, &value))
        return value < 0 || value > INT32_MAX;
    return term->kind != TERM_BUILTIN && term->kind != TERM_PARAMETER && has_wrapping_part(term);
}

static const Term *reduced(Bounder *b, const Term *term, const Term *piece)
{
    return may_wrap(term) ? CALL(term->type->is_signed ? "as_signed" : "as_unsigned", piece, NULL) : piece;
}

/* Sums and products wrap alike whenever they are reduced, so only what else uses them needs their true value. */
static const Term *wrapped(Bounder *b, const Term *term)
{
    return reduced(b, term, exact(b, term));
}

static const Term *builtin(Bounder *b, const Term *term)
{
    if (term->builtin > BUILTIN_THREAD_Z)
        return term;
    const Term size = {.kind = TERM_BUILTIN, .type = term->type, .builtin = term->builtin + BUILTIN_BLOCK_DIM_X};
    return CALL("indices_below", term_new(b->subject->facts->pool, size), NULL);
}

/* An unsigned counter can go down by a huge step, or wrap past a huge bound, though either is a bare parameter. */
static const Term *loop_operand(Bounder *b, const Term *term)
{
    const bool may_be_huge =
        !term->type->is_signed && (term_strip(term)->kind == TERM_PARAMETER || term_strip(term)->kind == TERM_EXTRACT);
    return may_be_huge ? CALL("as_unsigned", exact(b, term), NULL) : wrapped(b, term);
}

/* How far a carried value moves, in its own steps. The loop's test is no guard on its first value or its bound. */
static const Term *travel(Bounder *b, const Term *carried)
{
    const Facts *facts = b->subject->facts;
    const Term *counter = loop_counter(facts, carried->stmt);
    const Term *test = counter ? term_strip(facts_of(facts, carried->stmt)->condition) : NULL;
    if (!test || !carried->step || counter->type->kind != TYPE_INTEGER || counter->type->size < 4 ||
        carried->stmt->loop.kind == LOOP_DO)
        return fail(b);
    const Terms guards = b->guards;
    b->guards = (Terms){0};
    const Term *distance = loop_operand(b, test->b);
    if (!term_is_literal(counter->a, 0))
        distance = combined(b, distance, OP_SUB, reduced(b, test->a, exact(b, counter->a)));
    if (test->op == OP_LE)
        distance = combined(b, distance, OP_ADD, number(b, 1, 0));
    const Term *moved = CALL("trips_over", distance, loop_operand(b, counter->step));
    if (!term_is_literal(carried->step, 1))
        moved = combined(b, moved, OP_MUL, wrapped(b, carried->step));
    b->guards = guards;
    return moved;
}

/* The carried value that a variable holds after a loop which only its test ends. NULL if it is anything else. */
static const Term *carried_out(const Bounder *b, const Term *summary)
{
    const Stmt *loop = summary->stmt;
    if (!loop || loop->kind != STMT_LOOP || loop->loop.kind == LOOP_DO || !summary->inputs.count ||
        facts_of(b->subject->facts, loop)->has_jumps)
        return NULL;
    const Term *last = term_strip(VEC_LAST(summary->inputs));
    return last->kind == TERM_CARRIED && last->stmt == loop && last->step && last->type == summary->type ? last : NULL;
}

/* How far it has moved by then. */
static const Term *whole_travel(Bounder *b, const Term *carried)
{
    const Facts *facts = b->subject->facts;
    const int iterations = loop_trip_count(facts, (Shape){0}, carried->stmt);
    const Term *step = wrapped(b, carried->step);
    if (iterations >= 0)
        return combined(b, number(b, iterations, facts_of(facts, carried->stmt)->condition->constants), OP_MUL, step);
    return combined(b, travel(b, carried), OP_ADD, combined(b, &zero, OP_BIT_OR, step));
}

static const Term *binary(Bounder *b, const Term *term)
{
    static const char *const functions[OP_NOT + 1] = {
        [OP_DIV] = "quotient_of", [OP_REM] = "remainder_of", [OP_MIN] = "least_of", [OP_MAX] = "greatest_of"};
    int64_t right;
    if (term->op <= OP_MUL)
        return combined(b, exact(b, term->a), term->op, exact(b, term->b));
    if (functions[term->op])
        return CALL(functions[term->op], wrapped(b, term->a), wrapped(b, term->b));
    if (!term_constant(term->b, &right) || right < 0 || (term->op != OP_BIT_AND && right > 30))
        return fail(b);
    if (term->op == OP_BIT_AND)
        return term->b->constants ? CALL("masked_by", constant(b, term->b, right), NULL)
                                  : CALL("range", &zero, number(b, right, 0));
    const Term *power = number(b, (int64_t)1 << right, term->b->constants);
    if (term->op == OP_SHL)
        return combined(b, exact(b, term->a), OP_MUL, power);
    return term->op == OP_SHR ? CALL("quotient_of", wrapped(b, term->a), power) : fail(b);
}

static const Term *carried_value(Bounder *b, const Term *carried, bool is_after_loop)
{
    if (!carried || carried->type->size < 4)
        return fail(b);
    const Term *first = exact(b, carried->a);
    return combined(b, first, OP_ADD, is_after_loop ? whole_travel(b, carried) : travel(b, carried));
}

static const Term *field(Bounder *b, const Term *term)
{
    const Term *record = term;
    while (record->kind == TERM_EXTRACT || record->kind == TERM_NAMED)
        record = record->a;
    const Scope top = scope_at(b->subject, NULL);
    const Term *named =
        !b->loop && record->kind == TERM_PARAMETER && type_is_builtin(term->type) ? name_at(&top, term) : NULL;
    return named ? named : fail(b);
}

/* False if working it out again could fail or overflow where the loop never would have. */
static bool is_harmless(const Bounder *b, const Term *term)
{
    while (term->kind == TERM_NAMED && !(term->variable->name && value_is_held(b->subject->facts, term, b->loop)))
        term = term->a;
    return term->kind == TERM_NAMED || term->kind == TERM_PARAMETER ||
           (term->kind == TERM_EXTRACT && is_harmless(b, term->a));
}

/* A value that all threads have by the time of the loop, however they came by it. NULL if it is no such value. */
static const Term *known_before_loop(const Bounder *b, const Term *term)
{
    const Facts *facts = b->subject->facts;
    const LoopSet outer = b->loop && stmt_loop(b->loop) ? facts_loops_outwards(facts, stmt_loop(b->loop)) : 0;
    if (!b->loop || term->varies || term->loops & ~outer || !is_harmless(b, term))
        return NULL;
    const Scope scope = scope_at(b->subject, b->loop);
    return name_at(&scope, term);
}

static const Term *unguarded(Bounder *b, const Term *term)
{
    int64_t value;
    if (term_constant(term, &value) && (term->kind == TERM_INTEGER || (value >= INT32_MIN && value <= INT32_MAX)))
        return constant(b, term, value);
    switch (term->kind) {
    case TERM_PARAMETER:
        return type_is_builtin(term->type) && !b->loop ? term : fail(b);
    case TERM_EXTRACT:
        return field(b, term);
    case TERM_BUILTIN:
        return builtin(b, term);
    case TERM_CAST:
        return term->type->size < 4                     ? fail(b)
               : term->a->type->size < term->type->size ? wrapped(b, term->a)
                                                        : exact(b, term->a);
    case TERM_SELECT:
        return combined(b, exact(b, term->b), OP_BIT_OR, exact(b, term->c));
    case TERM_CARRIED:
        return carried_value(b, term, false);
    case TERM_SUMMARY:
        return carried_value(b, carried_out(b, term), true);
    case TERM_UNARY:
        return term->op == OP_NEGATE ? combined(b, &zero, OP_SUB, exact(b, term->a)) : fail(b);
    case TERM_BINARY:
        return binary(b, term);
    default:
        return fail(b);
    }
}

/* A range that holds the integer's value, or one that differs from it only by its type's wrapping. */
static const Term *exact(Bounder *b, const Term *term)
{
    b->constants |= integer_types(b, term);
    const Term *value = term_strip(term);
    if (b->failed || value->type->kind != TYPE_INTEGER || ++b->pieces > MOST_PIECES)
        return fail(b);
    int64_t fixed;
    const Term *held =
        type_is_builtin(value->type) && !term_constant(value, &fixed) ? known_before_loop(b, term) : NULL;
    const Term *piece = held ? held : named(b, term, unguarded(b, value));
    /* Without its guard, an edge block would seem to reach into the next allocation. */
    VEC_FOR (guard, b->guards) {
        const Term *test = term_strip(guard);
        if (test->kind != TERM_BINARY || (test->op != OP_LT && test->op != OP_GE) || !term_equal(test->a, value))
            continue;
        Bounder other = {.subject = b->subject, .loop = b->loop};
        const Term *bound = wrapped(&other, test->b);
        if (other.failed)
            continue;
        b->constants |= other.constants | integer_types(b, guard);
        piece = CALL(test->op == OP_LT ? "kept_below" : "kept_from", reduced(b, value, piece), bound);
    }
    return piece;
}

static const Term *scaled_sum(Bounder *b, const Term *base, const Term *count, const Type *pointer)
{
    return combined(b, base, OP_ADD,
                    b->counts_elements ? count : combined(b, count, OP_MUL, number(b, pointer->element->size, 0)));
}

static const Term *offset(Bounder *b, const Term *pointer, const Variable *root)
{
    b->constants |= b->counts_elements ? 0 : pointer->constants;
    b->base = known_before_loop(b, pointer);
    if (b->base)
        return &zero;
    pointer = term_strip(pointer);
    if (pointer->kind == TERM_PARAMETER)
        return !b->loop && pointer->variable == root && root->type->kind == TYPE_POINTER ? &zero : fail(b);
    if (pointer->kind == TERM_EXTRACT || pointer->kind == TERM_LOAD)
        return b->loop || pointer->kind == TERM_LOAD ? fail(b) : &zero;
    const Term *bumped = pointer->kind == TERM_SUMMARY ? carried_out(b, pointer) : NULL;
    const Term *from = bumped ? bumped->a : pointer->a;
    if (!from || from->type->kind != TYPE_POINTER)
        return fail(b);
    const Term *base = offset(b, from, root);
    switch (pointer->kind) {
    case TERM_CAST:
    case TERM_DECAY:
        return base;
    case TERM_MEMBER:
        return combined(b, base, OP_ADD, number(b, pointer->value, 0));
    case TERM_INDEX:
        return scaled_sum(b, base, pointer->b->type->size < 8 ? wrapped(b, pointer->b) : exact(b, pointer->b),
                          pointer->type);
    case TERM_CARRIED:
        return scaled_sum(b, base, travel(b, pointer), pointer->type);
    default:
        return bumped ? scaled_sum(b, base, whole_travel(b, bumped), pointer->type) : fail(b);
    }
}

static bool only_steps(const Term *pointer, const Type *element)
{
    pointer = term_strip(pointer);
    if (pointer->type->kind != TYPE_POINTER || pointer->type->element != element)
        return false;
    const bool steps = pointer->kind == TERM_INDEX || pointer->kind == TERM_CARRIED ||
                       (pointer->kind == TERM_CAST && pointer->is_implicit);
    return pointer->kind == TERM_PARAMETER || pointer->kind == TERM_EXTRACT ||
           (steps && only_steps(pointer->a, element));
}

bool accesses_one_element(const Access *access)
{
    const Term *address = access->address;
    return address && access->size == address->type->element->size && only_steps(address, address->type->element);
}

static const Term *bounds_of(Bounder *b, const Access *access, ConstantSet *constants)
{
    const Subject *subject = b->subject;
    for (const PathCondition *path = facts_of(subject->facts, access->stmt)->path; path; path = path->outer)
        if (!path->origin || path->origin->kind != STMT_LOOP || !loop_counter(subject->facts, path->origin))
            term_conjuncts(subject->facts->pool, path->condition, &b->guards);
    const Term *range = offset(b, access->address, access->roots.count ? access->roots.items[0] : NULL);
    if (!b->counts_elements)
        range = combined(b, range, OP_ADD, CALL("range", &zero, number(b, access->size, 0)));
    *constants |= b->constants;
    return b->failed ? NULL : is_range(range) ? range : CALL("range", range, NULL);
}

const Term *access_bounds(const Subject *subject, const Access *access, bool counts_elements, ConstantSet *constants)
{
    Bounder bounder = {.subject = subject, .counts_elements = counts_elements};
    return access->size && access_argument(subject->arena, access) ? bounds_of(&bounder, access, constants) : NULL;
}

const Term *access_bounds_in_loop(const Subject *subject, const Access *access, const Stmt *loop, const Term **base,
                                  ConstantSet *constants)
{
    Bounder bounder = {.subject = subject, .loop = loop};
    const Term *range = access->address && access->size && stmt_contains(loop, access->stmt)
                            ? bounds_of(&bounder, access, constants)
                            : NULL;
    *base = bounder.base;
    return range;
}

/* `low < high`, or with `may_equal` `low <= high`, in every thread. */
static const Term *all_below(Bounder *b, const Term *low, const Term *high, bool may_equal)
{
    return CALL(may_equal ? "all_at_most" : "all_below", wrapped(b, low), wrapped(b, high));
}

const Term *holds_in_block(const Subject *subject, const Term *condition, ConstantSet *constants)
{
    Bounder bounder = {.subject = subject, .has_no_variables = true}, *b = &bounder;
    bool is_negated = false;
    for (condition = term_strip(condition); condition->kind == TERM_UNARY && condition->op == OP_NOT;
         condition = term_strip(condition->a))
        is_negated = !is_negated;
    if (condition->kind != TERM_BINARY || condition->op < OP_LT || condition->op > OP_GE || condition->loops)
        return NULL;
    const bool is_less = (condition->op <= OP_LE) != is_negated;
    const bool may_equal = (condition->op == OP_LE || condition->op == OP_GE) != is_negated;
    const Term *test = is_less ? all_below(b, condition->a, condition->b, may_equal)
                               : all_below(b, condition->b, condition->a, may_equal);
    *constants |= b->constants | integer_types(b, condition);
    return b->failed ? NULL : test;
}
