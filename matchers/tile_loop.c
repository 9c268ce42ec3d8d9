#include "matchers/tile_loop.h"

#include "analysis/effects.h"
#include "analysis/overlap.h"
#include "analysis/scope.h"

#include <string.h>

/* Statements of the body and the tiles that they store to, which can only be prefetched together. */
typedef struct {
    StmtList fillers;
    Variables tiles;
} Group;

static bool touches(const Subject *subject, const Stmt *stmt, const Variable *tile, bool writes)
{
    STMT_WALK (piece, subject->kernel, stmt)
        VEC_FOR (access, facts_of(subject->facts, piece)->accesses)
            if ((writes ? access->writes : access->reads) && access_may_touch(access, tile))
                return true;
    return false;
}

const Stmt *tile_loop_around(const Subject *subject, const Copy *copy)
{
    const Stmt *loop = stmt_loop(copy->store);
    while (loop && !touches(subject, loop, copy->tile, false))
        loop = stmt_loop(loop);
    return loop;
}

/* ---- The loop ---- */

static bool defines_macros(const Stmt *loop)
{
    const char *text = loop->span.file->bytes;
    for (unsigned i = loop->span.begin; i < loop->span.end; i++) {
        const char *word = text[i] == '#' ? text + i + 1 + strspn(text + i + 1, " \t") : "";
        if (!strncmp(word, "define", 6) || !strncmp(word, "undef", 5) || !strncmp(word, "include", 7))
            return true;
    }
    return false;
}

static const Reason *check_form(const Subject *subject, const Stmt *loop)
{
    Arena *arena = subject->arena;
    const StmtFacts *facts = facts_of(subject->facts, loop);
    if (facts->has_jumps || loop->loop_kind == LOOP_DO || loop->loop_kind == LOOP_RANGE || !loop->condition)
        return refusal(arena, REASON_LOOP_FORM, loop, "this loop",
                       "not prefetched: the loop does not end only by a test at its top");
    if (facts->condition->varies)
        return refusal(arena, REASON_LOOP_FORM, loop, "this loop",
                       "not prefetched: threads may make different numbers of trips");
    if (loop->head)
        STMT_WALK (piece, subject->kernel, loop->head)
            if (piece->variable && piece->variable->name && !stmt_contains(loop->head, piece->variable->call))
                return refusal(arena, REASON_LOOP_FORM, piece, "here",
                               "not prefetched: the loop's test has a side effect");
    const bool header_has_text = loop->condition_span.exact && (!loop->init_span.file || loop->init_span.exact) &&
                                 (!loop->step_span.file || loop->step_span.exact);
    if (!loop->is_source || !span_editable(loop->span) || !header_has_text || loop->body->kind != STMT_BLOCK ||
        !span_editable(loop->body->span) || defines_macros(loop))
        return refusal(arena, REASON_NOT_EDITABLE, loop, "this loop",
                       "not prefetched: macros stand in the way of moving the copy");
    return NULL;
}

static const Reason *check_signals(const Subject *subject, const Stmt *loop)
{
    STMT_WALK (stmt, subject->kernel, loop) {
        bool signals = stmt->kind == STMT_BARRIER && (stmt->scope == BARRIER_GRID || stmt->scope == BARRIER_FENCE);
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            signals |= access_may_signal(access) && access->spaces & SPACE_GLOBAL;
        if (signals)
            return refusal(subject->arena, REASON_LOOP_SYNCHRONISES, stmt, stmt->opaque ? stmt->opaque->what : "here",
                           "not prefetched: the loop may write the source, or learn that another block has");
    }
    return NULL;
}

/* ---- Tiles ---- */

static bool has_tile(const Group *group, const Variable *tile)
{
    VEC_FOR (known, group->tiles)
        if (same_shared_object(known, tile))
            return true;
    return false;
}

static void add_tile(const Subject *subject, const Stmt *loop, Group *group, const Variable *tile)
{
    if (has_tile(group, tile))
        return;
    VEC_FOR (variable, subject->kernel->variables)
        if (same_shared_object(variable, tile))
            VEC_PUSH(subject->arena, group->tiles, variable);
    VEC_FOR (stmt, loop->body->children) {
        if (VEC_HAS(group->fillers, stmt) || !touches(subject, stmt, tile, true))
            continue;
        VEC_PUSH(subject->arena, group->fillers, stmt);
        VEC_FOR (other, subject->kernel->variables)
            if (variable_is_shared(other) && touches(subject, stmt, other, true))
                add_tile(subject, loop, group, other);
    }
}

/* The outermost condition around the store that can change from trip to trip, of this loop or one around it. */
static const Reach *changing_condition(const Facts *facts, const Stmt *loop, const Stmt *store)
{
    const Reach *changing = NULL, *body = facts_of(facts, loop->body)->reach;
    for (const Reach *reach = facts_of(facts, store)->reach; reach && reach != body; reach = reach->outer)
        if (reach->condition->loops & facts_loops_outwards(facts, loop))
            changing = reach;
    return changing;
}

/* True if the store's slots are written in every trip, by it or by another. */
static bool is_written_every_trip(const Facts *facts, const Stmt *loop, const Stmt *store)
{
    const Term *address = facts_of(facts, store)->address;
    const Reach *changing = changing_condition(facts, loop, store);
    if (!changing)
        return true;
    for (const Stmt *around = store->parent; around != loop; around = around->parent)
        if (!changing_condition(facts, loop, around) && always_stores(facts, around, address))
            return true;
    return false;
}

bool is_named_only_after(const Kernel *kernel, const Stmt *loop, const Variable *tile)
{
    if (tile->storage != STORAGE_SHARED || stmt_loop(loop) || !tile->declaration ||
        tile->declaration->call != loop->call)
        return false;
    bool is_named = false;
    VEC_FOR (stmt, kernel->statements) {
        if (stmt == tile->declaration || stmt_contains(loop, stmt) || stmt_contains(stmt, loop) ||
            !VEC_HAS(stmt->mentions, tile))
            continue;
        if (stmt->id < loop->id || !stmt_contains(loop->parent, stmt) || !loop->parent->is_source ||
            stmt->call != loop->call)
            return false;
        is_named = true;
    }
    return is_named && loop->parent->kind == STMT_BLOCK;
}

/* A ragged last tile leaves old contents behind, which does no harm if the reads stop where the writes do. */
static bool reads_stay_within(const Subject *subject, TileLoop *match, const Access *write, const Variable *tile)
{
    if (is_named_only_after(subject->kernel, match->loop, tile))
        return false;
    const Facts *facts = subject->facts;
    Oracle *oracle = oracle_new(subject->arena, facts, match->shape);
    bool is_proved = true;
    match->constants |= access_constants(facts, write);
    STMT_WALK (stmt, subject->kernel, match->loop) {
        VEC_FOR (read, facts_of(facts, stmt)->accesses) {
            if (!is_proved || !read->reads || !access_may_touch(read, tile))
                continue;
            is_proved = !oracle_may_read_stale(oracle, read, write, match->loop);
            match->constants |= access_constants(facts, read);
        }
    }
    oracle_release(oracle);
    return is_proved && !(match->constants & CONSTANT_UNNAMED);
}

/* True if a thread may run the loop in one trip of an outer loop, and stay away in another. */
static bool may_lose_threads(const Facts *facts, const Stmt *loop)
{
    for (const Reach *reach = facts_of(facts, loop)->reach; reach; reach = reach->outer)
        if (reach->condition->varies && reach->condition->loops)
            return true;
    return false;
}

static bool leaves_nothing_stale(const Subject *subject, TileLoop *match, const Access *write, const Variable *tile)
{
    if (!write->address || write->address->loops & facts_loops_outwards(subject->facts, match->loop) ||
        may_lose_threads(subject->facts, match->loop))
        return false;
    return is_written_every_trip(subject->facts, match->loop, write->stmt) ||
           reads_stay_within(subject, match, write, tile);
}

/* A stage may stand in for the tile if each trip writes all that it reads, and does so first. */
static const Reason *check_tile(const Subject *subject, TileLoop *match, const Group *group, const Variable *tile)
{
    const Stmt *loop = match->loop;
    Arena *arena = subject->arena;
    if (VEC_HAS(subject->facts->escaped, tile))
        return refusal(arena, REASON_TILE_ESCAPES, NULL, NULL,
                       "not prefetched: the address of '%s' is stored or passed on", name_of(tile));
    const Stmt *first_read = NULL;
    VEC_FOR (stmt, subject->kernel->statements) {
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses) {
            if (!access_may_touch(access, tile))
                continue;
            if (!stmt_contains(loop->body, stmt) && is_named_only_after(subject->kernel, loop, tile))
                continue;
            if (!stmt_contains(loop->body, stmt))
                return refusal(arena, REASON_TILE_KEEPS_STATE, stmt, "here",
                               "not prefetched: '%s' is also used outside the loop", name_of(tile));
            const bool is_filling = VEC_HAS(group->fillers, child_holding(loop->body, stmt));
            if (access->writes && (first_read || access->reads))
                return refusal(arena, REASON_TILE_KEEPS_STATE, stmt, "here",
                               "not prefetched: '%s' is written again after it is read", name_of(tile));
            if (access->writes && !leaves_nothing_stale(subject, match, access, tile))
                return refusal(arena, REASON_TILE_KEEPS_STATE, stmt, "this store is not the same on every trip",
                               "not prefetched: a slot of '%s' may keep its value from an earlier trip", name_of(tile));
            first_read = !first_read && (!is_filling || access->reads) ? stmt : first_read;
        }
    }
    return NULL;
}

/* ---- Handles ---- */

static bool points_into(const Term *term, const Group *group)
{
    VEC_FOR (root, term->roots)
        if (VEC_HAS(group->tiles, root))
            return true;
    return false;
}

static bool takes_address(const Expr *expr, const Variable *variable)
{
    return expr && ((expr->kind == EXPR_ADDRESS && expr->variable == variable) || takes_address(expr->a, variable) ||
                    takes_address(expr->b, variable) || takes_address(expr->c, variable));
}

/* True if a function that the loop calls names the tile itself, where no declaration in the loop can hide it. */
static bool is_named_in_callee(const Subject *subject, const Stmt *loop, const Variable *tile)
{
    STMT_WALK (stmt, subject->kernel, loop)
        if (!span_contains(loop->span, stmt_source(stmt)->span) &&
            (VEC_HAS(stmt->mentions, tile) || takes_address(stmt->address, tile) || takes_address(stmt->value, tile)))
            return true;
    return false;
}

static bool can_redirect_tile(const Subject *subject, const Stmt *loop, const Variable *tile)
{
    if (is_named_in_callee(subject, loop, tile) || is_bound_outside(subject, loop, tile))
        return false;
    const bool is_inside = stmt_contains(loop, tile->declaration);
    if (tile->storage == STORAGE_DYNAMIC_SHARED)
        return !is_inside;
    if (!tile->declaration || !span_editable(tile->name_span) || !span_editable(tile->declaration->span))
        return false;
    if (is_inside)
        VEC_FOR (used, tile->declaration->mentions)
            if (used->declaration != tile->declaration && is_declared_within(loop, used))
                return false;
    return !is_inside || tile->declaration->parent == loop->body;
}

/* True if the pointer is made from its one object on every path, so it is never null. */
static bool always_points(const Term *term)
{
    if (term->kind == TERM_SELECT)
        return always_points(term->b) && always_points(term->c);
    if (term->kind == TERM_CARRIED || term->kind == TERM_SUMMARY)
        return term->step && always_points(term->a);
    return term->kind == TERM_ADDRESS || (term->a && always_points(term->a));
}

static const Reason *find_handles(const Subject *subject, const Stmt *loop, const Group *group, Variables *handles)
{
    const Variable *lost = NULL;
    VEC_FOR (tile, group->tiles) {
        lost = can_redirect_tile(subject, loop, tile) ? lost : tile;
        if (stmt_contains(loop, tile->declaration) || variable_is_visible(subject->facts, tile, loop))
            VEC_PUSH(subject->arena, *handles, tile);
        else if (VEC_HAS(loop->mentions, tile))
            lost = tile;
    }
    const VariableSet written = effects_of(subject->arena, subject->facts, loop).writes;
    VEC_FOR (term, subject->facts->pool->terms) {
        if (term->kind != TERM_NAMED || !points_into(term, group) || is_declared_within(loop->body, term->variable))
            continue;
        const Variable *pointer = term->variable;
        const bool is_plain = pointer->type->kind == TYPE_POINTER && term->roots.count == 1 && always_points(term) &&
                              !term->has_unknown_root && !variable_set_has(written, pointer) &&
                              variable_is_visible(subject->facts, pointer, loop) &&
                              !is_bound_outside(subject, loop, pointer);
        if (is_plain && (stmt_contains(loop, term->stmt) || value_is_held(subject->facts, term, loop->body)))
            VEC_ADD_ONCE(subject->arena, *handles, (Variable *)pointer);
        else if (stmt_contains(loop, term->stmt))
            lost = pointer;
    }
    if (lost)
        return refusal(subject->arena, REASON_TILE_ESCAPES, NULL, NULL,
                       "not prefetched: '%s' cannot be redirected to a stage", name_of(lost));
    return NULL;
}

const Variable *handle_tile(const Subject *subject, const TileLoop *match, const Variable *handle)
{
    if (variable_is_shared(handle))
        return handle;
    VEC_FOR (term, subject->facts->pool->terms)
        if (term->kind == TERM_NAMED && term->variable == handle && term->roots.count == 1 &&
            value_is_held(subject->facts, term, match->loop->body))
            return term->roots.items[0];
    return NULL;
}

/* ---- Where the prefetch goes ---- */

static bool uses_handles(const Subject *subject, const TileLoop *match, const Stmt *stmt)
{
    VEC_FOR (handle, match->handles)
        if (stmt && VEC_HAS(stmt->mentions, handle) && !declares_shared(subject, stmt))
            return true;
    return false;
}

static bool passes_block_barrier(const Subject *subject, const Stmt *stmt)
{
    const Reach *reach = facts_of(subject->facts, stmt)->reach;
    STMT_WALK (piece, subject->kernel, stmt)
        if (piece->kind == STMT_BARRIER && piece->scope == BARRIER_BLOCK &&
            facts_of(subject->facts, piece)->reach == reach)
            return true;
    return false;
}

static bool only_passes_barrier(const Subject *subject, const Stmt *stmt)
{
    STMT_WALK (piece, subject->kernel, stmt)
        if (facts_of(subject->facts, piece)->accesses.count)
            return false;
    return passes_block_barrier(subject, stmt);
}

/* With no block barrier before the tile's first use, the threads that share it meet at warp barriers. */
static const Reason *check_without_barrier(const Subject *subject, const TileLoop *match, const Group *group)
{
    const Stmt *loop = match->loop;
    VEC_FOR (filler, group->fillers)
        if (filler->id > match->issued_after->id)
            return refusal(subject->arena, REASON_USED_BEFORE_BARRIER, filler, "this one",
                           "not prefetched: one tile is used before another is filled");
    STMT_WALK (stmt, subject->kernel, loop) {
        if (stmt->kind == STMT_BARRIER && !facts_all_reach(subject->facts, stmt))
            return refusal(subject->arena, REASON_NOT_ALL_THREADS, stmt, "this barrier",
                           "not prefetched: only some threads reach a barrier");
        if (stmt->is_volatile && VEC_HAS(group->fillers, child_holding(loop->body, stmt)))
            return refusal(subject->arena, REASON_VOLATILE, stmt, "this one",
                           "not prefetched: no block barrier follows a volatile store");
    }
    if (!facts_all_reach(subject->facts, loop))
        return refusal(subject->arena, REASON_NOT_ALL_THREADS, NULL, NULL,
                       "not prefetched: only some threads reach the loop");
    return NULL;
}

/* The prefetch goes after the last barrier before a tile is used: by then nobody still reads the stage to fill. */
static const Reason *place_prefetch(const Subject *subject, TileLoop *match, const Group *group)
{
    const Stmt *barrier = NULL, *previous = NULL;
    bool is_filled = false;
    VEC_FOR (stmt, match->loop->body->children) {
        if (!VEC_HAS(match->slice.moved, stmt) && uses_handles(subject, match, stmt))
            break;
        is_filled |= VEC_HAS(group->fillers, stmt);
        barrier = is_filled && only_passes_barrier(subject, stmt) ? stmt : barrier;
        previous = stmt;
    }
    match->issued_after = barrier ? barrier : previous;
    const bool header_uses = uses_handles(subject, match, match->loop->init) ||
                             uses_handles(subject, match, match->loop->head) ||
                             uses_handles(subject, match, match->loop->step);
    if (!is_filled || header_uses)
        return refusal(subject->arena, REASON_TILE_ESCAPES, NULL, NULL,
                       "not prefetched: the loop takes the tile's address before it is filled");
    return barrier ? NULL : check_without_barrier(subject, match, group);
}

/* Before the loop, the prefetch cannot name a shared variable that is declared in it, unless that moves out. */
static const Reason *check_names(const Subject *subject, const TileLoop *match)
{
    VEC_FOR (stmt, match->slice.statements) {
        VEC_FOR (used, stmt->mentions) {
            bool is_out_of_scope = variable_is_shared(used) && stmt_contains(match->loop, used->declaration) &&
                                   !stmt_contains(stmt, used->declaration);
            VEC_FOR (tile, match->tiles)
                is_out_of_scope &= tile->declaration != used->declaration;
            if (is_out_of_scope)
                return refusal(subject->arena, REASON_ADDRESS_NOT_AHEAD, stmt, "this statement names it",
                               "not prefetched: '%s' is declared in the loop", name_of(used));
        }
    }
    return NULL;
}

static const Reason *match_group(const Subject *subject, const Group *group, TileLoop *match)
{
    const Stmt *loop = match->loop;
    const Reason *reason = NULL;
    VEC_FOR (tile, group->tiles)
        reason = reason ? reason : check_tile(subject, match, group, tile);
    reason = reason ? reason : match_slice(subject, loop, group->fillers, &match->slice);
    reason = reason ? reason : check_names(subject, match);
    reason = reason ? reason : find_handles(subject, loop, group, &match->handles);
    return reason ? reason : place_prefetch(subject, match, group);
}

bool match_tile_loop(const Subject *subject, const Stmt *loop, Shape shape, Copies copies, const Reason **reasons,
                     TileLoop *match)
{
    const Reason *common = check_form(subject, loop);
    common = common ? common : check_signals(subject, loop);
    Group accepted = {0};
    for (size_t i = 0; i < copies.count; i++) {
        reasons[i] = common;
        if (common || has_tile(&accepted, copies.items[i]->tile))
            continue;
        Group tried = accepted;
        tried.fillers.capacity = tried.fillers.count;
        tried.tiles.capacity = tried.tiles.count;
        add_tile(subject, loop, &tried, copies.items[i]->tile);
        TileLoop attempt = {.loop = loop, .shape = shape, .tiles = tried.tiles};
        reasons[i] = match_group(subject, &tried, &attempt);
        if (!reasons[i]) {
            accepted = tried;
            *match = attempt;
        }
    }
    return accepted.tiles.count > 0;
}
