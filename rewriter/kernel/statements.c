#include "rewriter/kernel/statements.h"

#include "rewriter/kernel/address_swizzle.h"
#include "rewriter/kernel/calls.h"
#include "rewriter/kernel/element.h"
#include "rewriter/kernel/holders.h"
#include "rewriter/kernel/layout.h"
#include "rewriter/kernel/prefetch.h"
#include "rewriter/kernel/register.h"
#include "rewriter/kernel/stages.h"
#include "rewriter/kernel/tile_group.h"
#include "rewriter/kernel/unroll.h"

#include <assert.h>

/* `prefetch` is that of the pipelined loop around the statement, if there is one. */
static void edit_statement(Emitter *e, const Stmt *stmt, const Prefetch *prefetch);

/* Neighbouring tiles are printed as one statement. This is the last of those that start at `stmt`. */
static const Stmt *last_of_group(const Emitter *e, const Stmt *stmt)
{
    const TileGroup *group = plan_group_at(e->plan, stmt);
    return group ? VEC_LAST(group->units)->statement : stmt;
}

static Span extent_with_comments(const Emitter *e, const Stmt *stmt)
{
    Span span = span_with_comments(stmt->span);
    span.end = span_with_comments(last_of_group(e, stmt)->span).end;
    return span;
}

/* ---- Waits and barriers ---- */

static const Code *added_statement(const Emitter *e, const Stmt *neighbour, Added added)
{
    const NewNames *names = e->names;
    switch (added.kind) {
    case ADDED_WAIT_COPIES:
        if (added.pending == NOTHING_PENDING)
            return CODE("@wait_all();");
        return CODE("@wait_groups<%d>(%s);", added.pending, plan_counts_copies(e->plan, neighbour) ? names->pipe : "");
    case ADDED_WAIT_STAGE:
        return CODE("%n.@wait_stage(%n);", names->tma, names->pipe);
    case ADDED_WAIT_MBARRIERS:
        return CODE("%n.@wait_singles();", names->tma);
    case ADDED_WAIT_STORES:
        if (!e->plan->decided.tma_copies.count)
            return CODE("@wait_tensor_stores();");
        return CODE(added.pending == STORES_READ ? "@wait_stores_read();" : "@wait_stores_written();");
    case ADDED_PROXY_FENCE:
        return CODE("@fence_for_stores();");
    case ADDED_WARP_BARRIER:
        return CODE("__syncwarp();");
    default:
        return CODE("__syncthreads();");
    }
}

static void add_statements(const Emitter *e, const Stmt *neighbour, AddedList list, Codes *lines)
{
    VEC_FOR (added, list)
        VEC_PUSH(e->arena, *lines, added_statement(e, neighbour, added));
}

static bool is_removed_barrier(const Emitter *e, const Stmt *stmt)
{
    const Stmt *loop = stmt->parent ? stmt_loop(stmt) : NULL;
    if (!loop || stmt->parent != loop->body)
        return false;
    STMT_WALK (piece, e->plan->subject->kernel, stmt)
        if (plan_step(e->plan, piece)->is_removed && stmt_loop(piece) == loop)
            return true;
    return false;
}

/* Its comments go with it, since they would no longer be true. */
static void remove_barrier(Emitter *e, const Stmt *stmt)
{
    const Span commented = span_with_comments(stmt->span);
    if (e->plan->decided.keeps_barriers_behind_gate) {
        e->uses_proved = true;
        editor_insert(&e->editor, stmt->span.file, stmt->span.begin, CODE("if (!%n) ", e->names->proved));
    } else {
        editor_delete(&e->editor, span_is_alone(commented) ? commented : stmt->span);
    }
}

/* ---- A statement's own text ---- */

static void edit_call(Emitter *e, const Stmt *call)
{
    edit_statement(e, call->head, NULL);
    if (!plan_changes_call(e->plan, call))
        return;
    Emitter callee = emitter_for_call(e, call);
    edit_statement(&callee, call->body, NULL);
    swizzle_wrap_sites(&callee);
    holders_pass(e, &callee, HELPER_TAKES);
    call_redirect(e, &callee);
}

/* The helpers that the fallback calls store by the swizzle too. */
static void redirect_calls(Emitter *e, const Stmt *stmt)
{
    unsigned next = 0;
    STMT_WALK (call, e->plan->subject->kernel, stmt) {
        bool is_edited = false;
        VEC_FOR (layout, e->plan->layouts)
            is_edited |= call->kind == STMT_CALL && call->id >= next && layout_edits_within(&layout, call->body);
        if (is_edited) {
            edit_call(e, call);
            next = call->last_id + 1;
        }
    }
}

static void replace_group(Emitter *e, const TileGroup *group)
{
    const Editor outer = e->editor;
    e->editor = editor_like(&outer);
    VEC_FOR (unit, group->units)
        redirect_calls(e, unit->statement);
    const Editor in_fallback = e->editor;
    e->editor = outer;
    tile_group_replace(e, group, in_fallback);
}

static void edit_parts(Emitter *e, const Stmt *stmt, const Prefetch *prefetch)
{
    const Site *site = stmt->kind == STMT_STORE ? plan_site_at(e->plan, stmt) : NULL;
    if (site && site->rung == RUNG_ELEMENT && site->copy->form == COPY_BY_REFERENCE)
        element_wrap_accessor(e, site);
    else if (site && site->rung == RUNG_ELEMENT && site->copy->form != COPY_IN_MACRO)
        editor_replace(&e->editor, stmt->span, element_copy(e, site));
    holders_edit(e, stmt, NULL);
    if (VEC_HAS(e->plan->decided.rolled_loops, stmt))
        unroll_insert(&e->editor, stmt, CODE("@unrolled_copies"));
    if (VEC_HAS(e->plan->decided.unrolled_loops, stmt))
        unroll_insert(&e->editor, stmt, NULL);
    if (stmt->kind == STMT_CALL) {
        edit_call(e, stmt);
        return;
    }
    const Stmt *parts[] = {stmt->init, stmt->head, stmt->body, stmt->otherwise, stmt->step};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        edit_statement(e, parts[i], prefetch);
    const Stmt *done = NULL;
    VEC_FOR (child, stmt->children) {
        if (done && child->id <= done->id)
            continue;
        done = last_of_group(e, child);
        edit_statement(e, child, prefetch);
    }
}

static void edit_text(Emitter *e, const Stmt *stmt, const Prefetch *prefetch)
{
    const Plan *plan = e->plan;
    if (plan_group_at(plan, stmt))
        replace_group(e, plan_group_at(plan, stmt));
    else if (plan_drops(plan, stmt) && lines_need_braces(stmt))
        editor_replace(&e->editor, stmt->span, CODE("{}"));
    else if (plan_drops(plan, stmt))
        editor_delete(&e->editor, stmt->span);
    else if (is_removed_barrier(e, stmt))
        remove_barrier(e, stmt);
    else if (plan_replaces(plan, stmt))
        element_replace_statement(e, stmt);
    else
        edit_parts(e, stmt, prefetch);
    stages_edit_declaration(e, stmt);
    layout_edit_declaration(e, stmt);
}

/* ---- Moving statements ---- */

/* The statements with their comments and their own edits, to be set down elsewhere. */
static const Code *quote_edited(Emitter *e, StmtList statements)
{
    const Editor in_place = e->editor;
    Codes quoted = {0};
    const Stmt *done = NULL;
    VEC_FOR (stmt, statements) {
        if ((done && stmt->id <= done->id) || plan_drops(e->plan, stmt))
            continue;
        done = last_of_group(e, stmt);
        e->editor = editor_like(&in_place);
        edit_text(e, stmt, NULL);
        VEC_PUSH(e->arena, quoted, editor_quote(&e->editor, extent_with_comments(e, stmt), stmt->span));
    }
    e->editor = in_place;
    return code_join(e->arena, quoted, "\n");
}

static Prefetch start_pipeline(Emitter *e, const Stmt *loop, Codes *lines)
{
    const Pipeline *pipeline = NULL;
    VEC_FOR (candidate, e->plan->decided.pipelines)
        pipeline = candidate->ring.loop == loop ? candidate : pipeline;
    assert(pipeline);
    StmtList hoisted = {0};
    VEC_FOR (stmt, loop->body->children)
        if (stages_are_hoisted(e->plan, stmt))
            VEC_PUSH(e->arena, hoisted, stmt);
    e->names->pipe = names_claim(&e->names->taken, "pipe");
    VEC_PUSH(e->arena, *lines, quote_edited(e, hoisted));
    const Prefetch prefetch = prefetch_print(e, pipeline, quote_edited(e, pipeline->match.slice.statements));
    VEC_PUSH(e->arena, *lines, prefetch.before_loop);
    return prefetch;
}

static void edit_statement(Emitter *e, const Stmt *stmt, const Prefetch *prefetch)
{
    if (!stmt)
        return;
    const Stmt *last = last_of_group(e, stmt);
    const Step *step = plan_step(e->plan, stmt);
    Codes lines_before = {0}, lines_after = {0};
    add_statements(e, stmt, step->before, &lines_before);
    VEC_PUSH(e->arena, lines_before, stages_alternating_references(e, stmt));
    VEC_PUSH(e->arena, lines_before, element_read_backs(e, stmt));
    const Prefetch own = step->starts ? start_pipeline(e, stmt, &lines_before) : (Prefetch){0};
    VEC_PUSH(e->arena, lines_before, register_prefetch_start(e, stmt));
    VEC_PUSH(e->arena, lines_before, holders_counter(e, stmt));
    if (prefetch && plan_step(e->plan, last)->prefetches)
        VEC_PUSH(e->arena, lines_after, prefetch->in_loop);
    VEC_PUSH(e->arena, lines_after, register_prefetch_call(e, stmt));
    add_statements(e, stmt, step->after, &lines_after);
    VEC_PUSH(e->arena, lines_after, step->starts ? own.after_loop : stages_first_references(e, stmt));
    VEC_PUSH(e->arena, lines_after, layout_views(e, stmt));

    const Code *before = code_join(e->arena, lines_before, "\n"), *after = code_join(e->arena, lines_after, "\n");
    const bool adds_braces = (before || after) && lines_need_braces(stmt);
    if (before || adds_braces)
        editor_insert_before(&e->editor, stmt, before, adds_braces);
    if (!step->is_moved && !stages_are_hoisted(e->plan, stmt))
        edit_text(e, stmt, step->starts ? &own : prefetch);
    else
        (after ? editor_delete : editor_delete_paragraph)(&e->editor, extent_with_comments(e, stmt));
    if (after || adds_braces)
        editor_insert_after(&e->editor, last, after, adds_braces);
}

void statements_edit(Emitter *e, const Stmt *body)
{
    Codes at_end = {0};
    edit_statement(e, body, NULL);
    add_statements(e, body, e->plan->decided.schedule.at_end, &at_end);
    if (at_end.count)
        editor_append(&e->editor, body, code_join(e->arena, at_end, "\n"));
    swizzle_wrap_sites(e);
}
