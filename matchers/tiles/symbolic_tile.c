#include "matchers/tiles/symbolic_tile.h"

#include "analysis/values/scope.h"
#include "matchers/tiles/gaps.h"

typedef struct {
    const Subject *subject;
    TermPool *pool;
    const Stmt *unit;
    Shape shape;
    SymbolicTile *tile;
    const Term *row, *column; /* as the subscripts have them; `row` is NULL if there is one row */
    const Term *flat, *width; /* if the column is flat % width */
    bool has_quotient;        /* and flat / width has been met in the row */
    bool uses_axis[3];
    StmtList loops; /* whose counters have been met */
} Proof;

/* The values here are small and not negative, so such conversions keep them. */
static const Term *uncast(const Term *term)
{
    for (term = term_strip(term); term->kind == TERM_CAST && term->type->kind == TYPE_INTEGER &&
                                  term->a->type->kind == TYPE_INTEGER && term->type->size >= 4;)
        term = term_strip(term->a);
    return term;
}

/* The same, but keeps the source's name for the value. */
static const Term *as_written(const Term *term)
{
    while (term->kind == TERM_CAST && term->is_implicit && uncast(term) == uncast(term->a))
        term = term->a;
    return term;
}

static bool is_operation(const Term *term, Operator op)
{
    return uncast(term)->kind == TERM_BINARY && uncast(term)->op == op;
}

bool sizes_are_same(const Term *a, const Term *b)
{
    a = uncast(a);
    b = uncast(b);
    if (a->kind == TERM_INTEGER && b->kind == TERM_INTEGER && !a->constants && !b->constants)
        return a->value == b->value;
    if (a->kind != TERM_BINARY || b->kind != TERM_BINARY || a->op != b->op)
        return term_equal(a, b);
    return (sizes_are_same(a->a, b->a) && sizes_are_same(a->b, b->b)) ||
           ((a->op == OP_MUL || a->op == OP_ADD) && sizes_are_same(a->a, b->b) && sizes_are_same(a->b, b->a));
}

/* ---- Sizes ---- */

/* 0 unless it is positive, and made of constants and the block's size alone. */
static int64_t value_of(const Proof *p, const Term *size)
{
    int64_t value;
    return size && !size->varies && point_evaluate(&(Point){.shape = p->shape}, size, &value) && value > 0 ? value : 0;
}

static const Term *literal(const Proof *p, int64_t value)
{
    return term_integer(p->pool, &type_int, value);
}

static const Term *combined(const Proof *p, Operator op, const Term *a, const Term *b)
{
    return term_binary(p->pool, op, as_written(a), as_written(b));
}

static bool is_fixed(const Term *size)
{
    return !size->constants && term_constant(size, &(int64_t){0});
}

static void require(Proof *p, const Term *a, const Term *b)
{
    const Term *condition = combined(p, OP_EQ, a, b);
    if (!is_fixed(condition))
        VEC_PUSH(p->subject->arena, p->tile->conditions, condition);
}

static bool unify(Proof *p, const Term *a, const Term *b)
{
    if (!value_of(p, a) || value_of(p, a) != value_of(p, b))
        return false;
    if (!sizes_are_same(a, b))
        require(p, a, b);
    return true;
}

static const Term *product(const Proof *p, const Term *a, const Term *b)
{
    return !a || !b ? NULL : term_is_literal(uncast(a), 1) ? b : combined(p, OP_MUL, a, b);
}

/* NULL unless b divides a. */
static const Term *quotient(Proof *p, const Term *a, const Term *b)
{
    if (!value_of(p, a) || !value_of(p, b) || value_of(p, a) % value_of(p, b))
        return NULL;
    if (sizes_are_same(a, b) || (is_fixed(a) && is_fixed(b)))
        return literal(p, value_of(p, a) / value_of(p, b));
    if (is_operation(a, OP_MUL) && (sizes_are_same(uncast(a)->a, b) || sizes_are_same(uncast(a)->b, b)))
        return sizes_are_same(uncast(a)->b, b) ? uncast(a)->a : uncast(a)->b;
    require(p, combined(p, OP_REM, a, b), literal(p, 0));
    return combined(p, OP_DIV, a, b);
}

/* ---- Digits ---- */

static const Term *covers(Proof *p, const Term *index, const Term *wanted);

static const Term *thread_covers(Proof *p, Builtin axis, const Term *wanted)
{
    /* The block need not cover a row's padding. */
    if (wanted && value_of(p, wanted) != p->shape.size[axis] && is_operation(wanted, OP_ADD))
        wanted = uncast(wanted)->a;
    if (p->uses_axis[axis] || value_of(p, wanted) != p->shape.size[axis])
        return NULL;
    p->uses_axis[axis] = true;
    if (uncast(wanted)->kind == TERM_BUILTIN && uncast(wanted)->builtin == axis + BUILTIN_BLOCK_DIM_X)
        return wanted;
    p->tile->block[axis] = as_written(wanted);
    return term_constant(wanted, &(int64_t){0}) ? wanted : NULL;
}

/* The constant bound of an inner loop whose counter this is, if it has not been met before. */
static const Term *bound_of(Proof *p, const Term *counter)
{
    const Facts *facts = p->subject->facts;
    const Stmt *loop = counter->stmt;
    if (!stmt_contains(p->unit, loop) || VEC_HAS(p->loops, loop) || loop->loop.kind == LOOP_DO ||
        facts_of(facts, loop)->has_jumps || loop_counter(facts, loop) != counter || counter->type->size < 4)
        return NULL;
    const Term *test = term_strip(facts_of(facts, loop)->condition);
    VEC_PUSH(p->subject->arena, p->loops, loop);
    return test->op == OP_LT && term_constant(test->b, &(int64_t){0}) && value_of(p, test->b) ? test->b : NULL;
}

static bool counts_from_zero(const Term *term)
{
    return uncast(term)->kind == TERM_CARRIED && uncast(term)->step && term_is_literal(uncast(uncast(term)->a), 0);
}

/* True for the part of a thread's rank that is 0 in a block of one row. */
static bool is_row_of_block(Proof *p, const Term *term)
{
    term = uncast(term);
    if (term->kind == TERM_BUILTIN)
        return (term->builtin == BUILTIN_THREAD_Y || term->builtin == BUILTIN_THREAD_Z) &&
               p->shape.size[term->builtin] == 1 && thread_covers(p, term->builtin, literal(p, 1));
    if (is_operation(term, OP_MUL))
        return is_row_of_block(p, term->a) || is_row_of_block(p, term->b);
    return is_operation(term, OP_ADD) && is_row_of_block(p, term->a) && is_row_of_block(p, term->b);
}

static const Term *sum_covers(Proof *p, const Term *high, const Term *low, const Term *wanted)
{
    if (counts_from_zero(high)) {
        const Term *step = uncast(high)->step, *bound = bound_of(p, uncast(high));
        return bound && unify(p, covers(p, low, step), step) && quotient(p, bound, step) ? bound : NULL;
    }
    const bool is_scaled_first = value_of(p, uncast(high)->a);
    const Term *digit = is_scaled_first ? uncast(high)->b : uncast(high)->a;
    const Term *base = is_scaled_first ? uncast(high)->a : uncast(high)->b;
    if (!unify(p, covers(p, low, base), base))
        return NULL;
    const bool has_bound = !wanted || uncast(digit)->kind == TERM_CARRIED;
    return product(p, covers(p, digit, has_bound ? NULL : quotient(p, wanted, base)), base);
}

/* The size N for which the index takes each value below N once. Where only the block's size can tell, it is `wanted`.
 * NULL if there is none. */
static const Term *covers(Proof *p, const Term *index, const Term *wanted)
{
    index = uncast(index);
    if (index->kind == TERM_BUILTIN && index->builtin <= BUILTIN_THREAD_Z)
        return thread_covers(p, index->builtin, wanted);
    if (index->kind == TERM_CARRIED) {
        const Term *bound = bound_of(p, index);
        const bool counts_in_ones = counts_from_zero(index) && term_is_literal(uncast(index->step), 1);
        return bound && (counts_in_ones || unify(p, covers(p, index->a, index->step), index->step)) ? bound : NULL;
    }
    if (p->flat && !p->has_quotient && is_operation(index, OP_DIV) && sizes_are_same(index->a, p->flat) &&
        sizes_are_same(index->b, p->width)) {
        p->has_quotient = true;
        return quotient(p, covers(p, p->flat, product(p, wanted, p->width)), p->width);
    }
    if (!is_operation(index, OP_ADD))
        return NULL;
    for (int side = 0; side < 2; side++)
        if (is_row_of_block(p, side ? index->b : index->a))
            return covers(p, side ? index->a : index->b, wanted);
    if (counts_from_zero(index->a) || is_operation(index->a, OP_MUL))
        return sum_covers(p, index->a, index->b, wanted);
    return counts_from_zero(index->b) || is_operation(index->b, OP_MUL) ? sum_covers(p, index->b, index->a, wanted)
                                                                        : NULL;
}

/* ---- The slots ---- */

static const Term *extent_of(const Proof *p, const Variable *array, size_t index)
{
    return facts_of(p->subject->facts, array->extents.items[index])->value;
}

/* Takes one subscript off the address. */
static const Term *subscript_of(const Term **address)
{
    const Term *index = term_strip(*address);
    if (index->kind != TERM_INDEX || term_strip(index->a)->kind != TERM_DECAY)
        return NULL;
    *address = term_strip(index->a)->a;
    return index->b;
}

/* In `s[row * pitch + column]` the rows are not declared. */
static void split_flat_index(Proof *p)
{
    const Term *sum = uncast(p->column);
    for (int side = 0; side < 2 && is_operation(sum, OP_ADD) && !p->row; side++) {
        const Term *scaled = uncast(side ? sum->b : sum->a);
        if (!is_operation(scaled, OP_MUL) || !(value_of(p, scaled->a) || value_of(p, scaled->b)))
            continue;
        p->tile->pitch = value_of(p, scaled->b) ? scaled->b : scaled->a;
        p->row = value_of(p, scaled->b) ? scaled->a : scaled->b;
        p->column = side ? sum->a : sum->b;
    }
}

static const Term *find_split(const Proof *p, const Term *term, Operator op)
{
    if (!term || term->kind == TERM_CARRIED)
        return NULL;
    if (term->kind == TERM_BINARY && term->op == op && sizes_are_same(term->a, p->column) && value_of(p, term->b))
        return term;
    const Term *found = find_split(p, term->a, op);
    return found ? found : find_split(p, term->b, op);
}

/* In `s[i] = g[i / C * n + i % C]` only the source has rows. */
static void split_as_source(Proof *p, const Term *source)
{
    const Term *row = find_split(p, source, OP_DIV), *column = find_split(p, source, OP_REM);
    if (!row || !column)
        return;
    p->tile->pitch = column->b;
    p->row = row;
    p->column = column;
}

static bool cover_slots(Proof *p, const CopyParts *parts, const Variable *array)
{
    const Term *target = parts->target;
    SymbolicTile *tile = p->tile;
    const size_t rank = array->extents.count;
    p->column = rank == 1 || rank == 2 ? subscript_of(&target) : NULL;
    p->row = rank == 2 && p->column ? subscript_of(&target) : NULL;
    if (!p->column || (rank == 2 && !p->row) || term_strip(target)->kind != TERM_ADDRESS)
        return false;
    tile->pitch = extent_of(p, array, rank - 1);
    if (rank == 1)
        split_flat_index(p);
    if (!p->row)
        split_as_source(p, parts->source);
    if (p->row && is_operation(p->column, OP_REM)) {
        p->flat = uncast(p->column)->a;
        p->width = uncast(p->column)->b;
    }
    tile->columns = p->flat ? p->width : covers(p, p->column, tile->pitch);
    tile->rows = literal(p, 1);
    if (p->row) {
        const Term *all = extent_of(p, array, 0);
        tile->rows = covers(p, p->row, rank == 2 ? all : quotient(p, all, tile->pitch));
    } else {
        tile->pitch = tile->columns;
    }
    if (!tile->rows || !tile->columns || (p->flat && !p->has_quotient))
        return false;
    tile->rows = as_written(tile->rows);
    tile->columns = as_written(tile->columns);
    tile->pitch = as_written(tile->pitch);
    return true;
}

/* ---- The source and the guard, for any row and column ---- */

static const Term *coordinate(const Proof *p, TermKind kind)
{
    return term_new(p->pool, (Term){.kind = kind, .type = &type_int, .varies = true});
}

/* `int row = blockIdx.y * TILE + ty` would need a cast if it were written out. `row - ty + r` needs none. */
static const Term *moved_along(const Proof *p, const Term *named, const Term *own, TermKind kind)
{
    const Facts *facts = p->subject->facts;
    const Term *sum = uncast(named);
    own = own ? as_written(own) : NULL;
    if (!own || own->kind != TERM_NAMED || named->a->kind != TERM_CAST || named->type != own->type ||
        named->type->size != type_int.size || !named->type->is_signed || !is_operation(sum, OP_ADD) ||
        !value_is_held(facts, named, p->unit) || !value_is_held(facts, own, p->unit))
        return NULL;
    const Grid grid = {.subject = p->subject, .unit = p->unit};
    if (!(is_steady(&grid, sum->a) && sizes_are_same(sum->b, own)) &&
        !(is_steady(&grid, sum->b) && sizes_are_same(sum->a, own)))
        return NULL;
    return term_binary(p->pool, OP_ADD, term_binary(p->pool, OP_SUB, named, own), coordinate(p, kind));
}

static const Term *for_any_element(const void *context, const Term *term)
{
    const Proof *p = context;
    if (is_steady(&(Grid){.subject = p->subject, .unit = p->unit}, term))
        return term;
    const bool is_integer = term->type->kind == TYPE_INTEGER && term->type->size >= 4;
    const Term *index = NULL;
    if (is_integer && sizes_are_same(term, p->column))
        index = coordinate(p, TERM_TILE_COLUMN);
    else if (is_integer && p->row && sizes_are_same(term, p->row))
        index = coordinate(p, TERM_TILE_ROW);
    else if (is_integer && p->flat && is_operation(p->row, OP_DIV) && sizes_are_same(term, p->flat))
        index = term_binary(p->pool, OP_ADD,
                            term_binary(p->pool, OP_MUL, coordinate(p, TERM_TILE_ROW),
                                        term_cast(p->pool, &type_int, as_written(p->width))),
                            coordinate(p, TERM_TILE_COLUMN));
    if (index)
        return term_cast(p->pool, term->type, index);
    if (term->kind == TERM_NAMED) {
        index = moved_along(p, term, p->column, TERM_TILE_COLUMN);
        index = index ? index : moved_along(p, term, p->row, TERM_TILE_ROW);
        const bool may_narrow = type_constants(p->subject->kernel, term->variable->constants & ~term->a->constants);
        return index ? index : may_narrow && is_integer ? NULL : for_any_element(p, term->a);
    }
    const bool is_operation = (term->kind >= TERM_UNARY && term->kind <= TERM_EXTRACT) || term->kind == TERM_LOAD;
    return is_operation ? term_substitute(p->pool, term, for_any_element, p) : NULL;
}

static const Term *first_element(const Proof *p, const Term *address)
{
    if (is_steady(&(Grid){.subject = p->subject, .unit = p->unit}, address))
        return address;
    address = term_strip(address);
    return term_with_operands(p->pool, address, first_element(p, address->a), address->b ? literal(p, 0) : NULL, NULL);
}

bool column_is_unscaled(const Term *term)
{
    if (!has_column(term) || term->kind == TERM_TILE_COLUMN)
        return true;
    const bool adds = term->kind == TERM_BINARY && (term->op <= OP_SUB || (term->op >= OP_LT && term->op <= OP_GE));
    const bool indexes = term->kind == TERM_INDEX && !has_column(term->a);
    return (adds || indexes || (term->kind == TERM_CAST && term->type->kind == TYPE_INTEGER)) &&
           column_is_unscaled(term->a) && column_is_unscaled(term->b);
}

static bool add_guards(Proof *p, Terms conditions)
{
    VEC_FOR (condition, conditions) {
        bool is_loop_test = false;
        VEC_FOR (loop, p->loops)
            is_loop_test |= term_strip(condition) == term_strip(facts_of(p->subject->facts, loop)->condition);
        const Term *restated = is_loop_test ? NULL : for_any_element(p, condition);
        if (!is_loop_test && !(restated && is_convex_in_columns(restated) && column_is_unscaled(restated)))
            return false;
        if (restated)
            VEC_PUSH(p->subject->arena, p->tile->guard, restated);
    }
    return true;
}

static bool restate_copy(Proof *p, const CopyParts *parts, const Tile *found)
{
    SymbolicTile *tile = p->tile;
    int64_t stride;
    tile->first = first_element(p, parts->target);
    tile->source = for_any_element(p, parts->source);
    if (!tile->source || !column_stride(tile->source, &stride) || stride != found->copy->store->access.type->size ||
        !column_is_unscaled(tile->source) || !add_guards(p, parts->cover))
        return false;
    const size_t skipping = tile->guard.count;
    if (!add_guards(p, parts->guard))
        return false;
    tile->fill = tile->guard.count > skipping ? parts->fill : NULL;
    return !tile->fill || (!skipping && is_steady(&(Grid){.subject = p->subject, .unit = p->unit}, tile->fill));
}

const SymbolicTile *match_symbolic_tile(const Subject *subject, const CopyParts *parts, Shape shape, const Tile *tile)
{
    Proof p = {.subject = subject, .pool = subject->facts->pool, .unit = parts->unit, .shape = shape};
    p.tile = ARENA_NEW(subject->arena, SymbolicTile);
    if (tile->copy->is_write_back || tile->alignment != CHUNK_BYTES || !cover_slots(&p, parts, tile->copy->tile))
        return NULL;
    for (const Stmt *loop = stmt_loop(tile->extent); stmt_contains(parts->unit, loop); loop = stmt_loop(loop))
        if (!VEC_HAS(p.loops, loop))
            return NULL;
    for (int axis = 0; axis < 3; axis++) {
        if (!p.uses_axis[axis] && shape.size[axis] != 1)
            return NULL;
        p.tile->block[axis] = p.uses_axis[axis] ? p.tile->block[axis] : literal(&p, 1);
    }
    /* The header tests this for other sizes, but today's launch must pass. */
    const int64_t size = tile->copy->store->access.type->size;
    if (value_of(&p, p.tile->columns) * size % CHUNK_BYTES || value_of(&p, p.tile->pitch) * size % CHUNK_BYTES ||
        !restate_copy(&p, parts, tile))
        return NULL;
    p.tile->has_gaps = symbolic_chunk_may_have_gap(
        p.tile, type_constants(subject->kernel, tile->copy->tile->constants) ? CHUNK_BYTES : CHUNK_BYTES / size);
    return p.tile;
}
