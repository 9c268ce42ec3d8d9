#include "matchers/tile.h"

#include "analysis/effects.h"
#include "matchers/restate.h"
#include "support/text.h"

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
} Match;

static const Reason *not_a_tile(const Match *m, const char *why)
{
    return refusal(m->subject->arena, REASON_NOT_A_TILE, NULL, NULL, "not copied 16 bytes at a time: %s", why);
}

/* ---- Guards and fills ---- */

static void conditions_between(const Match *m, const Reach *inner, const Reach *outer, Terms *conditions)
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
    conditions_between(m, facts_of(facts, store)->reach, facts_of(facts, m->extent)->reach, &m->guard);
    conditions_between(m, facts_of(facts, m->extent)->reach, facts_of(facts, m->unit)->reach, &m->cover);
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
    Term model = *address;
    model.a = in_first_buffer(m, shape, address->a);
    if (address->kind == TERM_INDEX && address->type->element->size % RUN_BYTES == 0 &&
        is_steady(&(Grid){.subject = m->subject, .unit = m->unit}, address->b) &&
        !point_evaluate(&(Point){.shape = shape}, address->b, &(int64_t){0}))
        model.b = term_integer(m->subject->facts->pool, &type_int, 0);
    return term_new(m->subject->facts->pool, model);
}

static Visit visit_slot(void *context, const Point *point)
{
    Match *m = context;
    Arena *arena = m->subject->arena;
    const int64_t capacity = m->copy->tile->storage == STORAGE_SHARED ? m->copy->tile->type->size : 64 * 1024;
    Slot slot = {.point = *point};
    if (!point_evaluate(point, m->placed, &slot.offset) || slot.offset < 0 ||
        (int64_t)m->slots.count * m->copy->store->type->size > capacity)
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
    return tile->pitch >= tile->columns && tile->pitch * size % RUN_BYTES == 0;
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

/* NULL if the slots are a tile with this many columns. */
static const char *try_columns(const Match *m, const Point *points, Tile *tile)
{
    const int64_t size = m->copy->store->type->size;
    tile->rows = (int64_t)m->slots.count / tile->columns;
    tile->pitch =
        tile->rows > 1 ? (m->slots.items[tile->columns].offset - m->slots.items[0].offset) / size : tile->columns;
    if (!is_box(m, tile, size) || m->slots.items[0].offset % RUN_BYTES)
        return "its rows in shared memory are not aligned runs of 16 bytes";
    Grid grid = {.subject = m->subject,
                 .unit = m->unit,
                 .points = points,
                 .rows = tile->rows,
                 .columns = tile->columns,
                 .rows_in_plane = tile->rows_in_plane};
    tile->offset = m->slots.items[0].offset;
    tile->picks_buffer = !point_evaluate(&points[0], m->target, &(int64_t){0});
    int64_t stride;
    tile->source = restate(&grid, m->source);
    tile->first = restate_origin(&grid, m->target);
    if (!tile->source || !tile->first || !column_stride(tile->source, &stride) || stride != size)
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

static const Reason *match_tile(Match *m, Shape shape, Tile *tile, StmtList *explained)
{
    const int64_t size = m->copy->store->type->size;
    if (RUN_BYTES % size || m->target->roots.count != 1)
        return not_a_tile(m, "its elements do not divide 16 bytes");
    if (!pair_fills(m, explained) || !split_value(m))
        return not_a_tile(m, "it has more than one source or fill");
    m->placed = in_first_buffer(m, shape, m->target);
    if (!enumerate_points(m->subject->facts, shape, m->unit, m->extent, visit_slot, m) || !m->slots.count)
        return not_a_tile(m, "the slots that it fills are known only at run time");
    qsort(m->slots.items, m->slots.count, sizeof(Slot), by_offset);
    Point *points = ARENA_ARRAY(m->subject->arena, Point, m->slots.count);
    int64_t dense = 0;
    for (size_t i = 0; i < m->slots.count; i++) {
        points[i] = m->slots.items[i].point;
        dense += dense == (int64_t)i && m->slots.items[i].offset == m->slots.items[0].offset + dense * size;
    }
    const char *why = "its rows in shared memory are not aligned runs of 16 bytes";
    /* Flat boxes first, then those whose rows come in planes. */
    for (int has_planes = 0; has_planes < 2; has_planes++) {
        for (int64_t columns = dense; columns > 0; columns--) {
            if (dense % columns || (int64_t)m->slots.count % columns || columns * size % RUN_BYTES)
                continue;
            const int64_t rows = (int64_t)m->slots.count / columns;
            for (int64_t in_plane = has_planes ? rows / 2 : rows; in_plane > (has_planes ? 1 : rows - 1); in_plane--) {
                *tile = (Tile){.copy = m->copy, .extent = m->extent, .columns = columns, .rows_in_plane = in_plane};
                if (rows % in_plane == 0 && !(why = try_columns(m, points, tile)))
                    return NULL;
            }
        }
    }
    return not_a_tile(m, why);
}

/* ---- Units ---- */

/* True if the statement could be replaced by its stores: those to shared memory, or one write-back. */
static bool only_stages(const Subject *subject, const Stmt *unit, const Copy *copy)
{
    Variables written = {0};
    STMT_WALK (stmt, subject->kernel, unit) {
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses) {
            if (access->writes && (copy->is_write_back ? stmt != copy->store : !access_shared_object(access)))
                return false;
            /* Nothing that decides where a write-back goes may be what it writes. */
            if (copy->is_write_back && access->reads && access->spaces & SPACE_GLOBAL)
                return false;
            if (access->writes && !copy->is_write_back)
                VEC_ADD_ONCE(subject->arena, written, access->roots.items[0]);
        }
        if (stmt->kind == STMT_TRAP || stmt->is_off)
            return false;
    }
    STMT_WALK (stmt, subject->kernel, unit)
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            VEC_FOR (tile, written)
                if (access->reads && access_may_touch(access, tile))
                    return false;
    if (!is_self_contained(subject->facts, unit))
        return false;
    const VariableSet writes = effects_of(subject->arena, subject->facts, unit).writes;
    const VariableSet live = live_after(subject->arena, subject->facts, unit, (StmtList){0});
    VEC_FOR (variable, subject->kernel->variables)
        if (variable->declaration == unit || (variable_set_has(writes, variable) && variable_set_has(live, variable) &&
                                              !is_declared_within(unit, variable)))
            return false;
    return true;
}

static const Reason *match_unit(const Subject *subject, Copies copies, Shape shape, TileUnit *unit)
{
    StmtList explained = {0};
    Match m = {.subject = subject};
    VEC_FOR (copy, copies) {
        if (!stmt_contains(unit->statement, copy->store) || copy->refusal)
            continue;
        m = (Match){.subject = subject,
                    .unit = unit->statement,
                    .copy = copy,
                    .extent = copy->store,
                    .target = copy->is_write_back ? copy->value->term : facts_of(subject->facts, copy->store)->address};
        Tile tile;
        const Reason *reason = match_tile(&m, shape, &tile, &explained);
        if (reason)
            return reason;
        VEC_PUSH(subject->arena, unit->tiles, tile);
        VEC_PUSH(subject->arena, explained, copy->store);
    }
    STMT_WALK (stmt, subject->kernel, unit->statement)
        if (stmt->kind == STMT_STORE && !VEC_HAS(explained, stmt) && facts_of(subject->facts, stmt)->is_reachable)
            return not_a_tile(&m, "it shares its statement with another store");
    return NULL;
}

static bool is_candidate(const Stmt *stmt)
{
    return stmt->is_source && stmt->kind != STMT_BLOCK && span_editable(stmt->span);
}

const Reason *match_tile_unit(const Subject *subject, Copies copies, const Copy *copy, Shape shape, TileUnit *unit)
{
    StmtList candidates = {0};
    for (const Stmt *stmt = copy->store; stmt->parent; stmt = stmt->parent) {
        if (!is_candidate(stmt))
            continue;
        if (!only_stages(subject, stmt, copy))
            break;
        VEC_PUSH(subject->arena, candidates, stmt);
    }
    const Reason *reason = NULL;
    for (size_t i = candidates.count; i-- > 0;) {
        *unit = (TileUnit){.statement = candidates.items[i]};
        if (!facts_all_reach(subject->facts, unit->statement))
            return reason ? reason
                          : refusal(subject->arena, REASON_NOT_ALL_THREADS, NULL, NULL,
                                    "not copied 16 bytes at a time: some threads may not be here to take a share");
        const Reason *latest = match_unit(subject, copies, shape, unit);
        if (!latest)
            return NULL;
        reason = reason ? reason : latest;
    }
    return reason ? reason
                  : refusal(subject->arena, REASON_SIDE_EFFECT, NULL, NULL,
                            "not copied 16 bytes at a time: the statement does more than copy");
}
