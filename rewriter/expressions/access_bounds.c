#include "rewriter/expressions/access_bounds.h"

#include "analysis/sync/queues.h"
#include "core/support/text.h"
#include "rewriter/source/placeholders.h"

enum { MOST_PIECES = 400, WIDEST_UNNAMED = 24 };

/* Numbers and parameters are printed bare, and convert when they meet a range. */
typedef struct {
    const char *text;
    enum { UNION, SUM, PRODUCT, PRIMARY } binding;
    bool is_range;
} Piece;

typedef struct {
    const Plan *plan;
    Reaches *reaches;
    Terms guards; /* all hold where the access is made */
    int pieces;
    bool failed;
} Bounder;

#define TEXT(...) string_format(b->plan->arena, __VA_ARGS__)
#define CALL(...) ((Piece){TEXT("copylift::" __VA_ARGS__), PRIMARY, true})

static const Piece zero = {"0", PRIMARY, false}, one = {"1", PRIMARY, false};

static Piece exact(Bounder *b, const Term *term);

static Piece fail(Bounder *b)
{
    b->failed = true;
    return zero;
}

static Piece number(Bounder *b, int64_t value, ConstantSet constants)
{
    b->reaches->constants |= constants;
    if (value < INT32_MIN || value > INT32_MAX)
        return fail(b);
    return value || constants ? (Piece){mark_number(b->plan->arena, value, constants, true), PRIMARY, false} : zero;
}

static Piece combined(Bounder *b, Piece left, char op, Piece right)
{
    if (op == '+' && (left.text == zero.text || right.text == zero.text))
        return left.text == zero.text ? right : left;
    if (!left.is_range && !right.is_range)
        left = CALL("range(%s)", left.text);
    Piece whole = {.binding = op == '|' ? UNION : op == '*' ? PRODUCT : SUM, .is_range = true};
    /* Compilers warn of a bare sum inside a union. */
    const unsigned needed = op == '|' ? PRODUCT : whole.binding;
    whole.text = TEXT("%s %c %s", left.binding < needed ? TEXT("(%s)", left.text) : left.text, op,
                      right.binding < needed + (op == '-') ? TEXT("(%s)", right.text) : right.text);
    return whole;
}

/* A long range gets a variable, called after the source's. */
static Piece named(Bounder *b, const Term *term, Piece piece)
{
    if (term->kind != TERM_NAMED || !piece.is_range || b->failed || marks_width(piece.text) <= WIDEST_UNNAMED)
        return piece;
    VEC_FOR (known, b->reaches->named)
        if (string_equal(known.text, piece.text) || string_equal(known.name, piece.text))
            return (Piece){known.name, PRIMARY, true};
    const char *name = names_claim(&b->reaches->names, TEXT("%s_range", term->variable->name));
    VEC_PUSH(b->plan->arena, b->reaches->named, (NamedRange){name, piece.text});
    return (Piece){name, PRIMARY, true};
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

static Piece reduced(Bounder *b, const Term *term, Piece piece)
{
    return may_wrap(term) ? CALL("as_%s(%s)", term->type->is_signed ? "signed" : "unsigned", piece.text) : piece;
}

/* Sums and products wrap alike whenever they are reduced, so only what else uses them needs their true value. */
static Piece wrapped(Bounder *b, const Term *term)
{
    return reduced(b, term, exact(b, term));
}

static Piece builtin(Bounder *b, Builtin which)
{
    if (which <= BUILTIN_THREAD_Z)
        return CALL("indices_below(%s)", builtin_spelling(which + BUILTIN_BLOCK_DIM_X));
    return (Piece){builtin_spelling(which), PRIMARY, false};
}

/* An unsigned counter can go down by a huge step, or wrap past a huge bound, though either is a bare parameter. */
static Piece loop_operand(Bounder *b, const Term *term)
{
    const bool may_be_huge = !term->type->is_signed && term_strip(term)->kind == TERM_PARAMETER;
    return may_be_huge ? CALL("as_unsigned(%s)", exact(b, term).text) : wrapped(b, term);
}

/* How far a carried value moves, in its own steps. The loop's test is no guard on its first value or its bound. */
static Piece travel(Bounder *b, const Term *carried)
{
    const Facts *facts = b->plan->subject->facts;
    const Term *counter = loop_counter(facts, carried->stmt);
    const Term *test = counter ? term_strip(facts_of(facts, carried->stmt)->condition) : NULL;
    if (!test || !carried->step || counter->type->kind != TYPE_INTEGER || counter->type->size < 4 ||
        carried->stmt->loop_kind == LOOP_DO)
        return fail(b);
    const Terms guards = b->guards;
    b->guards = (Terms){0};
    Piece distance = loop_operand(b, test->b);
    if (!term_is_literal(counter->a, 0))
        distance = combined(b, distance, '-', reduced(b, test->a, exact(b, counter->a)));
    if (test->op == OP_LE)
        distance = combined(b, distance, '+', one);
    Piece moved = CALL("trips_over(%s, %s)", distance.text, loop_operand(b, counter->step).text);
    if (!term_is_literal(carried->step, 1))
        moved = combined(b, moved, '*', wrapped(b, carried->step));
    b->guards = guards;
    return moved;
}

/* The carried value that a variable holds after a loop which only its test ends. NULL if it is anything else. */
static const Term *carried_out(const Bounder *b, const Term *summary)
{
    const Stmt *loop = summary->stmt;
    if (!loop || loop->kind != STMT_LOOP || loop->loop_kind == LOOP_DO || !summary->inputs.count ||
        facts_of(b->plan->subject->facts, loop)->has_jumps)
        return NULL;
    const Term *last = term_strip(VEC_LAST(summary->inputs));
    return last->kind == TERM_CARRIED && last->stmt == loop && last->step && last->type == summary->type ? last : NULL;
}

/* How far it has moved by then. */
static Piece whole_travel(Bounder *b, const Term *carried)
{
    const Facts *facts = b->plan->subject->facts;
    const int trips = loop_trip_count(facts, (Shape){0}, carried->stmt);
    const Piece step = wrapped(b, carried->step);
    if (trips >= 0)
        return combined(b, number(b, trips, facts_of(facts, carried->stmt)->condition->constants), '*', step);
    return combined(b, travel(b, carried), '+', combined(b, zero, '|', step));
}

static Piece binary(Bounder *b, const Term *term)
{
    static const char *const functions[OP_NOT + 1] = {
        [OP_DIV] = "quotient_of", [OP_REM] = "remainder_of", [OP_MIN] = "least_of", [OP_MAX] = "greatest_of"};
    int64_t right;
    /* Each operand may name a range, so their order is fixed. */
    if (term->op <= OP_MUL) {
        const Piece left = exact(b, term->a);
        return combined(b, left, *operator_spelling(term->op), exact(b, term->b));
    }
    if (functions[term->op]) {
        const Piece left = wrapped(b, term->a);
        return CALL("%s(%s, %s)", functions[term->op], left.text, wrapped(b, term->b).text);
    }
    if (!term_constant(term->b, &right) || right < 0 || (term->op != OP_BIT_AND && right > 30))
        return fail(b);
    if (term->op == OP_BIT_AND)
        return CALL("range(0, %s)", number(b, right, term->b->constants).text);
    const Piece power = number(b, (int64_t)1 << right, term->b->constants);
    if (term->op == OP_SHL)
        return combined(b, exact(b, term->a), '*', power);
    return term->op == OP_SHR ? CALL("quotient_of(%s, %s)", wrapped(b, term->a).text, power.text) : fail(b);
}

static Piece carried_value(Bounder *b, const Term *carried, bool is_after_loop)
{
    if (!carried || carried->type->size < 4)
        return fail(b);
    const Piece first = exact(b, carried->a);
    return combined(b, first, '+', is_after_loop ? whole_travel(b, carried) : travel(b, carried));
}

static Piece unguarded(Bounder *b, const Term *term)
{
    int64_t value;
    if (term_constant(term, &value) && (term->kind == TERM_INTEGER || (value >= INT32_MIN && value <= INT32_MAX)))
        return number(b, value, term->constants);
    switch (term->kind) {
    case TERM_PARAMETER:
        return type_is_builtin(term->type) ? (Piece){term->variable->name, PRIMARY, false} : fail(b);
    case TERM_BUILTIN:
        return builtin(b, term->builtin);
    case TERM_CAST:
        return term->type->size < 4                     ? fail(b)
               : term->a->type->size < term->type->size ? wrapped(b, term->a)
                                                        : exact(b, term->a);
    case TERM_SELECT: {
        const Piece chosen = exact(b, term->b);
        return combined(b, chosen, '|', exact(b, term->c));
    }
    case TERM_CARRIED:
        return carried_value(b, term, false);
    case TERM_SUMMARY:
        return carried_value(b, carried_out(b, term), true);
    case TERM_UNARY:
        return term->op == OP_NEGATE ? combined(b, zero, '-', exact(b, term->a)) : fail(b);
    case TERM_BINARY:
        return binary(b, term);
    default:
        return fail(b);
    }
}

/* A range that holds the integer's value, or one that differs from it only by its type's wrapping. */
static Piece exact(Bounder *b, const Term *term)
{
    b->reaches->constants |= term->constants;
    const Term *value = term_strip(term);
    if (b->failed || value->type->kind != TYPE_INTEGER || ++b->pieces > MOST_PIECES)
        return fail(b);
    Piece piece = named(b, term, unguarded(b, value));
    /* Without its guard, an edge block would seem to reach into the next allocation. */
    VEC_FOR (guard, b->guards) {
        const Term *test = term_strip(guard);
        if (test->kind != TERM_BINARY || (test->op != OP_LT && test->op != OP_GE) || !term_equal(test->a, value))
            continue;
        const Reaches before = *b->reaches;
        Bounder other = {.plan = b->plan, .reaches = b->reaches};
        const Piece bound = wrapped(&other, test->b);
        if (other.failed) {
            *b->reaches = before;
            continue;
        }
        b->reaches->constants |= guard->constants;
        piece = CALL("%s(%s, %s)", test->op == OP_LT ? "kept_below" : "kept_from", reduced(b, value, piece).text,
                     bound.text);
    }
    return piece;
}

static Piece scaled_sum(Bounder *b, Piece base, Piece count, const Type *pointer)
{
    return combined(b, base, '+', combined(b, count, '*', number(b, pointer->element->size, 0)));
}

static Piece offset(Bounder *b, const Term *pointer, const Variable *root)
{
    b->reaches->constants |= pointer->constants;
    pointer = term_strip(pointer);
    if (pointer->kind == TERM_PARAMETER)
        return pointer->variable == root && root->type->kind == TYPE_POINTER ? zero : fail(b);
    const Term *bumped = pointer->kind == TERM_SUMMARY ? carried_out(b, pointer) : NULL;
    const Term *from = bumped ? bumped->a : pointer->a;
    if (!from || from->type->kind != TYPE_POINTER)
        return fail(b);
    const Piece base = offset(b, from, root);
    switch (pointer->kind) {
    case TERM_CAST:
    case TERM_DECAY:
        return base;
    case TERM_MEMBER:
        return combined(b, base, '+', number(b, pointer->value, 0));
    case TERM_INDEX:
        return scaled_sum(b, base, pointer->b->type->size < 8 ? wrapped(b, pointer->b) : exact(b, pointer->b),
                          pointer->type);
    case TERM_CARRIED:
        return scaled_sum(b, base, travel(b, pointer), pointer->type);
    default:
        return bumped ? scaled_sum(b, base, whole_travel(b, bumped), pointer->type) : fail(b);
    }
}

const char *reach_text(const Plan *plan, const Access *access, Reaches *reaches)
{
    Bounder bounder = {.plan = plan, .reaches = reaches}, *b = &bounder;
    if (!access->address || !access->size)
        return NULL;
    for (const Reach *reach = facts_of(plan->subject->facts, access->stmt)->reach; reach; reach = reach->outer)
        if (!reach->origin || reach->origin->kind != STMT_LOOP || !loop_counter(plan->subject->facts, reach->origin))
            term_conjuncts(plan->subject->facts->pool, reach->condition, &b->guards);
    const Piece start = offset(b, access->address, access->roots.items[0]);
    const Piece bytes = combined(b, start, '+', CALL("range(0, %s)", number(b, access->size, 0).text));
    return b->failed ? NULL : bytes.text;
}
