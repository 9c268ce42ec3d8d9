#include "transforms/reach.h"

#include "support/text.h"
#include "transforms/marks.h"

#include <string.h>

enum { MOST_PIECES = 200 };

typedef struct {
    const Plan *plan;
    const char *launch;
    Terms guards; /* all hold where the access is made */
    ConstantSet constants;
    int pieces;
    bool failed;
} Bounder;

#define TEXT(...) string_format(b->plan->arena, __VA_ARGS__)

static const char *exact(Bounder *b, const Term *term);

static const char *fail(Bounder *b)
{
    b->failed = true;
    return "?";
}

static const char *number(Bounder *b, int64_t value, ConstantSet constants)
{
    b->constants |= constants;
    return value < INT32_MIN || value > INT32_MAX ? fail(b) : mark_number(b->plan->arena, value, constants, true);
}

static bool has_wrapping_part(const Term *term)
{
    return term && ((term->type->kind == TYPE_INTEGER && !term->type->is_signed) ||
                    (term->kind == TERM_CAST && term->type->size < term->a->type->size) || has_wrapping_part(term->a) ||
                    has_wrapping_part(term->b) || has_wrapping_part(term->c) || has_wrapping_part(term->step));
}

/* Signed arithmetic may not overflow. */
static bool may_wrap(const Term *term)
{
    int64_t value;
    term = term_strip(term);
    if (term->kind == TERM_CAST && term_constant(term->a, &value))
        return value < 0 || value > INT32_MAX;
    return term->kind != TERM_INTEGER && term->kind != TERM_BUILTIN && term->kind != TERM_PARAMETER &&
           has_wrapping_part(term);
}

static const char *reduced(Bounder *b, const Term *term, const char *text)
{
    return may_wrap(term) ? TEXT("copylift::as_%s(%s)", term->type->is_signed ? "signed" : "unsigned", text) : text;
}

/* Sums and products wrap alike whenever they are reduced, so only what else uses them needs their true value. */
static const char *wrapped(Bounder *b, const Term *term)
{
    return reduced(b, term, exact(b, term));
}

/* Numbers and parameters are printed bare, and convert when they meet a range. */
static const char *combined(Bounder *b, const char *left, const char *op, const char *right)
{
    const bool has_range = strstr(left, "copylift::") || strstr(right, "copylift::");
    return TEXT(has_range ? "(%s %s %s)" : "(copylift::range(%s) %s %s)", left, op, right);
}

static const char *builtin(Bounder *b, Builtin which)
{
    if (which == BUILTIN_WARP_SIZE)
        return "copylift::range(32)";
    const char *size =
        TEXT("%s.%s_size.%c", b->launch, which <= BUILTIN_BLOCK_DIM_Z ? "block" : "grid", "xyz"[which % 3]);
    const bool is_index = which <= BUILTIN_THREAD_Z || (which >= BUILTIN_BLOCK_X && which <= BUILTIN_BLOCK_Z);
    return TEXT("copylift::%s(%s)", is_index ? "indices_below" : "range", size);
}

/* How far a carried value moves, in its own steps. The loop's test is no guard on its first value or its bound. */
static const char *travel(Bounder *b, const Term *carried)
{
    const Facts *facts = b->plan->subject->facts;
    const Term *counter = loop_counter(facts, carried->stmt);
    const Term *test = counter ? term_strip(facts_of(facts, carried->stmt)->condition) : NULL;
    if (!test || !carried->step || counter->type->kind != TYPE_INTEGER || counter->type->size < 4 ||
        carried->stmt->loop_kind == LOOP_DO)
        return fail(b);
    const Terms guards = b->guards;
    b->guards = (Terms){0};
    const char *distance = wrapped(b, test->b);
    if (!term_is_literal(counter->a, 0))
        distance = combined(b, distance, "-", reduced(b, test->a, exact(b, counter->a)));
    if (test->op == OP_LE)
        distance = combined(b, distance, "+", "1");
    const char *text = TEXT("copylift::trips_over(%s, %s)", distance, wrapped(b, counter->step));
    if (!term_is_literal(carried->step, 1))
        text = TEXT("%s * %s", text, wrapped(b, carried->step));
    b->guards = guards;
    return text;
}

static const char *binary(Bounder *b, const Term *term)
{
    static const char *const functions[OP_NOT + 1] = {
        [OP_DIV] = "quotient_of", [OP_REM] = "remainder_of", [OP_MIN] = "least_of", [OP_MAX] = "greatest_of"};
    int64_t right;
    if (term->op <= OP_MUL)
        return combined(b, exact(b, term->a), operator_spelling(term->op), exact(b, term->b));
    if (functions[term->op])
        return TEXT("copylift::%s(%s, %s)", functions[term->op], wrapped(b, term->a), wrapped(b, term->b));
    if (!term_constant(term->b, &right) || right < 0 || (term->op != OP_BIT_AND && right > 30))
        return fail(b);
    if (term->op == OP_BIT_AND)
        return TEXT("copylift::range(0, %s)", number(b, right, term->b->constants));
    const char *power = number(b, (int64_t)1 << right, term->b->constants);
    if (term->op == OP_SHL)
        return combined(b, exact(b, term->a), "*", power);
    return term->op == OP_SHR ? TEXT("copylift::quotient_of(%s, %s)", wrapped(b, term->a), power) : fail(b);
}

static const char *unguarded(Bounder *b, const Term *term)
{
    switch (term->kind) {
    case TERM_INTEGER:
        return number(b, term->value, term->constants);
    case TERM_PARAMETER:
        return type_is_builtin(term->type) ? term->variable->name : fail(b);
    case TERM_BUILTIN:
        return builtin(b, term->builtin);
    case TERM_CAST:
        return term->type->size < 4                     ? fail(b)
               : term->a->type->size < term->type->size ? wrapped(b, term->a)
                                                        : exact(b, term->a);
    case TERM_SELECT:
        return combined(b, exact(b, term->b), "|", exact(b, term->c));
    case TERM_CARRIED:
        if (term->type->size < 4)
            return fail(b);
        return term_is_literal(term->a, 0) ? travel(b, term) : combined(b, exact(b, term->a), "+", travel(b, term));
    case TERM_BINARY:
        return binary(b, term);
    default:
        return fail(b);
    }
}

/* A range that holds the integer's value, or one that differs from it only by its type's wrapping. */
static const char *exact(Bounder *b, const Term *term)
{
    b->constants |= term->constants;
    term = term_strip(term);
    if (b->failed || term->type->kind != TYPE_INTEGER || ++b->pieces > MOST_PIECES)
        return fail(b);
    const char *text = unguarded(b, term);
    /* Without its guard, an edge block would seem to reach into the next allocation. */
    VEC_FOR (guard, b->guards) {
        const Term *test = term_strip(guard);
        if (test->kind != TERM_BINARY || (test->op != OP_LT && test->op != OP_GE) || !term_equal(test->a, term))
            continue;
        Bounder other = {.plan = b->plan, .launch = b->launch};
        const char *bound = wrapped(&other, test->b);
        if (other.failed)
            continue;
        b->constants |= other.constants | guard->constants;
        text =
            TEXT("copylift::%s(%s, %s)", test->op == OP_LT ? "kept_below" : "kept_from", reduced(b, term, text), bound);
    }
    return text;
}

static const char *scaled_sum(Bounder *b, const char *base, const char *count, const Type *pointer)
{
    return TEXT(strstr(count, "copylift::") ? "%s%s%s * %s" : "%s%scopylift::range(%s) * %s", base, *base ? " + " : "",
                count, number(b, pointer->element->size, 0));
}

/* Empty for the parameter itself. */
static const char *offset(Bounder *b, const Term *pointer, const Variable *root)
{
    b->constants |= pointer->constants;
    pointer = term_strip(pointer);
    if (pointer->kind == TERM_PARAMETER)
        return pointer->variable == root && root->type->kind == TYPE_POINTER ? "" : fail(b);
    if (!pointer->a || pointer->a->type->kind != TYPE_POINTER)
        return fail(b);
    const char *base = offset(b, pointer->a, root);
    switch (pointer->kind) {
    case TERM_CAST:
    case TERM_DECAY:
        return base;
    case TERM_MEMBER:
        return TEXT("%s%scopylift::range(%s)", base, *base ? " + " : "", number(b, pointer->value, 0));
    case TERM_INDEX:
        return scaled_sum(b, base, pointer->b->type->size < 8 ? wrapped(b, pointer->b) : exact(b, pointer->b),
                          pointer->type);
    case TERM_CARRIED:
        return scaled_sum(b, base, travel(b, pointer), pointer->type);
    default:
        return fail(b);
    }
}

const char *reach_text(const Plan *plan, const Access *access, const char *launch, ConstantSet *constants)
{
    Bounder bounder = {.plan = plan, .launch = launch}, *b = &bounder;
    if (!access->address || !access->size)
        return NULL;
    for (const Reach *reach = facts_of(plan->subject->facts, access->stmt)->reach; reach; reach = reach->outer)
        if (!reach->origin || reach->origin->kind != STMT_LOOP || !loop_counter(plan->subject->facts, reach->origin))
            term_conjuncts(plan->subject->facts->pool, reach->condition, &b->guards);
    const char *start = offset(b, access->address, access->roots.items[0]);
    const char *text = TEXT("%s%scopylift::range(0, %s)", start, *start ? " + " : "", number(b, access->size, 0));
    *constants |= b->constants;
    return b->failed ? NULL : text;
}
