#include "transforms/promotion/tiles.h"

#include "transforms/promotion/sizes.h"
#include "transforms/promotion/terms.h"

#include <stdlib.h>

static const Type type_unsigned = {
    .kind = TYPE_INTEGER, .spelling = "unsigned int", .size = 4, .alignment = 4, .copies_bitwise = true};

/* One tile's copy, as it is being worked out. */
typedef struct {
    const Promotion *p;
    StagedRead *staged;
    const SharedRead *read;
    Instant source; /* the thread and the iteration that read what goes to the position */
    Instant test;   /* the same for conditions, where one address stands for a run of elements */
    Terms guard;
    bool failed;
} Copier;

/* ---- Counts ---- */

const Term *strip_term(const Promotion *p)
{
    return p->width ? local_term(p, LOCAL_STRIP) : number_term(p, p->strip);
}

static const Term *iterations_along(const Promotion *p, const SharedRead *read, BoxAxis axis)
{
    if (axis.level)
        return axis.level == NO_INDEX ? number_term(p, 1) : inner_count(p, read, axis);
    return p->is_ragged ? local_term(p, LOCAL_LENGTH) : strip_term(p);
}

static const Term *block_size(const Promotion *p, int coordinate)
{
    if (!p->grid.is_open || p->grid.size[coordinate] == 1)
        return number_term(p, p->grid.size[coordinate]);
    return term_new(p->subject->facts->pool,
                    (Term){.kind = TERM_BUILTIN, .type = &type_unsigned, .builtin = BUILTIN_BLOCK_DIM_X + coordinate});
}

static const Term *threads_along(const Promotion *p, BoxAxis axis)
{
    if (axis.coordinate == NO_INDEX)
        return number_term(p, 1);
    return p->vote == VOTE_CORNER ? local_term(p, LOCAL_ACTIVE + axis.coordinate)
                                  : as_int(p, block_size(p, axis.coordinate));
}

static const Term *less_one(const Promotion *p, const Term *term)
{
    return combined(p, term, OP_SUB, number_term(p, 1));
}

/* ---- Votes ---- */

static Indices coordinates_of_box(const SharedRead *read)
{
    return indices_of_box(read) & ALL_COORDINATES;
}

/* A row of threads is read if its own conditions hold and any thread is active, provided that no condition mixes its
 * coordinates with others. */
static bool has_separate_conditions(const Promotion *p, const SharedRead *read)
{
    const Indices own = coordinates_of_box(read);
    Instant other = {.promotion = p, .nest = &read->nest};
    for (int i = 0; i < COORDINATES; i++)
        other.thread[i] = own & by_thread(i) ? local_term(p, LOCAL_ROW) : NULL;
    VEC_FOR (condition, p->guards.conditions) {
        const Indices indices = indices_of(&read->nest, condition);
        if (own && indices & (own | BY_OTHER) &&
            (indices & ~own || read->type->is_constructed ||
             !named_before(p, p->counted.loop, restated(&other, condition))))
            return false;
    }
    return true;
}

/* True if a linear test fails from some value of the index on, false if up to one. */
static bool gets_harder(const Nest *nest, const Term *test, Indices index, bool *is_known)
{
    Sum stride;
    int64_t value = 0;
    *is_known = stride_of_test(nest, test, index, &stride) && sum_is_constant(stride, &value);
    return (value > 0) == (test->op <= OP_LE);
}

/* An unsigned index that is moved below zero wraps back only if it is not widened first. */
static bool widens_an_index(const Term *term)
{
    if (!term || !term->varies)
        return false;
    return term->type->size > 4 || term->kind == TERM_CARRIED || widens_an_index(term->a) || widens_an_index(term->b);
}

/* 1 if a test of one coordinate holds up to some thread, -1 if from some thread on, and 0 if it is neither. */
static int side_of(const Nest *nest, const Term *condition)
{
    const Indices indices = indices_of(nest, condition);
    bool is_known = indices && !(indices & (indices - 1)) && indices & ALL_COORDINATES &&
                    is_linear_test(nest, condition, indices) && !widens_an_index(condition);
    const bool is_upper = is_known && gets_harder(nest, term_strip(condition), indices, &is_known);
    return !is_known ? 0 : is_upper ? 1 : -1;
}

static Indices coordinates_of_windows(const SharedRead *read)
{
    Indices indices = 0;
    for (int i = 0; i < read->rank; i++)
        indices |= is_window(read->axes[i]) ? by_thread(read->axes[i].coordinate) : 0;
    return indices;
}

/* A guard such as `x >= r && x < w - r` leaves a block's first threads idle, which fails the vote on a corner. But its
 * bounds, moved apart by the window's length, are those of the tile. */
static bool has_two_bounds(const Promotion *p, const SharedRead *read)
{
    bool has_lower = false;
    VEC_FOR (condition, p->guards.conditions) {
        if (!(indices_of(&read->nest, condition) & coordinates_of_windows(read)))
            continue;
        if (!side_of(&read->nest, condition))
            return false;
        has_lower |= side_of(&read->nest, condition) < 0;
    }
    return has_lower && has_separate_conditions(p, read);
}

void tiles_choose_vote(Promotion *p)
{
    VEC_FOR (staged, p->reads) {
        p->needs_two |= staged.read.skips_itself;
        if (p->guards.steps.count && coordinates_of_windows(&staged.read) && !has_two_bounds(p, &staged.read))
            p->vote = VOTE_CORNER;
        if (p->vote == VOTE_ANY && !has_separate_conditions(p, &staged.read))
            p->vote = VOTE_ALL;
    }
}

/* The condition is monotonic in its loop, so a thread that meets it at both ends meets it throughout. */
static void add_witness(Copier *c, const Term *condition)
{
    const Promotion *p = c->p;
    const Nest *nest = &c->read->nest;
    const Indices loop = indices_of(nest, condition) & ALL_LEVELS;
    bool is_one_end = true;
    const bool hardest = loop && gets_harder(nest, term_strip(condition), loop, &is_one_end);
    for (int is_last = 0; is_last < 2; is_last++) {
        if (is_one_end && is_last != hardest)
            continue;
        Instant at = {.promotion = p, .nest = nest, .is_in_test = true};
        const CountedLoop *outer = &p->counted;
        const Term *last = combined(p, outer->bound, OP_SUB, number_term(p, outer->is_inclusive ? 0 : outer->step));
        at.start =
            restated(&at, term_cast(p->subject->facts->pool, outer->counter->type, is_last ? last : outer->first));
        for (int level = 1; level < nest->depth && level < DEEPEST_NEST && is_last; level++) {
            at.iterations[level] = restated(&at, less_one(p, as_int(p, distance_of(p, &nest->loops[level]))));
            c->failed |= !at.iterations[level];
        }
        const Term *test = at.start ? named_before(p, outer->loop, restated(&at, condition)) : NULL;
        c->failed |= !test;
        VEC_PUSH(p->subject->arena, c->staged->witness, test);
    }
}

/* ---- The copy ---- */

/* The positions that this thread copies, from `first` on. With one for each thread, no loop is needed. */
static const Term *add_copy_loop(Copier *c, Local variable, const Term *first, const Term *stride, int64_t end)
{
    if (term_is_literal(stride, end) && first->kind == TERM_TILE_COLUMN)
        return first;
    const Term *named_first = named_before(c->p, c->p->counted.loop, first);
    const Term *named_stride = named_before(c->p, c->p->counted.loop, stride);
    c->failed |= !named_first || !named_stride;
    VEC_PUSH(c->p->subject->arena, c->staged->loops, (CopyLoop){variable, named_first, named_stride, end});
    return local_term(c->p, variable);
}

static const Term *add_flat_loop(Copier *c, int64_t elements)
{
    const Promotion *p = c->p;
    const Term *rank = number_term(p, 0), *threads = NULL;
    for (int i = COORDINATES; i-- > 0;) {
        if (p->grid.size[i] == 1)
            continue;
        rank = combined(p, combined(p, rank, OP_MUL, block_size(p, i)), OP_ADD, local_term(p, LOCAL_THREAD + i));
        threads = threads ? combined(p, block_size(p, i), OP_MUL, threads) : block_size(p, i);
    }
    while (rank->kind == TERM_CAST)
        rank = rank->a;
    return add_copy_loop(c, LOCAL_ELEMENT, rank, threads ? threads : number_term(p, 1), elements);
}

/* Sets a position along each axis, such that the block's threads cover the box. */
static void share_out_box(Copier *c, const Term **positions)
{
    const Promotion *p = c->p;
    const int rank = c->read->rank;
    const int64_t *extents = c->staged->extents, *size = p->grid.size;
    if (rank == 2 && size[0] > 1 && size[1] > 1 && size[2] == 1) {
        positions[0] = add_copy_loop(c, LOCAL_ROW, local_term(p, LOCAL_THREAD + 1), block_size(p, 1), extents[0]);
        positions[1] = add_copy_loop(c, LOCAL_COLUMN, local_term(p, LOCAL_THREAD), block_size(p, 0), extents[1]);
        return;
    }
    int64_t elements = 1;
    for (int i = 0; i < rank; i++)
        elements *= extents[i];
    const Term *element = add_flat_loop(c, elements);
    for (int i = 0; i < rank; i++) {
        elements /= extents[i];
        positions[i] = combined(p, element, OP_DIV, number_term(p, elements));
        if (i)
            positions[i] = combined(p, positions[i], OP_REM, number_term(p, extents[i]));
    }
}

/* A window's position is taken for that of a thread, in the iteration that reads the lowest addresses. */
static void move_along(const Copier *c, Instant *at, BoxAxis axis, const Term *position)
{
    const Promotion *p = c->p;
    const Term *last = axis.is_reversed ? restated(at, less_one(p, iterations_along(p, c->read, axis))) : NULL;
    if (axis.coordinate == NO_INDEX) {
        at->iterations[axis.level] = axis.is_reversed ? combined(p, last, OP_SUB, position) : position;
        return;
    }
    if (position->kind != TERM_TILE_COLUMN || position->value != LOCAL_THREAD + axis.coordinate)
        at->thread[axis.coordinate] = position;
    if (axis.level != NO_INDEX)
        at->iterations[axis.level] = last;
}

static void add_limit(Copier *c, const Term *position, const Term *limit, int64_t extent)
{
    int64_t value;
    if (!term_constant(limit, &value) || limit->constants || value < extent)
        VEC_PUSH(c->p->subject->arena, c->guard, combined(c->p, position, OP_LT, restated(&c->test, limit)));
}

static const Term *elements_after(const Promotion *p, const Term *address, const Term *count)
{
    if (!address)
        return NULL;
    const bool has_index = address->kind == TERM_INDEX && is_wide_integer(address->b->type);
    return term_new(p->subject->facts->pool, (Term){.kind = TERM_INDEX,
                                                    .type = address->type,
                                                    .a = has_index ? address->a : address,
                                                    .b = has_index ? combined(p, address->b, OP_ADD, count) : count});
}

static const Term *copy_box(Copier *c)
{
    const Promotion *p = c->p;
    const SharedRead *read = c->read;
    const Term *positions[MOST_AXES] = {0}, *column = NULL;
    share_out_box(c, positions);
    for (int i = 0; i < read->rank; i++) {
        const BoxAxis axis = read->axes[i];
        const Term *lanes = number_term(p, i + 1 == read->rank ? read->lanes : 1);
        const Term *threads = threads_along(p, axis), *iterations = iterations_along(p, read, axis);
        const Term *places = combined(p, axis.coordinate == NO_INDEX ? iterations : threads, OP_ADD,
                                      is_window(axis) ? less_one(p, iterations) : number_term(p, 0));
        VEC_PUSH(p->subject->arena, c->staged->target, positions[i]);
        column = positions[i];
        add_limit(c, positions[i], combined(p, places, OP_MUL, lanes), c->staged->extents[i]);
        move_along(c, &c->test, axis, combined(p, positions[i], OP_DIV, lanes));
        move_along(c, &c->source, axis, lanes->value > 1 ? number_term(p, 0) : positions[i]);
    }
    const Term *source = restated(&c->source, read->address);
    return read->lanes > 1 ? elements_after(p, source, column) : source;
}

/* True if each row of the nest starts where the one before it ends. */
static bool is_contiguous(const Promotion *p, const SharedRead *read)
{
    const Nest *nest = &read->nest;
    Sum width = sum_constant(nest->algebra, 1), stride;
    for (int i = read->rank; i-- > 0;) {
        const BoxAxis axis = read->axes[i];
        if (!stride_along(nest, read->address, by_loop(axis.level), &stride) ||
            !sum_equal(nest->algebra, stride, width))
            return false;
        if (i)
            width = sum_multiply(nest->algebra, width, polynomial_of(nest, distance_of(p, &nest->loops[axis.level])));
    }
    return !nest->algebra->failed;
}

/* Such a tile is packed, whatever the inner bounds are. */
static const Term *copy_nest(Copier *c)
{
    const Promotion *p = c->p;
    const SharedRead *read = c->read;
    const int64_t elements = c->staged->dimensions.items[0];
    const Term *element = add_flat_loop(c, elements), *width = nest_width(p, read, 0);
    VEC_PUSH(p->subject->arena, c->staged->target, element);
    add_limit(c, element,
              read->axes[0].level ? width : combined(p, iterations_along(p, read, read->axes[0]), OP_MUL, width),
              elements);
    for (int i = 0; i < read->rank; i++) {
        const Term *position = combined(p, element, OP_DIV, restated(&c->test, nest_width(p, read, i + 1)));
        if (i)
            position = combined(p, position, OP_REM, restated(&c->test, inner_count(p, read, read->axes[i])));
        c->failed |= !position;
        c->test.iterations[read->axes[i].level] = position;
    }
    if (!is_contiguous(p, read))
        return restated(&c->test, read->address);
    c->source.iterations[last_axis(read).level] = element;
    return restated(&c->source, read->address);
}

/* Of the threads whose windows hold a position, the first is the likeliest to meet an upper bound, and the last a
 * lower. */
static const Term *guard_at_position(const Copier *c, const Term *condition)
{
    const Promotion *p = c->p;
    Instant at = c->test;
    for (int i = 0; i < c->read->rank && side_of(at.nest, condition) > 0; i++) {
        const BoxAxis axis = c->read->axes[i];
        if (!is_window(axis))
            continue;
        const Term *last =
            at.thread[axis.coordinate] ? at.thread[axis.coordinate] : local_term(p, LOCAL_THREAD + axis.coordinate);
        at.thread[axis.coordinate] =
            combined(p, last, OP_SUB, restated(&c->test, less_one(p, iterations_along(p, c->read, axis))));
        if (!at.thread[axis.coordinate])
            return NULL;
    }
    return restated(&at, condition);
}

static void describe_copy(Copier *c)
{
    const Promotion *p = c->p;
    const SharedRead *read = c->read;
    Arena *arena = p->subject->arena;
    c->staged->source = named_before(p, p->counted.loop, is_block_nest(read) ? copy_nest(c) : copy_box(c));
    VEC_FOR (condition, p->guards.conditions)
        if (p->vote == VOTE_ANY && indices_of(&read->nest, condition) & coordinates_of_box(read))
            VEC_PUSH(arena, c->guard, guard_at_position(c, condition));
    VEC_FOR (condition, read->by_position)
        VEC_PUSH(arena, c->guard, restated(&c->test, condition));
    VEC_FOR (condition, c->guard) {
        const Term *named = named_before(p, p->counted.loop, condition);
        c->failed |= !named;
        VEC_PUSH(arena, c->staged->guard, named);
    }
    for (size_t i = 0; i < c->staged->target.count; i++)
        c->staged->target.items[i] = named_before(p, p->counted.loop, c->staged->target.items[i]);
    /* A class may have no default value to fill the gaps with, or run code to make one. */
    c->failed |= !c->staged->source || (c->guard.count && read->type->is_constructed);
}

/* ---- The reads ---- */

/* How far the loop's counter has moved at the site, since the strip began or since an inner loop did. */
static const Term *moved_at(const Promotion *p, const Nest *nest, int level, const ReadSite *site)
{
    const CountedLoop *counted = &nest->loops[level];
    const Term *carried = counted->counter;
    if (!stmt_contains(counted->loop, site->at) || !counter_is_current(p->subject, counted, site->at))
        return NULL;
    const Term *counter = term_new(
        p->subject->facts->pool,
        (Term){
            .kind = TERM_NAMED, .type = carried->type, .a = carried, .variable = carried->variable, .stmt = site->at});
    if (level)
        return combined(p, counter, OP_SUB, carried->a);
    const Term *start = local_term(p, LOCAL_START);
    if (counted->base)
        counter = combined(p, counter, OP_SUB, counted->base);
    return counted->step > 0 ? combined(p, counter, OP_SUB, start) : combined(p, start, OP_SUB, counter);
}

static const Term *position_at(const Promotion *p, const SharedRead *read, int index, const ReadSite *site)
{
    const BoxAxis axis = read->axes[index];
    const bool is_last = index + 1 == read->rank;
    const int64_t lanes = is_last ? read->lanes : 1, step = axis.level ? 1 : llabs(p->counted.step);
    const Term *lane = number_term(p, is_last ? site->lane : 0), *position = number_term(p, 0);
    if (axis.level != NO_INDEX && !(is_last && site->is_row))
        position = moved_at(p, &read->nest, axis.level, site);
    if (axis.coordinate == NO_INDEX && !axis.is_reversed && lanes == step)
        return combined(p, position, OP_ADD, lane);
    position = combined(p, position, OP_DIV, number_term(p, step));
    const Term *before =
        axis.coordinate == NO_INDEX ? number_term(p, 0) : local_term(p, LOCAL_THREAD + axis.coordinate);
    if (axis.is_reversed)
        before = combined(p, before, OP_ADD, less_one(p, iterations_along(p, read, axis)));
    position = combined(p, before, axis.is_reversed ? OP_SUB : OP_ADD, position);
    return combined(p, combined(p, position, OP_MUL, number_term(p, lanes)), OP_ADD, lane);
}

static void describe_site(Copier *c, const ReadSite *site)
{
    const Promotion *p = c->p;
    const SharedRead *read = c->read;
    Terms subscripts = {0};
    for (int i = 0; i < read->rank; i++) {
        const Term *position = position_at(p, read, i, site);
        if (i && is_block_nest(read))
            subscripts.items[0] = combined(
                p, combined(p, subscripts.items[0], OP_MUL, inner_count(p, read, read->axes[i])), OP_ADD, position);
        else
            VEC_PUSH(p->subject->arena, subscripts, position);
    }
    for (size_t i = 0; i < subscripts.count; i++)
        c->failed |= !(subscripts.items[i] = named_before(p, site->at, subscripts.items[i]));
    VEC_PUSH(p->subject->arena, c->staged->subscripts, subscripts);
}

/* ---- Tests ---- */

static void add_tests(const Promotion *p, const SharedRead *read, Terms *tests)
{
    Arena *arena = p->subject->arena;
    Indices fixed_loops = 0;
    for (int i = 0; i < read->rank; i++) {
        const BoxAxis axis = read->axes[i];
        if (axis.coordinate != NO_INDEX && p->grid.is_open && most_threads(p, axis.coordinate) < MAX_BLOCK_THREADS)
            VEC_PUSH(
                arena, *tests,
                combined(p, block_size(p, axis.coordinate), OP_LE, number_term(p, most_threads(p, axis.coordinate))));
        if (axis.level < 1)
            continue;
        const bool is_fixed = fixed_iterations(p, read, axis);
        fixed_loops |= is_fixed ? by_loop(axis.level) : 0;
        VEC_PUSH(arena, *tests,
                 combined(p, distance_of(p, &read->nest.loops[axis.level]), is_fixed ? OP_EQ : OP_LE,
                          number_term(p, most_iterations(p, read, axis))));
    }
    /* An inner loop with no iteration would read nothing. */
    for (int level = 1; level < read->nest.depth; level++)
        if (!(fixed_loops & by_loop(level)))
            add_distance_tests(p, &read->nest.loops[level], number_term(p, 1), tests);
    if (fills_capacity(p, read) && read->rank - !read->axes[0].level > 1)
        VEC_PUSH(arena, *tests, combined(p, nest_width(p, read, 0), OP_LE, number_term(p, p->capacity)));
}

static bool add_named_tests(const Promotion *p, const SharedRead *read, Terms *tests)
{
    const size_t known = tests->count;
    add_tests(p, read, tests);
    for (size_t i = known; i < tests->count; i++)
        if (!invariant(p, tests->items[i]))
            return false;
    return true;
}

int own_row_level(const SharedRead *read)
{
    const bool is_plain = read->lanes == 1 && !read->by_position.count && !read->by_thread.count && !read->skips_itself;
    for (int i = 0; i < read->rank && is_plain; i++)
        if (read->axes[i].level > 0 && !read->axes[i].is_reversed &&
            (indices_of_box(read) & ALL_LEVELS) == by_loop(read->axes[i].level))
            return read->axes[i].level;
    return NO_INDEX;
}

static bool describe_row(const Promotion *p, StagedRead *kept, Terms *tests)
{
    const Nest *nest = &kept->read.nest;
    const int level = own_row_level(&kept->read);
    Instant at = {.promotion = p, .nest = nest, .start = local_term(p, LOCAL_START)};
    at.iterations[level] = local_term(p, LOCAL_ELEMENT);
    Scope scope = scope_at(p->subject, p->counted.loop);
    kept->source = name_at(&scope, restated(&at, kept->read.address));
    scope.is_constant = true;
    kept->row_length = name_at(&scope, restated(&at, as_int(p, distance_of(p, &nest->loops[level]))));
    bool is_named = kept->source && kept->row_length;
    kept->subscripts = (__typeof__(kept->subscripts)){0};
    VEC_FOR (site, kept->read.sites) {
        const Term *position =
            named_before(p, site.at, site.is_row ? number_term(p, 0) : moved_at(p, nest, level, &site));
        Terms subscripts = {0};
        VEC_PUSH(p->subject->arena, subscripts, position);
        VEC_PUSH(p->subject->arena, kept->subscripts, subscripts);
        is_named &= position != NULL;
    }
    /* The array is as long as the row in any build, so only its loops are tested. */
    SharedRead loops = kept->read;
    loops.rank = 0;
    return is_named && add_named_tests(p, &loops, tests);
}

/* Only active threads make the read, so a single one may use what only they have worked out. */
bool register_describe(const Promotion *p, StagedRead *kept, Terms *tests)
{
    if (kept->read.rank)
        return describe_row(p, kept, tests);
    if (kept->read.skips_itself)
        add_distance_tests(p, &p->counted, number_term(p, llabs(p->counted.step) + 1), tests);
    kept->source = named_before(p, p->counted.loop, kept->read.address);
    return kept->source && add_named_tests(p, &kept->read, tests);
}

bool tile_describe(const Promotion *p, StagedRead *staged, Terms *tests)
{
    const Instant start = {.promotion = p, .nest = &staged->read.nest, .start = local_term(p, LOCAL_START)};
    Copier c = {.p = p, .staged = staged, .read = &staged->read, .source = start, .test = start};
    c.failed = !add_named_tests(p, c.read, tests);
    describe_copy(&c);
    VEC_FOR (condition, c.read->by_thread)
        add_witness(&c, condition);
    VEC_FOR (site, c.read->sites)
        describe_site(&c, &site);
    return !c.failed;
}
