#include "matchers/read_back.h"

#include "analysis/values/effects.h"
#include "analysis/values/scope.h"
#include "core/ir/surround.h"
#include "core/support/source_tokens.h"
#include "matchers/tile_loop.h"

/* The one statement that sets the variable: the copy's own, or the one before it, which does nothing else. */
static const Stmt *find_definition(const Subject *subject, const Copy *copy, const Variable *holder, const Stmt *loop)
{
    const Stmt *found = NULL;
    STMT_WALK (stmt, subject->kernel, loop) {
        if (stmt->variable != holder)
            continue;
        if (found || stmt->id > copy->store->id)
            return NULL;
        found = stmt;
    }
    const Stmt *definition = found ? stmt_source(found) : NULL;
    if (!definition || definition->parent != loop->body || definition->kind != STMT_SIMPLE ||
        found->parent != definition || !lines_can_surround(definition) || definition->declares_other ||
        !is_self_contained(subject->facts, definition) ||
        !term_equal(facts_of(subject->facts, found)->result, facts_of(subject->facts, copy->store)->value) ||
        (definition != copy->statement && definition->last_id + 1 != copy->statement->id))
        return NULL;
    for (unsigned id = definition->id; id <= copy->statement->last_id; id++) {
        const Stmt *piece = subject->kernel->statements.items[id];
        if (piece->kind == STMT_CALL || piece->kind == STMT_TRAP ||
            (piece->kind == STMT_STORE && piece != copy->store) ||
            (piece->variable && piece->variable->name && piece != found))
            return NULL;
    }
    return definition;
}

/* The statement after the last barrier before the tile is used, if the tile is only read from the store to there. */
static const Stmt *find_place(const Subject *subject, const Copy *copy, const Stmt *loop)
{
    const Stmt *place = NULL, *previous = NULL;
    VEC_FOR (stmt, loop->body->children) {
        if (stmt->id <= copy->statement->id)
            continue;
        place = previous && passes_block_barrier(subject, previous) ? stmt : place;
        previous = stmt;
        STMT_WALK (piece, subject->kernel, stmt) {
            if (piece->kind == STMT_BARRIER && (!passes_block_barrier(subject, stmt) || stmt->kind != STMT_SIMPLE))
                return NULL;
            VEC_FOR (access, facts_of(subject->facts, piece)->accesses)
                if (access_may_touch(access, copy->tile))
                    return !access->writes && piece->kind == STMT_LOAD && VEC_HAS(stmt->mentions, copy->tile) &&
                                   !passes_block_barrier(subject, stmt)
                               ? place
                               : NULL;
        }
    }
    return NULL;
}

typedef struct {
    const Subject *subject;
    const Stmt *loop;
} InLoop;

/* In names that the loop leaves alone, since its own may move to the prefetch. */
static const Term *without_names_of_loop(const void *context, const Term *term)
{
    const InLoop *c = context;
    if (term->kind == TERM_NAMED && term->type->kind != TYPE_POINTER && !is_declared_within(c->loop, term->variable) &&
        !variable_set_has(effects_of(c->subject->arena, c->subject->facts, c->loop).writes, term->variable))
        return term;
    /* In another build the variable's type may cut the value short, and no gate guards this read. */
    if (term->kind == TERM_NAMED && term->type->kind != TYPE_POINTER &&
        type_constants(c->subject->kernel, term->variable->constants))
        return NULL;
    if (term->kind == TERM_NAMED)
        return without_names_of_loop(context, term->a);
    return term->kind > TERM_UNDEFINED && term->kind != TERM_PARAMETER ? NULL
           : term->a ? term_substitute(c->subject->facts->pool, term, without_names_of_loop, context)
                     : term;
}

/* The text before the variable's name, if that is only its type. */
static Span type_text(const Variable *holder, const Stmt *definition)
{
    const Span type = {definition->span.file, definition->span.begin, holder->name_span.begin, true};
    const bool is_plain = span_editable(holder->name_span) && span_contains(definition->span, holder->name_span) &&
                          !span_has_token(type, ", ( & decltype");
    return is_plain ? type : (Span){0};
}

bool match_read_back(const Subject *subject, Copy *copy, const Variable *holder)
{
    const Stmt *loop = tile_loop_around(subject, copy);
    if (!loop || copy->statement->parent != loop->body || copy->store->parent != copy->statement ||
        copy->tile->storage != STORAGE_SHARED || copy->is_bytewise || copy->store->access.is_volatile ||
        holder->storage != STORAGE_REGISTER || holder->type != copy->store->access.type ||
        facts_of(subject->facts, loop)->has_jumps || is_bound_outside(subject, loop, holder))
        return false;
    const Stmt *definition = find_definition(subject, copy, holder, loop), *place = find_place(subject, copy, loop);
    if (!definition || !place || !lines_can_surround(place))
        return false;
    STMT_WALK (stmt, subject->kernel, loop)
        if (stmt != loop && stmt != loop->body && VEC_HAS(stmt->mentions, holder) &&
            (!stmt_contains(loop->body, stmt) ||
             (stmt->id < place->id && stmt != definition && stmt != copy->statement)))
            return false;
    const InLoop in_loop = {subject, loop};
    const Term *address = without_names_of_loop(&in_loop, facts_of(subject->facts, copy->store)->address);
    const Scope scope = scope_at(subject, place);
    ReadBack found = {.holder = holder, .place = place, .address = address ? name_at(&scope, address) : NULL};
    found.type = holder->declaration == definition ? type_text(holder, definition) : (Span){0};
    if (!found.address ||
        (holder->declaration == definition ? !found.type.file : !variable_is_visible(subject->facts, holder, place)))
        return false;
    copy->read_back = found;
    copy->forwarders.count = 0;
    if (definition != copy->statement)
        VEC_PUSH(subject->arena, copy->forwarders, definition);
    return true;
}
