#include "analysis/dependence/phases.h"

#include "analysis/dependence/counts.h"

typedef struct {
    Encoder *encoder;
    Arithmetic *math;
    const SplitBarrier *barrier;
    Z3_ast which; /* of a barrier that varies by thread: the one in question */
} Counter;

static Z3_ast is_in_question(const Counter *c, const Execution *side, const Party *party)
{
    return c->which ? math_compare(c->math, encode_number(c->encoder, side, party->which), OP_EQ, c->which)
                    : Z3_mk_true(c->math->z3);
}

static Z3_ast runs_before(const Counter *c, const Execution *side, Parties parties, const Stmt *place)
{
    const Stmt *kernel = c->encoder->ranges->facts->kernel->body;
    Z3_ast none = math_constant(c->math, 0), total = none;
    VEC_FOR (party, parties) {
        Z3_ast count = count_before(c->encoder, side, (Counted){party.stmt, party.elector}, place, kernel);
        total = math_add(c->math, total, Z3_mk_ite(c->math->z3, is_in_question(c, side, &party), count, none));
    }
    return total;
}

static Z3_ast modulo(Arithmetic *math, Z3_ast a, int64_t b)
{
    return Z3_mk_mod(math->z3, a, math_constant(math, b));
}

static Z3_ast first_slot(Arithmetic *math, const SplitBarrier *barrier)
{
    return math_constant(math,
                         barrier->span.low + (barrier->object ? shared_object_addresses(barrier->object).low : 0));
}

static Wide slot_pitch(const SplitBarrier *barrier)
{
    return (barrier->span.high - barrier->span.low) / (barrier->slots - 1);
}

/* The phase, counted from 0, that cannot end before the statement has finished. */
static Z3_ast phase_at(const Counter *c, const Execution *side, const Stmt *stmt)
{
    Arithmetic *math = c->math;
    const SplitBarrier *barrier = c->barrier;
    const Party *copy = party_at(&barrier->copies, stmt);
    Z3_ast next = runs_before(c, side, barrier->arrivals, stmt);
    if (copy && follows_its_arrival(barrier, copy))
        return math_subtract(math, next, math_constant(math, 1));
    if (!copy || !barrier->copies_run_ahead)
        return next;
    Z3_ast offset = math_subtract(math, encode_number(c->encoder, side, copy->which), first_slot(math, barrier));
    Z3_ast slot = math_divide(math, offset, math_constant(math, slot_pitch(barrier)), false);
    return math_add(math, next, modulo(math, math_subtract(math, slot, next), barrier->slots));
}

/* ---- Whether a barrier is used as its kind should be ---- */

/* A flag's n-th store counts to no more than n, and its n-th wait ends only on a count of n, less the free waits. */
static Z3_ast counts_rightly(const Counter *c, const Execution *side, const Party *party, bool waits, Z3_ast turn)
{
    Arithmetic *math = c->math;
    Z3_ast count = encode_number(c->encoder, side, party->count);
    Z3_ast due =
        math_add(math, turn, math_constant(math, c->barrier->first_count + 1 - waits * c->barrier->free_waits));
    if (!waits)
        return math_compare(math, count, OP_LE, due);
    Z3_ast goes_on = encode_truth(c->encoder, side, facts_of(c->encoder->ranges->facts, party->stmt)->condition);
    return math_or(math, goes_on, math_compare(math, count, OP_GE, due));
}

/* True if the party's n-th run uses slot n of the ring and, for a wait, names the parity of that slot's phase. */
static bool is_in_turn(Arithmetic *math, Ranges *ranges, const SplitBarrier *barrier, const Party *party, bool waits)
{
    const int64_t slots = barrier->varies ? 1 : barrier->slots;
    if (slots < 2 && !party->parity && !barrier->counts)
        return true;
    if (!arithmetic_begin(math))
        return false;
    Encoder encoder = {.math = math, .ranges = ranges, .follows_conventions = true};
    const Execution side = {0};
    Z3_ast which = encode_number(&encoder, &side, party->which), is_right = Z3_mk_true(math->z3);
    const Counter c = {&encoder, math, barrier, barrier->varies ? which : NULL};
    Z3_ast turn = waits ? runs_before(&c, &side, barrier->waits, party->stmt) : phase_at(&c, &side, party->stmt);
    math_assume(math, encode_path(&encoder, &side, party->stmt));
    if (barrier->counts)
        is_right = counts_rightly(&c, &side, party, waits, turn);
    if (slots > 1) {
        Z3_ast offset = math_scale(math, modulo(math, turn, slots), slot_pitch(barrier));
        is_right = math_compare(math, which, OP_EQ, math_add(math, first_slot(math, barrier), offset));
    }
    if (party->parity) {
        Z3_ast phase = math_subtract(math, turn, math_constant(math, barrier->free_waits));
        Z3_ast is_odd = math_compare_to(math, modulo(math, phase, 2 * slots), OP_GE, slots);
        Z3_ast says_odd =
            math_compare_to(math, modulo(math, encode_number(&encoder, &side, party->parity), 2), OP_EQ, 1);
        is_right = math_and(math, is_right, Z3_mk_eq(math->z3, is_odd, says_odd));
    }
    math_assume(math, Z3_mk_not(math->z3, is_right));
    return arithmetic_refute(math);
}

static bool all_in_turn(Arithmetic *math, Ranges *ranges, const SplitBarrier *barrier, const Parties *parties)
{
    VEC_FOR (party, *parties)
        if (!is_in_turn(math, ranges, barrier, &party, parties == &barrier->waits))
            return false;
    return true;
}

/* A wait for the phase before the first passes at once, which is how a producer starts on empty stages. */
static bool waits_in_turn(Arithmetic *math, Ranges *ranges, SplitBarrier *barrier)
{
    enum { MOST_BUFFERS = 8 };
    for (; barrier->counts && barrier->free_waits <= MOST_BUFFERS; barrier->free_waits++)
        if (all_in_turn(math, ranges, barrier, &barrier->waits))
            return true;
    if (barrier->counts || all_in_turn(math, ranges, barrier, &barrier->waits))
        return !barrier->counts;
    barrier->free_waits = barrier->varies ? 1 : barrier->slots;
    return all_in_turn(math, ranges, barrier, &barrier->waits);
}

/* Where threads arrive only as they wait, the copies for later stages come before the arrival for this one. */
static bool copies_in_turn(Arithmetic *math, Ranges *ranges, SplitBarrier *barrier)
{
    if (all_in_turn(math, ranges, barrier, &barrier->copies))
        return true;
    barrier->copies_run_ahead = true;
    VEC_FOR (copy, barrier->copies)
        if (follows_its_arrival(barrier, &copy))
            return false;
    return true;
}

SplitBarriers phases_find(Arithmetic *math, Ranges *ranges)
{
    const SplitBarriers found = split_barriers_find(ranges);
    SplitBarriers proved = {0};
    VEC_FOR (barrier, found)
        if (waits_in_turn(math, ranges, barrier) && all_in_turn(math, ranges, barrier, &barrier->arrivals) &&
            copies_in_turn(math, ranges, barrier))
            VEC_PUSH(ranges->arena, proved, barrier);
    return proved;
}

/* ---- Order ---- */

static Z3_ast is_ordered(const Counter *c, const Execution *earlier, const Stmt *first, const Execution *later,
                         const Stmt *second)
{
    Arithmetic *math = c->math;
    Z3_ast takes_part = Z3_mk_false(math->z3);
    VEC_FOR (party, c->barrier->arrivals) {
        Z3_ast arrives = count_includes(c->encoder, earlier, (Counted){party.stmt, party.elector});
        takes_part = math_or(math, takes_part, math_and(math, arrives, is_in_question(c, earlier, &party)));
    }
    Z3_ast ended = math_subtract(math, runs_before(c, later, c->barrier->waits, second),
                                 math_constant(math, c->barrier->free_waits));
    return math_and(math, takes_part, math_compare(math, ended, OP_GT, phase_at(c, earlier, first)));
}

static void assume_not_before(Counter c, const Execution *earlier, const Stmt *first, const Execution *later,
                              const Stmt *second)
{
    const Party *copy = party_at(&c.barrier->copies, first);
    VEC_FOR (party, c.barrier->arrivals) {
        c.which = c.barrier->varies ? encode_number(c.encoder, earlier, copy ? copy->which : party.which) : NULL;
        math_assume(c.math, Z3_mk_not(c.math->z3, is_ordered(&c, earlier, first, later, second)));
        if (!c.which || copy)
            break;
    }
}

static bool is_operation(const SplitBarrier *barrier, const Stmt *stmt)
{
    return party_at(&barrier->arrivals, stmt) || party_at(&barrier->waits, stmt);
}

void phases_assume_unordered(Encoder *encoder, SplitBarriers barriers, const Execution *first, const Execution *second,
                             const OverlapQuery *query)
{
    Arithmetic *math = encoder->math;
    const Stmt *a = query->first->stmt, *b = query->second->stmt;
    VEC_FOR (barrier, barriers) {
        const Counter c = {encoder, math, barrier, NULL};
        const bool tracks_first = party_at(&barrier->copies, a), tracks_second = party_at(&barrier->copies, b);
        /* Membar says whether a copy has passed an arrival, but knows only those of real barriers. */
        const bool is_complete = a->kind != STMT_ASYNC || (!query->outlasts_arrival && barrier->arrivals.count &&
                                                           barrier->arrivals.items[0].stmt->kind == STMT_BARRIER);
        if (barrier->slots > 1 || barrier->free_waits > 1)
            math_order_quotients(math, barrier->slots > 1 ? barrier->slots : barrier->free_waits);
        if (is_operation(barrier, a) && is_operation(barrier, b))
            math_assume(math, Z3_mk_false(math->z3));
        /* Each phase is read before its slot is filled again, and the pairs with those reads have queries of their own.
         */
        if (tracks_first && tracks_second && !barrier->varies)
            math_assume(math, math_compare(math, phase_at(&c, first, a), OP_EQ, phase_at(&c, second, b)));
        if (tracks_first || is_complete)
            assume_not_before(c, first, a, second, b);
        if (tracks_second || b->kind != STMT_ASYNC)
            assume_not_before(c, second, b, first, a);
    }
}
