#include "analysis/values/launches.h"

#include "core/target/target.h"

#include <string.h>

enum { MAX_GUESSES = 4 };

bool shape_equal(Shape a, Shape b)
{
    return memcmp(a.size, b.size, sizeof a.size) == 0;
}

bool function_is_private(const Unit *unit, const Function *function)
{
    /* Each unit that includes a header has its own copy of a static function, but they share one text. */
    return (function->has_internal_linkage || function->is_inline) && !unit->is_included &&
           source_file_same(function->span.file, unit->main_file);
}

static Shape launch_shape(const Launch *launch)
{
    return (Shape){{launch->block[0], launch->block[1], launch->block[2]}};
}

static void guess(Arena *arena, Launches *launches, Shape shape)
{
    if (shape.size[0] < 1 || shape.size[1] < 1 || shape.size[2] < 1 || shape_threads(shape) > MAX_BLOCK_THREADS)
        return;
    VEC_FOR (known, launches->guesses)
        if (shape_equal(known, shape))
            return;
    if (launches->guesses.count < MAX_GUESSES)
        VEC_PUSH(arena, launches->guesses, shape);
}

static Shape flat_shape(const Facts *facts)
{
    Shape flat = {{1, 1, 1}};
    VEC_FOR (term, facts->pool->terms)
        if (term->kind == TERM_BUILTIN && term->builtin <= BUILTIN_THREAD_Z)
            flat.size[term->builtin] = 0;
    return flat;
}

/* A kernel that compares a block dimension with a constant, as in an assertion, expects that size. */
static void guess_from_comparisons(Arena *arena, const Facts *facts, Launches *launches)
{
    Shape shape = launches->flat;
    VEC_FOR (term, facts->pool->terms) {
        if (term->kind != TERM_BINARY || (term->op != OP_EQ && term->op != OP_NE))
            continue;
        for (int side = 0; side < 2; side++) {
            const Term *size = term_strip(side ? term->a : term->b);
            int64_t value;
            if (size->kind == TERM_BUILTIN && size->builtin >= BUILTIN_BLOCK_DIM_X &&
                size->builtin <= BUILTIN_BLOCK_DIM_Z && term_constant(side ? term->b : term->a, &value))
                shape.size[size->builtin - BUILTIN_BLOCK_DIM_X] = value;
        }
    }
    guess(arena, launches, shape);
}

static const Term *uncast(const Term *term)
{
    while (term->kind == TERM_NAMED || term->kind == TERM_CAST)
        term = term->a;
    return term;
}

static void take_stride(const Term *index, const Term *counter, Shape *shape)
{
    if (counter->kind == TERM_CARRIED && counter->step && index->kind == TERM_BUILTIN &&
        index->builtin <= BUILTIN_THREAD_Z && !shape->size[index->builtin])
        term_constant(counter->step, &shape->size[index->builtin]);
}

/* A counter that starts at a thread index steps by the block's size. So does one that is added to it, unless it
 * counts in ones. */
static Shape shape_from_strides(const Facts *facts, Shape shape)
{
    VEC_FOR (term, facts->pool->terms)
        if (term->kind == TERM_CARRIED)
            take_stride(uncast(term->a), term, &shape);
    VEC_FOR (term, facts->pool->terms) {
        for (int side = 0; side < 2 && term->kind == TERM_BINARY && term->op == OP_ADD; side++) {
            const Term *counter = uncast(side ? term->a : term->b);
            if (counter->step && !term_is_literal(uncast(counter->step), 1))
                take_stride(uncast(side ? term->b : term->a), counter, &shape);
        }
    }
    return shape;
}

/* Completes what the launches say in part. */
static void guess_from_strides(Arena *arena, const Facts *facts, Launches *launches)
{
    VEC_FOR (launch, facts->kernel->launches) {
        Shape shape = launch_shape(&launch);
        for (int d = 0; d < 3; d++)
            shape.size[d] = shape.size[d] ? shape.size[d] : launches->flat.size[d];
        guess(arena, launches, shape_from_strides(facts, shape));
    }
    guess(arena, launches, shape_from_strides(facts, launches->flat));
}

/* The width of a halo: the constant that is added to a thread index. 0 if none is. */
static int64_t halo_of(const Facts *facts, Builtin axis)
{
    int64_t width = 0;
    VEC_FOR (term, facts->pool->terms)
        if (!width && term->kind == TERM_BINARY && term->op == OP_ADD && uncast(term->a)->kind == TERM_BUILTIN &&
            uncast(term->a)->builtin == axis)
            term_constant(term->b, &width);
    return width;
}

static void guess_from_bound(Arena *arena, const Kernel *kernel, Launches *launches)
{
    int64_t side = 1;
    while (side * side < kernel->max_threads)
        side++;
    if (launches->flat.size[1] == 1)
        guess(arena, launches, (Shape){{kernel->max_threads, 1, 1}});
    else if (side * side == kernel->max_threads)
        guess(arena, launches, (Shape){{side, side, 1}});
}

/* `if (threadIdx.x < count)` says that the block is wider than that. */
static bool keeps_threads_below(const Facts *facts, int64_t count)
{
    VEC_FOR (term, facts->pool->terms) {
        int64_t bound;
        if (term->kind == TERM_BINARY && term->op == OP_LT && uncast(term->a)->kind == TERM_BUILTIN &&
            uncast(term->a)->builtin == BUILTIN_THREAD_X && term_constant(term->b, &bound) && bound == count)
            return true;
    }
    return false;
}

/* Most tiles have one element for each thread, and some a halo around those. */
static void guess_from_tiles(Arena *arena, const Facts *facts, Launches *launches)
{
    enum { FEWEST_THREADS = 16 };
    const int64_t row_stride = shape_from_strides(facts, launches->flat).size[1];
    VEC_FOR (variable, facts->kernel->variables) {
        const Type *type = variable->type;
        if (variable->storage != STORAGE_SHARED || type->kind != TYPE_ARRAY || !type->element->size)
            continue;
        const Type *row = type->element, *element = row;
        while (element->kind == TYPE_ARRAY)
            element = element->element;
        const int64_t rows = type->size / row->size, columns = row->size / element->size;
        if (rows * columns < FEWEST_THREADS || keeps_threads_below(facts, rows * columns))
            continue;
        if (launches->flat.size[1] == 1) {
            guess(arena, launches, (Shape){{rows * columns, 1, 1}});
        } else if (columns > 1) { /* an odd pitch is padding */
            guess(arena, launches, (Shape){{columns & ~(int64_t)1, row_stride < rows ? row_stride : 0, 1}});
            guess(arena, launches, (Shape){{columns & ~(int64_t)1, rows, 1}});
            guess(arena, launches,
                  (Shape){{columns - 2 * halo_of(facts, BUILTIN_THREAD_X), rows - 2 * halo_of(facts, BUILTIN_THREAD_Y),
                           1}});
        }
    }
}

/* How many times the axis's thread index counts in a sum; 0 if it is no summand. */
static int64_t thread_weight(const Term *term, Builtin axis)
{
    int64_t factor = 0;
    term = uncast(term);
    if (term->kind != TERM_BINARY)
        return term->kind == TERM_BUILTIN && term->builtin == axis;
    if (term->op == OP_ADD)
        return thread_weight(term->a, axis) + thread_weight(term->b, axis);
    if (term->op != OP_MUL || !(term_constant(term->a, &factor) || term_constant(term->b, &factor)) ||
        factor > MAX_BLOCK_THREADS || factor < 1)
        return 0;
    const int64_t inner = thread_weight(term->a, axis) + thread_weight(term->b, axis);
    return inner <= MAX_BLOCK_THREADS ? inner * factor : 0;
}

/* The constant by which a summand multiplies the axis's block index; 0 if none does. */
static int64_t block_weight(const Term *term, Builtin axis)
{
    int64_t factor = 0;
    term = uncast(term);
    if (term->kind == TERM_BINARY && term->op == OP_ADD)
        return block_weight(term->a, axis) ? block_weight(term->a, axis) : block_weight(term->b, axis);
    for (int side = 0; side < 2 && term->kind == TERM_BINARY && term->op == OP_MUL; side++) {
        const Term *index = uncast(side ? term->a : term->b);
        if (index->kind == TERM_BUILTIN && index->builtin == axis + BUILTIN_BLOCK_X)
            term_constant(side ? term->b : term->a, &factor);
    }
    return factor;
}

/* In `blockIdx.x * 512 + threadIdx.x` a block is at most 512 wide, and with `s[threadIdx.x + 256]` at most 256. */
static void guess_from_indices(Arena *arena, const Facts *facts, Launches *launches)
{
    enum { SMALLEST_STRIDE = 32 };
    Shape shape = launches->flat;
    VEC_FOR (term, facts->pool->terms)
        for (Builtin axis = BUILTIN_THREAD_X; axis <= BUILTIN_THREAD_Z && term->kind == TERM_BINARY; axis++)
            if (!shape.size[axis] && term->op == OP_ADD && thread_weight(term, axis))
                shape.size[axis] = block_weight(term, axis) / thread_weight(term, axis);
    VEC_FOR (stmt, facts->kernel->statements) {
        const Term *address = stmt->kind == STMT_STORE ? facts_of(facts, stmt)->address : NULL;
        if (!address || address->kind != TERM_INDEX || address->roots.count != 1 ||
            !variable_is_shared(address->roots.items[0]))
            continue;
        const Term *index = uncast(address->b);
        int64_t offset = 0;
        if (index->kind == TERM_BINARY && index->op == OP_ADD && thread_weight(index, BUILTIN_THREAD_X) == 1 &&
            (term_constant(index->a, &offset) || term_constant(index->b, &offset)) && offset >= SMALLEST_STRIDE &&
            (!shape.size[0] || offset < shape.size[0]))
            shape.size[0] = offset;
    }
    guess(arena, launches, shape);
}

Launches launches_of_kernel(Arena *arena, const Facts *facts, Shape requested)
{
    const Kernel *kernel = facts->kernel;
    Launches launches = {.flat = flat_shape(facts)};
    guess(arena, &launches, requested);
    launches.dynamic_bytes = kernel->launches.count ? 0 : -1;
    VEC_FOR (launch, kernel->launches) {
        guess(arena, &launches, launch_shape(&launch));
        launches.block_constants |= launch.block_constants;
        for (int d = 0; d < 3 && !shape_is_known(launch_shape(&launch)); d++)
            launches.partial.size[d] = launch.block[d] > 0 ? launch.block[d] : launches.flat.size[d];
        if (launches.dynamic_bytes >= 0 && (launch.shared_bytes < 0 || launch.shared_bytes > launches.dynamic_bytes))
            launches.dynamic_bytes = launch.shared_bytes;
    }
    if (!launches.guesses.count)
        guess_from_comparisons(arena, facts, &launches);
    if (!launches.guesses.count)
        guess_from_strides(arena, facts, &launches);
    if (launches.guesses.count)
        return launches;
    if (launches.flat.size[1] != 1)
        guess_from_tiles(arena, facts, &launches);
    if (!launches.guesses.count)
        guess_from_bound(arena, kernel, &launches);
    if (!launches.guesses.count)
        guess_from_tiles(arena, facts, &launches);
    guess_from_indices(arena, facts, &launches);
    return launches;
}

int64_t static_shared_bytes(const Kernel *kernel, ConstantSet *constants)
{
    enum { PADDING = 16 }; /* the compiler may order the variables in any way */
    int64_t bytes = kernel->library_shared_bytes;
    VEC_FOR (variable, kernel->variables) {
        if (variable->storage != STORAGE_SHARED)
            continue;
        const int64_t unit = variable->alignment > PADDING ? variable->alignment : PADDING;
        bytes += (variable->type->size + unit - 1) / unit * unit;
        *constants |= variable->constants;
    }
    /* A branch that `if constexpr` discards here could declare more. */
    VEC_FOR (stmt, kernel->statements)
        if (stmt->opaque && stmt->opaque->may_add_shared && is_testable_branch(stmt->parent))
            *constants |= stmt->parent->condition->constants;
    return bytes;
}
