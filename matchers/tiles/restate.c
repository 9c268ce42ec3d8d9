#include "matchers/tiles/restate.h"

#include "analysis/values/scope.h"
#include "matchers/tiles/polynomial.h"

#include <assert.h>

const Type offset_type = {.kind = TYPE_INTEGER,
                          .spelling = "long long",
                          .size = 8,
                          .alignment = 8,
                          .is_signed = true,
                          .copies_bitwise = true};

static TermPool *pool_of(const Grid *grid)
{
    return grid->subject->facts->pool;
}

bool is_steady(const Grid *grid, const Term *term)
{
    const Stmt *around = stmt_loop(grid->unit);
    const LoopSet outside = around ? facts_loops_outwards(grid->subject->facts, around) : 0;
    return !term->varies && !(term->loops & ~outside);
}

/* A number that holds only under the gate. */
static const Term *derived(const Grid *grid, int64_t value, ConstantSet constants)
{
    return term_new(pool_of(grid),
                    (Term){.kind = TERM_INTEGER, .type = &type_int, .value = value, .constants = constants});
}

static const Term *add_scaled(const Grid *grid, const Term *sum, const Term *unit, int64_t scale, ConstantSet constants)
{
    if (!scale)
        return sum;
    const int64_t size = sum && scale < 0 ? -scale : scale;
    const Term *part = derived(grid, size, constants);
    if (unit)
        part = size == 1 ? unit : term_binary(pool_of(grid), OP_MUL, unit, part);
    return sum ? term_binary(pool_of(grid), scale < 0 ? OP_SUB : OP_ADD, sum, part) : part;
}

static bool is_small(int64_t value)
{
    return value > -(1 << 30) && value < 1 << 30;
}

static int64_t axis_length(const Grid *grid, int axis)
{
    return grid->axes.steps[axis + 1] / grid->axes.steps[axis];
}

static const Term *row_coordinate(const Grid *grid, int axis)
{
    TermPool *pool = pool_of(grid);
    const Term *row = term_new(pool, (Term){.kind = TERM_TILE_ROW, .type = &type_int, .varies = true});
    if (axis > 0)
        row = term_binary(pool, OP_DIV, row, derived(grid, grid->axes.steps[axis], 0));
    return axis + 1 < grid->axes.count ? term_binary(pool, OP_REM, row, derived(grid, axis_length(grid, axis), 0))
                                       : row;
}

/* The int that equals the term at every point. NULL if there is none that is linear. */
static const Term *fit(const Grid *grid, const Term *term)
{
    assert(grid->axes.count > 0 && grid->columns > 0);
    int64_t origin = 0, per_step[MAX_ROW_AXES] = {0}, per_column = 0, value = 0;
    for (int64_t i = 0; i < grid->rows * grid->columns; i++) {
        if (!point_evaluate(&grid->points[i], term, &value) || !is_small(value))
            return NULL;
        origin = i == 0 ? value : origin;
        per_column = i == 1 && grid->columns > 1 ? value - origin : per_column;
        int64_t expected = origin + i % grid->columns * per_column;
        for (int axis = 0; axis < grid->axes.count; axis++) {
            const int64_t step = grid->axes.steps[axis] * grid->columns;
            assert(step > 0);
            per_step[axis] = i == step ? value - origin : per_step[axis];
            expected += i / step % axis_length(grid, axis) * per_step[axis];
        }
        if (value != expected)
            return NULL;
    }
    const Term *column = term_new(pool_of(grid), (Term){.kind = TERM_TILE_COLUMN, .type = &type_int, .varies = true});
    const Term *sum = NULL;
    for (int axis = grid->axes.count; axis-- > 0;)
        sum = add_scaled(grid, sum, row_coordinate(grid, axis), per_step[axis], term->constants);
    sum = add_scaled(grid, add_scaled(grid, sum, column, per_column, term->constants), NULL, origin, term->constants);
    return sum ? sum : derived(grid, 0, 0);
}

static bool is_tabulated(const Grid *grid, const Term *term)
{
    int64_t value;
    return term->type->kind == TYPE_INTEGER && point_evaluate(&grid->points[0], term, &value);
}

/* A counter of a loop inside the unit, as its first value plus its steps. NULL for any other carried value. */
static const Term *closed_form(const Grid *grid, const Term *carried)
{
    if (!carried->step || !stmt_contains(grid->unit, carried->stmt))
        return NULL;
    TermPool *pool = pool_of(grid);
    const Term *iteration =
        term_cast(pool, carried->step->type, facts_of(grid->subject->facts, carried->stmt)->iteration);
    const Term *travelled = term_binary(pool, OP_MUL, iteration, carried->step);
    if (carried->type->kind == TYPE_POINTER)
        return term_new(pool, (Term){.kind = TERM_INDEX, .type = carried->type, .a = carried->a, .b = travelled});
    return term_binary(pool, OP_ADD, carried->a, travelled);
}

/* ---- Sums whose parts are linear only when taken together ---- */

typedef struct {
    Grid *grid;
    const Type *ring; /* the type of the whole sum */
    Algebra algebra;
} Expansion;

static Sum expand(Expansion *e, const Term *term);

static Sum expand_operation(Expansion *e, const Term *term)
{
    const Sum a = expand(e, term->a), b = expand(e, term->b);
    return term->op == OP_MUL ? sum_multiply(&e->algebra, a, b)
                              : sum_add(&e->algebra, a, term->op == OP_ADD ? 1 : -1, b);
}

/* Its atoms are the parts that can be tabulated, and those that cannot be taken apart. */
static Sum expand(Expansion *e, const Term *term)
{
    const Grid *grid = e->grid;
    /* `4 * pitch` must meet `pitch`, though both are the same for every element. */
    const bool is_multiple =
        term->kind == TERM_BINARY && term->op == OP_MUL && (is_tabulated(grid, term->a) || is_tabulated(grid, term->b));
    const bool is_converted = term->kind == TERM_CAST && term->a->kind == TERM_BINARY;
    if (!is_tabulated(grid, term) && (is_multiple || is_converted || !is_steady(grid, term))) {
        /* Arithmetic as wide as the sum wraps as the sum does. Narrower arithmetic must not wrap at all. */
        const Term *value = term_strip(term);
        const bool is_exact = value->type->size == e->ring->size || (value->type->size >= 4 && value->type->is_signed);
        if (value->kind == TERM_CARRIED && is_exact && closed_form(grid, value))
            return expand(e, closed_form(grid, value));
        if (value->kind == TERM_CAST && value->type->size == e->ring->size && value->a->type->kind == TYPE_INTEGER &&
            value->a->type->size <= e->ring->size)
            return expand(e, value->a);
        if (value->kind == TERM_BINARY && value->op <= OP_MUL && is_exact)
            return expand_operation(e, value);
    }
    while (term->kind == TERM_CAST && term->a->type->kind == TYPE_INTEGER && term->type->size == e->ring->size &&
           term->a->type->size == e->ring->size && !is_tabulated(grid, term))
        term = term->a;
    return sum_of_atom(&e->algebra, term);
}

static Terms atoms_of(const Grid *grid, Product product, bool are_tabulated)
{
    Terms atoms = {0};
    VEC_FOR (atom, product.atoms)
        if (is_tabulated(grid, atom) == are_tabulated)
            VEC_PUSH(grid->subject->arena, atoms, atom);
    return atoms;
}

/* Takes the products with these factors out of the polynomial, and returns the sum of their tabulated parts. */
static const Term *take_coefficient(const Expansion *e, Sum *polynomial, Terms factors)
{
    TermPool *pool = pool_of(e->grid);
    const Type *signed_ring = e->ring->size == type_int.size ? &type_int : &offset_type;
    const Term *sum = term_integer(pool, signed_ring, 0);
    Sum rest = {0};
    VEC_FOR (product, *polynomial) {
        if (!same_atoms(atoms_of(e->grid, product, false), factors)) {
            VEC_PUSH(pool->arena, rest, product);
            continue;
        }
        const Terms tables = atoms_of(e->grid, product, true);
        const Term *part = term_integer(pool, signed_ring, product.scale);
        VEC_FOR (table, tables)
            part = term_binary(pool, OP_MUL, part, term_cast(pool, signed_ring, table));
        sum = term_binary(pool, OP_ADD, sum, part);
    }
    *polynomial = rest;
    return sum;
}

static const Term *regroup(Grid *grid, const Term *term)
{
    TermPool *pool = pool_of(grid);
    Expansion e = {grid, term->type, {.arena = grid->subject->arena}};
    Sum polynomial = expand_operation(&e, term);
    const Term *sum = NULL;
    while (polynomial.count && !e.algebra.failed) {
        const Terms factors = atoms_of(grid, polynomial.items[0], false);
        const Term *scale = fit(grid, take_coefficient(&e, &polynomial, factors));
        if (!scale)
            return NULL;
        const Term *product =
            scale->kind == TERM_INTEGER && scale->value == 1 ? NULL : term_cast(pool, term->type, scale);
        VEC_FOR (factor, factors) {
            const Term *restated = restate(grid, factor);
            if (!restated)
                return NULL;
            restated = term_cast(pool, term->type, restated);
            product = product ? term_binary(pool, OP_MUL, product, restated) : restated;
        }
        product = product ? product : term_cast(pool, term->type, scale);
        sum = sum ? term_binary(pool, OP_ADD, sum, product) : product;
    }
    return sum;
}

/* ---- Pointers ---- */

static const Term *offset_by(const Grid *grid, const Term *pointer, const Term *offset)
{
    return term_new(pool_of(grid), (Term){.kind = TERM_INDEX, .type = pointer->type, .a = pointer, .b = offset});
}

/* Marks a term that every thread evaluates to one value, though its parts differ by thread. */
static const Term *same_in_all_threads(const Term *term)
{
    ((Term *)term)->varies = false;
    return term;
}

/* A thread's own cursor has moved as far as any other's, so another's is its start plus that distance. */
static const Term *restate_cursor(Grid *grid, const Term *named, const Term *carried)
{
    const Term *first = carried->step && !carried->step->varies ? restate(grid, carried->a) : NULL;
    if (!first || !value_is_held(grid->subject->facts, named, grid->unit))
        return NULL;
    const bool is_pointer = carried->type->kind == TYPE_POINTER;
    const Term *moved =
        same_in_all_threads(term_new(pool_of(grid), (Term){.kind = TERM_BINARY,
                                                           .op = OP_SUB,
                                                           .type = is_pointer ? &offset_type : carried->type,
                                                           .a = named,
                                                           .b = carried->a}));
    return is_pointer ? offset_by(grid, first, moved) : term_binary(pool_of(grid), OP_ADD, first, moved);
}

/* After `p += mine`, no name holds the old p. It is p - mine. */
static const Term *restate_bumped(Grid *grid, const Term *named, const Term *bump)
{
    const Term *base = bump->a;
    if (base->kind != TERM_NAMED || base->variable != named->variable || named->text || !is_steady(grid, base) ||
        !value_is_held(grid->subject->facts, named, grid->unit))
        return NULL;
    TermPool *pool = pool_of(grid);
    const Term *offset = restate(grid, bump->b);
    const Term *back = term_new(
        pool,
        (Term){.kind = TERM_UNARY, .op = OP_NEGATE, .type = &offset_type, .a = term_cast(pool, &offset_type, bump->b)});
    return offset ? offset_by(grid, same_in_all_threads(offset_by(grid, named, back)), offset) : NULL;
}

/* (p + i) + j, where only i + j is linear. */
static const Term *merge_offsets(Grid *grid, const Term *index)
{
    const Term *inner = term_strip(index->a);
    if (inner->kind == TERM_CARRIED)
        inner = closed_form(grid, inner);
    if (!inner || inner->kind != TERM_INDEX || is_steady(grid, inner))
        return NULL;
    TermPool *pool = pool_of(grid);
    const Term *sum =
        term_binary(pool, OP_ADD, term_cast(pool, &offset_type, inner->b), term_cast(pool, &offset_type, index->b));
    return restate(grid, offset_by(grid, inner->a, sum));
}

/* ---- Any term ---- */

static const Term *restate_operand(const void *grid, const Term *term)
{
    return restate((Grid *)grid, term);
}

static const Term *restate_operands(Grid *grid, const Term *term)
{
    return term_substitute(pool_of(grid), term, restate_operand, grid);
}

static const Term *restate_load(Grid *grid, const Term *load)
{
    const Subject *subject = grid->subject;
    if (!stmt_contains(grid->unit, load->stmt)) {
        const unsigned spaces = facts_of(subject->facts, load->stmt)->accesses.items[0]->spaces;
        if (load->stmt->access.is_volatile || spaces & ~(SPACE_GLOBAL | SPACE_CONSTANT) ||
            load_obstacle(subject->facts, &subject->aliasing, load->stmt, grid->unit))
            return NULL;
    }
    VEC_ADD_ONCE(subject->arena, grid->loads, load->stmt);
    return restate_operands(grid, load);
}

static const Term *restate_named(Grid *grid, const Term *named)
{
    const Term *value = named->a, *restated = NULL;
    if (value->kind == TERM_CARRIED && !stmt_contains(grid->unit, value->stmt))
        return restate_cursor(grid, named, value);
    if (value->kind == TERM_INDEX)
        restated = restate_bumped(grid, named, value);
    return restated ? restated : restate(grid, value);
}

const Term *restate(Grid *grid, const Term *term)
{
    if (is_steady(grid, term))
        return term;
    const Term *restated = term->type->kind == TYPE_INTEGER ? fit(grid, term) : NULL;
    if (restated)
        return term_cast(pool_of(grid), term->type, restated);
    switch (term->kind) {
    case TERM_NAMED:
        return restate_named(grid, term);
    case TERM_CARRIED:
        restated = term->variable ? closed_form(grid, term) : NULL;
        return restated ? restate(grid, restated) : NULL;
    case TERM_LOAD:
        return restate_load(grid, term);
    case TERM_INDEX:
        restated = restate_operands(grid, term);
        return restated ? restated : merge_offsets(grid, term);
    case TERM_BINARY:
        restated = restate_operands(grid, term);
        return restated || term->op > OP_SUB || term->type->kind != TYPE_INTEGER ? restated : regroup(grid, term);
    case TERM_UNARY:
    case TERM_SELECT:
    case TERM_CAST:
    case TERM_DECAY:
    case TERM_MEMBER:
    case TERM_EXTRACT:
        return restate_operands(grid, term);
    default:
        return NULL;
    }
}

static const Term *at_origin(const void *context, const Term *address)
{
    const Grid *grid = context;
    if (is_steady(grid, address))
        return address;
    int64_t value;
    if (address->type->kind == TYPE_INTEGER)
        return point_evaluate(&grid->points[0], address, &value) ? derived(grid, value, address->constants) : NULL;
    if (address->kind == TERM_NAMED)
        return at_origin(grid, address->a);
    if (address->kind == TERM_CARRIED) /* the first element may not be copied in the first iteration */
        return closed_form(grid, address) ? at_origin(grid, closed_form(grid, address)) : NULL;
    if (address->kind == TERM_SELECT || !address->a)
        return NULL;
    return term_substitute(pool_of(grid), address, at_origin, grid);
}

const Term *restate_origin(Grid *grid, const Term *address)
{
    return at_origin(grid, address);
}

/* ---- Questions on restated terms ---- */

bool has_column(const Term *term)
{
    if (!term || term->kind == TERM_NAMED || term->kind == TERM_CARRIED)
        return false;
    return term->kind == TERM_TILE_COLUMN || has_column(term->a) || has_column(term->b) || has_column(term->c);
}

bool column_stride(const Term *term, int64_t *stride)
{
    int64_t a = 0, b = 0, scale = 0;
    *stride = term->kind == TERM_TILE_COLUMN;
    if (*stride || !has_column(term))
        return true;
    if (!column_stride(term->a, &a) || (term->b && !column_stride(term->b, &b)))
        return false;
    const bool is_pointer = term->type->kind == TYPE_POINTER;
    *stride = a;
    switch (term->kind) {
    case TERM_INDEX:
        *stride = a + b * term->type->element->size;
        return true;
    case TERM_DECAY:
    case TERM_MEMBER:
        return true;
    case TERM_CAST: /* a narrow type wraps too soon to ignore */
        return term->type->kind == term->a->type->kind && (is_pointer || term->type->kind == TYPE_INTEGER) &&
               term->type->size >= 4;
    case TERM_BINARY:
        if (term->op == OP_MUL && term_constant(has_column(term->a) ? term->b : term->a, &scale) && is_small(scale))
            *stride = (a + b) * scale;
        else
            *stride = term->op == OP_ADD ? a + b : a - b;
        return term->type->kind == TYPE_INTEGER && (term->op <= OP_SUB || (scale && is_small(scale))) &&
               is_small(*stride);
    default:
        return false;
    }
}

bool is_convex_in_columns(const Term *condition)
{
    if (!has_column(condition))
        return true;
    int64_t left, right;
    if (condition->kind != TERM_BINARY || condition->op < OP_LT || condition->op > OP_GE ||
        !column_stride(condition->a, &left) || !column_stride(condition->b, &right))
        return false;
    /* An unsigned value can wrap through zero, so only an upper bound keeps it in one piece. */
    const int64_t bound = condition->op <= OP_LE ? right : left;
    return condition->a->type->is_signed || (condition->a->type->kind == TYPE_INTEGER && !bound);
}
