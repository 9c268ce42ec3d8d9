#include "analysis/values/effects.h"

VariableSet variable_set_new(Arena *arena, const Kernel *kernel)
{
    const size_t words = kernel->variables.count / 64 + 1;
    return (VariableSet){ARENA_ARRAY(arena, uint64_t, words), words};
}

bool variable_set_has(VariableSet set, const Variable *variable)
{
    return set.words[variable->id / 64] >> variable->id % 64 & 1;
}

void variable_set_add(VariableSet set, const Variable *variable)
{
    set.words[variable->id / 64] |= (uint64_t)1 << variable->id % 64;
}

bool variable_set_join(VariableSet set, VariableSet other)
{
    bool grew = false;
    for (size_t i = 0; i < set.word_count; i++) {
        grew |= (other.words[i] & ~set.words[i]) != 0;
        set.words[i] |= other.words[i];
    }
    return grew;
}

void variable_set_remove(VariableSet set, VariableSet other)
{
    for (size_t i = 0; i < set.word_count; i++)
        set.words[i] &= ~other.words[i];
}

bool variable_sets_meet(VariableSet a, VariableSet b)
{
    for (size_t i = 0; i < a.word_count; i++)
        if (a.words[i] & b.words[i])
            return true;
    return false;
}

typedef struct {
    Arena *arena;
    const Facts *facts;
    StmtList ignored;
    Effects effects;
    /* After a jump, later writes may be skipped. They still hide later reads, which would be skipped too. */
    bool may_have_jumped;
    VariableSet written;
} Scan;

static void scan(Scan *s, const Stmt *stmt);

static void scan_read(Scan *s, const Variable *variable)
{
    if (!variable_set_has(s->written, variable))
        variable_set_add(s->effects.reads, variable);
}

static void scan_expr(Scan *s, const Expr *expr)
{
    if (!expr)
        return;
    if (expr->kind == EXPR_VARIABLE)
        scan_read(s, expr->variable);
    scan_expr(s, expr->a);
    scan_expr(s, expr->b);
    scan_expr(s, expr->c);
}

static void scan_opaque(Scan *s, const Opaque *opaque)
{
    VEC_FOR (expr, opaque->reads)
        scan_expr(s, expr);
    VEC_FOR (expr, opaque->writes)
        scan_expr(s, expr);
    VEC_FOR (expr, opaque->uses)
        scan_expr(s, expr);
    VEC_FOR (variable, opaque->clobbers) {
        scan_read(s, variable);
        variable_set_add(s->effects.writes, variable);
    }
    s->may_have_jumped |= opaque->may_jump;
}

static void scan_operation(Scan *s, const Stmt *stmt)
{
    scan_expr(s, stmt->address);
    scan_expr(s, stmt->value);
    scan_expr(s, stmt->source);
    scan_expr(s, stmt_sync(stmt)->tracker);
    if (stmt->opaque)
        scan_opaque(s, stmt->opaque);
    VEC_FOR (access, facts_of(s->facts, stmt)->accesses) {
        VEC_FOR (root, access->roots) {
            if (root->storage == STORAGE_LOCAL && access->reads)
                scan_read(s, root);
            if (root->storage == STORAGE_LOCAL && access->writes)
                variable_set_add(s->effects.writes, root);
        }
    }
    if (!stmt->variable)
        return;
    variable_set_add(s->effects.writes, stmt->variable);
    variable_set_add(s->written, stmt->variable);
    if (!s->may_have_jumped)
        variable_set_add(s->effects.overwrites, stmt->variable);
}

/* Scans statements that may not run, or not to their end. Returns what they would overwrite. */
static VariableSet scan_optional(Scan *s, const Stmt *stmt)
{
    Scan inner = *s;
    inner.written = variable_set_new(s->arena, s->facts->kernel);
    inner.effects.overwrites = variable_set_new(s->arena, s->facts->kernel);
    variable_set_join(inner.written, s->written);
    scan(&inner, stmt);
    s->may_have_jumped |= inner.may_have_jumped;
    return inner.effects.overwrites;
}

static void scan_branches(Scan *s, const Stmt *stmt)
{
    const VariableSet both = scan_optional(s, stmt->body), other = scan_optional(s, stmt->otherwise);
    for (size_t i = 0; i < both.word_count; i++)
        both.words[i] &= other.words[i];
    variable_set_join(s->written, both);
    variable_set_join(s->effects.overwrites, both);
}

static void scan_test(Scan *s, const Stmt *stmt)
{
    scan(s, stmt->head);
    scan_expr(s, stmt->condition);
}

static void scan_iterations(Scan *s, const Stmt *loop)
{
    if (loop->loop.kind != LOOP_DO)
        scan_test(s, loop);
    scan_optional(s, loop->body);
    scan_optional(s, loop->step);
    if (loop->loop.kind == LOOP_DO) {
        scan_optional(s, loop->head);
        scan_expr(s, loop->condition);
    }
}

static void scan(Scan *s, const Stmt *stmt)
{
    if (!stmt || VEC_HAS(s->ignored, stmt))
        return;
    switch (stmt->kind) {
    case STMT_BLOCK:
    case STMT_SIMPLE:
        VEC_FOR (child, stmt->children)
            scan(s, child);
        break;
    case STMT_IF:
        scan_test(s, stmt);
        scan_branches(s, stmt);
        break;
    case STMT_LOOP:
        scan(s, stmt->init);
        scan_iterations(s, stmt);
        break;
    case STMT_CALL:
    case STMT_REGION:
        scan(s, stmt->head);
        scan_optional(s, stmt->body);
        break;
    case STMT_BREAK:
    case STMT_CONTINUE:
    case STMT_RETURN:
        s->may_have_jumped = true;
        break;
    default:
        scan_operation(s, stmt);
        break;
    }
}

static Scan scan_new(Arena *arena, const Facts *facts, StmtList ignored)
{
    const Kernel *kernel = facts->kernel;
    return (Scan){
        .arena = arena,
        .facts = facts,
        .ignored = ignored,
        .written = variable_set_new(arena, kernel),
        .effects = {variable_set_new(arena, kernel), variable_set_new(arena, kernel), variable_set_new(arena, kernel)}};
}

Effects effects_of(Arena *arena, const Facts *facts, const Stmt *stmt)
{
    Scan s = scan_new(arena, facts, (StmtList){0});
    scan(&s, stmt);
    return s.effects;
}

/* Follows the paths from `stmt` outwards. Beyond a construct that a jump can leave, only the writes that no jump
 * could skip still hide a read. */
VariableSet live_after(Arena *arena, const Facts *facts, const Stmt *stmt, StmtList ignored)
{
    Scan s = scan_new(arena, facts, ignored);
    for (; stmt->parent; stmt = stmt->parent) {
        const Stmt *parent = stmt->parent;
        VEC_FOR (sibling, parent->children)
            if (sibling->id > stmt->id)
                scan(&s, sibling);
        if (parent->kind == STMT_BLOCK || parent->kind == STMT_SIMPLE)
            continue;
        s.written = variable_set_new(arena, facts->kernel);
        if (!facts_of(facts, parent)->has_jumps)
            variable_set_join(s.written, s.effects.overwrites);
        if (parent->kind == STMT_LOOP || stmt == parent->head) {
            scan_expr(&s, parent->condition);
            const Stmt *parts[] = {parent->head, parent->body, parent->otherwise, parent->step};
            for (size_t i = 0; i < COUNT_OF(parts); i++)
                scan_optional(&s, parts[i]);
        }
        s.effects.overwrites = variable_set_new(arena, facts->kernel);
        variable_set_join(s.effects.overwrites, s.written);
    }
    VEC_FOR (variable, facts->kernel->variables)
        if (variable->storage == STORAGE_LOCAL)
            variable_set_add(s.effects.reads, variable);
    return s.effects.reads;
}

bool is_self_contained(const Facts *facts, const Stmt *stmt)
{
    return is_contained_but_for_breaks(facts, stmt, NULL);
}

/* A discarded branch, or a hidden arm that the gate rules out, goes wherever its statement's text does. */
static bool moves_with_text(const Facts *facts, const Stmt *root, const Stmt *stmt)
{
    if (!stmt->opaque)
        return is_testable_branch(stmt) || stmt->is_settled;
    return is_testable_branch(stmt->parent) && (stmt->opaque->only_computes || facts_rule_out(facts, stmt)) &&
           (!stmt->opaque->may_jump || (stmt->call && stmt_contains(root, stmt->call)));
}

/* An `if constexpr` in a helper that only computes, such as a swizzle, shows in nothing but the helper's result. */
static bool only_decides_a_value(const Facts *facts, const Stmt *root, const Stmt *stmt)
{
    if (!is_testable_branch(stmt->opaque ? stmt->parent : stmt) || !stmt->call || !stmt_contains(root, stmt->call))
        return false;
    STMT_WALK (piece, facts->kernel, stmt->call->body)
        if (facts_of(facts, piece)->accesses.count || (piece->opaque && !piece->opaque->only_computes))
            return false;
    return true;
}

static bool is_contained(const Facts *facts, const Stmt *stmt, const Stmt *loop, bool may_jump)
{
    STMT_WALK (inner, facts->kernel, stmt) {
        if (loop && ((inner->kind == STMT_BREAK && inner->target == loop) || moves_with_text(facts, stmt, inner)))
            continue;
        if (only_decides_a_value(facts, stmt, inner))
            continue;
        const bool jumps = inner->kind == STMT_BREAK || inner->kind == STMT_CONTINUE || inner->kind == STMT_RETURN;
        const Accesses accesses = facts_of(facts, inner)->accesses;
        const bool fills_tile = inner->kind == STMT_STORE && accesses.count && access_shared_object(accesses.items[0]);
        const bool leaves = (jumps && !stmt_contains(stmt, inner->target)) ||
                            (inner->gives_result && !stmt_contains(stmt, inner->call));
        if ((leaves && !may_jump) || (stmt_access(inner)->is_volatile && !fills_tile) || inner->is_configured ||
            inner->kind == STMT_ATOMIC || inner->kind == STMT_BARRIER || inner->kind == STMT_OPAQUE ||
            inner->kind == STMT_ASYNC)
            return false;
    }
    return true;
}

bool is_contained_but_for_breaks(const Facts *facts, const Stmt *stmt, const Stmt *loop)
{
    return is_contained(facts, stmt, loop, false);
}

bool is_contained_but_for_jumps(const Facts *facts, const Stmt *stmt, const Stmt *loop)
{
    return is_contained(facts, stmt, loop, true);
}

bool is_declared_within(const Stmt *stmt, const Variable *variable)
{
    return !variable->name || stmt_contains(stmt, variable->declaration) || stmt_contains(stmt, variable->call);
}
