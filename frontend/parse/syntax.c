#include "frontend/parse/syntax.h"

#include "frontend/lower/types.h"
#include "frontend/parse/tokens.h"

#include <ctype.h>

/* Deeper trees are cut off, which bounds the stack for everything that walks one. */
enum { DEPTH_LIMIT = 1000 };

typedef struct {
    Arena *arena;
    Node *root, *parent;
    unsigned depth;
} Builder;

static Node *node_new(Arena *arena, CXCursor cursor, Node *parent)
{
    Node *node = ARENA_NEW(arena, Node);
    node->cursor = cursor;
    node->kind = clang_getCursorKind(cursor);
    node->parent = parent;
    return node;
}

static enum CXChildVisitResult add_child(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    const Builder *builder = data;
    Node *node = node_new(builder->arena, cursor, builder->parent);
    if (builder->parent->children.count)
        VEC_LAST(builder->parent->children)->sibling = node;
    VEC_PUSH(builder->arena, builder->parent->children, node);
    if (builder->depth == DEPTH_LIMIT)
        builder->root->is_too_deep = true;
    else
        clang_visitChildren(cursor, add_child, &(Builder){builder->arena, builder->root, node, builder->depth + 1});
    return CXChildVisit_Continue;
}

Node *tree_of(Parser *parser, CXCursor cursor)
{
    const void *key = clang_isDeclaration(cursor.kind) ? cursor.data[0] : cursor.data[1];
    Node **slot = (Node **)table_pointer_slot(parser->scratch, &parser->trees, key);
    if (!*slot) {
        *slot = node_new(parser->scratch, cursor, NULL);
        clang_visitChildren(cursor, add_child, &(Builder){parser->scratch, *slot, *slot, 0});
    }
    return *slot;
}

Node *node_after(const Node *root, const Node *node)
{
    for (; node != root; node = node->parent)
        if (node->sibling)
            return node->sibling;
    return NULL;
}

Node *node_next(const Node *root, const Node *node)
{
    return node->children.count ? node->children.items[0] : node_after(root, node);
}

Node *node_child(const Node *node, size_t index)
{
    return node && index < node->children.count ? node->children.items[index] : NULL;
}

Node *node_last_child(const Node *node)
{
    return node && node->children.count ? VEC_LAST(node->children) : NULL;
}

Node *node_child_of_kind(const Node *node, enum CXCursorKind kind)
{
    VEC_FOR (child, node->children)
        if (child->kind == kind)
            return child;
    return NULL;
}

bool node_is_wrapper(const Node *node)
{
    if (node->children.count != 1 || !clang_isExpression(node->children.items[0]->kind))
        return false;
    if (node->kind != CXCursor_UnexposedExpr)
        return node->kind == CXCursor_ParenExpr;
    const CXCursor child = node->children.items[0]->cursor;
    const CXSourceRange outer = clang_getCursorExtent(node->cursor), inner = clang_getCursorExtent(child);
    const CXType type = clang_getCanonicalType(clang_getCursorType(child));
    /* A vector's `.x` ends with text of its own. Others, such as noexcept(x) and va_arg, start with some. */
    if ((type.kind == CXType_Pointer ? clang_getPointeeType(type) : type).kind == CXType_ExtVector)
        return clang_equalRanges(outer, inner);
    return clang_equalLocations(clang_getRangeStart(outer), clang_getRangeStart(inner));
}

bool node_is_cast(const Node *node)
{
    return node->kind == CXCursor_CStyleCastExpr || node->kind == CXCursor_CXXStaticCastExpr ||
           node->kind == CXCursor_CXXConstCastExpr || node->kind == CXCursor_CXXReinterpretCastExpr ||
           node->kind == CXCursor_CXXFunctionalCastExpr;
}

Node *node_unwrapped(Node *node)
{
    while (node && node_is_wrapper(node))
        node = node->children.items[0];
    return node;
}

Node *node_uncopied(Parser *parser, Node *node)
{
    for (;;) {
        node = node_unwrapped(node);
        if (node->kind != CXCursor_CallExpr || node->children.count != 1 ||
            clang_Cursor_getNumArguments(node->cursor) != 1)
            return node;
        const Type *type = node_type(parser, node);
        Node *source = node->children.items[0];
        if (!type->copies_bitwise || node_type(parser, source) != type)
            return node;
        node = source;
    }
}

Node *node_initializer(const Node *declaration)
{
    const CXCursor initializer = clang_Cursor_getVarDeclInitializer(declaration->cursor);
    Node *last = node_last_child(declaration);
    return !clang_Cursor_isNull(initializer) && last && clang_isExpression(last->kind) ? last : NULL;
}

CXCursor node_referenced(const Node *node)
{
    return clang_getCursorReferenced(node->cursor);
}

const char *node_name(Parser *parser, const Node *node)
{
    return cursor_name(parser, node->cursor);
}

bool node_evaluate(const Node *node, int64_t *value)
{
    if (clang_getCursorType(node->cursor).kind == CXType_Dependent)
        return false;
    /* clang folds `(effect(), 1)` to 1. */
    for (const Node *at = node; at; at = at->kind == CXCursor_UnaryExpr ? node_after(node, at) : node_next(node, at))
        if (at->kind == CXCursor_StmtExpr || (at->kind == CXCursor_BinaryOperator &&
                                              clang_getCursorBinaryOperatorKind(at->cursor) == CXBinaryOperator_Comma))
            return false;
    CXEvalResult result = clang_Cursor_Evaluate(node->cursor);
    if (!result)
        return false;
    const bool is_integer = clang_EvalResult_getKind(result) == CXEval_Int;
    if (is_integer)
        *value = clang_EvalResult_isUnsignedInt(result) ? (int64_t)clang_EvalResult_getAsUnsigned(result)
                                                        : clang_EvalResult_getAsLongLong(result);
    clang_EvalResult_dispose(result);
    return is_integer;
}

bool node_has_own_effect(const Node *node)
{
    switch (node->kind) {
    case CXCursor_BinaryOperator:
        return clang_getCursorBinaryOperatorKind(node->cursor) == CXBinaryOperator_Assign;
    case CXCursor_UnaryOperator:
        return clang_getCursorUnaryOperatorKind(node->cursor) <= CXUnaryOperator_PreDec;
    case CXCursor_CallExpr:
    case CXCursor_CompoundAssignOperator:
    case CXCursor_StmtExpr:
    case CXCursor_LambdaExpr:
    case CXCursor_CXXNewExpr:
    case CXCursor_CXXDeleteExpr:
    case CXCursor_CXXThrowExpr:
        return true;
    default:
        return clang_isVolatileQualifiedType(clang_getCanonicalType(clang_getCursorType(node->cursor)));
    }
}

bool node_is_pure(const Node *node)
{
    for (const Node *at = node; at; at = node_next(node, at))
        if (node_has_own_effect(at))
            return false;
    return true;
}

bool node_is_launch(Parser *parser, const Node *node)
{
    const Node *configuration = node->kind == CXCursor_CallExpr ? node_child(node, 1) : NULL;
    return configuration && configuration->kind == CXCursor_CallExpr &&
           word_in(node_name(parser, configuration),
                   "__cudaPushCallConfiguration cudaConfigureCall __hipPushCallConfiguration");
}

/* An overloaded operator's children are its first operand, the function, and the other operands. */
static bool is_operator_call(const Call *call, size_t count)
{
    if (!string_starts_with(call->name, "operator") || isalnum((unsigned char)call->name[8]) ||
        call->node->children.count != count + 1 || count == 0)
        return false;
    const Node *second = node_unwrapped(call->node->children.items[1]);
    return second->kind == CXCursor_DeclRefExpr && clang_equalCursors(node_referenced(second), call->function);
}

CXCursor function_argument(Parser *parser, const Node *use, const char **name)
{
    for (const Node *at = *node_name(parser, use) ? NULL : use; at; at = node_next(use, at))
        if (at->kind == CXCursor_DeclRefExpr && node_referenced(at).kind == CXCursor_FunctionDecl) {
            *name = node_name(parser, at);
            return node_referenced(at);
        }
    return clang_getNullCursor();
}

Call call_of(Parser *parser, Node *node)
{
    Call call = {.node = node, .function = node_referenced(node), .name = node_name(parser, node)};
    const int declared = clang_Cursor_getNumArguments(node->cursor);
    const size_t count = declared < 0 || (size_t)declared > node->children.count ? 0 : (size_t)declared;
    size_t first = node->children.count - count;
    call.is_method = (call.function.kind == CXCursor_CXXMethod && !clang_CXXMethod_isStatic(call.function)) ||
                     call.function.kind == CXCursor_ConversionFunction || call.function.kind == CXCursor_Destructor;
    if (is_operator_call(&call, count)) {
        call.callee = node_unwrapped(node->children.items[1]);
        if (call.function.kind == CXCursor_CXXMethod)
            call.object = node->children.items[0];
        else
            VEC_PUSH(parser->scratch, call.arguments, node->children.items[0]);
        first = 2;
    } else if (call.function.kind != CXCursor_Constructor && first > 0) {
        call.callee = node_unwrapped(node->children.items[0]);
        Node *base = call.callee->kind == CXCursor_MemberRefExpr ? node_child(call.callee, 0) : NULL;
        for (; base && !call.object; base = base->sibling)
            call.object = clang_isExpression(base->kind) ? base : NULL;
        if (call.callee->kind != CXCursor_DeclRefExpr && call.callee->kind != CXCursor_MemberRefExpr)
            call.function = clang_getNullCursor();
    }
    if (call.callee && call.callee->kind == CXCursor_DeclRefExpr && !cursor_is_function(call.function))
        call.function = function_argument(parser, call.callee, &call.name);
    if (!cursor_is_function(call.function)) {
        call.function = clang_getNullCursor();
        call.object = NULL;
        call.is_method = false;
    }
    for (size_t i = first; i < node->children.count; i++)
        VEC_PUSH(parser->scratch, call.arguments, node->children.items[i]);
    return call;
}

/* libclang has no ordering or public key for cursors; a declaration's first datum is what it hashes and compares. */
const void *declaration_key(CXCursor cursor)
{
    return clang_getCanonicalCursor(cursor).data[0];
}

const char *cursor_name(Parser *parser, CXCursor cursor)
{
    return take_string(parser->scratch, clang_getCursorSpelling(cursor));
}

File *cursor_file(Parser *parser, CXCursor cursor)
{
    unsigned offset;
    return location_expansion(parser, clang_getCursorLocation(cursor), &offset);
}

bool cursor_is_users(Parser *parser, CXCursor cursor)
{
    const File *file = cursor_file(parser, cursor);
    return file && file->is_editable;
}

bool cursor_is_function(CXCursor cursor)
{
    return cursor.kind == CXCursor_FunctionDecl || cursor.kind == CXCursor_CXXMethod ||
           cursor.kind == CXCursor_Constructor || cursor.kind == CXCursor_Destructor ||
           cursor.kind == CXCursor_ConversionFunction;
}

bool cursor_is_variable_instance(CXCursor cursor)
{
    return cursor.kind == CXCursor_UnexposedDecl && clang_Cursor_hasVarDeclGlobalStorage(cursor) == 1;
}

bool cursor_is_record(CXCursor cursor)
{
    return cursor.kind == CXCursor_StructDecl || cursor.kind == CXCursor_ClassDecl || cursor.kind == CXCursor_UnionDecl;
}

static enum CXChildVisitResult stop_at_kind(CXCursor cursor, CXCursor parent, CXClientData kind)
{
    (void)parent;
    return cursor.kind == *(enum CXCursorKind *)kind ? CXChildVisit_Break : CXChildVisit_Continue;
}

bool cursor_has_attribute(CXCursor cursor, enum CXCursorKind attribute)
{
    /* A template lists the attributes of its function, but has none of its own. */
    return (cursor.kind == CXCursor_FunctionTemplate || clang_Cursor_hasAttrs(cursor)) &&
           clang_visitChildren(cursor, stop_at_kind, &attribute);
}

bool cursor_in_namespace(Parser *parser, CXCursor cursor, const char *names)
{
    for (; clang_isDeclaration(cursor.kind); cursor = clang_getCursorSemanticParent(cursor))
        if (cursor.kind == CXCursor_Namespace && word_in(cursor_name(parser, cursor), names))
            return true;
    return false;
}
