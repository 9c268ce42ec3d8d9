#include "checker/handoffs.h"

#include "analysis/values/alias.h"
#include "checker/findings.h"
#include "checker/slice.h"

#include <limits.h>

/* A synchronisation whose other half may be elsewhere in the kernel. */
static bool is_split(const Facts *facts, const Stmt *stmt)
{
    if (is_block_barrier(stmt) || (stmt->opaque && stmt->opaque->is_collective))
        return !facts_all_reach(facts, stmt);
    return may_synchronise_unseen(facts, stmt) && (!stmt->opaque || stmt->opaque->touches_anything);
}

static bool has_signal(const Facts *facts, const Stmt *stmt)
{
    VEC_FOR (access, facts_of(facts, stmt)->accesses)
        if (access_may_signal(access))
            return true;
    return false;
}

typedef struct {
    const Facts *facts;
    const Stmt *loop;
    bool has_fence; /* which makes even a plain load read memory again */
    bool *is_seen;  /* by term id */
} Polling;

static bool is_polled(const Polling *p, const Term *term)
{
    if (!term || p->is_seen[term->id])
        return false;
    p->is_seen[term->id] = true;
    if ((term->kind == TERM_LOAD || term->kind == TERM_UNKNOWN) && term->stmt && stmt_contains(p->loop, term->stmt) &&
        (p->has_fence || has_signal(p->facts, term->stmt)))
        return true;
    VEC_FOR (input, term->inputs)
        if (is_polled(p, input))
            return true;
    return is_polled(p, term->a) || is_polled(p, term->b) || is_polled(p, term->c) || is_polled(p, term->next);
}

/* True if what ends the loop depends on memory that it reads again for other threads' stores. */
static bool spins(const Facts *facts, const Stmt *loop)
{
    bool may_poll = false;
    Polling p = {.facts = facts, .loop = loop};
    STMT_WALK (stmt, facts->kernel, loop) {
        p.has_fence |= stmt->kind == STMT_BARRIER && stmt->sync.scope == BARRIER_FENCE;
        may_poll |= p.has_fence || has_signal(facts, stmt);
    }
    if (!may_poll)
        return false;
    Arena scratch = {0};
    p.is_seen = ARENA_ARRAY(&scratch, bool, facts->pool->terms.count);
    bool is_spin = is_polled(&p, facts_of(facts, loop)->condition);
    STMT_WALK (stmt, facts->kernel, loop) {
        const bool jumps = stmt->kind == STMT_BREAK || stmt->kind == STMT_RETURN;
        if (jumps && (stmt->target == loop || !stmt_contains(loop, stmt->target)))
            for (const PathCondition *path = facts_of(facts, stmt)->path; path; path = path->outer)
                is_spin |= is_polled(&p, path->condition);
    }
    arena_release(&scratch);
    return is_spin;
}

static const Stmt *outermost_loop_or_self(const Stmt *stmt)
{
    while (stmt_loop(stmt))
        stmt = stmt_loop(stmt);
    return stmt;
}

static bool may_set_flag(const Facts *facts, const Stmt *stmt, const Stmt *spin)
{
    const Aliasing aliasing = {.kernel = facts->kernel};
    VEC_FOR (write, facts_of(facts, stmt)->accesses)
        if (write->writes)
            STMT_WALK (piece, facts->kernel, spin)
                VEC_FOR (read, facts_of(facts, piece)->accesses)
                    if (read->reads &&
                        (may_alias_in_shared(read, write) || may_alias_in_global(&aliasing, read, write)))
                        return true;
    return false;
}

static void add_handoff(Handoffs *handoffs, const Stmt *wait, const Stmt *release)
{
    const unsigned first = outermost_loop_or_self(wait)->id, last = outermost_loop_or_self(release)->last_id;
    if (first > last)
        return;
    handoffs->first_wait = first < handoffs->first_wait ? first : handoffs->first_wait;
    handoffs->last_release = last > handoffs->last_release ? last : handoffs->last_release;
}

Handoffs handoffs_find(const Facts *facts)
{
    Handoffs handoffs = {.first_wait = UINT_MAX};
    const Stmt *first_split = NULL;
    VEC_FOR (stmt, facts->kernel->statements) {
        if (!facts_of(facts, stmt)->is_reachable)
            continue;
        if (is_split(facts, stmt)) {
            first_split = first_split ? first_split : stmt;
            add_handoff(&handoffs, first_split, stmt);
        } else if (stmt->kind == STMT_LOOP && spins(facts, stmt)) {
            VEC_FOR (other, facts->kernel->statements)
                if (may_set_flag(facts, other, stmt))
                    add_handoff(&handoffs, stmt, other);
        }
    }
    return handoffs;
}

bool handoff_spans(Handoffs handoffs, const Stmt *stmt, bool is_after)
{
    const unsigned next = is_after ? stmt->last_id + 1 : stmt->id;
    const unsigned latest = stmt_loop(stmt) ? outermost_loop_or_self(stmt)->id : next;
    return handoffs.first_wait < next && latest <= handoffs.last_release;
}
