#include "frontend/parse/instances.h"

#include "frontend/lower/types.h"
#include "frontend/parse/functions.h"
#include "frontend/parse/overlays.h"
#include "frontend/parse/prelude.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/expand.h"

#include <string.h>

#define HEADER_NAME "copylift_instances.h"

/* ---- Choosing probes ---- */

typedef struct {
    VEC(Node *) parameters; /* up to the last that has no default */
    size_t types, sizes;
} Signature;

static bool is_template_parameter(const Node *node)
{
    return node->kind == CXCursor_TemplateTypeParameter || node->kind == CXCursor_NonTypeTemplateParameter ||
           node->kind == CXCursor_TemplateTemplateParameter;
}

static bool has_token(Parser *parser, Node *node, const char *words)
{
    File *file = node_locate(parser, node)->file;
    const Tokens tokens = file ? file_expanded_tokens(parser, file, node->begin, node->end) : (Tokens){0};
    VEC_FOR (token, tokens)
        if (token_in(&token, words))
            return true;
    return false;
}

static bool is_size(Parser *parser, const Node *parameter)
{
    return parameter->kind == CXCursor_NonTypeTemplateParameter && node_type(parser, parameter)->kind == TYPE_INTEGER;
}

/* False if some parameter is of a kind for which nothing can be guessed. */
static bool read_signature(Parser *parser, const Node *pattern, Signature *signature)
{
    VEC_FOR (child, pattern->children)
        if (is_template_parameter(child))
            VEC_PUSH(parser->scratch, signature->parameters, child);
    while (signature->parameters.count && has_token(parser, VEC_LAST(signature->parameters), "="))
        signature->parameters.count--;
    VEC_FOR (parameter, signature->parameters) {
        const bool is_type = parameter->kind == CXCursor_TemplateTypeParameter;
        if (has_token(parser, parameter, "...") || (!is_type && !type_is_integral(node_type(parser, parameter))))
            return false;
        signature->types += is_type;
        signature->sizes += is_size(parser, parameter);
    }
    return true;
}

/* Its integer parameters are mere numbers: they select no specialisation, overload or branch. */
static bool takes_plain_numbers(Parser *parser, Node *pattern)
{
    for (const Node *node = pattern; node; node = node_next(pattern, node)) {
        const bool names_function = node->kind == CXCursor_DeclRefExpr && cursor_is_function(node_referenced(node));
        if (node->kind == CXCursor_TemplateRef || node->kind == CXCursor_LambdaExpr ||
            (names_function && cursor_is_users(parser, node_referenced(node))))
            return false;
        if (node->kind == CXCursor_OverloadedDeclRef)
            for (unsigned i = 0; i < clang_getNumOverloadedDecls(node->cursor); i++)
                if (cursor_is_users(parser, clang_getOverloadedDecl(node->cursor, i)))
                    return false;
        if (node->kind == CXCursor_IfStmt && !token_is(node_token(parser, node, 1), "("))
            return false;
    }
    return !has_token(parser, pattern, "decltype");
}

static const char *probe_text(Parser *parser, const Kernel *kernel, const Signature *signature, const char *first_type,
                              const char *other_type, int size)
{
    Text text = {.arena = parser->arena};
    text_addf(&text, "%s%s<", kernel->scope, kernel->function->name);
    const char *type = first_type, *separator = "";
    VEC_FOR (parameter, signature->parameters) {
        if (parameter->kind == CXCursor_TemplateTypeParameter) {
            text_addf(&text, "%s%s", separator, type);
            type = other_type;
        } else {
            text_addf(&text, "%s%d", separator, is_size(parser, parameter) ? size : 1);
        }
        separator = ", ";
    }
    text_add(&text, ">");
    return text_string(&text);
}

void instances_choose_probes(Lowering *l, Node *pattern)
{
    static const char *const types[] = {"float", "double", "int"};
    enum { SMALLEST_SIZE = 16, LARGEST_SIZE = 1024, ANY_SIZE = 32 };
    Parser *parser = l->parser;
    Signature signature = {0};
    if (!has_token(parser, pattern, "shared __shared__ __syncthreads sync") ||
        !read_signature(parser, pattern, &signature) || (signature.sizes > 1 && !takes_plain_numbers(parser, pattern)))
        return;
    const int first = signature.sizes == 1 ? SMALLEST_SIZE : ANY_SIZE,
              last = signature.sizes == 1 ? LARGEST_SIZE : first;
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        /* A further type is often that of an index. */
        const char *others[] = {types[t], "int"};
        for (size_t o = 0; o < COUNT_OF(others); o++) {
            for (int size = first; size <= last; size *= 2) {
                const char *text = probe_text(parser, l->kernel, &signature, types[t], others[o], size);
                if (!strings_contain(l->kernel->probes, text))
                    VEC_PUSH(parser->arena, l->kernel->probes, text);
            }
        }
    }
}

/* ---- Asking clang for them ---- */

void instances_add_header(Parser *parser, ParseRequest *request)
{
    static const char inclusion[] = "\n\n#include <" HEADER_NAME ">\n";
    Text header = {.arena = parser->scratch};
    for (size_t i = 0; i < request->instances.count; i++)
        text_addf(&header, "void __copylift_instance_%zu() { auto kernel = &%s; }\n", i,
                  request->instances.items[i].text);
    if (header.length && prelude_add_header(parser->scratch, request, HEADER_NAME, text_string(&header)))
        parser->appended = overlays_append(parser->scratch, request, inclusion) ? strlen(inclusion) : 0;
}

static size_t line_in_header(Parser *parser, CXSourceLocation location)
{
    CXFile handle;
    unsigned line;
    clang_getExpansionLocation(location, &handle, &line, NULL, NULL);
    const File *file = file_of(parser, handle);
    return file && string_ends_with(file->path, "/" HEADER_NAME) ? line : 0;
}

size_t instances_blamed(Parser *parser, CXDiagnostic error)
{
    size_t line = line_in_header(parser, clang_getDiagnosticLocation(error));
    CXDiagnosticSet notes = clang_getChildDiagnostics(error);
    for (unsigned i = 0; i < clang_getNumDiagnosticsInSet(notes) && !line; i++) {
        CXDiagnostic note = clang_getDiagnosticInSet(notes, i);
        line = line_in_header(parser, clang_getDiagnosticLocation(note));
        clang_disposeDiagnostic(note);
    }
    return line;
}

/* ---- What they turn out to be ---- */

void instances_note(Parser *parser, CXCursor declaration)
{
    const size_t line = declaration.kind == CXCursor_FunctionDecl && parser->request->instances.count
                            ? line_in_header(parser, clang_getCursorLocation(declaration))
                            : 0;
    if (!line || line > parser->request->instances.count)
        return;
    Node *root = tree_of(parser, declaration);
    for (const Node *node = root; node; node = node_next(root, node))
        if (node->kind == CXCursor_DeclRefExpr && cursor_is_function(node_referenced(node)))
            *table_pointer_slot(parser->scratch, &parser->instances, declaration_key(node_referenced(node))) =
                &parser->request->instances.items[line - 1];
}

void instances_mark(Lowering *l)
{
    Parser *parser = l->parser;
    Kernel *kernel = l->kernel;
    const Instantiation *instance = table_find_pointer(&parser->instances, declaration_key(l->definition));
    kernel->is_probe = instance && instance->is_probe;
    if (kernel->is_probe)
        kernel->name = kernel->function->name;
    if (!kernel->template_constants)
        return;
    Node *pattern = tree_of(parser, function_pattern(l->definition));
    Signature signature = {0};
    if (pattern->kind != CXCursor_FunctionTemplate || !read_signature(parser, pattern, &signature) ||
        !takes_plain_numbers(parser, pattern))
        return;
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *constant = &kernel->constants.items[i];
        const ConstantSet bit = (ConstantSet)1 << i;
        if (constant->type || constant->function || constant->is_enumeration || constant->scope != kernel->function)
            continue;
        kernel->template_constants &= ~bit;
        VEC_FOR (parameter, signature.parameters)
            if (kernel->is_probe && signature.sizes > 1 && is_size(parser, parameter) &&
                string_equal(node_name(parser, parameter), constant->name))
                kernel->arbitrary_constants |= bit;
    }
    kernel->only_computes_numbers = kernel->template_constants == type_constants(kernel, kernel->template_constants);
}
