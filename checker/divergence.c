#include "checker/divergence.h"

#include "analysis/sync/queues.h"

typedef struct {
    const CheckedKernel *subject;
    Oracle *const *oracles; /* NULL: a condition that varies at all parts the threads */
    Outcome *parts;         /* by statement id, once it is known */
} Divergence;

static bool parts_threads(const Divergence *d, const Stmt *branch)
{
    const Term *condition = facts_of(d->subject->facts, branch)->condition;
    if (!condition || !condition->varies || !d->oracles)
        return condition && condition->varies;
    if (d->parts[branch->id] == OUTCOME_EITHER) {
        bool parts = false;
        for (size_t i = 0; i < d->subject->shapes.count && !parts; i++)
            parts = oracle_may_disagree(d->oracles[i], branch);
        d->parts[branch->id] = parts ? OUTCOME_TRUE : OUTCOME_FALSE;
    }
    return d->parts[branch->id] == OUTCOME_TRUE;
}

static bool is_pruned(const CheckedKernel *subject, const Stmt *stmt)
{
    for (; stmt->parent; stmt = stmt->parent) {
        const Outcome outcome = subject->scope.outcomes[stmt->parent->id];
        const bool is_do = stmt->parent->kind == STMT_LOOP && stmt->parent->loop.kind == LOOP_DO;
        if (outcome == OUTCOME_FALSE ? stmt == stmt->parent->body && !is_do
                                     : outcome == OUTCOME_TRUE && stmt == stmt->parent->otherwise)
            return true;
    }
    return false;
}

static bool is_live(const CheckedKernel *subject, const Stmt *stmt)
{
    return facts_of(subject->facts, stmt)->is_reachable && !is_pruned(subject, stmt);
}

/* The outermost if or loop around `stmt`, and inside `scope`, whose condition may part the threads. */
static const Stmt *parting_branch(const Divergence *d, const Stmt *stmt, const Stmt *scope)
{
    const Stmt *branch = NULL;
    for (; stmt->parent && stmt->parent != scope; stmt = stmt->parent) {
        const Stmt *parent = stmt->parent;
        const bool is_before_test = stmt == (parent->kind == STMT_LOOP ? parent->init : parent->head);
        if (!is_before_test && parts_threads(d, parent))
            branch = parent;
    }
    return branch;
}

/* True if threads that take the jump miss a run of the barrier that the others make. */
static bool jumps_over(const Stmt *jump, const Stmt *barrier)
{
    if (jump->target && !stmt_contains(jump->target, barrier))
        return false;
    for (const Stmt *loop = stmt_loop(jump); loop; loop = stmt_loop(loop)) {
        const bool is_left =
            !jump->target || (stmt_contains(jump->target, loop) && (loop != jump->target || jump->kind == STMT_BREAK));
        if (is_left && stmt_contains(loop, barrier))
            return true;
    }
    return jump->id < barrier->id &&
           (jump->kind != STMT_CONTINUE || !jump->target || stmt_contains(jump->target->body, barrier));
}

static const Stmt *parting_before(const Divergence *d, const Stmt *barrier)
{
    const Stmt *branch = parting_branch(d, barrier, NULL);
    VEC_FOR (jump, d->subject->facts->kernel->statements)
        if (!branch && jump->target && is_live(d->subject, jump) && jumps_over(jump, barrier))
            branch = parting_branch(d, jump, jump->target);
    return branch;
}

void divergence_find(Arena *arena, CheckedKernel *subject, Oracle *const *oracles)
{
    const Kernel *kernel = subject->facts->kernel;
    const Divergence d = {subject, oracles, ARENA_ARRAY(arena, Outcome, kernel->statements.count)};
    VEC_FOR (stmt, kernel->statements) {
        if (!is_block_barrier(stmt) || facts_all_reach(subject->facts, stmt) || !is_live(subject, stmt) ||
            meets_across_branches(subject->facts, stmt))
            continue;
        const Stmt *branch = parting_before(&d, stmt);
        if (!branch)
            continue;
        Finding *finding = ARENA_NEW(arena, Finding);
        *finding = (Finding){.kind = KIND_DIVERGENT_BARRIER, .barrier = stmt, .branch = branch};
        VEC_PUSH(arena, subject->findings, finding);
    }
}

const Stmt *divergence_early_exit(const CheckedKernel *subject, const Stmt **barrier)
{
    const Stmts statements = subject->facts->kernel->statements;
    VEC_FOR (jump, statements) {
        if (jump->kind != STMT_RETURN || jump->target || !is_live(subject, jump) ||
            !parting_branch(&(Divergence){.subject = subject}, jump, NULL))
            continue;
        VEC_FOR (stmt, statements) {
            if (is_block_barrier(stmt) && is_live(subject, stmt) && jumps_over(jump, stmt)) {
                *barrier = stmt;
                return jump;
            }
        }
    }
    return NULL;
}
