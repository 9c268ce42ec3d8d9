#include "transforms/rungs/tma.h"

#include "transforms/cost/cost.h"
#include "transforms/cost/resources.h"
#include "transforms/plan/entry.h"
#include "transforms/plan/hints.h"
#include "transforms/ranges/coordinates.h"
#include "transforms/rungs/packing.h"
#include "transforms/rungs/tile.h"

enum { MAX_SINGLES = 8, MAX_MAPS = 8, ALL_MBARRIERS_BYTES = 128 };

static const Reason *not_a_tensor(const Plan *plan, const char *why)
{
    return refusal(plan->arena, REASON_NOT_A_TENSOR, NULL, NULL, "not on the tensor rung: %s", why);
}

static int64_t bytes_of(const Tile *tile)
{
    return tile->rows * tile->columns * tile->copy->store->access.type->size;
}

bool options_allow_tma(const RewriteOptions *options)
{
    return targets_have(options, HAS_TMA) && targets_all_have(options, HAS_CUDA_HOST_API);
}

bool options_want_tensors(const RewriteOptions *options)
{
    return options_allow_tma(options) || targets_have(options, HAS_TDM) || options_want_packing(options);
}

/* Alignment and mbarriers add to the static shared memory of every entry. */
static bool has_room(Plan *plan)
{
    const Launches *launches = &plan->instance->launches;
    int64_t bytes = static_shared_bytes(plan->subject->kernel, &plan->assumed.constants) + ALL_MBARRIERS_BYTES;
    if (resources_static_obstacle(plan))
        return false;
    VEC_FOR (variable, plan->subject->kernel->variables)
        bytes += variable_is_shared(variable) ? TENSOR_ALIGNMENT : 0;
    VEC_FOR (unit, plan->decided.units)
        VEC_FOR (tile, unit->tiles)
            bytes += tensor_swizzle_period(&tile);
    VEC_FOR (pipeline, plan->decided.pipelines)
        VEC_FOR (tile, pipeline->ring.tiles)
            bytes += plan->decided.spilled_stage_bytes ? 0 : tile->type->size * (plan->decided.stages - 1);
    const int64_t dynamic = launches->dynamic_bytes > 0 ? launches->dynamic_bytes : 0;
    plan->decided.tma_room = dynamic;
    return !plan->decided.dynamic_limit && bytes + dynamic <= STATIC_SHARED_LIMIT;
}

static bool share_a_loop(const Stmt *a, const Stmt *b)
{
    for (const Stmt *loop = stmt_loop(a); loop; loop = stmt_loop(loop))
        if (stmt_contains(loop, b))
            return true;
    return false;
}

/* TMA reaches global memory by another path than ordinary accesses, which needs a fence between them. After a
 * signal, those may be another block's. */
bool copy_follows_global(const Subject *subject, const Copy *copy)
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
    if (cost_spares_tma(plan, site, tile))
        return refusal(plan->arena, REASON_NO_GAIN, NULL, NULL,
                       "not on the tensor rung: the threads' own 16-byte copies cost as little");
    if (overlaps && (plan->constraints.allows_small_tensors || bytes_of(tile) >= PAYING_TENSOR_BYTES))
        return NULL;
    return refusal(plan->arena, REASON_NO_GAIN, NULL, NULL, "not on the tensor rung: %s",
                   overlaps ? "the tile is under 2 KiB" : "nothing would overlap it");
}

static const char *check_place(const Plan *plan, const Site *site)
{
    const Stmt *statement = site->unit->statement;
    if (statement->call)
        return "it is in a helper";
    if (site->pipeline && statement->parent != site->pipeline->ring.loop->body)
        return "the loop does not make it in every iteration";
    if (site->pipeline && site->pipeline->match.slice.early_reads.count && !site->pipeline->asks_driver)
        return "its loop runs with one stage where the arguments overlap";
    if (!site->pipeline && !site->copy->is_write_back && plan->decided.pipelines.count)
        return "it is loaded beside a pipeline";
    if (!site->copy->is_write_back && copy_follows_global(plan->subject, site->copy))
        return "the kernel may have written its source";
    const Type *stored = site->copy->store->access.type,
               *loaded = site->copy->value->kind == CHOICE_LOAD ? site->copy->value->term->type->element : stored;
    return stored->size == loaded->size ? NULL : "its element types differ";
}

static Coordinates coordinates_of(Plan *plan)
{
    return (Coordinates){.subject = plan->subject, .algebra = &plan->decided.algebra};
}

static const Reason *try_tensor(Plan *plan, const Site *site, TmaCopy *moved)
{
    const Variable *array = site->copy->tile;
    const char *why = match_tensor(&plan->decided.algebra, moved->tile, &moved->tensor);
    if (!why && (array->storage != STORAGE_SHARED || !array->declaration || array->declaration->call ||
                 !span_editable(array->declaration_span) || (site->pipeline && array->type->size % TENSOR_ALIGNMENT)))
        why = "its stages cannot be aligned to 128 bytes";
    const int64_t period = tensor_swizzle_period(moved->tile);
    if (!why && period && (plan->decided.spilled_stage_bytes || (site->pipeline && array->type->size % period)))
        why = "its stages cannot be aligned to its swizzle";
    Coordinates coordinates = coordinates_of(plan);
    if (!why)
        moved->coordinates = coordinates_at(&coordinates, site, &moved->tensor);
    plan->assumed.constants |= coordinates.constants;
    if (!why && !moved->coordinates.count)
        why = "the launch cannot tell how far its coordinates go";
    if (!why && plan->decided.maps.count == MAX_MAPS)
        why = "the kernel has too many descriptors";
    return why ? not_a_tensor(plan, why) : launcher_check(plan, "not on the tensor rung");
}

static bool try_bulk(const Plan *plan, const Site *site, TmaCopy *moved)
{
    if (!match_bulk(plan->subject, moved->tile, &moved->first, &moved->length))
        return false;
    /* These are evaluated whatever the guard says. */
    Scope scope = scope_at(plan->subject, site->unit->statement);
    scope.is_gated = true;
    moved->is_bulk = (!moved->length || (moved->length = name_at(&scope, moved->length))) &&
                     (!site->copy->is_write_back || (moved->first = name_at(&scope, moved->first)));
    return moved->is_bulk;
}

static bool is_packable(const Plan *plan, const TmaCopy *moved)
{
    return options_want_packing(plan->options) && !moved->is_bulk && !moved->not_packed;
}

/* What is packed is one user's tiles. */
static int map_for(Plan *plan, const TmaCopy *moved)
{
    VEC_FOR (other, plan->decided.tma_copies)
        if (!other.is_bulk && !is_packable(plan, moved) && !is_packable(plan, &other) &&
            other.tile->copy->is_write_back == moved->tile->copy->is_write_back &&
            tensor_swizzle_period(other.tile) == tensor_swizzle_period(moved->tile) &&
            tensors_agree(&plan->decided.algebra, &other.tensor, &moved->tensor))
            return other.map;
    VEC_PUSH(plan->arena, plan->decided.maps, (TensorMap){.tile = moved->tile, .tensor = moved->tensor});
    return (int)plan->decided.maps.count - 1;
}

/* A contiguous copy needs no descriptor, so by default it gets none. */
static const Reason *try_tma(Plan *plan, const Site *site, TmaCopy *moved)
{
    const Reason *reason = check_profit(plan, site, moved->tile);
    if (reason)
        return reason;
    if (plan->options->all || requested_rung(plan, site) == RUNG_TENSOR || !try_bulk(plan, site, moved))
        reason = try_tensor(plan, site, moved);
    return reason && !try_bulk(plan, site, moved) ? reason : NULL;
}

static const Reason *add_tma_copy(Plan *plan, const Tile *tile)
{
    const Site *site = plan_site_at(plan, tile->copy->store);
    const char *why = tile->length         ? "its length is known only at run time"
                      : tile->picks_buffer ? "its buffer is chosen at run time"
                                           : check_place(plan, site);
    if (site->rejections[REJECT_TENSOR] || why)
        return site->rejections[REJECT_TENSOR] ? site->rejections[REJECT_TENSOR] : not_a_tensor(plan, why);
    TmaCopy moved = {
        .unit = site->unit, .tile = tile, .follows_global = copy_follows_global(plan->subject, site->copy)};
    const ConstantSet without_packing = plan->assumed.constants;
    if (options_want_packing(plan->options)) {
        moved.not_packed = try_tensor(plan, site, &moved);
        moved.not_packed = moved.not_packed ? moved.not_packed : packing_check(plan, site, &moved);
    }
    if (!is_packable(plan, &moved)) {
        plan->assumed.constants = without_packing;
        const Reason *reason = options_allow_tma(plan->options) ? try_tma(plan, site, &moved) : moved.not_packed;
        if (reason)
            return reason;
    }
    moved.map = moved.is_bulk ? -1 : map_for(plan, &moved);
    VEC_PUSH(plan->arena, plan->decided.tma_copies, moved);
    return NULL;
}

static bool has_free_mbarrier(const Plan *plan)
{
    int singles = 0;
    VEC_FOR (moved, plan->decided.tma_copies)
        singles += !moved.tile->copy->is_write_back && !plan_site_at(plan, moved.tile->copy->store)->pipeline;
    return singles <= MAX_SINGLES;
}

/* Barrier placement gives it its waits and fences. */
static void schedule_tma_copy(Plan *plan, const TmaCopy *moved)
{
    const Copy *copy = moved->tile->copy;
    const Pipeline *pipeline = plan_site_at(plan, copy->store)->pipeline;
    Step *unit = &plan->decided.schedule.steps[moved->unit->statement->id];
    if (copy->is_write_back)
        plan->decided.schedule.steps[copy->store->id].needs_fence = true;
    else if (!unit->mbarrier)
        unit->mbarrier = schedule_add_mbarrier(&plan->decided.schedule, pipeline ? &pipeline->ring : NULL);
}

static void describe_map(const Plan *plan, Coordinates *c, int index, TensorMap *map)
{
    map->base = coordinates_argument(c, map->tensor.base);
    map->offset = coordinates_range(c, map->tensor.offset);
    for (int i = 0; i < map->tensor.rank; i++) {
        map->axes[i].stride = coordinates_range(c, map->tensor.axes[i].stride);
        map->axes[i].extent = map->tensor.axes[i].is_bounded ? coordinates_range(c, map->tensor.axes[i].extent) : NULL;
        VEC_FOR (user, plan->decided.tma_copies) {
            if (user.map != index)
                continue;
            const Axis *axis = &user.tensor.axes[i];
            const Sum last = sum_add(c->algebra, axis->start, 1, sum_constant(c->algebra, axis->size - axis->box));
            VEC_PUSH(plan->arena, map->axes[i].starts, coordinates_range(c, axis->start));
            VEC_PUSH(plan->arena, map->axes[i].starts, coordinates_range(c, last));
        }
    }
}

/* Works out what the launcher does for the descriptors. */
static void describe_launch(Plan *plan)
{
    Decisions *decided = &plan->decided;
    Coordinates coordinates = coordinates_of(plan);
    for (size_t i = 0; i < decided->maps.count; i++)
        describe_map(plan, &coordinates, (int)i, &decided->maps.items[i]);
    if (decided->packs)
        decided->packing_tests = packing_tests(plan, &coordinates);
    if (decided->maps.count && plan->constraints.allows_small_tensors && !plan->options->all)
        decided->least_tma_bytes = PAYING_TENSOR_BYTES;
    plan->assumed.constants |= coordinates.constants;
}

PassResult tma_choose(Plan *plan)
{
    if (!plan->constraints.allows_tensors || !plan->decided.units.count || targets_have(plan->options, HAS_TDM))
        return PASS_DONE;
    plan->decided.algebra =
        (Algebra){.arena = plan->arena, .facts = plan->subject->facts, .shape = plan->constraints.shape};
    const ConstantSet without_tma = plan->assumed.constants;
    const Reason *full =
        has_room(plan) ? NULL : not_a_tensor(plan, "its mbarriers and alignment may not fit in shared memory");
    bool is_stale = false;
    VEC_FOR (unit, plan->decided.units) {
        const size_t known = plan->decided.tma_copies.count;
        const size_t known_maps = plan->decided.maps.count;
        const Reason *reason = full;
        for (size_t i = 0; i < unit->tiles.count && !reason; i++)
            reason = add_tma_copy(plan, &unit->tiles.items[i]);
        if (!reason && !has_free_mbarrier(plan))
            reason = not_a_tensor(plan, "the kernel has too many loads outside pipelines");
        if (!reason)
            continue;
        plan->decided.tma_copies.count = known;
        plan->decided.maps.count = known_maps;
        is_stale |= unit_reject_tensor(plan, unit, reason);
    }
    plan->decided.packs = plan->decided.maps.count > 0;
    VEC_FOR (moved, plan->decided.tma_copies)
        plan->decided.packs &= moved.is_bulk || is_packable(plan, &moved);
    plan->decided.describes = options_allow_tma(plan->options) &&
                              (!plan->decided.packs || plan->constraints.allows_small_tensors || tma_pays(plan));
    VEC_FOR (moved, plan->decided.tma_copies)
        plan_site_at(plan, moved.tile->copy->store)->rung =
            moved.is_bulk || !plan->decided.describes ? RUNG_TILE : RUNG_TENSOR;
    VEC_FOR (moved, plan->decided.tma_copies)
        schedule_tma_copy(plan, &moved);
    if (!plan->decided.tma_copies.count)
        plan->assumed.constants = without_tma;
    describe_launch(plan);
    return is_stale ? PASS_REJECTED : PASS_DONE;
}

bool tma_copy_moves_in(Plan *plan, const Copy *copy, const Stmt *loop)
{
    const TmaCopy *moved = plan_tma_copy(plan, copy);
    return moved && !moved->is_bulk && tensor_moves_in(&plan->decided.algebra, &moved->tensor, loop);
}

bool tma_pays(const Plan *plan)
{
    VEC_FOR (moved, plan->decided.tma_copies)
        if (moved.map == 0)
            return plan->options->all ||
                   requested_rung(plan, plan_site_at(plan, moved.tile->copy->store)) == RUNG_TENSOR ||
                   bytes_of(moved.tile) >= PAYING_TENSOR_BYTES;
    return true;
}
