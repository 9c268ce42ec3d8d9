#include "matchers/load_slice.h"

#include "analysis/values/effects.h"
#include "core/ir/identifiers.h"
#include "core/ir/surround.h"
#include "core/support/source_tokens.h"
#include "matchers/early_reads.h"

/* A backward liveness analysis, which keeps each statement that sets something live. What it keeps only grows. */
typedef struct {
    const Subject *subject;
    const TileLoop *match;
    const Stmt *loop;
    LoadSlice *slice;
    StmtList ignored;           /* jumps out of the loop that the copy does not take */
    VariableSet named, written; /* by the kept text */
    StmtList pieces;            /* that it runs */
    StmtList whole_loops;       /* inner loops whose later iterations do more than load */
    /* By the id of a loop or a call: what is live after it, and before its step. */
    VariableSet *after, *at_step;
    const Stmt *obstacle;
    bool has_grown, has_jumps, skips;
} Slicer;

static VariableSet new_set(const Slicer *s)
{
    return variable_set_new(s->subject->arena, s->subject->kernel);
}

static VariableSet copy_of(const Slicer *s, VariableSet set)
{
    const VariableSet copy = new_set(s);
    variable_set_join(copy, set);
    return copy;
}

static Effects effects(const Slicer *s, const Stmt *stmt)
{
    return effects_of(s->subject->arena, s->subject->facts, stmt);
}

static Effects test_effects(const Slicer *s, const Stmt *stmt)
{
    return effects(s, &(Stmt){.kind = STMT_IF, .head = stmt->head, .condition = stmt->condition});
}

static bool holds_load(const Slicer *s, const Stmt *stmt)
{
    VEC_FOR (load, s->slice->loads)
        if (stmt && stmt_contains(stmt, load.stmt))
            return true;
    return false;
}

static void add_nested(Arena *arena, const Stmt *stmt, StmtList *list)
{
    if (stmt && stmt->kind == STMT_BLOCK && !stmt->is_source)
        VEC_FOR (child, stmt->children)
            add_nested(arena, child, list);
    else if (stmt)
        VEC_PUSH(arena, *list, stmt);
}

StmtList nested_statements(Arena *arena, const Stmt *stmt)
{
    StmtList list = {0};
    add_nested(arena, stmt->body, &list);
    add_nested(arena, stmt->otherwise, &list);
    VEC_FOR (child, stmt->children)
        add_nested(arena, child, &list);
    return list;
}

const Stmt *final_store(const Stmt *stmt)
{
    const Stmt *last = stmt->kind == STMT_SIMPLE && stmt->children.count ? VEC_LAST(stmt->children) : NULL;
    return last && last->kind == STMT_STORE && last->access.operand && span_editable(last->access.operand->span) ? last
                                                                                                                 : NULL;
}

/* ---- Keeping text ---- */

static void keep(Slicer *s, const Stmt *stmt, Keep how)
{
    s->has_grown |= s->slice->kept[stmt->id] != how;
    s->slice->kept[stmt->id] = how;
    if (!stmt->is_source || !span_editable(stmt->span) || stmt->is_off)
        s->obstacle = stmt;
}

static void keep_effects(Slicer *s, Effects kept, VariableSet live)
{
    variable_set_join(live, kept.reads);
    variable_set_join(s->written, kept.writes);
    s->has_grown |= variable_set_join(s->named, kept.reads);
    s->has_grown |= variable_set_join(s->named, kept.writes);
}

/* A name can be needed without being read, as in sizeof. A macro or a guard may hold it where `span` does not. */
static void keep_names(Slicer *s, const Stmt *stmt, Span span)
{
    const Effects own = effects(s, stmt);
    VEC_FOR (variable, stmt->mentions) {
        const bool is_unevaluated = variable->storage == STORAGE_REGISTER && !variable_set_has(own.reads, variable) &&
                                    !variable_set_has(own.writes, variable);
        if (!variable->name || variable_set_has(s->named, variable) ||
            !(span_same(span, stmt->span) || variable->is_constexpr || is_unevaluated ||
              span_names(span, variable->name)))
            continue;
        variable_set_add(s->named, variable);
        s->has_grown = true;
    }
}

/* A helper that holds loads is sliced like the loop, so only its arguments count here. */
static void keep_piece(Slicer *s, const Stmt *piece)
{
    if (!piece)
        return;
    bool holds_helper = false;
    VEC_FOR (load, s->slice->loads)
        holds_helper |= stmt_contains(piece, load.stmt) && load.stmt->call != piece->call;
    if (!holds_helper) {
        VEC_ADD_ONCE(s->subject->arena, s->pieces, piece);
        return;
    }
    if (piece->is_configured || piece->kind == STMT_LOOP || piece->kind == STMT_REGION)
        s->obstacle = piece;
    keep_piece(s, piece->head);
    if (piece->kind != STMT_CALL || !holds_load(s, piece->body))
        keep_piece(s, piece->body);
    keep_piece(s, piece->otherwise);
    VEC_FOR (child, piece->children)
        keep_piece(s, child);
}

static void keep_part(Slicer *s, const Stmt *part, VariableSet live)
{
    const Effects own = effects(s, part);
    variable_set_remove(live, own.overwrites);
    keep_effects(s, own, live);
    keep_piece(s, part);
}

static bool declares_named(const Slicer *s, const Stmt *stmt)
{
    VEC_FOR (variable, s->subject->kernel->variables)
        if (variable->declaration == stmt && variable_set_has(s->named, variable))
            return true;
    return false;
}

/* ---- Part of a statement ---- */

static bool is_in_text(const Stmt *root, const Stmt *piece, Spans text)
{
    piece = stmt_seen_from(root->call, piece);
    VEC_FOR (span, text)
        if (span_contains(span, piece->span))
            return true;
    return false;
}

/* The variables of the source that a piece sets, where the text that sets them is left out. */
static VariableSet lost_writes(const Slicer *s, const Stmt *root, Spans text)
{
    const VariableSet lost = new_set(s);
    STMT_WALK (piece, s->subject->kernel, root) {
        if ((!piece->variable && piece->kind != STMT_STORE && !piece->opaque) || is_in_text(root, piece, text))
            continue;
        const VariableSet writes = effects(s, piece).writes;
        VEC_FOR (variable, s->subject->kernel->variables)
            if (variable->name && variable_set_has(writes, variable) && !stmt_contains(root, variable->call))
                variable_set_add(lost, variable);
    }
    return lost;
}

/* Keeps only `text` of the statement, whose pieces give `wanted` their values. False if the rest is needed too. */
static bool keep_text(Slicer *s, const Stmt *stmt, Spans text, VariableSet wanted, VariableSet live)
{
    const VariableSet lost = lost_writes(s, stmt, text), reads = copy_of(s, wanted);
    StmtList children = {0};
    for (size_t i = stmt->children.count; i-- > 0;) {
        const Stmt *child = stmt->children.items[i];
        const Effects own = effects(s, child);
        if (!holds_load(s, child) && !is_in_text(stmt, child, text) && !variable_sets_meet(own.writes, reads))
            continue;
        variable_set_join(reads, own.reads);
        VEC_PUSH(s->subject->arena, children, child);
    }
    if (variable_sets_meet(lost, live) || variable_sets_meet(lost, reads))
        return false;
    Effects kept = {.reads = new_set(s), .writes = new_set(s)};
    VEC_FOR (child, children) {
        variable_set_join(kept.writes, effects(s, child).writes);
        STMT_WALK (piece, s->subject->kernel, child)
            if (piece->call == stmt->call && piece->kind != STMT_BLOCK &&
                (is_in_text(stmt, piece, text) || (!piece->span.file && piece->kind != STMT_IF)))
                keep_piece(s, piece);
    }
    variable_set_remove(kept.writes, lost);
    VEC_FOR (variable, s->subject->kernel->variables)
        if (variable_set_has(reads, variable) && (variable->name || !variable_set_has(kept.writes, variable)))
            variable_set_add(kept.reads, variable);
    keep_effects(s, kept, live);
    VEC_FOR (span, text)
        keep_names(s, stmt, span);
    return true;
}

static Span text_of(const Stmt *part)
{
    return part->kind == STMT_CALL ? part->span : part->object_span;
}

StmtList loading_parts(const Subject *subject, TileLoads loads, const Stmt *stmt)
{
    StmtList parts = {0};
    for (unsigned id = stmt->id; id <= stmt->last_id; id++) {
        const Stmt *piece = subject->kernel->statements.items[id];
        const bool is_helper = piece->kind == STMT_CALL && tile_loads_within(subject->arena, loads, piece->body).count;
        if (is_helper || tile_load_at(loads, piece))
            VEC_PUSH(subject->arena, parts, piece);
        id = is_helper ? piece->last_id : id;
    }
    return parts;
}

/* A guard is printed from its value, which keeps the name of a constant but would not follow another macro's edits. */
static bool has_code_macro(const Subject *subject, Span text)
{
    SPAN_TOKENS (i, text) {
        bool is_code = token_is_macro(subject->arena, subject->unit, text.file, i);
        VEC_FOR (constant, subject->kernel->constants)
            is_code &= !source_token_in(text.file, i, constant.name);
        if (is_code)
            return true;
    }
    return false;
}

/* False if the load's guard within its statement cannot be written apart from it. */
static bool name_guard(const Slicer *s, const Stmt *stmt, const Stmt *load)
{
    const Facts *facts = s->subject->facts;
    const Scope scope = scope_at(s->subject, stmt);
    const Term *guard = NULL;
    for (const Stmt *around = load->parent; around != stmt; around = around->parent)
        if (around->kind == STMT_IF && around->is_configured)
            return false;
    for (const PathCondition *path = facts_of(facts, load)->path; path != facts_of(facts, stmt)->path;
         path = path->outer) {
        if (!path || !path->origin || path->origin->kind != STMT_IF)
            return false;
        guard = guard ? term_binary(facts->pool, OP_AND, path->condition, guard) : path->condition;
    }
    if (guard && has_code_macro(s->subject, (Span){stmt->span.file, stmt->span.begin, text_of(load).begin, true}))
        return false;
    /* A call that was inlined into the guard may be another in another build. */
    for (unsigned id = stmt->id; guard && id < load->id; id++) {
        const Stmt *piece = s->subject->kernel->statements.items[id];
        if ((piece->kind == STMT_CALL && !stmt_contains(piece, load) && !span_contains(text_of(load), piece->span)) ||
            (piece->kind == STMT_ASSIGN && piece->variable->name && piece->variable->call == stmt->call))
            return false;
    }
    s->slice->guards[load->id] = guard ? name_at(&scope, guard) : NULL;
    return !guard || s->slice->guards[load->id];
}

static bool keep_loads(Slicer *s, const Stmt *stmt, VariableSet live)
{
    Spans text = {0};
    const StmtList parts = loading_parts(s->subject, s->slice->loads, stmt);
    VEC_FOR (part, parts) {
        if (!name_guard(s, stmt, part))
            return false;
        VEC_FOR (earlier, text)
            if (span_contains(text_of(part), earlier))
                return false;
        VEC_PUSH(s->subject->arena, text, text_of(part));
    }
    /* Loads that are set down one after another would take their side effects out of order, or out of a guard. */
    const VariableSet all_writes = lost_writes(s, stmt, (Spans){0});
    variable_set_remove(all_writes, lost_writes(s, stmt, text));
    return text.count && (text.count == 1 || !variable_sets_meet(all_writes, all_writes)) &&
           keep_text(s, stmt, text, new_set(s), live);
}

static bool keep_value(Slicer *s, const Stmt *stmt, VariableSet live)
{
    const Stmt *store = final_store(stmt);
    if (!store)
        return false;
    Span value = store->access.operand->span;
    const StmtList parts = loading_parts(s->subject, s->slice->loads, stmt);
    VEC_FOR (part, parts)
        if (!span_contains(value, text_of(part)))
            return false;
    const VariableSet wanted = effects(s, &(Stmt){.kind = STMT_IF, .condition = store->value}).reads;
    return keep_text(s, stmt, (Spans){&value, 1, 1}, wanted, live);
}

/* ---- Jumps ---- */

static bool is_jump_out_of(const Stmt *stmt, const Stmt *piece)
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
        if (call->kind != STMT_CALL || call->call != stmt->call || !holds_load(s, call->body))
            continue;
        const VariableSet after = new_set(s);
        VEC_FOR (variable, s->subject->kernel->variables)
            if (variable_set_has(live, variable) && !stmt_contains(call, variable->call))
                variable_set_add(after, variable);
        s->after[call->id] = copy_of(s, after);
        slice_statement(s, call->body, after, false);
    }
}

static bool slice_leaf(Slicer *s, const Stmt *stmt, VariableSet live, bool precedes_kept)
{
    /* In a build that takes this branch, the gate is closed and the copy never runs. */
    if (facts_rule_out(s->subject->facts, stmt))
        return false;
    const Keep before = s->slice->kept[stmt->id];
    const VariableSet landing = new_set(s), around = copy_of(s, live);
    const bool jumps = keep_jumps(s, stmt, landing);
    const bool is_whole = jumps || declares_named(s, stmt) || (stmt->declares_other && precedes_kept);
    if (!before && !is_whole && !holds_load(s, stmt) && !variable_sets_meet(effects(s, stmt).writes, live))
        return false;
    const bool may_cut = !is_whole && stmt->kind == STMT_SIMPLE && holds_load(s, stmt);
    if (may_cut && before <= KEEP_LOADS && keep_loads(s, stmt, live)) {
        keep(s, stmt, KEEP_LOADS);
    } else if (may_cut && before <= KEEP_VALUE && keep_value(s, stmt, live)) {
        keep(s, stmt, KEEP_VALUE);
    } else {
        keep(s, stmt, KEEP_WHOLE);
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
        add_nested(s->subject->arena, part, &list);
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
    keep_effects(s, test_effects(s, stmt), live);
    keep_piece(s, stmt->head);
}

static void keep_header_names(Slicer *s, const Stmt *stmt)
{
    keep_names(s, stmt, (Span){stmt->span.file, stmt->span.begin, stmt->body->span.begin, true});
    if (stmt->kind == STMT_LOOP && stmt->loop.kind == LOOP_DO)
        keep_names(s, stmt, stmt->loop.condition_span);
}

static bool slice_if(Slicer *s, const Stmt *stmt, VariableSet live)
{
    const VariableSet other = copy_of(s, live);
    const bool keeps_body = slice_part(s, stmt->body, live);
    const bool keeps_other = slice_part(s, stmt->otherwise, other);
    variable_set_join(live, other);
    if (!keeps_body && !keeps_other && !holds_load(s, stmt->head) &&
        !variable_sets_meet(test_effects(s, stmt).writes, live))
        return false;
    keep_test(s, stmt, live);
    return true;
}

/* `live` comes in as what the code after the loop needs, and leaves as what its first test does. */
static void slice_iterations(Slicer *s, const Stmt *loop, VariableSet live)
{
    s->after[loop->id] = copy_of(s, live);
    keep_test(s, loop, live);
    for (bool grew = true; grew;) {
        const VariableSet inner = copy_of(s, live);
        keep_part(s, loop->step, inner);
        s->at_step[loop->id] = copy_of(s, inner);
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
    const bool has_results = returns(s, loop) || variable_sets_meet(effects(s, loop).writes, live);
    if (!s->slice->kept[loop->id] && !holds_load(s, loop) && !has_results)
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
    const VariableSet around = copy_of(s, live);
    const bool is_kept = stmt->kind == STMT_IF     ? slice_if(s, stmt, live)
                         : stmt->kind == STMT_LOOP ? slice_loop(s, stmt, live)
                                                   : slice_list(s, stmt, live);
    if (is_kept)
        keep(s, stmt, KEEP_HEADER);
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

/* ---- Whether it may run early ---- */

static const Reason *not_ahead(const Slicer *s, const Stmt *obstacle, const char *note)
{
    return refusal(s->subject->arena, REASON_ADDRESS_NOT_AHEAD, obstacle, note,
                   "not prefetched into registers: it needs work that cannot run an iteration early");
}

static const Reason *check_accesses(const Slicer *s, const Stmt *root, TileLoop *match)
{
    STMT_WALK (piece, s->subject->kernel, root) {
        VEC_FOR (access, facts_of(s->subject->facts, piece)->accesses) {
            if (access->writes && access->spaces != SPACE_LOCAL)
                return not_ahead(s, piece, "this store would run twice");
            const Reason *reason = access->reads ? check_early_read(s->subject, access, match) : NULL;
            if (reason)
                return reason;
            VEC_FOR (object, access->roots)
                if (variable_is_shared(object))
                    VEC_ADD_ONCE(s->subject->arena, s->slice->shared, object);
        }
    }
    return NULL;
}

static const Reason *check_pieces(const Slicer *s, TileLoop *match)
{
    const Reason *reason = s->obstacle ? not_ahead(s, s->obstacle, "this statement cannot be repeated") : NULL;
    VEC_FOR (root, s->pieces) {
        if (!reason && !is_contained_but_for_jumps(s->subject->facts, root, s->loop))
            reason = not_ahead(s, root, "this cannot be repeated");
        reason = reason ? reason : check_accesses(s, root, match);
    }
    /* What a call reads of the object that it is handed is read early too. */
    VEC_FOR (load, s->slice->loads)
        if (!reason)
            reason =
                check_accesses(s, load.stmt->kind == STMT_LOAD ? load.stmt : load.stmt->parent->parent->body, match);
    return reason;
}

static const Reason *gather_names(const Slicer *s)
{
    VEC_FOR (variable, s->subject->kernel->variables) {
        if (!variable_set_has(s->named, variable))
            continue;
        if (variable_is_shared(variable) && stmt_contains(s->loop, variable->declaration))
            return refusal(s->subject->arena, REASON_ADDRESS_NOT_AHEAD, NULL, NULL,
                           "not prefetched into registers: '%s' is declared in the loop", name_of(variable));
        VEC_PUSH(s->subject->arena, s->slice->named, variable);
    }
    return NULL;
}

/* The loop goes on setting its own variables, so the copy needs its own of each that it sets. */
static const Reason *sort_variables(const Slicer *s, VariableSet live_in, Slice *slice)
{
    const Subject *subject = s->subject;
    VEC_FOR (variable, subject->kernel->variables) {
        const bool is_inner = is_declared_within(s->loop, variable) &&
                              (variable->declaration != s->loop->init || variable->call != s->loop->call);
        if (!variable_set_has(s->written, variable) || is_inner || !variable->name)
            continue;
        if (variable->storage != STORAGE_REGISTER || variable->call != s->loop->call ||
            !variable->type->copies_bitwise || is_bound_outside(subject, s->loop, variable))
            return refusal(subject->arena, REASON_ADDRESS_NOT_AHEAD, NULL, NULL,
                           "not prefetched into registers: '%s' changes in the loop, and cannot be copied",
                           variable->name);
        if (variable_set_has(live_in, variable))
            VEC_PUSH(subject->arena, slice->ahead, variable);
        else
            VEC_PUSH(subject->arena, slice->scratch, variable);
    }
    return NULL;
}

static void slice_to_fixpoint(Slicer *s, VariableSet live)
{
    while (s->has_grown) {
        s->has_grown = false;
        s->pieces.count = 0;
        slice_iterations(s, s->loop, live);
        keep_header_names(s, s->loop);
    }
    keep_part(s, s->loop->init, new_set(s));
    variable_set_join(live, effects(s, s->loop->init).writes);
}

static const Reason *slice_without(const Subject *subject, StmtList ignored, TileLoop *match, LoadSlice *slice)
{
    const Stmt *loop = match->loop;
    const size_t count = subject->kernel->statements.count;
    *slice = (LoadSlice){.loads = slice->loads,
                         .kept = ARENA_ARRAY(subject->arena, Keep, count),
                         .guards = ARENA_ARRAY(subject->arena, const Term *, count)};
    Slicer s = {subject, match, loop, slice, ignored, .has_grown = true};
    s.after = ARENA_ARRAY(subject->arena, VariableSet, count);
    s.at_step = ARENA_ARRAY(subject->arena, VariableSet, count);
    s.named = new_set(&s);
    s.written = new_set(&s);
    if (shadows_step(subject, loop))
        return not_ahead(&s, shadows_step(subject, loop), "this hides a name of the loop's step");
    const VariableSet live = new_set(&s);
    slice_to_fixpoint(&s, live);
    match->slice = (Slice){.has_jumps = s.has_jumps, .skips = s.skips};
    const StmtList body = nested_statements(subject->arena, loop->body->kind == STMT_BLOCK ? loop->body : loop);
    VEC_FOR (stmt, body)
        if (slice->kept[stmt->id])
            VEC_PUSH(subject->arena, match->slice.statements, stmt);
    STMT_WALK (inner, subject->kernel, loop->body)
        if (inner->kind == STMT_LOOP && slice->kept[inner->id] == KEEP_HEADER && !VEC_HAS(s.whole_loops, inner))
            VEC_PUSH(subject->arena, slice->cut_short, inner);
    const Reason *reason = check_pieces(&s, match);
    reason = reason ? reason : gather_names(&s);
    return reason ? reason : sort_variables(&s, live, &match->slice);
}

/* The breaks and returns that end the loop, but for one. */
static StmtList exits_except(const Subject *subject, const Stmt *loop, const Stmt *kept)
{
    StmtList exits = {0};
    STMT_WALK (piece, subject->kernel, loop->body)
        if (piece != kept && piece->kind != STMT_CONTINUE && is_jump_out_of(loop->body, piece))
            VEC_PUSH(subject->arena, exits, piece);
    return exits;
}

const Reason *match_load_slice(const Subject *subject, TileLoop *match, LoadSlice *slice)
{
    const Reason *reason = slice_without(subject, (StmtList){0}, match, slice);
    const StmtList exits = exits_except(subject, match->loop, NULL);
    if (!reason || !exits.count)
        return reason;
    /* Each exit that can be decided early still is, since it may be what keeps the addresses valid. */
    StmtList late = {0};
    VEC_FOR (exit, exits)
        if (slice_without(subject, exits_except(subject, match->loop, exit), match, slice))
            VEC_PUSH(subject->arena, late, exit);
    const Reason *other = slice_without(subject, late, match, slice);
    if (other || match->may_overrun || !late.count)
        return other;
    return refusal(subject->arena, REASON_BREAK_NOT_AHEAD, late.items[0], "this exit",
                   "not prefetched: it would read a tile that the loop may never come to");
}
