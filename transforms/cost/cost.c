#include "transforms/cost/cost.h"

#include "analysis/dependence/extent.h"
#include "transforms/cost/in_place.h"
#include "transforms/cost/resources.h"
#include "transforms/cost/stages.h"
#include "transforms/plan/entry.h"
#include "transforms/plan/hints.h"

#include <string.h>

enum {
    USUAL_THREADS = 256,
    BASE_REGISTERS = 24,
    BYTES_IN_FLIGHT = 32 * 1024, /* on one SM, to reach full bandwidth */
    MOST_CHOSEN_STAGES = 3,      /* four have not been seen to beat two */
    ITERATIONS_COUNTED = 8,
};

static int block_threads(const Plan *plan)
{
    const Launches *launches = &plan->instance->launches;
    if (shape_is_known(plan->constraints.shape))
        return (int)shape_threads(plan->constraints.shape);
    return launches->guesses.count ? (int)shape_threads(launches->guesses.items[0]) : USUAL_THREADS;
}

/* Only the vendor compiler knows registers, but small local arrays will live in them. */
static int least_registers(const Kernel *kernel)
{
    int64_t largest = 0;
    VEC_FOR (variable, kernel->variables)
        if (variable->storage == STORAGE_LOCAL && variable->type->size > largest && variable->type->size <= 512)
            largest = variable->type->size;
    return BASE_REGISTERS + (int)(largest / 4);
}

static int resident_blocks(const Plan *plan, const Target *target, int64_t shared_bytes)
{
    const int threads = block_threads(plan);
    const int by_registers = target->registers_per_sm / (least_registers(plan->subject->kernel) * threads);
    const int blocks = target_resident_blocks(target, threads, shared_bytes);
    return by_registers && by_registers < blocks ? by_registers : blocks;
}

/* The first target on which the larger size costs a resident block. NULL if there is none. */
static const Target *loses_block(const Plan *plan, int64_t before, int64_t after)
{
    VEC_FOR (target, plan->options->targets)
        if (target_has_async_copy(target) &&
            resident_blocks(plan, target, after) < resident_blocks(plan, target, before))
            return target;
    return NULL;
}

/* Matrix cores are kept busy by a few warps whose operands are ready, so such a kernel can spare resident blocks. */
static const Target *loses_needed_block(const Plan *plan, int64_t before, int64_t after)
{
    enum { ENOUGH_THREADS = 256 };
    const Kernel *kernel = plan->subject->kernel;
    if (!uses_matrix_cores(kernel, kernel->body))
        return loses_block(plan, before, after);
    VEC_FOR (target, plan->options->targets) {
        const int left = resident_blocks(plan, target, after);
        if (target_has_async_copy(target) && left * block_threads(plan) < ENOUGH_THREADS &&
            (!left || left + 1 < resident_blocks(plan, target, before)))
            return target;
    }
    return NULL;
}

int cost_count_iterations(const Plan *plan, const Stmt *loop, Point point, int most)
{
    for (int iterations = 0; iterations < most; iterations++) {
        int64_t goes_on;
        point_bind_iteration(plan->subject->facts, &point, loop, 0, iterations == 0);
        if (point_evaluate(&point, facts_of(plan->subject->facts, loop)->condition, &goes_on) && !goes_on)
            return iterations;
    }
    return most;
}

static int count_iterations(const Plan *plan, const Stmt *loop)
{
    return cost_count_iterations(plan, loop, (Point){.shape = plan->constraints.shape}, ITERATIONS_COUNTED);
}

/* A thread's own 16-byte elements need no test of alignment, so TMA saves it only a few instructions. That does not
 * repay a second kind of wait, a swizzle in a short loop of matrix instructions, or a test of the shape on other
 * targets. */
bool cost_spares_tma(const Plan *plan, const Site *site, const Tile *tile)
{
    const int64_t copies = (tile->rows * tile->columns + block_threads(plan) - 1) / block_threads(plan);
    if (!site->pipeline || site->copy->store->access.type->alignment < CHUNK_BYTES)
        return false;
    if (!targets_all_have(plan->options, HAS_TMA) ||
        (copies <= 2 && uses_matrix_cores(plan->subject->kernel, site->pipeline->ring.loop)))
        return true;
    VEC_FOR (other, plan->sites)
        if (copies == 1 && other.pipeline == site->pipeline && other.rung != RUNG_NONE &&
            (!other.unit || other.rejections[REJECT_TENSOR]))
            return true;
    return false;
}

static int requested_stages(const Plan *plan, const Stmt *loop)
{
    STMT_WALK (stmt, plan->subject->kernel, loop->body)
        if (stmt->hints.stages && stmt->kind != STMT_LOOP)
            return stmt->hints.stages;
    return hints_at(plan->options, plan->subject->kernel, loop).stages;
}

static bool fills_tile(const Plan *plan, const Stmt *loop, const Stmt *load)
{
    VEC_FOR (site, plan->sites) {
        if (site.copy->is_write_back || !stmt_contains(loop->body, site.copy->store))
            continue;
        const StmtList awaited = loads_awaited_by(plan->subject, loop, site.copy->store);
        if (VEC_HAS(awaited, load))
            return true;
    }
    return false;
}

/* gfx9 has one counter, in order, so using a value that was loaded after the prefetch waits for the prefetch. */
static const Stmt *find_draining_load(const Plan *plan, const Stmt *loop)
{
    if (targets_have(plan->options, HAS_COPY_BY_LANE))
        return NULL;
    /* What comes before the last tile's store is loaded when the loop waits for its tiles anyway. */
    unsigned last_store = 0;
    VEC_FOR (site, plan->sites)
        if (!site.copy->is_write_back && tile_loop_around(plan->subject, site.copy) == loop &&
            !is_made_from_shared(plan->subject, loop, site.copy->store))
            last_store = site.copy->store->id;
    bool follows_barrier = false;
    STMT_WALK (stmt, plan->subject->kernel, loop->body) {
        if (stmt->id < last_store)
            continue;
        const StmtFacts *facts = facts_of(plan->subject->facts, stmt);
        follows_barrier |= stmt->kind == STMT_BARRIER && stmt->sync.scope == BARRIER_BLOCK;
        /* What all threads read alike goes by the scalar cache, which has another counter. */
        if (follows_barrier && stmt->kind == STMT_LOAD && facts->accesses.count &&
            facts->accesses.items[0]->spaces & SPACE_GLOBAL && facts->address->varies &&
            !plan->decided.schedule.steps[stmt->id].is_absorbed && !plan_site_at(plan, stmt) &&
            !fills_tile(plan, loop, stmt))
            return stmt;
    }
    return NULL;
}

bool cost_is_short(const Plan *plan, const Stmt *loop)
{
    return loop->condition && !plan->options->all && !requested_stages(plan, loop) &&
           count_iterations(plan, loop) < (targets_have(plan->options, HAS_COMMIT_GROUPS) ? 3 : 4);
}

const Reason *cost_check_loop(const Plan *plan, const Stmt *loop)
{
    const int requested = requested_stages(plan, loop);
    if (requested == 1)
        return refusal(plan->arena, REASON_TURNED_OFF, NULL, NULL, "not prefetched: one stage was asked for");
    if (plan->options->all || requested)
        return NULL;
    if (cost_is_short(plan, loop))
        return refusal(plan->arena, REASON_NO_GAIN, NULL, NULL, "not prefetched: the loop runs only %d iteration(s)",
                       count_iterations(plan, loop));
    const Stmt *load = find_draining_load(plan, loop);
    return load ? refusal(plan->arena, REASON_NO_GAIN, load, "this one",
                          "not prefetched: an ordinary load in the loop would wait for the prefetch")
                : NULL;
}

const Reason *cost_check_stage_copies(const Plan *plan, const TileLoop *match)
{
    if (plan->options->all || requested_stages(plan, match->loop) ||
        (!match->live_in.count && !match->live_out.count) || !match->loop->condition ||
        count_iterations(plan, match->loop) >= ITERATIONS_COUNTED)
        return NULL;
    return refusal(plan->arena, REASON_NO_GAIN, NULL, NULL,
                   "not prefetched: %d iterations do not repay copying a tile between its stages",
                   count_iterations(plan, match->loop));
}

typedef struct {
    int64_t fixed, stage; /* static bytes: all, and those of the tiles */
    int64_t dynamic;      /* what launches are known to pass */
    bool stages_dynamic;
} Footprint;

static int64_t bytes_with(Footprint f, int stages)
{
    return f.fixed + f.stage * (stages - 1) + f.dynamic * (f.stages_dynamic ? stages : 1);
}

static Footprint footprint(const Plan *plan)
{
    const Launches *launches = &plan->instance->launches;
    Footprint f = {.fixed = static_shared_bytes(plan->subject->kernel, &(ConstantSet){0})};
    f.dynamic = launches->dynamic_bytes > 0 ? launches->dynamic_bytes : 0;
    VEC_FOR (pipeline, plan->decided.pipelines) {
        VEC_FOR (tile, pipeline->ring.tiles) {
            f.stages_dynamic |= tile->storage == STORAGE_DYNAMIC_SHARED;
            f.stage +=
                tile->storage == STORAGE_SHARED ? (tile->type->size + CHUNK_BYTES - 1) / CHUNK_BYTES * CHUNK_BYTES : 0;
        }
    }
    /* A launch that computes its size passes at least what the kernel uses. */
    if (launches->dynamic_bytes < 0 && f.stages_dynamic && shape_is_known(plan->constraints.shape)) {
        const Extent used =
            dynamic_extent(plan->arena, plan->subject->facts, plan->constraints.shape, plan->subject->kernel->body);
        f.dynamic = used.is_complete ? used.bytes : 0;
    }
    return f;
}

/* What a launch may pass without asking. Every AMD GPU has 64 KiB, and the launch tests that it is built for one. */
static int64_t unasked_limit(const Plan *plan, Footprint f)
{
    enum { LEAST_LDS_BYTES = 64 * 1024 };
    VEC_FOR (target, plan->options->targets)
        if (target->static_shared_limit < LEAST_LDS_BYTES)
            return STATIC_SHARED_LIMIT;
    return !f.fixed && bytes_with(f, 2) > STATIC_SHARED_LIMIT ? LEAST_LDS_BYTES : STATIC_SHARED_LIMIT;
}

/* The launch tests its size against this when it runs. */
static int64_t dynamic_limit(const Plan *plan, Footprint f, bool keeps_blocks)
{
    enum { UNIT = 1024 };
    const int64_t fixed = f.fixed + f.stage * (plan->decided.stages - 1);
    if (unasked_limit(plan, f) > STATIC_SHARED_LIMIT)
        return unasked_limit(plan, f);
    int64_t limit = STATIC_SHARED_LIMIT - fixed;
    while (keeps_blocks && limit > UNIT && loses_needed_block(plan, f.fixed + f.dynamic, fixed + limit))
        limit = (limit - 1) / UNIT * UNIT;
    return limit;
}

static bool wants_another_stage(const Plan *plan, Footprint f, int stages)
{
    if (!targets_all_have(plan->options, HAS_COMMIT_GROUPS))
        return false;
    const int blocks = resident_blocks(plan, plan->options->targets.items[0], bytes_with(f, stages));
    VEC_FOR (pipeline, plan->decided.pipelines)
        if (count_iterations(plan, pipeline->ring.loop) < stages + 2)
            return false;
    /* Another stage costs registers, which an SM that is full of threads does not have. */
    const bool has_room = 2 * blocks * block_threads(plan) <= plan->options->targets.items[0]->threads_per_sm &&
                          least_registers(plan->subject->kernel) <= 2 * BASE_REGISTERS;
    return has_room && stages < MOST_CHOSEN_STAGES && !f.stages_dynamic &&
           (int64_t)blocks * (stages - 1) * f.stage < BYTES_IN_FLIGHT &&
           !loses_block(plan, bytes_with(f, 1), bytes_with(f, stages + 1));
}

static bool pipeline_shares_tile(const Plan *plan, const Pipeline *pipeline)
{
    VEC_FOR (other, plan->decided.pipelines)
        VEC_FOR (tile, other->ring.tiles)
            if (other != pipeline && VEC_HAS(pipeline->ring.tiles, tile))
                return true;
    return false;
}

/* Whether all stages but the first can move to the dynamic shared memory of a second entry point. */
static bool can_spill(const Plan *plan, int stages)
{
    if (!targets_all_have(plan->options, HAS_SHARED_OPT_IN))
        return false;
    VEC_FOR (pipeline, plan->decided.pipelines) {
        if (pipeline->ring.has_live_in || pipeline->ring.has_live_out || pipeline_shares_tile(plan, pipeline))
            return false;
        VEC_FOR (tile, pipeline->ring.tiles)
            if (!VEC_HAS(pipeline->match.handles, tile) || needed_alignment(plan, tile) > TENSOR_ALIGNMENT)
                return false;
    }
    /* The launcher asks the device for room beside the largest static size. */
    VEC_FOR (target, plan->options->targets)
        if (target_has_async_copy(target) &&
            STATIC_SHARED_LIMIT + (stages - 1) * spilled_offset(plan, NULL) + TENSOR_ALIGNMENT >
                target->shared_per_sm - target->shared_reserved_per_block)
            return false;
    return !kernel_uses_dynamic_shared(plan->subject->kernel) && !launcher_check(plan, "");
}

/* Whether a launch can ask for dynamic stages beyond 48 KiB. */
static bool can_ask_for_shared(const Plan *plan, Footprint f, int stages)
{
    if (!f.stages_dynamic || !f.dynamic || !targets_all_have(plan->options, HAS_SHARED_OPT_IN) ||
        f.fixed + f.stage * (stages - 1) > STATIC_SHARED_LIMIT)
        return false;
    VEC_FOR (target, plan->options->targets)
        if (target_has_async_copy(target) &&
            bytes_with(f, stages) > target->shared_per_sm - target->shared_reserved_per_block)
            return false;
    return !launcher_check(plan, "") || !entry_check_launches(plan);
}

/* Beyond 48 KiB the output tests the limit of the target that it is compiled for, so the roomiest decides. */
static int64_t static_limit(const Plan *plan, Footprint f)
{
    if (f.stages_dynamic)
        return unasked_limit(plan, f);
    int64_t limit = STATIC_SHARED_LIMIT;
    VEC_FOR (target, plan->options->targets)
        if (target->static_shared_limit > limit)
            limit = target->static_shared_limit;
    return limit;
}

static const Target *keeps_one_workgroup(const Plan *plan, int64_t bytes)
{
    VEC_FOR (target, plan->options->targets)
        if (!target_has(target, HAS_COMMIT_GROUPS) && target_has_async_copy(target) &&
            2 * bytes > target->shared_per_sm)
            return target;
    return NULL;
}

static const Reason *refuse_for_blocks(const Plan *plan, const Target *target, int64_t before, int64_t after)
{
    Reason *reason = ARENA_NEW(plan->arena, Reason);
    *reason = *refusal(plan->arena, REASON_NO_GAIN, NULL, NULL,
                       "not prefetched: %lld bytes of shared memory in place of %lld leave %d resident blocks on %s in "
                       "place of %d",
                       (long long)after, (long long)before, resident_blocks(plan, target, after), target->name,
                       resident_blocks(plan, target, before));
    reason->guesses_registers = true;
    return reason;
}

const Reason *cost_choose_stages(Plan *plan)
{
    const Footprint f = footprint(plan);
    int requested = 0;
    VEC_FOR (pipeline, plan->decided.pipelines) {
        const int asked = requested_stages(plan, pipeline->ring.loop);
        requested = asked > requested ? asked : requested;
    }
    const int wanted = requested ? requested : 2, most = plan->constraints.most_stages;
    plan->decided.dynamic_limit = 0;
    if (wanted > 1 && most > 1 && in_place_choose(plan, wanted < most ? wanted : most))
        return NULL;
    if (f.stages_dynamic && entry_check(plan))
        return entry_check(plan);
    const char *obstacle = f.stages_dynamic ? resources_dynamic_obstacle(plan) : resources_static_obstacle(plan);
    if (obstacle)
        return refusal(plan->arena, REASON_SHARED_MEMORY_FULL, NULL, NULL, "not prefetched: %s", obstacle);
    int stages = wanted;
    while (!requested && wants_another_stage(plan, f, stages))
        stages++;
    stages = stages < most ? stages : most;
    /* A stage that was not asked for is not worth a second entry point. */
    const int least = requested ? stages : 2;
    const bool spills = bytes_with(f, least) > STATIC_SHARED_LIMIT && can_spill(plan, least);
    const bool must_ask = f.stages_dynamic && static_size_may_vary(plan);
    const bool asks = (must_ask || bytes_with(f, least) > STATIC_SHARED_LIMIT) && can_ask_for_shared(plan, f, least);
    if (must_ask && !asks)
        return refusal(plan->arena, REASON_SHARED_MEMORY_FULL, NULL, NULL,
                       "not prefetched: in another build its static shared memory may leave no room for the stages");
    if (spills || asks)
        stages = least;
    while (!spills && !asks && stages > 1 && bytes_with(f, stages) > static_limit(plan, f))
        stages--;
    if (stages < 2)
        return refusal(plan->arena, REASON_SHARED_MEMORY_FULL, NULL, NULL,
                       "not prefetched: two stages need %lld bytes of shared memory", (long long)bytes_with(f, 2));
    const bool keeps_blocks = !plan->options->all && !requested;
    const Target *target = keeps_blocks ? loses_needed_block(plan, bytes_with(f, 1), bytes_with(f, stages)) : NULL;
    if (target)
        return refuse_for_blocks(plan, target, bytes_with(f, 1), bytes_with(f, stages));
    target = keeps_blocks ? keeps_one_workgroup(plan, bytes_with(f, stages)) : NULL;
    if (target)
        return refusal(plan->arena, REASON_NO_GAIN, NULL, NULL,
                       "not prefetched: with %lld bytes of shared memory, only one workgroup fits on %s",
                       (long long)bytes_with(f, stages), target->name);
    plan->decided.stages = stages;
    plan->decided.asks_for_shared = asks && !launcher_check(plan, "");
    plan->decided.passes_static_limit = !spills && !f.stages_dynamic && bytes_with(f, stages) > STATIC_SHARED_LIMIT;
    plan->decided.spilled_stage_bytes = spills ? spilled_offset(plan, NULL) : 0;
    plan->decided.dynamic_limit = asks               ? bytes_with(f, stages)
                                  : f.stages_dynamic ? dynamic_limit(plan, f, keeps_blocks)
                                                     : 0;
    return plan->decided.dynamic_limit && !plan_has_launcher(plan) ? entry_check_launches(plan) : NULL;
}

bool cost_allows_growth(const Plan *plan, int64_t bytes)
{
    enum { TMA_SLACK = 2048 };
    const int64_t before = bytes_with(footprint(plan), plan->decided.stages ? plan->decided.stages : 1);
    if (plan_stages_by_entry(plan) ||
        before + bytes + (plan->decided.tma_copies.count ? TMA_SLACK : 0) > STATIC_SHARED_LIMIT)
        return false;
    return !resources_static_obstacle(plan) &&
           (plan->options->all || !loses_needed_block(plan, before, before + bytes));
}

bool cost_growth_is_free(const Plan *plan, int64_t bytes)
{
    const int64_t before = bytes_with(footprint(plan), plan->decided.stages);
    return cost_allows_growth(plan, bytes) && !loses_block(plan, before, before + bytes);
}

/* ---- Copies that are not prefetched ---- */

static const Stmt *next_wait(const Plan *plan, const Stmt *store)
{
    VEC_FOR (stmt, plan->subject->kernel->statements)
        if (stmt->id > store->id && added_find(plan->decided.schedule.steps[stmt->id].before, ADDED_WAIT_COPIES))
            return stmt;
    return NULL;
}

/* The compiler batches plain loads, unless a branch or a run-time loop bound makes it wait for each in turn. */
static bool merges_loads(const Plan *plan, const Stmt *wait)
{
    int copies = 0;
    bool has_branch = false;
    const Facts *facts = plan->subject->facts;
    VEC_FOR (site, plan->sites) {
        const Stmt *store = site.copy->store;
        if (site.rung == RUNG_NONE || site.pipeline || site.copy->is_write_back || next_wait(plan, store) != wait)
            continue;
        copies++;
        for (const Stmt *around = store->parent; around && !stmt_contains(around, wait); around = around->parent) {
            const Term *condition = facts_of(facts, around)->condition;
            int64_t value;
            has_branch |= around->kind == STMT_IF && condition && !term_constant(condition, &value);
            if (around->kind != STMT_LOOP)
                continue;
            copies++;
            Point point = {0};
            point_bind_iteration(facts, &point, around, 0, true);
            has_branch |= !condition || !point_evaluate(&point, condition, &value);
        }
    }
    return copies > 1 && has_branch;
}

bool cost_overlaps_compute(const Plan *plan, const Site *site)
{
    if (site->rung == RUNG_ELEMENT && site->copy->form == COPY_AT_LOAD)
        return true;
    const Stmt *store = site->copy->store, *wait = next_wait(plan, store);
    const Stmt *loop = wait && rung_is_async(site->rung) ? tile_loop_around(plan->subject, site->copy) : NULL;
    for (unsigned id = store->id; loop && stmt_contains(loop, wait) && id < wait->id; id++)
        VEC_FOR (access, facts_of(plan->subject->facts, plan->subject->kernel->statements.items[id])->accesses)
            if (access->reads && access_may_touch(access, site->copy->tile))
                return true;
    return false;
}

/* More instructions for the same bytes pay only with overlap. */
static bool is_split_everywhere(const Plan *plan, const Site *site)
{
    VEC_FOR (target, plan->options->targets)
        if (target->mechanism == COPY_BY_LANE || target->widest_copy >= site->copy->store->access.type->alignment)
            return false;
    return true;
}

PassResult cost_reject_idle_copies(Plan *plan)
{
    const bool has_async_target = targets_have(plan->options, HAS_ASYNC_COPY);
    bool is_rejected = false;
    for (size_t i = 0; i < plan->sites.count && !plan->options->all; i++) {
        Site *site = &plan->sites.items[i];
        const Stmt *wait = next_wait(plan, site->copy->store);
        const bool rides_with_prefetch =
            wait &&
            added_find(plan->decided.schedule.steps[wait->id].before, ADDED_WAIT_COPIES)->pending != NOTHING_PENDING;
        if (site->rung == RUNG_NONE || site->copy->is_write_back || requested_rung(plan, site) ||
            (has_async_target && (site->pipeline || rides_with_prefetch || cost_overlaps_compute(plan, site) ||
                                  (!is_split_everywhere(plan, site) && merges_loads(plan, wait)))))
            continue;
        is_rejected |= plan_reject(
            plan, site, REJECT_ASYNC,
            refusal(plan->arena, REASON_NO_GAIN, NULL, NULL, "left alone: %s",
                    has_async_target ? "it would be waited for at once" : "no target has asynchronous copies"));
    }
    return is_rejected ? PASS_REJECTED : PASS_DONE;
}
