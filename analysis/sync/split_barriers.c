#include "analysis/sync/split_barriers.h"

#include "analysis/sync/queues.h"
#include "analysis/values/alias.h"

#include <stdlib.h>
#include <string.h>

enum { NAMED_BARRIERS = 16 };

typedef struct {
    Ranges *ranges;
    const Facts *facts;
    Arena *arena;
    SplitBarriers found;
} Finder;

static const Stmt *stmt_at(const Finder *f, unsigned id)
{
    return f->facts->kernel->statements.items[id];
}

const Party *party_at(const Parties *parties, const Stmt *stmt)
{
    for (size_t i = 0; i < parties->count; i++)
        if (stmt_contains(parties->items[i].stmt, stmt))
            return &parties->items[i];
    return NULL;
}

/* ---- Which barrier ---- */

static Range clamped(Range range, Wide count)
{
    return (Range){range.low < 0 ? 0 : range.low, range.high >= count ? count - 1 : range.high};
}

static Range offsets_of(const Finder *f, const Term *address)
{
    address = term_strip(address);
    const bool adds = address->kind == TERM_BINARY && address->op == OP_ADD && !address->b->roots.count;
    if (address->kind == TERM_ADDRESS || address->kind == TERM_PARAMETER)
        return (Range){0, 0};
    if (address->kind == TERM_DECAY || address->kind == TERM_CAST)
        return offsets_of(f, address->a);
    if (address->kind != TERM_MEMBER && address->kind != TERM_INDEX && !adds)
        return (Range){0, INT32_MAX};
    const Range base = offsets_of(f, address->a);
    const int64_t unit = address->kind == TERM_INDEX ? address->type->element->size : 1;
    Range index = address->b ? range_of(f->ranges, address->b) : (Range){address->value, address->value};
    const Term *array = term_strip(address->a);
    const int64_t bytes = address->b && array->kind == TERM_DECAY ? array->a->type->element->size : 0;
    index = clamped(index, bytes && unit ? bytes / unit : INT32_MAX);
    return (Range){base.low + index.low * unit, base.high + index.high * unit};
}

static void append(Arena *arena, Parties *to, Parties from)
{
    VEC_FOR (party, from)
        VEC_PUSH(arena, *to, party);
}

/* The one that covers these numbers or addresses. It takes in all others that overlap them. */
static SplitBarrier *barrier_for(Finder *f, const Term *which, int64_t unit)
{
    const bool is_named = which->type->kind != TYPE_POINTER;
    SplitBarrier *barrier = ARENA_NEW(f->arena, SplitBarrier);
    barrier->object = !is_named && which->roots.count ? which->roots.items[0] : NULL;
    barrier->span = is_named ? clamped(range_of(f->ranges, which), NAMED_BARRIERS) : offsets_of(f, which);
    if (!is_named && (which->roots.count != 1 || which->has_unknown_root))
        return barrier;
    for (size_t i = 0; i < f->found.count;) {
        const SplitBarrier *other = f->found.items[i];
        const bool is_same = other->object && barrier->object ? same_shared_object(other->object, barrier->object)
                                                              : other->object == barrier->object;
        if (!is_same || other->span.high < barrier->span.low || barrier->span.high < other->span.low) {
            i++;
            continue;
        }
        barrier->span.low = other->span.low < barrier->span.low ? other->span.low : barrier->span.low;
        barrier->span.high = other->span.high > barrier->span.high ? other->span.high : barrier->span.high;
        append(f->arena, &barrier->arrivals, other->arrivals);
        append(f->arena, &barrier->waits, other->waits);
        append(f->arena, &barrier->copies, other->copies);
        f->found.items[i] = f->found.items[--f->found.count];
        i = 0;
    }
    barrier->slots = (int64_t)((barrier->span.high - barrier->span.low) / unit + 1);
    VEC_PUSH(f->arena, f->found, barrier);
    return barrier;
}

/* ---- Who takes part ---- */

static bool touches_data(const Finder *f, const Stmt *stmt)
{
    VEC_FOR (access, facts_of(f->facts, stmt)->accesses)
        if (access->spaces & SPACE_SHARED && stmt->kind != STMT_BARRIER)
            return true;
    return false;
}

static bool is_on_the_way(const Finder *f, const Stmt *earlier, const Stmt *later)
{
    const PathCondition *path = facts_of(f->facts, later)->path;
    while (path && path != facts_of(f->facts, earlier)->path)
        path = path->outer;
    return path == facts_of(f->facts, earlier)->path;
}

/* The barrier of one of these scopes that comes just before the statement, or just after it, with no access to shared
 * memory between. NULL if there is none. */
static const Stmt *barrier_beside(const Finder *f, const Stmt *stmt, bool is_after, unsigned scopes)
{
    const Stmt *within = stmt_loop(stmt) ? stmt_loop(stmt) : f->facts->kernel->body;
    for (unsigned id = is_after ? stmt->last_id + 1 : stmt->id - 1; id > within->id && id <= within->last_id;
         id = is_after ? id + 1 : id - 1) {
        const Stmt *other = stmt_at(f, id);
        if (touches_data(f, other))
            break;
        if (other->kind == STMT_BARRIER && scopes >> other->sync.scope & 1 && is_on_the_way(f, other, stmt))
            return other;
    }
    return NULL;
}

static const Stmt *meeting_beside(const Finder *f, const Stmt *stmt, bool is_after)
{
    return barrier_beside(f, stmt, is_after, 1U << BARRIER_BLOCK | 1U << BARRIER_WARP);
}

static Party party_of(const Finder *f, const Stmt *stmt, bool waits, const Term *which)
{
    Party party = {.stmt = stmt, .which = which};
    for (const Stmt *inner = stmt; inner->parent && inner->parent->kind != STMT_LOOP && !party.elector;
         inner = inner->parent) {
        const Stmt *branch = inner->parent;
        const Term *condition = facts_of(f->facts, branch)->condition;
        if (branch->kind == STMT_IF && inner == branch->body && condition && condition->varies &&
            meeting_beside(f, branch, waits))
            party.elector = branch;
    }
    return party;
}

/* Clears *is_known if a guard that differs by thread cannot be evaluated. */
static bool may_reach(const Finder *f, int64_t rank, const Stmt *stmt, bool *is_known)
{
    const Point point = point_of_rank(f->ranges->shape, rank);
    for (const PathCondition *path = facts_of(f->facts, stmt)->path; path; path = path->outer) {
        Terms conjuncts = {0};
        term_conjuncts(f->facts->pool, path->condition, &conjuncts);
        VEC_FOR (conjunct, conjuncts) {
            int64_t holds = 1;
            if (!point_evaluate(&point, conjunct, &holds))
                *is_known &= !conjunct->varies;
            else if (!holds)
                return false;
        }
    }
    return true;
}

/* Behind a warp barrier a thread can act only for its own warp. */
static bool elects_in_each_warp(const Finder *f, const Party *party, bool waits)
{
    const Stmt *meeting = party->elector ? meeting_beside(f, party->elector, waits) : NULL;
    if (!meeting || meeting->sync.scope != BARRIER_WARP || !shape_is_known(f->ranges->shape))
        return true;
    const int64_t threads = shape_threads(f->ranges->shape), lanes = f->facts->kernel->wave_lanes;
    bool is_known = true;
    for (int64_t first = 0; first < threads; first += lanes) {
        bool meets = false, acts = false;
        for (int64_t rank = first; rank < first + lanes && rank < threads; rank++) {
            meets |= may_reach(f, rank, party->elector, &is_known);
            acts |= may_reach(f, rank, party->stmt, &is_known);
        }
        if (meets && !acts)
            return false;
    }
    return true;
}

static Party checked_party(const Finder *f, const Stmt *stmt, bool waits, const Term *which)
{
    Party party = party_of(f, stmt, waits, which);
    party.elector = elects_in_each_warp(f, &party, waits) ? party.elector : NULL;
    return party;
}

static bool has_too_many(const Finder *f, const SplitBarrier *barrier, int64_t counted)
{
    if (barrier->varies || !shape_is_known(f->ranges->shape))
        return false;
    bool is_known = true;
    int64_t arriving = 0;
    for (int64_t rank = 0; rank < shape_threads(f->ranges->shape); rank++) {
        bool arrives = false;
        VEC_FOR (party, barrier->arrivals)
            arrives |= may_reach(f, rank, party.stmt, &is_known);
        arriving += arrives;
    }
    return is_known && arriving > counted;
}

static bool counts_too_few(const Finder *f, const SplitBarrier *barrier)
{
    VEC_FOR (stmt, f->facts->kernel->statements) {
        const StmtFacts *known = facts_of(f->facts, stmt);
        int64_t counted;
        if (stmt->kind != STMT_BARRIER || !known->source ||
            !point_evaluate(&(Point){.shape = f->ranges->shape}, known->source, &counted))
            continue;
        const bool initialises = known->address && barrier->object && VEC_HAS(known->address->roots, barrier->object) &&
                                 range_within(offsets_of(f, known->address), barrier->span);
        if ((initialises || party_at(&barrier->arrivals, stmt)) && has_too_many(f, barrier, counted))
            return true;
    }
    return false;
}

/* ---- The kinds ---- */

/* The loop around a try_wait, or a read of a flag, that does nothing else. NULL if there is none. */
static const Stmt *polling_loop(const Finder *f, const Stmt *poll)
{
    const Stmt *loop = stmt_loop(poll);
    if (loop)
        STMT_WALK (stmt, f->facts->kernel, loop) {
            const Accesses accesses = facts_of(f->facts, stmt)->accesses;
            const bool is_sync =
                stmt->kind == STMT_ASYNC || (stmt->kind == STMT_BARRIER && stmt->sync.scope != BARRIER_FENCE);
            if (stmt != poll && (is_sync || (accesses.count && accesses.items[0]->spaces != SPACE_LOCAL)))
                return NULL;
        }
    return loop;
}

static void add_operation(Finder *f, const Stmt *stmt, unsigned split, const Term *which, const Term *parity)
{
    const Stmt *wait = split & SPLIT_POLLS ? polling_loop(f, stmt) : split & SPLIT_WAITS ? stmt : NULL;
    if (!wait && !(split & SPLIT_ARRIVES))
        return;
    SplitBarrier *barrier = barrier_for(f, which, which->type->kind == TYPE_POINTER ? MBARRIER_BYTES : 1);
    if (split & SPLIT_ARRIVES)
        VEC_PUSH(f->arena, barrier->arrivals, checked_party(f, stmt, false, which));
    if (!wait)
        return;
    VEC_PUSH(f->arena, barrier->waits, checked_party(f, wait, true, which));
    VEC_LAST(barrier->waits).parity = parity;
}

/* cp.async.mbarrier.arrive holds the phase open for the copies that its thread has started. Those since the last such
 * step in its loop are the ones that no other phase covers. */
static void add_earlier_copies(Finder *f, const Stmt *step, const Term *which)
{
    const Stmt *within = stmt_loop(step) ? stmt_loop(step) : f->facts->kernel->body;
    for (unsigned id = step->id - 1; id > within->id && !(stmt_sync(stmt_at(f, id))->split & SPLIT_TRACKS); id--) {
        const Stmt *copy = stmt_at(f, id);
        if (copy->kind == STMT_ASYNC && copy->sync.operation == ASYNC_COPY && copy->sync.groups == GROUPS_ASYNC &&
            !copy->sync.tracker && is_on_the_way(f, step, copy)) {
            SplitBarrier *barrier = barrier_for(f, which, MBARRIER_BYTES);
            VEC_PUSH(f->arena, barrier->copies, (Party){.stmt = copy, .which = which});
        }
    }
}

static void find_barriers(Finder *f)
{
    VEC_FOR (stmt, f->facts->kernel->statements) {
        const StmtFacts *known = facts_of(f->facts, stmt);
        if (!known->is_reachable)
            continue;
        if (stmt->kind == STMT_BARRIER &&
            (stmt->sync.scope == BARRIER_SPLIT || meets_across_branches(f->facts, stmt))) {
            if (stmt->sync.split & SPLIT_TRACKS)
                add_earlier_copies(f, stmt, known->address);
            add_operation(f, stmt, stmt->sync.split, known->address ? known->address : known->value,
                          known->address ? known->value : NULL);
        } else if (is_async_named(stmt, "arrive_and_wait")) {
            add_operation(f, stmt, SPLIT_ARRIVES | SPLIT_WAITS, known->tracker, NULL);
        } else if (stmt->kind == STMT_ASYNC && stmt->sync.operation == ASYNC_COPY && stmt->sync.tracker &&
                   !is_pipeline_operation(stmt)) {
            SplitBarrier *barrier = barrier_for(f, known->tracker, MBARRIER_BYTES);
            VEC_PUSH(f->arena, barrier->copies, (Party){.stmt = stmt, .which = known->tracker});
        }
    }
}

static bool block_barrier_between(const Finder *f, const Stmt *first, const Stmt *second)
{
    for (unsigned id = first->id; id < second->id; id++)
        if (stmt_at(f, id)->kind == STMT_BARRIER && stmt_at(f, id)->sync.scope == BARRIER_BLOCK &&
            facts_all_reach(f->facts, stmt_at(f, id)))
            return true;
    return false;
}

static bool may_write_flag(const Finder *f, const Stmt *stmt, const Access *flag)
{
    const Aliasing aliasing = {.kernel = f->facts->kernel, .parameters_are_distinct = true};
    const Range span = offsets_of(f, flag->address);
    VEC_FOR (access, facts_of(f->facts, stmt)->accesses) {
        const Range other = access->address ? offsets_of(f, access->address) : span;
        if (access->writes && (may_alias_in_shared(access, flag) || may_alias_in_global(&aliasing, access, flag)) &&
            other.low <= span.high && span.low <= other.high)
            return true;
    }
    return false;
}

/* Whether it does count in ones is left to the solver. */
static bool may_count(const Finder *f, const Stmt *cleared, const Stmt *setter, const Access *flag, int64_t *first)
{
    const Stmt *loop = stmt_loop(flag->stmt);
    return cleared && cleared->kind == STMT_STORE && !stmt_loop(cleared) && setter->kind == STMT_STORE &&
           term_constant(facts_of(f->facts, cleared)->value, first) && !flag->address->loops &&
           !facts_of(f->facts, setter)->address->loops && facts_of(f->facts, loop)->condition &&
           !facts_of(f->facts, loop)->has_jumps;
}

/* A flag that is set after a fence: once, or to a rising count. Whatever else writes it must come before a block
 * barrier. */
static void add_flag(Finder *f, const Access *flag, const Stmt *loop)
{
    const Stmt *setter = NULL, *cleared = NULL;
    VEC_FOR (stmt, f->facts->kernel->statements) {
        if (stmt_contains(loop, stmt) || !may_write_flag(f, stmt, flag) ||
            (stmt->kind == STMT_ATOMIC && stmt->variable && polling_loop(f, stmt)))
            continue;
        cleared = setter;
        setter = stmt;
    }
    const bool counts = setter && (stmt_loop(setter) || stmt_loop(loop));
    int64_t first_count = 0;
    if (!setter || setter->opaque || (counts && !may_count(f, cleared, setter, flag, &first_count)) ||
        !access_may_signal(facts_of(f->facts, setter)->accesses.items[0]) ||
        !barrier_beside(f, setter, false, 1U << BARRIER_FENCE) ||
        (cleared && !block_barrier_between(f, cleared, setter->id < loop->id ? setter : loop)))
        return;
    SplitBarrier *barrier = ARENA_NEW(f->arena, SplitBarrier);
    const Term *set = facts_of(f->facts, setter)->address;
    *barrier = (SplitBarrier){.object = flag->roots.items[0],
                              .slots = 1,
                              .counts = counts,
                              .first_count = first_count,
                              .varies = set->varies || flag->address->varies};
    VEC_PUSH(f->arena, barrier->arrivals, checked_party(f, setter, false, set));
    VEC_PUSH(f->arena, barrier->waits, checked_party(f, loop, true, flag->address));
    barrier->arrivals.items->count = facts_of(f->facts, setter)->value;
    barrier->waits.items->count = facts_of(f->facts, flag->stmt)->result;
    /* The first store ends the wait, so it speaks only for the threads that have met before it. */
    const Stmt *meeting = meeting_beside(f, setter, false);
    const int64_t met = !meeting ? 1 : meeting->sync.scope == BARRIER_WARP ? f->facts->kernel->wave_lanes : INT32_MAX;
    if (setter->kind == STMT_ATOMIC || !has_too_many(f, barrier, met))
        VEC_PUSH(f->arena, f->found, barrier);
}

static void find_flags(Finder *f)
{
    VEC_FOR (stmt, f->facts->kernel->statements) {
        const Accesses accesses = facts_of(f->facts, stmt)->accesses;
        if ((stmt->kind == STMT_LOAD || stmt->kind == STMT_ATOMIC) && stmt->variable && accesses.count &&
            access_may_signal(accesses.items[0]) && accesses.items[0]->roots.count == 1 &&
            !accesses.items[0]->any_global && polling_loop(f, stmt))
            add_flag(f, accesses.items[0], stmt_loop(stmt));
    }
}

/* The stages of the kernel's one block-scope pipeline, which only its state's type shows. 0 if it has none, or more. */
static int64_t pipeline_stages(const Kernel *kernel)
{
    int64_t stages = 0;
    VEC_FOR (variable, kernel->variables) {
        const char *name = strstr(variable->type->spelling, "pipeline_shared_state<");
        if (!name || !variable_is_shared(variable))
            continue;
        if (stages || variable->type->kind != TYPE_RECORD || !strchr(name, ','))
            return 0;
        /* The count is an unsigned char, which clang may spell as '\x02'. */
        const char *count = strrchr(name, ',') + 1, *hex = strstr(count, "\\x");
        stages = strtol(hex ? hex + 2 : count, NULL, hex ? 16 : 10);
    }
    return stages;
}

static void find_pipeline(Finder *f)
{
    const int64_t stages = pipeline_stages(f->facts->kernel);
    if (!stages)
        return;
    SplitBarrier *full = ARENA_NEW(f->arena, SplitBarrier), *empty = ARENA_NEW(f->arena, SplitBarrier);
    empty->free_waits = stages;
    VEC_FOR (stmt, f->facts->kernel->statements) {
        if (!is_pipeline_operation(stmt) || is_tracked_per_thread(stmt) || !facts_of(f->facts, stmt)->is_reachable)
            continue;
        Parties *parties = stmt_sync(stmt)->operation == ASYNC_COPY     ? &full->copies
                           : stmt_sync(stmt)->operation == ASYNC_COMMIT ? &full->arrivals
                           : is_async_named(stmt, "consumer_wait")      ? &full->waits
                           : is_async_named(stmt, "consumer_release")   ? &empty->arrivals
                           : is_async_named(stmt, "producer_acquire")   ? &empty->waits
                                                                        : NULL;
        if (parties)
            VEC_PUSH(f->arena, *parties, (Party){.stmt = stmt});
    }
    VEC_PUSH(f->arena, f->found, full);
    VEC_PUSH(f->arena, f->found, empty);
}

/* False if it differs both by thread and by iteration, which is not followed. */
static bool note_variation(SplitBarrier *barrier)
{
    const Parties *lists[] = {&barrier->arrivals, &barrier->waits, &barrier->copies};
    bool turns = false;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        VEC_FOR (party, *lists[i]) {
            barrier->varies |= party.which->varies;
            turns |= party.which->loops != 0;
        }
    }
    return !barrier->varies || !turns;
}

SplitBarriers split_barriers_find(Ranges *ranges)
{
    Finder f = {.ranges = ranges, .facts = ranges->facts, .arena = ranges->arena};
    find_barriers(&f);
    const SplitBarriers barriers = f.found;
    f.found = (SplitBarriers){0};
    VEC_FOR (barrier, barriers)
        if (barrier->arrivals.count && barrier->waits.count && note_variation(barrier) && !counts_too_few(&f, barrier))
            VEC_PUSH(f.arena, f.found, barrier);
    find_flags(&f);
    find_pipeline(&f);
    return f.found;
}

bool follows_its_arrival(const SplitBarrier *barrier, const Party *copy)
{
    const Party *last = NULL;
    for (size_t i = 0; i < barrier->arrivals.count; i++) {
        const Party *arrival = &barrier->arrivals.items[i];
        if (arrival->stmt->id < copy->stmt->id && (!last || last->stmt->id < arrival->stmt->id))
            last = arrival;
    }
    if (!last || !copy->stmt->sync.tracker || !copy->which || party_at(&barrier->waits, last->stmt) ||
        (stmt_loop(last->stmt) && !stmt_contains(stmt_loop(last->stmt), copy->stmt)))
        return false;
    VEC_FOR (wait, barrier->waits)
        if (last->stmt->id < wait.stmt->id && wait.stmt->id < copy->stmt->id)
            return false;
    return term_equal(last->which, copy->which);
}
