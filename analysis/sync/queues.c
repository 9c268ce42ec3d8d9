#include "analysis/sync/queues.h"

#include "core/support/text.h"

#include <string.h>

enum { MAX_COUNTED_ITERATIONS = 64, MANY = 16 };

int loop_trip_count(const Facts *facts, Shape shape, const Stmt *loop)
{
    const StmtFacts *known = facts_of(facts, loop);
    Point point = {.shape = shape};
    for (int iteration = 0; known->condition && !known->has_jumps && iteration < MAX_COUNTED_ITERATIONS; iteration++) {
        int64_t holds;
        point_bind_iteration(facts, &point, loop, 0, iteration == 0);
        if (!point_evaluate(&point, known->condition, &holds))
            break;
        if (!holds)
            return iteration + (loop->loop.kind == LOOP_DO);
    }
    return -1;
}

bool warps_agree(Shape shape, int lanes, const Term *term)
{
    int64_t first = 0, own;
    for (int64_t rank = 0; shape_is_known(shape) && rank < shape_threads(shape); rank++) {
        const Point point = point_of_rank(shape, rank);
        if (!point_evaluate(&point, term, &own) || (rank % lanes && own != first))
            return false;
        first = own;
    }
    return shape_is_known(shape);
}

bool is_async_named(const Stmt *stmt, const char *name)
{
    return stmt->kind == STMT_ASYNC && stmt->sync.name && string_equal(stmt->sync.name, name);
}

/* An upper bound on the batches of a cuda::pipeline that are committed and not yet waited for. */
typedef struct {
    const Facts *facts;
    const Stmt *wait;
    int at_wait;
} Backlog;

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static bool uses_pipeline(const Facts *facts, const Stmt *root)
{
    STMT_WALK (stmt, facts->kernel, root)
        if (is_pipeline_operation(stmt))
            return true;
    return false;
}

static int backlog_after(Backlog *b, const Stmt *stmt, int count);

static int backlog_after_loop(Backlog *b, const Stmt *loop, int count)
{
    const int iterations = loop_trip_count(b->facts, (Shape){0}, loop);
    count = backlog_after(b, loop->init, count);
    for (int iteration = 0; iteration != iterations; iteration++) {
        const int next = backlog_after(b, loop->step, backlog_after(b, loop->body, count));
        if (iterations < 0 && next <= count)
            break;
        count = next;
    }
    return count;
}

static int backlog_after(Backlog *b, const Stmt *stmt, int count)
{
    if (!stmt || !uses_pipeline(b->facts, stmt))
        return count;
    if (facts_of(b->facts, stmt)->has_jumps ||
        (stmt->kind == STMT_LOOP && stmt->head && uses_pipeline(b->facts, stmt->head))) {
        b->at_wait = stmt_contains(stmt, b->wait) ? MANY : b->at_wait;
        return MANY;
    }
    if (stmt == b->wait)
        b->at_wait = larger(b->at_wait, count);
    if (stmt->kind == STMT_ASYNC && count < MANY)
        return larger(0, count + (stmt_sync(stmt)->operation == ASYNC_COMMIT) - is_async_named(stmt, "consumer_wait"));
    if (stmt->kind == STMT_LOOP)
        return backlog_after_loop(b, stmt, count);
    VEC_FOR (child, stmt->children)
        count = backlog_after(b, child, count);
    count = backlog_after(b, stmt->head, count);
    const int after_body = backlog_after(b, stmt->body, count);
    if (stmt->kind != STMT_IF)
        return after_body;
    /* The producers and consumers of a block's pipeline may be in the two arms at once. */
    const Term *condition = facts_of(b->facts, stmt)->condition;
    const bool runs_both = condition && condition->varies && !is_tracked_per_thread(b->wait);
    return runs_both && stmt->otherwise && uses_pipeline(b->facts, stmt->otherwise)
               ? (b->at_wait = MANY)
               : larger(after_body, backlog_after(b, stmt->otherwise, count));
}

/* The scope is a template argument, which only the type's spelling shows. */
bool is_tracked_per_thread(const Stmt *stmt)
{
    const Type *type = stmt_sync(stmt)->tracker ? stmt_sync(stmt)->tracker->type->element : NULL;
    return !type || strstr(type->spelling, "thread_scope_thread");
}

bool is_pipeline_operation(const Stmt *stmt)
{
    const Type *type = stmt_sync(stmt)->tracker ? stmt_sync(stmt)->tracker->type->element : NULL;
    return type && strstr(type->spelling, "pipeline<");
}

/* With separate arrivals in the kernel, a cuda::barrier is there to let threads run apart. */
static bool meets_whole_block(const Facts *facts, const Stmt *stmt)
{
    VEC_FOR (other, facts->kernel->statements)
        if (other->kind == STMT_BARRIER && other->address && other->sync.split & SPLIT_ARRIVES)
            return false;
    return facts_all_reach(facts, stmt);
}

static bool is_parted_barrier_zero(const Facts *facts, const Stmt *stmt)
{
    return stmt->kind == STMT_BARRIER && stmt->sync.scope == BARRIER_BLOCK && stmt->sync.split &&
           facts_of(facts, stmt)->is_reachable && !facts_all_reach(facts, stmt);
}

bool meets_across_branches(const Facts *facts, const Stmt *barrier)
{
    if (is_parted_barrier_zero(facts, barrier))
        VEC_FOR (other, facts->kernel->statements)
            if (is_parted_barrier_zero(facts, other) && facts_of(facts, other)->path != facts_of(facts, barrier)->path)
                return true;
    return false;
}

/* A cuda::barrier waits only for the copies that it tracks. */
static bool tracks_every_copy(const Facts *facts, const Stmt *wait)
{
    const Term *barrier = facts_of(facts, wait)->tracker;
    VEC_FOR (stmt, facts->kernel->statements)
        if (stmt->kind == STMT_ASYNC && stmt->sync.operation == ASYNC_COPY && facts_of(facts, stmt)->tracker &&
            (barrier->loops || !term_equal(barrier, facts_of(facts, stmt)->tracker)))
            return false;
    return true;
}

WaitEffect wait_effect(const Facts *facts, const Stmt *stmt)
{
    WaitEffect effect = {.pending = -1,
                         .is_block_barrier = stmt->sync.includes_barrier && stmt->sync.scope != BARRIER_WARP,
                         .is_warp_barrier = stmt->sync.includes_barrier && stmt->sync.scope == BARRIER_WARP};
    const Term *count = facts_of(facts, stmt)->value;
    int64_t pending;
    if (stmt->sync.operation == ASYNC_WAIT_ALL) {
        effect.completes = COMPLETES_ALL;
    } else if (stmt->sync.operation == ASYNC_WAIT) {
        effect.completes = COMPLETES_GROUPS;
        effect.pending = count && term_constant(count, &pending) && pending >= 0 && pending < MANY ? (int)pending : -1;
    } else if (is_async_named(stmt, "arrive_and_wait") && meets_whole_block(facts, stmt)) {
        effect.is_unmodelled = !tracks_every_copy(facts, stmt);
        effect.completes = effect.is_unmodelled ? COMPLETES_NOTHING : COMPLETES_ALL;
        effect.is_block_barrier = true;
    } else if (is_async_named(stmt, "consumer_wait")) {
        Backlog backlog = {facts, stmt, 1};
        backlog_after(&backlog, facts->kernel->body, 0);
        effect.completes = COMPLETES_OLDEST;
        effect.pending = backlog.at_wait < MANY ? backlog.at_wait - 1 : -1;
        effect.is_unmodelled = effect.publishes = !is_tracked_per_thread(stmt);
    } else if (stmt->sync.operation == ASYNC_OTHER) {
        effect.is_unmodelled = !stmt->sync.tracker || !is_tracked_per_thread(stmt);
    }
    return effect;
}
