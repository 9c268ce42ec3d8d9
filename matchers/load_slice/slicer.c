#include "matchers/load_slice/slicer.h"

#include "core/support/source_tokens.h"

VariableSet slicer_set(const Slicer *s)
{
    return variable_set_new(s->subject->arena, s->subject->kernel);
}

VariableSet slicer_copy(const Slicer *s, VariableSet set)
{
    const VariableSet copy = slicer_set(s);
    variable_set_join(copy, set);
    return copy;
}

Effects slicer_effects(const Slicer *s, const Stmt *stmt)
{
    return effects_of(s->subject->arena, s->subject->facts, stmt);
}

Effects slicer_test_effects(const Slicer *s, const Stmt *stmt)
{
    return slicer_effects(s, &(Stmt){.kind = STMT_IF, .head = stmt->head, .condition = stmt->condition});
}

bool slicer_holds_load(const Slicer *s, const Stmt *stmt)
{
    VEC_FOR (load, s->slice->loads)
        if (stmt && stmt_contains(stmt, load.stmt))
            return true;
    return false;
}

void add_nested_statements(Arena *arena, const Stmt *stmt, StmtList *list)
{
    if (stmt && stmt->kind == STMT_BLOCK && !stmt->is_source)
        VEC_FOR (child, stmt->children)
            add_nested_statements(arena, child, list);
    else if (stmt)
        VEC_PUSH(arena, *list, stmt);
}

StmtList nested_statements(Arena *arena, const Stmt *stmt)
{
    StmtList list = {0};
    add_nested_statements(arena, stmt->body, &list);
    add_nested_statements(arena, stmt->otherwise, &list);
    VEC_FOR (child, stmt->children)
        add_nested_statements(arena, child, &list);
    return list;
}

const Stmt *final_store(const Stmt *stmt)
{
    const Stmt *last = stmt->kind == STMT_SIMPLE && stmt->children.count ? VEC_LAST(stmt->children) : NULL;
    return last && last->kind == STMT_STORE && last->access.operand && span_editable(last->access.operand->span) ? last
                                                                                                                 : NULL;
}

/* ---- Keeping text ---- */

void keep_statement(Slicer *s, const Stmt *stmt, Keep how)
{
    s->has_grown |= s->slice->kept[stmt->id] != how;
    s->slice->kept[stmt->id] = how;
    if (!stmt->is_source || !span_editable(stmt->span) || stmt->is_off)
        s->obstacle = stmt;
}

void keep_effects(Slicer *s, Effects kept, VariableSet live)
{
    variable_set_join(live, kept.reads);
    variable_set_join(s->written, kept.writes);
    s->has_grown |= variable_set_join(s->named, kept.reads);
    s->has_grown |= variable_set_join(s->named, kept.writes);
}

void keep_names(Slicer *s, const Stmt *stmt, Span span)
{
    const Effects own = slicer_effects(s, stmt);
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

void keep_piece(Slicer *s, const Stmt *piece)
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
    if (piece->kind != STMT_CALL || !slicer_holds_load(s, piece->body))
        keep_piece(s, piece->body);
    keep_piece(s, piece->otherwise);
    VEC_FOR (child, piece->children)
        keep_piece(s, child);
}

void keep_part(Slicer *s, const Stmt *part, VariableSet live)
{
    const Effects own = slicer_effects(s, part);
    variable_set_remove(live, own.overwrites);
    keep_effects(s, own, live);
    keep_piece(s, part);
}

bool declares_named(const Slicer *s, const Stmt *stmt)
{
    VEC_FOR (variable, s->subject->kernel->variables)
        if (variable->declaration == stmt && variable_set_has(s->named, variable))
            return true;
    return false;
}
