#include "transforms/pipelines/double_buffer.h"

static bool is_rescheduled(const Step *step)
{
    return step->before.count || step->after.count || step->starts || step->prefetches || step->is_moved ||
           step->is_redistributed;
}

/* A run-time test would keep both the copy and its register in the loop. In a block of another shape than the proved
 * one, the two could meet only by a subscript that leaves its buffer for the other. */
static bool is_proved(Plan *plan, const Access *first, const Access *second, const Stmt *earlier_iteration)
{
    OverlapQuery query = {first, second, THREADS_ANY, .earlier_iteration = earlier_iteration};
    const Proof proof = prove_apart(plan->prover, query, false);
    if (!proof.holds)
        return false;
    query.subscripts_fit = true;
    const Proof for_any_shape =
        shape_equal(proof.assumed.shape, (Shape){0}) ? proof : prove_apart(plan->prover, query, false);
    plan_assume(plan, for_any_shape.holds ? for_any_shape.assumed : proof.assumed);
    return true;
}

/* Within one iteration of `loop`. */
static bool are_apart(Plan *plan, const Stmt *loop, const Access *a, const Access *b)
{
    for (const Stmt *inner = stmt_loop(a->stmt); inner != loop; inner = stmt_loop(inner))
        if (stmt_contains(inner, b->stmt) && !(is_proved(plan, a, b, inner) && is_proved(plan, b, a, inner)))
            return false;
    return a->stmt->id < b->stmt->id ? is_proved(plan, a, b, NULL) : is_proved(plan, b, a, NULL);
}

static const Stmt *find_obstacle(Plan *plan, const Site *site)
{
    const Subject *subject = plan->subject;
    const DoubleBuffer *buffer = &site->copy->double_buffer;
    const Stmt *loop = tile_loop_around(subject, site->copy);
    if (plan_step(plan, loop)->starts)
        return loop;
    const Access *store = facts_of(subject->facts, site->copy->store)->accesses.items[0];
    for (unsigned id = buffer->first; id <= buffer->last; id++) {
        const Stmt *stmt = subject->kernel->statements.items[id];
        if (is_rescheduled(plan_step(plan, stmt)))
            return stmt;
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            if (access != store && may_alias_in_shared(access, store) && !are_apart(plan, loop, access, store))
                return stmt;
    }
    return NULL;
}

PassResult double_buffers_check(Plan *plan)
{
    for (Site *site = plan->sites.items; site != plan->sites.items + plan->sites.count; site++) {
        const Stmt *obstacle =
            site->rung == RUNG_ELEMENT && site->copy->form == COPY_AT_LOAD ? find_obstacle(plan, site) : NULL;
        if (obstacle &&
            plan_reject(
                plan, site, REJECT_ASYNC,
                with_hint(
                    refusal(
                        plan->arena, REASON_PREFETCHED_BY_HAND, obstacle, "here",
                        "left alone: it is prefetched through a register, and its slot may be in use until the store"),
                    "")))
            return PASS_REJECTED;
    }
    return PASS_DONE;
}
