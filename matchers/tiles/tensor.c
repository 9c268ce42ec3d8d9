#include "matchers/tiles/tensor.h"

#include "matchers/tiles/gaps.h"
#include "matchers/tiles/restate.h"

#include <stdlib.h>

enum { WIDEST_UNIT = 8 };

typedef struct {
    Algebra *algebra;
    Tensor *tensor;
    Sum inside[MAX_RANK]; /* the tile's own coordinate along each axis; empty if its box is 1 */
    Sum rest;             /* of the byte offset, not yet explained */
} Decomposer;

/* ---- The box ---- */

static int64_t size_along(const Tile *tile, const Term *atom)
{
    int64_t rows_in_plane = 0;
    if (atom->kind != TERM_BINARY)
        return atom->kind == TERM_TILE_ROW ? tile->rows : tile->columns;
    if (atom->a->kind != TERM_TILE_ROW || !term_constant(atom->b, &rows_in_plane) || tile->axes.count != 2 ||
        rows_in_plane != tile->axes.steps[1])
        return 0;
    return atom->op == OP_REM ? rows_in_plane : atom->op == OP_DIV ? tile->rows / rows_in_plane : 0;
}

/* Columns, then rows or rows within a plane, then planes. */
static int depth_of(const Term *atom)
{
    return atom->kind == TERM_TILE_COLUMN ? 0 : atom->kind == TERM_BINARY && atom->op == OP_DIV ? 2 : 1;
}

static bool find_box(Decomposer *d, const Tile *tile)
{
    Algebra *algebra = d->algebra;
    int64_t volume = 1;
    for (int depth = 0; depth < 3; depth++) {
        const Sum inside = sum_part(algebra, d->rest, ATOM_IN_TILE);
        VEC_FOR (product, inside) {
            const Sum variable = product_variable(algebra, product);
            if (variable.items[0].atoms.count != 1 || depth_of(VEC_LAST(product.atoms)) != depth)
                continue;
            Axis *axis = &d->tensor->axes[d->tensor->rank];
            *axis = (Axis){.size = size_along(tile, VEC_LAST(product.atoms)),
                           .stride = sum_coefficient(algebra, d->rest, variable)};
            d->inside[d->tensor->rank++] = variable;
            d->rest = sum_add(algebra, d->rest, -1, sum_multiply(algebra, variable, axis->stride));
            volume *= axis->size;
            break;
        }
    }
    return volume == tile->rows * tile->columns && !sum_part(algebra, d->rest, ATOM_IN_TILE).count;
}

/* ---- Guards ---- */

/* True for sums and products of built-in indices, counters from zero and positive constants. */
static bool is_natural(const Term *term)
{
    int64_t value;
    term = term_strip(term);
    if (term_constant(term, &value))
        return value >= 0 && value <= INT32_MAX;
    if (term->kind == TERM_CARRIED)
        return term->step && is_natural(term->a) && is_natural(term->step);
    if (term->kind == TERM_BINARY)
        return (term->op == OP_ADD || term->op == OP_MUL) && is_natural(term->a) && is_natural(term->b);
    return term->kind == TERM_BUILTIN || term->kind == TERM_TILE_ROW || term->kind == TERM_TILE_COLUMN ||
           (term->kind == TERM_CAST && term->type->size >= 4 && is_natural(term->a));
}

/* True if an unsigned part may wrap through zero inside the tile and is then widened, which no sum can describe. */
static bool widens_wrapped(const Term *term)
{
    if (!term || atom_kind(term) != ATOM_IN_TILE)
        return false;
    return (widens_unsigned(term) && !is_natural(term->a)) || widens_wrapped(term->a) || widens_wrapped(term->b);
}

/* lower < upper */
typedef struct {
    Sum lower, upper;
    bool is_signed;
} Inequality;

static bool inequality_of(Algebra *algebra, const Term *condition, Inequality *inequality)
{
    condition = term_strip(condition);
    if (condition->kind != TERM_BINARY || condition->op < OP_LT || condition->op > OP_GE)
        return false;
    const bool is_reversed = condition->op >= OP_GT;
    const bool allows_equal = condition->op == OP_LE || condition->op == OP_GE;
    const Term *lower = is_reversed ? condition->b : condition->a, *upper = is_reversed ? condition->a : condition->b;
    /* Widened as a whole, the lower side compares as it would have unwidened. */
    const bool is_widened = widens_unsigned(lower) && widens_wrapped(lower);
    if (widens_wrapped(is_widened ? lower->a : lower) || widens_wrapped(upper))
        return false;
    *inequality = (Inequality){sum_of(algebra, lower),
                               sum_add(algebra, sum_of(algebra, upper), allows_equal, sum_constant(algebra, 1)),
                               lower->type->is_signed && !is_widened};
    return !algebra->failed;
}

/* The axis whose own coordinate the sum holds once, with nothing else of the tile. -1 if there is none. */
static int axis_within(const Decomposer *d, Sum sum)
{
    const Sum inside = sum_part(d->algebra, sum, ATOM_IN_TILE);
    for (int i = 0; i < d->tensor->rank; i++)
        if (d->inside[i].count && sum_equal(d->algebra, inside, d->inside[i]))
            return i;
    return -1;
}

/* inside + start >= 0 */
static bool take_lower_bound(Decomposer *d, Inequality inequality)
{
    Algebra *algebra = d->algebra;
    const Sum gap =
        sum_add(algebra, sum_add(algebra, inequality.upper, -1, inequality.lower), -1, sum_constant(algebra, 1));
    const int i = axis_within(d, gap);
    if (i < 0 || !inequality.is_signed || d->tensor->axes[i].clips_below)
        return false;
    d->tensor->axes[i].clips_below = true;
    d->tensor->axes[i].start = sum_add(algebra, gap, -1, d->inside[i]);
    return true;
}

/* inside + start < extent */
static bool take_upper_bound(Decomposer *d, Inequality inequality)
{
    Algebra *algebra = d->algebra;
    const int i = axis_within(d, inequality.lower);
    if (i < 0 || d->tensor->axes[i].is_bounded)
        return false;
    Axis *axis = &d->tensor->axes[i];
    const Sum moving = sum_part(algebra, inequality.upper, ATOM_MOVING),
              own = sum_add(algebra, inequality.lower, -1, d->inside[i]);
    /* An unsigned comparison fails for a negative left side, and is not the same with its terms moved. */
    if (!inequality.is_signed && (moving.count || (axis->clips_below && !sum_equal(algebra, own, axis->start))))
        return false;
    if (!axis->clips_below)
        axis->start = sum_add(algebra, own, -1, moving);
    axis->clips_below |= !inequality.is_signed;
    axis->is_bounded = true;
    axis->extent = sum_add(algebra, sum_add(algebra, inequality.upper, -1, own), 1, axis->start);
    return sum_equal(algebra, axis->extent, sum_part(algebra, axis->extent, ATOM_HOST));
}

/* A guard on a whole tile, such as a batch index, bounds an axis with a box of 1. */
static bool take_outer_bound(Decomposer *d, Inequality inequality)
{
    for (int i = 0; i < d->tensor->rank; i++) {
        Axis *axis = &d->tensor->axes[i];
        if (axis->size == 1 && !axis->is_bounded && sum_equal(d->algebra, axis->start, inequality.lower) &&
            sum_equal(d->algebra, inequality.upper, sum_part(d->algebra, inequality.upper, ATOM_HOST))) {
            axis->is_bounded = true;
            axis->extent = inequality.upper;
            return true;
        }
    }
    return false;
}

typedef enum { LOWER_BOUND, UPPER_BOUND, OUTER_BOUND } BoundKind;

static bool take_bounds(Decomposer *d, const Tile *tile, BoundKind wanted)
{
    VEC_FOR (condition, tile->guard) {
        Inequality inequality;
        if (!inequality_of(d->algebra, condition, &inequality))
            return false;
        const BoundKind kind = sum_part(d->algebra, inequality.upper, ATOM_IN_TILE).count   ? LOWER_BOUND
                               : sum_part(d->algebra, inequality.lower, ATOM_IN_TILE).count ? UPPER_BOUND
                                                                                            : OUTER_BOUND;
        if (kind == wanted && !(kind == LOWER_BOUND   ? take_lower_bound
                                : kind == UPPER_BOUND ? take_upper_bound
                                                      : take_outer_bound)(d, inequality))
            return false;
    }
    return true;
}

/* ---- The rest of the address ---- */

static bool is_pinned(const Axis *axis)
{
    return axis->is_bounded || axis->clips_below;
}

/* Adds variable * coefficient bytes to the outermost free axis whose stride divides them. */
static bool absorb(Decomposer *d, Sum variable, Sum coefficient)
{
    for (int i = d->tensor->rank; i-- > 0;) {
        Axis *axis = &d->tensor->axes[i];
        Sum quotient;
        int64_t number;
        /* A run-time stride is no distance along a row. */
        if (is_pinned(axis) || !sum_divide(d->algebra, coefficient, axis->stride, &quotient) ||
            (i == 0 && !sum_is_constant(quotient, &number)))
            continue;
        axis->start = sum_add(d->algebra, axis->start, 1, sum_multiply(d->algebra, variable, quotient));
        return true;
    }
    return false;
}

static size_t degree_of(Sum sum)
{
    size_t degree = 0;
    VEC_FOR (product, sum)
        degree = product.atoms.count > degree ? product.atoms.count : degree;
    return degree;
}

/* Strides must grow outwards, so a new axis goes before any whose stride is a multiple of its own. */
static bool add_axis(Decomposer *d, Sum variable, Sum coefficient)
{
    Tensor *tensor = d->tensor;
    if (tensor->rank == MAX_RANK)
        return false;
    int place = tensor->rank++;
    for (Sum quotient; place > 1 && sum_divide(d->algebra, tensor->axes[place - 1].stride, coefficient, &quotient) &&
                       !sum_equal(d->algebra, tensor->axes[place - 1].stride, coefficient);
         place--) {
        tensor->axes[place] = tensor->axes[place - 1];
        d->inside[place] = d->inside[place - 1];
    }
    tensor->axes[place] = (Axis){.size = 1, .stride = coefficient, .start = variable};
    d->inside[place] = (Sum){0};
    return true;
}

static bool share_out_rest(Decomposer *d)
{
    Algebra *algebra = d->algebra;
    for (int i = 0; i < d->tensor->rank; i++)
        d->rest =
            sum_add(algebra, d->rest, -1, sum_multiply(algebra, d->tensor->axes[i].start, d->tensor->axes[i].stride));
    for (Sum moving; (moving = sum_part(algebra, d->rest, ATOM_MOVING)).count && !algebra->failed;) {
        /* The smallest strides first, so that larger ones can be multiples of them. Where nothing
         * tells them apart, addresses are usually written from the outermost in. */
        Sum variable = {0}, coefficient = {0};
        VEC_FOR (product, moving) {
            const Sum its_variable = product_variable(algebra, product),
                      its_coefficient = sum_coefficient(algebra, moving, its_variable);
            if (!variable.count || degree_of(its_coefficient) <= degree_of(coefficient)) {
                variable = its_variable;
                coefficient = its_coefficient;
            }
        }
        if (!absorb(d, variable, coefficient) && !add_axis(d, variable, coefficient))
            return false;
        d->rest = sum_add(algebra, d->rest, -1, sum_multiply(algebra, variable, coefficient));
    }
    d->tensor->offset = d->rest;
    return true;
}

/* ---- The hardware's limits ---- */

/* There is no 16-byte element type, so such an element is two of 8 bytes. */
static void halve_elements(Algebra *algebra, Axis *inner)
{
    inner->size *= 2;
    inner->stride = sum_constant(algebra, WIDEST_UNIT);
    inner->start = sum_add(algebra, (Sum){0}, 2, inner->start);
    inner->extent = sum_add(algebra, (Sum){0}, 2, inner->extent);
}

/* A tile wider than a box is cut into rows of boxes, and a taller one into bands. */
static bool choose_boxes(Tensor *tensor, int64_t unit, const Tile *tile)
{
    Axis *axes = tensor->axes;
    int64_t volume = unit;
    for (int i = 0; i < tensor->rank; i++) {
        axes[i].box = i == 1 && axes[0].box < axes[0].size ? 1 : axes[i].size;
        while (axes[i].box > 1 && (axes[i].box > MAX_BOX || axes[i].size % axes[i].box ||
                                   (axes[i].box < axes[i].size && axes[i].box * volume % TENSOR_ALIGNMENT)))
            axes[i].box--;
        volume *= axes[i].box;
    }
    const bool is_cut = volume < tile->rows * tile->columns * tile->copy->store->access.type->size;
    return !is_cut || (volume % TENSOR_ALIGNMENT == 0 && (tile->rows == 1 || axes[1].size == tile->rows));
}

static bool is_zero(const Term *fill)
{
    for (fill = term_strip(fill); fill->kind == TERM_CAST;)
        fill = term_strip(fill->a);
    return (fill->kind == TERM_INTEGER || fill->kind == TERM_LITERAL) && !fill->value;
}

Swizzle tensor_swizzle(int64_t row_bytes, int64_t element_size)
{
    if ((row_bytes != 32 && row_bytes != 64 && row_bytes != TENSOR_ALIGNMENT) || CHUNK_BYTES % element_size)
        return (Swizzle){0};
    return (Swizzle){CHUNK_BYTES / element_size, TENSOR_ALIGNMENT / row_bytes, row_bytes / CHUNK_BYTES};
}

int64_t tensor_swizzle_period(const Tile *tile)
{
    const int64_t size = tile->copy->store->access.type->size;
    const Swizzle own = tensor_swizzle(tile->columns * size, size);
    return own.phases && own.unit == tile->swizzle.unit && own.rows_in_phase == tile->swizzle.rows_in_phase &&
                   own.phases == tile->swizzle.phases
               ? own.phases * TENSOR_ALIGNMENT
               : 0;
}

const char *match_tensor(Algebra *algebra, const Tile *tile, Tensor *tensor)
{
    const bool is_store = tile->copy->is_write_back;
    const int64_t size = tile->copy->store->access.type->size, unit = size > WIDEST_UNIT ? WIDEST_UNIT : size;
    const int64_t period = tensor_swizzle_period(tile);
    if (tile->swizzle.phases > 1 && (!period || tile->offset % period))
        return "its swizzle is none of TMA's";
    if (tile->pitch != tile->columns || tile->alignment < CHUNK_BYTES || tile->offset % TENSOR_ALIGNMENT)
        return "its rows in shared memory are padded, or do not start on 128 bytes";
    if (tile->guard.count && !is_store && !(tile->fill && is_zero(tile->fill)))
        return "beyond its guard it does not store zeros";
    *tensor = (Tensor){0};
    algebra->failed = false;
    Decomposer d = {.algebra = algebra, .tensor = tensor, .rest = sum_of_offset(algebra, tile->source, &tensor->base)};
    if (algebra->failed || !find_box(&d, tile))
        return "its address is not a base and strides that the launch fixes";
    if (!take_bounds(&d, tile, LOWER_BOUND) || !take_bounds(&d, tile, UPPER_BOUND))
        return "its guard is not the edge of a tensor";
    if (!share_out_rest(&d) || algebra->failed)
        return "its address needs more than 5 dimensions";
    if (!take_bounds(&d, tile, OUTER_BOUND))
        return "its guard is not the edge of a tensor";
    if (unit < size)
        halve_elements(algebra, &tensor->axes[0]);
    VEC_FOR (product, tensor->axes[0].start)
        if (product.scale * unit % CHUNK_BYTES)
            return "its first column may not be a multiple of 16 bytes";
    return choose_boxes(tensor, unit, tile) ? NULL : "it cannot be cut into aligned boxes of at most 256 a side";
}

bool tensors_agree(Algebra *algebra, const Tensor *a, const Tensor *b)
{
    bool agree = a->rank == b->rank && term_equal(a->base, b->base) && sum_equal(algebra, a->offset, b->offset);
    for (int i = 0; i < a->rank && agree; i++) {
        const Axis *x = &a->axes[i], *y = &b->axes[i];
        agree = x->box == y->box && x->size == y->size && x->is_bounded == y->is_bounded &&
                x->clips_below == y->clips_below && sum_equal(algebra, x->stride, y->stride) &&
                sum_equal(algebra, x->extent, y->extent);
    }
    return agree;
}

bool tensor_moves_in(Algebra *algebra, const Tensor *tensor, const Stmt *loop)
{
    const StmtFacts *facts = facts_of(algebra->facts, loop);
    for (int i = 0; i < tensor->rank; i++) {
        int changing = 0;
        bool clears_box = false;
        VEC_FOR (product, tensor->axes[i].start) {
            bool changes = false;
            VEC_FOR (atom, product.atoms)
                changes |= atom->loops >= facts->loop; /* this loop, or one inside it */
            changing += changes;
            clears_box |= product.atoms.count == 1 && product.atoms.items[0] == facts->iteration &&
                          llabs(product.scale) >= tensor->axes[i].size;
        }
        if (changing == 1 && clears_box)
            return true;
    }
    return false;
}

static const Term *at_first_column(const void *facts, const Term *term)
{
    TermPool *pool = ((const Facts *)facts)->pool;
    if (term->kind == TERM_TILE_COLUMN)
        return term_integer(pool, term->type, 0);
    if (term->kind == TERM_NAMED || term->kind == TERM_CARRIED || !term->a)
        return term;
    term = term_substitute(pool, term, at_first_column, facts);
    const bool adds_nothing = term->kind == TERM_BINARY && term->op == OP_ADD &&
                              term_is_literal(term->b->kind == TERM_CAST ? term->b->a : term->b, 0);
    return adds_nothing ? term->a : term;
}

bool match_bulk(const Subject *subject, const Tile *tile, const Term **first, const Term **length)
{
    TermPool *pool = subject->facts->pool;
    *first = at_first_column(subject->facts, tile->source);
    *length = NULL;
    if (tile->rows != 1 || tile->alignment < CHUNK_BYTES || tile->swizzle.phases > 1)
        return false;
    if (!tile->guard.count)
        return true;
    const Term *guard = term_strip(tile->guard.items[0]);
    int64_t stride, bound_stride;
    if (tile->guard.count > 1 || guard->kind != TERM_BINARY || guard->op != OP_LT ||
        !column_stride(guard->a, &stride) || !column_stride(guard->b, &bound_stride) || stride != 1 || bound_stride ||
        guard->a->type->kind != TYPE_INTEGER || widens_wrapped(guard->a))
        return false;
    /* An unsigned index may start just below zero and wrap into the bound. A load's threads would still copy that. */
    if (!guard->a->type->is_signed && (tile->copy->is_write_back || guard->a->type->size > 4) && !is_natural(guard->a))
        return false;
    *length = term_binary(pool, OP_SUB, term_cast(pool, &offset_type, guard->b),
                          term_cast(pool, &offset_type, at_first_column(subject->facts, guard->a)));
    return true;
}
