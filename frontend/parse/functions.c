#include "frontend/parse/functions.h"

#include "core/support/source_tokens.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/expand.h"
#include "frontend/preprocess/macros.h"

Node *function_body(const Node *function)
{
    Node *last = node_last_child(function);
    return last && last->kind == CXCursor_CompoundStmt ? last : NULL;
}

CXCursor function_pattern(CXCursor definition)
{
    /* A member template of a class template is two steps away. An explicit specialisation has its own text. */
    for (CXCursor at = definition;;) {
        const CXCursor from = clang_getSpecializedCursorTemplate(at);
        if (clang_Cursor_isNull(from) || clang_equalCursors(from, at))
            return definition;
        at = from;
        const CXCursor text = clang_getCursorDefinition(from);
        if (!clang_Cursor_isNull(text) && clang_equalLocations(clang_getRangeEnd(clang_getCursorExtent(text)),
                                                               clang_getRangeEnd(clang_getCursorExtent(definition))))
            definition = text;
    }
}

/* libclang gives such an argument only where the parameter is used. */
CXCursor function_behind(Parser *parser, CXCursor instance, const char *parameter)
{
    const char *name;
    Node *root = tree_of(parser, instance);
    for (Node *node = root; node; node = node_next(root, node))
        if (node->kind == CXCursor_DeclRefExpr && !*node_name(parser, node) &&
            token_is(node_token(parser, node, 0), parameter))
            return clang_getCursorDefinition(function_argument(parser, node, &name));
    return clang_getNullCursor();
}

/* The extent leaves out `extern "C"`, leading [[attributes]] and macros that expand to nothing. */
static unsigned definition_start(Parser *parser, File *file, unsigned begin)
{
    for (size_t index; (index = file_token_index(parser, file, begin)) > 0;) {
        const Token *token = &file->tokens.items[index - 1];
        const MacroUse *use = file_use_at(file, token->begin);
        if (token->in_directive)
            break;
        if (use && (!use->expansion.count || token_is(&VEC_LAST(use->expansion), "\"C\""))) {
            begin = use->begin;
        } else if (index > 1 && token->kind == CXToken_Literal && token_is(token - 1, "extern")) {
            begin = token[-1].begin;
        } else if (!use && token_is(token, "]")) {
            index--;
            for (int depth = -1; index > 0 && depth < 0; index--)
                depth += token_nesting(&file->tokens.items[index - 1]);
            begin = file->tokens.items[index].begin;
        } else {
            break;
        }
    }
    return begin;
}

/* The `>` that closes the `<` at `open`. */
static size_t closing_angle(const Tokens *tokens, size_t open)
{
    int depth = 0;
    for (size_t i = open; i < tokens->count; i++) {
        const Token *token = &tokens->items[i];
        if (token_nesting(token) > 0)
            i = token_closing(tokens, i);
        depth += token_is(token, "<") - token_is(token, ">") - 2 * token_is(token, ">>");
        if (depth <= 0)
            return i;
    }
    return tokens->count;
}

static void find_template_header(Parser *parser, Function *function, File *file)
{
    const Tokens *tokens = &file->tokens;
    const size_t name = file_token_index(parser, file, function->name_span.begin);
    for (size_t i = file_token_index(parser, file, function->span.begin); i < name; i++) {
        if (!token_is(&tokens->items[i], "template") || !token_is(token_at(tokens, i + 1), "<"))
            continue;
        const size_t close = closing_angle(tokens, i + 1);
        if (close < name && close > i + 2)
            function->template_span = file_span(parser, file, tokens->items[i + 1].end, tokens->items[close].end - 1,
                                                !file_use_at(file, tokens->items[i].begin));
    }
}

static void find_parameter_list(Parser *parser, Function *function, File *file)
{
    const Tokens *tokens = &file->tokens;
    size_t open = file_token_index(parser, file, function->name_span.end);
    if (token_is(token_at(tokens, open), "<"))
        open = closing_angle(tokens, open) + 1;
    const size_t close = token_closing(tokens, open);
    if (function->name_span.exact && token_is(token_at(tokens, open), "(") && close < tokens->count)
        function->parameters_span = file_span(parser, file, tokens->items[open].end, tokens->items[close].begin, true);
}

static void find_lone_bound(Parser *parser, Function *function, File *file)
{
    const Tokens *tokens = &file->tokens;
    const size_t name = file_token_index(parser, file, function->name_span.begin);
    for (size_t at = file_token_index(parser, file, function->span.begin); at < name; at++) {
        if (!token_is(&tokens->items[at], "__launch_bounds__") || tokens->items[at].is_skipped ||
            tokens->items[at].in_directive)
            continue;
        const size_t close = token_closing(tokens, at + 1);
        if (close >= name)
            return;
        /* A macro may stand for both arguments. */
        const unsigned end = tokens->items[close].begin;
        const Tokens arguments = file_expanded_tokens(parser, file, tokens->items[at + 1].end, end);
        VEC_FOR (token, arguments)
            if (token_is(&token, ","))
                return;
        if (arguments.count)
            function->lone_bound_end = file_span(parser, file, end, end, true);
    }
}

static const char *parameter_name(Parser *parser, Node *parameter)
{
    const char *name = node_name(parser, parameter);
    size_t index;
    const File *file = location_spelling(parser, clang_getCursorLocation(parameter->cursor), &index);
    const bool is_pack = *name && file && token_is(token_at(&file->tokens, index - 1), "...");
    return string_format(parser->arena, "%s%s", name, is_pack ? "..." : "");
}

static void name_parameters(Parser *parser, Function *function, const Node *pattern)
{
    VEC_FOR (child, pattern->children) {
        if (child->kind == CXCursor_ParmDecl)
            VEC_PUSH(parser->arena, function->parameter_names, parameter_name(parser, child));
        else if (child->kind == CXCursor_TemplateTypeParameter || child->kind == CXCursor_NonTypeTemplateParameter ||
                 child->kind == CXCursor_TemplateTemplateParameter)
            VEC_PUSH(parser->arena, function->template_parameter_names, parameter_name(parser, child));
    }
}

static bool is_in_linkage_block(Parser *parser, CXCursor pattern, const Function *function)
{
    for (CXCursor at = pattern; clang_isDeclaration(at.kind); at = clang_getCursorLexicalParent(at)) {
        Node linkage = {.cursor = at, .kind = at.kind};
        if (at.kind == CXCursor_LinkageSpec && node_locate(parser, &linkage)->end != function->span.end)
            return true;
    }
    return false;
}

static bool can_be_copied(Parser *parser, CXCursor pattern, const Function *function)
{
    const bool is_template = pattern.kind == CXCursor_FunctionTemplate;
    const enum CXCursorKind kind = is_template ? clang_getTemplateCursorKind(pattern) : pattern.kind;
    const bool is_specialisation = !is_template && !clang_Cursor_isNull(clang_getSpecializedCursorTemplate(pattern));
    const bool is_out_of_line = declaration_key(clang_getCursorSemanticParent(pattern)) !=
                                declaration_key(clang_getCursorLexicalParent(pattern));
    return (kind == CXCursor_FunctionDecl || kind == CXCursor_CXXMethod) && function->name_span.exact &&
           span_editable(function->span) && !function->is_lambda && !is_specialisation && !is_out_of_line &&
           !clang_CXXMethod_isVirtual(pattern) && !is_in_linkage_block(parser, pattern, function);
}

static bool is_lambda_operator(Parser *parser, CXCursor definition)
{
    const CXCursor parent = clang_getCursorSemanticParent(definition);
    return cursor_is_record(parent) && string_starts_with(cursor_name(parser, parent), "(lambda");
}

static const char register_bounds[] = "launch_bounds __launch_bounds__ maxnreg __maxnreg__ amdgpu_flat_work_group_size "
                                      "amdgpu_waves_per_eu amdgpu_num_vgpr";

/* libclang shows no tree for these attributes. The raw tokens have those that an #if hides. */
static Tokens raw_tokens(Parser *parser, File *file, Span span)
{
    Tokens tokens = {0};
    for (size_t i = file_token_index(parser, file, span.begin);
         i < file->tokens.count && file->tokens.items[i].begin < span.end; i++)
        VEC_PUSH(&parser->passing, tokens, file->tokens.items[i]);
    tokens_add_macro_bodies(parser, &tokens);
    return tokens;
}

Tokens function_body_tokens(Parser *parser, const Function *function)
{
    const Span body = function->body_span;
    return body.file && body.file->editable ? raw_tokens(parser, editable_file_of(parser, body.file), body)
                                            : (Tokens){0};
}

static bool has_word(Parser *parser, File *file, Span span, const char *words)
{
    const Tokens tokens = raw_tokens(parser, file, span);
    VEC_FOR (token, tokens)
        if (token_in(&token, words))
            return true;
    return false;
}

bool function_body_has_word(Parser *parser, const Function *function, const char *words)
{
    return span_editable(function->body_span) &&
           has_word(parser, editable_file_of(parser, function->body_span.file), function->body_span, words);
}

void function_add_declaration(Parser *parser, Function *function, CXCursor declaration)
{
    Node *node = node_locate(parser, tree_of(parser, declaration));
    if (!node->file || !node->file->is_editable) {
        function->has_attributes_elsewhere = true;
        return;
    }
    const Span span = {.begin = definition_start(parser, node->file, node->begin), .end = node->end};
    /* A copy of a helper's definition would lack these default arguments, or a friend's access. */
    if (has_word(parser, node->file, span, "= friend") && !cursor_has_attribute(declaration, CXCursor_CUDAGlobalAttr))
        function->can_be_copied = false;
    const bool bounds = has_word(parser, node->file, span, register_bounds);
    function->bounds_registers |= bounds;
    function->has_attributes_elsewhere |=
        bounds || has_word(parser, node->file, span, "__cluster_dims__ cluster_dims __block_size__ __grid_constant__");
}

static void find_queried_names(Parser *parser, Function *function, File *file)
{
    const Tokens tokens = file_expanded_tokens(parser, file, function->body_span.begin, function->body_span.end);
    for (size_t i = 0; i + 3 < tokens.count; i++)
        if (token_is(&tokens.items[i + 3], ")") && token_in(&tokens.items[i], "decltype __decltype"))
            VEC_PUSH(parser->arena, function->queried_names, string_copy(parser->arena, tokens.items[i + 2].text));
}

static void find_macro_directives(Function *function)
{
    const SourceFile *file = function->body_span.file;
    SPAN_TOKENS (i, function->body_span) {
        if (source_directive_in(file, i, "undef include") || source_token_in(file, i, "pop_macro"))
            function->macros = MACROS_CHANGED;
        else if (function->macros == MACROS_KEPT && source_directive_in(file, i, "define"))
            function->macros = MACROS_ADDED;
    }
}

static bool captures_by_reference(Parser *parser, CXCursor closure)
{
    size_t open;
    const File *file = location_spelling(parser, clang_getCursorLocation(closure), &open);
    return file && token_is(token_at(&file->tokens, open + 1), "&") &&
           token_in(token_at(&file->tokens, open + 2), ", ]");
}

static void describe(Parser *parser, Function *function, CXCursor definition)
{
    const CXCursor pattern = function_pattern(definition);
    Node *tree = tree_of(parser, pattern);
    const enum CXLinkageKind linkage = clang_getCursorLinkage(pattern);
    function->name = string_copy(parser->arena, cursor_name(parser, definition));
    function->is_lambda = is_lambda_operator(parser, definition);
    function->has_internal_linkage =
        function->is_lambda || (linkage != CXLinkage_External && linkage != CXLinkage_Invalid);
    function->is_inline = pattern.kind == CXCursor_FunctionTemplate || clang_Cursor_isFunctionInlined(definition);
    function->name_span = name_span(parser, pattern);
    function->body_span = node_span(parser, function_body(tree));
    function->span = node_span(parser, tree);
    name_parameters(parser, function, tree);
    find_macro_directives(function);
    if (tree->file && tree->file->is_editable)
        find_queried_names(parser, function, tree->file);
    if (function->is_lambda) {
        function->captures_by_reference = captures_by_reference(parser, clang_getCursorSemanticParent(definition));
        function->name = "lambda";
        function->span.begin = name_span(parser, clang_getCursorSemanticParent(definition)).begin;
        function->span.exact =
            function->body_span.exact && tree->file && !file_use_at(tree->file, function->span.begin);
        function->name_span.exact = false;
    } else if (tree->file && tree->file->is_editable) {
        function->span.begin = definition_start(parser, tree->file, tree->begin);
        function->span.exact = function->span.exact && function->body_span.exact;
        find_template_header(parser, function, tree->file);
        find_parameter_list(parser, function, tree->file);
        find_lone_bound(parser, function, tree->file);
        const Span head = {.begin = function->span.begin, .end = function->body_span.begin};
        function->bounds_registers = has_word(parser, tree->file, head, register_bounds);
    }
    function->can_be_copied = can_be_copied(parser, pattern, function);
}

/* Instantiations share the place where the body begins, which tells apart even two functions of one macro use. */
static Function **slot_for(Parser *parser, CXCursor definition)
{
    const Node *body = function_body(tree_of(parser, definition));
    const unsigned key = clang_getCursorLocation(body ? body->cursor : definition).int_data;
    return (Function **)table_slot(parser->scratch, &parser->functions, &key, sizeof key);
}

Function *function_if_described(Parser *parser, CXCursor definition)
{
    return *slot_for(parser, definition);
}

Function *function_of(Parser *parser, CXCursor definition)
{
    Function **slot = slot_for(parser, definition);
    if (!*slot) {
        *slot = ARENA_NEW(parser->arena, Function);
        describe(parser, *slot, definition);
        VEC_PUSH(parser->scratch, parser->described, (DescribedFunction){*slot, definition});
    }
    if ((*slot)->is_lambda)
        VEC_PUSH(parser->scratch, parser->lambdas, (DescribedFunction){*slot, definition});
    return *slot;
}
