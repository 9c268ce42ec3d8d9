#include "transforms/rungs/tma.h"

#include "rewriter/expressions/coordinates.h"
#include "rewriter/expressions/print.h"
#include "rewriter/launcher/entry.h"
#include "rewriter/launcher/launcher.h"
#include "transforms/cost.h"
#include "transforms/hints.h"
#include "transforms/resources.h"
#include "transforms/rungs/packing.h"
#include "transforms/rungs/tile.h"

enum { MAX_SINGLES = 8, MAX_MAPS = 8, ENGINE_BYTES = 128 };

static const Reason *not_a_tensor(const Plan *plan, const char *why)
{
    return refusal(plan->arena, REASON_NOT_A_TENSOR, NULL, NULL, "not moved by the copy engine: %s", why);
}

static int64_t bytes_of(const Tile *tile)
{
    return tile->rows * tile->columns * tile->copy->store->type->size;
}

bool options_have_engine(const RewriteOptions *options)
{
    VEC_FOR (target, options->targets)
        if (target->has_tensor_copy && (target->vendor == VENDOR_AMD || !targets_have(options, VENDOR_AMD)))
            return true;
    return false;
}

bool options_want_transfers(const RewriteOptions *options)
{
    return options_have_engine(options) || options_want_packing(options);
}

const Transfer *transfer_of(const Plan *plan, const Copy *copy)
{
    for (size_t i = 0; i < plan->transfers.count; i++)
        if (plan->transfers.items[i].tile->copy == copy)
            return &plan->transfers.items[i];
    return NULL;
}

/* Alignment and mbarriers add to the static shared memory of every entry. */
static bool has_room(Plan *plan)
{
    const Launches *launches = &plan->instance->launches;
    int64_t bytes = static_shared_bytes(plan->subject->kernel, &plan->constants) + ENGINE_BYTES;
    if (resources_static_obstacle(plan))
        return false;
    VEC_FOR (variable, plan->subject->kernel->variables)
        bytes += variable_is_shared(variable) ? TENSOR_ALIGNMENT : 0;
    VEC_FOR (unit, plan->units)
        VEC_FOR (tile, unit->tiles)
            bytes += tensor_swizzle_period(&tile);
    VEC_FOR (pipeline, plan->pipelines)
        VEC_FOR (tile, pipeline->ring.tiles)
            bytes += plan->spilled_stage_bytes ? 0 : tile->type->size * (plan->stages - 1);
    const int64_t dynamic = launches->dynamic_bytes > 0 ? launches->dynamic_bytes : 0;
    plan->engine_room = dynamic;
    return !plan->dynamic_limit && bytes + dynamic <= STATIC_SHARED_LIMIT;
}

static bool share_a_loop(const Stmt *a, const Stmt *b)
{
    for (const Stmt *loop = stmt_loop(a); loop; loop = stmt_loop(loop))
        if (stmt_contains(loop, b))
            return true;
    return false;
}

/* The engine reaches global memory by another path than ordinary accesses, which needs a fence between them. After a
 * signal, those may be another block's. */
bool transfer_follows_global(const Subject *subject, const Copy *copy)
{
    const Stmt *own = copy->is_write_back ? copy->store : copy->loads.items[0];
    const Access *mine = facts_of(subject->facts, own)->accesses.items[0];
    VEC_FOR (stmt, subject->kernel->statements)
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            if (stmt != own && (stmt->id < own->id || share_a_loop(own, stmt)) &&
                ((access_may_signal(access) && access->spaces & SPACE_GLOBAL) ||
                 ((access->writes || mine->writes) && may_alias_in_global(&subject->aliasing, access, mine))))
                return true;
    return false;
}

static const Reason *check_profit(const Plan *plan, const Site *site, const Tile *tile)
{
    const bool overlaps = site->pipeline || (site->copy->is_write_back && stmt_loop(site->unit->statement));
    if (plan->options->all || requested_rung(plan, site) == RUNG_TENSOR)
        return NULL;
    if (cost_spares_engine(plan, site, tile))
        return refusal(plan->arena, REASON_NO_GAIN, NULL, NULL,
                       "not moved by the copy engine: each thread makes one 16-byte copy, and waits for others anyway");
    if (overlaps && (plan->premises.allows_small_transfers || bytes_of(tile) >= PAYING_TRANSFER_BYTES))
        return NULL;
    return refusal(plan->arena, REASON_NO_GAIN, NULL, NULL, "not moved by the copy engine: %s",
                   overlaps ? "the tile is under 2 KiB" : "nothing would overlap it");
}

static const char *check_place(const Plan *plan, const Site *site)
{
    const Stmt *statement = site->unit->statement;
    if (statement->call)
        return "it is in a helper";
    if (site->pipeline && statement->parent != site->pipeline->ring.loop->body)
        return "the loop does not make it on every trip";
    if (site->pipeline && site->pipeline->match.slice.bypasses.count && !site->pipeline->asks_driver)
        return "its loop runs with one stage where the arguments overlap";
    if (!site->pipeline && !site->copy->is_write_back && plan->pipelines.count)
        return "it is loaded beside a pipeline";
    if (!site->copy->is_write_back && transfer_follows_global(plan->subject, site->copy))
        return "the kernel may have written its source";
    const Type *stored = site->copy->store->type,
               *loaded = site->copy->value->kind == CHOICE_LOAD ? site->copy->value->term->type->element : stored;
    return stored->size == loaded->size ? NULL : "its element types differ";
}

static const Reason *try_tensor(Plan *plan, const Site *site, Transfer *transfer)
{
    const Variable *array = site->copy->tile;
    const char *why = match_tensor(&plan->algebra, transfer->tile, &transfer->tensor);
    if (!why && (array->storage != STORAGE_SHARED || !array->declaration || array->declaration->call ||
                 !span_editable(array->declaration_span) || (site->pipeline && array->type->size % TENSOR_ALIGNMENT)))
        why = "its stages cannot be aligned to 128 bytes";
    const int64_t period = tensor_swizzle_period(transfer->tile);
    if (!why && period && (plan->spilled_stage_bytes || (site->pipeline && array->type->size % period)))
        why = "its stages cannot be aligned to its swizzle";
    if (!why && !coordinates_can_be_written(plan, site, &transfer->tensor))
        why = "the launch cannot tell how far its coordinates go";
    if (!why && plan->map_count == MAX_MAPS)
        why = "the kernel has too many descriptors";
    return why ? not_a_tensor(plan, why) : launcher_check(plan, "not moved by the copy engine");
}

static bool try_run(const Plan *plan, const Site *site, Transfer *transfer)
{
    if (!match_run(plan->subject, transfer->tile, &transfer->first, &transfer->length))
        return false;
    /* These are evaluated whatever the guard says. */
    Speller speller = {.subject = plan->subject, .at = site->unit->statement, .row = "r", .column = "c"};
    if (transfer->length)
        spell_value(&speller, transfer->length);
    if (site->copy->is_write_back)
        spell_value(&speller, transfer->first);
    transfer->is_bulk = !speller.failed;
    return transfer->is_bulk;
}

static bool is_packable(const Plan *plan, const Transfer *transfer)
{
    return options_want_packing(plan->options) && !transfer->is_bulk && !transfer->not_packed;
}

/* What is packed is one user's tiles. */
static int map_for(Plan *plan, const Transfer *transfer)
{
    VEC_FOR (other, plan->transfers)
        if (!other.is_bulk && !is_packable(plan, transfer) && !is_packable(plan, &other) &&
            other.tile->copy->is_write_back == transfer->tile->copy->is_write_back &&
            tensor_swizzle_period(other.tile) == tensor_swizzle_period(transfer->tile) &&
            tensors_agree(&plan->algebra, &other.tensor, &transfer->tensor))
            return other.map;
    return plan->map_count++;
}

/* A contiguous run needs no descriptor, so by default it gets none. */
static const Reason *try_engine(Plan *plan, const Site *site, Transfer *transfer)
{
    const Reason *reason = check_profit(plan, site, transfer->tile);
    if (reason)
        return reason;
    if (plan->options->all || requested_rung(plan, site) == RUNG_TENSOR || !try_run(plan, site, transfer))
        reason = try_tensor(plan, site, transfer);
    return reason && !try_run(plan, site, transfer) ? reason : NULL;
}

static const Reason *add_transfer(Plan *plan, const Tile *tile)
{
    const Site *site = plan_site_at(plan, tile->copy->store);
    const char *why = tile->length         ? "its length is known only at run time"
                      : tile->picks_buffer ? "its buffer is chosen at run time"
                                           : check_place(plan, site);
    if (site->vetoes[VETO_TENSOR] || why)
        return site->vetoes[VETO_TENSOR] ? site->vetoes[VETO_TENSOR] : not_a_tensor(plan, why);
    Transfer transfer = {
        .unit = site->unit, .tile = tile, .follows_global = transfer_follows_global(plan->subject, site->copy)};
    const ConstantSet without_packing = plan->constants;
    if (options_want_packing(plan->options)) {
        transfer.not_packed = try_tensor(plan, site, &transfer);
        transfer.not_packed = transfer.not_packed ? transfer.not_packed : packing_check(plan, site, &transfer);
    }
    if (!is_packable(plan, &transfer)) {
        plan->constants = without_packing;
        const Reason *reason =
            options_have_engine(plan->options) ? try_engine(plan, site, &transfer) : transfer.not_packed;
        if (reason)
            return reason;
    }
    transfer.map = transfer.is_bulk ? -1 : map_for(plan, &transfer);
    VEC_PUSH(plan->arena, plan->transfers, transfer);
    return NULL;
}

bool transfer_veto_unit(Plan *plan, const TileUnit *unit, const Reason *reason)
{
    VEC_FOR (tile, unit->tiles) {
        Site *site = plan_site_at(plan, tile.copy->store);
        site->vetoes[VETO_TENSOR] = site->vetoes[VETO_TENSOR] ? site->vetoes[VETO_TENSOR] : reason;
    }
    return !unit_gains_by_redealing(plan, unit);
}

static bool has_free_mbarrier(const Plan *plan)
{
    int singles = 0;
    VEC_FOR (transfer, plan->transfers)
        singles += !transfer.tile->copy->is_write_back && !plan_site_at(plan, transfer.tile->copy->store)->pipeline;
    return singles <= MAX_SINGLES;
}

/* Barrier placement gives it its waits and fences. */
static void schedule_transfer(Plan *plan, const Transfer *transfer)
{
    const Copy *copy = transfer->tile->copy;
    const Pipeline *pipeline = plan_site_at(plan, copy->store)->pipeline;
    Step *unit = &plan->schedule.steps[transfer->unit->statement->id];
    if (copy->is_write_back)
        plan->schedule.steps[copy->store->id].needs_fence = true;
    else if (!unit->mbarrier)
        unit->mbarrier = schedule_add_mbarrier(&plan->schedule, pipeline ? &pipeline->ring : NULL);
}

bool choose_transfers(Plan *plan)
{
    if (!plan->premises.allows_transfers || !plan->units.count)
        return true;
    plan->algebra = (Algebra){.arena = plan->arena, .facts = plan->subject->facts, .shape = plan->premises.shape};
    const ConstantSet without_engine = plan->constants;
    const Reason *full =
        has_room(plan) ? NULL : not_a_tensor(plan, "its mbarriers and alignment may not fit in shared memory");
    bool is_stale = false;
    VEC_FOR (unit, plan->units) {
        const size_t known = plan->transfers.count;
        const int known_maps = plan->map_count;
        const Reason *reason = full;
        for (size_t i = 0; i < unit->tiles.count && !reason; i++)
            reason = add_transfer(plan, &unit->tiles.items[i]);
        if (!reason && !has_free_mbarrier(plan))
            reason = not_a_tensor(plan, "the kernel has too many loads outside pipelines");
        if (!reason)
            continue;
        plan->transfers.count = known;
        plan->map_count = known_maps;
        is_stale |= transfer_veto_unit(plan, unit, reason);
    }
    plan->packs = plan->map_count > 0;
    VEC_FOR (transfer, plan->transfers)
        plan->packs &= transfer.is_bulk || is_packable(plan, &transfer);
    plan->describes = options_have_engine(plan->options) &&
                      (!plan->packs || plan->premises.allows_small_transfers || transfers_pay(plan));
    VEC_FOR (transfer, plan->transfers)
        plan_site_at(plan, transfer.tile->copy->store)->rung =
            transfer.is_bulk || !plan->describes ? RUNG_TILE : RUNG_TENSOR;
    VEC_FOR (transfer, plan->transfers)
        schedule_transfer(plan, &transfer);
    if (!plan->transfers.count)
        plan->constants = without_engine;
    return !is_stale;
}

bool transfer_moves_in(Plan *plan, const Copy *copy, const Stmt *loop)
{
    const Transfer *transfer = transfer_of(plan, copy);
    return transfer && !transfer->is_bulk && tensor_moves_in(&plan->algebra, &transfer->tensor, loop);
}

bool transfers_pay(const Plan *plan)
{
    VEC_FOR (transfer, plan->transfers)
        if (transfer.map == 0)
            return plan->options->all ||
                   requested_rung(plan, plan_site_at(plan, transfer.tile->copy->store)) == RUNG_TENSOR ||
                   bytes_of(transfer.tile) >= PAYING_TRANSFER_BYTES;
    return true;
}
