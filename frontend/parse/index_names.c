#include "frontend/parse/index_names.h"

#include "core/support/string_set.h"
#include "frontend/lower/types.h"
#include "frontend/parse/functions.h"
#include "frontend/parse/references.h"
#include "frontend/parse/repairs.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"

#include <ctype.h>
#include <string.h>

/* A longer context is no likelier to tell two uses apart, and would make long expressions quadratic. */
enum { MOST_CONTEXTS = 12, LONGEST_CONTEXT = 400 };

typedef struct {
    Parser *parser;
    NameIndex *index;
    Table by_declaration, by_place; /* to an Entity */
    Table types;                    /* a CXType, or its text, to the text */
    Table roots, uses;              /* those that have been seen */
} Indexer;

/* ---- Places ---- */

static Span place_of(const Indexer *x, CXSourceLocation location)
{
    CXFile handle;
    unsigned offset;
    clang_getFileLocation(location, &handle, NULL, NULL, &offset);
    File *file = file_of(x->parser, handle);
    return file && file->is_editable ? file_span(x->parser, file, offset, offset, false) : (Span){0};
}

static Span span_of_range(const Indexer *x, CXSourceRange range)
{
    Span span = place_of(x, clang_getRangeStart(range));
    const Span end = place_of(x, clang_getRangeEnd(range));
    span.end = end.begin;
    return span.file == end.file && span.begin < span.end ? span : (Span){0};
}

static bool is_from_macro(CXSourceLocation location)
{
    CXFile spelled_in, expanded_in;
    unsigned spelled, expanded;
    clang_getSpellingLocation(location, &spelled_in, NULL, NULL, &spelled);
    clang_getExpansionLocation(location, &expanded_in, NULL, NULL, &expanded);
    return spelled_in != expanded_in || spelled != expanded;
}

/* ---- Entities ---- */

static bool is_function_or_template(CXCursor cursor)
{
    return cursor_is_function(cursor) || cursor.kind == CXCursor_FunctionTemplate;
}

static bool is_variable(CXCursor cursor)
{
    return cursor.kind == CXCursor_VarDecl || cursor.kind == CXCursor_ParmDecl || cursor_is_variable_instance(cursor);
}

static bool is_alias(CXCursor cursor)
{
    return cursor.kind == CXCursor_TypedefDecl || cursor.kind == CXCursor_TypeAliasDecl;
}

/* clang declares one wherever it is first used, with no text but its name. */
static bool is_builtin(CXCursor cursor)
{
    return cursor.kind == CXCursor_FunctionDecl &&
           clang_equalLocations(clang_getCursorLocation(cursor), clang_getRangeStart(clang_getCursorExtent(cursor)));
}

static Entity *entity_of(Indexer *x, CXCursor declaration);

static void describe_entity(Indexer *x, Entity *entity, CXCursor declaration)
{
    CXCursor outermost = clang_getNullCursor();
    const bool is_extern = clang_Cursor_hasVarDeclExternalStorage(declaration) == 1;
    const CXCursor parent = (is_extern ? clang_getCursorLexicalParent : clang_getCursorSemanticParent)(declaration);
    for (CXCursor at = parent; clang_isDeclaration(at.kind); at = clang_getCursorSemanticParent(at))
        outermost = is_function_or_template(at) ? at : outermost;
    entity->function = clang_Cursor_isNull(outermost) ? NULL : entity_of(x, outermost);
    entity->kind = is_function_or_template(declaration)            ? ENTITY_FUNCTION
                   : is_variable(declaration)                      ? ENTITY_VARIABLE
                   : declaration.kind == CXCursor_FieldDecl        ? ENTITY_FIELD
                   : declaration.kind == CXCursor_EnumConstantDecl ? ENTITY_CONSTANT
                                                                   : ENTITY_OTHER;
    if (!entity->name_span.file)
        return;
    const bool is_free = !cursor_is_record(parent) && parent.kind != CXCursor_ClassTemplate;
    entity->is_shared = is_variable(declaration) && declares_shared_memory(x->parser, tree_of(x->parser, declaration));
    entity->may_hide_field = entity->kind == ENTITY_FIELD && cursor_is_record(parent) &&
                             record_bases(x->parser, type_of(x->parser, clang_getCursorType(parent))).count;
    const bool is_in_prototype = declaration.kind == CXCursor_ParmDecl && !clang_isCursorDefinition(parent);
    const bool is_internal = entity->function || clang_getCursorLinkage(declaration) != CXLinkage_External;
    entity->warns_if_unused = is_internal && !is_in_prototype &&
                              (is_free ? is_variable(declaration) || entity->kind == ENTITY_FUNCTION ||
                                             (entity->function && is_alias(declaration))
                                       : declaration.kind == CXCursor_CXXMethod);
    if (entity->kind != ENTITY_FUNCTION)
        return;
    entity->span = span_of_range(x, clang_getCursorExtent(declaration));
    entity->is_device_code = cursor_has_attribute(declaration, CXCursor_CUDAGlobalAttr) ||
                             cursor_has_attribute(declaration, CXCursor_CUDADeviceAttr);
}

static Entity *entity_of(Indexer *x, CXCursor declaration)
{
    Parser *parser = x->parser;
    Entity **known = (Entity **)table_pointer_slot(parser->scratch, &x->by_declaration, declaration.data[0]);
    if (*known)
        return *known;
    /* A use refers to the latest declaration before it, and an edit may add a prototype. The extern arrays of
     * different kernels redeclare one another too, but each is its own kernel's name. */
    const CXCursor definition = clang_getCursorDefinition(declaration);
    if (is_function_or_template(definition))
        declaration = function_pattern(definition);
    else if (!clang_Cursor_isNull(definition))
        declaration = definition;
    else if (!is_variable(declaration))
        declaration = clang_getCanonicalCursor(declaration);
    const CXSourceLocation location =
        is_builtin(declaration) ? clang_getNullLocation() : clang_getCursorLocation(declaration);
    CXFile handle;
    unsigned offset;
    clang_getFileLocation(location, &handle, NULL, NULL, &offset);
    const File *file = file_of(parser, handle);
    const char *name = cursor_name(parser, declaration);
    const char *place = string_format(parser->scratch, "%s:%u", file ? file->path : "", offset);
    Entity **slot =
        (Entity **)table_name_slot(parser->scratch, &x->by_place, string_format(parser->scratch, "%s %s", place, name));
    if (*slot)
        return *known = *slot;
    Entity *entity = *known = *slot = ARENA_NEW(parser->arena, Entity);
    *entity = (Entity){.id = (unsigned)x->index->entities.count,
                       .name = string_copy(parser->arena, name),
                       .name_span = place_of(x, location)};
    VEC_PUSH(parser->arena, x->index->entities, entity);
    if (entity->name_span.file && !is_from_macro(location)) {
        entity->name_span.end += (unsigned)strlen(name);
        entity->name_span.exact = !strncmp(entity->name_span.file->bytes + offset, name, strlen(name));
    } else if (!entity->name_span.file && !(file && file->is_runtime)) {
        entity->header = string_copy(parser->arena, place);
    }
    describe_entity(x, entity, declaration);
    return entity;
}

/* ---- Types ---- */

/* clang names a lambda or an unnamed type by its line and column, which an edit moves. */
static void add_without_places(Text *text, const char *spelling)
{
    for (const char *at = spelling; *at; at++) {
        text_add_bytes(text, at, 1);
        while (text->bytes[text->length - 1] == ':' && isdigit((unsigned char)at[1]))
            at++;
    }
}

static const char *describe_type(Indexer *x, CXType type)
{
    Text text = {.arena = x->parser->scratch};
    text_add(&text, is_reference_type(type) ? "& " : "");
    type = clang_getNonReferenceType(type);
    bool is_const = false;
    for (;;) {
        const bool is_pointer = type.kind == CXType_Pointer;
        const CXType inner = is_pointer ? clang_getPointeeType(type) : clang_getArrayElementType(type);
        if (inner.kind == CXType_Invalid)
            break;
        /* The qualifiers of an array are its elements'. */
        is_const = is_pointer ? clang_isConstQualifiedType(inner) : is_const || clang_isConstQualifiedType(type);
        text_add(&text, "* ");
        type = inner;
    }
    text_add(&text, is_const ? "const " : "");
    add_without_places(&text, take_string(x->parser->scratch, clang_getTypeSpelling(clang_getUnqualifiedType(type))));
    if (strstr(text_string(&text), "copylift::"))
        return "";
    const char **slot = (const char **)table_name_slot(x->parser->scratch, &x->types, text_string(&text));
    return *slot = *slot ? *slot : string_copy(x->parser->arena, text_string(&text));
}

static const char *type_text(Indexer *x, CXCursor cursor)
{
    const CXType type = clang_getCanonicalType(clang_getCursorType(cursor));
    const char **slot = (const char **)table_pointer_slot(x->parser->scratch, &x->types, type.data[0]);
    *slot = *slot || type.kind == CXType_Invalid ? *slot : describe_type(x, type);
    return *slot && **slot ? *slot : NULL;
}

/* ---- Uses ---- */

static uint64_t value_of(CXCursor cursor)
{
    CXEvalResult result = clang_Cursor_Evaluate(cursor);
    if (!result)
        return 0;
    uint64_t value = 0;
    if (clang_EvalResult_getKind(result) == CXEval_Int) {
        value = (uint64_t)clang_EvalResult_getAsLongLong(result);
    } else if (clang_EvalResult_getKind(result) == CXEval_Float) {
        const double number = clang_EvalResult_getAsDouble(result);
        memcpy(&value, &number, sizeof value);
    }
    clang_EvalResult_dispose(result);
    return value;
}

/* __LINE__ and __func__ may change in a message: a call or a list that also holds a string. */
static bool is_in_message(const Node *node)
{
    for (const Node *outer = node->parent; outer && clang_isExpression(outer->kind); outer = outer->parent) {
        if (outer->kind != CXCursor_CallExpr && outer->kind != CXCursor_InitListExpr)
            continue;
        VEC_FOR (argument, outer->children) {
            const Node *inner = argument;
            while (inner->children.count == 1)
                inner = inner->children.items[0];
            if (inner->kind == CXCursor_StringLiteral)
                return true;
        }
    }
    return false;
}

static bool is_assignment(Parser *parser, const Node *node)
{
    if (node->kind == CXCursor_BinaryOperator)
        return clang_getCursorBinaryOperatorKind(node->cursor) == CXBinaryOperator_Assign;
    if (node->kind == CXCursor_UnaryOperator)
        return clang_getCursorUnaryOperatorKind(node->cursor) <= CXUnaryOperator_PreDec;
    return node->kind == CXCursor_CompoundAssignOperator ||
           (node->kind == CXCursor_CallExpr && string_equal(node_name(parser, node), "operator="));
}

/* The variable that `v`, `v.x` or `v[i]` is a part of. NULL if it is reached through a pointer. */
static const Node *variable_holding(const Node *node)
{
    for (; node && node->kind != CXCursor_DeclRefExpr; node = node_child(node, 0)) {
        const Node *base = node_unwrapped(node_child(node, 0));
        const bool is_part = node->kind == CXCursor_MemberRefExpr || node->kind == CXCursor_ArraySubscriptExpr;
        if (!base || !(is_part || node_is_wrapper(node)) ||
            (is_part && clang_getCanonicalType(clang_getCursorType(base->cursor)).kind == CXType_Pointer))
            return NULL;
    }
    return node;
}

/* The expression or declarator that holds the node, and that a statement holds in turn. */
static const Node *full_expression(const Node *node)
{
    for (int depth = 0; depth < MOST_CONTEXTS && node->parent && !is_variable(node->cursor) &&
                        (clang_isExpression(node->parent->kind) || is_variable(node->parent->cursor));
         depth++)
        node = node->parent;
    return node;
}

static const Node *assigned_by(Parser *parser, const Node *full)
{
    full = node_unwrapped((Node *)full);
    return is_variable(full->cursor)     ? full
           : is_assignment(parser, full) ? variable_holding(node_child(full, 0))
                                         : NULL;
}

static Spans contexts_of(const Indexer *x, const Node *node, Span place, bool includes_itself)
{
    Spans contexts = {0};
    for (const Node *at = node, *full = full_expression(node); at != full->parent; at = at->parent) {
        const Span span = span_of_range(x, clang_getCursorExtent(at->cursor));
        const bool is_itself = !includes_itself && (at == node || (node_is_wrapper(at) && !contexts.count));
        if (!is_itself && span_contains(span, place) && span.end - span.begin <= LONGEST_CONTEXT &&
            !(contexts.count && span_same(span, VEC_LAST(contexts))))
            VEC_PUSH(x->parser->arena, contexts, span);
    }
    return contexts;
}

/* clang puts the operator of `f(i)` or `v[i]` at its bracket, but elsewhere in an instantiation, and a rewrite may make
 * a function a template. So such a use counts as the call's last byte. */
static Span place_of_use(const Indexer *x, const Node *node, const char *name)
{
    const Node *call = node->parent;
    while (call && node_is_wrapper(call))
        call = call->parent;
    const bool has_brackets = string_equal(name, "operator()") || string_equal(name, "operator[]");
    const Span whole = has_brackets && call ? span_of_range(x, clang_getCursorExtent(call->cursor)) : (Span){0};
    return whole.file ? (Span){whole.file, whole.end - 1, whole.end - 1, false}
                      : place_of(x, clang_getCursorLocation(node->cursor));
}

static void add_use(Indexer *x, const Node *node, NameUse use)
{
    use.place = place_of_use(x, node, use.name);
    if (!use.place.file)
        return;
    const uint64_t key[] = {(uintptr_t)use.place.file, use.place.begin,     use.role, (uintptr_t)use.name,
                            (uintptr_t)use.entity,     (uintptr_t)use.type, use.value};
    void **seen = table_slot(x->parser->scratch, &x->uses, key, sizeof key);
    if (*seen)
        return;
    *seen = x;
    const Node *assigned = assigned_by(x->parser, full_expression(node));
    use.assigns = assigned ? entity_of(x, node_referenced(assigned)) : NULL;
    use.contexts = contexts_of(x, node, use.place, use.role != USE_NAME);
    VEC_PUSH(x->parser->arena, x->index->uses, use);
}

static bool is_name(const Node *node)
{
    return node->kind == CXCursor_DeclRefExpr || node->kind == CXCursor_MemberRefExpr ||
           node->kind == CXCursor_TypeRef || node->kind == CXCursor_TemplateRef || node->kind == CXCursor_VariableRef;
}

/* nvcc refuses that before C++20, and clang does not. */
static bool captures_structured_binding(const Indexer *x, const Node *use, CXCursor declaration, const Entity *entity)
{
    if (declaration.kind != CXCursor_UnexposedDecl || !entity->function)
        return false;
    VEC_FOR (argument, x->parser->request->arguments)
        if (string_starts_with(argument, "-std=") && strstr(argument, "++2"))
            return false;
    while (use && use->kind != CXCursor_LambdaExpr)
        use = use->parent;
    return use && !span_contains(span_of_range(x, clang_getCursorExtent(use->cursor)), entity->name_span);
}

static void note_name(Indexer *x, const Node *node, const Entity *function, bool is_compared)
{
    const CXCursor declaration = node_referenced(node);
    if (!clang_isDeclaration(declaration.kind))
        return;
    Entity *entity = entity_of(x, declaration);
    if (!entity->is_read)
        entity->is_read = is_reference_type(clang_getCursorType(declaration)) ||
                          assigned_by(x->parser, full_expression(node)) != node;
    /* A template parameter's use has no name once its argument is in place. */
    if (!is_compared || (node->kind == CXCursor_DeclRefExpr && !*node_name(x->parser, node)))
        return;
    const bool is_constant = entity->kind == ENTITY_CONSTANT || (entity->kind == ENTITY_VARIABLE && !entity->function &&
                                                                 node->kind == CXCursor_DeclRefExpr);
    add_use(x, node,
            (NameUse){USE_NAME, entity->name, .entity = entity, .function = function,
                      .type = entity->kind == ENTITY_FUNCTION ? NULL : type_text(x, node->cursor),
                      .value = is_constant ? value_of(node->cursor)
                                           : captures_structured_binding(x, node, declaration, entity)});
}

static void note_declaration(Indexer *x, const Node *node, const Entity *function, bool is_compared)
{
    Entity *entity = entity_of(x, node->cursor);
    const Node *statement = node->parent;
    if (statement && statement->kind == CXCursor_DeclStmt && statement->parent)
        entity->scope = span_of_range(x, clang_getCursorExtent(statement->parent->cursor));
    if (statement && statement->kind == CXCursor_DeclStmt && statement->children.count == 1 &&
        !is_from_macro(clang_getCursorLocation(statement->cursor)))
        entity->span = span_of_range(x, clang_getCursorExtent(statement->cursor));
    if (is_compared && node->kind == CXCursor_VarDecl)
        add_use(x, node,
                (NameUse){USE_DECLARATION, entity->name, .entity = entity, .type = type_text(x, node->cursor),
                          .function = function});
}

/* No file spells its digits, and they give its line, or the last line of the macro call that holds it. */
static bool is_line_number(const Node *literal)
{
    enum { MOST_LINES_OF_CALL = 16 };
    const CXSourceLocation location = clang_getCursorLocation(literal->cursor);
    CXFile spelled_in;
    unsigned line;
    clang_getSpellingLocation(location, &spelled_in, NULL, NULL, NULL);
    if (spelled_in)
        return false;
    clang_getPresumedLocation(location, NULL, &line, NULL);
    return value_of(literal->cursor) - line < MOST_LINES_OF_CALL;
}

static void note_constant(Indexer *x, const Node *node, const Entity *function)
{
    const bool is_string = node->kind == CXCursor_StringLiteral;
    const bool is_number = node->kind == CXCursor_IntegerLiteral || node->kind == CXCursor_FloatingLiteral;
    if (node->kind != CXCursor_UnaryExpr && !is_string &&
        !(is_number && is_from_macro(clang_getCursorLocation(node->cursor))))
        return;
    if (!is_in_message(node))
        add_use(x, node,
                (NameUse){USE_CONSTANT, "a constant", .function = function,
                          .is_line_number = node->kind == CXCursor_IntegerLiteral && is_line_number(node),
                          .value = is_string ? hash_string(0, node_name(x->parser, node)) : value_of(node->cursor)});
}

static bool is_template(const Node *node)
{
    return node->kind == CXCursor_FunctionTemplate || node->kind == CXCursor_ClassTemplate ||
           node->kind == CXCursor_ClassTemplatePartialSpecialization;
}

/* A template's own text and host code only show what is read. A rewrite changes host code on purpose. */
static void walk(Indexer *x, const Node *node, const Entity *function, bool is_compared)
{
    if (!function && is_function_or_template(node->cursor)) {
        function = entity_of(x, node->cursor);
        is_compared = is_compared && function->is_device_code;
    }
    is_compared = is_compared && !is_template(node);
    if (is_name(node))
        note_name(x, node, function, is_compared);
    else if (is_variable(node->cursor) || is_alias(node->cursor))
        note_declaration(x, node, function, is_compared);
    else if (is_compared)
        note_constant(x, node, function);
    VEC_FOR (child, node->children)
        walk(x, child, function, is_compared);
}

static enum CXChildVisitResult visit_declaration(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    Indexer *x = data;
    if (!clang_isDeclaration(cursor.kind) || !cursor_is_users(x->parser, cursor))
        return CXChildVisit_Continue;
    if (cursor.kind == CXCursor_Namespace || cursor.kind == CXCursor_LinkageSpec)
        return CXChildVisit_Recurse;
    void **seen = table_pointer_slot(x->parser->scratch, &x->roots, cursor.data[0]);
    if (!*seen)
        walk(x, tree_of(x->parser, cursor), NULL, !node_is_in_template(tree_of(x->parser, cursor)));
    *seen = x;
    return CXChildVisit_Continue;
}

const NameIndex *index_names(Parser *parser)
{
    Indexer x = {.parser = parser, .index = ARENA_NEW(parser->arena, NameIndex)};
    clang_visitChildren(clang_getTranslationUnitCursor(parser->clang), visit_declaration, &x);
    VEC_FOR (file, parser->editable) {
        CXSourceRangeList *ranges = clang_getSkippedRanges(parser->clang, file->handle);
        for (unsigned i = 0; i < ranges->count; i++)
            VEC_PUSH(parser->arena, x.index->skipped, span_of_range(&x, ranges->ranges[i]));
        clang_disposeSourceRangeList(ranges);
    }
    return x.index;
}
