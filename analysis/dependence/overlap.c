#include "analysis/dependence/overlap.h"

#include "analysis/dependence/conventions.h"
#include "analysis/dependence/footprint.h"
#include "analysis/dependence/path_constraints.h"
#include "analysis/dependence/phases.h"
#include "analysis/values/alias.h"
#include "core/support/table.h"

typedef struct {
    const Access *access;
    const Footprint *footprint;
} Record;

typedef struct Answer {
    OverlapQuery query;
    Overlap overlap;
    bool knows_preconditions;
    Preconditions preconditions;
    struct Answer *next; /* on the same two accesses */
} Answer;

struct Oracle {
    Arena *arena;
    const Facts *facts;
    Ranges ranges;
    Arithmetic math;
    bool is_solver_off, knows_barriers;
    SplitBarriers barriers;
    Preconditions assumed;
    VEC(Record *) *records; /* by statement */
    Table answers;          /* by both accesses */
};

Oracle *oracle_new(Arena *arena, const Facts *facts, Shape shape)
{
    Oracle *oracle = ARENA_NEW(arena, Oracle);
    *oracle = (Oracle){.arena = arena,
                       .facts = facts,
                       .ranges = {.facts = facts, .shape = shape, .arena = arena},
                       .math.arena = arena};
    oracle->records = arena_alloc(arena, facts->kernel->statements.count * sizeof *oracle->records);
    return oracle;
}

void oracle_use_solver(Oracle *oracle, bool is_on)
{
    oracle->is_solver_off = !is_on;
}

void oracle_assume(Oracle *oracle, Precondition precondition)
{
    preconditions_add(oracle->arena, &oracle->assumed, precondition);
}

void oracle_release(Oracle *oracle)
{
    arithmetic_release(&oracle->math);
}

static Record *record_of(Oracle *oracle, const Access *access)
{
    VEC_FOR (record, oracle->records[access->stmt->id])
        if (record->access == access)
            return record;
    Record *record = ARENA_NEW(oracle->arena, Record);
    record->access = access;
    record->footprint = footprint_gather(oracle->arena, oracle->facts, oracle->ranges.shape, access);
    VEC_PUSH(oracle->arena, oracle->records[access->stmt->id], record);
    return record;
}

/* Assumes that the side makes the access, within its object if that is shared, and returns its address. */
static Z3_ast assume_access(Encoder *encoder, const Execution *side, const Access *access)
{
    Arithmetic *math = encoder->math;
    math_assume(math, encode_path(encoder, side, access->stmt));
    Z3_ast address = encode_number(encoder, side, access->address), in_bounds = Z3_mk_false(math->z3);
    VEC_FOR (root, access->roots)
        if (variable_is_shared(root))
            in_bounds = math_or(math, in_bounds, math_within(math, address, shared_object_addresses(root)));
    if (access->spaces & SPACE_SHARED)
        math_assume(math, in_bounds);
    return address;
}

/* A copy's size may be known only at run time. */
static const Term *size_at_run_time(const Facts *facts, const Access *access)
{
    return access->stmt->kind == STMT_ASYNC ? facts_of(facts, access->stmt)->value : NULL;
}

static Z3_ast encode_end(Encoder *encoder, const Execution *side, const Access *access, Z3_ast start)
{
    const Term *size = size_at_run_time(encoder->ranges->facts, access);
    return math_add(encoder->math, start,
                    access->size ? math_constant(encoder->math, access->size) : encode_number(encoder, side, size));
}

static bool is_placed(const Facts *facts, const Access *access)
{
    return access->address && (access->size || size_at_run_time(facts, access));
}

static void assume_threads(Encoder *encoder, const Execution *first, const Execution *second, const OverlapQuery *query)
{
    Arithmetic *math = encoder->math;
    if (query->threads == THREADS_DIFFERENT) {
        Z3_ast differ = Z3_mk_false(math->z3);
        for (Builtin axis = BUILTIN_THREAD_X; axis <= BUILTIN_THREAD_Z; axis++) {
            Z3_ast mine = encode_builtin(encoder, first, axis);
            differ = math_or(math, differ, math_compare(math, mine, OP_NE, encode_builtin(encoder, second, axis)));
        }
        math_assume(math, differ);
    }
    if (query->apart_lanes > 0) {
        Z3_ast lanes = math_constant(math, query->apart_lanes);
        Z3_ast group = math_divide(math, encode_rank(encoder, first), lanes, false);
        math_assume(math,
                    math_compare(math, group, OP_NE, math_divide(math, encode_rank(encoder, second), lanes, false)));
    }
}

static Z3_ast encode_precondition(Encoder *encoder, const Execution *side, Precondition precondition)
{
    Arithmetic *math = encoder->math;
    Z3_ast value = encode_number(encoder, side, precondition.parameter),
           number = math_constant(math, precondition.number);
    if (precondition.kind == PRECONDITION_MULTIPLE)
        return math_compare_to(math, Z3_mk_mod(math->z3, value, number), OP_EQ, 0);
    if (precondition.kind == PRECONDITION_AT_MOST)
        return math_compare(math, value, OP_LE, number);
    Z3_ast width = encode_builtin(encoder, side, BUILTIN_BLOCK_DIM_X);
    Z3_ast least = precondition.kind == PRECONDITION_SPANS_GRID
                       ? math_multiply(math, width, encode_builtin(encoder, side, BUILTIN_GRID_DIM_X))
                       : math_add(math, math_scale(math, width, precondition.widths), number);
    return math_compare(math, value, OP_GE, least);
}

static void assume_overlap(Encoder *encoder, const Execution *first, const Execution *second, const OverlapQuery *query)
{
    Arithmetic *math = encoder->math;
    Z3_ast start = assume_access(encoder, first, query->first), other = assume_access(encoder, second, query->second);
    math_assume(math, math_compare(math, other, OP_LT, encode_end(encoder, first, query->first, start)));
    math_assume(math, math_compare(math, start, OP_LT, encode_end(encoder, second, query->second, other)));
    assume_threads(encoder, first, second, query);
}

/* Each leaves out some of what is known, which may let the solver see the rest. */
typedef struct {
    bool blurs_swizzles, has_blurred;
    bool ignores_addresses;
} Attempt;

static bool refute(Oracle *oracle, const OverlapQuery *query, Preconditions preconditions, Attempt *attempt)
{
    Arithmetic *math = &oracle->math;
    math->is_patient |= query->follows_conventions;
    if (query->is_unordered && !oracle->knows_barriers) {
        oracle->barriers = phases_find(math, &oracle->ranges);
        oracle->knows_barriers = true;
    }
    if (!arithmetic_begin(math))
        return false;
    Encoder encoder = {.math = math,
                       .ranges = &oracle->ranges,
                       .follows_conventions = query->follows_conventions,
                       .is_coarse = query->is_coarse,
                       .blurs_swizzles = attempt->blurs_swizzles};
    const Stmt *loop = query->earlier_iteration;
    const Execution first = {0}, before_second = {.thread = query->threads != THREADS_SAME, .base = &first};
    const Execution second = {
        .thread = before_second.thread,
        .base = &first,
        .own_iterations = ~loops_around_both(oracle->facts, loop ? loop : query->first->stmt, query->second->stmt),
        .previous = loop && query->distance == DISTANCE_NEXT ? &before_second : NULL,
        .loop = loop};
    if (attempt->ignores_addresses) {
        math_assume(math, encode_path(&encoder, &first, query->first->stmt));
        math_assume(math, encode_path(&encoder, &second, query->second->stmt));
    } else {
        assume_overlap(&encoder, &first, &second, query);
    }
    if (loop) {
        Z3_ast iterations =
            math_subtract(math, encode_iteration(&encoder, &second, loop), encode_iteration(&encoder, &first, loop));
        math_assume(math, math_compare_to(math, iterations, OP_GE, query->distance == DISTANCE_FARTHER ? 2 : 1));
    }
    path_constraints_assume(&encoder, &first, &second, query);
    if (query->is_unordered)
        phases_assume_unordered(&encoder, oracle->barriers, &first, &second, query);
    VEC_FOR (precondition, preconditions)
        math_assume(math, encode_precondition(&encoder, &first, precondition));
    if (query->follows_conventions) {
        math->tries_twice = query->is_unordered;
        conventions_assume_assertions(&encoder, &first);
        VEC_FOR (precondition, oracle->assumed)
            math_assume(math, encode_precondition(&encoder, &first, precondition));
    }
    attempt->has_blurred = encoder.has_blurred;
    return arithmetic_refute(math);
}

static bool solver_refutes(Oracle *oracle, const OverlapQuery *query, Preconditions preconditions)
{
    Attempt first = {.blurs_swizzles = query->follows_conventions};
    if (refute(oracle, query, preconditions, &first))
        return true;
    if (oracle->math.gave_up && query->is_in_flight &&
        refute(oracle, query, preconditions, &(Attempt){.ignores_addresses = true}))
        return true;
    return first.has_blurred && !query->is_coarse && refute(oracle, query, preconditions, &(Attempt){0});
}

static bool same_query(const OverlapQuery *a, const OverlapQuery *b)
{
    return a->threads == b->threads && a->earlier_iteration == b->earlier_iteration && a->distance == b->distance &&
           a->apart_lanes == b->apart_lanes && a->is_unseparated == b->is_unseparated &&
           a->counts_commits == b->counts_commits && a->commits == b->commits && a->values_differ == b->values_differ &&
           a->subscripts_fit == b->subscripts_fit && a->is_in_flight == b->is_in_flight &&
           a->is_unordered == b->is_unordered && a->outlasts_arrival == b->outlasts_arrival &&
           a->follows_conventions == b->follows_conventions && a->is_coarse == b->is_coarse;
}

static Answer *answer_to(const Oracle *oracle, const OverlapQuery *query)
{
    const Access *pair[] = {query->first, query->second};
    Answer *answer = table_find(&oracle->answers, (const void *)pair, sizeof pair);
    while (answer && !same_query(&answer->query, query))
        answer = answer->next;
    return answer;
}

static void remember(Oracle *oracle, const OverlapQuery *query, Overlap overlap)
{
    const Access *pair[] = {query->first, query->second};
    void **latest = table_slot(oracle->arena, &oracle->answers, (const void *)pair, sizeof pair);
    Answer *answer = ARENA_NEW(oracle->arena, Answer);
    *answer = (Answer){.query = *query, .overlap = overlap, .next = *latest};
    *latest = answer;
}

bool oracle_separates_elements(Oracle *oracle, OverlapQuery query)
{
    return is_placed(oracle->facts, query.first) && is_placed(oracle->facts, query.second) &&
           solver_refutes(oracle, &query, (Preconditions){0});
}

Overlap oracle_overlap(Oracle *oracle, OverlapQuery query)
{
    if (!may_alias_in_shared(query.first, query.second))
        return OVERLAP_NEVER;
    if (!is_placed(oracle->facts, query.first) || !is_placed(oracle->facts, query.second))
        return OVERLAP_MAYBE;
    const Record *first = record_of(oracle, query.first);
    const Footprint *other = first->footprint ? record_of(oracle, query.second)->footprint : NULL;
    if (other && footprints_lie_apart(first->footprint, other, &query))
        return OVERLAP_NEVER;
    const Answer *known = answer_to(oracle, &query);
    if (known)
        return known->overlap;
    Overlap overlap = other ? footprints_overlap(first->footprint, other, &query) : OVERLAP_MAYBE;
    if (overlap == OVERLAP_CERTAIN && path_constraints_exist(&query))
        overlap = OVERLAP_MAYBE;
    if (overlap == OVERLAP_MAYBE && oracle->is_solver_off)
        return overlap;
    if (overlap == OVERLAP_MAYBE && solver_refutes(oracle, &query, (Preconditions){0}))
        overlap = OVERLAP_NEVER;
    remember(oracle, &query, overlap);
    return overlap;
}

/* Tries all that are suggested at once, drops those that the proof can do without, and weakens the rest. */
static Preconditions search_preconditions(Oracle *oracle, const OverlapQuery *query)
{
    Preconditions needed = {0};
    preconditions_suggest(oracle->arena, query->first->address, query->second->address, &needed);
    if (!needed.count || !solver_refutes(oracle, query, needed))
        return (Preconditions){0};
    for (size_t i = needed.count; i-- > 0 && needed.count > 1;) {
        const Precondition dropped = needed.items[i];
        needed.items[i] = needed.items[--needed.count];
        if (!solver_refutes(oracle, query, needed))
            needed.items[needed.count++] = dropped;
    }
    for (size_t i = 0; i < needed.count; i++) {
        const Precondition suggested = needed.items[i];
        bool suffices = false;
        for (size_t w = 0; !suffices && precondition_weakened(suggested, w, &needed.items[i]); w++)
            suffices = solver_refutes(oracle, query, needed);
        needed.items[i] = suffices ? needed.items[i] : suggested;
    }
    return needed;
}

Preconditions oracle_find_preconditions(Oracle *oracle, OverlapQuery query)
{
    Answer *answer = answer_to(oracle, &query);
    if (!answer || answer->overlap != OVERLAP_MAYBE)
        return (Preconditions){0};
    if (!answer->knows_preconditions)
        answer->preconditions = search_preconditions(oracle, &query);
    answer->knows_preconditions = true;
    return answer->preconditions;
}

/* True if the loop's test, where it holds, also held in all earlier iterations. */
static bool test_only_tightens(Oracle *oracle, const Stmt *loop)
{
    const Term *counter = loop_counter(oracle->facts, loop);
    return counter && range_of(&oracle->ranges, counter->step).low > 0;
}

/* Assumes that the side has its own slot for the write, but leaves it out in this iteration. False if that cannot be
 * said.
 */
static bool assume_left_out(Oracle *oracle, Encoder *encoder, const Execution *side, const Stmt *store,
                            const Stmt *loop)
{
    Arithmetic *math = &oracle->math;
    const PathCondition *body = facts_of(oracle->facts, loop->body)->path;
    Z3_ast is_made = Z3_mk_true(math->z3);
    for (const PathCondition *path = facts_of(oracle->facts, store)->path; path && path != body; path = path->outer) {
        Z3_ast holds = encode_truth(encoder, side, path->condition);
        if (!(path->condition->loops & facts_loops_outwards(oracle->facts, loop)))
            math_assume(math, holds);
        else if (path->origin && path->origin->kind == STMT_LOOP && !test_only_tightens(oracle, path->origin))
            return false;
        else
            is_made = math_and(math, is_made, holds);
    }
    math_assume(math, Z3_mk_not(math->z3, is_made));
    return true;
}

/* Nor does the side fill the slot by another store, such as the fill before a `continue`. */
static void assume_not_made_up(Oracle *oracle, Encoder *encoder, const Execution *side, const Access *write,
                               const Stmt *loop)
{
    Arithmetic *math = &oracle->math;
    const PathCondition *body = facts_of(oracle->facts, loop->body)->path;
    STMT_WALK (other, oracle->facts->kernel, loop->body) {
        const StmtFacts *known = facts_of(oracle->facts, other);
        if (other->kind != STMT_STORE || stmt_loop(other) != stmt_loop(write->stmt) ||
            !term_equal(known->address, write->address))
            continue;
        Z3_ast is_made = Z3_mk_true(math->z3);
        for (const PathCondition *path = known->path; path && path != body; path = path->outer)
            is_made = math_and(math, is_made, encode_truth(encoder, side, path->condition));
        math_assume(math, Z3_mk_not(math->z3, is_made));
    }
}

bool oracle_may_read_stale(Oracle *oracle, const Access *read, const Access *write, const Stmt *loop)
{
    Arithmetic *math = &oracle->math;
    if (!is_placed(oracle->facts, read) || !is_placed(oracle->facts, write) || !arithmetic_begin(math))
        return true;
    Encoder encoder = {.math = math, .ranges = &oracle->ranges};
    const Execution reader = {0};
    const Execution writer = {
        .thread = 1, .base = &reader, .own_iterations = ~facts_loops_outwards(oracle->facts, loop)};
    Z3_ast start = assume_access(&encoder, &reader, read), slot = encode_number(&encoder, &writer, write->address);
    math_assume(math, math_compare(math, slot, OP_LT, encode_end(&encoder, &reader, read, start)));
    math_assume(math, math_compare(math, start, OP_LT, encode_end(&encoder, &writer, write, slot)));
    assume_not_made_up(oracle, &encoder, &writer, write, loop);
    const bool is_stated = assume_left_out(oracle, &encoder, &writer, write->stmt, loop);
    return !arithmetic_refute(math) || !is_stated;
}

bool oracle_may_disagree(Oracle *oracle, const Stmt *stmt)
{
    const StmtFacts *known = facts_of(oracle->facts, stmt);
    if (!known->condition || !known->condition->varies)
        return false;
    Arithmetic *math = &oracle->math;
    if (oracle->is_solver_off || !arithmetic_begin(math))
        return true;
    Encoder encoder = {.math = math, .ranges = &oracle->ranges};
    const Execution first = {0}, second = {.thread = 1, .base = &first};
    math_assume(math, encode_path(&encoder, &first, stmt));
    math_assume(math, encode_path(&encoder, &second, stmt));
    math_assume(math, encode_truth(&encoder, &first, known->condition));
    math_assume(math, Z3_mk_not(math->z3, encode_truth(&encoder, &second, known->condition)));
    assume_threads(&encoder, &first, &second, &(OverlapQuery){.threads = THREADS_DIFFERENT});
    return !arithmetic_refute(math);
}
