#include "transforms/cost/in_place.h"

#include "analysis/dependence/extent.h"
#include "transforms/plan/gate.h"

static bool is_touched_after(const Subject *subject, const Stmt *loop, const Variable *tile)
{
    VEC_FOR (stmt, subject->kernel->statements)
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            if (stmt->id > loop->last_id && access_may_touch(access, tile))
                return true;
    return false;
}

/* Code after the loop may write where a later stage lies. The barrier that gathers the last stage holds it back. */
static bool suits(const Plan *plan, const Pipeline *pipeline)
{
    VEC_FOR (tile, pipeline->ring.tiles)
        if (tile->storage != STORAGE_DYNAMIC_SHARED ||
            (!pipeline->ring.has_live_out && is_touched_after(plan->subject, pipeline->ring.loop, tile)))
            return false;
    return !pipeline->asks_driver;
}

static Extent extent_through(const Plan *plan, const Stmt *stmt)
{
    return dynamic_extent(plan->arena, plan->subject->facts, plan->constraints.shape, stmt);
}

static int64_t likely_room(const Plan *plan)
{
    const int64_t passed = plan->instance->launches.dynamic_bytes;
    return passed > 0 ? passed : extent_through(plan, plan->subject->kernel->statements.items[0]).bytes;
}

bool in_place_choose(Plan *plan, int stages)
{
    const Stmt *last = NULL;
    VEC_FOR (pipeline, plan->decided.pipelines) {
        if (!suits(plan, pipeline))
            return false;
        last = !last || pipeline->ring.loop->id > last->id ? pipeline->ring.loop : last;
    }
    /* An AMD kernel sees only its total, in which the static part may be padded. */
    if (!targets_all_have(plan->options, HAS_COMMIT_GROUPS) &&
        static_shared_bytes(plan->subject->kernel, &(ConstantSet){0}))
        return false;
    const Extent used = extent_through(plan, last);
    const int64_t bytes = (used.bytes + TENSOR_ALIGNMENT - 1) / TENSOR_ALIGNMENT * TENSOR_ALIGNMENT;
    if (!used.is_complete || !bytes || stages * bytes > likely_room(plan) || gate_check(plan, used.constants))
        return false;
    plan->decided.stages = stages;
    plan->decided.in_place_stage_bytes = bytes;
    plan->assumed.constants |= used.constants;
    return true;
}
