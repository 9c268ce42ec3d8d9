#include "matchers/match.h"

#include "support/text.h"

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

bool always_stores(const Facts *facts, const Stmt *stmt, const Term *address)
{
    if (!stmt)
        return false;
    switch (stmt->kind) {
    case STMT_STORE:
        return term_equal(facts_of(facts, stmt)->address, address);
    case STMT_IF:
        return always_stores(facts, stmt->body, address) && always_stores(facts, stmt->otherwise, address);
    case STMT_CALL:
    case STMT_REGION:
        return always_stores(facts, stmt->body, address);
    default:
        VEC_FOR (child, stmt->children) {
            if (always_stores(facts, child, address))
                return true;
            if (may_jump_out(facts, child))
                break;
        }
        return false;
    }
}

const Stmt *child_holding(const Stmt *ancestor, const Stmt *stmt)
{
    while (stmt && stmt->parent != ancestor)
        stmt = stmt->parent;
    return stmt;
}
