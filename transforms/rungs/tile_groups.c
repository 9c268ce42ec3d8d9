#include "transforms/rungs/tile_groups.h"

#include "matchers/forwarding.h"
#include "matchers/tiles/symbolic_tile.h"
#include "transforms/rungs/element.h"
#include "transforms/rungs/tile.h"
#include "transforms/rungs/tile_naming.h"

static const Copy *first_copy(const TileUnit *unit)
{
    return unit->tiles.items[0].copy;
}

static TileGroup group_of(const Plan *plan, const TileUnit *unit)
{
    const Copy *copy = first_copy(unit);
    TileGroup group = {.mechanism = plan_tma_copy(plan, copy)                              ? BY_TMA
                                    : plan_site_at(plan, copy->store)->rung == RUNG_TENSOR ? BY_TDM
                                    : unit->tiles.items[0].length                          ? BY_STRIPS
                                                                                           : BY_THREADS};
    VEC_PUSH(plan->arena, group.units, unit);
    return group;
}

static bool can_join(const Plan *plan, const TileGroup *group, const TileUnit *unit)
{
    const Stmt *first = group->units.items[0]->statement, *last = VEC_LAST(group->units)->statement,
               *next = unit->statement;
    const Step *step = plan_step(plan, next);
    bool joins = next->parent == last->parent && next->parent->kind == STMT_BLOCK && next->id == last->last_id + 1 &&
                 group_of(plan, unit).mechanism == group->mechanism && !first_copy(unit)->is_write_back &&
                 !first_copy(group->units.items[0])->is_write_back && !step->before.count &&
                 step->is_moved == plan_step(plan, first)->is_moved && !plan_step(plan, last)->prefetches;
    /* Each tile is named where the first unit stands. */
    VEC_FOR (tile, unit->tiles)
        joins = joins && tile_name(plan->subject, &tile, first, &(NamedTile){0});
    return joins;
}

/* ---- For any constants ---- */

static bool add_condition(const Plan *plan, TileGroup *group, const Term *condition)
{
    const Scope scope = scope_at(plan->subject, group->units.items[0]->statement);
    VEC_PUSH(plan->arena, group->conditions, name_at(&scope, condition));
    return VEC_LAST(group->conditions) != NULL;
}

/* All the tiles of a call need one block. */
static bool add_block(const Plan *plan, TileGroup *group, const SymbolicTile *tile)
{
    for (int axis = 0; axis < 3; axis++) {
        const Term *own = tile->block[axis], *known = group->block[axis];
        if (own && known && !sizes_are_same(own, known) &&
            !add_condition(plan, group, term_binary(plan->subject->facts->pool, OP_EQ, known, own)))
            return false;
        group->block[axis] = known ? known : own;
    }
    VEC_FOR (condition, tile->conditions)
        if (!add_condition(plan, group, condition))
            return false;
    return true;
}

static bool name_symbolically(const Plan *plan, TileGroup *group)
{
    const Stmt *at = group->units.items[0]->statement;
    VEC_FOR (unit, group->units) {
        for (const Tile *tile = unit->tiles.items; tile != unit->tiles.items + unit->tiles.count; tile++) {
            NamedTile named;
            if (plan_layout_of(plan, tile->copy->tile) || !tile_name_symbolically(plan->subject, tile, at, &named) ||
                !add_block(plan, group, tile->symbolic))
                return false;
            VEC_PUSH(plan->arena, group->tiles, named);
        }
    }
    for (int axis = 0; axis < 3; axis++)
        if (group->block[axis] && !(group->block[axis] = tile_name_size(plan->subject, group->block[axis], at)))
            return false;
    return true;
}

/* ---- For this parse's constants ---- */

static void name_gated(const Plan *plan, TileGroup *group)
{
    VEC_FOR (unit, group->units) {
        for (size_t i = 0; i < unit->tiles.count; i++) {
            VEC_PUSH(plan->arena, group->tiles, (NamedTile){0});
            tile_name(plan->subject, &unit->tiles.items[i], group->units.items[0]->statement, &VEC_LAST(group->tiles));
        }
    }
}

/* Elements of 16 bytes gain nothing from other threads. Their own copies are sound wherever a tile's call is. */
static bool can_fall_back_on_elements(const Plan *plan, const TileGroup *group)
{
    VEC_FOR (named, group->tiles) {
        const Copy *copy = named.tile->copy;
        Site *site = plan_site_at(plan, copy->store);
        if (copy->is_write_back || copy->store->access.type->alignment < CHUNK_BYTES || copy->form != COPY_AS_WRITTEN ||
            copy->store->call != site->unit->statement->call || !(site->named = element_name(plan->subject, copy)))
            return false;
    }
    return true;
}

static void finish(Plan *plan, TileGroup *group)
{
    const Kernel *kernel = plan->subject->kernel;
    TileGroup symbolic = *group;
    symbolic.is_symbolic = true;
    if ((group->mechanism == BY_THREADS || group->mechanism == BY_STRIPS) && name_symbolically(plan, &symbolic))
        *group = symbolic;
    else
        name_gated(plan, group);
    group->falls_back_on_elements = group->mechanism == BY_TMA && can_fall_back_on_elements(plan, group);
    VEC_FOR (named, group->tiles) {
        const Tile *tile = named.tile;
        Assumptions assumed = {.constants = tile_constants(kernel, tile)};
        if (group->is_symbolic)
            assumed.constants = integer_type_constants(kernel, tile->constants) | tile->copy->constants |
                                types_of_casts(kernel, tile->copy);
        /* The header's call tests the block itself. */
        if (group->mechanism != BY_THREADS)
            assumed.shape = tile->shape;
        plan_assume(plan, assumed);
    }
}

PassResult tile_groups_form(Plan *plan)
{
    Decisions *decided = &plan->decided;
    VEC_FOR (stmt, plan->subject->kernel->statements) {
        VEC_FOR (unit, decided->units) {
            if (unit->statement != stmt)
                continue;
            if (decided->groups.count && can_join(plan, &VEC_LAST(decided->groups), unit))
                VEC_PUSH(plan->arena, VEC_LAST(decided->groups).units, unit);
            else
                VEC_PUSH(plan->arena, decided->groups, group_of(plan, unit));
        }
    }
    for (size_t i = 0; i < decided->groups.count; i++)
        finish(plan, &decided->groups.items[i]);
    return PASS_DONE;
}
