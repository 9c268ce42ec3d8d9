#include "frontend/parse/references.h"

#include "frontend/lower/types.h"
#include "frontend/parse/functions.h"
#include "frontend/parse/launches.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/expand.h"
#include "frontend/preprocess/macros.h"

typedef struct {
    Parser *parser;
    Lowering *const *kernels;
    size_t kernel_count;
    Table names;   /* those of the functions described */
    Table lambdas; /* closure type to Function */
} Finder;

const Spans *hidden_places(const Parser *parser, const char *name)
{
    return table_find_name(&parser->hidden_names, name);
}

static void note_hidden_token(Parser *parser, File *file, const Token *token)
{
    Tokens names = {0};
    VEC_PUSH(&parser->passing, names, *token);
    tokens_add_macro_bodies(parser, &names);
    VEC_FOR (name, names) {
        if (name.kind != CXToken_Identifier)
            continue;
        Spans **slot = (Spans **)table_name_slot(parser->scratch, &parser->hidden_names, name.text);
        if (!*slot)
            *slot = ARENA_NEW(parser->scratch, Spans);
        VEC_PUSH(parser->scratch, **slot, file_span(parser, file, token->begin, token->end, false));
    }
}

void references_note_hidden_names(Parser *parser)
{
    VEC_FOR (file, parser->editable) {
        bool in_definition = false;
        for (size_t i = 0; i < file->tokens.count; i++) {
            const Token *token = &file->tokens.items[i];
            if (token->starts_directive)
                in_definition = token_is(token_at(&file->tokens, i + 1), "define");
            if (token->kind != CXToken_Identifier || token->is_dead || (token->in_directive && !in_definition))
                continue;
            if (token->is_skipped)
                note_hidden_token(parser, file, token);
            else if (!token->in_directive)
                *table_name_slot(parser->scratch, &parser->compiled_names, token->text) = parser;
        }
    }
}

static void add_reference(Parser *parser, Function *function, Span span)
{
    VEC_FOR (known, function->references)
        if (span_same(known, span))
            return;
    VEC_PUSH(parser->arena, function->references, span);
}

/* A name that the tree does not explain may be that of any function so called. */
static void add_unexplained(const Finder *finder, const char *name, Span span)
{
    span.exact = false;
    VEC_FOR (described, finder->parser->described)
        if (string_equal(described.function->name, name))
            add_reference(finder->parser, described.function, span);
}

static void mark_resolved(Parser *parser, const Node *node, const char *name)
{
    unsigned offset;
    File *file = location_expansion(parser, clang_getCursorLocation(node->cursor), &offset);
    if (!file || !file->is_editable)
        return;
    MacroUse *use = file_use_at(file, offset);
    const size_t index = file_token_index(parser, file, offset);
    if (use)
        VEC_PUSH(parser->scratch, use->resolved_names, name);
    else if (index < file->tokens.count)
        file->tokens.items[index].is_resolved = true;
}

static void note_function_use(const Finder *finder, Node *node, CXCursor function, const char *name)
{
    Parser *parser = finder->parser;
    const CXCursor definition = clang_getCursorDefinition(function);
    const Span span = name_span(parser, node->cursor);
    if (clang_Cursor_isNull(definition)) {
        /* Perhaps an instantiation that another unit makes. */
        if (cursor_is_users(parser, function) && !clang_Cursor_isNull(clang_getSpecializedCursorTemplate(function)))
            add_unexplained(finder, name, span);
        return;
    }
    Function *described = function_if_described(parser, definition);
    if (described)
        add_reference(parser, described, span);
    for (size_t i = 0; i < finder->kernel_count; i++)
        if (declaration_key(finder->kernels[i]->definition) == declaration_key(definition))
            launches_add_use(finder->kernels[i], node);
}

static bool is_template(CXCursor cursor)
{
    return cursor.kind == CXCursor_FunctionTemplate || cursor.kind == CXCursor_ClassTemplate ||
           cursor.kind == CXCursor_ClassTemplatePartialSpecialization;
}

bool node_is_in_template(const Node *node)
{
    for (; node->parent; node = node->parent)
        if (is_template(node->cursor))
            return true;
    for (CXCursor at = node->cursor; clang_isDeclaration(at.kind); at = clang_getCursorSemanticParent(at))
        if (is_template(at))
            return true;
    return false;
}

static void note_lambda_use(const Finder *finder, Node *node)
{
    Parser *parser = finder->parser;
    const CXType type = clang_getCanonicalType(clang_getCursorType(node->cursor));
    Function *lambda = type.kind == CXType_Record ? table_find_pointer(&finder->lambdas, type_of(parser, type)) : NULL;
    if (!lambda)
        return;
    add_reference(parser, lambda, name_span(parser, node->cursor));
    const Spans *hidden = hidden_places(parser, node_name(parser, node));
    if (hidden)
        VEC_FOR (span, *hidden)
            add_reference(parser, lambda, span);
}

/* The name of the namespace in which a qualified name finds it directly; NULL if there is none. */
static const char *own_namespace(Parser *parser, CXCursor declaration)
{
    CXCursor parent = clang_getCursorSemanticParent(declaration);
    while (parent.kind == CXCursor_LinkageSpec || clang_Cursor_isInlineNamespace(parent))
        parent = clang_getCursorSemanticParent(parent);
    return parent.kind == CXCursor_Namespace && !clang_Cursor_isAnonymous(parent) ? cursor_name(parser, parent) : NULL;
}

static bool is_implied_constructor(CXCursor declaration)
{
    return clang_CXXConstructor_isDefaultConstructor(declaration) && clang_CXXMethod_isDefaulted(declaration);
}

/* Members of a class template and of its specialisation: a constant can choose the one that has no copy. */
static bool are_of_one_class_template(Parser *parser, CXCursor first, CXCursor second)
{
    const CXCursor mine = clang_getCursorSemanticParent(function_pattern(first)),
                   theirs = clang_getCursorSemanticParent(second);
    return cursor_is_record(clang_getCursorSemanticParent(first)) && declaration_key(mine) != declaration_key(theirs) &&
           string_equal(cursor_name(parser, mine), cursor_name(parser, theirs)) &&
           declaration_key(clang_getCursorSemanticParent(mine)) ==
               declaration_key(clang_getCursorSemanticParent(theirs));
}

static void note_declaration(Parser *parser, CXCursor declaration, const char *name)
{
    const CXCursor definition = clang_getCursorDefinition(declaration);
    const Span span = name_span(parser, clang_Cursor_isNull(definition) ? declaration : definition);
    const char *theirs = own_namespace(parser, declaration);
    VEC_FOR (described, parser->described) {
        if (span_same(described.function->name_span, span) && !span_same(name_span(parser, declaration), span))
            function_add_declaration(parser, described.function, declaration);
        if (!string_equal(described.function->name, name) || span_same(described.function->name_span, span) ||
            (is_implied_constructor(declaration) && !clang_CXXConstructor_isDefaultConstructor(described.definition)))
            continue;
        described.function->can_be_copied &= !are_of_one_class_template(parser, described.definition, declaration);
        const char *mine = own_namespace(parser, described.definition);
        if (mine && !(theirs && string_equal(mine, theirs)))
            described.function->distant_from = string_copy(parser->arena, mine);
        else
            described.function->has_namesake = true;
    }
}

/* It would not bring a copy of the function along. A base class's members are found without it, unless
 * that class depends on a template argument. */
static void note_using_declaration(Parser *parser, CXCursor declaration)
{
    const char *name = cursor_name(parser, declaration);
    if (own_namespace(parser, declaration))
        note_declaration(parser, declaration, name);
    const enum CXCursorKind scope = clang_getCursorSemanticParent(declaration).kind;
    if (scope == CXCursor_ClassTemplate || scope == CXCursor_ClassTemplatePartialSpecialization)
        VEC_FOR (described, parser->described)
            if (described.definition.kind == CXCursor_CXXMethod && string_equal(described.function->name, name))
                described.function->can_be_copied = false;
    const CXCursor targets = clang_getCursorReferenced(declaration);
    for (unsigned i = 0; i < clang_getNumOverloadedDecls(targets); i++) {
        const Span defined = name_span(parser, clang_getCursorDefinition(clang_getOverloadedDecl(targets, i)));
        VEC_FOR (described, parser->described)
            if (described.definition.kind == CXCursor_FunctionDecl &&
                span_same(described.function->name_span, defined) &&
                !cursor_has_attribute(described.definition, CXCursor_CUDAGlobalAttr))
                described.function->can_be_copied = false;
    }
}

static void visit_node(const Finder *finder, Node *node)
{
    if (launch_passes_bytes_by_pointer(finder->parser, node))
        for (size_t i = 0; i < finder->kernel_count; i++)
            finder->kernels[i]->kernel->may_get_bytes_by_pointer = true;
    const bool is_use = node->kind == CXCursor_DeclRefExpr || node->kind == CXCursor_MemberRefExpr;
    if (!is_use && !clang_isDeclaration(node->kind) && node->kind != CXCursor_TypeRef &&
        node->kind != CXCursor_MemberRef)
        return;
    if (node->kind == CXCursor_DeclRefExpr && finder->lambdas.count)
        note_lambda_use(finder, node);
    if (node->kind == CXCursor_UsingDeclaration)
        note_using_declaration(finder->parser, node->cursor);
    const CXCursor target = node_referenced(node);
    const char *name = cursor_name(finder->parser, target);
    if (!table_find_name(&finder->names, name) || node->kind == CXCursor_UsingDeclaration ||
        !clang_isDeclaration(target.kind))
        return;
    if (cursor_is_function(node->cursor) || node->kind == CXCursor_FunctionTemplate)
        note_declaration(finder->parser, node->cursor, name);
    if (is_use && cursor_is_function(target)) {
        /* A template's own text is explained by its instantiations, if it has any. */
        if (node_is_in_template(node))
            return;
        note_function_use(finder, node, target, name);
    }
    mark_resolved(finder->parser, node, name);
}

/* A function named twice in a use needs two explanations. */
static void find_unexplained_in_use(const Finder *finder, const MacroUse *use)
{
    const Span span = file_span(finder->parser, use->file, use->begin, use->end, false);
    for (size_t i = 0; i < use->expansion.count; i++) {
        const Token *token = &use->expansion.items[i];
        if (token->kind != CXToken_Identifier || !table_find_name(&finder->names, token->text))
            continue;
        int missing = 0;
        for (size_t j = 0; j <= i; j++)
            missing += token_is(&use->expansion.items[j], token->text);
        VEC_FOR (name, use->resolved_names)
            missing -= token_is(token, name);
        if (missing > 0)
            add_unexplained(finder, token->text, span);
    }
}

static void find_unexplained(const Finder *finder, File *file)
{
    VEC_FOR (use, file->uses)
        find_unexplained_in_use(finder, use);
    for (size_t i = 0; i < file->tokens.count; i++) {
        const Token *token = &file->tokens.items[i];
        if (token->kind != CXToken_Identifier || token->is_resolved || token->is_skipped || token->in_directive ||
            !table_find_name(&finder->names, token->text) || file_use_at(file, token->begin))
            continue;
        add_unexplained(finder, token->text, file_span(finder->parser, file, token->begin, token->end, false));
    }
}

static void index_functions(Finder *finder)
{
    Parser *parser = finder->parser;
    VEC_FOR (described, parser->described) {
        Function *function = described.function;
        if (!function->is_lambda)
            *table_name_slot(parser->scratch, &finder->names, function->name) = function;
        /* Operators and constructors are called without their names. */
        if (!function->is_lambda && (described.definition.kind == CXCursor_Constructor ||
                                     described.definition.kind == CXCursor_Destructor || !function->name_span.exact))
            add_reference(parser, function,
                          (Span){function->span.file, function->span.begin, function->span.end, false});
        const Spans *hidden = function->is_lambda ? NULL : hidden_places(parser, function->name);
        if (hidden)
            VEC_FOR (span, *hidden)
                add_unexplained(finder, function->name, span);
    }
    VEC_FOR (lambda, parser->lambdas)
        *table_pointer_slot(parser->scratch, &finder->lambdas,
                            type_of(parser, clang_getCursorType(clang_getCursorSemanticParent(lambda.definition)))) =
            lambda.function;
}

void references_find(Parser *parser, Cursors declarations, Lowering *const *kernels, size_t kernel_count)
{
    Finder finder = {.parser = parser, .kernels = kernels, .kernel_count = kernel_count};
    if (!kernel_count)
        return;
    index_functions(&finder);
    VEC_FOR (declaration, declarations) {
        Node *root = tree_of(parser, declaration);
        for (Node *node = root; node; node = node_next(root, node))
            visit_node(&finder, node);
    }
    VEC_FOR (file, parser->editable)
        find_unexplained(&finder, file);
}
