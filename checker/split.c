#include "checker/split.h"

#include "rewriter/source/names.h"

static bool reads_other_slot(const Facts *facts, const Stmt *piece, const Stmt *store)
{
    const StmtFacts *known = facts_of(facts, piece);
    return piece->kind == STMT_LOAD && known->accesses.items[0]->spaces & SPACE_SHARED &&
           !term_equal(known->address, facts_of(facts, store)->address);
}

const Stmt *split_store(const Facts *facts, const Stmt *stmt)
{
    const Stmt *store = stmt->kind == STMT_SIMPLE && stmt->children.count ? VEC_LAST(stmt->children) : NULL;
    if (!store || store->kind != STMT_STORE || !facts_of(facts, store)->is_reachable ||
        !(facts_of(facts, store)->accesses.items[0]->spaces & SPACE_SHARED))
        return NULL;
    unsigned end = stmt->span.begin; /* of the last read that moves */
    VEC_FOR (piece, stmt->children) {
        if (piece != store && (piece->variable == NULL || piece->variable->name ||
                               (piece->kind != STMT_LOAD && piece->kind != STMT_ASSIGN)))
            return NULL;
        if (!reads_other_slot(facts, piece, store))
            continue;
        if (!piece->span.exact || !span_contains(stmt->span, piece->span) || piece->span.begin <= end ||
            !type_is_builtin(piece->access.type))
            return NULL;
        end = piece->span.end;
    }
    return end > stmt->span.begin ? store : NULL;
}

void split_write(Survey *survey, const Checked *kernel, const Stmt *stmt, const Code *barrier)
{
    Arena *arena = survey->arena;
    const Facts *facts = kernel->subject->facts;
    Editor editor = editor_new(arena, stmt_function(facts->kernel, stmt)), inner = editor_like(&editor);
    Names names = names_for_unit(arena, kernel->unit);
    VEC_FOR (variable, facts->kernel->variables)
        if (variable->name)
            names_claim(&names, variable->name);
    const Code *reads = NULL;
    VEC_FOR (piece, stmt->children) {
        if (!reads_other_slot(facts, piece, split_store(facts, stmt)))
            continue;
        const char *name = names_claim(&names, "other");
        reads = code_format(arena, "%cconst auto %s = %c;\n", reads, name, quote(arena, piece->span, stmt->span));
        editor_replace(&inner, piece->span, code_format(arena, "%s", name));
    }
    const Code *whole = code_format(arena, "%c%c\n%c", reads, barrier, editor_quote(&inner, stmt->span, stmt->span));
    editor_put(&editor, stmt->span, code_format(arena, "{\n\t%i\n}", whole), stmt->span);
    survey_add_edits(survey, &editor);
}
