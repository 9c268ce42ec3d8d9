#include "matchers/tile_fills.h"

typedef struct {
    const Subject *subject;
    Copies copies;
    bool *is_loaded;   /* by variable: it may hold what this iteration read from global memory */
    bool *is_reported; /* by statement */
    TileFills fills;
} Search;

static bool uses_loaded(const Search *s, const Expr *expr)
{
    if (!expr)
        return false;
    return expr->variable ? s->is_loaded[expr->variable->id]
                          : uses_loaded(s, expr->a) || uses_loaded(s, expr->b) || uses_loaded(s, expr->c);
}

static bool may_point_outside(const Expr *expr)
{
    if (expr->type->kind != TYPE_POINTER)
        return false;
    while (expr->a)
        expr = expr->a;
    return expr->variable && (expr->kind == EXPR_VARIABLE || expr->variable->storage == STORAGE_GLOBAL);
}

static bool takes_loaded(const Search *s, const Stmt *stmt)
{
    const Accesses accesses = facts_of(s->subject->facts, stmt)->accesses;
    bool reads_global = false, found = uses_loaded(s, stmt->value);
    VEC_FOR (access, accesses) {
        reads_global |= access->reads && access->spaces & SPACE_GLOBAL;
        VEC_FOR (root, access->roots)
            found |= access->reads && root->storage == STORAGE_LOCAL && s->is_loaded[root->id];
    }
    if (!stmt->opaque)
        return found || (stmt->kind == STMT_LOAD && reads_global);
    if (stmt->opaque->kind != OPAQUE_CALL && stmt->opaque->kind != OPAQUE_ASSEMBLY)
        return false;
    VEC_FOR (expr, stmt->opaque->uses)
        found |= uses_loaded(s, expr) || (reads_global && may_point_outside(expr));
    VEC_FOR (expr, stmt->opaque->reads)
        found |= reads_global && may_point_outside(expr);
    return found;
}

static void add_fill(Search *s, const Stmt *stmt, const Variable *tile, const Reason *reason)
{
    if (!s->is_reported[stmt->id] && !copy_at(s->copies, stmt))
        VEC_PUSH(s->subject->arena, s->fills, (TileFill){stmt, tile, reason});
    s->is_reported[stmt->id] = true;
}

/* An unknown call may write any tile. It is taken to fill one that its statement names, if that has no store. */
static bool is_given(const Search *s, const Stmt *call, const Variable *tile)
{
    STMT_WALK (piece, s->subject->kernel, stmt_source(call))
        if (piece->kind == STMT_STORE)
            return false;
    return VEC_HAS(stmt_source(call)->mentions, tile);
}

static void note_write(Search *s, const Stmt *stmt, const Variable *object)
{
    Arena *arena = s->subject->arena;
    if (object->storage == STORAGE_LOCAL)
        s->is_loaded[object->id] = true;
    else if (variable_is_shared(object) && !stmt->opaque)
        add_fill(s, stmt, object,
                 refusal(arena, REASON_NOT_A_COPY, NULL, NULL, "left alone: the value is computed, not copied"));
    else if (variable_is_shared(object) && is_given(s, stmt, object))
        add_fill(s, stmt, object,
                 refusal(arena, REASON_UNSUPPORTED, NULL, NULL,
                         "left alone: code that copylift cannot see may fill the tile: %s", stmt->opaque->what));
}

static void follow_loads(Search *s, const Stmt *loop)
{
    const Kernel *kernel = s->subject->kernel;
    s->is_loaded = ARENA_ARRAY(s->subject->arena, bool, kernel->variables.count);
    STMT_WALK (stmt, kernel, loop->body) {
        if (!facts_of(s->subject->facts, stmt)->is_reachable || stmt->kind == STMT_ASYNC || !takes_loaded(s, stmt))
            continue;
        if (stmt->variable)
            s->is_loaded[stmt->variable->id] = true;
        if (stmt->opaque)
            VEC_FOR (variable, stmt->opaque->clobbers)
                s->is_loaded[variable->id] = true;
        VEC_FOR (access, facts_of(s->subject->facts, stmt)->accesses)
            VEC_FOR (root, access->roots)
                if (access->writes)
                    note_write(s, stmt, root);
    }
}

static const Variable *memcpy_target(const Subject *subject, const Stmt *stmt)
{
    const Variable *tile = NULL;
    bool reads_global = false;
    VEC_FOR (access, facts_of(subject->facts, stmt)->accesses) {
        tile = !tile && access->writes ? access_shared_object(access) : tile;
        reads_global |= access->reads && access->spaces & SPACE_GLOBAL;
    }
    return stmt->opaque && stmt->opaque->copies_bytes && reads_global ? tile : NULL;
}

TileFills match_other_fills(const Subject *subject, Copies copies)
{
    const Kernel *kernel = subject->kernel;
    Search s = {subject, copies, .is_reported = ARENA_ARRAY(subject->arena, bool, kernel->statements.count)};
    VEC_FOR (stmt, kernel->statements)
        if (memcpy_target(subject, stmt))
            add_fill(&s, stmt, memcpy_target(subject, stmt),
                     refusal(subject->arena, REASON_UNSUPPORTED, NULL, NULL,
                             "left alone: a memcpy must move whole objects, of a constant size up to 256 bytes"));
    VEC_FOR (loop, kernel->statements)
        if (loop->kind == STMT_LOOP && holds_block_barrier(kernel, loop))
            follow_loads(&s, loop);
    return s.fills;
}
