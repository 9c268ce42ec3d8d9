#include "frontend/lower/constants.h"

#include "frontend/lower/build.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/macro_constants.h"
#include "frontend/lower/places.h"
#include "frontend/lower/template_constants.h"
#include "frontend/lower/types.h"
#include "frontend/lower/variables.h"
#include "frontend/parse/errors.h"
#include "frontend/parse/functions.h"
#include "frontend/parse/homonyms.h"
#include "frontend/parse/references.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"

enum { MOST_CONSTANTS = 63, MOST_DEPTH = 32 };

ConstantSet add_constant(Lowering *l, Constant constant)
{
    Kernel *kernel = l->kernel;
    size_t i = 0;
    for (; i < kernel->constants.count; i++) {
        const Constant *known = &kernel->constants.items[i];
        if (string_equal(known->name, constant.name) && known->scope == constant.scope &&
            known->type == constant.type && known->value == constant.value &&
            span_same(known->declared, constant.declared))
            break;
    }
    if (i == MOST_CONSTANTS)
        return CONSTANT_UNNAMED;
    constant.name = string_copy(l->arena, constant.name);
    if (i == kernel->constants.count)
        VEC_PUSH(l->arena, kernel->constants, constant);
    kernel->constants.items[i].decided_by |= constant.decided_by;
    return (ConstantSet)1 << i;
}

bool is_scoped_enumeration(CXType type)
{
    return clang_EnumDecl_isScoped(clang_getTypeDeclaration(clang_getCanonicalType(type)));
}

ConstantSet add_local_constant(Lowering *l, Node *declaration, Node *statement, int64_t value)
{
    const Node *block = statement ? statement->parent : NULL;
    const bool gives_value = clang_getCursorResultType(l->frame->definition).kind != CXType_Void;
    if (gives_value || !block || block->kind != CXCursor_CompoundStmt || !block->parent || block->parent->parent ||
        l->frame->function->is_lambda || !span_editable(node_span(l->parser, statement)) ||
        l->kernel->constants.count >= MOST_CONSTANTS / 2)
        return 0;
    return add_constant(l,
                        (Constant){cursor_name(l->parser, declaration->cursor), NULL, value,
                                   .declared = name_span(l->parser, declaration->cursor),
                                   .local_declaration = node_span(l->parser, statement),
                                   .is_enumeration = is_scoped_enumeration(clang_getCursorType(declaration->cursor))});
}

/* ---- Declarations ---- */

static bool is_in_function(CXCursor declaration)
{
    for (CXCursor at = declaration; clang_isDeclaration(at.kind); at = clang_getCursorSemanticParent(at))
        if (!clang_equalCursors(at, declaration) && (cursor_is_function(at) || at.kind == CXCursor_FunctionTemplate))
            return true;
    return false;
}

const char *qualified_name(Lowering *l, CXCursor declaration)
{
    const char *name = cursor_name(l->parser, declaration), *outermost = name;
    for (CXCursor at = declaration;;) {
        const enum CX_CXXAccessSpecifier access = clang_getCXXAccessSpecifier(at);
        if (access == CX_CXXPrivate || access == CX_CXXProtected ||
            !clang_Cursor_isNull(clang_getSpecializedCursorTemplate(at)) || cursor_is_variable_instance(at))
            return NULL;
        at = clang_getCursorSemanticParent(at);
        if (at.kind == CXCursor_TranslationUnit)
            return name_has_homonym(l->parser, outermost) ? string_format(l->parser->scratch, "::%s", name) : name;
        if (at.kind == CXCursor_LinkageSpec || (at.kind == CXCursor_EnumDecl && !clang_EnumDecl_isScoped(at)) ||
            (at.kind == CXCursor_Namespace && clang_Cursor_isAnonymous(at)))
            continue;
        if ((at.kind != CXCursor_Namespace && at.kind != CXCursor_EnumDecl && !cursor_is_record(at)) ||
            clang_Cursor_isAnonymous(at))
            return NULL;
        outermost = cursor_name(l->parser, at);
        name = string_format(l->parser->scratch, "%s::%s", outermost, name);
    }
}

const char *absolute_name(Lowering *l, CXCursor declaration)
{
    const char *name = qualified_name(l, declaration);
    return name ? string_format(l->arena, "%s%s", *name == ':' ? "" : "::", name) : NULL;
}

/* `#ifdef __CUDA_ARCH__` takes its first arm on every device. */
static bool parts_host_from_device(const File *file, const Conditional *conditional)
{
    const Arm *first = &conditional->arms.items[0];
    return first->is_active && token_is(token_at(&file->tokens, first->directive + 1), "ifdef") &&
           token_is(token_at(&file->tokens, first->directive + 2), "__CUDA_ARCH__");
}

static bool is_for_host_only(const File *file, size_t token)
{
    VEC_FOR (conditional, file->conditionals)
        if (parts_host_from_device(file, conditional) && conditional->arms.items[0].end <= token &&
            token < VEC_LAST(conditional->arms).end)
            return true;
    return false;
}

static bool is_inside_any(Lowering *l, const Conditional *conditional, Cursors declarations)
{
    VEC_FOR (declaration, declarations) {
        Node outline = {.cursor = declaration, .kind = declaration.kind};
        if (node_locate(l->parser, &outline)->begin < conditional->begin && conditional->end < outline.end)
            return true;
    }
    return false;
}

/* Those inside the `ignored` declarations do not count. */
static bool has_conditional(Lowering *l, Node *node, Cursors ignored)
{
    if (node_locate(l->parser, node)->file)
        VEC_FOR (conditional, node->file->conditionals)
            if (!conditional->is_harmless && node->begin < conditional->begin && conditional->begin < node->end &&
                !parts_host_from_device(node->file, conditional) && !is_inside_any(l, conditional, ignored))
                return true;
    return false;
}

static bool has_hidden_definition(Lowering *l, CXCursor declaration)
{
    const Spans *places = hidden_places(l->parser, cursor_name(l->parser, declaration));
    if (places)
        VEC_FOR (place, *places) {
            File *file = editable_file_of(l->parser, place.file);
            const size_t at = file_token_index(l->parser, file, place.begin);
            if (is_for_host_only(file, at))
                continue;
            if (token_in(token_at(&file->tokens, at - 1), "struct class union enum }") ||
                token_in(token_at(&file->tokens, at + 1), "= ; {"))
                return true;
        }
    return false;
}

/* All that the text of a declaration depends on. */
static ConstantSet constants_behind(Lowering *l, CXCursor declaration)
{
    Span where;
    if (!cursor_is_users(l->parser, declaration))
        return 0;
    if (declaration_has_errors(l->parser, declaration, &where) && l->frame->function &&
        !cursor_is_record(declaration) && declaration.kind != CXCursor_ClassTemplate)
        refuse(l, KERNEL_HAS_ERRORS, where, "clang reports an error in a declaration that it uses");
    const bool is_local = is_in_function(declaration);
    ConstantSet **slot =
        (ConstantSet **)table_pointer_slot(l->parser->scratch, &l->declaration_constants, declaration_key(declaration));
    if (*slot)
        return **slot;
    if (l->foreign_depth >= MOST_DEPTH || !enter(l, NULL))
        return CONSTANT_UNNAMED;
    *slot = ARENA_NEW(l->parser->scratch, ConstantSet);
    Node *tree = tree_of(l->parser, declaration);
    l->foreign_depth += !is_local;
    const ConstantSet constants = constants_in(l, tree);
    l->foreign_depth -= !is_local;
    leave(l);
    const bool is_configured = has_conditional(l, tree, (Cursors){0}) ||
                               (declaration.kind != CXCursor_FieldDecl && has_hidden_definition(l, declaration));
    return **slot = constants | (is_configured ? CONSTANT_UNNAMED : 0);
}

ConstantSet constants_of_layout(Lowering *l, const Type *type)
{
    while (type->element)
        type = type->element;
    if (!type_is_users_record(l->parser, type))
        return 0;
    ConstantSet **slot = (ConstantSet **)table_pointer_slot(l->parser->scratch, &l->declaration_constants, type);
    if (*slot)
        return **slot;
    *slot = ARENA_NEW(l->parser->scratch, ConstantSet);
    const CXCursor declaration = clang_getTypeDeclaration(type_in_clang(type));
    if (string_starts_with(type->spelling, "(lambda"))
        return 0;
    if (clang_isInvalidDeclaration(declaration) && l->frame->function)
        refuse(l, KERNEL_HAS_ERRORS, name_span(l->parser, declaration),
               "clang reports an error in a type that it uses");
    Node outline = {.cursor = declaration, .kind = declaration.kind};
    ConstantSet constants =
        has_hidden_definition(l, declaration) || has_conditional(l, &outline, record_methods(l->parser, type))
            ? CONSTANT_UNNAMED
            : 0;
    const Cursors parts[] = {record_fields(l->parser, type), record_bases(l->parser, type)};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        VEC_FOR (part, parts[i])
            constants |= (i == 0 ? constants_behind(l, part) : 0) |
                         constants_of_layout(l, type_of(l->parser, clang_getCursorType(part)));
    return **slot = constants;
}

static ConstantSet constants_of_type_name(Lowering *l, Node *node)
{
    const CXCursor declaration = node_referenced(node);
    const Type *type = node_type(l->parser, node);
    const ConstantSet constants = named_type_macro(l, node) | constants_of_layout(l, type);
    if ((declaration.kind != CXCursor_TypedefDecl && declaration.kind != CXCursor_TypeAliasDecl) ||
        !cursor_is_users(l->parser, declaration))
        return constants;
    Span where;
    if (declaration_has_errors(l->parser, declaration, &where) && l->frame->function)
        refuse(l, KERNEL_HAS_ERRORS, where, "clang reports an error in a type that it uses");
    const char *name = qualified_name(l, declaration);
    const Node *first = node_child(tree_of(l->parser, declaration), 0);
    /* `typedef struct { ... } Point` only names its record. */
    if (!name || (first && cursor_is_record(first->cursor)) || type->kind == TYPE_OTHER)
        return constants | (first && cursor_is_record(first->cursor) && !has_hidden_definition(l, declaration)
                                ? 0
                                : constants_behind(l, declaration));
    /* A gate tests a class by its size alone, which does not tell one instantiation from another. */
    const bool is_instance = type_is_users_record(l->parser, type) &&
                             clang_Type_getNumTemplateArguments(clang_getCanonicalType(type_in_clang(type))) > 0;
    return constants | (is_instance ? constants_behind(l, declaration) : 0) |
           add_constant(l, (Constant){name, type, .declared = name_span(l->parser, declaration)});
}

/* A template's default arguments, and what an alias template stands for. Its fields count through the layout. */
static ConstantSet constants_of_template_name(Lowering *l, Node *node)
{
    const CXCursor declaration = node_referenced(node);
    if (declaration.kind != CXCursor_ClassTemplate)
        return constants_behind(l, declaration);
    if (!cursor_is_users(l->parser, declaration) || l->foreign_depth >= MOST_DEPTH)
        return 0;
    ConstantSet constants = 0;
    l->foreign_depth++;
    VEC_FOR (child, tree_of(l->parser, declaration)->children)
        if (child->kind == CXCursor_TemplateTypeParameter || child->kind == CXCursor_NonTypeTemplateParameter)
            constants |= constants_in(l, child);
    l->foreign_depth--;
    return constants;
}

/* Whether the name is that of a function called in a constant expression. */
static bool is_evaluated_call(const Node *name)
{
    const Node *call = name->parent;
    while (call && node_is_wrapper(call))
        call = call->parent;
    return call && call->kind == CXCursor_CallExpr && node_evaluate(call, &(int64_t){0});
}

static ConstantSet constants_of_name(Lowering *l, Node *node)
{
    const CXCursor declaration = node_referenced(node);
    if (cursor_is_variable_instance(declaration))
        return constants_behind(l, declaration);
    if (declaration.kind == CXCursor_VarDecl || declaration.kind == CXCursor_ParmDecl) {
        const NameBinding *binding = binding_of(l, declaration);
        if (binding)
            return place_type_constants(binding->place) | local_of(binding->variable)->value_constants;
    } else if (declaration.kind != CXCursor_EnumConstantDecl && !cursor_is_function(declaration)) {
        return 0;
    }
    if (!cursor_is_users(l->parser, declaration))
        return l->parser->unit->is_hip && string_equal(node_name(l->parser, node), "warpSize")
                   ? lower_wave_size(l)->constants
                   : 0;
    if (cursor_is_function(declaration)) {
        const CXCursor definition = clang_getCursorDefinition(declaration);
        return clang_Cursor_isNull(definition) || !is_evaluated_call(node) ? 0 : constants_behind(l, definition);
    }
    for (size_t i = 0; i < l->kernel->constants.count && declaration.kind == CXCursor_EnumConstantDecl; i++) {
        const Constant *local = &l->kernel->constants.items[i];
        if (local->local_declaration.file && span_same(local->declared, name_span(l->parser, declaration)))
            return (ConstantSet)1 << i;
    }
    const char *name = qualified_name(l, declaration);
    int64_t value;
    if (name && type_is_integral(node_type(l->parser, node)) && node_evaluate(node, &value))
        return add_constant(l, (Constant){name, NULL, value, .declared = name_span(l->parser, declaration),
                                          .is_enumeration = is_scoped_enumeration(clang_getCursorType(node->cursor))});
    return constants_behind(
        l, declaration.kind == CXCursor_EnumConstantDecl ? clang_getCursorSemanticParent(declaration) : declaration);
}

/* `__CUDA_ARCH__ >= 200` and its kin tell apart only devices that no toolkit still compiles for. */
static bool tests_for_retired_device(Lowering *l, Node *node)
{
    enum { OLDEST_DEVICE = 350 };
    if (node->kind != CXCursor_BinaryOperator || node->children.count != 2)
        return false;
    const enum CXBinaryOperatorKind op = clang_getCursorBinaryOperatorKind(node->cursor);
    Node *left = node_locate(l->parser, node->children.items[0]),
         *right = node_locate(l->parser, node->children.items[1]);
    int64_t version;
    return op >= CXBinaryOperator_LT && op <= CXBinaryOperator_NE && left->kind == CXCursor_IntegerLiteral &&
           left->first_use && string_equal(left->first_use->macros.items[0]->name, "__CUDA_ARCH__") &&
           right->kind == CXCursor_IntegerLiteral && !right->first_use && node_evaluate(right, &version) &&
           version < OLDEST_DEVICE;
}

static ConstantSet constants_in_nodes(Lowering *l, Node *root)
{
    ConstantSet constants = 0;
    for (Node *node = root; node;) {
        if (tests_for_retired_device(l, node)) {
            node = node_after(root, node);
            continue;
        }
        const Expr *macro = lower_macro_constant(l, node);
        const bool is_parameter = !macro && is_substituted(l, node);
        if (macro)
            constants |= macro->constants;
        else if (is_parameter)
            constants |= substituted_parameter(l, node);
        else if (node->kind == CXCursor_DeclRefExpr || node->kind == CXCursor_MemberRefExpr)
            constants |= constants_of_name(l, node);
        else if (node->kind == CXCursor_TypeRef)
            constants |= constants_of_type_name(l, node);
        else if (node->kind == CXCursor_TemplateRef)
            constants |= constants_of_template_name(l, node);
        else if (node->kind == CXCursor_IntegerLiteral || node->kind == CXCursor_UnaryExpr)
            constants |= enclosing_macros(l, node);
        node = macro || is_parameter ? node_after(root, node) : node_next(root, node);
    }
    return constants;
}

ConstantSet constants_in(Lowering *l, Node *node)
{
    node_locate(l->parser, node);
    return constants_in_nodes(l, node) | (node->file ? constants_in_text(l, node->file, node->begin, node->end) : 0);
}

ConstantSet constants_in_type(Lowering *l, Node *node)
{
    const bool is_cast = clang_isExpression(node->kind);
    Node *operand = is_cast ? node_last_child(node) : node_initializer(node);
    ConstantSet constants = constants_of_layout(l, node_type(l->parser, node));
    VEC_FOR (child, node->children)
        if (child != operand)
            constants |= constants_in_nodes(l, child);
    node_locate(l->parser, node);
    const unsigned name = is_cast ? node->begin : name_span(l->parser, node->cursor).begin;
    const bool stops_early = operand && node_locate(l->parser, operand)->file && operand->begin > name;
    const unsigned end = !stops_early                                               ? node->end
                         : operand->first_use == node->first_use && node->first_use ? node->end
                                                                                    : operand->begin;
    constants |= constants_in_text(l, node->file, node->begin, end);
    /* Later declarators share the specifiers of the first. */
    Node *first = node->parent && node->parent->kind == CXCursor_DeclStmt
                      ? node_child_of_kind(node->parent, CXCursor_VarDecl)
                      : NULL;
    if (first && first != node && node_locate(l->parser, node->parent)->file)
        constants |= constants_in_text(l, node->file, node->parent->begin, name_span(l->parser, first->cursor).end);
    return constants;
}

ConstantSet constants_of_result(Lowering *l, Node *function)
{
    if (!cursor_is_users(l->parser, function->cursor)) /* a library adds nothing to what its caller wrote */
        return l->frame->decided_by;
    const Function *text = l->frame->function;
    const unsigned begin = text->template_span.file ? text->template_span.end : text->span.begin;
    ConstantSet constants = CONSTANT_UNNAMED;
    if (span_editable(text->span) && text->name_span.exact)
        constants = constants_in_text(l, node_locate(l->parser, function)->file, begin, text->name_span.begin);
    else if (!text->is_lambda)
        return constants;
    VEC_FOR (child, function->children)
        if (child->kind == CXCursor_TypeRef)
            constants |= constants_in_nodes(l, child);
    return constants;
}

static const char *operand_text(Lowering *l, Node *node)
{
    const Span span = node_span(l->parser, node);
    if (span.exact)
        return span_text(l->arena, span);
    const Token *token = node_token(l->parser, node, 0);
    const bool is_one_token = node->kind == CXCursor_IntegerLiteral || is_substituted(l, node);
    return is_one_token && token->file && token->file->is_editable ? string_copy(l->arena, token->text) : NULL;
}

static Expr *lower_floating_constant(Lowering *l, Node *node, const Type *type)
{
    CXEvalResult result = clang_Cursor_Evaluate(node->cursor);
    if (!result)
        return NULL;
    clang_EvalResult_dispose(result);
    /* Another build may give it another value, so it is never known to be zero. */
    Expr *literal = expr_literal(l, type, false);
    literal->text = operand_text(l, node);
    return literal;
}

Expr *lower_constant(Lowering *l, Node *node)
{
    const Type *type = node_type(l->parser, node);
    int64_t value;
    if (type->kind == TYPE_FLOAT)
        return lower_floating_constant(l, node, type);
    if (!type_is_integral(type) || !node_evaluate(node, &value))
        return NULL;
    Expr *expr = expr_integer(l, type, value);
    const ConstantSet split = enclosing_macros(l, node);
    const bool is_literal = node->kind == CXCursor_IntegerLiteral || node->kind == CXCursor_CharacterLiteral ||
                            node->kind == CXCursor_CXXBoolLiteralExpr;
    expr->constants = split | (is_literal                ? 0
                               : is_substituted(l, node) ? substituted_parameter(l, node)
                                                         : constants_in(l, node));
    expr->text = split ? NULL : operand_text(l, node);
    return expr;
}
