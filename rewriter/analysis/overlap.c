#include "analysis/overlap.h"

#include "analysis/alias.h"
#include "analysis/encode.h"
#include "analysis/footprint.h"

/* Keeps a kernel with thousands of symbolic pairs from taking minutes. */
enum { MAX_PROBLEMS = 1500 };

typedef struct {
    const Access *access;
    const Footprint *footprint;
    VEC(struct Answer) answers; /* with this access first */
} Record;

struct Answer {
    OverlapQuery query;
    Overlap overlap;
};

struct Oracle {
    Arena *arena;
    const Facts *facts;
    Ranges ranges;
    Arithmetic math;
    int problems;
    VEC(Record *) records;
};

Oracle *oracle_new(Arena *arena, const Facts *facts, Shape shape)
{
    Oracle *oracle = ARENA_NEW(arena, Oracle);
    *oracle = (Oracle){.arena = arena,
                       .facts = facts,
                       .ranges = {.facts = facts, .shape = shape, .arena = arena},
                       .math.arena = arena};
    return oracle;
}

void oracle_release(Oracle *oracle)
{
    arithmetic_release(&oracle->math);
}

static Record *record_of(Oracle *oracle, const Access *access)
{
    VEC_FOR (record, oracle->records)
        if (record->access == access)
            return record;
    Record *record = ARENA_NEW(oracle->arena, Record);
    record->access = access;
    record->footprint = footprint_gather(oracle->arena, oracle->facts, oracle->ranges.shape, access);
    VEC_PUSH(oracle->arena, oracle->records, record);
    return record;
}

/* The loops in which both accesses are in one trip. */
static LoopSet loops_in_step(const Facts *facts, const OverlapQuery *query)
{
    LoopSet loops = 0;
    for (const Stmt *a = stmt_loop(query->earlier_trip ? query->earlier_trip : query->first->stmt); a; a = stmt_loop(a))
        for (const Stmt *b = stmt_loop(query->second->stmt); b; b = stmt_loop(b))
            loops |= a == b ? facts_of(facts, a)->loop : 0;
    return loops;
}

/* Assumes that the side makes the access, within a shared object, and returns its address. */
static Z3_ast assume_access(Encoder *encoder, const Side *side, const Access *access)
{
    Arithmetic *math = encoder->math;
    for (const Reach *reach = facts_of(encoder->ranges->facts, access->stmt)->reach; reach; reach = reach->outer)
        math_assume(math, encode_truth(encoder, side, reach->condition));
    Z3_ast address = encode_number(encoder, side, access->address), in_bounds = Z3_mk_false(math->z3);
    VEC_FOR (root, access->roots)
        if (variable_is_shared(root))
            in_bounds = math_or(math, in_bounds, math_within(math, address, shared_object_addresses(root)));
    math_assume(math, in_bounds);
    return address;
}

static void assume_threads(Encoder *encoder, const Side *first, const Side *second, const OverlapQuery *query)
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

static bool solver_refutes(Oracle *oracle, const OverlapQuery *query)
{
    if (++oracle->problems > MAX_PROBLEMS)
        return false;
    Arithmetic *math = &oracle->math;
    arithmetic_begin(math);
    Encoder encoder = {.math = math, .ranges = &oracle->ranges};
    const Side first = {0}, before_second = {.thread = query->threads != THREADS_SAME};
    const Side second = {.thread = before_second.thread,
                         .own_trips = ~loops_in_step(oracle->facts, query),
                         .previous = query->earlier_trip && query->is_next_trip ? &before_second : NULL,
                         .loop = query->earlier_trip};
    Z3_ast start = assume_access(&encoder, &first, query->first);
    Z3_ast distance = math_subtract(math, assume_access(&encoder, &second, query->second), start);
    math_assume(math, math_within(math, distance, (Range){1 - query->second->size, query->first->size - 1}));
    assume_threads(&encoder, &first, &second, query);
    if (query->earlier_trip) {
        Z3_ast trip = encode_trip(&encoder, &first, query->earlier_trip);
        math_assume(math, math_compare(math, trip, OP_LT, encode_trip(&encoder, &second, query->earlier_trip)));
    }
    return arithmetic_refute(math);
}

static bool same_query(const OverlapQuery *a, const OverlapQuery *b)
{
    return a->second == b->second && a->threads == b->threads && a->earlier_trip == b->earlier_trip &&
           a->is_next_trip == b->is_next_trip && a->apart_lanes == b->apart_lanes;
}

Overlap oracle_overlap(Oracle *oracle, OverlapQuery query)
{
    if (!may_alias_in_shared(query.first, query.second))
        return OVERLAP_NEVER;
    if (!query.first->address || !query.second->address || !query.first->size || !query.second->size)
        return OVERLAP_MAYBE;
    Record *first = record_of(oracle, query.first);
    VEC_FOR (answer, first->answers)
        if (same_query(&answer.query, &query))
            return answer.overlap;
    const Footprint *other = first->footprint ? record_of(oracle, query.second)->footprint : NULL;
    Overlap overlap = other ? footprints_overlap(first->footprint, other, &query) : OVERLAP_MAYBE;
    if (overlap == OVERLAP_MAYBE && solver_refutes(oracle, &query))
        overlap = OVERLAP_NEVER;
    VEC_PUSH(oracle->arena, first->answers, (struct Answer){query, overlap});
    return overlap;
}
