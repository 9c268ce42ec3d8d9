#include "matchers/promotion/reuse.h"

#include "core/support/text.h"
#include "matchers/promotion/sites.h"

#include <stdlib.h>

enum { MOST_LANES = 16 };

Indices indices_of_axis(BoxAxis axis)
{
    return (axis.coordinate == NO_INDEX ? 0 : by_thread(axis.coordinate)) |
           (axis.level == NO_INDEX ? 0 : by_loop(axis.level));
}

Indices indices_of_box(const SharedRead *read)
{
    Indices indices = 0;
    for (int i = 0; i < read->rank; i++)
        indices |= indices_of_axis(read->axes[i]);
    return indices;
}

bool is_window(BoxAxis axis)
{
    return axis.coordinate != NO_INDEX && axis.level != NO_INDEX;
}

BoxAxis last_axis(const SharedRead *read)
{
    return read->axes[read->rank - 1];
}

bool is_block_nest(const SharedRead *read)
{
    const Indices indices = indices_of_box(read);
    return !(indices & ALL_COORDINATES) && indices & ~by_loop(0);
}

/* ---- Elements ---- */

/* The address of the outermost record that the address lies in; itself if it is no field's. */
static const Term *record_around(const Term *address)
{
    const Term *record = address;
    for (const Term *at = term_strip(address);; at = term_strip(at->a)) {
        const bool is_in_array = at->kind == TERM_INDEX && term_strip(at->a)->kind == TERM_DECAY;
        if (at->kind == TERM_MEMBER)
            record = at->a;
        else if (at->kind != TERM_DECAY && !is_in_array)
            return record;
    }
}

static bool reads_global(const Subject *subject, const Stmt *stmt)
{
    const StmtFacts *known = facts_of(subject->facts, stmt);
    return stmt->kind == STMT_LOAD && known->accesses.count && known->accesses.items[0]->spaces == SPACE_GLOBAL &&
           known->address->type->element == stmt->access.type && !stmt->access.is_vector_lane && !stmt->access.matrix &&
           stmt->access.alignment >= stmt->access.type->alignment;
}

/* One wide copy of a record beats several narrow ones if most of it is used, and a helper can only be given all of it.
 * But other blocks may be writing the fields that this loop does not read. */
static bool stages_whole(const Subject *subject, const Stmt *loop, const Term *record)
{
    const Type *type = record->type->element;
    if (type->holds_pointer || !type->copies_bitwise)
        return false;
    VEC_FOR (stmt, subject->kernel->statements)
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            VEC_FOR (root, access->roots)
                if (access->writes && VEC_HAS(record->roots, root))
                    return false;
    Terms fields = {0};
    int64_t bytes = 0;
    STMT_WALK (load, subject->kernel, loop) {
        const Term *address = facts_of(subject->facts, load)->address;
        if (!reads_global(subject, load) || !term_equal(record_around(address), record))
            continue;
        bool is_new = true;
        VEC_FOR (field, fields)
            is_new &= !term_equal(field, address);
        VEC_PUSH(subject->arena, fields, address);
        bytes += load->call ? type->size : is_new && !type->is_constructed ? load->access.type->size : 0;
    }
    return 2 * bytes > type->size;
}

/* Names the array after the parameter or the variable that the pointer is an offset from. */
static void name_array(const Subject *subject, SharedRead *read, const Term *pointer)
{
    for (; pointer->a && pointer->kind != TERM_LOAD; pointer = pointer->a) {
        if (pointer->kind == TERM_NAMED && !pointer->variable->call)
            read->array = pointer->variable->name;
        if (pointer->kind == TERM_EXTRACT && term_strip(pointer->a)->kind == TERM_PARAMETER) {
            read->array =
                string_format(subject->arena, "%s.%s", name_of(term_strip(pointer->a)->variable), pointer->text);
            return;
        }
        if (pointer->kind == TERM_SELECT)
            return;
    }
    if (pointer->kind == TERM_PARAMETER || pointer->kind == TERM_ADDRESS)
        read->array = pointer->variable->name;
    if (pointer->kind == TERM_PARAMETER)
        read->parameter = pointer->variable;
}

static bool match_element(const Subject *subject, const Stmt *load, SharedRead *read)
{
    const Term *address = facts_of(subject->facts, load)->address, *record = record_around(address);
    read->address = record != address && stages_whole(subject, read->nest.loops[0].loop, record) ? record : address;
    read->type = read->address->type->element;
    if (record != read->address)
        read->field = field_path(subject->arena, address, record);
    name_array(subject, read, record);
    return read->array && read->type->copies_bitwise && read->type->size && !read->type->holds_pointer;
}

/* ---- Axes ---- */

static Slide slide_of(BoxAxis window)
{
    return (Slide){by_thread(window.coordinate), by_loop(window.level), window.is_reversed};
}

/* Pairs the coordinate with one of the loops in `left`, if the address slides with it. */
static BoxAxis thread_axis(const SharedRead *read, int coordinate, Indices left)
{
    for (int level = read->nest.depth; level-- > 0;) {
        for (int is_reversed = 0; is_reversed < 2 && left & by_loop(level); is_reversed++) {
            const BoxAxis window = {coordinate, level, is_reversed};
            if (slides(&read->nest, read->address, slide_of(window)))
                return window;
        }
    }
    return (BoxAxis){coordinate, NO_INDEX, false};
}

/* In elements; 0 if it is no number. */
static int64_t stride_of_axis(const SharedRead *read, BoxAxis axis)
{
    const Term *element = read->field ? record_around(read->address) : read->address;
    if (axis.coordinate != NO_INDEX)
        return constant_stride(&read->nest, element, by_thread(axis.coordinate));
    return constant_stride(&read->nest, element, by_loop(axis.level)) * (axis.is_reversed ? -1 : 1);
}

/* Where memory does not decide, axes stand as they usually do: planes and rows of threads, loops, windows, columns. */
static int place_of_axis(const SharedRead *read, BoxAxis axis)
{
    const int64_t stride = is_block_nest(read) ? 0 : llabs(stride_of_axis(read, axis));
    if (stride && stride <= MOST_LANES)
        return 100 - (int)stride;
    if (axis.coordinate == NO_INDEX)
        return axis.level;
    return axis.coordinate && !is_window(axis) ? -axis.coordinate : 10 - axis.coordinate;
}

static bool match_axes(SharedRead *read)
{
    Indices left = indices_of(&read->nest, read->address);
    if (!changes_in_nest(&read->nest, read->address))
        return true;
    if (left & BY_OTHER)
        return false;
    for (int index = 0; left; index++) {
        if (!(left >> index & 1))
            continue;
        if (read->rank == MOST_AXES)
            return false;
        read->axes[read->rank] =
            index < COORDINATES ? thread_axis(read, index, left) : (BoxAxis){NO_INDEX, index - COORDINATES, false};
        left &= ~indices_of_axis(read->axes[read->rank++]);
    }
    for (int i = 1; i < read->rank; i++) {
        for (int j = i; j && place_of_axis(read, read->axes[j - 1]) > place_of_axis(read, read->axes[j]); j--) {
            const BoxAxis moved = read->axes[j];
            read->axes[j] = read->axes[j - 1];
            read->axes[j - 1] = moved;
        }
    }
    /* A wide copy needs rising addresses. */
    BoxAxis *last = &read->axes[read->rank - 1];
    if (last->coordinate == NO_INDEX && !is_block_nest(read))
        last->is_reversed = stride_of_axis(read, *last) < 0;
    return true;
}

/* ---- Conditions ---- */

static void add_conditions(const Nest *nest, const PathCondition *path, Terms *conditions)
{
    const Facts *facts = nest->subject->facts;
    if (!path || path == facts_of(facts, nest->loops[0].loop->body)->path)
        return;
    add_conditions(nest, path->outer, conditions);
    if (!path->origin || nest_level(nest, path->origin) < 0)
        term_conjuncts(facts->pool, path->condition, conditions);
}

/* Those that the load runs under within the nest, outermost first, less the loops' own tests. */
static Terms conditions_of(const Nest *nest, const Stmt *load)
{
    Terms conditions = {0};
    add_conditions(nest, facts_of(nest->subject->facts, load)->path, &conditions);
    return conditions;
}

static bool is_by_position(const SharedRead *read, const Term *condition)
{
    bool follows = !(indices_of(&read->nest, condition) & ~indices_of_box(read));
    for (int i = 0; i < read->rank; i++)
        follows = follows && (!is_window(read->axes[i]) || slides(&read->nest, condition, slide_of(read->axes[i])));
    return follows;
}

/* True for a test that no loop changes, and for the bounds test of some other read's window. In most blocks, some
 * thread passes either in all iterations. */
static bool is_by_thread(const SharedRead *read, const Term *condition)
{
    const Nest *nest = &read->nest;
    const Indices indices = indices_of(nest, condition), threads = indices & ALL_COORDINATES,
                  loops = indices & ALL_LEVELS;
    if (indices & BY_OTHER || !threads || threads & indices_of_box(read))
        return false;
    if (!loops)
        return true;
    return !(threads & (threads - 1)) && !(loops & (loops - 1)) && llabs(nest->loops[0].step) == 1 &&
           is_linear_test(nest, condition, indices) &&
           (slides(nest, condition, (Slide){threads, loops, false}) ||
            slides(nest, condition, (Slide){threads, loops, true}));
}

/* True for a condition such as `k != i`, which at most one thread fails. */
static bool excludes_one_thread(const SharedRead *read, const Term *condition)
{
    const int64_t *size = read->nest.grid->size;
    condition = term_strip(condition);
    return size[1] * size[2] == 1 && !(indices_of_box(read) & ALL_COORDINATES) && condition->kind == TERM_BINARY &&
           condition->op == OP_NE && is_wide_integer(condition->a->type) &&
           condition->a->varies != condition->b->varies &&
           constant_stride(&read->nest, condition->a->varies ? condition->a : condition->b, by_thread(0)) == 1;
}

/* The same condition, which fails in at most one iteration. */
static bool excludes_one_iteration(const Nest *nest, const Term *condition)
{
    condition = term_strip(condition);
    if (condition->kind != TERM_BINARY || condition->op != OP_NE)
        return false;
    const bool is_left = changes_in_nest(nest, condition->a);
    return without_wide_casts(is_left ? condition->a : condition->b) == nest->loops[0].counter &&
           !changes_in_nest(nest, is_left ? condition->b : condition->a);
}

static bool match_conditions(SharedRead *read, const Stmt *load)
{
    Arena *arena = read->nest.subject->arena;
    const Terms conditions = conditions_of(&read->nest, load);
    if (!read->rank) {
        read->skips_itself = conditions.count == 1 && excludes_one_iteration(&read->nest, conditions.items[0]);
        return !conditions.count || read->skips_itself;
    }
    VEC_FOR (condition, conditions) {
        if (is_by_position(read, condition))
            VEC_PUSH(arena, read->by_position, condition);
        else if (!read->skips_itself && excludes_one_thread(read, condition))
            read->skips_itself = true;
        else if (is_by_thread(read, condition))
            VEC_PUSH(arena, read->by_thread, condition);
        else
            return false;
    }
    return !read->skips_itself || !read->by_thread.count;
}

static bool includes(Terms all, Terms wanted)
{
    VEC_FOR (term, wanted) {
        bool is_found = false;
        VEC_FOR (other, all)
            is_found |= term_equal(term, other);
        if (!is_found)
            return false;
    }
    return true;
}

/* ---- Reads ---- */

/* Adds the load to a box that is sure to hold what it reads. A box has gaps only where `by_position` fails. */
static bool join_box(SharedReads reads, const Stmt *load, const Term *address)
{
    for (SharedRead *read = reads.items; read != reads.items + reads.count; read++) {
        if (!term_equal(read->address, address) || !includes(conditions_of(&read->nest, load), read->by_position))
            continue;
        VEC_PUSH(read->nest.subject->arena, read->loads, (BoxLoad){load, address, 0});
        return true;
    }
    return false;
}

/* The sum's value in this parse, if it has nothing but numbers and named constants; else 0. Adds those to `named`. */
static int64_t value_in_build(const Nest *nest, Sum sum, Terms *named)
{
    int64_t total = 0, value;
    VEC_FOR (product, sum) {
        if (product.atoms.count > 1 || llabs(product.scale) > MOST_LANES)
            return 0;
        const Term *atom = product.atoms.count ? product.atoms.items[0] : NULL;
        if (atom && (!term_constant(atom, &value) || llabs(value) > MOST_LANES ||
                     differs_by_instantiation(nest->subject->kernel, atom->constants)))
            return 0;
        if (atom)
            VEC_PUSH(nest->subject->arena, *named, atom);
        total += product.scale * (atom ? value : 1);
    }
    return nest->algebra->failed ? 0 : total;
}

/* How many elements `other` lies after `read`, if they differ in nothing else; otherwise 0. */
static int64_t distance_between(const SharedRead *read, const SharedRead *other, Terms *named)
{
    const Nest *nest = &read->nest;
    if (other->type != read->type || other->field || other->lanes != 1 || other->rank != read->rank ||
        other->nest.loops[other->nest.depth - 1].loop != nest->loops[nest->depth - 1].loop ||
        !includes(other->by_position, read->by_position) || !includes(read->by_position, other->by_position) ||
        !includes(read->by_thread, other->by_thread) || other->skips_itself != read->skips_itself)
        return 0;
    const Sum difference =
        sum_add(nest->algebra, polynomial_of(nest, other->address), -1, polynomial_of(nest, read->address));
    return value_in_build(nest, difference, named);
}

/* Where reads such as p[3 * k + 1] and p[3 * k + 2] fill the gaps of this one, makes them its lanes. */
static void gather_lanes(SharedReads reads, SharedRead *read)
{
    const BoxAxis last = last_axis(read);
    Terms named = {0};
    Sum along;
    if (!stride_along(&read->nest, read->address,
                      last.coordinate == NO_INDEX ? by_loop(last.level) : by_thread(last.coordinate), &along))
        return;
    const int64_t stride = value_in_build(&read->nest, along, &named) * (last.is_reversed && !is_window(last) ? -1 : 1);
    SharedRead *lanes[MOST_LANES] = {0};
    if (stride < 2 || stride > MOST_LANES || read->field || is_block_nest(read))
        return;
    for (SharedRead *other = reads.items; other != reads.items + reads.count; other++) {
        const int64_t distance = other->loads.count ? distance_between(read, other, &named) : 0;
        if (distance > 0 && distance < stride)
            lanes[distance] = other;
    }
    for (int lane = 1; lane < stride; lane++)
        if (!lanes[lane])
            return;
    read->lanes = (int)stride;
    VEC_FOR (constant, named)
        assume_value(read->nest.subject, read->nest.grid, constant);
    for (int lane = 1; lane < stride; lane++) {
        VEC_FOR (load, lanes[lane]->loads)
            VEC_PUSH(read->nest.subject->arena, read->loads, (BoxLoad){load.load, load.address, lane});
        lanes[lane]->loads.count = 0;
    }
}

SharedReads match_shared_reads(const Subject *subject, const CountedLoop *counted, ThreadGrid *grid)
{
    Algebra *algebra = ARENA_NEW(subject->arena, Algebra);
    algebra->arena = subject->arena;
    SharedReads reads = {0}, served = {0};
    VEC(BoxLoad) unmatched = {0};
    STMT_WALK (load, subject->kernel, counted->loop->body) {
        SharedRead read = {.nest = {subject, grid, algebra, {*counted}, 1}, .lanes = 1};
        if (!reads_global(subject, load) || !match_element(subject, load, &read) || join_box(reads, load, read.address))
            continue;
        VEC_PUSH(subject->arena, read.loads, (BoxLoad){load, read.address, 0});
        if (nest_extend(&read.nest, load) && match_axes(&read) && match_conditions(&read, load))
            VEC_PUSH(subject->arena, reads, read);
        else
            VEC_PUSH(subject->arena, unmatched, read.loads.items[0]);
    }
    VEC_FOR (load, unmatched)
        join_box(reads, load.load, load.address);
    for (SharedRead *read = reads.items; read != reads.items + reads.count; read++)
        if (read->loads.count && read->rank)
            gather_lanes(reads, read);
    match_sites(subject, counted->loop, reads);
    VEC_FOR (read, reads)
        if (read.sites.count)
            VEC_PUSH(subject->arena, served, read);
    return served;
}
