#include "matchers/lanes.h"

#include "analysis/values/ranges.h"
#include "core/target/target.h"

#include <string.h>

enum { LANES = 64, MOST_ITERATIONS = 4096 };

/* Far below any offset, and safe to add up. */
#define UNBOUNDED (-((Wide)1 << 80))

/* A value is `own` plus something that all threads share in one iteration, which is at least `least_shared`. */
typedef struct {
    int64_t own;
    Wide least_shared;
} Split;

/* Where lane 0 of a wave would store, in one iteration of the loops. */
typedef struct {
    int64_t iterations[8];
    int64_t base;
} Run;

typedef struct {
    const Facts *facts;
    const Stmt *store, *scope;
    Ranges ranges;
    bool first_lane_stores; /* whenever any lane does */
    VEC(Run) runs;          /* of the wave being visited */
    int64_t wave;
    const char *why; /* set when the answer is no for any scope */
} Search;

static Split scaled(Split split, int64_t scale)
{
    const bool is_bounded = !split.least_shared || (scale >= 0 && split.least_shared > UNBOUNDED / 2);
    return (Split){(int64_t)((uint64_t)split.own * (uint64_t)scale),
                   is_bounded ? split.least_shared * scale : UNBOUNDED};
}

static Split added(Split a, Split b)
{
    return (Split){(int64_t)((uint64_t)a.own + (uint64_t)b.own), a.least_shared + b.least_shared};
}

static Wide least_value(Search *s, const Term *term)
{
    /* A pointer lies within its object. An unsigned term may stand for a negative one. */
    if (term->type->kind == TYPE_POINTER)
        return 0;
    const Range range = range_of(&s->ranges, term);
    return range.low >= 0 && (term->type->is_signed || range.high <= INT32_MAX) ? range.low : UNBOUNDED;
}

static bool split_term(Search *s, const Point *point, const Term *term, Split *split);

static bool split_operation(Search *s, const Point *point, const Term *term, Split *split)
{
    Split a, b;
    int64_t scale;
    if (term->op == OP_MUL || term->op == OP_SHL) {
        const bool scales_right = term->op == OP_MUL && !term->a->varies;
        const Term *factor = scales_right ? term->a : term->b;
        if (factor->varies || !point_evaluate(point, factor, &scale) || scale < -INT32_MAX || scale > INT32_MAX ||
            (term->op == OP_SHL && (scale < 0 || scale > 30)) ||
            !split_term(s, point, scales_right ? term->b : term->a, &a))
            return false;
        *split = scaled(a, term->op == OP_SHL ? (int64_t)1 << scale : scale);
        return true;
    }
    if (term->op > OP_SUB || !split_term(s, point, term->a, &a) || !split_term(s, point, term->b, &b))
        return false;
    *split = added(a, scaled(b, term->op == OP_SUB ? -1 : 1));
    /* A difference with an unknown term has no lower bound, even if that term's is 0. */
    if (term->op == OP_SUB && !point_evaluate(point, term->b, &scale))
        split->least_shared = UNBOUNDED;
    return true;
}

/* LDS addresses have 32 bits, so sums that wrap at 32 bits or more are exact. */
static bool split_term(Search *s, const Point *point, const Term *term, Split *split)
{
    Split a, b;
    *split = (Split){0};
    if (point_evaluate(point, term, &split->own))
        return true;
    split->own = 0;
    if (!term->varies) {
        split->least_shared = least_value(s, term);
        return true;
    }
    const bool is_wide =
        term->type->kind == TYPE_POINTER || (term->type->kind == TYPE_INTEGER && term->type->size >= 4);
    switch (is_wide ? term->kind : TERM_UNKNOWN) {
    case TERM_NAMED:
    case TERM_DECAY:
    case TERM_CAST:
        return split_term(s, point, term->a, split);
    case TERM_MEMBER:
        if (!split_term(s, point, term->a, &a))
            return false;
        *split = added(a, (Split){term->value, 0});
        return true;
    case TERM_INDEX:
        if (!split_term(s, point, term->a, &a) || !split_term(s, point, term->b, &b))
            return false;
        *split = added(a, scaled(b, term->type->element->size));
        return true;
    case TERM_CARRIED:
        if (!term->step || term->step->varies || !split_term(s, point, term->a, split))
            return false;
        split->least_shared += least_value(s, term->step) < 0 ? UNBOUNDED : 0;
        return true;
    case TERM_BINARY:
        return split_operation(s, point, term, split);
    default:
        return false;
    }
}

static bool may_store(const Search *s, const Point *point)
{
    for (const PathCondition *path = facts_of(s->facts, s->store)->path; path; path = path->outer) {
        int64_t holds;
        if (point_evaluate(point, path->condition, &holds) && !holds)
            return false;
    }
    return true;
}

/* Fails at a loop of the scope whose iterations are known only at run time. */
static bool name_iterations(const Search *s, const Point *point, Run *run)
{
    size_t depth = 0;
    for (const Stmt *loop = stmt_loop(s->store); stmt_contains(s->scope, loop); loop = stmt_loop(loop), depth++) {
        const StmtFacts *facts = facts_of(s->facts, loop);
        if (depth == COUNT_OF(run->iterations) || !facts->condition || !facts->iteration ||
            !point_evaluate(point, facts->condition, &(int64_t){0}) ||
            !point_evaluate(point, facts->iteration, &run->iterations[depth]))
            return false;
    }
    return true;
}

static Visit visit_lane(void *context, const Point *point)
{
    Search *s = context;
    const int64_t *size = point->shape.size;
    const int64_t rank = point->thread[0] + size[0] * (point->thread[1] + size[1] * point->thread[2]);
    Run run = {0};
    Split address;
    if (!name_iterations(s, point, &run))
        return VISIT_FAIL;
    if (!may_store(s, point))
        return VISIT_GO_ON;
    if (!split_term(s, point, facts_of(s->facts, s->store)->address, &address))
        return VISIT_FAIL;
    run.base = (int32_t)(uint32_t)((uint64_t)address.own - (uint64_t)(rank % LANES * s->store->access.type->size));
    s->runs.count = rank / LANES == s->wave ? s->runs.count : 0;
    s->wave = rank / LANES;
    VEC_FOR (known, s->runs) {
        if (memcmp(known.iterations, run.iterations, sizeof run.iterations) != 0)
            continue;
        s->why = known.base == run.base ? NULL : "the lanes of a wave do not store to consecutive slots";
        return s->why ? VISIT_FAIL : VISIT_GO_ON;
    }
    if (!s->first_lane_stores && run.base + address.least_shared < 0)
        s->why = "the slot of a wave's first lane may lie before the array";
    VEC_PUSH(s->ranges.arena, s->runs, run);
    return s->why || s->runs.count > MOST_ITERATIONS ? VISIT_FAIL : VISIT_GO_ON;
}

/* A block of one row needs no known width, as long as the address does not use it. */
static bool visit_any_width(Search *s, Shape shape)
{
    Point point = {.shape = shape, .has_thread = true};
    for (; point.thread[0] < MAX_BLOCK_THREADS; point.thread[0]++)
        if (visit_lane(s, &point) == VISIT_FAIL)
            return false;
    return true;
}

static bool visit_scopes(Search *s, Shape shape)
{
    for (; s->scope && !s->why; s->scope = stmt_loop(s->scope)) {
        s->runs.count = 0;
        if (enumerate_points(s->facts, shape, s->scope, s->store, visit_lane, s))
            return true;
    }
    return false;
}

const char *match_lanes(const Subject *subject, const Copy *copy, Shape shape, ConstantSet *constants)
{
    const Facts *facts = subject->facts;
    if (!shape_is_known(shape) && (shape.size[1] != 1 || shape.size[2] != 1))
        return "the block shape is not known";
    Search s = {.facts = facts,
                .store = copy->store,
                .scope = copy->store,
                .ranges = {.facts = facts, .shape = shape, .arena = subject->arena},
                .first_lane_stores = facts_all_reach(facts, copy->store)};
    if (!(shape_is_known(shape) ? visit_scopes(&s, shape) : visit_any_width(&s, shape)))
        return s.why ? s.why : "where each lane stores is known only at run time";
    *constants |= access_constants(facts, facts_of(facts, copy->store)->accesses.items[0]);
    return NULL;
}
