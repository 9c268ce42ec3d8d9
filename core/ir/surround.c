#include "core/ir/surround.h"

#include "core/support/source_tokens.h"

/* The statement whose text directly holds this one. Configured branches have no braces of their own. */
static const Stmt *textual_parent(const Stmt *stmt)
{
    const Stmt *parent = stmt->parent;
    while (parent && !parent->is_source && (parent->kind == STMT_BLOCK || parent->is_configured))
        parent = parent->parent;
    return parent;
}

bool lines_can_surround(const Stmt *stmt)
{
    const Stmt *parent = textual_parent(stmt);
    if (!stmt->is_source || stmt->is_configured || !span_editable(stmt->span) || !parent || parent->call != stmt->call)
        return false;
    const bool is_branch = parent->kind == STMT_IF || parent->kind == STMT_LOOP;
    return (parent->is_source || parent->kind == STMT_IF) && (parent->kind == STMT_BLOCK || is_branch) &&
           !span_same(parent->span, stmt->span);
}

bool lines_need_braces(const Stmt *stmt)
{
    const Stmt *parent = textual_parent(stmt);
    const bool is_in_arm = parent->is_configured && stmt->parent != parent; /* of an #if, which stands in a block */
    return parent->kind != STMT_BLOCK && !is_in_arm;
}

unsigned call_arguments_start(const Stmt *call)
{
    const Span name = call->callee.name_span;
    if (!span_editable(call->span) || !span_editable(name) || !span_contains(call->span, name))
        return 0;
    const size_t last = source_token_from(name.file, call->span.end) - 1;
    for (size_t i = source_token_from(name.file, name.end); i < last; i++)
        if (source_token_in(name.file, i, "(") && source_token_closing(name.file, i) == last)
            return name.file->tokens.items[i].end;
    return 0;
}
