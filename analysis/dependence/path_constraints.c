#include "analysis/dependence/path_constraints.h"

#include "analysis/dependence/counts.h"
#include "analysis/sync/queues.h"
#include "analysis/values/cycles.h"
#include "analysis/values/scope.h"

enum { MAX_BARRIERS = 24 };

typedef struct {
    Encoder *encoder;
    const Facts *facts;
    const OverlapQuery *query;
    const Execution *first, *second;
    int barriers, nodes; /* spent so far */
} Pair;

static bool repeats(const Stmt *loop, const Stmt *stmt)
{
    return stmt_contains(loop, stmt) && !stmt_contains(loop->init, stmt);
}

/* ---- Commits between ---- */

/* The least statement that holds the copy and `place`, and that the thread does not leave between them. */
static const Stmt *common_scope(const Pair *p, const Execution *side, const Stmt *place)
{
    const Stmt *turning = side->base == p->first ? side->loop : p->query->earlier_iteration;
    const Stmt *scope = turning ? turning : p->query->first->stmt;
    while (!stmt_contains(scope, place) || (side->base != p->first && !stmt_contains(scope, p->query->second->stmt)))
        scope = scope->parent;
    return scope;
}

/* How many groups the first side's thread commits between its copy and `place`, in the iterations of `side`. */
static Z3_ast commits_until(const Pair *p, const Execution *side, const Stmt *place)
{
    Arithmetic *math = p->encoder->math;
    const Stmt *copy = p->query->first->stmt, *scope = common_scope(p, side, place);
    Z3_ast total = math_constant(math, 0);
    STMT_WALK (stmt, p->facts->kernel, scope) {
        if (stmt->kind != STMT_ASYNC || stmt->sync.operation != ASYNC_COMMIT ||
            stmt->sync.groups != stmt_sync(copy)->groups || !facts_of(p->facts, stmt)->is_reachable)
            continue;
        total = math_add(math, total, count_before(p->encoder, side, (Counted){.stmt = stmt}, place, scope));
        total = math_subtract(math, total, count_before(p->encoder, p->first, (Counted){.stmt = stmt}, copy, scope));
    }
    return total;
}

static void assume_commits(const Pair *p)
{
    Execution *issuer = ARENA_NEW(p->encoder->math->arena, Execution);
    *issuer = (Execution){.thread = p->first->thread, .base = p->second};
    math_assume(p->encoder->math, math_compare_to(p->encoder->math, commits_until(p, issuer, p->query->second->stmt),
                                                  OP_EQ, p->query->commits));
}

/* ---- No barrier, or no wait that is enough, between ---- */

static Z3_ast is_skipped(Pair *p, const Stmt *stmt, Execution model)
{
    Arithmetic *math = p->encoder->math;
    if (++p->barriers > MAX_BARRIERS)
        return Z3_mk_true(math->z3);
    Execution *side = ARENA_NEW(math->arena, Execution);
    *side = model;
    side->thread = stmt->kind == STMT_ASYNC ? p->first->thread : model.base->thread;
    Z3_ast acts = encode_path(p->encoder, side, stmt);
    if (stmt->kind == STMT_ASYNC && stmt->sync.operation == ASYNC_WAIT) {
        Z3_ast pending = encode_number(p->encoder, side, facts_of(p->facts, stmt)->value);
        acts = math_and(math, acts, math_compare(math, commits_until(p, side, stmt), OP_GT, pending));
    }
    return Z3_mk_not(math->z3, acts);
}

static void assume_skipped(Pair *p, const Stmt *stmt, Execution model)
{
    math_assume(p->encoder->math, is_skipped(p, stmt, model));
}

/* The barrier in the iterations of an access, and in the first iteration of any other loop around it. */
static void assume_skipped_beside(Pair *p, const Stmt *barrier, const Execution *side, const Stmt *access)
{
    const LoopSet others = ~loops_around_both(p->facts, barrier, access);
    assume_skipped(p, barrier, (Execution){.base = side, .own_iterations = others, .first_iterations = others});
}

static void assume_skipped_in_next_iteration(Pair *p, const Stmt *barrier, const Stmt *loop)
{
    const LoopSet bit = facts_of(p->facts, loop)->loop, inwards = ~(bit - 1);
    assume_skipped(p, barrier,
                   (Execution){.base = p->first,
                               .own_iterations = inwards,
                               .first_iterations = inwards & ~bit,
                               .previous = p->first,
                               .loop = loop});
}

static void assume_skipped_in_previous_iteration(Pair *p, const Stmt *barrier, const Stmt *loop)
{
    Arithmetic *math = p->encoder->math;
    Z3_ast iteration = encode_iteration(p->encoder, p->second, loop);
    Z3_ast is_first = math_compare_to(math, iteration, OP_EQ, 0);
    Z3_ast previous = Z3_mk_ite(math->z3, is_first, iteration, math_subtract(math, iteration, math_constant(math, 1)));
    const Execution *side = side_in_iteration(p->encoder, p->second, loop, previous);
    math_assume(math, math_or(math, is_first, is_skipped(p, barrier, *side)));
}

static void assume_not_between(Pair *p, const Stmt *barrier)
{
    const Stmt *a = p->query->first->stmt, *b = p->query->second->stmt, *turning = p->query->earlier_iteration;
    const bool in_between = turning ? repeats(turning, barrier) : a->id < barrier->id && barrier->id < b->id;
    const LoopSet with_first = loops_around_both(p->facts, barrier, a);
    const LoopSet with_second = loops_around_both(p->facts, barrier, b);
    if (in_between && barrier->id > a->id)
        assume_skipped_beside(p, barrier, p->first, a);
    if (in_between && barrier->id < b->id && (turning || with_second & ~with_first))
        assume_skipped_beside(p, barrier, p->second, b);
    for (const Stmt *loop = stmt_loop(a); loop; loop = stmt_loop(loop)) {
        const bool ends_first =
            turning ? loop != turning && stmt_contains(turning, loop) : !repeats(loop, b) && loop->id < b->id;
        if (repeats(loop, barrier) && (ends_first || (loop == turning && p->query->distance == DISTANCE_FARTHER)))
            assume_skipped_in_next_iteration(p, barrier, loop);
    }
    for (const Stmt *loop = stmt_loop(b); loop; loop = stmt_loop(loop)) {
        const bool starts_later =
            turning ? loop != turning && stmt_contains(turning, loop) : !repeats(loop, a) && a->id < loop->body->id;
        const bool is_far = loop == turning && p->query->distance == DISTANCE_FARTHER && barrier->kind == STMT_ASYNC;
        if (repeats(loop, barrier) && (starts_later || is_far))
            assume_skipped_in_previous_iteration(p, barrier, loop);
    }
}

static bool is_ruled_out(const Pair *p, const Stmt *stmt)
{
    if (stmt->kind == STMT_BARRIER)
        return p->query->is_unseparated && !meets_across_branches(p->facts, stmt) &&
               (stmt->sync.scope == BARRIER_BLOCK || stmt->sync.scope == BARRIER_GRID);
    return p->query->is_in_flight && stmt->kind == STMT_ASYNC &&
           stmt->sync.groups == stmt_sync(p->query->first->stmt)->groups &&
           (stmt->sync.operation == ASYNC_WAIT || stmt->sync.operation == ASYNC_WAIT_ALL);
}

/* Each consumer_wait of a thread's own pipeline completes one more batch, the oldest. */
static void assume_batch_pending(const Pair *p)
{
    Arithmetic *math = p->encoder->math;
    const Stmt *copy = p->query->first->stmt, *whole = p->facts->kernel->body;
    Execution *issuer = ARENA_NEW(math->arena, Execution);
    *issuer = (Execution){.thread = p->first->thread, .base = p->second};
    Z3_ast older = math_constant(math, 0), completed = older;
    VEC_FOR (stmt, p->facts->kernel->statements) {
        if (!is_pipeline_operation(stmt) || !facts_of(p->facts, stmt)->is_reachable)
            continue;
        const Term *pipeline = facts_of(p->facts, stmt)->tracker;
        if (!term_equal(pipeline, facts_of(p->facts, copy)->tracker))
            return;
        if (stmt->sync.operation == ASYNC_COMMIT)
            older = math_add(math, older, count_before(p->encoder, p->first, (Counted){.stmt = stmt}, copy, whole));
        else if (is_async_named(stmt, "consumer_wait"))
            completed =
                math_add(math, completed,
                         count_before(p->encoder, issuer, (Counted){.stmt = stmt}, p->query->second->stmt, whole));
    }
    math_assume(math, math_compare(math, completed, OP_LE, older));
}

static void assume_none_between(Pair *p)
{
    if (!runs_in_id_order(p->query->first->stmt) || !runs_in_id_order(p->query->second->stmt))
        return;
    VEC_FOR (stmt, p->facts->kernel->statements)
        if (is_ruled_out(p, stmt) && facts_of(p->facts, stmt)->is_reachable && runs_in_id_order(stmt))
            assume_not_between(p, stmt);
}

/* ---- Values and subscripts ---- */

/* A counter that an inner loop advances, as in `for (; ahead < k + STAGES; ahead++)`, never goes back. */
static void assume_counters_advance(const Pair *p)
{
    VEC_FOR (outer, facts_of(p->facts, p->query->earlier_iteration)->carried) {
        const Term *inner = cycle_enclosed(outer);
        if (!inner || !inner->step || outer->varies || range_of(p->encoder->ranges, inner->step).low < 1)
            continue;
        Z3_ast reached = encode_number(p->encoder, p->first, outer->next);
        math_assume(p->encoder->math,
                    math_compare(p->encoder->math, reached, OP_LE, encode_number(p->encoder, p->second, outer)));
    }
}

/* True if two loads of one address are of global memory that nothing may change between them. */
static bool holds_still_between(const Facts *facts, const Stmt *a, const Stmt *b)
{
    return facts_of(facts, a)->accesses.items[0]->spaces == SPACE_GLOBAL &&
           !load_obstacle(facts, &(Aliasing){.kernel = facts->kernel}, a->id < b->id ? a : b, a->id < b->id ? b : a);
}

/* Memory is taken to hold still between two threads' turns at one load: a store between them would be a race. */
static bool computed_alike(const Pair *p, const Term *a, const Term *b)
{
    if (a->kind != b->kind || a->type != b->type || a->op != b->op || a->value != b->value)
        return false;
    switch (a->kind) {
    case TERM_LOAD:
        return !stmt_access(a->stmt)->is_volatile && !stmt_access(b->stmt)->is_volatile &&
               !p->query->earlier_iteration && (a == b || holds_still_between(p->facts, a->stmt, b->stmt));
    case TERM_LITERAL:
        return a == b || !a->value;
    case TERM_PURE:
        return a == b;
    default:
        return a->a && a->kind != TERM_CARRIED;
    }
}

static Z3_ast may_differ(Pair *p, const Term *a, const Term *b)
{
    Arithmetic *math = p->encoder->math;
    if (!a || !b)
        return a == b ? Z3_mk_false(math->z3) : Z3_mk_true(math->z3);
    a = term_strip(a);
    b = term_strip(b);
    Z3_ast mine = encode_number(p->encoder, p->first, a);
    Z3_ast differs = math_compare(math, mine, OP_NE, encode_number(p->encoder, p->second, b));
    if (a->type != b->type)
        return Z3_mk_true(math->z3);
    if (a == b && a->kind == TERM_UNKNOWN && a->stmt && stmt_sync(a->stmt)->agreeing_lanes &&
        !p->query->earlier_iteration) {
        Z3_ast lanes = math_constant(math, a->stmt->sync.agreeing_lanes);
        Z3_ast group = math_divide(math, encode_rank(p->encoder, p->first), lanes, false);
        return math_compare(math, group, OP_NE, math_divide(math, encode_rank(p->encoder, p->second), lanes, false));
    }
    if (!computed_alike(p, a, b) || ++p->nodes > TERM_SIZE_LIMIT)
        return differs;
    Z3_ast inputs = may_differ(p, a->a, b->a);
    inputs = math_or(math, inputs, may_differ(p, a->b, b->b));
    return math_and(math, differs, math_or(math, inputs, may_differ(p, a->c, b->c)));
}

static void assume_subscripts_fit(Encoder *encoder, const Execution *side, const Term *address)
{
    while (address->kind == TERM_NAMED || address->kind == TERM_CAST)
        address = address->a;
    /* Only a subscript that is used as it stands: `&tile[0][0] + i` runs over the whole tile. */
    while (address->kind == TERM_MEMBER || (address->kind == TERM_INDEX && address->a->kind == TERM_DECAY)) {
        if (address->kind == TERM_MEMBER) {
            address = address->a;
            continue;
        }
        const Type *array = address->a->a->type->element;
        const Range index = range_of(encoder->ranges, address->b);
        /* Nor `tile[0][i]`, which means the same. */
        const Term *row = address->a->a;
        const bool is_flattened = row->kind == TERM_INDEX && term_is_literal(row->b, 0);
        if (array->size && array->element->size && index.low != index.high && !is_flattened && row->kind != TERM_CAST)
            math_assume(encoder->math, math_within(encoder->math, encode_number(encoder, side, address->b),
                                                   (Range){0, array->size / array->element->size - 1}));
        address = row;
    }
}

bool path_constraints_exist(const OverlapQuery *query)
{
    return query->is_unseparated || query->is_in_flight || query->is_unordered || query->counts_commits ||
           query->values_differ || query->subscripts_fit;
}

void path_constraints_assume(Encoder *encoder, const Execution *first, const Execution *second,
                             const OverlapQuery *query)
{
    Pair pair = {.encoder = encoder, .facts = encoder->ranges->facts, .query = query, .first = first, .second = second};
    assume_none_between(&pair);
    if (query->is_in_flight && is_pipeline_operation(query->first->stmt) && is_tracked_per_thread(query->first->stmt))
        assume_batch_pending(&pair);
    if (query->is_unordered && query->distance == DISTANCE_FARTHER)
        assume_counters_advance(&pair);
    if (query->counts_commits)
        assume_commits(&pair);
    if (query->values_differ) {
        const StmtFacts *a = facts_of(pair.facts, query->first->stmt), *b = facts_of(pair.facts, query->second->stmt);
        math_assume(encoder->math,
                    may_differ(&pair, a->source ? a->source : a->value, b->source ? b->source : b->value));
    }
    if (query->subscripts_fit) {
        assume_subscripts_fit(encoder, first, query->first->address);
        assume_subscripts_fit(encoder, second, query->second->address);
    }
}
