#include "frontend/lower/kernels.h"

#include "core/ir/well_formed.h"
#include "frontend/intrinsics/amd.h"
#include "frontend/lower/build.h"
#include "frontend/lower/places.h"
#include "frontend/lower/resources.h"
#include "frontend/lower/statements.h"
#include "frontend/lower/template_constants.h"
#include "frontend/lower/types.h"
#include "frontend/lower/variables.h"
#include "frontend/parse/declared.h"
#include "frontend/parse/directives.h"
#include "frontend/parse/errors.h"
#include "frontend/parse/functions.h"
#include "frontend/parse/instances.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/architectures.h"
#include "frontend/preprocess/arithmetic.h"
#include "frontend/preprocess/expand.h"
#include "frontend/preprocess/macros.h"

enum { DEPTH_LIMIT = 1200, WORK_LIMIT = 400000, STATEMENT_LIMIT = 50000, MOST_TOO_LARGE = 8 };

void refuse(Lowering *l, int problem, Span span, const char *text)
{
    if (l->kernel->problem)
        return;
    l->kernel->problem = problem;
    l->kernel->problem_text = text;
    l->kernel->problem_span = span.file       ? span
                              : l->open.count ? VEC_LAST(l->open)->span
                                              : l->kernel->function->name_span;
}

void refuse_for_other_builds(Lowering *l, Span span, const char *text)
{
    if (l->other_builds_problem)
        return;
    l->other_builds_problem = text;
    l->other_builds_span = span;
}

void refuse_node(Lowering *l, Node *node, const char *text)
{
    refuse(l, KERNEL_UNSUPPORTED, node_span(l->parser, node), text);
}

bool enter(Lowering *l, Node *node)
{
    if (l->depth >= DEPTH_LIMIT)
        refuse(l, KERNEL_TOO_LARGE, node_span(l->parser, node), "its code nests too deeply");
    else if (++l->work >= WORK_LIMIT || l->statement_count > STATEMENT_LIMIT)
        refuse(l, KERNEL_TOO_LARGE, l->kernel->function->name_span, "it is too large once its calls are inlined");
    l->depth += !l->kernel->problem;
    return !l->kernel->problem;
}

void leave(Lowering *l)
{
    l->depth--;
}

void check_function(Lowering *l, Node *function)
{
    const File *file = cursor_file(l->parser, function->cursor);
    Span where;
    if (function_has_errors(l->parser, function->cursor, &where))
        refuse(l, KERNEL_HAS_ERRORS, where,
               l->frame->function == l->kernel->function && !l->block
                   ? "clang reports an error in it"
                   : "clang reports an error in a function that it calls");
    else if (function->is_too_deep)
        refuse(l, KERNEL_TOO_LARGE, name_span(l->parser, function->cursor), "its code nests too deeply");
    else if (file && file->is_included_twice)
        refuse(l, KERNEL_UNSUPPORTED, name_span(l->parser, function->cursor), "its file is included more than once");
    if (file && file->varying.count)
        architectures_note_inside(l, node_span(l->parser, function));
    if ((file && file->is_runtime) || cursor_in_namespace(l->parser, function->cursor, "copylift"))
        l->kernel->uses_copylift = true;
}

static Node *template_parameter_at(Parser *parser, CXCursor definition, unsigned index)
{
    VEC_FOR (child, tree_of(parser, function_pattern(definition))->children) {
        const bool is_parameter = child->kind == CXCursor_TemplateTypeParameter ||
                                  child->kind == CXCursor_NonTypeTemplateParameter ||
                                  child->kind == CXCursor_TemplateTemplateParameter;
        if (is_parameter && !index--)
            return child;
    }
    return NULL;
}

static const char *argument_text(Parser *parser, CXCursor definition, unsigned index)
{
    Node *parameter = template_parameter_at(parser, definition, index);
    switch (clang_Cursor_getTemplateArgumentKind(definition, index)) {
    case CXTemplateArgumentKind_Type:
        return take_string(parser->scratch,
                           clang_getTypeSpelling(clang_Cursor_getTemplateArgumentType(definition, index)));
    case CXTemplateArgumentKind_Integral:
        if (parameter && node_type(parser, parameter)->kind == TYPE_BOOL)
            return clang_Cursor_getTemplateArgumentValue(definition, index) ? "true" : "false";
        return string_format(parser->scratch, "%lld", clang_Cursor_getTemplateArgumentValue(definition, index));
    case CXTemplateArgumentKind_Declaration: {
        const CXCursor function = function_behind(parser, definition, parameter ? node_name(parser, parameter) : "");
        return clang_Cursor_isNull(function) ? "..." : cursor_name(parser, function);
    }
    default:
        return "...";
    }
}

static const char *kernel_name(Parser *parser, CXCursor definition)
{
    Text name = {.arena = parser->arena};
    text_add(&name, cursor_name(parser, definition));
    const int count =
        definition.kind == CXCursor_FunctionTemplate ? 0 : clang_Cursor_getNumTemplateArguments(definition);
    for (int i = 0; i < count; i++)
        text_addf(&name, "%s%s%s", i ? ", " : "<", argument_text(parser, definition, (unsigned)i),
                  i + 1 == count ? ">" : "");
    return text_string(&name);
}

static const char *scope_name(Parser *parser, CXCursor declaration)
{
    const CXCursor parent = clang_getCursorSemanticParent(declaration);
    if (!clang_isDeclaration(parent.kind))
        return "::";
    const bool is_named =
        (parent.kind == CXCursor_Namespace || cursor_is_record(parent)) && !clang_Cursor_isAnonymous(parent);
    const char *outer = scope_name(parser, parent);
    return is_named ? string_format(parser->arena, "%s%s::", outer, cursor_name(parser, parent)) : outer;
}

/* The first argument of __launch_bounds__, which libclang does not show as a tree. */
static int64_t launch_bound(Lowering *l, Node *function)
{
    Node *body = node_locate(l->parser, function_body(function));
    const Span span = l->kernel->function->span;
    if (!body->file)
        return 0;
    Tokens tokens = file_expanded_tokens(l->parser, body->file, span.begin, body->begin + 1), bound = {0};
    size_t at = 0;
    while (at < tokens.count && !token_is(&tokens.items[at], "launch_bounds"))
        at++;
    const size_t close = token_closing(&tokens, at + 1);
    for (at += 2; at < close && !token_is(&tokens.items[at], ","); at++) {
        Token token = tokens.items[at];
        VEC_FOR (constant, l->kernel->constants)
            if (!constant.type && !constant.local_declaration.file && token_is(&token, constant.name) &&
                (!constant.scope || constant.scope == l->kernel->function))
                token.text = string_format(l->parser->scratch, "%lld", (long long)constant.value);
        VEC_PUSH(l->parser->scratch, bound, token);
    }
    int64_t value;
    return tokens_evaluate(&bound, &value) && value > 0 ? value : 0;
}

static bool calls_member_of_argument(Lowering *l, CXCursor definition)
{
    const int count = clang_Cursor_getNumTemplateArguments(definition);
    for (unsigned i = 0; (int)i < count; i++) {
        const enum CXTemplateArgumentKind kind = clang_Cursor_getTemplateArgumentKind(definition, i);
        const Type *type = type_of(l->parser, clang_Cursor_getTemplateArgumentType(definition, i));
        while (type->element)
            type = type->element;
        if (kind == CXTemplateArgumentKind_Type ? VEC_HAS(l->called_classes, type)
                                                : kind != CXTemplateArgumentKind_Integral && l->has_inlined)
            return true;
    }
    return false;
}

static void declare_parameters(Lowering *l, Node *function)
{
    VEC_FOR (parameter, function->children) {
        if (parameter->kind != CXCursor_ParmDecl)
            continue;
        Variable *variable = variable_declared_by(l, parameter);
        variable->is_kernel_parameter = true;
        VEC_PUSH(l->arena, l->kernel->parameters, variable);
        bind_name(l, parameter->cursor,
                  variable->is_reference ? place_in_memory(expr_variable(l, variable)) : place_of_register(variable),
                  variable);
    }
    l->frame->outer_bindings = l->frame->bindings;
}

static void lower_definition(Lowering *l, Node *function)
{
    Kernel *kernel = l->kernel;
    declare_parameters(l, function);
    const Node *last = node_last_child(function_body(function));
    l->frame->final_return = last && last->kind == CXCursor_ReturnStmt ? last : NULL;
    l->frame->result = place_void(l);
    Stmt *body = lower_body(l, function);
    kernel->max_threads = launch_bound(l, function);
    kernel->has_class_argument = calls_member_of_argument(l, function->cursor);
    if (kernel->problem)
        return;
    kernel->body = body;
    kernel_number(l->arena, kernel);
    const Malformation fault = kernel_find_malformation(kernel);
    if (fault.rule) {
        refuse(l, KERNEL_UNSUPPORTED, fault.stmt ? fault.stmt->span : (Span){0},
               string_format(l->arena, "a bug in copylift breaks the rule that %s", fault.rule));
        kernel->body = NULL;
        return;
    }
    resources_find(l);
    /* A lambda is edited where it stands, and nothing would wait for its copies after a call that is not seen. */
    VEC_FOR (stmt, kernel->statements)
        if (l->may_call_lambdas_unseen && stmt->kind == STMT_CALL && stmt->callee.function->is_lambda)
            ((Function *)stmt->callee.function)->body_span.exact = false;
    if (!l->other_builds_problem)
        return;
    refuse(l, KERNEL_UNSUPPORTED, l->other_builds_span, l->other_builds_problem);
    kernel->body_as_built = body;
    kernel->body = NULL;
}

Lowering *lower_kernel(Parser *parser, CXCursor definition)
{
    Kernel *kernel = ARENA_NEW(parser->arena, Kernel);
    kernel->name = kernel_name(parser, definition);
    kernel->scope = scope_name(parser, definition);
    kernel->symbol = kernel_symbol(parser, definition);
    kernel->function = function_of(parser, definition);
    Frame *frame = ARENA_NEW(parser->scratch, Frame);
    *frame = (Frame){.owner = frame, .definition = definition, .function = kernel->function};
    Lowering *l = ARENA_NEW(parser->scratch, Lowering);
    *l = (Lowering){
        .parser = parser, .arena = parser->arena, .kernel = kernel, .frame = frame, .definition = definition};

    Node *function = tree_of(parser, definition);
    File *file = cursor_file(parser, definition);
    const Span span = kernel->function->span;
    l->end_order = file_order_at(file, span.end);
    directives_before(parser, file, span.begin, kernel->function->name_span.begin, &kernel->is_off, &kernel->hints);
    check_function(l, function);
    if (definition.kind == CXCursor_FunctionTemplate && !kernel->problem)
        instances_choose_probes(l, function);
    if (definition.kind == CXCursor_FunctionTemplate)
        refuse(l, KERNEL_NOT_INSTANTIATED, kernel->function->name_span, "the template is never instantiated");
    else if (!function_body(function))
        refuse(l, KERNEL_HAS_ERRORS, kernel->function->name_span, "clang could not read its body");
    /* Reaching a limit takes long, so a template gets only so many tries. */
    int **too_large = (int **)table_pointer_slot(parser->scratch, &parser->too_large, kernel->function);
    *too_large = *too_large ? *too_large : ARENA_NEW(parser->scratch, int);
    if (**too_large >= MOST_TOO_LARGE)
        refuse(l, KERNEL_TOO_LARGE, kernel->function->name_span, "many other instantiations are too large");
    /* By these the gate tells a refused instantiation from the others. */
    if (definition.kind != CXCursor_FunctionTemplate)
        kernel->template_constants = constants_of_template(l);
    if (!kernel->problem)
        lower_definition(l, function);
    **too_large += kernel->problem == KERNEL_TOO_LARGE;
    instances_mark(l);
    architectures_consider(l);
    drop_idle_amd_waits(l);
    return l;
}
