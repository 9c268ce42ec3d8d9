#include "matchers/match.h"

#include "analysis/values/scope.h"
#include "core/support/text.h"

const Reason *refusal(Arena *arena, ReasonCode code, const Stmt *obstacle, const char *note, const char *format, ...)
{
    Text message = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    text_addv(&message, format, arguments);
    va_end(arguments);
    Reason *reason = ARENA_NEW(arena, Reason);
    *reason = (Reason){.code = code, .message = text_string(&message)};
    while (obstacle && !obstacle->span.file)
        obstacle = obstacle->parent;
    if (obstacle) {
        reason->note_span = obstacle->span;
        reason->note = note;
    }
    return reason;
}

const char *name_of(const Variable *variable)
{
    return variable && variable->name ? variable->name : "memory";
}

bool is_turned_off(const Stmt *stmt)
{
    for (; stmt; stmt = stmt->parent)
        if (stmt->is_off)
            return true;
    return false;
}

static bool may_jump_out(const Facts *facts, const Stmt *stmt)
{
    STMT_WALK (inner, facts->kernel, stmt) {
        const bool jumps = inner->kind == STMT_BREAK || inner->kind == STMT_CONTINUE || inner->kind == STMT_RETURN;
        if (jumps && !stmt_contains(stmt, inner->target))
            return true;
    }
    return false;
}

/* A store's address, and the loops that it is made in, outermost first. */
typedef struct {
    const Term *address;
    StmtList loops;
} Slots;

static bool covers(const Facts *facts, const Stmt *stmt, const Slots *slots, size_t entered, const Twins *twins)
{
    if (!stmt)
        return false;
    const StmtFacts *known = facts_of(facts, stmt);
    switch (stmt->kind) {
    case STMT_STORE:
        return entered == slots->loops.count && term_equal_in_twins(slots->address, known->address, twins);
    case STMT_IF:
        return covers(facts, stmt->body, slots, entered, twins) &&
               covers(facts, stmt->otherwise, slots, entered, twins);
    case STMT_CALL:
    case STMT_REGION:
        return covers(facts, stmt->body, slots, entered, twins);
    case STMT_LOOP: {
        if (entered == slots->loops.count)
            return false;
        const Twins pair = {slots->loops.items[entered], stmt, twins};
        return stmt->loop.kind == pair.first->loop.kind && !known->has_jumps && known->condition &&
               term_equal_in_twins(facts_of(facts, pair.first)->condition, known->condition, &pair) &&
               covers(facts, stmt->body, slots, entered + 1, &pair);
    }
    default:
        VEC_FOR (child, stmt->children) {
            if (covers(facts, child, slots, entered, twins))
                return true;
            if (may_jump_out(facts, child))
                break;
        }
        return false;
    }
}

bool always_stores(const Facts *facts, const Stmt *stmt, const Term *address)
{
    return covers(facts, stmt, &(Slots){.address = address}, 0, NULL);
}

bool always_covers(const Facts *facts, const Stmt *stmt, const Stmt *store, LoopSet steady_in)
{
    Slots slots = {.address = facts_of(facts, store)->address};
    for (const Stmt *around = stmt; around != store; around = child_holding(around, store)) {
        const Term *test = facts_of(facts, around)->condition;
        if (around->kind != STMT_LOOP)
            continue;
        if (!test || test->loops & steady_in || !stmt_contains(around->body, store))
            return false;
        VEC_PUSH(facts->pool->arena, slots.loops, around);
    }
    return covers(facts, stmt, &slots, 0, NULL);
}

const Stmt *child_holding(const Stmt *ancestor, const Stmt *stmt)
{
    while (stmt && stmt->parent != ancestor)
        stmt = stmt->parent;
    return stmt;
}

Scope scope_at(const Subject *subject, const Stmt *at)
{
    const Kernel *kernel = subject->kernel;
    const Stmt *last = at ? NULL : last_leading_constant(kernel);
    return (Scope){.arena = subject->arena,
                   .unit = subject->unit,
                   .facts = subject->facts,
                   .at = at     ? at
                         : last ? kernel->statements.items[last->last_id + 1]
                                : kernel->body->children.items[0],
                   .is_at_top = !at};
}

bool only_makes_values(const Facts *facts, const Stmt *stmt)
{
    const Opaque *opaque = stmt->opaque;
    return opaque && !opaque->may_jump && !opaque->is_observable && !opaque->touches_anything &&
           !facts_of(facts, stmt)->accesses.count && (opaque->only_computes || opaque->kind == OPAQUE_ASSEMBLY);
}

const Reason *with_hint(const Reason *reason, const char *hint)
{
    ((Reason *)reason)->hint = hint;
    return reason;
}

const char *no_alias_hint(const Subject *subject, const Stmt *writer, const Access *read)
{
    const Aliasing promised = {subject->kernel, .parameters_are_distinct = true};
    const Accesses accesses = facts_of(subject->facts, writer)->accesses;
    bool helps = accesses.count && !facts_rule_out(subject->facts, writer);
    VEC_FOR (access, accesses)
        helps &= !access_may_learn(access) && !(access->writes && may_alias_in_global(&promised, access, read));
    return helps ? NULL : "";
}

bool touches_tile(const Subject *subject, const Stmt *stmt, const Variable *tile, bool writes)
{
    STMT_WALK (piece, subject->kernel, stmt)
        VEC_FOR (access, facts_of(subject->facts, piece)->accesses)
            if ((writes ? access->writes : access->reads) && access_may_touch(access, tile))
                return true;
    return false;
}
