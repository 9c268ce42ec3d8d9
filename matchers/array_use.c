#include "matchers/array_use.h"

#include "analysis/values/ranges.h"

#include <stdlib.h>

enum { UNKNOWN_TRIPS = 2, MOST_REQUESTS_OF_AN_ACCESS = 1024, MOST_STEPS = 1 << 16 };
enum { WIDEST_ACCESS = 16, NARROWEST_VECTOR = 8 };

/* ---- Subscripts ---- */

static const Term *without_zero_offsets(const Term *address)
{
    for (address = term_strip(address);; address = term_strip(address->a)) {
        const bool adds_nothing =
            address->kind == TERM_INDEX && term_is_literal(address->b, 0) && term_strip(address->a)->kind != TERM_DECAY;
        if (!adds_nothing && !(address->kind == TERM_CAST && address->a->type->kind == TYPE_POINTER))
            return address;
    }
}

/* The last subscript, if the address is that of `array[i]...[j]` or of a field of it. */
static const Term *last_subscript(const ArrayUse *use, const Term *address)
{
    address = without_zero_offsets(address);
    while (address->kind == TERM_MEMBER)
        address = term_strip(address->a);
    const Term *column = address->b;
    for (int depth = 0; depth < use->rank; depth++) {
        if (address->kind != TERM_INDEX || term_strip(address->a)->kind != TERM_DECAY)
            return NULL;
        address = term_strip(term_strip(address->a)->a);
    }
    return address->kind == TERM_ADDRESS && address->variable == use->array ? column : NULL;
}

/* A wider access stays in one piece only if it is aligned to its size. */
static bool is_in_one_piece(const ArrayUse *use, const Access *access)
{
    const bool is_field = without_zero_offsets(access->address)->kind == TERM_MEMBER;
    if (is_field)
        return term_strip(access->address)->kind == TERM_MEMBER;
    return access->size <= use->element->size ||
           (access->size <= WIDEST_ACCESS && access->stmt->alignment == access->size &&
            access->size % use->element->size == 0);
}

/* Comparing, subtracting or converting addresses would show the layout. */
static bool shows_an_address(const Facts *facts, const Variable *array)
{
    VEC_FOR (term, facts->pool->terms) {
        const bool converts =
            term->kind == TERM_BINARY || (term->kind == TERM_CAST && term->type->kind != TYPE_POINTER);
        if (converts && term->a->type->kind == TYPE_POINTER &&
            (VEC_HAS(term->a->roots, array) || (term->b && VEC_HAS(term->b->roots, array))))
            return true;
    }
    return VEC_HAS(facts->escaped, array);
}

static const Reason *escapes(const Subject *subject, const Variable *array, const Stmt *where)
{
    return refusal(subject->arena, REASON_TILE_ESCAPES, where, "here",
                   "'%s' keeps its layout: it is reached by more than its subscripts", array->name);
}

const Reason *match_array_use(const Subject *subject, const Variable *array, ArrayUse *use)
{
    *use = (ArrayUse){.array = array, .element = array->type, .constants = array->constants};
    for (; use->element->kind == TYPE_ARRAY; use->rank++) {
        use->last_extent = use->element->size / use->element->element->size;
        use->element = use->element->element;
    }
    use->widest = use->element->size;
    VEC_FOR (stmt, subject->kernel->statements) {
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses) {
            if (!access_may_touch(access, array))
                continue;
            const Term *column = access->address && access->size ? last_subscript(use, access->address) : NULL;
            if (!column || !is_in_one_piece(use, access))
                return escapes(subject, array, stmt);
            VEC_PUSH(subject->arena, use->accesses, access);
            use->widest = access->size > use->widest ? access->size : use->widest;
            use->constants |= access_constants(subject->facts, access);
        }
    }
    return shows_an_address(subject->facts, array) ? escapes(subject, array, NULL) : NULL;
}

typedef struct {
    const Facts *facts;
    const Stmt *stmt, *scope;
    const Term *column;
    int64_t extent;
} Bound;

static Visit visit_column(void *context, const Point *point)
{
    const Bound *b = context;
    int64_t value;
    for (const Stmt *loop = stmt_loop(b->stmt); stmt_contains(b->scope, loop); loop = stmt_loop(loop))
        if (!facts_of(b->facts, loop)->condition || !point_evaluate(point, facts_of(b->facts, loop)->condition, &value))
            return VISIT_FAIL;
    return point_evaluate(point, b->column, &value) && value >= 0 && value < b->extent ? VISIT_GO_ON : VISIT_FAIL;
}

bool stays_in_its_rows(const Subject *subject, Shape shape, const ArrayUse *use)
{
    const Facts *facts = subject->facts;
    Ranges ranges = {.facts = facts, .shape = shape, .arena = subject->arena};
    VEC_FOR (access, use->accesses) {
        Bound bound = {facts, access->stmt, access->stmt, last_subscript(use, access->address), use->last_extent};
        for (const Stmt *loop = stmt_loop(access->stmt); loop; loop = stmt_loop(loop))
            bound.scope = bound.column->loops & facts_of(facts, loop)->loop ? loop : bound.scope;
        if (!range_within(range_of(&ranges, bound.column), (Range){0, bound.extent - 1}) &&
            !(shape_is_known(shape) && enumerate_points(facts, shape, bound.scope, bound.stmt, visit_column, &bound)))
            return false;
    }
    return true;
}

/* ---- Requests ---- */

/* One wave on its way to one access. */
typedef struct {
    const Subject *subject;
    ArrayUse *use;
    const Access *access;
    StmtList loops; /* innermost first */
    Point lanes[MAX_WAVE_LANES];
    int lane_count;
    size_t most_requests;
    int steps;
} Wave;

static bool may_hold(const Point *point, const Reach *reach)
{
    for (int64_t holds; reach; reach = reach->outer)
        if (point_evaluate(point, reach->condition, &holds) && !holds)
            return false;
    return true;
}

static bool add_request(Wave *w, const Stmt *repeated_by)
{
    Request request = {
        .size = (int)w->access->size, .access = w->access, .shape = w->lanes[0].shape, .repeated_by = repeated_by};
    bool is_made = false;
    for (int lane = 0; lane < MAX_WAVE_LANES; lane++) {
        int64_t offset = IDLE_LANE;
        if (lane < w->lane_count && may_hold(&w->lanes[lane], facts_of(w->subject->facts, w->access->stmt)->reach) &&
            !point_evaluate(&w->lanes[lane], w->access->address, &offset))
            return false;
        /* A guard that is known only at run time must keep out the rest. */
        request.offsets[lane] = offset >= 0 && offset < w->use->array->type->size ? (int32_t)offset : IDLE_LANE;
        is_made |= request.offsets[lane] != IDLE_LANE;
    }
    if (is_made)
        VEC_PUSH(w->subject->arena, w->use->requests, request);
    return true;
}

/* Moves every lane to its next trip. Returns how many make it, or -1 if that is known only at run time. */
static int enter_trip(Wave *w, const Stmt *loop, const size_t *bases, bool is_first)
{
    const Term *condition = facts_of(w->subject->facts, loop)->condition;
    int entering = 0;
    bool is_known = condition != NULL;
    for (int lane = 0; lane < w->lane_count; lane++) {
        int64_t holds = 0;
        point_bind_trip(w->subject->facts, &w->lanes[lane], loop, bases[lane], is_first);
        is_known = is_known && point_evaluate(&w->lanes[lane], condition, &holds);
        entering += holds != 0;
    }
    return is_known ? entering : -1;
}

static bool run_loops(Wave *w, size_t remaining, const Stmt *repeated_by)
{
    if (!remaining)
        return add_request(w, repeated_by);
    const Stmt *loop = w->loops.items[remaining - 1];
    size_t bases[MAX_WAVE_LANES] = {0};
    for (int lane = 0; lane < w->lane_count; lane++)
        bases[lane] = w->lanes[lane].bindings.count;
    for (int trip = 0; w->use->requests.count < w->most_requests && ++w->steps < MOST_STEPS; trip++) {
        const int entering = enter_trip(w, loop, bases, trip == 0);
        if (!entering || (entering < 0 && trip >= UNKNOWN_TRIPS))
            break;
        if (!run_loops(w, remaining - 1, entering < 0 ? loop : repeated_by))
            return false;
    }
    for (int lane = 0; lane < w->lane_count; lane++)
        w->lanes[lane].bindings.count = bases[lane];
    return true;
}

static bool run_access(Wave *w, Shape shape)
{
    const int64_t threads = shape_threads(shape), waves = (threads + MAX_WAVE_LANES - 1) / MAX_WAVE_LANES;
    for (const Stmt *loop = stmt_loop(w->access->stmt); loop; loop = stmt_loop(loop))
        VEC_PUSH(w->subject->arena, w->loops, loop);
    for (int64_t first = 0; first < threads; first += MAX_WAVE_LANES) {
        w->lane_count = threads - first < MAX_WAVE_LANES ? (int)(threads - first) : MAX_WAVE_LANES;
        for (int lane = 0; lane < w->lane_count; lane++) {
            const int64_t rank = first + lane, *size = shape.size;
            w->lanes[lane] = (Point){.shape = shape,
                                     .has_thread = true,
                                     .thread = {rank % size[0], rank / size[0] % size[1], rank / (size[0] * size[1])}};
        }
        w->most_requests = w->use->requests.count + (size_t)(MOST_REQUESTS_OF_AN_ACCESS / waves);
        if (!run_loops(w, w->loops.count, NULL))
            return false;
    }
    return true;
}

/* ---- Vectors ---- */

static int32_t first_offset(const Request *request)
{
    int lane = 0;
    while (request->offsets[lane] == IDLE_LANE)
        lane++;
    return request->offsets[lane];
}

static int compare_requests(const void *first, const void *second)
{
    const Request *a = *(Request *const *)first, *b = *(Request *const *)second;
    return first_offset(a) != first_offset(b) ? first_offset(a) - first_offset(b) : (a > b) - (a < b);
}

static bool can_merge(const Request *request)
{
    return request->merging == ALONE && !request->access->is_volatile && !request->access->is_atomic;
}

static bool follows(const Facts *facts, const Request *leader, const Request *other, int width, int bytes)
{
    if (!can_merge(other) || other->size != leader->size || other->access->writes != leader->access->writes ||
        facts_of(facts, other->access->stmt)->reach != facts_of(facts, leader->access->stmt)->reach)
        return false;
    for (int lane = 0; lane < MAX_WAVE_LANES; lane++) {
        const int32_t offset = leader->offsets[lane];
        if (offset == IDLE_LANE ? other->offsets[lane] != IDLE_LANE
                                : offset % width || other->offsets[lane] != offset + bytes)
            return false;
    }
    return leader->repeated_by == other->repeated_by;
}

/* `sorted` starts with the leader, and is in the order of first offsets. */
static void try_vector(const Facts *facts, Request *const *sorted, size_t count, int width)
{
    Request *leader = sorted[0], *members[WIDEST_ACCESS] = {leader};
    const int32_t start = first_offset(leader);
    if (!can_merge(leader) || leader->size >= width || width % leader->size || start % width)
        return;
    const int wanted = width / leader->size;
    int found = 1;
    for (size_t i = 1; i < count && found < wanted && first_offset(sorted[i]) <= start + found * leader->size; i++)
        if (follows(facts, leader, sorted[i], width, found * leader->size))
            members[found++] = sorted[i];
    for (int i = 0; i < found && found == wanted; i++) {
        members[i]->merging = i ? FOLLOWS_IN_VECTOR : LEADS_VECTOR;
        members[i]->vector_size = width;
    }
}

static void mark_vectors(const Subject *subject, ArrayUse *use, size_t first)
{
    const size_t count = use->requests.count - first;
    if (!count)
        return;
    Request **sorted = ARENA_ARRAY(subject->arena, Request *, count);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &use->requests.items[first + i];
    qsort((void *)sorted, count, sizeof *sorted, compare_requests);
    for (int width = WIDEST_ACCESS; width >= NARROWEST_VECTOR; width /= 2)
        for (size_t i = 0; i < count; i++)
            try_vector(subject->facts, sorted + i, count - i, width);
}

const Reason *gather_requests(const Subject *subject, Shape shape, ArrayUse *use)
{
    const size_t known = use->requests.count;
    VEC_FOR (stmt, subject->kernel->statements)
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            if (access->address && access_shared_object(access) == use->array &&
                !run_access(&(Wave){.subject = subject, .use = use, .access = access}, shape))
                return refusal(subject->arena, REASON_NO_GAIN, stmt, "this one",
                               "'%s' keeps its layout: the banks of an access are known only at run time",
                               use->array->name);
    mark_vectors(subject, use, known);
    return NULL;
}
