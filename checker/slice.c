#include "checker/slice.h"

#include "analysis/sync/queues.h"

typedef struct {
    const Facts *facts;
    TrialSlice slice;
    bool changed;
} Slicer;

bool may_synchronise_unseen(const Facts *facts, const Stmt *stmt)
{
    if (!facts_of(facts, stmt)->is_reachable)
        return false;
    if (stmt->kind == STMT_ASYNC)
        return wait_effect(facts, stmt).is_unmodelled;
    if (stmt->kind == STMT_BARRIER)
        return stmt->sync.scope == BARRIER_BLOCK ? meets_across_branches(facts, stmt)
                                                 : stmt->sync.split & ~SPLIT_INITIALISES;
    return stmt->opaque && (stmt->opaque->touches_anything || stmt->opaque->may_jump);
}

static void mark(Slicer *s, bool *flag)
{
    s->changed |= !*flag;
    *flag = true;
}

static void need(Slicer *s, const Expr *expr)
{
    if (!expr)
        return;
    if (expr->kind == EXPR_VARIABLE)
        mark(s, &s->slice.matters[expr->variable->id]);
    need(s, expr->a);
    need(s, expr->b);
    need(s, expr->c);
}

static bool is_watched(const Slicer *s, const Stmt *stmt)
{
    VEC_FOR (access, facts_of(s->facts, stmt)->accesses)
        if (VEC_HAS(s->slice.watched, access))
            return true;
    return false;
}

/* A shared write out of bounds shows that a trial's values are wrong, and a signal may be part of a lock. */
static bool always_runs(const Slicer *s, const Stmt *stmt)
{
    VEC_FOR (access, facts_of(s->facts, stmt)->accesses)
        if (access->spaces & SPACE_SHARED && (access->writes || access->is_volatile))
            return true;
    return stmt->kind == STMT_BARRIER || stmt->kind == STMT_ASYNC || stmt->kind == STMT_TRAP ||
           may_synchronise_unseen(s->facts, stmt) || is_watched(s, stmt);
}

static bool writes_what_matters(const Slicer *s, const Stmt *stmt)
{
    bool writes = stmt->variable && s->slice.matters[stmt->variable->id];
    if (stmt->opaque)
        VEC_FOR (variable, stmt->opaque->clobbers)
            writes |= s->slice.matters[variable->id];
    VEC_FOR (access, facts_of(s->facts, stmt)->accesses)
        VEC_FOR (root, access->roots)
            writes |= access->writes && root->storage == STORAGE_LOCAL && s->slice.matters[root->id];
    return writes;
}

static void need_operands(Slicer *s, const Stmt *stmt)
{
    need(s, stmt->condition);
    const Accesses accesses = facts_of(s->facts, stmt)->accesses;
    const unsigned spaces = accesses.count ? accesses.items[0]->spaces : 0;
    if (spaces & (SPACE_SHARED | SPACE_LOCAL))
        need(s, stmt->address);
    if (stmt->kind == STMT_ASYNC) {
        need(s, stmt->address);
        need(s, stmt->source);
    }
    if (stmt->kind == STMT_ASSIGN || stmt->kind == STMT_ASYNC || (stmt->kind == STMT_STORE && spaces & SPACE_LOCAL))
        need(s, stmt->value);
    if (stmt->kind == STMT_LOAD && accesses.count)
        VEC_FOR (root, accesses.items[0]->roots)
            if (root->storage == STORAGE_LOCAL)
                mark(s, &s->slice.matters[root->id]);
}

static void grow(Slicer *s, const Stmt *stmt)
{
    bool *runs = s->slice.runs;
    const bool jumps = stmt->kind == STMT_BREAK || stmt->kind == STMT_CONTINUE || stmt->kind == STMT_RETURN;
    if (!facts_of(s->facts, stmt)->is_reachable)
        return;
    if (!runs[stmt->id] && !writes_what_matters(s, stmt) && !(jumps && (!stmt->target || runs[stmt->target->id])))
        return;
    mark(s, &runs[stmt->id]);
    need_operands(s, stmt);
    if (stmt->parent)
        mark(s, &runs[stmt->parent->id]);
}

static bool is_monotonous(const Slicer *s, const Stmt *loop)
{
    const LoopSet bit = facts_of(s->facts, loop)->loop;
    const Term *condition = facts_of(s->facts, loop)->condition;
    STMT_WALK (stmt, s->facts->kernel, loop) {
        const StmtFacts *known = facts_of(s->facts, stmt);
        if (stmt->kind == STMT_ASYNC || (stmt->kind == STMT_BARRIER && condition && condition->varies))
            return false;
        if (stmt->kind != STMT_BARRIER && !is_watched(s, stmt))
            continue;
        if (known->address && known->address->loops & bit)
            return false;
        for (const PathCondition *path = known->path; path; path = path->outer)
            if (path->origin != loop && path->condition->loops & bit)
                return false;
    }
    return true;
}

TrialSlice slice_take(Arena *arena, const CheckedKernel *subject)
{
    const Kernel *kernel = subject->facts->kernel;
    Slicer s = {.facts = subject->facts,
                .slice = {.runs = ARENA_ARRAY(arena, bool, kernel->statements.count),
                          .is_monotonous = ARENA_ARRAY(arena, bool, kernel->statements.count),
                          .matters = ARENA_ARRAY(arena, bool, kernel->variables.count)}};
    VEC_FOR (finding, subject->findings) {
        if (finding->first) {
            VEC_ADD_ONCE(arena, s.slice.watched, finding->first);
            VEC_ADD_ONCE(arena, s.slice.watched, finding->second);
        }
    }
    VEC_FOR (stmt, kernel->statements)
        s.slice.runs[stmt->id] = facts_of(s.facts, stmt)->is_reachable && always_runs(&s, stmt);
    do {
        s.changed = false;
        for (size_t id = kernel->statements.count; id-- > 0;)
            grow(&s, kernel->statements.items[id]);
    } while (s.changed);
    VEC_FOR (stmt, kernel->statements)
        s.slice.is_monotonous[stmt->id] = stmt->kind == STMT_LOOP && is_monotonous(&s, stmt);
    return s.slice;
}
