#include "transforms/rungs/tile.h"

#include "core/ir/surround.h"
#include "core/support/source_tokens.h"
#include "matchers/forwarding.h"
#include "transforms/cost/resources.h"
#include "transforms/plan/gate.h"
#include "transforms/ranges/access_bounds.h"
#include "transforms/rungs/direct_to_lds.h"
#include "transforms/rungs/tile_layout.h"
#include "transforms/rungs/tile_naming.h"

static bool can_align(const Variable *variable)
{
    return variable->storage == STORAGE_DYNAMIC_SHARED || variable->alignment >= CHUNK_BYTES ||
           span_editable(variable->declaration_span);
}

ConstantSet tile_constants(const Kernel *kernel, const Tile *tile)
{
    return tile->constants | tile->copy->constants | types_of_casts(kernel, tile->copy);
}

/* An unseen instantiation could pass the gate with other addresses, from a class's constants or from a call. */
static bool may_rest_on_untested_class(const Plan *plan, const TileUnit *unit)
{
    const Kernel *kernel = plan->subject->kernel;
    if (!gate_may_miss_class(kernel))
        return false;
    VEC_FOR (tile, unit->tiles)
        for (size_t i = 0; i < kernel->constants.count; i++)
            if (tile.constants >> i & 1 && kernel->constants.items[i].type &&
                kernel->constants.items[i].type->kind == TYPE_RECORD)
                return true;
    VEC_FOR (stmt, kernel->statements)
        if (stmt->kind == STMT_CALL && stmt->id <= unit->statement->last_id)
            return true;
    return false;
}

static const Reason *check_unit(const Plan *plan, const TileUnit *unit)
{
    if (may_rest_on_untested_class(plan, unit))
        return with_hint(
            refusal(plan->arena, REASON_UNTESTABLE_CONSTANT, NULL, NULL,
                    "not copied 16 bytes at a time: a class that the kernel cannot name may decide the addresses"),
            "");
    VEC_FOR (tile, unit->tiles) {
        const Site *site = plan_site_at(plan, tile.copy->store);
        if (site->rejections[REJECT_TILE] || site->rejections[REJECT_ASYNC] || site->unit)
            return refusal(plan->arena, REASON_NOT_A_TILE, NULL, NULL,
                           "not copied 16 bytes at a time: it shares its statement with a copy that is not");
        if (!can_align(tile.copy->tile) || !resources_allow_alignment(plan, tile.copy->tile))
            return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL,
                           "not copied 16 bytes at a time: the declaration of '%s' cannot be aligned",
                           name_of(tile.copy->tile));
    }
    VEC_FOR (tile, unit->tiles) {
        NamedTile named;
        if (!lines_can_surround(unit->statement) || !tile_name(plan->subject, &tile, unit->statement, &named))
            return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL,
                           "not copied 16 bytes at a time: its addresses cannot be written for another thread");
        if (tile_name_symbolically(plan->subject, &tile, unit->statement, &named))
            continue;
        if (plan->subject->kernel->is_probe)
            return refusal(plan->arena, REASON_NOT_INSTANTIATED, NULL, NULL,
                           "not copied 16 bytes at a time: the template's arguments are not known");
        if (gate_check(plan, tile_constants(plan->subject->kernel, &tile)))
            return refusal(plan->arena, REASON_UNTESTABLE_CONSTANT, NULL, NULL,
                           "not copied 16 bytes at a time: the proof rests on a value that the kernel cannot test");
    }
    return NULL;
}

/* The tests under which all threads of a block reach the statement. False if some condition has none. */
static bool test_whole_block(const Plan *plan, const Stmt *stmt, Assumptions *assumed)
{
    Terms conditions = {0};
    for (const PathCondition *path = facts_of(plan->subject->facts, stmt)->path; path; path = path->outer)
        term_conjuncts(plan->subject->facts->pool, path->condition, &conditions);
    VEC_FOR (condition, conditions) {
        if (!condition->varies)
            continue;
        VEC_PUSH(plan->arena, assumed->block_tests, holds_in_block(plan->subject, condition, &assumed->constants));
        if (!VEC_LAST(assumed->block_tests))
            return false;
    }
    return assumed->block_tests.count && plan_can_test_parameters(plan) && !gate_check(plan, assumed->constants);
}

static void take_unit(Plan *plan, const TileUnit *unit)
{
    VEC_PUSH(plan->arena, plan->decided.units, unit);
    plan->decided.schedule.steps[unit->statement->id].is_redistributed = true;
    Assumptions whole = {0};
    if (test_whole_block(plan, unit->statement, &whole))
        plan_assume(plan, whole);
    VEC_FOR (tile, unit->tiles) {
        Site *site = plan_site_at(plan, tile.copy->store);
        site->rung = RUNG_TILE;
        site->unit = unit;
        plan->decided.schedule.steps[tile.copy->store->id].is_write_back = tile.copy->is_write_back;
        plan->decided.schedule.steps[tile.copy->store->id].loads = tile.copy->loads;
        /* A load from before the unit is made again in it, by another thread. */
        StmtList *loads = &plan->decided.schedule.steps[tile.copy->store->id].loads;
        loads->capacity = loads->count;
        VEC_FOR (load, tile.loads)
            if (!stmt_contains(unit->statement, load))
                VEC_ADD_ONCE(plan->arena, *loads, load);
    }
}

/* Whether some target could not copy the element asynchronously in its own thread. */
static bool needs_redistribution(Plan *plan, Site *site)
{
    return !site->copy->is_write_back &&
           (site->copy->store->access.type->alignment < WORD_BYTES || direct_to_lds_obstacle(plan, site));
}

/* The compiler cannot count a loop that starts at the thread's index. Told to unroll it, it makes several versions of
 * each copy, which work out their addresses anew in every iteration of the tile loop. */
static bool is_in_unrolled_block_stride_loop(const Plan *plan, const Site *site)
{
    const Stmt *loop = stmt_loop(site->copy->store), *tile_loop = tile_loop_around(plan->subject, site->copy);
    const Term *condition = loop ? facts_of(plan->subject->facts, loop)->condition : NULL;
    return tile_loop && loop != tile_loop && condition && condition->varies && span_editable(loop->span) &&
           !source_token_in(loop->span.file, source_token_from(loop->span.file, loop->span.begin), "for while");
}

static bool gains_by_redistribution(Plan *plan, Site *site, int64_t alignment)
{
    return needs_redistribution(plan, site) ||
           (!site->copy->is_write_back &&
            (site->copy->store->access.type->alignment < alignment || is_in_unrolled_block_stride_loop(plan, site)));
}

static bool unit_gains_by_redistribution(Plan *plan, const TileUnit *unit)
{
    VEC_FOR (tile, unit->tiles)
        if (gains_by_redistribution(plan, plan_site_at(plan, tile.copy->store), tile.alignment))
            return true;
    return false;
}

bool unit_reject_tensor(Plan *plan, const TileUnit *unit, const Reason *reason)
{
    VEC_FOR (tile, unit->tiles) {
        Site *site = plan_site_at(plan, tile.copy->store);
        site->rejections[REJECT_TENSOR] = site->rejections[REJECT_TENSOR] ? site->rejections[REJECT_TENSOR] : reason;
    }
    return !unit_gains_by_redistribution(plan, unit);
}

/* A static array is better served by a guessed shape, which makes it a tile of constant size. */
static bool allows_strip(const Plan *plan, const Site *site)
{
    return !targets_have(plan->options, HAS_DIRECT_TO_LDS) &&
           (shape_is_known(plan->constraints.shape) || site->copy->tile->storage == STORAGE_DYNAMIC_SHARED ||
            !plan->instance->launches.guesses.count);
}

/* Blocks at the edge then make plain copies, which is worth it only where no thread could copy its own element. */
static const Reason *match_for_whole_blocks(Plan *plan, const Site *site, TileDemands demands, TileUnit *unit,
                                            const Reason *otherwise)
{
    demands.is_block_whole = true;
    if (match_tile_unit(plan->subject, plan->instance->copies, site->copy, demands, unit) ||
        !test_whole_block(plan, unit->statement, &(Assumptions){0}))
        return otherwise;
    unit_reject_tensor(plan, unit,
                       refusal(plan->arena, REASON_NOT_ALL_THREADS, NULL, NULL,
                               "not on the tensor rung: some threads may not be here to wait for it"));
    return NULL;
}

static const Reason *match_in_layouts(Plan *plan, Site *site, int64_t least_alignment, TileUnit *unit)
{
    const TileDemands demands = {plan->constraints.shape, least_alignment, allows_strip(plan, site),
                                 layouts_longest_rows(plan), false};
    const Reason *reason = match_tile_unit(plan->subject, plan->instance->copies, site->copy, demands, unit);
    if (reason && reason->code == REASON_NOT_ALL_THREADS && needs_redistribution(plan, site))
        reason = match_for_whole_blocks(plan, site, demands, unit, reason);
    return reason ? reason : layouts_apply(plan, unit);
}

PassResult tiles_choose(Plan *plan)
{
    for (size_t i = 0; i < plan->sites.count && plan->constraints.allows_tiles; i++) {
        Site *site = &plan->sites.items[i];
        const bool may_be_tensor = plan->constraints.allows_tensors && !site->rejections[REJECT_TENSOR];
        if (site->unit || site->rejections[REJECT_ASYNC] || site->rejections[REJECT_TILE] ||
            !(may_be_tensor || gains_by_redistribution(plan, site, CHUNK_BYTES)))
            continue;
        const bool takes_words =
            needs_redistribution(plan, site) || (may_be_tensor && targets_have(plan->options, HAS_TDM));
        TileUnit *unit = site->matched ? site->matched : ARENA_NEW(plan->arena, TileUnit);
        const Reason *reason =
            site->matched ? NULL : match_in_layouts(plan, site, takes_words ? WORD_BYTES : CHUNK_BYTES, unit);
        site->rejections[REJECT_TILE] = reason ? reason : check_unit(plan, unit);
        if (site->rejections[REJECT_TILE])
            continue;
        site->matched = unit;
        if (may_be_tensor || unit_gains_by_redistribution(plan, unit))
            take_unit(plan, unit);
    }
    return PASS_DONE;
}
