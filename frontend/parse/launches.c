#include "frontend/parse/launches.h"

#include "frontend/lower/calls.h"
#include "frontend/lower/constants.h"
#include "frontend/lower/types.h"
#include "frontend/parse/kernel_uses.h"
#include "frontend/parse/references.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/expand.h"

#include <string.h>

enum { DEPTH_LIMIT = 32 };

typedef struct {
    Lowering *l;
    Node *function; /* the outermost declaration around the launch */
    Node *helper;   /* a function that it calls to make the launch, or NULL */
    Nodes helper_arguments;
    ConstantSet constants;
    unsigned depth;
    bool is_doubtful;
} Evaluator;

/* An implicit conversion reads its operand or binds it to a const reference. */
static bool is_read(const Node *use)
{
    const Node *parent = use->parent;
    while (parent && (parent->kind == CXCursor_ParenExpr ||
                      (parent->kind == CXCursor_MemberRefExpr && node_referenced(parent).kind == CXCursor_FieldDecl)))
        parent = parent->parent;
    return parent && (parent->kind == CXCursor_UnexposedExpr || parent->kind == CXCursor_UnaryExpr);
}

static bool is_only_read(Node *function, CXCursor variable)
{
    for (Node *node = function; node; node = node_next(function, node))
        if (node->kind == CXCursor_DeclRefExpr && clang_equalCursors(node_referenced(node), variable) && !is_read(node))
            return false;
    return true;
}

static bool is_unchanged(const Evaluator *evaluator, CXCursor variable)
{
    if ((variable.kind != CXCursor_VarDecl && variable.kind != CXCursor_ParmDecl) ||
        is_reference_type(clang_getCursorType(variable)))
        return false;
    if (clang_isConstQualifiedType(clang_getCanonicalType(clang_getCursorType(variable))))
        return true;
    if (clang_Cursor_hasVarDeclGlobalStorage(variable) == 1)
        return false;
    return is_only_read(evaluator->function, variable) && is_only_read(evaluator->helper, variable);
}

/* Host code has more ways to change a variable than is_unchanged sees, and may declare it otherwise than the device's
 * parse does. */
static void doubt_variables(Evaluator *evaluator, Node *root)
{
    for (Node *node = root; node; node = node_next(root, node))
        if (node->kind == CXCursor_DeclRefExpr && node_referenced(node).kind == CXCursor_VarDecl &&
            (!clang_isConstQualifiedType(clang_getCanonicalType(clang_getCursorType(node_referenced(node)))) ||
             hidden_places(evaluator->l->parser, node_name(evaluator->l->parser, node))))
            evaluator->is_doubtful = true;
}

static Node *fixed_initializer(const Evaluator *evaluator, const Node *use)
{
    const CXCursor variable = node_referenced(use);
    if (use->kind != CXCursor_DeclRefExpr)
        return NULL;
    for (unsigned i = 0; i < evaluator->helper_arguments.count; i++)
        if (clang_equalCursors(clang_Cursor_getArgument(evaluator->helper->cursor, i), variable))
            return is_only_read(evaluator->helper, variable) ? evaluator->helper_arguments.items[i] : NULL;
    return variable.kind == CXCursor_VarDecl && is_unchanged(evaluator, variable)
               ? node_initializer(tree_of(evaluator->l->parser, variable))
               : NULL;
}

static bool evaluate(Evaluator *evaluator, Node *node, int64_t *value);

static bool evaluate_dimension(Evaluator *evaluator, Node *node, size_t index, int64_t *value)
{
    Parser *parser = evaluator->l->parser;
    for (unsigned steps = 0; node && steps < DEPTH_LIMIT; steps++) {
        node = node_uncopied(parser, node);
        if (node->kind == CXCursor_CallExpr) {
            const Call call = call_with_defaults(evaluator->l, node);
            return call.function.kind == CXCursor_Constructor && string_equal(call.name, "dim3") &&
                   call.arguments.count == 3 && evaluate(evaluator, call.arguments.items[index], value);
        }
        node = node_is_cast(node) ? node_last_child(node) : fixed_initializer(evaluator, node);
    }
    return false;
}

static bool evaluate_binary(Evaluator *evaluator, Node *node, int64_t *value)
{
    int64_t a, b;
    if (node->children.count != 2 || !evaluate(evaluator, node->children.items[0], &a) ||
        !evaluate(evaluator, node->children.items[1], &b) || a < 0 || b < 0 || a > INT32_MAX || b > INT32_MAX)
        return false;
    switch (clang_getCursorBinaryOperatorKind(node->cursor)) {
    case CXBinaryOperator_Add:
        return *value = a + b, true;
    case CXBinaryOperator_Sub:
        return *value = a - b, true;
    case CXBinaryOperator_Mul:
        return *value = a * b, true;
    case CXBinaryOperator_Div:
        return b && (*value = a / b, true);
    case CXBinaryOperator_Rem:
        return b && (*value = a % b, true);
    case CXBinaryOperator_Shl:
        return b < 32 && (*value = a << b, true);
    case CXBinaryOperator_Shr:
        return b < 32 && (*value = a >> b, true);
    default:
        return false;
    }
}

static bool evaluate_parts(Evaluator *evaluator, Node *node, int64_t *value)
{
    if (node_is_wrapper(node) || (node_is_cast(node) && node->children.count) ||
        (node->kind == CXCursor_InitListExpr && node->children.count == 1))
        return evaluate(evaluator, node_last_child(node), value);
    if (node->kind == CXCursor_BinaryOperator)
        return evaluate_binary(evaluator, node, value);
    const char *name = node_name(evaluator->l->parser, node);
    if (node->kind == CXCursor_MemberRefExpr && word_in(name, "x y z"))
        return evaluate_dimension(evaluator, node_child(node, 0), (size_t)(name[0] - 'x'), value);
    Node *initializer = fixed_initializer(evaluator, node);
    return initializer && evaluate(evaluator, initializer, value);
}

static bool evaluate(Evaluator *evaluator, Node *node, int64_t *value)
{
    const Type *type = node_type(evaluator->l->parser, node);
    if (!type_is_integral(type) || evaluator->depth >= DEPTH_LIMIT)
        return false;
    doubt_variables(evaluator, node);
    if (node_evaluate(node, value)) {
        evaluator->constants |= constants_in(evaluator->l, node);
        return true;
    }
    evaluator->depth++;
    const bool is_known = evaluate_parts(evaluator, node, value);
    evaluator->depth--;
    *value = is_known ? type_wrap(type, *value) : 0;
    return is_known;
}

static void describe_statement(Parser *parser, Node *node, Launch *launch)
{
    while (node->parent && node->parent->kind == CXCursor_UnexposedExpr && node_is_wrapper(node->parent))
        node = node->parent;
    const Node *parent = node->parent;
    if (!parent || !clang_isStatement(parent->kind) || parent->kind == CXCursor_ReturnStmt)
        return;
    launch->in_braces = parent->kind == CXCursor_CompoundStmt;
    const bool is_value = parent->parent && parent->parent->kind == CXCursor_StmtExpr && !node->sibling;
    /* A void call is no condition, but it can be the init or step of a loop. */
    if ((launch->in_braces && !is_value) || (node_type(parser, node)->kind == TYPE_VOID &&
                                             (parent->kind != CXCursor_ForStmt || node == node_last_child(parent))))
        launch->statement = statement_span(parser, node);
}

static void describe_configuration(Evaluator *evaluator, const Call *configuration, Launch *launch)
{
    for (size_t i = 0; i < 3; i++)
        if (!evaluate_dimension(evaluator, configuration->arguments.items[1], i, &launch->block[i]))
            launch->block[i] = 0;
    launch->block_constants = evaluator->constants;
    evaluator->constants = 0;
    evaluator->is_doubtful = false;
    Node *shared = configuration->arguments.items[2];
    launch->shared_span = node_span(evaluator->l->parser, shared);
    launch->shared_is_pure = node_is_pure(shared);
    if (launch->shared_span.file && !evaluate(evaluator, shared, &launch->shared_bytes))
        launch->shared_bytes = -1;
    launch->shared_constants = evaluator->constants | (evaluator->is_doubtful ? CONSTANT_UNNAMED : 0);
}

static Strings template_arguments(Parser *parser, Node *reference)
{
    Strings names = {0};
    if (!node_span(parser, reference).exact || reference->first_use)
        return names;
    const Tokens tokens =
        file_expanded_tokens(parser, reference->file, name_span(parser, reference->cursor).end, reference->end);
    for (size_t i = 1, first = 1; i < tokens.count && !token_is(&tokens.items[i], "<"); i++) {
        if (token_nesting(&tokens.items[i]) > 0) {
            i = token_closing(&tokens, i);
        } else if (token_in(&tokens.items[i], ", >")) {
            VEC_PUSH(parser->scratch, names, i == first + 1 ? tokens.items[first].text : "");
            first = i + 1;
        }
    }
    return names;
}

/* The grid, block and shared size of a call of cudaLaunchKernel, in the order of <<<>>>. */
static Call api_configuration(Parser *parser, Node *node)
{
    static const size_t places[] = {1, 2, 4};
    const Nodes arguments = call_of(parser, node).arguments;
    Call configuration = {.node = node};
    for (size_t i = 0; i < COUNT_OF(places) && places[i] < arguments.count; i++)
        VEC_PUSH(parser->scratch, configuration.arguments, arguments.items[places[i]]);
    return configuration;
}

/* hipLaunchKernelGGL(kernel, grid, block, bytes, stream, ...) is edited in its arguments. */
static void describe_launch_macro(Parser *parser, Node *node, const char *name, Launch *launch)
{
    enum { KERNEL = 0, GRID = 1, BYTES = 3, STREAM = 4, COUNTED = 5 };
    const MacroUse *use = node_locate(parser, node)->first_use;
    if (!use || !use->file->is_editable)
        return;
    const Tokens *tokens = &use->file->tokens;
    const size_t first = file_token_index(parser, use->file, use->begin), last = token_closing(tokens, first + 1);
    Node *statement = node;
    while (statement->parent && statement->kind != CXCursor_DoStmt)
        statement = statement->parent;
    if (!token_is(token_at(tokens, first), "hipLaunchKernelGGL") || node_locate(parser, statement)->first_use != use)
        return;
    Span callee = {0}, arguments[COUNTED] = {0};
    int argument = 0, depth = 0;
    for (size_t i = first + 2; i < last; i++) {
        const Token *token = token_at(tokens, i);
        depth += token_is(token, "(") - token_is(token, ")");
        if (!depth && token_is(token, ",")) {
            argument++;
            continue;
        }
        if (argument == KERNEL && token_is(token, name) && !token_is(token_at(tokens, i + 1), "::"))
            callee = file_span(parser, use->file, token->begin, token->end, !callee.file);
        if (argument < COUNTED)
            arguments[argument] =
                file_span(parser, use->file, arguments[argument].file ? arguments[argument].begin : token->begin,
                          token->end, true);
    }
    if (!callee.exact || !arguments[GRID].file || !arguments[BYTES].file || !arguments[STREAM].file)
        return;
    launch->callee_span = callee;
    launch->shared_span = arguments[BYTES];
    launch->reference_span = arguments[KERNEL];
    launch->configuration_span = arguments[GRID];
    launch->configuration_span.end = arguments[STREAM].end;
    describe_statement(parser, statement, launch);
}

/* CHECK((kernel<<<...>>>(...))) has the launch's own text in its argument. */
static void describe_launch_in_argument(Parser *parser, Node *reference, Launch *launch)
{
    const MacroUse *use = node_locate(parser, reference)->first_use;
    size_t index;
    const File *file = use ? location_spelling(parser, clang_getCursorLocation(reference->cursor), &index) : NULL;
    if (!file || file != use->file || !file->is_editable || launch->callee_span.exact)
        return;
    const Token *name = token_at(&file->tokens, index);
    const size_t close = token_closing(&file->tokens, index - 1);
    if (name->begin <= use->begin || name->end >= use->end || !token_is(name - 1, "(") || close >= file->tokens.count ||
        !token_is(name, node_name(parser, reference)) || name[1].text[0] != '<')
        return;
    launch->callee_span = file_span(parser, use->file, name->begin, name->end, true);
    launch->span = file_span(parser, use->file, name->begin, file->tokens.items[close].begin, true);
    launch->statement = (Span){0};
}

/* A library's functions, such as dim3's constructor or a tensor's size(), are taken to change nothing. */
static bool may_have_effects(Parser *parser, Node *root, unsigned depth)
{
    enum { DEEPEST_CALL = 4 };
    for (Node *node = root; node; node = node_next(root, node)) {
        const bool is_operator = node->kind == CXCursor_BinaryOperator || node->kind == CXCursor_UnaryOperator ||
                                 node->kind == CXCursor_CompoundAssignOperator;
        if (is_operator && node_has_own_effect(node))
            return true;
        const CXCursor callee = node->kind == CXCursor_CallExpr ? node_referenced(node) : clang_getNullCursor();
        if (node->kind != CXCursor_CallExpr || (cursor_is_function(callee) && !cursor_is_users(parser, callee)) ||
            clang_CXXMethod_isDefaulted(callee))
            continue;
        const CXCursor definition = clang_getCursorDefinition(callee);
        if (depth == DEEPEST_CALL || !cursor_is_function(definition) ||
            may_have_effects(parser, tree_of(parser, definition), depth + 1))
            return true;
    }
    return false;
}

typedef struct {
    bool has_effects;
    bool may_change; /* by the effects of other code */
} Operands;

static Operands study_operands(const Evaluator *evaluator, Nodes operands)
{
    Parser *parser = evaluator->l->parser;
    Operands found = {0};
    VEC_FOR (root, operands) {
        found.has_effects |= may_have_effects(parser, root, 0);
        for (Node *node = root; node; node = node_next(root, node)) {
            const CXCursor named = node->kind == CXCursor_DeclRefExpr ? node_referenced(node) : clang_getNullCursor();
            const bool is_variable = named.kind == CXCursor_VarDecl || named.kind == CXCursor_ParmDecl;
            const bool follows_pointer =
                (node->kind == CXCursor_UnaryOperator || node->kind == CXCursor_MemberRefExpr ||
                 node->kind == CXCursor_ArraySubscriptExpr) &&
                (!node->children.count || node_type(parser, node->children.items[0])->kind == TYPE_POINTER);
            found.may_change |= follows_pointer || (is_variable && !is_unchanged(evaluator, named));
        }
    }
    found.may_change |= found.has_effects;
    return found;
}

static bool depends_on_order(const Evaluator *evaluator, const Call *configuration, Node *launch)
{
    const Operands first = study_operands(evaluator, configuration->arguments);
    const Operands second = study_operands(evaluator, call_of(evaluator->l->parser, launch).arguments);
    return (first.has_effects && second.may_change) || (second.has_effects && first.may_change);
}

static void find_brackets(Parser *parser, Launch *launch)
{
    if (!span_editable(launch->span) || !span_contains(launch->span, launch->callee_span))
        return;
    File *file = editable_file_of(parser, launch->span.file);
    const Tokens *tokens = &file->tokens;
    const size_t end = file_token_index(parser, file, launch->span.end);
    size_t open = file_token_index(parser, file, launch->callee_span.end);
    while (open < end && !token_is(token_at(tokens, open), "<<<"))
        open++;
    size_t close = open;
    while (close < end && !(token_is(token_at(tokens, close), ">>>") && token_is(token_at(tokens, close + 1), "(")))
        close = token_nesting(token_at(tokens, close)) > 0 ? token_closing(tokens, close) + 1 : close + 1;
    if (close >= end)
        return;
    /* The blanks before it go too, unless they end a comment. */
    const unsigned gap = token_at(tokens, open - 1)->end, begin = token_at(tokens, open)->begin;
    const bool has_comment = memchr(launch->span.file->bytes + gap, '/', begin - gap);
    launch->open_span = file_span(parser, file, has_comment ? begin : gap, token_at(tokens, open)->end, true);
    launch->close_span =
        file_span(parser, file, token_at(tokens, close)->begin, token_at(tokens, close + 1)->end, true);
}

static void find_prototype(Parser *parser, Span name, Launch *launch)
{
    if (!span_editable(name))
        return;
    File *file = editable_file_of(parser, name.file);
    const Tokens *tokens = &file->tokens;
    const size_t open = file_token_index(parser, file, name.end), close = token_closing(tokens, open);
    if (!token_is(token_at(tokens, open), "(") || !token_is(token_at(tokens, close + 1), ";"))
        return;
    launch->prototype = file_span(parser, file, name.begin, token_at(tokens, close + 1)->end, true);
    launch->prototype_parameters =
        file_span(parser, file, token_at(tokens, open)->end, token_at(tokens, close)->begin, true);
}

static void describe_named(Evaluator *evaluator, Node *reference, Node *node, const Call *configuration, Launch *launch)
{
    Parser *parser = evaluator->l->parser;
    launch->callee_span = name_span(parser, reference->cursor);
    find_prototype(parser, name_span(parser, node_referenced(reference)), launch);
    if (node_is_launch(parser, node)) {
        describe_statement(parser, node, launch);
        if (parser->unit->is_hip)
            describe_launch_macro(parser, node, node_name(parser, reference), launch);
        describe_launch_in_argument(parser, reference, launch);
        launch->depends_on_order = depends_on_order(evaluator, configuration, node);
    } else {
        launch->api_span = node_span(parser, call_of(parser, node).callee);
        launch->reference_span = node_span(parser, reference);
    }
    find_brackets(parser, launch);
}

static void describe_by_pointer(Parser *parser, Node *reference, LaunchUse use, Launch *launch)
{
    if (use.call) {
        Node *size = helper_shared_size(parser, use, launch);
        launch->span = node_span(parser, use.call);
        launch->shared_span = node_span(parser, size);
        launch->shared_is_pure = size && node_is_pure(size);
    }
    if ((!use.call && !node_is_launch(parser, use.launch)) || !reference_can_replace(parser, reference, use.operand))
        return;
    launch->callee_span = name_span(parser, reference->cursor);
    launch->reference_span = node_span(parser, reference);
    launch->pointer_span = node_span(parser, use.operand);
    describe_statement(parser, use.call ? use.call : use.launch, launch);
}

static void add_launch(Lowering *l, Node *reference, LaunchUse use)
{
    Parser *parser = l->parser;
    Node *node = use.launch;
    Evaluator evaluator = {.l = l, .function = reference};
    while (evaluator.function->parent)
        evaluator.function = evaluator.function->parent;
    if (use.call) {
        evaluator.helper = tree_of(parser, clang_getCursorDefinition(node_referenced(use.call)));
        evaluator.helper_arguments = call_with_defaults(l, use.call).arguments;
    }
    const bool is_by_api = !node_is_launch(parser, node);
    const Call configuration = is_by_api ? api_configuration(parser, node) : call_of(parser, node->children.items[1]);
    if (configuration.arguments.count < 3)
        return;
    Launch launch = {.span = node_span(parser, node)};
    /* The host's names are not the kernel's. */
    Frame *own = l->frame, host = {.owner = &host, .definition = clang_getNullCursor()};
    host.kernel_arguments = template_arguments(parser, reference);
    l->frame = &host;
    describe_configuration(&evaluator, &configuration, &launch);
    const Nodes arguments = is_by_api ? (Nodes){0} : call_of(parser, node).arguments;
    VEC_FOR (argument, arguments) {
        int64_t value;
        const bool is_known = evaluate(&evaluator, argument, &value);
        VEC_PUSH(l->arena, launch.arguments, is_known ? value : -1);
    }
    l->frame = own;
    if (use.call || use.operand != reference)
        describe_by_pointer(parser, reference, use, &launch);
    else
        describe_named(&evaluator, reference, node, &configuration, &launch);
    VEC_PUSH(l->arena, l->kernel->launches, launch);
}

void launches_add_use(Lowering *l, Node *reference)
{
    const KernelUses uses = kernel_uses_of(l->parser, reference);
    l->kernel->opts_into_shared |= uses.opts_into_shared;
    l->kernel->is_observed |= uses.is_observed;
    VEC_FOR (use, uses.launches)
        add_launch(l, reference, use);
}

bool launch_passes_bytes_by_pointer(Parser *parser, Node *node)
{
    if (node->kind != CXCursor_CallExpr || !node_is_launch(parser, node))
        return false;
    const CXCursor callee = node_referenced(node_unwrapped(node->children.items[0]));
    const Nodes arguments = call_of(parser, node->children.items[1]).arguments;
    int64_t bytes;
    return (callee.kind == CXCursor_VarDecl || callee.kind == CXCursor_ParmDecl || callee.kind == CXCursor_FieldDecl ||
            node_unwrapped(node->children.items[0])->kind == CXCursor_ArraySubscriptExpr) &&
           arguments.count > 2 && node_span(parser, arguments.items[2]).file &&
           !(node_evaluate(arguments.items[2], &bytes) && !bytes);
}
