#include "frontend/parse/kernel_uses.h"

#include "frontend/parse/references.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/expand.h"

enum { DEEPEST_COPY = 4 };

static Node *root_of(Node *node)
{
    while (node->parent)
        node = node->parent;
    return node;
}

static bool is_address_of(const Node *node)
{
    return node->kind == CXCursor_UnaryOperator &&
           clang_getCursorUnaryOperatorKind(node->cursor) == CXUnaryOperator_AddrOf;
}

/* The outermost of the casts, parentheses and `&` around a node. */
static Node *with_conversions(Node *node)
{
    while (node->parent && (node_is_wrapper(node->parent) || node_is_cast(node->parent) || is_address_of(node->parent)))
        node = node->parent;
    return node;
}

static bool names(const Node *node, CXCursor variable)
{
    return node->kind == CXCursor_DeclRefExpr && clang_equalCursors(node_referenced(node), variable);
}

static bool is_library_call(Parser *parser, const Node *node, const char *functions)
{
    return node && node->kind == CXCursor_CallExpr && word_in(node_name(parser, node), functions) &&
           !cursor_is_users(parser, node_referenced(node));
}

/* The bytes that a call allows as a kernel's dynamic shared memory; NULL for any other node. */
static Node *allowed_bytes(Parser *parser, Node *node)
{
    const Nodes arguments = is_library_call(parser, node, "cudaFuncSetAttribute hipFuncSetAttribute")
                                ? call_of(parser, node).arguments
                                : (Nodes){0};
    return arguments.count == 3 &&
                   string_ends_with(node_name(parser, node_unwrapped(arguments.items[1])), "MaxDynamicSharedMemorySize")
               ? arguments.items[2]
               : NULL;
}

/* The parameter that receives an argument of a plain function of the user's; a null cursor for any other. */
static CXCursor receiver_of(Parser *parser, Node *argument)
{
    const Call call = call_of(parser, argument->parent);
    const CXCursor definition = clang_getCursorDefinition(call.function);
    if (definition.kind != CXCursor_FunctionDecl || !cursor_is_users(parser, definition) ||
        node_is_launch(parser, argument->parent))
        return clang_getNullCursor();
    unsigned index = 0;
    while (index < call.arguments.count && call.arguments.items[index] != argument)
        index++;
    return clang_Cursor_getArgument(definition, index);
}

static Node *helper_of(Parser *parser, Node *call)
{
    return tree_of(parser, clang_getCursorDefinition(node_referenced(call)));
}

static bool is_named_in_hidden_code(Parser *parser, Node *function, CXCursor variable)
{
    const Spans *hidden = hidden_places(parser, cursor_name(parser, variable));
    for (size_t i = 0; hidden && i < hidden->count; i++)
        if (span_contains(node_span(parser, function), hidden->items[i]))
            return true;
    return false;
}

static void follow(Parser *parser, Node *use, LaunchUse way, unsigned depth, KernelUses *uses);

/* An assignment to the variable is a use that `follow` does not know, and so counts as observing the kernel. */
static void follow_variable(Parser *parser, Node *function, CXCursor variable, LaunchUse way, unsigned depth,
                            KernelUses *uses)
{
    uses->is_observed |= function->is_too_deep || is_named_in_hidden_code(parser, function, variable);
    for (Node *node = function; node; node = node_next(function, node))
        if (names(node, variable))
            follow(parser, node, way, depth + 1, uses);
}

static void follow(Parser *parser, Node *use, LaunchUse way, unsigned depth, KernelUses *uses)
{
    Node *operand = with_conversions(use), *user = operand->parent;
    const bool is_argument = user && user->kind == CXCursor_CallExpr;
    way.operand = way.call ? way.operand : use;
    way.launch = user;
    if ((is_argument && node_is_launch(parser, user) && node_unwrapped(user->children.items[0]) == use) ||
        is_library_call(parser, user, "cudaLaunchKernel hipLaunchKernel")) {
        VEC_PUSH(parser->scratch, uses->launches, way);
    } else if (allowed_bytes(parser, user)) {
        uses->opts_into_shared = true;
    } else if (user && user->kind == CXCursor_VarDecl && user->parent && user->parent->kind == CXCursor_DeclStmt &&
               depth < DEEPEST_COPY) {
        follow_variable(parser, root_of(user), user->cursor, way, depth, uses);
    } else if (is_argument && !way.call && receiver_of(parser, operand).kind == CXCursor_ParmDecl) {
        way.call = user;
        follow_variable(parser, helper_of(parser, user), receiver_of(parser, operand), way, depth, uses);
    } else {
        uses->is_observed = true;
    }
}

KernelUses kernel_uses_of(Parser *parser, Node *reference)
{
    KernelUses uses = {0};
    follow(parser, reference, (LaunchUse){0}, 0, &uses);
    /* The variable may hold another kernel by the time of a launch. */
    uses.launches.count = uses.is_observed ? 0 : uses.launches.count;
    return uses;
}

/* ---- Launching another entry point the same way ---- */

static bool is_cast_on_its_way(Node *node)
{
    for (const Node *last = with_conversions(node); node != last; node = node->parent)
        if (node_is_cast(node->parent))
            return true;
    return false;
}

static bool redefines_macros(Parser *parser, File *file, unsigned begin, unsigned end)
{
    for (size_t i = file_token_index(parser, file, begin); i < file_token_index(parser, file, end); i++)
        if (file->tokens.items[i].starts_directive && token_in(token_at(&file->tokens, i + 1), "define undef include"))
            return true;
    return false;
}

/* A declared pointer type could choose among overloads, or deduce template arguments. */
static bool takes_its_type(Parser *parser, Node *variable, const Node *reference)
{
    const Tokens words =
        file_expanded_tokens(parser, reference->file, node_locate(parser, variable)->begin, reference->begin);
    VEC_FOR (word, words)
        if (token_is(&word, "auto"))
            return true;
    return clang_Cursor_getNumTemplateArguments(node_referenced(reference)) <= 0;
}

bool reference_can_replace(Parser *parser, Node *reference, Node *operand)
{
    const Span text = node_span(parser, reference), place = node_span(parser, operand);
    if (!span_editable(text) || !span_editable(place) || is_cast_on_its_way(reference) || is_cast_on_its_way(operand))
        return false;
    if (operand == reference)
        return true;
    Node *variable = with_conversions(reference)->parent, *function = root_of(reference);
    if (!names(operand, variable->cursor) || text.file != place.file || !takes_its_type(parser, variable, reference) ||
        redefines_macros(parser, reference->file, text.end, place.begin))
        return false;
    for (const Node *around = operand; around != variable->parent->parent; around = around->parent)
        if (!around || around->kind == CXCursor_LambdaExpr)
            return false;
    const Tokens words = file_expanded_tokens(parser, reference->file, text.begin, text.end);
    for (Node *node = variable; node && node != operand; node = node_next(function, node))
        for (size_t i = 0; clang_isDeclaration(node->kind) && i < words.count; i++)
            if (token_is(&words.items[i], node_name(parser, node)))
                return false;
    return true;
}

static Node *launched_bytes(Parser *parser, Node *launch)
{
    const bool has_brackets = node_is_launch(parser, launch);
    const Nodes arguments = call_of(parser, has_brackets ? launch->children.items[1] : launch).arguments;
    const size_t place = has_brackets ? 2 : 4;
    return place < arguments.count ? arguments.items[place] : NULL;
}

static CXType value_type(CXCursor cursor)
{
    return clang_getUnqualifiedType(clang_getCanonicalType(clang_getNonReferenceType(clang_getCursorType(cursor))));
}

/* The size of several stages may not fit a type that holds the size of one. */
static bool holds_any_size(CXCursor cursor)
{
    const enum CXTypeKind kind = value_type(cursor).kind;
    return (kind >= CXType_UInt && kind <= CXType_ULongLong) || (kind >= CXType_Int && kind <= CXType_LongLong);
}

static Node *without_casts(Node *node)
{
    while (node && node_is_cast(node = node_unwrapped(node)) && holds_any_size(node->cursor))
        node = node_last_child(node);
    return node;
}

/* True if the node sets the limit, or names a variable of the branch that does, such as one for the call's status. */
static bool concerns_limit(Parser *parser, Node *root, Node *branch)
{
    for (Node *node = root; node; node = node_next(root, node)) {
        if (allowed_bytes(parser, node))
            return true;
        for (const Node *own = branch; own && node->kind == CXCursor_DeclRefExpr; own = node_next(branch, own))
            if (own->kind == CXCursor_VarDecl && names(node, own->cursor))
                return true;
    }
    return false;
}

/* True if the node is part of a call that sets the limit or checks its status, or runs only after a test of that. */
static bool handles_status(Parser *parser, Node *node, Node *branch)
{
    for (; node != branch->parent; node = node->parent) {
        const bool tests = node->kind == CXCursor_IfStmt || node->kind == CXCursor_ConditionalOperator;
        if ((tests || node->kind == CXCursor_CallExpr) &&
            concerns_limit(parser, tests ? node_child(node, 0) : node, branch))
            return true;
    }
    return false;
}

static bool calls_or_jumps(const Node *node)
{
    return node->kind == CXCursor_CallExpr || (node->kind >= CXCursor_GotoStmt && node->kind <= CXCursor_ReturnStmt);
}

/* In `if (bytes > 48 * 1024) cudaFuncSetAttribute(...);` the test decides nothing but that call. */
static bool only_guards_limit(Parser *parser, Node *use)
{
    Node *test = use;
    while (test->parent && clang_isExpression(test->parent->kind))
        test = test->parent;
    Node *branch = test->parent;
    if (!branch || branch->kind != CXCursor_IfStmt || branch->children.count != 2 || node_child(branch, 0) != test ||
        !node_is_pure(test))
        return false;
    bool sets_limit = false;
    for (Node *node = node_child(branch, 1); node; node = node_next(node_child(branch, 1), node)) {
        if (node_is_launch(parser, node) ||
            (calls_or_jumps(node) ? !handles_status(parser, node, node_child(branch, 1)) : node_has_own_effect(node)))
            return false;
        sets_limit |= allowed_bytes(parser, node) != NULL;
    }
    return sets_limit;
}

static bool is_pointer_to_function(const Node *node)
{
    const CXType type = clang_getCanonicalType(clang_getCursorType(node->cursor));
    return type.kind == CXType_FunctionProto || clang_getPointeeType(type).kind == CXType_FunctionProto;
}

/* True if the helper passes `size` to all launches and limits that it has, and has no other use for it. */
static bool only_passes_on(Parser *parser, Node *helper, CXCursor size, size_t launches, bool *sets_limit)
{
    Nodes passed = {0};
    for (Node *node = helper; node; node = node_next(helper, node)) {
        const bool launches_here =
            node_is_launch(parser, node) || is_library_call(parser, node, "cudaLaunchKernel hipLaunchKernel");
        Node *bytes = without_casts(launches_here ? launched_bytes(parser, node) : allowed_bytes(parser, node));
        /* A static variable may record that the limit has been raised, for whichever kernel came first. */
        if ((node->kind == CXCursor_VarDecl && clang_Cursor_hasVarDeclGlobalStorage(node->cursor) == 1) ||
            (bytes ? !names(bytes, size) : launches_here) ||
            (names(node, size) && !VEC_HAS(passed, node) && !only_guards_limit(parser, node)))
            return false;
        if (bytes)
            VEC_PUSH(parser->scratch, passed, bytes);
        launches -= launches_here;
        *sets_limit |= bytes && !launches_here;
    }
    return !launches && !is_named_in_hidden_code(parser, helper, size);
}

/* The parameter can be given a computed size in place of a variable. */
static bool takes_any_size(CXCursor parameter)
{
    const CXType type = clang_getCanonicalType(clang_getCursorType(parameter));
    return holds_any_size(parameter) &&
           (type.kind != CXType_LValueReference || clang_isConstQualifiedType(clang_getPointeeType(type)));
}

Node *helper_shared_size(Parser *parser, LaunchUse use, Launch *launch)
{
    const Node *size = without_casts(launched_bytes(parser, use.launch));
    const Nodes arguments = call_of(parser, use.call).arguments;
    Node *found = NULL;
    int kernels = 0;
    VEC_FOR (argument, arguments) {
        kernels += is_pointer_to_function(argument);
        found = size && names(size, receiver_of(parser, argument)) ? argument : found;
    }
    const size_t launches = kernel_uses_of(parser, use.operand).launches.count;
    if (!found || kernels != 1 || !takes_any_size(node_referenced(size)) ||
        !only_passes_on(parser, helper_of(parser, use.call), node_referenced(size), launches,
                        &launch->sets_shared_limit))
        return NULL;
    const CXType type = value_type(node_referenced(size));
    launch->shared_type = type.kind == CXType_ULong ? NULL : take_string(parser->arena, clang_getTypeSpelling(type));
    return found;
}
