#include "analysis/dependence/footprint.h"

#include <stdlib.h>

enum { MAX_LOOPS = 6, STEP_BUDGET = 20000, PAIR_BUDGET = 400000, ANY_ITERATION = -1 };

typedef struct {
    int32_t offset;
    int16_t thread;
    int16_t iterations[MAX_LOOPS]; /* outermost first */
    bool is_certain;
} Place;

struct Footprint {
    const Stmt *loops[MAX_LOOPS];
    size_t depth;
    VEC(Place) places; /* by offset */
};

typedef struct {
    Arena *arena;
    const Facts *facts;
    const Access *access;
    Footprint *footprint;
    LoopSet relevant; /* the loops whose iterations decide the address or a guard */
    Point point;
    Place place;
    long budget;
} Survey;

static bool add_place(Survey *s)
{
    Place place = s->place;
    place.is_certain = true;
    for (const PathCondition *path = facts_of(s->facts, s->access->stmt)->path; path; path = path->outer) {
        int64_t holds = 1;
        const bool is_known = point_evaluate(&s->point, path->condition, &holds);
        if (is_known && !holds)
            return true;
        place.is_certain &= is_known;
    }
    int64_t offset;
    if (!point_evaluate(&s->point, s->access->address, &offset) || offset < INT32_MIN || offset > INT32_MAX)
        return false;
    place.offset = (int32_t)offset;
    VEC_PUSH(s->arena, s->footprint->places, place);
    return true;
}

static bool survey_loops(Survey *s, size_t depth);

/* Steps through a loop, unless its iterations do not matter or cannot be counted. */
static bool survey_loop(Survey *s, size_t depth)
{
    const Stmt *loop = s->footprint->loops[depth];
    const StmtFacts *known = facts_of(s->facts, loop);
    const bool tests_first = loop->loop.kind != LOOP_DO && !stmt_contains(loop->head, s->access->stmt);
    const size_t base = s->point.bindings.count;
    bool is_complete = true;
    int64_t goes_on = 1;
    const bool is_endless = !known->condition || (term_constant(known->condition, &goes_on) && goes_on);
    goes_on = 1;
    for (int iteration = 0; goes_on && is_complete; iteration++) {
        point_bind_iteration(s->facts, &s->point, loop, base, iteration == 0);
        if (!(known->loop & s->relevant) || is_endless || !point_evaluate(&s->point, known->condition, &goes_on)) {
            s->point.bindings.count = base;
            s->place.iterations[depth] = ANY_ITERATION;
            return survey_loops(s, depth + 1);
        }
        s->place.iterations[depth] = (int16_t)iteration;
        if (goes_on || !tests_first)
            is_complete = survey_loops(s, depth + 1);
    }
    s->point.bindings.count = base;
    return is_complete;
}

static bool survey_loops(Survey *s, size_t depth)
{
    return --s->budget >= 0 && (depth == s->footprint->depth ? add_place(s) : survey_loop(s, depth));
}

static LoopSet relevant_loops(const Facts *facts, const Access *access)
{
    LoopSet loops = access->address->loops;
    for (const PathCondition *path = facts_of(facts, access->stmt)->path; path; path = path->outer) {
        const bool is_loop_test = path->origin && path->origin->kind == STMT_LOOP;
        loops |= path->condition->loops & ~(is_loop_test ? facts_of(facts, path->origin)->loop : 0);
    }
    return loops;
}

static int place_compare(const void *a, const void *b)
{
    const Place *x = a, *y = b;
    return x->offset != y->offset ? (x->offset < y->offset ? -1 : 1) : x->thread - y->thread;
}

const Footprint *footprint_gather(Arena *arena, const Facts *facts, Shape shape, const Access *access)
{
    Footprint *footprint = ARENA_NEW(arena, Footprint);
    for (const Stmt *loop = stmt_loop(access->stmt); loop; loop = stmt_loop(loop))
        footprint->depth++;
    if (footprint->depth > MAX_LOOPS || !shape_is_known(shape) || !access->size || !access_shared_object(access))
        return NULL;
    size_t depth = footprint->depth;
    for (const Stmt *loop = stmt_loop(access->stmt); loop; loop = stmt_loop(loop))
        footprint->loops[--depth] = loop;
    Survey s = {.arena = arena,
                .facts = facts,
                .access = access,
                .footprint = footprint,
                .relevant = relevant_loops(facts, access),
                .point = {.shape = shape, .has_thread = true},
                .budget = STEP_BUDGET};
    for (int64_t id = 0; id < shape_threads(shape); id++) {
        s.point.thread[0] = id % shape.size[0];
        s.point.thread[1] = id / shape.size[0] % shape.size[1];
        s.point.thread[2] = id / (shape.size[0] * shape.size[1]);
        s.place.thread = (int16_t)id;
        if (!survey_loops(&s, 0))
            return NULL;
    }
    if (footprint->places.count)
        qsort(footprint->places.items, footprint->places.count, sizeof(Place), place_compare);
    return footprint;
}

int64_t footprint_end(const Footprint *footprint, const Access *access)
{
    return footprint->places.count ? VEC_LAST(footprint->places).offset + access->size : 0;
}

static Overlap places_meet(const Footprint *first, const Footprint *second, const Place *a, const Place *b,
                           const OverlapQuery *query)
{
    const int lanes = query->apart_lanes;
    if (!(query->threads & (a->thread == b->thread ? THREADS_SAME : THREADS_DIFFERENT)) ||
        (lanes > 0 && a->thread / lanes == b->thread / lanes))
        return OVERLAP_NEVER;
    bool is_certain = a->is_certain && b->is_certain;
    for (size_t i = 0; i < first->depth && i < second->depth && first->loops[i] == second->loops[i]; i++) {
        const bool is_known = a->iterations[i] != ANY_ITERATION && b->iterations[i] != ANY_ITERATION;
        const int distance = b->iterations[i] - a->iterations[i];
        const bool is_later = first->loops[i] == query->earlier_iteration;
        const bool is_far_enough =
            distance == 1 ? query->distance != DISTANCE_FARTHER : distance > 1 && query->distance != DISTANCE_NEXT;
        if (is_known && !(is_later ? is_far_enough : distance == 0))
            return OVERLAP_NEVER;
        is_certain &= is_known;
        if (is_later)
            break;
    }
    return is_certain ? OVERLAP_CERTAIN : OVERLAP_MAYBE;
}

static bool ends_before(const Footprint *footprint, int64_t size, const Footprint *other)
{
    return VEC_LAST(footprint->places).offset + size <= other->places.items[0].offset;
}

bool footprints_lie_apart(const Footprint *first, const Footprint *second, const OverlapQuery *query)
{
    return !first->places.count || !second->places.count || ends_before(first, query->first->size, second) ||
           ends_before(second, query->second->size, first);
}

Overlap footprints_overlap(const Footprint *first, const Footprint *second, const OverlapQuery *query)
{
    const Place *others = second->places.items;
    size_t start = 0;
    long budget = PAIR_BUDGET;
    VEC_FOR (place, first->places) {
        while (start < second->places.count && others[start].offset + query->second->size <= place.offset)
            start++;
        for (size_t i = start; i < second->places.count && others[i].offset < place.offset + query->first->size; i++) {
            const Overlap overlap =
                --budget < 0 ? OVERLAP_MAYBE : places_meet(first, second, &place, &others[i], query);
            if (overlap != OVERLAP_NEVER)
                return overlap;
        }
    }
    return OVERLAP_NEVER;
}
