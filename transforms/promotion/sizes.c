#include "transforms/promotion/sizes.h"

#include "transforms/promotion/terms.h"
#include "transforms/rungs/tma.h"

enum {
    LONGEST_STRIP = 64, /* a barrier costs little beside so many iterations, and nothing overlaps the first copy */
    LONGEST_NEST_STRIP = 32,
    WINDOW_ROWS = 4,
    SHORTEST_STRIP = 4,
    FEWEST_STRIPS = 3, /* the first is not overlapped */
    NEST_CAPACITY = 512,
    LONGEST_FIXED_AXIS = 512,
    STAGES = 2,
    BANK_BYTES = 128,
};

long staged_bytes(const StagedRead *staged)
{
    long bytes = staged->read.type->size;
    VEC_FOR (dimension, staged->dimensions)
        bytes *= dimension;
    return bytes;
}

long tiles_bytes(const Promotion *p)
{
    long bytes = 0;
    VEC_FOR (staged, p->reads)
        bytes += STAGES * staged_bytes(&staged);
    return bytes;
}

/* ---- Axes ---- */

int64_t fixed_iterations(const Promotion *p, const SharedRead *read, BoxAxis axis)
{
    const CountedLoop *inner = &read->nest.loops[axis.level];
    const bool has_spare_room = is_window(axis) || is_block_nest(read);
    if (has_spare_room && differs_by_instantiation(p->subject->kernel, distance_of(p, inner)->constants))
        return 0;
    return iterations_of(p, inner);
}

const Term *inner_count(const Promotion *p, const SharedRead *read, BoxAxis axis)
{
    const int64_t fixed = fixed_iterations(p, read, axis);
    return fixed ? number_term(p, fixed) : as_int(p, distance_of(p, &read->nest.loops[axis.level]));
}

const Term *nest_width(const Promotion *p, const SharedRead *read, int first_axis)
{
    const Term *width = number_term(p, 1);
    for (int i = first_axis; i < read->rank; i++)
        if (read->axes[i].level)
            width = combined(p, width, OP_MUL, inner_count(p, read, read->axes[i]));
    return width;
}

static bool slides_a_window(const SharedRead *read, const Stmt *loop)
{
    for (int i = 0; i < read->rank; i++)
        if (is_window(read->axes[i]) && read->nest.loops[read->axes[i].level].loop == loop)
            return true;
    return false;
}

/* The most iterations of an inner loop's axis, if it is constant or some window has room for only so many; else 0. */
static int64_t bounded_iterations(const Promotion *p, const SharedRead *read, BoxAxis axis)
{
    const CountedLoop *inner = &read->nest.loops[axis.level];
    const int64_t fixed = fixed_iterations(p, read, axis), here = iterations_of(p, inner);
    bool is_bounded = is_window(axis);
    VEC_FOR (other, p->reads)
        is_bounded |= slides_a_window(&other.read, inner->loop);
    return fixed || !is_bounded ? fixed : here > p->longest_window ? here : p->longest_window;
}

/* The most elements that an iteration of the outer loop adds to a nest's tile; 0 if only the kernel can tell. */
static int64_t fixed_width(const Promotion *p, const SharedRead *read)
{
    int64_t width = 1;
    for (int i = 0; i < read->rank; i++)
        if (read->axes[i].level)
            width *= bounded_iterations(p, read, read->axes[i]);
    return width;
}

bool fills_capacity(const Promotion *p, const SharedRead *read)
{
    return is_block_nest(read) && !fixed_width(p, read);
}

static bool decides_strip(const Promotion *p, const SharedRead *read)
{
    return fills_capacity(p, read) && !read->axes[0].level;
}

bool tile_can_hold(const Promotion *p, const SharedRead *read)
{
    for (int i = 0; i < read->rank; i++) {
        const BoxAxis axis = read->axes[i];
        if (axis.level < 1)
            continue;
        const int64_t fixed = fixed_iterations(p, read, axis);
        if (fixed > LONGEST_FIXED_AXIS || (!fixed && !is_window(axis) && !is_block_nest(read)))
            return false;
    }
    /* There is one strip for all. */
    VEC_FOR (other, p->reads)
        if (decides_strip(p, read) && decides_strip(p, &other.read) &&
            !term_equal(nest_width(p, read, 0), nest_width(p, &other.read, 0)))
            return false;
    return true;
}

int64_t most_iterations(const Promotion *p, const SharedRead *read, BoxAxis axis)
{
    if (axis.level < 1)
        return axis.level == NO_INDEX ? 1 : p->strip;
    const int64_t bound = bounded_iterations(p, read, axis);
    return bound ? bound : p->capacity;
}

int64_t most_threads(const Promotion *p, int coordinate)
{
    const int64_t *size = p->grid.size, bound = p->subject->kernel->max_threads;
    if (coordinate == NO_INDEX || !p->grid.is_open)
        return coordinate == NO_INDEX ? 1 : size[coordinate];
    return size[1] * size[2] > 1 ? 2 * size[coordinate] : bound ? bound : MAX_BLOCK_THREADS;
}

int tile_readers(const Promotion *p, const SharedRead *read)
{
    int64_t readers = 1;
    for (int i = 0; i < COORDINATES; i++)
        readers *= indices_of_box(read) & by_thread(i) ? 1 : p->grid.size[i];
    for (int i = 0; i < read->rank; i++) {
        const BoxAxis axis = read->axes[i];
        const int64_t iterations = most_iterations(p, read, axis);
        if (is_window(axis))
            readers *= iterations < p->grid.size[axis.coordinate] ? iterations : p->grid.size[axis.coordinate];
    }
    return (int)readers;
}

/* ---- Tiles ---- */

/* Rounds a count of elements up to whole 16-byte chunks, alike for the types that a template is likely to get. */
static int64_t whole_chunks(const SharedRead *read, int64_t count)
{
    const int64_t unit = CHUNK_BYTES / (read->type->size < WORD_BYTES ? 1 : WORD_BYTES);
    return (count + unit - 1) / unit * unit;
}

/* Where a warp holds several rows of threads, their rows of a window start in different banks. */
static int64_t pitch_of(const Promotion *p, const StagedRead *staged)
{
    const SharedRead *read = &staged->read;
    const int64_t extent = staged->extents[read->rank - 1], threads = p->grid.size[0] * read->lanes;
    const bool shares_warp = read->rank > 1 && last_axis(read).coordinate == 0 && !p->grid.is_open &&
                             read->type->size == WORD_BYTES && BANK_BYTES % (2 * threads * WORD_BYTES) == 0 &&
                             threads * WORD_BYTES >= CHUNK_BYTES;
    int64_t pitch = extent;
    while (shares_warp && is_window(last_axis(read)) && pitch % (2 * threads) != threads)
        pitch++;
    return pitch;
}

void tile_measure(const Promotion *p, StagedRead *staged)
{
    const SharedRead *read = &staged->read;
    staged->readers = tile_readers(p, read);
    staged->dimensions = (__typeof__(staged->dimensions)){0};
    if (is_block_nest(read)) {
        const int64_t width = fixed_width(p, read);
        VEC_PUSH(p->subject->arena, staged->dimensions,
                 !width ? p->capacity : whole_chunks(read, read->axes[0].level ? width : width * p->strip));
        return;
    }
    for (int i = 0; i < read->rank; i++) {
        const BoxAxis axis = read->axes[i];
        int64_t *extent = &staged->extents[i];
        *extent = most_threads(p, axis.coordinate) + most_iterations(p, read, axis) - 1;
        if (i + 1 < read->rank) {
            VEC_PUSH(p->subject->arena, staged->dimensions, *extent);
            continue;
        }
        *extent = is_window(axis) ? whole_chunks(read, *extent * read->lanes) : *extent * read->lanes;
        VEC_PUSH(p->subject->arena, staged->dimensions, pitch_of(p, staged));
    }
}

/* ---- The strip ---- */

static bool keeps_occupancy(const RewriteOptions *options, Promotion *p, long taken)
{
    for (StagedRead *staged = p->reads.items; staged != p->reads.items + p->reads.count; staged++)
        tile_measure(p, staged);
    const long bytes = taken + tiles_bytes(p);
    const int threads = (int)shape_threads(p->grid.shape);
    bool keeps = bytes <= STATIC_SHARED_LIMIT / 2;
    const Targets targets = targets_for(p->subject->arena, options, p->subject->unit->is_hip);
    VEC_FOR (target, targets)
        keeps &= target_resident_blocks(target, threads, bytes) == target_resident_blocks(target, threads, 0);
    return keeps;
}

void tiles_start_sizes(Promotion *p)
{
    p->strip = LONGEST_STRIP;
    p->capacity = NEST_CAPACITY;
    p->longest_window = p->grid.size[1] * p->grid.size[2] == 1 ? 2 * LONGEST_STRIP + 1 : LONGEST_NEST_STRIP + 1;
}

/* All instantiations of a template must come to one text. */
static int64_t planned_size(const Promotion *p, const SharedRead *read)
{
    const Kernel *kernel = p->subject->kernel;
    return differs_by_instantiation(kernel, type_constants(kernel, read->address->constants)) ? WORD_BYTES
                                                                                              : read->type->size;
}

static int longest_strip(const Promotion *p, const SharedRead *read)
{
    const Indices indices = indices_of_box(read);
    bool has_window = false;
    for (int i = 0; i < read->rank; i++)
        has_window |= is_window(read->axes[i]);
    if (indices & ALL_LEVELS & ~by_loop(0)) {
        const int64_t width = is_block_nest(read) ? fixed_width(p, read) : 0;
        return has_window ? WINDOW_ROWS : width && width <= 8 ? LONGEST_STRIP : LONGEST_NEST_STRIP;
    }
    if (!(indices & ALL_COORDINATES) || p->grid.size[1] * p->grid.size[2] == 1)
        return LONGEST_STRIP;
    return p->grid.size[0] <= 16 && p->grid.size[1] <= 16 && !has_window ? 16 : 32;
}

/* Rows or columns of threads share all its tiles. Each iteration is then so little work that only strips of a constant
 * length, which the compiler unrolls, run at full speed. */
static bool is_matrix_product(const Promotion *p)
{
    bool has_rows = false;
    VEC_FOR (staged, p->reads) {
        has_rows |= (indices_of_box(&staged.read) & ALL_COORDINATES) != 0;
        for (int i = 0; i < staged.read.rank; i++)
            if (is_window(staged.read.axes[i]))
                return false;
    }
    return has_rows;
}

/* TMA takes a tile only from some size on. Returns the strip that gives all tiles that size, unless that is too long.
 */
static int strip_for_tensors(const RewriteOptions *options, Promotion *p)
{
    int factor = 1;
    if (!targets_have(options, HAS_TMA))
        return p->strip;
    for (StagedRead *staged = p->reads.items; staged != p->reads.items + p->reads.count; staged++) {
        tile_measure(p, staged);
        const long bytes = staged_bytes(staged) / staged->read.type->size * planned_size(p, &staged->read);
        while (factor * bytes < PAYING_TENSOR_BYTES)
            factor *= 2;
    }
    return factor * p->strip <= (is_matrix_product(p) ? LONGEST_STRIP : NEST_CAPACITY) ? factor * p->strip : p->strip;
}

bool tiles_choose_sizes(const RewriteOptions *options, Promotion *p, long taken)
{
    bool has_nest = false, can_fill = true;
    /* A loop around a whole window, as over an image's channels, has a small filter. */
    VEC_FOR (staged, p->reads)
        if (staged.read.nest.depth == DEEPEST_NEST && p->grid.size[1] > 1)
            p->longest_window = LONGEST_NEST_STRIP / 2 + 1;
    VEC_FOR (staged, p->reads) {
        can_fill &= !staged.read.type->is_constructed;
        const int longest = longest_strip(p, &staged.read);
        p->strip = longest < p->strip ? longest : p->strip;
        has_nest |= (indices_of_box(&staged.read) & ALL_LEVELS & ~by_loop(0)) != 0;
        if (decides_strip(p, &staged.read))
            p->width = nest_width(p, &staged.read, 0);
    }
    if (!has_nest)
        p->strip = strip_for_tensors(options, p);
    const int64_t iterations = iterations_of(p, &p->counted);
    const int shortest = has_nest ? 1 : SHORTEST_STRIP;
    while (iterations && iterations < FEWEST_STRIPS * p->strip && p->strip > shortest)
        p->strip /= 2;
    while (!keeps_occupancy(options, p, taken)) {
        if (p->strip <= shortest)
            return false;
        p->strip /= 2;
        p->capacity = p->capacity > NEST_CAPACITY / 8 && p->strip >= WINDOW_ROWS ? p->capacity / 2 : p->capacity;
    }
    /* A short last strip would take an unsigned counter down through zero. */
    p->is_ragged = can_fill && !is_matrix_product(p) && (p->counted.step > 0 || p->counted.counter->type->is_signed) &&
                   (p->width || (p->strip > 1 && (!iterations || iterations % p->strip)));
    return true;
}
