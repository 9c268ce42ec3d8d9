#include "frontend/parse/spans.h"

#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/macros.h"

static bool is_in_macro(CXSourceLocation location)
{
    CXFile expanded_file, spelled_file;
    unsigned expanded, spelled;
    clang_getExpansionLocation(location, &expanded_file, NULL, NULL, &expanded);
    clang_getSpellingLocation(location, &spelled_file, NULL, NULL, &spelled);
    return expanded != spelled || !clang_File_isEqual(expanded_file, spelled_file);
}

static CXSourceLocation start_of(const Node *node)
{
    return clang_getRangeStart(clang_getCursorExtent(node->cursor));
}

/* In `__shared__ alignas(16) float s[4];` clang starts the declaration after the attributes. */
static void include_attributes(Parser *parser, Node *node)
{
    const Node *declaration = node->kind == CXCursor_DeclStmt ? node_child(node, 0) : node;
    for (Node *child = node_child(declaration, 0); child; child = child->sibling) {
        if (!clang_isAttribute(child->kind) || node_locate(parser, child)->file != node->file ||
            child->begin >= node->begin)
            continue;
        const Tokens *tokens = &node->file->tokens;
        size_t first = file_token_index(parser, node->file, child->begin);
        while (!child->first_use && token_in(token_at(tokens, first - 1), "( [ __attribute__") &&
               !token_in(token_at(tokens, first), "alignas __attribute__") &&
               !(token_is(token_at(tokens, first), "[") && token_is(token_at(tokens, first - 1), "(")))
            first--;
        /* An attribute may be inherited from an earlier declaration. */
        size_t end = first;
        while (end < tokens->count && tokens->items[end].begin < node->begin && !token_in(&tokens->items[end], "; { }"))
            end++;
        if (token_at(tokens, end)->begin != node->begin)
            continue;
        node->begin = tokens->items[first].begin;
        node->first_use = file_use_at(node->file, node->begin);
        node->starts_with_attribute = true;
    }
}

Node *node_locate(Parser *parser, Node *node)
{
    if (node->is_located)
        return node;
    node->is_located = true;
    const CXSourceRange extent = clang_getCursorExtent(node->cursor);
    const CXSourceLocation end = clang_getRangeEnd(extent);
    File *file = location_expansion(parser, clang_getRangeStart(extent), &node->begin);
    if (!file || location_expansion(parser, end, &node->end) != file || node->end < node->begin)
        return node;
    node->file = file;
    node->first_use = file_use_at(file, node->begin);
    node->last_use = file_use_at(file, is_in_macro(end) || !node->end ? node->end : node->end - 1);
    if (node->last_use)
        node->end = node->last_use->end;
    if (file->is_editable && (node->kind == CXCursor_DeclStmt || node->kind == CXCursor_VarDecl))
        include_attributes(parser, node);
    return node;
}

/* Whether the expansion could be a whole expression or statement, going by its brackets and its last token. */
static bool is_closed(const MacroUse *use, bool may_end_statement)
{
    int depth = 0;
    VEC_FOR (token, use->expansion)
        if ((depth += token_nesting(&token)) < 0 || token_in(&token, "operator template"))
            return false;
    if (!use->is_understood || depth != 0 || !use->expansion.count)
        return false;
    const Token *last = &VEC_LAST(use->expansion);
    if (last->kind == CXToken_Keyword)
        return token_in(last, "true false nullptr __null this break continue return");
    return last->kind != CXToken_Punctuation || token_in(last, ") ] } ++ --") ||
           (may_end_statement && token_is(last, ";"));
}

static bool starts_expansion(const Node *node, const MacroUse *use, Parser *parser)
{
    const Token *first = token_at(&use->expansion, 0);
    if (node->starts_with_attribute)
        return token_in(first, "__attribute__ alignas [");
    CXFile handle;
    unsigned offset;
    clang_getSpellingLocation(start_of(node), &handle, NULL, NULL, &offset);
    if (!use->expansion.count || file_of(parser, handle) != first->file)
        return false;
    /* Without a file there is no place to compare, but a lone token needs none. */
    return first->file         ? offset == first->begin
           : !first->is_pasted ? offset == first->begin
                               : use->expansion.count == 1;
}

static bool is_operator_name(Parser *parser, Node *node)
{
    const Node *parent = node->parent;
    if (parent->kind != CXCursor_CallExpr || node_child(parent, 1) != node)
        return false;
    return call_of(parser, node->parent).callee == node_unwrapped(node);
}

static bool sibling_has_text_in(Parser *parser, Node *node, const MacroUse *use)
{
    VEC_FOR (sibling, node->parent->children) {
        if (sibling == node || node_locate(parser, sibling)->file != use->file)
            continue;
        if (sibling->begin < use->end && use->begin < sibling->end && !is_operator_name(parser, sibling))
            return true;
    }
    return false;
}

static bool call_ends_with_operand(Parser *parser, Node *node)
{
    const Call call = call_of(parser, node);
    if (call.function.kind == CXCursor_ConversionFunction)
        return true;
    if (!call.callee)
        return node->children.count && clang_equalLocations(start_of(node), start_of(node->children.items[0]));
    return call.callee == node_unwrapped(node_child(node, 1)) &&
           !word_in(call.name, "operator() operator[] operator++ operator-- operator->");
}

/* Whether the node's last token is that of its last operand. */
static bool ends_with_child(Parser *parser, Node *node)
{
    switch (node->kind) {
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator:
    case CXCursor_ConditionalOperator:
    case CXCursor_CStyleCastExpr:
    case CXCursor_UnexposedStmt:
    case CXCursor_IfStmt:
    case CXCursor_ForStmt:
    case CXCursor_CXXForRangeStmt:
    case CXCursor_WhileStmt:
    case CXCursor_SwitchStmt:
    case CXCursor_CaseStmt:
    case CXCursor_DefaultStmt:
    case CXCursor_ReturnStmt:
    case CXCursor_VarDecl:
    case CXCursor_ParmDecl:
        return true;
    case CXCursor_UnaryOperator: {
        const enum CXUnaryOperatorKind op = clang_getCursorUnaryOperatorKind(node->cursor);
        return op != CXUnaryOperator_PostInc && op != CXUnaryOperator_PostDec;
    }
    case CXCursor_UnexposedExpr:
        return node_is_wrapper(node);
    case CXCursor_MemberRefExpr:
        return node_referenced(node).kind == CXCursor_ConversionFunction;
    case CXCursor_CallExpr:
        return call_ends_with_operand(parser, node);
    default:
        return false;
    }
}

/* With `alone` false, the node's own siblings are not asked: the caller has grouped them. */
static bool owns_start(Parser *parser, Node *node, bool alone)
{
    const MacroUse *use = node->first_use;
    if (!use)
        return true;
    if (!use->is_understood || !starts_expansion(node, use, parser))
        return false;
    for (Node *at = node; at->parent; at = at->parent) {
        if ((alone || at != node) && sibling_has_text_in(parser, at, use))
            return false;
        if (node_locate(parser, at->parent)->first_use != use)
            return true;
        if (at->parent->kind != CXCursor_UnexposedStmt && !clang_equalLocations(start_of(at->parent), start_of(node)))
            return false;
    }
    return true;
}

static bool owns_end(Parser *parser, Node *node, bool alone, bool is_statement)
{
    const MacroUse *use = node->last_use;
    if (!use)
        return true;
    if (!is_closed(use, is_statement))
        return false;
    for (Node *at = node; at->parent; at = at->parent) {
        if ((alone || at != node) && sibling_has_text_in(parser, at, use))
            return false;
        if (node_locate(parser, at->parent)->last_use != use)
            return true;
        if (!ends_with_child(parser, at->parent))
            return false;
    }
    return true;
}

Span node_span(Parser *parser, Node *node)
{
    if (!node || !node_locate(parser, node)->file)
        return (Span){0};
    const bool exact = node->file->is_editable && owns_start(parser, node, true) &&
                       owns_end(parser, node, true, node->kind == CXCursor_DeclStmt);
    return file_span(parser, node->file, node->begin, node->end, exact);
}

Span operand_span(Parser *parser, Node *node)
{
    const Span own = node_span(parser, node);
    for (Node *at = node; !own.exact && at && at->parent && node_is_wrapper(at->parent); at = at->parent) {
        const Span outer = node_span(parser, at->parent);
        if (outer.exact)
            return outer;
    }
    return own;
}

bool use_is_only_pragmas(Parser *parser, const MacroUse *use)
{
    if (use->expansion.count || !use->is_understood)
        return false;
    VEC_FOR (used, use->macros)
        for (const Macro *macro = macros_named(parser, used->name); macro; macro = macro->next) {
            const Tokens *body = &macro->body;
            if (macro->is_hidden && body->count &&
                !(token_in(&body->items[0], "_Pragma __pragma") && token_closing(body, 1) + 1 == body->count))
                return false;
        }
    return true;
}

/* The last statement of an `if`, a loop or the like. */
static Node *final_statement(Node *node)
{
    for (;;) {
        const enum CXCursorKind kind = node->kind;
        const bool has_tail = kind == CXCursor_UnexposedStmt || kind == CXCursor_IfStmt || kind == CXCursor_ForStmt ||
                              kind == CXCursor_WhileStmt || kind == CXCursor_CXXForRangeStmt ||
                              kind == CXCursor_SwitchStmt || kind == CXCursor_CaseStmt || kind == CXCursor_DefaultStmt;
        if (!has_tail || !node->children.count)
            return node;
        node = VEC_LAST(node->children);
    }
}

/* True if the semicolon is a statement of its own, after the one that ends with the node. */
static bool is_null_statement(Parser *parser, Node *node, const Token *semicolon)
{
    while (!node->sibling && node->parent)
        node = node->parent;
    return node->sibling && node->sibling->kind == CXCursor_NullStmt &&
           node_locate(parser, node->sibling)->begin == semicolon->begin;
}

/* Moves the end over the semicolon that the node's extent leaves out. */
static void add_semicolon(Parser *parser, Node *node, Span *span)
{
    const Node *last = final_statement(node);
    const size_t after = file_token_index(parser, node->file, span->end);
    const Token *end = token_at(&node->file->tokens, after - 1), *next = token_at(&node->file->tokens, after);
    /* In an instantiation, an empty compound statement with its extent stands for the branch that `if constexpr`
     * discards, whatever that was. */
    const bool is_stand_in =
        last->kind == CXCursor_CompoundStmt && !last->children.count && !token_is(node_token(parser, last, 0), "{");
    if (is_stand_in
            ? token_is(end, ";") ||
                  (token_is(end, "}") && (!token_is(next, ";") || is_null_statement(parser, node, next)))
            : last->kind == CXCursor_CompoundStmt || last->kind == CXCursor_DeclStmt || last->kind == CXCursor_NullStmt)
        return;
    const MacroUse *use = node->last_use;
    if (use && use->expansion.count && token_is(&VEC_LAST(use->expansion), ";"))
        return;
    if (token_is(next, ";"))
        span->end = next->end;
    else
        span->exact = false;
}

static bool is_loop(const Node *node)
{
    return node->kind == CXCursor_ForStmt || node->kind == CXCursor_WhileStmt || node->kind == CXCursor_DoStmt ||
           node->kind == CXCursor_CXXForRangeStmt;
}

/* The start of what ends with the token at `index` and belongs to the next statement; else `otherwise`. */
static unsigned prefix_start(Parser *parser, const Node *node, size_t index, unsigned otherwise)
{
    File *file = node->file;
    const Token *token = &file->tokens.items[index];
    if (token->in_directive) {
        if (!is_loop(node))
            return otherwise;
        VEC_FOR (conditional, file->conditionals)
            if (conditional->end == token->end)
                return conditional->is_harmless && conditional->has_pragma ? conditional->begin : otherwise;
        while (!token->starts_directive)
            token--;
        return token_is(token + 1, "pragma") && !string_starts_with(token[2].text, "nv_diag") ? token->begin
                                                                                              : otherwise;
    }
    const MacroUse *use = file_use_at(file, token->begin);
    if (use)
        return !use->expansion.count && (node->kind == CXCursor_NullStmt || use_is_only_pragmas(parser, use))
                   ? use->begin
                   : otherwise;
    return index >= 3 && token_is(token - 3, "_Pragma") ? token[-3].begin : otherwise;
}

static void add_prefix(Parser *parser, Node *node, Span *span)
{
    for (unsigned before = UINT32_MAX; before != span->begin;) {
        before = span->begin;
        const size_t index = file_token_index(parser, node->file, span->begin);
        if (index > 0)
            span->begin = prefix_start(parser, node, index - 1, span->begin);
    }
    /* Any other attribute, such as [[likely]]. */
    Node *parent = node->parent;
    if (parent && parent->kind == CXCursor_UnexposedStmt && node_locate(parser, parent)->begin < span->begin) {
        span->exact = span->exact && parent->file == node->file && !parent->first_use &&
                      token_is(node_token(parser, parent, 0), "[");
        span->begin = parent->begin;
    }
}

static Node *without_attributes(Node *node)
{
    while (node->kind == CXCursor_UnexposedStmt && node->children.count)
        node = VEC_LAST(node->children);
    return node;
}

static Span sequence_span(Parser *parser, Node *first, Node *last, bool alone)
{
    first = node_locate(parser, without_attributes(first));
    last = node_locate(parser, without_attributes(last));
    if (!first->file || last->file != first->file)
        return (Span){0};
    if (!first->file->is_editable)
        return file_span(parser, first->file, first->begin, last->end, false);
    const bool exact = owns_start(parser, first, alone) && owns_end(parser, last, alone, true);
    Span span = file_span(parser, first->file, first->begin, last->end, exact);
    if (span.exact) {
        add_semicolon(parser, last, &span);
        add_prefix(parser, first, &span);
    }
    return span;
}

Span statement_span(Parser *parser, Node *node)
{
    return sequence_span(parser, node, node, true);
}

Span statements_span(Parser *parser, Node *first, Node *last)
{
    return sequence_span(parser, first, last, false);
}

Span name_span(Parser *parser, CXCursor cursor)
{
    unsigned offset;
    File *file = location_expansion(parser, clang_getCursorLocation(cursor), &offset);
    if (!file || !file->is_editable)
        return file_span(parser, file, offset, offset, false);
    const MacroUse *use = file_use_at(file, offset);
    if (use)
        return file_span(parser, file, use->begin, use->end, false);
    const Token *token = token_at(&file->tokens, file_token_index(parser, file, offset));
    const bool exact = token->begin == offset && token->kind == CXToken_Identifier;
    return file_span(parser, file, offset, token->begin == offset ? token->end : offset, exact);
}

const Token *node_token(Parser *parser, const Node *node, size_t ahead)
{
    static const Tokens none = {0};
    size_t index;
    const File *file = location_spelling(parser, start_of(node), &index);
    return token_at(file ? &file->tokens : &none, index + ahead);
}
