#include "frontend/lower/resources.h"

#include "frontend/lower/types.h"
#include "frontend/parse/functions.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"

#include <string.h>

typedef struct {
    Lowering *l;
    Table seen; /* functions and shared variables, by declaration_key */
    Cursors pending;
} Walk;

static bool is_new(Walk *walk, CXCursor declaration)
{
    void **slot = table_pointer_slot(walk->l->parser->scratch, &walk->seen, declaration_key(declaration));
    const bool was_seen = *slot;
    *slot = walk;
    return !was_seen;
}

static void add_shared_variable(Walk *walk, CXCursor variable)
{
    enum { LEAST_ALIGNMENT = 16 };
    Parser *parser = walk->l->parser;
    const Type *type = type_of(parser, clang_getCursorType(variable));
    const int64_t unit = type->alignment > LEAST_ALIGNMENT ? type->alignment : LEAST_ALIGNMENT;
    const Span name = name_span(parser, variable);
    VEC_FOR (known, walk->l->kernel->variables)
        if (variable_is_shared(known) && span_same(known->name_span, name) && known->type->size == type->size)
            return;
    walk->l->kernel->library_shared_is_unknown |= !type->size;
    walk->l->kernel->library_shared_bytes += (type->size + unit - 1) / unit * unit;
}

static void visit(Walk *walk, const Node *node)
{
    Parser *parser = walk->l->parser;
    const bool is_use = node->kind == CXCursor_DeclRefExpr || node->kind == CXCursor_CallExpr;
    const CXCursor target = is_use ? node_referenced(node) : clang_getNullCursor();
    if (target.kind == CXCursor_VarDecl && cursor_has_attribute(target, CXCursor_CUDASharedAttr) &&
        is_new(walk, target))
        add_shared_variable(walk, target);
    if (!cursor_is_function(target) || !is_new(walk, target))
        return;
    const CXCursor definition = clang_getCursorDefinition(target);
    if (!clang_Cursor_isNull(definition))
        VEC_PUSH(parser->scratch, walk->pending, definition);
    else if (cursor_is_users(parser, target) && !clang_CXXMethod_isDefaulted(target))
        walk->l->kernel->library_shared_is_unknown = true;
}

static void add_library_shared(Lowering *l)
{
    Walk walk = {.l = l};
    VEC_PUSH(l->parser->scratch, walk.pending, l->definition);
    for (size_t i = 0; i < walk.pending.count; i++) {
        Node *root = tree_of(l->parser, walk.pending.items[i]);
        for (Node *node = root; node; node = node_next(root, node))
            visit(&walk, node);
    }
}

static bool names_shared_size(const char *text, size_t length)
{
    static const char *const spellings[] = {"%dynamic_smem_size", "%total_smem_size", "sreg_dynamic_smem_size",
                                            "sreg_total_smem_size", "groupstaticsize"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (memmem(text, length, spellings[i], strlen(spellings[i])))
            return true;
    return false;
}

static bool function_reads_shared_size(Parser *parser, const Function *function)
{
    const Tokens tokens = function_body_tokens(parser, function);
    VEC_FOR (token, tokens)
        if (names_shared_size(token.text, strlen(token.text)))
            return true;
    return false;
}

/* Code that was not inlined could be any of the user's. */
static bool reads_shared_size(Parser *parser, const Kernel *kernel)
{
    bool is_named = false;
    VEC_FOR (file, parser->unit->files)
        is_named |= names_shared_size(file->bytes, file->length);
    if (!is_named)
        return false;
    VEC_FOR (stmt, kernel->statements)
        if ((stmt->opaque && (stmt->opaque->touches_anything || stmt->opaque->kind == OPAQUE_HIDDEN ||
                              stmt->opaque->kind == OPAQUE_DISCARDED)) ||
            (stmt->kind == STMT_CALL && function_reads_shared_size(parser, stmt->callee.function)))
            return true;
    return !span_editable(kernel->function->body_span) || function_reads_shared_size(parser, kernel->function);
}

void resources_find(Lowering *l)
{
    Kernel *kernel = l->kernel;
    bool has_shared = false, calls_unknown = false;
    VEC_FOR (variable, kernel->variables)
        has_shared |= variable_is_shared(variable);
    if (!has_shared)
        return;
    VEC_FOR (stmt, kernel->statements)
        calls_unknown |=
            stmt->kind == STMT_OPAQUE && stmt->opaque->kind == OPAQUE_CALL && stmt->opaque->touches_anything;
    if (calls_unknown)
        add_library_shared(l);
    kernel->reads_shared_size = reads_shared_size(l->parser, kernel);
    kernel->reads_own_name = function_body_has_word(l->parser, kernel->function,
                                                    "__func__ __FUNCTION__ __PRETTY_FUNCTION__ __builtin_FUNCTION");
}
