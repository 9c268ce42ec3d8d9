#include "transforms/cost/unrolling.h"

#include "core/support/source_tokens.h"
#include "transforms/cost/cost.h"
#include "transforms/plan/editable.h"

enum { FEW_COPIES = 8, SHORT_LOOP = 32 };

/* In updates of a thread's accumulators. A matrix instruction counts as several. */
enum { LEAST_WORK_IN_ITERATION = 32, MOST_WORK = 2048, MATRIX_WORK = 8 };

/* A short loop of asynchronous element copies whose count differs by thread: unrolling it only costs. */
static bool is_better_rolled(const Plan *plan, const Stmt *loop)
{
    const Term *condition = loop->condition ? facts_of(plan->subject->facts, loop)->condition : NULL;
    bool copies = false;
    STMT_WALK (stmt, plan->subject->kernel, loop->body) {
        const StmtFacts *facts = facts_of(plan->subject->facts, stmt);
        const Site *site = plan_site_at(plan, stmt);
        const bool is_async = site && site->rung == RUNG_ELEMENT;
        const bool is_memory = (stmt->kind == STMT_LOAD || stmt->kind == STMT_STORE) && facts->accesses.count &&
                               facts->accesses.items[0]->spaces & (SPACE_GLOBAL | SPACE_SHARED);
        if (stmt->kind == STMT_BARRIER ||
            (is_memory && !is_async && !plan->decided.schedule.steps[stmt->id].is_absorbed))
            return false;
        copies |= is_async;
    }
    /* The compiler unrolls a loop of a constant count whole, which costs nothing. */
    const Point first_thread = {.shape = plan->constraints.shape, .has_thread = true};
    return copies && condition && condition->varies &&
           cost_count_iterations(plan, loop, first_thread, FEW_COPIES) < FEW_COPIES;
}

/* 0 unless the count is constant and small. */
static int short_count(const Plan *plan, const Stmt *loop)
{
    const int count = loop->condition
                          ? cost_count_iterations(plan, loop, (Point){.shape = plan->constraints.shape}, SHORT_LOOP + 1)
                          : 0;
    return count <= SHORT_LOOP ? count : 0;
}

static bool is_accumulation(const Facts *facts, const Stmt *stmt)
{
    const StmtFacts *known = facts_of(facts, stmt);
    return stmt->kind == STMT_STORE && known->accesses.count && known->accesses.items[0]->spaces == SPACE_LOCAL &&
           term_strip(known->value)->kind != TERM_LOAD && term_strip(known->value)->kind != TERM_UNKNOWN;
}

/* Of one iteration. 0 unless it reads a tile, touches no global memory, and can be unrolled whole. */
static int64_t work_of(const Plan *plan, const Stmt *loop)
{
    const Facts *facts = plan->subject->facts;
    int64_t work = 0;
    bool reads_tile = false;
    STMT_WALK (stmt, plan->subject->kernel, loop->body) {
        if ((stmt->kind == STMT_BARRIER && stmt->sync.scope == BARRIER_BLOCK) ||
            (stmt->kind == STMT_LOOP && !short_count(plan, stmt)))
            return 0;
        VEC_FOR (access, facts_of(facts, stmt)->accesses) {
            if (access->spaces & SPACE_GLOBAL)
                return 0;
            reads_tile |= access->reads && access->spaces & SPACE_SHARED;
        }
        int64_t own = stmt->multiplies_matrices ? MATRIX_WORK : is_accumulation(facts, stmt);
        for (const Stmt *inner = stmt_loop(stmt); own && own <= MOST_WORK && inner != loop; inner = stmt_loop(inner))
            own *= short_count(plan, inner);
        work += own;
    }
    return reads_tile ? work : 0;
}

static bool is_in_changed_loop(const Plan *plan, const Stmt *loop)
{
    VEC_FOR (layout, plan->layouts)
        if (layout.address_bits && layout_edits_within(&layout, loop->body))
            return true;
    for (const Stmt *outer = stmt_loop(loop); outer; outer = stmt_loop(outer))
        if (plan_step(plan, outer)->starts || plan_register_prefetch(plan, outer))
            return true;
    return false;
}

/* The compiler unrolls the compute of a register tile unasked, but only up to a size. A stage's offset or a swizzle
 * takes it past that. */
static bool is_better_unrolled(const Plan *plan, const Stmt *loop)
{
    const Span text = loop->span;
    const int count = short_count(plan, loop);
    if (count < 2 || !is_in_changed_loop(plan, loop) || !span_editable(text) || uneditable_call(plan, loop) ||
        !source_token_in(text.file, source_token_from(text.file, text.begin), "for"))
        return false;
    const int64_t work = work_of(plan, loop);
    return work >= LEAST_WORK_IN_ITERATION && work * count <= MOST_WORK;
}

PassResult unrolling_choose(Plan *plan)
{
    VEC_FOR (stmt, plan->subject->kernel->statements)
        if (stmt->kind == STMT_LOOP && is_better_rolled(plan, stmt))
            VEC_PUSH(plan->arena, plan->decided.rolled_loops, stmt);
        else if (stmt->kind == STMT_LOOP && is_better_unrolled(plan, stmt))
            VEC_PUSH(plan->arena, plan->decided.unrolled_loops, stmt);
    return PASS_DONE;
}
