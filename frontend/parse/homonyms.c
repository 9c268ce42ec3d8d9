#include "frontend/parse/homonyms.h"

#include "frontend/parse/syntax.h"

/* The table maps a name to its one declaration, or to this. */
static const char several = 0;
static const char free_address_operator[] = "unary operator&";

static bool is_local_variable(CXCursor cursor)
{
    const CXCursor parent = clang_getCursorSemanticParent(cursor);
    return cursor.kind == CXCursor_ParmDecl ||
           (cursor.kind == CXCursor_VarDecl &&
            (cursor_is_function(parent) || parent.kind == CXCursor_FunctionTemplate));
}

static size_t count_parameters(const Node *function)
{
    size_t count = 0;
    VEC_FOR (child, function->children)
        count += child->kind == CXCursor_ParmDecl;
    return count;
}

static void note_name(Parser *parser, const char *name, CXCursor declaration)
{
    void **slot = table_name_slot(parser->scratch, &parser->homonyms, name);
    const void *key = declaration_key(declaration);
    *slot = (void *)(*slot && *slot != key ? &several : key);
}

static void note_operands(Parser *parser, const Node *function)
{
    VEC_FOR (child, function->children) {
        if (child->kind != CXCursor_ParmDecl)
            continue;
        const CXType type = clang_getCanonicalType(clang_getNonReferenceType(clang_getCursorType(child->cursor)));
        const void *key = declaration_key(clang_getTypeDeclaration(type));
        *table_pointer_slot(parser->scratch, &parser->operand_types, key) = parser;
    }
}

static bool is_constant_number(const Node *node)
{
    CXType type = clang_getCanonicalType(clang_getCursorType(node->cursor));
    const bool is_constant = clang_isConstQualifiedType(type) || node_child_of_kind(node, CXCursor_CUDAConstantAttr);
    if (node->kind != CXCursor_VarDecl || !is_constant || clang_isVolatileQualifiedType(type))
        return node->kind == CXCursor_EnumConstantDecl;
    while (clang_getArrayElementType(type).kind != CXType_Invalid)
        type = clang_getArrayElementType(type);
    return type.kind >= CXType_Bool && type.kind <= CXType_LongDouble;
}

void homonyms_note(Parser *parser, CXCursor declaration)
{
    if (declaration.kind == CXCursor_Namespace) {
        note_name(parser, cursor_name(parser, declaration), declaration);
        return;
    }
    const Node *root = tree_of(parser, declaration);
    for (const Node *node = root; node; node = node_next(root, node)) {
        if (!clang_isDeclaration(node->kind) || node->kind == CXCursor_Constructor || is_local_variable(node->cursor))
            continue;
        const char *name = node_name(parser, node);
        const enum CXCursorKind kind =
            node->kind == CXCursor_FunctionTemplate ? clang_getTemplateCursorKind(node->cursor) : node->kind;
        if (kind == CXCursor_FunctionDecl && string_starts_with(name, "operator"))
            note_operands(parser, node);
        if (kind == CXCursor_VarDecl &&
            !clang_isConstQualifiedType(clang_getCanonicalType(clang_getCursorType(node->cursor))) &&
            (node_child_of_kind(node, CXCursor_CUDADeviceAttr) || node_child_of_kind(node, CXCursor_CUDASharedAttr)))
            *table_name_slot(parser->scratch, &parser->global_variables, name) = parser;
        if (is_constant_number(node))
            *table_name_slot(parser->scratch, &parser->global_constants, name) = parser;
        const bool takes_address =
            string_equal(name, "operator&") && count_parameters(node) == (kind == CXCursor_FunctionDecl);
        /* A class does not list its member templates, so one of those counts too. */
        const bool is_listed = node->kind == CXCursor_CXXMethod;
        note_name(parser, takes_address && !is_listed ? free_address_operator : name, node->cursor);
    }
}

bool name_is_declared_outside(const Parser *parser, const char *name)
{
    return table_find_name(&parser->homonyms, name);
}

bool name_has_homonym(const Parser *parser, const char *name)
{
    return table_find_name(&parser->homonyms, name) == &several;
}

bool names_global_variable(const Parser *parser, const char *name)
{
    return table_find_name(&parser->global_variables, name);
}

bool names_global_constant(const Parser *parser, const char *name)
{
    return table_find_name(&parser->global_constants, name) && !name_has_homonym(parser, name);
}

bool type_has_operators(const Parser *parser, CXCursor declaration)
{
    return table_find_pointer(&parser->operand_types, declaration_key(declaration));
}

bool unit_overloads_address(const Parser *parser)
{
    return table_find_name(&parser->homonyms, free_address_operator);
}
