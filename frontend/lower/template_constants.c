#include "frontend/lower/template_constants.h"

#include "core/support/string_set.h"
#include "frontend/lower/constants.h"
#include "frontend/lower/types.h"
#include "frontend/parse/functions.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/expand.h"
#include "frontend/preprocess/macros.h"

#include <limits.h>

/* A use of a template parameter has no name in the tree, and holds its argument. */
bool is_substituted(Lowering *l, const Node *node)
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
    return absolute_name(l, declaration);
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
    constant.argument_name = absolute_name(l, definition);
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

ConstantSet template_parameter(Lowering *l, const char *name)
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

ConstantSet substituted_parameter(Lowering *l, Node *node)
{
    const ConstantSet constants = template_parameter(l, node_token(l->parser, node, 0)->text);
    const bool is_vendors = l->frame->function && !cursor_is_users(l->parser, l->frame->owner->definition);
    /* Another template's parameters are decided by the arguments written where it is used. */
    return constants || l->foreign_depth || is_vendors ? constants : CONSTANT_UNNAMED;
}
