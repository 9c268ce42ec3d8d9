/* Finds the statement that a copy's tiles can replace. */
#include "matchers/tiles/tile.h"

#include "analysis/values/effects.h"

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

static const Reason *match_unit(const Subject *subject, Copies copies, TileDemands demands, TileUnit *unit)
{
    StmtList explained = {0};
    VEC_FOR (copy, copies) {
        if (!stmt_contains(unit->statement, copy->store) || copy->refusal)
            continue;
        Tile tile;
        const Reason *reason = match_tile(subject, unit->statement, copy, demands, &tile, &explained);
        if (reason)
            return reason;
        if (unit->tiles.count && !tile.length != !unit->tiles.items[0].length)
            return not_a_tile(subject, "it shares its statement with a copy of another kind");
        VEC_PUSH(subject->arena, unit->tiles, tile);
        VEC_PUSH(subject->arena, explained, copy->store);
    }
    STMT_WALK (stmt, subject->kernel, unit->statement)
        if (stmt->kind == STMT_STORE && !VEC_HAS(explained, stmt) && facts_of(subject->facts, stmt)->is_reachable)
            return not_a_tile(subject, "it shares its statement with another store");
    return NULL;
}

static bool is_candidate(const Stmt *stmt)
{
    return stmt->is_source && stmt->kind != STMT_BLOCK && span_editable(stmt->span);
}

const Reason *match_tile_unit(const Subject *subject, Copies copies, const Copy *copy, TileDemands demands,
                              TileUnit *unit)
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
        if (!demands.is_block_whole && !facts_all_reach(subject->facts, unit->statement))
            return reason ? reason
                          : refusal(subject->arena, REASON_NOT_ALL_THREADS, NULL, NULL,
                                    "not copied 16 bytes at a time: some threads may not be here to take a share");
        const Reason *latest = match_unit(subject, copies, demands, unit);
        if (!latest)
            return NULL;
        reason = reason ? reason : latest;
    }
    return reason ? reason
                  : refusal(subject->arena, REASON_SIDE_EFFECT, NULL, NULL,
                            "not copied 16 bytes at a time: the statement does more than copy");
}
