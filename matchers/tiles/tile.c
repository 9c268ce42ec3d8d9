#include "matchers/tiles/tile.h"

#include "core/support/text.h"
#include "matchers/tiles/gaps.h"
#include "matchers/tiles/strip.h"
#include "matchers/tiles/symbolic_tile.h"

#include <stdlib.h>

typedef struct {
    Point point;
    int64_t offset;
} Slot;

/* One copy being matched. */
typedef struct {
    const Subject *subject;
    const Stmt *unit;
    const Copy *copy;
    const Term *target;
    const Term *placed; /* the target, in the first of several buffers if it picks one at run time */
    const Stmt *extent; /* the store, or the if that stores either the copy or a fill */
    const Term *source, *fill;
    Terms guard, cover; /* conditions for copy rather than fill, and for storing at all */
    VEC(Slot) slots;
    int64_t longest_row;
} Match;

const Reason *not_a_tile(const Subject *subject, const char *why)
{
    return refusal(subject->arena, REASON_NOT_A_TILE, NULL, NULL, "not copied 16 bytes at a time: %s", why);
}

/* ---- Guards and fills ---- */

static void conditions_between(const Match *m, const PathCondition *inner, const PathCondition *outer,
                               Terms *conditions)
{
    if (!inner || inner == outer)
        return;
    conditions_between(m, inner->outer, outer, conditions);
    term_conjuncts(m->subject->facts->pool, inner->condition, conditions);
}

static bool same_fill(const Term *a, const Term *b)
{
    while (a->kind == TERM_CAST && b->kind == TERM_CAST && a->type == b->type) {
        a = a->a;
        b = b->a;
    }
    if (a->kind != TERM_LITERAL || b->kind != TERM_LITERAL)
        return term_equal(a, b);
    return a->type == b->type && ((!a->value && !b->value) || (a->text && b->text && string_equal(a->text, b->text)));
}

static bool loads(const Term *term)
{
    return term && term->kind != TERM_NAMED && term->kind != TERM_CARRIED &&
           (term->kind == TERM_LOAD || loads(term->a) || loads(term->b) || loads(term->c));
}

/* The fill is evaluated whatever the guard says, so it may not read memory. */
static bool add_fill(Match *m, const Term *fill)
{
    const bool agrees = !m->fill || same_fill(m->fill, fill);
    m->fill = fill;
    return agrees && !loads(fill);
}

static bool are_exclusive(const Stmt *a, const Stmt *b)
{
    const Stmt *common = a;
    while (!stmt_contains(common, b))
        common = common->parent;
    return common->kind == STMT_IF && !stmt_contains(common->head, a) && !stmt_contains(common->head, b);
}

/* Takes in the stores of a fill to the same slot, in the other branches of the ifs around the copy. */
static bool pair_fills(Match *m, StmtList *explained)
{
    const Facts *facts = m->subject->facts;
    const Stmt *store = m->copy->store;
    for (const Stmt *s = store; stmt_contains(m->unit, s) && s->kind != STMT_LOOP; s = s->parent)
        if (s->kind == STMT_IF && always_stores(facts, s, m->target))
            m->extent = s;
    STMT_WALK (other, facts->kernel, m->extent) {
        if (other->kind != STMT_STORE || other == store || !term_equal(facts_of(facts, other)->address, m->target))
            continue;
        if (!are_exclusive(store, other) || !add_fill(m, facts_of(facts, other)->value))
            return false;
        VEC_PUSH(m->subject->arena, *explained, other);
    }
    conditions_between(m, facts_of(facts, store)->path, facts_of(facts, m->extent)->path, &m->guard);
    conditions_between(m, facts_of(facts, m->extent)->path, facts_of(facts, m->unit)->path, &m->cover);
    return true;
}

static bool split_value(Match *m)
{
    TermPool *pool = m->subject->facts->pool;
    const Choice *value = m->copy->value;
    while (value->kind == CHOICE_SELECT) {
        const bool fills_first = value->chosen->kind == CHOICE_FILL;
        const Choice *fill = fills_first ? value->chosen : value->other;
        if (fill->kind != CHOICE_FILL || !add_fill(m, fill->term))
            return false;
        term_conjuncts(pool, fills_first ? term_not(pool, value->term) : value->term, &m->guard);
        value = fills_first ? value->other : value->chosen;
    }
    m->source = m->copy->is_write_back ? facts_of(m->subject->facts, m->copy->store)->address : value->term;
    return true;
}

/* ---- The box ---- */

/* In `tile[turn][i]` the first subscript moves all slots alike, and keeps their alignment. */
static const Term *in_first_buffer(const Match *m, Shape shape, const Term *address)
{
    address = term_strip(address);
    if (address->kind != TERM_INDEX && address->kind != TERM_DECAY && address->kind != TERM_MEMBER &&
        (address->kind != TERM_CAST || address->a->type->kind != TYPE_POINTER))
        return address;
    const Term *subscript = address->b;
    if (address->kind == TERM_INDEX && address->type->element->size % CHUNK_BYTES == 0 &&
        is_steady(&(Grid){.subject = m->subject, .unit = m->unit}, address->b) &&
        !point_evaluate(&(Point){.shape = shape}, address->b, &(int64_t){0}))
        subscript = term_integer(m->subject->facts->pool, &type_int, 0);
    return term_with_operands(m->subject->facts->pool, address, in_first_buffer(m, shape, address->a), subscript, NULL);
}

static Visit visit_slot(void *context, const Point *point)
{
    Match *m = context;
    Arena *arena = m->subject->arena;
    const int64_t capacity = m->copy->tile->storage == STORAGE_SHARED ? m->copy->tile->type->size : 64 * 1024;
    Slot slot = {.point = *point};
    if (!point_evaluate(point, m->placed, &slot.offset) || slot.offset < 0 ||
        (int64_t)m->slots.count * m->copy->store->access.type->size > capacity)
        return VISIT_FAIL;
    for (const Stmt *loop = stmt_loop(m->extent); stmt_contains(m->unit, loop); loop = stmt_loop(loop)) {
        int64_t value;
        const Term *test = facts_of(m->subject->facts, loop)->condition;
        if (test && point_evaluate(point, test, &value))
            continue;
        /* A bound that is known only at run time acts as a guard, if the test, once false, stays false. */
        if (!loop_counter(m->subject->facts, loop) || m->copy->tile->storage != STORAGE_SHARED ||
            !point_evaluate(point, term_strip(test)->a, &value) || value < 0)
            return VISIT_FAIL;
        if (slot.offset >= capacity)
            return VISIT_LEAVE_LOOP;
    }
    slot.point.bindings.count = slot.point.bindings.capacity = 0;
    VEC_FOR (binding, point->bindings)
        VEC_PUSH(arena, slot.point.bindings, binding);
    VEC_PUSH(arena, m->slots, slot);
    return VISIT_GO_ON;
}

static int by_offset(const void *a, const void *b)
{
    const int64_t x = ((const Slot *)a)->offset, y = ((const Slot *)b)->offset;
    return (x > y) - (x < y);
}

static bool is_box(const Match *m, const Tile *tile, int64_t size)
{
    for (int64_t i = 0; i < (int64_t)m->slots.count; i++)
        if (m->slots.items[i].offset !=
            m->slots.items[0].offset + (i / tile->columns * tile->pitch + i % tile->columns) * size)
            return false;
    return tile->pitch >= tile->columns && tile->pitch * size % tile->alignment == 0;
}

static bool holds_everywhere(const Grid *grid, const Term *condition)
{
    int64_t holds = true;
    for (int64_t i = 0; i < grid->rows * grid->columns && holds; i++)
        holds = point_evaluate(&grid->points[i], condition, &holds) && holds;
    return holds;
}

static bool restate_conditions(Grid *grid, Terms conditions, Tile *tile)
{
    VEC_FOR (condition, conditions) {
        tile->constants |= condition->constants;
        if (holds_everywhere(grid, condition))
            continue;
        const Term *restated = restate(grid, condition);
        if (!restated || !is_convex_in_columns(restated))
            return false;
        VEC_PUSH(grid->subject->arena, tile->guard, restated);
    }
    return true;
}

static const char *unaligned_rows(int64_t alignment)
{
    return alignment == CHUNK_BYTES ? "its rows in shared memory are not aligned chunks of 16 bytes"
                                    : "its rows in shared memory are not aligned chunks of 4 bytes";
}

static int64_t rank_of(const Point *point)
{
    const int64_t *size = point->shape.size;
    return point->thread[0] + size[0] * (point->thread[1] + size[1] * point->thread[2]);
}

/* Whole words can come from anywhere. They coalesce as before if neighbours in a row were neighbouring threads'. */
static bool may_gather(const Match *m, const Point *points, const Tile *tile)
{
    int64_t in_order = 0;
    for (int64_t i = 1; i < tile->columns; i++)
        in_order += rank_of(&points[i]) == rank_of(&points[i - 1]) + 1;
    return tile->alignment == WORD_BYTES && m->copy->store->access.type->alignment >= WORD_BYTES &&
           !m->copy->is_write_back && 4 * in_order >= 3 * (tile->columns - 1);
}

/* NULL if the slots are a tile with this many columns. */
static const char *try_columns(const Match *m, const Point *points, Tile *tile)
{
    const int64_t size = m->copy->store->access.type->size;
    tile->rows = (int64_t)m->slots.count / tile->columns;
    tile->pitch =
        tile->rows > 1 ? (m->slots.items[tile->columns].offset - m->slots.items[0].offset) / size : tile->columns;
    if (!is_box(m, tile, size) || m->slots.items[0].offset % tile->alignment)
        return unaligned_rows(tile->alignment);
    Grid grid = {.subject = m->subject,
                 .unit = m->unit,
                 .points = points,
                 .rows = tile->rows,
                 .columns = tile->columns,
                 .axes = tile->axes};
    tile->offset = m->slots.items[0].offset;
    tile->picks_buffer = !point_evaluate(&points[0], m->target, &(int64_t){0});
    int64_t stride;
    tile->source = restate(&grid, m->source);
    tile->first = restate_origin(&grid, m->target);
    tile->is_gathered = tile->source && !(column_stride(tile->source, &stride) && stride == size);
    if (!tile->source || !tile->first || (tile->is_gathered && !may_gather(m, points, tile)))
        return "neighbours in the tile are not neighbours in the source";
    if (!restate_conditions(&grid, m->cover, tile))
        return "its guard is not a bound on rows and columns";
    const size_t skipping = tile->guard.count;
    if (!restate_conditions(&grid, m->guard, tile))
        return "its guard is not a bound on rows and columns";
    if (tile->guard.count > skipping && (skipping || !is_steady(&grid, m->fill)))
        return "the slots that it does not copy are not all filled alike";
    tile->fill = tile->guard.count > skipping ? m->fill : NULL;
    tile->loads = grid.loads;
    STMT_WALK (stmt, m->subject->kernel, m->unit)
        if (stmt->kind == STMT_LOAD)
            VEC_ADD_ONCE(m->subject->arena, tile->loads, stmt);
    VEC_FOR (load, m->copy->loads)
        VEC_ADD_ONCE(m->subject->arena, tile->loads, load);
    tile->constants |= m->source->constants | m->target->constants | (tile->fill ? tile->fill->constants : 0);
    return NULL;
}

/* ---- The search ---- */

typedef const char *Trial(const Match *m, const Point *points, Tile *tile);

static const char *try_flat(const Match *m, const Point *points, Tile *tile)
{
    tile->axes = (RowAxes){1, {1, tile->rows}};
    return try_columns(m, points, tile);
}

static const char *try_planes(const Match *m, const Point *points, Tile *tile)
{
    const Tile blank = *tile;
    const char *why = "";
    for (int64_t in_plane = blank.rows / 2; in_plane > 1 && why; in_plane--) {
        *tile = blank;
        tile->axes = (RowAxes){2, {1, in_plane, blank.rows}};
        why = blank.rows % in_plane ? why : try_columns(m, points, tile);
    }
    return why;
}

/* Too many to search for, so the array's own extents are tried. */
static const char *try_declared_axes(const Match *m, const Point *points, Tile *tile)
{
    const int64_t row_bytes = tile->rows > 1 ? m->slots.items[tile->columns].offset - m->slots.items[0].offset : 0;
    int64_t steps[MAX_ROW_AXES];
    int count = 0;
    for (const Type *type = m->copy->tile->type; row_bytes > 0 && type->kind == TYPE_ARRAY; type = type->element) {
        const int64_t step = type->size % row_bytes ? 0 : type->size / row_bytes;
        if (step > 1 && step < (count ? steps[count - 1] : tile->rows) && tile->rows % step == 0 &&
            count + 1 < MAX_ROW_AXES)
            steps[count++] = step;
    }
    tile->axes = (RowAxes){count + 1, {1}};
    for (int i = 0; i < count; i++)
        tile->axes.steps[count - i] = steps[i];
    tile->axes.steps[count + 1] = tile->rows;
    return count < 2 ? "" : try_columns(m, points, tile);
}

static bool has_xor(const Term *term)
{
    return term && term->kind != TERM_LOAD &&
           ((term->kind == TERM_BINARY && term->op == OP_BIT_XOR) || has_xor(term->a) || has_xor(term->b) ||
            has_xor(term->c));
}

/* A swizzle is undone by reading the points in its order. */
static const char *try_swizzles(const Match *m, const Point *points, Tile *tile)
{
    if (!has_xor(m->target))
        return "";
    const Tile blank = *tile;
    Point *ordered = ARENA_ARRAY(m->subject->arena, Point, m->slots.count);
    for (Swizzle s = {.unit = 1}; blank.columns % (2 * s.unit) == 0; s.unit *= 2) {
        if (s.unit * m->copy->store->access.type->size % blank.alignment)
            continue;
        for (s.phases = 2; blank.columns % (s.unit * s.phases) == 0; s.phases *= 2) {
            for (s.rows_in_phase = 1; s.rows_in_phase * s.phases < 2 * blank.rows; s.rows_in_phase *= 2) {
                for (int64_t row = 0; row < blank.rows; row++)
                    for (int64_t column = 0; column < blank.columns; column++)
                        ordered[row * blank.columns + column] =
                            points[row * blank.columns + swizzle_column(s, row, column)];
                *tile = blank;
                tile->swizzle = s;
                if (!try_flat(m, ordered, tile))
                    return NULL;
            }
        }
    }
    return "";
}

/* A trial that has nothing to say of its failure returns "". */
static const char *search_shapes(const Match *m, const Point *points, int64_t alignment, Tile *tile)
{
    static Trial *const trials[] = {try_flat, try_planes, try_declared_axes, try_swizzles};
    const int64_t size = m->copy->store->access.type->size, count = (int64_t)m->slots.count;
    if (alignment % size && size % alignment)
        return "its elements are no whole part or multiple of a copy";
    int64_t dense = 1;
    while (dense < count && dense != m->longest_row &&
           m->slots.items[dense].offset == m->slots.items[0].offset + dense * size)
        dense++;
    const char *why = unaligned_rows(alignment);
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        for (int64_t columns = dense; columns > 0; columns--) {
            /* A column of lone words is a gather, whose reads would not coalesce. */
            if (dense % columns || count % columns || columns * size % alignment ||
                (columns * size < CHUNK_BYTES && columns * size <= (size > WORD_BYTES ? size : WORD_BYTES)))
                continue;
            *tile = (Tile){.copy = m->copy,
                           .extent = m->extent,
                           .rows = count / columns,
                           .columns = columns,
                           .alignment = alignment};
            const char *latest = trials[i](m, points, tile);
            if (!latest)
                return NULL;
            why = *latest ? latest : why;
        }
    }
    return why;
}

static bool add_strip_conditions(const Strip *strip, Terms conditions, Tile *tile)
{
    const Term *test = facts_of(strip->subject->facts, strip->loop)->condition;
    VEC_FOR (condition, conditions) {
        if (term_strip(condition) == term_strip(test))
            continue;
        const Term *restated = strip_restate(strip, condition);
        if (!restated)
            return false;
        tile->constants |= condition->constants;
        VEC_PUSH(strip->subject->arena, tile->guard, restated);
    }
    return true;
}

static bool is_consecutive(const Term *restated, int64_t size)
{
    int64_t stride;
    return restated && column_stride(restated, &stride) && stride == size;
}

static bool try_strip(const Match *m, Shape shape, Tile *tile)
{
    const int64_t size = m->copy->store->access.type->size;
    Strip strip;
    if (m->copy->is_write_back || CHUNK_BYTES % size || stmt_loop(m->extent) != m->unit ||
        !stmt_contains(m->unit->body, m->extent) || !match_strip(m->subject, shape, m->unit, &strip))
        return false;
    *tile = (Tile){.copy = m->copy,
                   .extent = m->extent,
                   .rows = 1,
                   .length = strip.length,
                   .shape = shape,
                   .alignment = CHUNK_BYTES,
                   .first = strip_origin(&strip, m->target),
                   .source = strip_restate(&strip, m->source),
                   .slot = strip_restate(&strip, m->target),
                   .loads = m->copy->loads,
                   .constants = strip.constants | m->source->constants | m->target->constants};
    if (!is_consecutive(tile->source, size) || !is_consecutive(tile->slot, size) ||
        !add_strip_conditions(&strip, m->cover, tile) || !strip_starts_in_array(tile->first, tile->guard))
        return false;
    const size_t skipping = tile->guard.count;
    if (!add_strip_conditions(&strip, m->guard, tile))
        return false;
    tile->fill = tile->guard.count > skipping ? m->fill : NULL;
    tile->constants |= tile->fill ? tile->fill->constants : 0;
    /* These are evaluated whatever the guard says, and all but the source even for an empty strip. */
    if (strip_may_divide_by_zero(&strip, tile->first) || strip_may_divide_by_zero(&strip, tile->fill) ||
        (tile->guard.count && strip_may_divide_by_zero(&strip, tile->source)))
        return false;
    return !tile->fill || (!skipping && is_steady(&(Grid){.subject = m->subject, .unit = m->unit}, tile->fill));
}

/* One that steps by blockDim.x needs no block width, and no constant unless one scales its counter or shifts its first
 * slot. */
static bool match_as_strip(Match *m, Shape shape, Tile *tile)
{
    const Shape row_of_threads = {{0, 1, 1}};
    if (shape.size[1] != 1 || shape.size[2] != 1 || !try_strip(m, row_of_threads, tile))
        return try_strip(m, shape, tile);
    bool is_symbolic =
        column_is_unscaled(tile->source) && column_is_unscaled(tile->slot) && (!tile->guard.count || tile->fill);
    VEC_FOR (condition, tile->guard)
        is_symbolic &= column_is_unscaled(condition);
    SymbolicTile *symbolic = is_symbolic ? ARENA_NEW(m->subject->arena, SymbolicTile) : NULL;
    if (symbolic)
        *symbolic =
            (SymbolicTile){.first = tile->first, .source = tile->source, .fill = tile->fill, .guard = tile->guard};
    tile->symbolic = symbolic;
    return true;
}

static const Reason *enumerate_tile(Match *m, TileDemands demands, Tile *tile)
{
    if (!shape_is_known(demands.shape))
        return refusal(m->subject->arena, REASON_SHAPE_UNKNOWN, NULL, NULL,
                       "not copied 16 bytes at a time: the block shape is not known");
    m->longest_row = demands.longest_rows ? demands.longest_rows[m->copy->tile->id] : 0;
    m->placed = in_first_buffer(m, demands.shape, m->target);
    if (!enumerate_points(m->subject->facts, demands.shape, m->unit, m->extent, visit_slot, m) || !m->slots.count)
        return not_a_tile(m->subject, "the slots that it fills are known only at run time");
    qsort(m->slots.items, m->slots.count, sizeof(Slot), by_offset);
    Point *points = ARENA_ARRAY(m->subject->arena, Point, m->slots.count);
    for (size_t i = 0; i < m->slots.count; i++)
        points[i] = m->slots.items[i].point;
    const char *why = search_shapes(m, points, CHUNK_BYTES, tile);
    if (why && demands.least_alignment < CHUNK_BYTES)
        why = search_shapes(m, points, WORD_BYTES, tile);
    if (why)
        return not_a_tile(m->subject, why);
    const CopyParts parts = {m->unit, m->target, m->source, m->fill, m->guard, m->cover};
    tile->shape = demands.shape;
    tile->symbolic = match_symbolic_tile(m->subject, &parts, demands.shape, tile);
    tile->has_chunk_gaps = chunk_may_have_gap(tile, demands.shape);
    tile->has_box_gaps = box_may_have_gap(tile, demands.shape);
    return NULL;
}

const Reason *match_tile(const Subject *subject, const Stmt *unit, const Copy *copy, TileDemands demands, Tile *tile,
                         StmtList *explained)
{
    Match *m =
        &(Match){.subject = subject,
                 .unit = unit,
                 .copy = copy,
                 .extent = copy->store,
                 .target = copy->is_write_back ? copy->value->term : facts_of(subject->facts, copy->store)->address};
    if ((demands.least_alignment == CHUNK_BYTES && CHUNK_BYTES % m->copy->store->access.type->size) ||
        m->target->roots.count != 1)
        return not_a_tile(m->subject, "its elements do not divide 16 bytes");
    if (!pair_fills(m, explained) || !split_value(m))
        return not_a_tile(m->subject, "it has more than one source or fill");
    const Reason *reason = enumerate_tile(m, demands, tile);
    return reason && demands.allows_strips && match_as_strip(m, demands.shape, tile) ? NULL : reason;
}
