#include "matchers/tile_loop.h"

#include "analysis/dependence/overlap.h"
#include "analysis/values/addresses.h"
#include "analysis/values/effects.h"
#include "analysis/values/scope.h"
#include "core/ir/surround.h"
#include "core/support/source_tokens.h"
#include "matchers/tile_loads.h"

enum { DYNAMIC_STAGE_ALIGNMENT = 128 };

/* Statements of the body and the tiles that they store to, which can only be prefetched together. */
typedef struct {
    StmtList fillers;
    StmtList moved; /* the fillers that run ahead; any others follow them, and stay to finish the current stage */
    Variables tiles;
} Group;

const Stmt *tile_loop_around(const Subject *subject, const Copy *copy)
{
    return loop_reading(subject, copy->store, copy->tile);
}

/* ---- The loop ---- */

static bool defines_macros(const Stmt *loop)
{
    SPAN_TOKENS (i, loop->span)
        if (source_directive_in(loop->span.file, i, "define undef include include_next"))
            return true;
    return false;
}

/* The first piece of the loop's test that assigns a variable of the loop's function. */
static const Stmt *effect_of_test(const Subject *subject, const Stmt *loop, bool declares)
{
    if (loop->head)
        STMT_WALK (piece, subject->kernel, loop->head)
            if (piece->variable && piece->variable->name && !stmt_contains(loop->head, piece->variable->call) &&
                (!declares || span_contains(loop->loop.condition_span, piece->variable->name_span)))
                return piece;
    return NULL;
}

bool prefetch_stops_once(const Subject *subject, const TileLoop *match)
{
    return match->loop->loop.kind == LOOP_DO || match->slice.has_jumps || effect_of_test(subject, match->loop, false);
}

/* The first jump out of an iteration, other than a break that all threads take together. */
static const Stmt *irregular_jump(const Subject *subject, const Stmt *loop)
{
    const PathCondition *outside = facts_of(subject->facts, loop)->path;
    STMT_WALK (stmt, subject->kernel, loop) {
        const bool jumps = stmt->kind == STMT_BREAK || stmt->kind == STMT_CONTINUE || stmt->kind == STMT_RETURN;
        if (stmt->opaque && stmt->opaque->may_jump && facts_of(subject->facts, loop)->has_jumps)
            return stmt;
        if (!jumps || (stmt->target != loop && stmt_contains(loop, stmt->target)))
            continue;
        if (stmt->kind != STMT_BREAK || stmt->target != loop)
            return stmt;
        for (const PathCondition *path = facts_of(subject->facts, stmt)->path; path && path != outside;
             path = path->outer)
            if (path->condition->varies)
                return stmt;
    }
    return NULL;
}

const Reason *tile_loop_check_form(const Subject *subject, const Stmt *loop)
{
    Arena *arena = subject->arena;
    const StmtFacts *facts = facts_of(subject->facts, loop);
    if (loop->loop.kind == LOOP_RANGE || effect_of_test(subject, loop, true))
        return refusal(arena, REASON_LOOP_FORM, loop, "this loop",
                       "not prefetched: the loop's test cannot be repeated");
    const bool header_has_text = (!loop->loop.condition_span.file || loop->loop.condition_span.exact) &&
                                 (!loop->loop.init_span.file || loop->loop.init_span.exact) &&
                                 (!loop->loop.step_span.file || loop->loop.step_span.exact) &&
                                 (loop->loop.condition_span.file || (loop->loop.kind == LOOP_FOR && facts->has_jumps));
    if (!loop->is_source || !span_editable(loop->span) || !header_has_text || !span_editable(loop->body->span) ||
        defines_macros(loop))
        return refusal(arena, REASON_NOT_EDITABLE, loop, "this loop",
                       "not prefetched: macros stand in the way of moving the copy");
    return NULL;
}

static const Reason *check_signals(const Subject *subject, const Stmt *loop)
{
    STMT_WALK (stmt, subject->kernel, loop) {
        bool signals =
            stmt->kind == STMT_BARRIER && (stmt->sync.scope == BARRIER_GRID || stmt->sync.scope == BARRIER_FENCE);
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            signals |= access_may_learn(access) && access->spaces & SPACE_GLOBAL;
        if (signals)
            return refusal(subject->arena, REASON_LOOP_SYNCHRONISES, stmt, stmt->opaque ? stmt->opaque->what : "here",
                           "not prefetched: the loop may write the source, or learn that another block has");
    }
    return NULL;
}

static const Reason *check_loop(const Subject *subject, const Stmt *loop)
{
    const Term *test = facts_of(subject->facts, loop)->condition;
    if (test && test->varies)
        return refusal(subject->arena, REASON_LOOP_FORM, loop, "this loop",
                       "not prefetched: threads may make different numbers of iterations");
    const Stmt *jump = irregular_jump(subject, loop);
    if (jump)
        return refusal(subject->arena, REASON_LOOP_FORM, jump, "here",
                       "not prefetched: an iteration may end other than by a break of the whole block");
    if (loop->body->kind != STMT_BLOCK)
        return refusal(subject->arena, REASON_NOT_EDITABLE, loop, "this loop",
                       "not prefetched: the loop's body is one statement");
    const Reason *reason = tile_loop_check_form(subject, loop);
    return reason ? reason : check_signals(subject, loop);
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
        if (VEC_HAS(group->fillers, stmt) || !touches_tile(subject, stmt, tile, true))
            continue;
        VEC_PUSH(subject->arena, group->fillers, stmt);
        VEC_FOR (other, subject->kernel->variables)
            if (variable_is_shared(other) && touches_tile(subject, stmt, other, true))
                add_tile(subject, loop, group, other);
    }
}

/* The outermost condition around the store that can change from iteration to iteration, of this loop or one around it.
 */
static const PathCondition *changing_condition(const Facts *facts, const Stmt *loop, const Stmt *store)
{
    /* An iteration that breaks out before the store reads nothing either. */
    const PathCondition *changing = NULL, *body = facts_of(facts, child_holding(loop->body, store))->path;
    for (const PathCondition *path = facts_of(facts, store)->path; path && path != body; path = path->outer)
        if (path->condition->loops & facts_loops_outwards(facts, loop))
            changing = path;
    return changing;
}

/* True if the store's slots are written in every iteration, by it or by another. */
static bool is_written_every_iteration(const Facts *facts, const Stmt *loop, const Stmt *store)
{
    const Term *address = facts_of(facts, store)->address;
    const PathCondition *changing = changing_condition(facts, loop, store);
    if (!changing)
        return true;
    for (const Stmt *around = store->parent; around != loop; around = around->parent)
        if ((around == loop->body || !changing_condition(facts, loop, around)) &&
            (always_stores(facts, around, address) ||
             always_covers(facts, around, store, facts_loops_outwards(facts, loop))))
            return true;
    return false;
}

bool is_named_only_after(const Subject *subject, const Stmt *loop, const Variable *tile)
{
    if (tile->storage != STORAGE_SHARED || stmt_loop(loop) || !tile->declaration ||
        tile->declaration->call != loop->call)
        return false;
    bool is_named = false;
    VEC_FOR (stmt, subject->kernel->statements) {
        if (stmt == tile->declaration || stmt_contains(loop, stmt) || stmt_contains(stmt, loop) ||
            !VEC_HAS(stmt->mentions, tile))
            continue;
        if (stmt->id < loop->id || !stmt_contains(loop->parent, stmt) || !loop->parent->is_source ||
            stmt->call != loop->call)
            return false;
        /* A later loop that fills the tile may have stages of its own, which start from the first. */
        if (stmt->kind == STMT_LOOP && touches_tile(subject, stmt, tile, true))
            return false;
        is_named = true;
    }
    return is_named && loop->parent->kind == STMT_BLOCK;
}

/* A ragged last tile leaves old contents behind, which does no harm if the reads stop where the writes do. */
static bool reads_stay_within(const Subject *subject, TileLoop *match, const Access *write, const Variable *tile)
{
    if (is_named_only_after(subject, match->loop, tile) || VEC_HAS(match->live_in, tile) ||
        VEC_HAS(match->live_out, tile))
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

/* True if a thread may run the loop in one iteration of an outer loop, and stay away in another. */
static bool may_lose_threads(const Facts *facts, const Stmt *loop)
{
    for (const PathCondition *path = facts_of(facts, loop)->path; path; path = path->outer)
        if (path->condition->varies && path->condition->loops)
            return true;
    return false;
}

static bool leaves_nothing_stale(const Subject *subject, TileLoop *match, const Access *write, const Variable *tile)
{
    if (!write->address || write->address->loops & facts_loops_outwards(subject->facts, match->loop) ||
        may_lose_threads(subject->facts, match->loop))
        return false;
    return is_written_every_iteration(subject->facts, match->loop, write->stmt) ||
           reads_stay_within(subject, match, write, tile);
}

static bool in_one_loop(const Stmt *loop, const Stmt *stmt)
{
    for (const Stmt *outer = stmt_loop(loop); outer; outer = stmt_loop(outer))
        if (stmt_contains(outer, stmt))
            return true;
    return false;
}

/* Copying a tile between its stages takes all threads. */
static const Reason *check_other_uses(const Subject *subject, TileLoop *match, const Variable *tile)
{
    const Stmt *loop = match->loop;
    if (is_named_only_after(subject, loop, tile))
        return NULL;
    VEC_FOR (stmt, subject->kernel->statements) {
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses) {
            if (!access_may_touch(access, tile) || stmt_contains(loop->body, stmt))
                continue;
            const bool can_name = tile->storage == STORAGE_DYNAMIC_SHARED || tile->call == loop->call;
            if (stmt_contains(loop, stmt) || stmt_contains(loop, tile->declaration) || !can_name ||
                !facts_all_reach(subject->facts, loop))
                return refusal(subject->arena, REASON_TILE_KEEPS_STATE, stmt, "here",
                               "not prefetched: '%s' is also used outside the loop", name_of(tile));
            if (access->writes && (stmt->id < loop->id || in_one_loop(loop, stmt)))
                VEC_ADD_ONCE(subject->arena, match->live_in, (Variable *)tile);
            if (access->reads && (stmt->id > loop->id || in_one_loop(loop, stmt)))
                VEC_ADD_ONCE(subject->arena, match->live_out, (Variable *)tile);
        }
    }
    /* What an earlier run of the loop left must come through a run with no iterations. */
    if (VEC_HAS(match->live_out, tile) && stmt_loop(loop))
        VEC_ADD_ONCE(subject->arena, match->live_in, (Variable *)tile);
    return NULL;
}

/* A stage may stand in for the tile if each iteration writes all that it reads, and does so first. */
static const Reason *check_tile(const Subject *subject, TileLoop *match, const Group *group, const Variable *tile)
{
    const Stmt *loop = match->loop;
    Arena *arena = subject->arena;
    if (VEC_HAS(subject->facts->escaped, tile))
        return refusal(arena, REASON_TILE_ESCAPES, NULL, NULL,
                       "not prefetched: the address of '%s' is stored or passed on", name_of(tile));
    const AddressUse use = address_use(subject->facts, tile);
    if (!use.can_move || (tile->storage == STORAGE_DYNAMIC_SHARED && use.alignment > DYNAMIC_STAGE_ALIGNMENT))
        return refusal(arena, REASON_TILE_ESCAPES, NULL, NULL,
                       "not prefetched: the kernel computes with the bits of the address of '%s'", name_of(tile));
    match->constants |= use.constants;
    const Reason *reason = check_other_uses(subject, match, tile);
    if (reason)
        return reason;
    const Stmt *first_read = NULL;
    STMT_WALK (stmt, subject->kernel, loop->body) {
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses) {
            if (!access_may_touch(access, tile))
                continue;
            const bool is_filling = VEC_HAS(group->fillers, child_holding(loop->body, stmt));
            if (access->writes && (first_read || access->reads))
                return with_hint(refusal(arena, REASON_TILE_KEEPS_STATE, stmt, "here",
                                         "not prefetched: '%s' is written again after it is read", name_of(tile)),
                                 "keep what the iteration computes in another shared array");
            if (access->writes && !leaves_nothing_stale(subject, match, access, tile))
                return refusal(arena, REASON_TILE_KEEPS_STATE, stmt, "this store is not the same in every iteration",
                               "not prefetched: a slot of '%s' may keep its value from an earlier iteration",
                               name_of(tile));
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
    if (tile->resists_rebinding || is_named_in_callee(subject, loop, tile) || is_bound_outside(subject, loop, tile))
        return false;
    const bool is_inside = stmt_contains(loop, tile->declaration);
    if (tile->storage == STORAGE_DYNAMIC_SHARED)
        return !is_inside;
    if (!tile->declaration || !span_editable(tile->name_span) || !span_editable(tile->declaration->span))
        return false;
    return !is_inside ||
           (tile->declaration->parent == loop->body && can_declare_before(subject->facts, tile->declaration, loop));
}

/* True if the pointer is made from its one object on every path, so it is never null. */
static bool always_points(const Term *term)
{
    int64_t holds;
    if (term->kind == TERM_SELECT && term_constant(term->a, &holds) &&
        (holds ? term->c : term->b)->kind == TERM_SUMMARY)
        return always_points(holds ? term->b : term->c);
    if (term->kind == TERM_SELECT)
        return always_points(term->b) && always_points(term->c);
    if (term->kind == TERM_BINARY)
        return always_points(term->a) || always_points(term->b);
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
    const VariableSet carried = effects_of(subject->arena, subject->facts, loop).reads;
    variable_set_join(carried, live_after(subject->arena, subject->facts, loop, (StmtList){0}));
    VEC_FOR (term, subject->facts->pool->terms) {
        /* A variable that each iteration sets before it reads it might as well be declared in the loop. */
        if (term->kind != TERM_NAMED || !points_into(term, group) || is_declared_within(loop->body, term->variable) ||
            (variable_set_has(written, term->variable) && !variable_set_has(carried, term->variable)))
            continue;
        const Variable *pointer = term->variable;
        const bool is_integer = pointer->type->kind == TYPE_INTEGER;
        /* A distance between two addresses is the same in every stage. */
        if (is_integer && !is_shared_address(subject->facts, term))
            continue;
        const bool is_plain = (is_integer || pointer->type->kind == TYPE_POINTER) && term->roots.count == 1 &&
                              always_points(term) && !term->has_unknown_root && !variable_set_has(written, pointer) &&
                              variable_is_visible(subject->facts, pointer, loop) && !pointer->resists_rebinding &&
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

/* ---- Addresses that outlive their stage ---- */

static const Term *pointer_behind(const Term *term)
{
    for (term = term_strip(term); term->kind == TERM_CAST && term->type->kind == TYPE_INTEGER;)
        term = term_strip(term->a);
    return term->type->kind == TYPE_POINTER ? term : NULL;
}

/* True if the value would be another in another stage. Comparing or subtracting two addresses in a tile cancels the
 * stage's offset, and what is loaded does not depend on it. */
static bool depends_on_stage(const Term *term, const Group *group)
{
    if (!term || term->kind == TERM_LOAD)
        return false;
    if (term->type->kind == TYPE_POINTER && points_into(term, group))
        return true;
    if (term->kind == TERM_CARRIED || term->kind == TERM_SUMMARY)
        return points_into(term, group);
    if (term->kind == TERM_CAST && term->type->kind == TYPE_BOOL && term->a->type->kind == TYPE_POINTER)
        return false;
    const Term *a = term->kind == TERM_BINARY ? pointer_behind(term->a) : NULL, *b = a ? pointer_behind(term->b) : NULL;
    const bool in_one_tile =
        b && a->roots.count == 1 && b->roots.count == 1 && same_shared_object(a->roots.items[0], b->roots.items[0]);
    if (b && ((term->op >= OP_LT && term->op <= OP_NE) || (term->op == OP_SUB && in_one_tile)))
        return false;
    return depends_on_stage(term->a, group) || depends_on_stage(term->b, group) || depends_on_stage(term->c, group);
}

/* The first statement that lets the address of a stage be seen outside its iteration: by a variable that lives on, by
 * a store or by a branch. Or it gives the loop an address of the first stage that has no name to rebind. */
static const Stmt *leak_of_address(const Subject *subject, const Stmt *loop, const Group *group)
{
    const VariableSet read = effects_of(subject->arena, subject->facts, loop).reads;
    const VariableSet live = live_after(subject->arena, subject->facts, loop, (StmtList){0});
    variable_set_join(live, read);
    VEC_FOR (stmt, subject->kernel->statements) {
        const StmtFacts *known = facts_of(subject->facts, stmt);
        const Variable *assigned = stmt->kind == STMT_ASSIGN ? stmt->variable : NULL;
        const bool is_inside = stmt_contains(loop, stmt);
        const bool crosses =
            is_inside ? !assigned || (!is_declared_within(loop->body, assigned) && variable_set_has(live, assigned))
                      : assigned && !assigned->name && variable_set_has(read, assigned);
        if (crosses && (depends_on_stage(known->value, group) || depends_on_stage(known->condition, group)))
            return stmt;
    }
    return NULL;
}

static const Reason *check_addresses(const Subject *subject, const Stmt *loop, const Group *group)
{
    const Stmt *leak = leak_of_address(subject, loop, group);
    return leak ? refusal(subject->arena, REASON_TILE_ESCAPES, leak, "here",
                          "not prefetched: an address in the tile is used outside one iteration, or as a number")
                : NULL;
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

bool passes_block_barrier(const Subject *subject, const Stmt *stmt)
{
    const PathCondition *path = facts_of(subject->facts, stmt)->path;
    STMT_WALK (piece, subject->kernel, stmt)
        if (piece->kind == STMT_BARRIER && piece->sync.scope == BARRIER_BLOCK &&
            facts_of(subject->facts, piece)->path == path)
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
    VEC_FOR (filler, group->moved)
        if (filler->id > match->issued_after->id)
            return refusal(subject->arena, REASON_USED_BEFORE_BARRIER, filler, "this one",
                           "not prefetched: one tile is used before another is filled");
    STMT_WALK (stmt, subject->kernel, loop) {
        if (stmt->kind == STMT_BARRIER && !facts_all_reach(subject->facts, stmt))
            return refusal(subject->arena, REASON_NOT_ALL_THREADS, stmt, "this barrier",
                           "not prefetched: only some threads reach a barrier");
        if (stmt_access(stmt)->is_volatile && VEC_HAS(group->fillers, child_holding(loop->body, stmt)))
            return refusal(subject->arena, REASON_VOLATILE, stmt, "this one",
                           "not prefetched: no block barrier follows a volatile store");
    }
    if (!facts_all_reach(subject->facts, loop))
        return refusal(subject->arena, REASON_NOT_ALL_THREADS, NULL, NULL,
                       "not prefetched: only some threads reach the loop");
    return NULL;
}

/* An iteration must not break out between filling its stage and waiting for it. */
static const Reason *check_breaks(const Subject *subject, const TileLoop *match, const Group *group)
{
    unsigned last = match->issued_after->id;
    VEC_FOR (filler, group->fillers)
        last = filler->id > last ? filler->id : last;
    bool is_filled = false;
    VEC_FOR (stmt, match->loop->body->children) {
        is_filled |= VEC_HAS(group->fillers, stmt);
        if (is_filled && stmt->id <= last && breaks_out_of(subject, stmt, match->loop))
            return refusal(subject->arena, REASON_LOOP_FORM, stmt, "here",
                           "not prefetched: the loop may end between the copy and its barrier");
    }
    return NULL;
}

/* Where the allocations are not apart there is one stage, whose reads are all made by the prefetch. That changes
 * nothing if they were all made before its place, and the writes after. */
static const Reason *check_early_reads(const Subject *subject, const TileLoop *match)
{
    const Stmt *loop = match->loop;
    const unsigned place = match->issued_after->last_id;
    VEC_FOR (early_read, match->slice.early_reads) {
        const Stmt *read = early_read.read->stmt, *write = early_read.write->stmt;
        if (!stmt_contains(loop->body, write) || write->id <= place || read->id > place ||
            stmt_contains(loop->init, read) || (loop->loop.kind == LOOP_DO && stmt_contains(loop->head, read)))
            return early_read_refusal(subject, early_read);
    }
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
    const Reason *reason = check_breaks(subject, match, group);
    reason = reason ? reason : check_early_reads(subject, match);
    match->keeps_barriers = !barrier && match->slice.early_reads.count;
    return reason || barrier ? reason : check_without_barrier(subject, match, group);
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

static bool holds_ruled_out(const Subject *subject, const Stmt *stmt)
{
    STMT_WALK (piece, subject->kernel, stmt)
        if (facts_rule_out(subject->facts, piece))
            return true;
    return false;
}

static bool uses_memory(const Subject *subject, const Stmt *stmt)
{
    STMT_WALK (piece, subject->kernel, stmt)
        VEC_FOR (access, facts_of(subject->facts, piece)->accesses)
            if (access->spaces & (SPACE_GLOBAL | SPACE_SHARED))
                return true;
    return holds_ruled_out(subject, stmt);
}

/* A build that takes a discarded branch has one stage, and still runs the slice in the prefetch's place. The branch may
 * do anything, so it must run once, and change places with no access. */
static const Reason *check_discarded(const Subject *subject, const TileLoop *match)
{
    const Stmt *loop = match->loop, *obstacle = NULL, *header[] = {loop->init, loop->head, loop->step};
    const unsigned place = match->issued_after->id;
    for (size_t i = 0; i < COUNT_OF(header); i++)
        obstacle = header[i] && holds_ruled_out(subject, header[i]) ? header[i] : obstacle;
    VEC_FOR (early, match->slice.statements) {
        const bool is_unknown = holds_ruled_out(subject, early);
        obstacle = is_unknown && !VEC_HAS(match->slice.moved, early) ? early : obstacle;
        VEC_FOR (other, loop->body->children) {
            const bool is_passed = (early->id < other->id) == (other->id <= place);
            if (is_passed && !VEC_HAS(match->slice.moved, other) && other != early &&
                (is_unknown ? uses_memory(subject, other)
                            : holds_ruled_out(subject, other) && uses_memory(subject, early)))
                obstacle = is_unknown ? early : other;
        }
    }
    return obstacle ? refusal(subject->arena, REASON_ADDRESS_NOT_AHEAD, obstacle, "in this statement",
                              "not prefetched: a copy would pass code that #if or `if constexpr` leaves out")
                    : NULL;
}

static const Reason *match_group(const Subject *subject, const Group *group, Variables staging_variables,
                                 TileLoop *match)
{
    const Stmt *loop = match->loop;
    const Reason *reason = NULL;
    VEC_FOR (tile, group->tiles)
        reason = reason ? reason : check_tile(subject, match, group, tile);
    reason = reason ? reason
                    : match_slice(subject, loop, (Wanted){group->moved, staging_variables, match->may_read_early},
                                  &match->slice);
    reason = reason ? reason : check_names(subject, match);
    reason = reason ? reason : find_handles(subject, loop, group, &match->handles);
    reason = reason ? reason : check_addresses(subject, loop, group);
    reason = reason ? reason : place_prefetch(subject, match, group);
    reason = reason ? reason : check_discarded(subject, match);
    /* Last, so that the promise is asked for only where it is enough. */
    if (!reason && match->slice.late_break && !match->may_overrun)
        return refusal(subject->arena, REASON_BREAK_NOT_AHEAD, match->slice.late_break, "this break",
                       "not prefetched: it would read a tile that the loop may never come to");
    return reason;
}

/* The fillers up to the last that holds one of the copies. */
static StmtList leading_fillers(const Subject *subject, const Group *group, Copies copies)
{
    unsigned last = 0;
    VEC_FOR (copy, copies)
        last = has_tile(group, copy->tile) && copy->store->id > last ? copy->store->id : last;
    StmtList leading = {0};
    VEC_FOR (filler, group->fillers)
        if (filler->id <= last)
            VEC_PUSH(subject->arena, leading, filler);
    return leading;
}

/* Those of the group's copies; the prefetch leaves them alone. */
static Variables staging_variables_of(const Subject *subject, const Group *group, Copies copies)
{
    Variables staging_variables = {0};
    VEC_FOR (copy, copies) {
        if (!has_tile(group, copy->tile))
            continue;
        VEC_FOR (staging, copy->staging_variables)
            VEC_ADD_ONCE(subject->arena, staging_variables, staging);
        if (copy->read_back.holder)
            VEC_ADD_ONCE(subject->arena, staging_variables, (Variable *)copy->read_back.holder);
    }
    return staging_variables;
}

bool match_tile_loop(const Subject *subject, Copies copies, const Reason **reasons, TileLoop *match)
{
    const TileLoop given = *match;
    const Stmt *loop = given.loop;
    const Reason *common = check_loop(subject, loop);
    Group accepted = {0};
    for (size_t i = 0; i < copies.count; i++) {
        reasons[i] = common;
        if (common || has_tile(&accepted, copies.items[i]->tile))
            continue;
        Group tried = accepted;
        tried.fillers.capacity = tried.fillers.count;
        tried.tiles.capacity = tried.tiles.count;
        add_tile(subject, loop, &tried, copies.items[i]->tile);
        const StmtList choices[] = {tried.fillers, leading_fillers(subject, &tried, copies)};
        TileLoop attempt = given;
        for (size_t c = 0; !c || (c == 1 && reasons[i] && choices[1].count < choices[0].count); c++) {
            attempt = given;
            attempt.tiles = tried.tiles;
            tried.moved = choices[c];
            const Reason *reason =
                match_group(subject, &tried, staging_variables_of(subject, &tried, copies), &attempt);
            reasons[i] = c && reason ? reasons[i] : reason;
        }
        if (!reasons[i]) {
            accepted = tried;
            *match = attempt;
        }
    }
    return accepted.tiles.count > 0;
}

/* ---- Tiles that the loop itself stores ---- */

const Stmt *first_to_name(const Stmt *loop, const Variable *variable)
{
    VEC_FOR (stmt, loop->body->children)
        if (VEC_HAS(stmt->mentions, variable))
            return stmt;
    return NULL;
}

/* Only the loop's own statements name or touch the tile, with the stores on one side of the barrier. */
static bool is_parted_by_barrier(const Subject *subject, const TileLoop *match, const Variable *tile)
{
    const Stmt *body = match->loop->body;
    VEC_FOR (stmt, subject->kernel->statements) {
        const Stmt *top = child_holding(body, stmt);
        const bool is_own = top && !VEC_HAS(match->slice.statements, top);
        if (!is_own && VEC_HAS(stmt->mentions, tile) && stmt != tile->declaration && !stmt_contains(stmt, body))
            return false;
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            if (access_may_touch(access, tile) &&
                (!is_own || (top->id < match->issued_after->id ? access->reads : access->writes)))
                return false;
    }
    return true;
}

bool tile_can_alternate(const Subject *subject, const TileLoop *match, const Variable *tile, ConstantSet *constants)
{
    const Stmt *loop = match->loop, *first = first_to_name(loop, tile);
    if (tile->storage != STORAGE_SHARED || stmt_contains(loop, tile->declaration) || !first ||
        first->id > match->issued_after->id || !lines_can_surround(first) ||
        !only_passes_barrier(subject, match->issued_after) || !is_parted_by_barrier(subject, match, tile))
        return false;
    Group group = {0};
    add_tile(subject, loop, &group, tile);
    TileLoop trial = {.loop = loop};
    if (check_tile(subject, &trial, &group, tile))
        return false;
    group.tiles.count = 1;
    *constants |= trial.constants;
    return !find_handles(subject, loop, &group, &trial.handles) && trial.handles.count == 1 &&
           trial.handles.items[0] == tile && !check_addresses(subject, loop, &group);
}
