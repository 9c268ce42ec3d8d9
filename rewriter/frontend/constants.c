/* Named constants: which macros, constants, template parameters and typedefs a value or a type depends on.
 *
 * A dependence too many only makes the output test one more constant. A constant that the kernel could not name
 * is CONSTANT_UNNAMED. */
#include "frontend/lower.h"

#include "support/string_set.h"

#include <limits.h>

enum { MOST_CONSTANTS = 63, MOST_DEPTH = 32 };

static ConstantSet add_constant(Lowering *l, Constant constant)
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

static bool is_scoped_enumeration(CXType type)
{
    return clang_EnumDecl_isScoped(clang_getTypeDeclaration(clang_getCanonicalType(type)));
}

/* ---- Template parameters ---- */

static const char *qualified_name(Lowering *l, CXCursor declaration);

/* A use of a template parameter has no name in the tree, and holds its argument. */
static bool is_substituted(Lowering *l, const Node *node)
{
    return node->kind == CXCursor_DeclRefExpr && node->children.count && !*node_name(l->parser, node);
}

/* True if some build has the kernel and lacks this place. */
static bool is_optional(const Lowering *l, const File *file, unsigned offset)
{
    VEC_FOR (conditional, file->conditionals) {
        const Span within = {file->source, conditional->begin, conditional->end, true};
        if (!conditional->is_harmless && conditional->begin <= offset && offset < conditional->end &&
            !span_contains(within, l->kernel->function->span))
            return true;
    }
    return false;
}

static bool may_be_left_out(Lowering *l, CXCursor declaration)
{
    return is_optional(l, cursor_file(l->parser, declaration), name_span(l->parser, declaration).begin);
}

typedef VEC(const File *) Files;

static bool always_includes(Lowering *l, const File *file, unsigned end, const File *wanted, Files *seen)
{
    VEC_PUSH(l->parser->scratch, *seen, file);
    VEC_FOR (inclusion, file->inclusions)
        if (inclusion.offset < end && !VEC_HAS(*seen, inclusion.file) && !is_optional(l, file, inclusion.offset) &&
            (inclusion.file == wanted || always_includes(l, inclusion.file, UINT_MAX, wanted, seen)))
            return true;
    return false;
}

/* What merely comes earlier in this unit does not count: another may include the kernel's file without it. */
static bool precedes_kernel(Lowering *l, CXCursor declaration)
{
    const Span declared = name_span(l->parser, declaration), kernel = l->kernel->function->span;
    if (!declared.file || source_file_same(declared.file, kernel.file))
        return declared.file && declared.begin < kernel.begin;
    const File *home = cursor_file(l->parser, declaration), *own = editable_file_of(l->parser, kernel.file);
    return own && file_order_at(home, declared.begin) < l->end_order &&
           always_includes(l, own, kernel.begin, home, &(Files){0});
}

static const char *class_name(Lowering *l, CXType type)
{
    const CXCursor declaration = clang_getTypeDeclaration(clang_getCanonicalType(type));
    if (!cursor_is_record(declaration) || !cursor_is_users(l->parser, declaration) ||
        clang_Cursor_isAnonymous(declaration) || !precedes_kernel(l, declaration) || may_be_left_out(l, declaration))
        return NULL;
    const char *name = qualified_name(l, declaration);
    return name ? string_format(l->arena, "::%s", name) : NULL;
}

/* The function type behind pointers, references and aliases, with its parts as they were written. */
static CXType written_signature(CXType type)
{
    switch (type.kind) {
    case CXType_Pointer:
    case CXType_LValueReference:
        return written_signature(clang_getPointeeType(type));
    case CXType_Elaborated:
    case CXType_Typedef:
        return written_signature(clang_getTypedefDeclUnderlyingType(clang_getTypeDeclaration(type)));
    default:
        return type;
    }
}

static bool are_spelled_alike(Lowering *l, CXType a, CXType b)
{
    return string_equal(take_string(l->parser->scratch, clang_getTypeSpelling(a)),
                        take_string(l->parser->scratch, clang_getTypeSpelling(b)));
}

static bool are_written_alike(Lowering *l, CXType a, CXType b)
{
    return are_spelled_alike(l, a, b) || are_spelled_alike(l, clang_getUnqualifiedType(a), clang_getUnqualifiedType(b));
}

/* The gate names the function in every instantiation and build, so the parameter must take it in all of them. */
static bool always_takes(Lowering *l, CXCursor parameter, CXCursor function)
{
    const CXType taken = written_signature(clang_getCursorType(parameter)), given = clang_getCursorType(function);
    bool takes = clang_equalTypes(clang_getCanonicalType(taken), clang_getCanonicalType(given)) &&
                 are_written_alike(l, clang_getResultType(taken), clang_getResultType(given));
    for (int i = 0; takes && i < clang_getNumArgTypes(given); i++)
        takes = are_written_alike(l, clang_getArgType(taken, (unsigned)i), clang_getArgType(given, (unsigned)i));
    return takes;
}

/* True if a declaration before the kernel could take over uses of the name that mean something else now. */
static bool is_named_before_declaration(Lowering *l, CXCursor definition)
{
    const Span first = name_span(l->parser, clang_getCanonicalCursor(definition)), kernel = l->kernel->function->span;
    const unsigned end = (source_file_same(first.file, kernel.file) ? first : name_span(l->parser, definition)).begin;
    File *file = cursor_file(l->parser, definition);
    VEC_FOR (inclusion, file->inclusions)
        if (kernel.begin < inclusion.offset && inclusion.offset < end && inclusion.file->is_editable)
            return true;
    Tokens between = {0};
    VEC_FOR (token, file->tokens)
        if (kernel.begin <= token.begin && token.begin < end)
            VEC_PUSH(&l->parser->passing, between, token);
    tokens_add_macro_bodies(l->parser, &between);
    const char *name = cursor_name(l->parser, definition);
    VEC_FOR (token, between)
        if (token_is(&token, name))
            return true;
    return false;
}

/* One that is defined after the kernel can be declared before it, if the two are neighbours. */
static ConstantSet function_constant(Lowering *l, CXCursor instance, CXCursor parameter, Constant constant)
{
    const CXCursor definition = function_behind(l->parser, instance, constant.name);
    if (definition.kind != CXCursor_FunctionDecl || !cursor_is_users(l->parser, definition) ||
        !qualified_name(l, definition) || !function_body(tree_of(l->parser, definition)) ||
        !always_takes(l, parameter, definition))
        return CONSTANT_UNNAMED;
    constant.function = function_of(l->parser, definition);
    const bool is_neighbour = constant.function->can_be_copied && span_editable(constant.function->parameters_span) &&
                              source_file_same(constant.function->span.file, l->kernel->function->span.file) &&
                              declaration_key(clang_getCursorSemanticParent(definition)) ==
                                  declaration_key(clang_getCursorSemanticParent(l->definition));
    if (!(precedes_kernel(l, definition) || (is_neighbour && !is_named_before_declaration(l, definition))) ||
        may_be_left_out(l, definition))
        return CONSTANT_UNNAMED;
    constant.argument_name = string_format(l->arena, "::%s", qualified_name(l, definition));
    constant.value = -1 - (int64_t)(hash_string(0, constant.argument_name) >> 1);
    return add_constant(l, constant);
}

static ConstantSet template_argument(Lowering *l, CXCursor instance, unsigned index, const Node *parameter)
{
    const Frame *frame = l->frame->owner;
    Constant constant = {
        .name = node_name(l->parser, parameter), .scope = frame->function, .decided_by = frame->decided_by};
    constant.declared = name_span(l->parser, parameter->cursor);
    /* libclang answers for a member template only if it is presented as a plain function. */
    if (instance.kind == CXCursor_CXXMethod)
        instance.kind = CXCursor_FunctionDecl;
    const enum CXTemplateArgumentKind kind = clang_Cursor_getTemplateArgumentKind(instance, index);
    if (kind == CXTemplateArgumentKind_Type) {
        const CXType type = clang_Cursor_getTemplateArgumentType(instance, index);
        constant.type = type_of(l->parser, type);
        constant.argument_name = class_name(l, type);
        const ConstantSet layout = constants_of_layout(l, constant.type);
        return (*constant.name ? add_constant(l, constant) : CONSTANT_UNNAMED) | layout;
    }
    if (kind == CXTemplateArgumentKind_Declaration && constant.scope == l->kernel->function)
        return function_constant(l, instance, parameter->cursor, constant);
    if (kind != CXTemplateArgumentKind_Integral || !*constant.name)
        return CONSTANT_UNNAMED;
    const Type *type = node_type(l->parser, parameter);
    constant.value = clang_Cursor_getTemplateArgumentValue(instance, index);
    constant.is_enumeration = is_scoped_enumeration(clang_getCursorType(parameter->cursor));
    constant.value = type_is_integral(type) ? type_wrap(type, constant.value) : constant.value;
    return add_constant(l, constant);
}

/* The parameters called `name` of the function or class, or all of them if it is NULL. */
static ConstantSet parameters_of(Lowering *l, CXCursor instance, const char *name)
{
    const CXCursor pattern =
        cursor_is_record(instance) ? clang_getSpecializedCursorTemplate(instance) : function_pattern(instance);
    if (pattern.kind != CXCursor_FunctionTemplate && pattern.kind != CXCursor_ClassTemplate &&
        pattern.kind != CXCursor_ClassTemplatePartialSpecialization)
        return 0;
    ConstantSet constants = 0;
    unsigned index = 0;
    VEC_FOR (parameter, tree_of(l->parser, pattern)->children) {
        if (parameter->kind != CXCursor_TemplateTypeParameter && parameter->kind != CXCursor_NonTypeTemplateParameter &&
            parameter->kind != CXCursor_TemplateTemplateParameter)
            continue;
        const bool is_positional = pattern.kind != CXCursor_ClassTemplatePartialSpecialization;
        if (!name || string_equal(node_name(l->parser, parameter), name))
            constants |= is_positional ? template_argument(l, instance, index, parameter) : CONSTANT_UNNAMED;
        index++;
    }
    return constants;
}

/* The host's own template parameter is known only if the launch hands it to the kernel as it is. */
static ConstantSet passed_to_kernel(Lowering *l, const char *name)
{
    const Strings *arguments = &l->frame->kernel_arguments,
                  *parameters = &l->kernel->function->template_parameter_names;
    for (size_t i = 0; i < arguments->count && i < parameters->count; i++)
        for (size_t bit = 0; string_equal(arguments->items[i], name) && bit < l->kernel->constants.count; bit++) {
            const Constant *constant = &l->kernel->constants.items[bit];
            if (constant->scope == l->kernel->function && string_equal(constant->name, parameters->items[i]))
                return (ConstantSet)1 << bit;
        }
    return 0;
}

static ConstantSet template_parameter(Lowering *l, const char *name)
{
    const Frame *frame = l->frame->owner;
    if (!frame->function)
        return name && l->kernel->function ? passed_to_kernel(l, name) : 0;
    /* The vendor's templates add nothing to what their callers wrote. */
    if (!cursor_is_users(l->parser, frame->definition))
        return frame->decided_by;
    ConstantSet constants = parameters_of(l, frame->definition, name);
    for (CXCursor at = clang_getCursorSemanticParent(frame->definition); cursor_is_record(at);
         at = clang_getCursorSemanticParent(at))
        constants |= parameters_of(l, at, name);
    return constants;
}

ConstantSet constants_of_template(Lowering *l)
{
    return template_parameter(l, NULL);
}

static ConstantSet substituted_parameter(Lowering *l, Node *node)
{
    const ConstantSet constants = template_parameter(l, node_token(l->parser, node, 0)->text);
    const bool is_vendors = l->frame->function && !cursor_is_users(l->parser, l->frame->owner->definition);
    /* Another template's parameters are decided by the arguments written where it is used. */
    return constants || l->foreign_depth || is_vendors ? constants : CONSTANT_UNNAMED;
}

/* ---- Macros ---- */

/* The tokens of the node's macro use that are spelled where its first token is. */
static Tokens first_tokens(Lowering *l, Node *node)
{
    Tokens found = {0};
    const MacroUse *use = node_locate(l->parser, node)->first_use;
    if (!use)
        return found;
    CXFile handle;
    unsigned offset;
    clang_getSpellingLocation(clang_getRangeStart(clang_getCursorExtent(node->cursor)), &handle, NULL, NULL, &offset);
    const File *file = file_of(l->parser, handle);
    for (Token *token = use->expansion.items; token && token < use->expansion.items + use->expansion.count; token++) {
        if (token->begin != offset || token->file != file || token->is_pasted)
            continue;
        if (found.count)
            VEC_PUSH(&l->parser->passing, found, *token);
        else
            found = (Tokens){.items = token, .count = 1};
    }
    return found;
}

/* Whether the macro's value depends on where it is used. */
static bool names_locals(Lowering *l, const Tokens *expansion)
{
    VEC_FOR (token, *expansion)
        if (token.kind == CXToken_Identifier &&
            (binding_named(l, token.text) || token_in(&token, "threadIdx blockIdx blockDim gridDim warpSize") ||
             (l->frame->function && cursor_is_users(l->parser, l->frame->owner->definition) &&
              template_parameter(l, token.text))))
            return true;
    return false;
}

static bool varies_by_build(const Macro *macro)
{
    return macro->is_users || string_starts_with(macro->name, "__CUDA_ARCH") ||
           string_starts_with(macro->name, "__AMDGCN") || string_starts_with(macro->name, "HIP_VERSION") ||
           word_in(macro->name, "CUDART_VERSION CUDA_VERSION");
}

Expr *lower_wave_size(Lowering *l)
{
    Expr *size = expr_integer(l, type_integer(l->parser, 4, true), l->parser->wave_lanes);
    size->constants = add_constant(l, (Constant){"copylift::wave_size", .value = size->value});
    size->text = "int(warpSize)";
    return size;
}

/* The outermost object-like macro around the token that could be a constant. */
static const Macro *constant_macro(Lowering *l, const Origin *origin, unsigned order, Tokens *expansion)
{
    if (!origin)
        return NULL;
    const Macro *outer = constant_macro(l, origin->outer, order, expansion);
    if (outer || origin->macro->is_function_like || !varies_by_build(origin->macro))
        return outer;
    *expansion = macro_expansion(l->parser, origin->macro, order);
    return names_locals(l, expansion) ? NULL : origin->macro;
}

static bool is_primary(const Tokens *tokens)
{
    return tokens->count == 1 || (token_is(token_at(tokens, 0), "(") && token_closing(tokens, 0) + 1 == tokens->count);
}

static ConstantSet add_macro(Lowering *l, const Macro *macro, const Type *type, int64_t value, const Tokens *expansion)
{
    const bool is_nameable = macro->is_users && !string_starts_with(macro->name, "__CUDA") &&
                             macro_in_force(l->parser, macro->name, l->end_order) == macro;
    if (!is_nameable)
        return CONSTANT_UNNAMED;
    return add_constant(l, (Constant){macro->name, type, value, .declared = macro->span,
                                      .needs_parentheses = !type && !is_primary(expansion)});
}

static bool is_whole_macro(Lowering *l, Node *node, const Macro *macro, const Token *first, const Tokens *expansion)
{
    const Token *start = token_at(expansion, 0);
    if (start->file != first->file || start->begin != first->begin)
        return false;
    if (is_primary(expansion))
        return expansion->count > 1
                   ? node->kind == CXCursor_ParenExpr
                   : node->kind == CXCursor_IntegerLiteral || node->kind == CXCursor_DeclRefExpr ||
                         node->kind == CXCursor_CharacterLiteral || node->kind == CXCursor_CXXBoolLiteralExpr;
    const MacroUse *use = node->first_use;
    return node->kind != CXCursor_UnexposedExpr && use == node->last_use && use->macros.items[0] == macro &&
           node_span(l->parser, node).exact;
}

Expr *lower_macro_constant(Lowering *l, Node *node)
{
    if (!clang_isExpression(node->kind) || !node_locate(l->parser, node)->first_use ||
        node->first_use != node->last_use)
        return NULL;
    const Type *type = node_type(l->parser, node);
    if (!type_is_integral(type))
        return NULL;
    const Tokens tokens = first_tokens(l, node);
    const Macro *macro = NULL;
    Tokens expansion = {0};
    VEC_FOR (token, tokens) {
        const Macro *own = constant_macro(l, token.origin, node->first_use->order, &expansion);
        if (!own || (macro && own != macro))
            return NULL;
        macro = own;
    }
    int64_t value;
    if (!macro || !is_whole_macro(l, node, macro, tokens.items, &expansion) || !node_evaluate(node, &value))
        return NULL;
    Expr *expr = expr_integer(l, type, value);
    expr->constants = add_macro(l, macro, NULL, expr->value, &expansion);
    if (expr->constants != CONSTANT_UNNAMED)
        expr->text = is_primary(&expansion) ? macro->name : string_format(l->arena, "(%s)", macro->name);
    return expr;
}

/* For a node that is only a part of what a macro expands to. */
static ConstantSet enclosing_macros(Lowering *l, Node *node)
{
    const MacroUse *use = node_locate(l->parser, node)->first_use;
    const Tokens tokens = first_tokens(l, node);
    ConstantSet constants = 0;
    if (!use)
        return 0;
    if (!tokens.count || !use->is_understood)
        VEC_FOR (macro, use->macros)
            constants |= macro->is_users && (!macro->is_function_like || !use->is_understood) ? CONSTANT_UNNAMED : 0;
    VEC_FOR (token, tokens) {
        Tokens expansion;
        int64_t value;
        const Macro *macro = constant_macro(l, token.origin, use->order, &expansion);
        if (macro)
            constants |=
                tokens_evaluate(&expansion, &value) ? add_macro(l, macro, NULL, value, &expansion) : CONSTANT_UNNAMED;
    }
    return constants;
}

bool comes_from_users_macro(Lowering *l, Node *node)
{
    const Tokens tokens = first_tokens(l, node);
    VEC_FOR (token, tokens)
        for (const Origin *origin = token.origin; origin; origin = origin->outer)
            if (origin->macro->is_users && !origin->macro->is_function_like)
                return true;
    return node->first_use && !tokens.count;
}

/* `#define REAL float`: the token is a word of a built-in type. */
static ConstantSet builtin_type_macro(Lowering *l, const Token *token, unsigned order)
{
    Tokens expansion;
    const Macro *macro = constant_macro(l, token->origin, order, &expansion);
    if (!macro)
        return 0;
    Text spelling = {.arena = l->parser->scratch};
    VEC_FOR (word, expansion) {
        if (word.kind != CXToken_Keyword && !token_is(&word, "*"))
            return 0;
        text_addf(&spelling, "%s%s", spelling.length ? " " : "", word.text);
    }
    const char *name = string_equal(text_string(&spelling), "unsigned") ? "unsigned int" : text_string(&spelling);
    const Type *type = table_find_name(&l->parser->types, name);
    return type ? add_macro(l, macro, type, 0, &expansion) : CONSTANT_UNNAMED;
}

/* `#define REAL float4` */
static ConstantSet named_type_macro(Lowering *l, Node *node)
{
    const Tokens tokens = first_tokens(l, node);
    ConstantSet constants = 0;
    VEC_FOR (token, tokens) {
        Tokens expansion;
        const Macro *macro = constant_macro(l, token.origin, node->first_use->order, &expansion);
        if (macro && macro->is_users)
            constants |= expansion.count == 1 ? add_macro(l, macro, node_type(l->parser, node), 0, &expansion)
                                              : CONSTANT_UNNAMED;
    }
    return constants;
}

/* An instantiation's tree does not show its type parameters, and no tree shows built-in types. */
static ConstantSet constants_in_text(Lowering *l, File *file, unsigned begin, unsigned end)
{
    if (!file || !file->is_editable)
        return l->frame->call && !l->foreign_depth ? template_parameter(l, NULL) : 0;
    const Tokens tokens = file_expanded_tokens(l->parser, file, begin, end);
    const bool is_instance = l->frame->function && !clang_equalCursors(function_pattern(l->frame->owner->definition),
                                                                       l->frame->owner->definition);
    ConstantSet constants = 0;
    for (size_t i = 0; i < tokens.count; i++) {
        const Token *token = &tokens.items[i];
        if (token->kind == CXToken_Identifier && is_instance && !l->foreign_depth &&
            !token_in(token_at(&tokens, i - 1), ". -> ::"))
            constants |= template_parameter(l, token->text);
        else if (token->origin && token_in(token, "bool char short int long float double signed unsigned"))
            constants |= builtin_type_macro(l, token, file_order_at(file, begin));
    }
    return constants;
}

/* ---- Declarations ---- */

static bool is_in_function(CXCursor declaration)
{
    for (CXCursor at = declaration; clang_isDeclaration(at.kind); at = clang_getCursorSemanticParent(at))
        if (!clang_equalCursors(at, declaration) && (cursor_is_function(at) || at.kind == CXCursor_FunctionTemplate))
            return true;
    return false;
}

/* The name by which any later code can reach the declaration; NULL if there is none. */
static const char *qualified_name(Lowering *l, CXCursor declaration)
{
    const char *name = cursor_name(l->parser, declaration);
    for (CXCursor at = declaration;;) {
        const enum CX_CXXAccessSpecifier access = clang_getCXXAccessSpecifier(at);
        if (access == CX_CXXPrivate || access == CX_CXXProtected ||
            !clang_Cursor_isNull(clang_getSpecializedCursorTemplate(at)))
            return NULL;
        at = clang_getCursorSemanticParent(at);
        if (at.kind == CXCursor_TranslationUnit)
            return name;
        if (at.kind == CXCursor_LinkageSpec || (at.kind == CXCursor_EnumDecl && !clang_EnumDecl_isScoped(at)) ||
            (at.kind == CXCursor_Namespace && clang_Cursor_isAnonymous(at)))
            continue;
        if ((at.kind != CXCursor_Namespace && at.kind != CXCursor_EnumDecl && !cursor_is_record(at)) ||
            clang_Cursor_isAnonymous(at))
            return NULL;
        name = string_format(l->parser->scratch, "%s::%s", cursor_name(l->parser, at), name);
    }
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

static bool has_conditional(Lowering *l, Node *node)
{
    if (node_locate(l->parser, node)->file)
        VEC_FOR (conditional, node->file->conditionals)
            if (!conditional->is_harmless && node->begin < conditional->begin && conditional->begin < node->end &&
                !parts_host_from_device(node->file, conditional))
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
    const bool is_configured =
        has_conditional(l, tree) || (declaration.kind != CXCursor_FieldDecl && has_hidden_definition(l, declaration));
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
        has_hidden_definition(l, declaration) || has_conditional(l, &outline) ? CONSTANT_UNNAMED : 0;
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
        const Binding *binding = binding_of(l, declaration);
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
