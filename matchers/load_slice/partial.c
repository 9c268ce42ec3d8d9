#include "matchers/load_slice/slicer.h"

#include "core/ir/identifiers.h"
#include "core/support/source_tokens.h"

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
    const VariableSet lost = slicer_set(s);
    STMT_WALK (piece, s->subject->kernel, root) {
        if ((!piece->variable && piece->kind != STMT_STORE && !piece->opaque) || is_in_text(root, piece, text))
            continue;
        const VariableSet writes = slicer_effects(s, piece).writes;
        VEC_FOR (variable, s->subject->kernel->variables)
            if (variable->name && variable_set_has(writes, variable) && !stmt_contains(root, variable->call))
                variable_set_add(lost, variable);
    }
    return lost;
}

/* Keeps only `text` of the statement, whose pieces give `wanted` their values. False if the rest is needed too. */
static bool keep_text(Slicer *s, const Stmt *stmt, Spans text, VariableSet wanted, VariableSet live)
{
    const VariableSet lost = lost_writes(s, stmt, text), reads = slicer_copy(s, wanted);
    StmtList children = {0};
    for (size_t i = stmt->children.count; i-- > 0;) {
        const Stmt *child = stmt->children.items[i];
        const Effects own = slicer_effects(s, child);
        if (!slicer_holds_load(s, child) && !is_in_text(stmt, child, text) && !variable_sets_meet(own.writes, reads))
            continue;
        variable_set_join(reads, own.reads);
        VEC_PUSH(s->subject->arena, children, child);
    }
    if (variable_sets_meet(lost, live) || variable_sets_meet(lost, reads))
        return false;
    Effects kept = {.reads = slicer_set(s), .writes = slicer_set(s)};
    VEC_FOR (child, children) {
        variable_set_join(kept.writes, slicer_effects(s, child).writes);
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

bool keep_loads(Slicer *s, const Stmt *stmt, VariableSet live)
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
           keep_text(s, stmt, text, slicer_set(s), live);
}

bool keep_value(Slicer *s, const Stmt *stmt, VariableSet live)
{
    const Stmt *store = final_store(stmt);
    if (!store)
        return false;
    Span value = store->access.operand->span;
    const StmtList parts = loading_parts(s->subject, s->slice->loads, stmt);
    VEC_FOR (part, parts)
        if (!span_contains(value, text_of(part)))
            return false;
    const VariableSet wanted = slicer_effects(s, &(Stmt){.kind = STMT_IF, .condition = store->value}).reads;
    return keep_text(s, stmt, (Spans){&value, 1, 1}, wanted, live);
}
