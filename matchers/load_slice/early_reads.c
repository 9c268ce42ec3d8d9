#include "matchers/load_slice/early_reads.h"

#include "core/support/text.h"

/* True if the loop has passed a block barrier by the time that it issues the second iteration's loads. */
static bool is_issued_after_barrier(const Subject *subject, const TileLoop *match)
{
    VEC_FOR (stmt, match->issued_after->parent->children)
        if (stmt->id <= match->issued_after->id && passes_block_barrier(subject, stmt))
            return true;
    return false;
}

/* The first iteration's reads move to before the loop, and so above any barrier that leads its body, or that an
 * iteration passes before a `continue`. The second's may move above the rest of the first. */
static bool passes_barrier(const Subject *subject, const TileLoop *match, const Stmt *read)
{
    const Stmt *loop = match->loop;
    const bool passes_rest = !is_issued_after_barrier(subject, match);
    const unsigned last = stmt_contains(loop->body, read) ? child_holding(loop->body, read)->last_id
                          : stmt_contains(loop->step, read) || loop->loop.kind == LOOP_DO ? loop->last_id
                                                                                          : 0;
    STMT_WALK (stmt, subject->kernel, loop) {
        const bool is_passed =
            stmt->id <= last || (stmt->id > match->issued_after->last_id ? passes_rest : match->slice.skips);
        if (is_passed && (stmt->kind == STMT_BARRIER ||
                          (stmt->opaque && !stmt->opaque->only_computes && !only_makes_values(subject->facts, stmt))))
            return true;
    }
    return false;
}

/* ---- Tables in shared memory ---- */

static const Stmt *shared_writer(const Subject *subject, const Stmt *within, const Access *read)
{
    STMT_WALK (stmt, subject->kernel, within)
        VEC_FOR (write, facts_of(subject->facts, stmt)->accesses)
            if (write->writes && may_alias_in_shared(read, write))
                return stmt;
    return NULL;
}

/* True if a barrier before the loop already follows the last store. A pipeline around the loop could remove it. */
static bool is_published_before(const Subject *subject, const Stmt *loop, const Access *read)
{
    bool is_published = false;
    VEC_FOR (stmt, loop->parent->children)
        if (stmt->id < loop->id)
            is_published = !shared_writer(subject, stmt, read) && (is_published || passes_block_barrier(subject, stmt));
    return is_published && !stmt_loop(loop);
}

static const Reason *check_shared_read(const Subject *subject, const TileLoop *match, const Access *read)
{
    const Stmt *loop = match->loop;
    if (!shared_writer(subject, loop, read) &&
        (!passes_barrier(subject, match, read->stmt) || is_published_before(subject, loop, read)))
        return NULL;
    return refusal(subject->arena, REASON_ADDRESS_NOT_AHEAD, read->stmt, "this load",
                   "not prefetched into registers: it needs shared memory that may not be written yet");
}

/* ---- Global memory ---- */

/* Only a store through a __restrict__ pointer may change what it points to, in any block. */
static bool is_never_written(const Subject *subject, const Access *read)
{
    if (read->any_global || read->roots.count != 1 || !read->roots.items[0]->is_restrict)
        return false;
    VEC_FOR (stmt, subject->kernel->statements)
        VEC_FOR (write, facts_of(subject->facts, stmt)->accesses)
            if (write->writes && may_alias_in_global(&subject->aliasing, read, write))
                return false;
    return true;
}

static bool may_learn_of_writes(const Subject *subject, const Stmt *stmt)
{
    VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
        if (access_may_learn(access) && access->spaces & SPACE_GLOBAL)
            return true;
    return stmt->kind == STMT_BARRIER && stmt->sync.scope >= BARRIER_GRID;
}

static const Reason *check_global_read(const Subject *subject, const Access *read, TileLoop *match)
{
    const Stmt *loop = match->loop, *outermost = loop;
    while (stmt_loop(outermost))
        outermost = stmt_loop(outermost);
    const bool is_passing = passes_barrier(subject, match, read->stmt);
    match->slice.passes_earlier_runs |= is_passing && outermost != loop;
    for (unsigned id = is_passing ? 0 : loop->id; id <= (is_passing ? outermost : loop)->last_id; id++) {
        const Stmt *stmt = subject->kernel->statements.items[id];
        if (may_learn_of_writes(subject, stmt))
            return refusal(subject->arena, REASON_LOOP_SYNCHRONISES, stmt, stmt->opaque ? stmt->opaque->what : "here",
                           "not prefetched: %s may write the source, or learn that another block has",
                           stmt_contains(loop, stmt) ? "the loop" : "code before the loop's first barrier");
        VEC_FOR (write, facts_of(subject->facts, stmt)->accesses) {
            if (!write->writes || !may_alias_in_global(&subject->aliasing, read, write))
                continue;
            const char *source = access_argument(subject->arena, read),
                       *target = access_argument(subject->arena, write);
            const bool is_in_place = source && target && string_equal(source, target);
            if (is_in_place && !(stmt_contains(loop->body, stmt) && stmt_contains(loop->body, read->stmt)))
                return early_read_refusal(subject, (EarlyRead){read, write});
            EarlyReads *pairs = is_in_place ? &match->slice.in_place : &match->slice.early_reads;
            VEC_PUSH(subject->arena, *pairs, (EarlyRead){read, write});
        }
    }
    return NULL;
}

const Reason *check_early_read(const Subject *subject, const Access *read, TileLoop *match)
{
    const Reason *reason = read->spaces & SPACE_SHARED ? check_shared_read(subject, match, read) : NULL;
    if (reason || !(read->spaces & SPACE_GLOBAL) || is_never_written(subject, read))
        return reason;
    return check_global_read(subject, read, match);
}
