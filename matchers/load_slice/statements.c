#include "matchers/load_slice/slicer.h"

#include "core/ir/surround.h"

/* ---- Jumps ---- */

bool is_jump_out_of(const Stmt *stmt, const Stmt *piece)
{
    const bool jumps = piece->kind == STMT_BREAK || piece->kind == STMT_CONTINUE || piece->kind == STMT_RETURN;
    return jumps && !stmt_contains(stmt, piece->target);
}

/* A `continue` that passes over the prefetch has to pass over that iteration's loads too. Any other must skip nothing
 * that the copy runs. */
static bool keep_continue(Slicer *s, const Stmt *jump)
{
    const bool skips_prefetch = jump->id <= s->match->issued_after->last_id;
    VEC_FOR (load, s->slice->loads)
        if (skips_prefetch && (load.stmt->id < jump->id || s->loop->loop.kind == LOOP_DO))
            s->obstacle = jump;
    for (unsigned id = jump->id; !skips_prefetch && id <= s->loop->body->last_id; id++)
        if (s->slice->kept[id])
            s->obstacle = jump;
    s->skips |= skips_prefetch;
    return skips_prefetch;
}

/* True if the statement has a jump or a result that the copy needs. Adds what is live where they lead to `landing`. */
static bool keep_jumps(Slicer *s, const Stmt *stmt, VariableSet landing)
{
    bool is_needed = false;
    STMT_WALK (piece, s->subject->kernel, stmt) {
        const bool is_own = piece->call == stmt->call;
        if (is_own && piece->gives_result && piece->call == s->loop->call)
            s->obstacle = piece;
        is_needed |= is_own && piece->gives_result && piece->call != s->loop->call;
        if (is_own && piece->opaque && piece->opaque->may_jump && !facts_rule_out(s->subject->facts, piece))
            s->obstacle = piece;
        if (!is_jump_out_of(stmt, piece) || VEC_HAS(s->ignored, piece))
            continue;
        const bool continues = piece->kind == STMT_CONTINUE;
        if (continues && piece->target == s->loop && !keep_continue(s, piece))
            continue;
        is_needed = true;
        s->has_jumps |= !stmt_contains(s->loop->body, piece->target);
        if (continues || stmt_contains(s->loop->body, piece->target))
            variable_set_join(landing, (continues ? s->at_step : s->after)[piece->target->id]);
    }
    return is_needed;
}

/* A statement that is repeated whole takes along any jump that the copy should not make, or may not make alike. */
static void check_jumps_taken_along(Slicer *s, const Stmt *stmt)
{
    STMT_WALK (piece, s->subject->kernel, stmt) {
        const bool is_trailing =
            piece->kind == STMT_CONTINUE && piece->target == s->loop && piece->id > s->match->issued_after->last_id;
        const bool is_own_jump = piece->call == stmt->call && is_jump_out_of(piece, piece);
        if (is_trailing || VEC_HAS(s->ignored, piece) ||
            (is_own_jump && is_chosen_by_rounding(s->subject, s->loop, piece)))
            s->obstacle = piece;
    }
}

/* ---- Statements ---- */

static bool slice_statement(Slicer *s, const Stmt *stmt, VariableSet live, bool precedes_kept);

/* `live` is what anything after the helpers may read. Their own reads are among those of their statement. */
static void slice_helpers(Slicer *s, const Stmt *stmt, VariableSet live)
{
    STMT_WALK (call, s->subject->kernel, stmt) {
        if (call->kind != STMT_CALL || call->call != stmt->call || !slicer_holds_load(s, call->body))
            continue;
        const VariableSet after = slicer_set(s);
        VEC_FOR (variable, s->subject->kernel->variables)
            if (variable_set_has(live, variable) && !stmt_contains(call, variable->call))
                variable_set_add(after, variable);
        s->after[call->id] = slicer_copy(s, after);
        slice_statement(s, call->body, after, false);
    }
}

static bool slice_leaf(Slicer *s, const Stmt *stmt, VariableSet live, bool precedes_kept)
{
    /* In a build that takes this branch, the gate is closed and the copy never runs. */
    if (facts_rule_out(s->subject->facts, stmt))
        return false;
    const Keep before = s->slice->kept[stmt->id];
    const VariableSet landing = slicer_set(s), around = slicer_copy(s, live);
    const bool jumps = keep_jumps(s, stmt, landing);
    const bool is_whole = jumps || declares_named(s, stmt) || (stmt->declares_other && precedes_kept);
    if (!before && !is_whole && !slicer_holds_load(s, stmt) &&
        !variable_sets_meet(slicer_effects(s, stmt).writes, live))
        return false;
    const bool may_cut = !is_whole && stmt->kind == STMT_SIMPLE && slicer_holds_load(s, stmt);
    if (may_cut && before <= KEEP_LOADS && keep_loads(s, stmt, live)) {
        keep_statement(s, stmt, KEEP_LOADS);
    } else if (may_cut && before <= KEEP_VALUE && keep_value(s, stmt, live)) {
        keep_statement(s, stmt, KEEP_VALUE);
    } else {
        keep_statement(s, stmt, KEEP_WHOLE);
        keep_part(s, stmt, live);
        keep_names(s, stmt, stmt->span);
        check_jumps_taken_along(s, stmt);
    }
    variable_set_join(live, landing);
    variable_set_join(around, live);
    slice_helpers(s, stmt, around);
    return true;
}

static bool slice_list(Slicer *s, const Stmt *part, VariableSet live)
{
    StmtList list = {0};
    if (part && part->kind == STMT_BLOCK)
        list = nested_statements(s->subject->arena, part);
    else
        add_nested_statements(s->subject->arena, part, &list);
    bool is_kept = false;
    for (size_t i = list.count; i-- > 0;)
        is_kept |= slice_statement(s, list.items[i], live, is_kept);
    return is_kept;
}

static bool slice_part(Slicer *s, const Stmt *part, VariableSet live)
{
    return part && part->is_source ? slice_statement(s, part, live, false) : slice_list(s, part, live);
}

static void keep_test(Slicer *s, const Stmt *stmt, VariableSet live)
{
    keep_effects(s, slicer_test_effects(s, stmt), live);
    keep_piece(s, stmt->head);
}

void keep_header_names(Slicer *s, const Stmt *stmt)
{
    keep_names(s, stmt, (Span){stmt->span.file, stmt->span.begin, stmt->body->span.begin, true});
    if (stmt->kind == STMT_LOOP && stmt->loop.kind == LOOP_DO)
        keep_names(s, stmt, stmt->loop.condition_span);
}

static bool slice_if(Slicer *s, const Stmt *stmt, VariableSet live)
{
    const VariableSet other = slicer_copy(s, live);
    const bool keeps_body = slice_part(s, stmt->body, live);
    const bool keeps_other = slice_part(s, stmt->otherwise, other);
    variable_set_join(live, other);
    if (!keeps_body && !keeps_other && !slicer_holds_load(s, stmt->head) &&
        !variable_sets_meet(slicer_test_effects(s, stmt).writes, live))
        return false;
    keep_test(s, stmt, live);
    return true;
}

void slice_iterations(Slicer *s, const Stmt *loop, VariableSet live)
{
    s->after[loop->id] = slicer_copy(s, live);
    keep_test(s, loop, live);
    for (bool grew = true; grew;) {
        const VariableSet inner = slicer_copy(s, live);
        keep_part(s, loop->step, inner);
        s->at_step[loop->id] = slicer_copy(s, inner);
        slice_part(s, loop->body, inner);
        grew = variable_set_join(live, inner);
    }
}

static bool returns(const Slicer *s, const Stmt *loop)
{
    STMT_WALK (piece, s->subject->kernel, loop)
        if ((is_jump_out_of(loop, piece) && !VEC_HAS(s->ignored, piece)) ||
            (piece->call == loop->call && piece->opaque && piece->opaque->may_jump &&
             !facts_rule_out(s->subject->facts, piece)))
            return true;
    return false;
}

static bool slice_loop(Slicer *s, const Stmt *loop, VariableSet live)
{
    const bool has_results = returns(s, loop) || variable_sets_meet(slicer_effects(s, loop).writes, live);
    if (!s->slice->kept[loop->id] && !slicer_holds_load(s, loop) && !has_results)
        return false;
    if (has_results)
        VEC_ADD_ONCE(s->subject->arena, s->whole_loops, loop);
    slice_iterations(s, loop, live);
    keep_part(s, loop->init, live);
    return true;
}

/* An `if constexpr` whose discarded branch can be emptied. */
static bool is_open_choice(const Slicer *s, const Stmt *stmt)
{
    const Stmt *other = stmt->otherwise;
    return stmt->is_configured && stmt->is_source && span_editable(stmt->span) &&
           (!other || (facts_rule_out(s->subject->facts, other) && other->opaque->kind == OPAQUE_DISCARDED &&
                       span_editable(other->span)));
}

/* True if any of the statements in it can be left out of its text. */
static bool can_prune(const Slicer *s, const Stmt *stmt)
{
    const bool is_loop = stmt->kind == STMT_LOOP && stmt->loop.kind != LOOP_RANGE && stmt->loop.kind != LOOP_DO;
    if ((!is_loop && stmt->kind != STMT_IF && stmt->kind != STMT_BLOCK) ||
        (stmt->is_configured && !is_open_choice(s, stmt)) || !stmt->is_source)
        return false;
    const StmtList nested = nested_statements(s->subject->arena, stmt);
    VEC_FOR (inner, nested)
        if (!lines_can_surround(inner) && !is_open_choice(s, inner) &&
            !(stmt->is_configured && inner == stmt->otherwise))
            return false;
    return stmt->kind == STMT_BLOCK || stmt->body->span.file;
}

static bool slice_statement(Slicer *s, const Stmt *stmt, VariableSet live, bool precedes_kept)
{
    if ((stmt != s->loop->body || stmt->kind != STMT_BLOCK) && !can_prune(s, stmt))
        return slice_leaf(s, stmt, live, precedes_kept);
    const VariableSet around = slicer_copy(s, live);
    const bool is_kept = stmt->kind == STMT_IF     ? slice_if(s, stmt, live)
                         : stmt->kind == STMT_LOOP ? slice_loop(s, stmt, live)
                                                   : slice_list(s, stmt, live);
    if (is_kept)
        keep_statement(s, stmt, KEEP_HEADER);
    if (!is_kept || stmt->kind == STMT_BLOCK)
        return is_kept;
    keep_header_names(s, stmt);
    variable_set_join(around, s->named);
    const Stmt *header[] = {stmt->init, stmt->head, stmt->step};
    for (size_t i = 0; i < COUNT_OF(header); i++)
        if (header[i])
            slice_helpers(s, header[i], around);
    return true;
}
