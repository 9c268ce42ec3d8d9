#include "frontend/parse/repairs.h"

#include "frontend/parse/overlays.h"
#include "frontend/parse/prelude.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"

#include <stdio.h>
#include <string.h>

/* Stands for `__shared__` where clang objects: to a constructor, which nvcc does not run, or to an extern variable that
 * is no array of unknown size. */
#define SHARED_ANNOTATION "copylift shared"

bool declares_shared_memory(Parser *parser, const Node *declaration)
{
    const Node *annotation = node_child_of_kind(declaration, CXCursor_AnnotateAttr);
    return node_child_of_kind(declaration, CXCursor_CUDASharedAttr) ||
           (annotation && string_equal(node_name(parser, annotation), SHARED_ANNOTATION));
}

/* ---- Launches ---- */

/* Joins the brackets of tokens [first, last] at the start of their text, if only blanks lie between them. */
static bool join_brackets(char *bytes, const Token *first, const Token *last, char bracket)
{
    const size_t length = last->end - first->begin;
    size_t count = 0;
    for (const char *at = bytes + first->begin; at < bytes + last->end; at++) {
        if (*at != bracket && *at != ' ' && *at != '\t')
            return false;
        count += *at == bracket;
    }
    if (count != 3 || length == 3)
        return false;
    memset(bytes + first->begin, ' ', length);
    memset(bytes + (bracket == '<' ? first->begin : last->end - 3), bracket, 3);
    return true;
}

/* `kernel << <grid, block>> >(...)`, as some editors reformat it. */
static bool repair_launches(const Tokens *tokens, char *bytes)
{
    bool repaired = false, is_open = false;
    for (size_t i = 0; i + 2 < tokens->count; i++) {
        const Token *token = &tokens->items[i];
        if (token_in(token, "<<< ;"))
            is_open = token_is(token, "<<<");
        else if (token_is(token, "<<") && token_is(token + 1, "<"))
            repaired = (is_open = join_brackets(bytes, token, token + 1, '<')) || repaired;
        else if (is_open && token_is(token, ">>") && token_is(token + 1, ">") && token_is(token + 2, "("))
            repaired = join_brackets(bytes, token, token + 1, '>') || repaired;
    }
    return repaired;
}

static bool repair_all_launches(Parser *parser, const ParseResult *result, ParseRequest *request)
{
    bool any = false;
    VEC_FOR (file, parser->editable) {
        bool has_error = false;
        VEC_FOR (error, result->errors)
            has_error |= error.span.file == file->source;
        if (!has_error)
            continue;
        file_tokenise(parser, file);
        any |= repair_launches(&file->tokens, overlays_open(parser->scratch, request, file->source));
    }
    return any;
}

/* ---- Single tokens ---- */

/* Writes over a word the name of a new macro that is as long, and that expands to `text`. */
static bool respell(Parser *parser, ParseRequest *request, const Token *word, const char *text)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const size_t length = word->end - word->begin, base = strlen(digits);
    if (!word->file || !word->file->is_editable || (word->kind != CXToken_Identifier && word->kind != CXToken_Keyword))
        return false;
    char *place = overlays_open(parser->scratch, request, word->file->source) + word->begin;
    size_t number = 0;
    VEC_FOR (argument, request->arguments)
        number += string_starts_with(argument, "-D$") && strcspn(argument, "=") == length + strlen("-D");
    char *name = string_slice(parser->scratch, place, length);
    for (size_t i = length - 1; i > 0; i--, number /= base)
        name[i] = digits[number % base];
    if (*place == '$' || number)
        return false;
    *name = '$';
    memcpy(place, name, length);
    VEC_PUSH(parser->scratch, request->arguments, string_format(parser->scratch, "-D%s=%s", name, text));
    return true;
}

static bool insert_before(Parser *parser, ParseRequest *request, const Token *word, const char *text)
{
    return respell(parser, request, word, string_format(parser->scratch, "%s %s", text, word->text));
}

/* The token at the diagnostic, or the use of the vendor's macro that holds it. NULL unless that is the user's. */
static const Token *token_of(Parser *parser, CXDiagnostic diagnostic)
{
    const CXSourceLocation location = clang_getDiagnosticLocation(diagnostic);
    unsigned offset;
    size_t index;
    File *file = location_expansion(parser, location, &offset);
    if (!file || !file->is_editable)
        return NULL;
    const File *spelled = location_spelling(parser, location, &index);
    return spelled && spelled->is_editable ? token_at(&spelled->tokens, index)
                                           : token_at(&file->tokens, file_token_index(parser, file, offset));
}

/* The annotation stands for __shared__. A variable outside a function has to be on the device too. */
static bool repair_shared_variable(Parser *parser, ParseRequest *request, const Token *at, bool is_extern)
{
    const Token *first = at->file->tokens.items;
    while (at > first && !token_in(at, "__shared__ ; { }"))
        at--;
    return token_is(at, "__shared__") &&
           respell(parser, request, at,
                   is_extern ? "__attribute__((device, annotate(\"" SHARED_ANNOTATION "\")))"
                             : "__attribute__((annotate(\"" SHARED_ANNOTATION "\")))");
}

/* The start of `A<T>::f` or `A::~A`, given its last name. */
static const Token *start_of_qualified_name(const Token *at)
{
    const Token *first = at->file ? at->file->tokens.items : at;
    while (at - first > 2 && token_is(at - 1, "::")) {
        at -= 2;
        for (int depth = 0; at > first && (depth += token_is(at, ">") + 2 * token_is(at, ">>")) > 0; at--)
            depth -= token_is(at, "<");
    }
    return at;
}

static const char *execution_space(Parser *parser, CXDiagnostic diagnostic)
{
    const CXCursor function = clang_getCursor(parser->clang, clang_getDiagnosticLocation(diagnostic));
    if (!cursor_has_attribute(function, CXCursor_CUDADeviceAttr))
        return NULL;
    return cursor_has_attribute(function, CXCursor_CUDAHostAttr) ? "__attribute__((host, device))"
                                                                 : "__attribute__((device))";
}

/* nvcc merges the __host__ and __device__ of a function's declarations. To clang they are overloads. */
static bool repair_execution_space(Parser *parser, ParseRequest *request, CXDiagnostic error, bool is_redeclaration)
{
    CXDiagnosticSet notes = clang_getChildDiagnostics(error);
    const Token *name = token_of(parser, error);
    bool any = false;
    for (unsigned i = 0; name && i < clang_getNumDiagnosticsInSet(notes); i++) {
        CXDiagnostic note = clang_getDiagnosticInSet(notes, i);
        const char *text = take_string(parser->scratch, clang_getDiagnosticSpelling(note));
        const char *space = execution_space(parser, note);
        if (is_redeclaration) {
            space = "__attribute__((host, device))";
            if (token_of(parser, note))
                any |= insert_before(parser, request, start_of_qualified_name(token_of(parser, note)), space);
        }
        if (space && (is_redeclaration || strstr(text, "target attributes") || strstr(text, "nearly matches")))
            any |= insert_before(parser, request, start_of_qualified_name(name), space);
        clang_disposeDiagnostic(note);
    }
    return any;
}

static bool blank_out(Parser *parser, ParseRequest *request, const Token *first, const Token *last)
{
    char *bytes = overlays_open(parser->scratch, request, first->file->source);
    for (const Token *token = first; token <= last; token++)
        memset(bytes + token->begin, ' ', token->end - token->begin);
    return first <= last;
}

/* `__device__ __shared__ int n;` in a function. */
static bool repair_device_shared(Parser *parser, ParseRequest *request, const Token *at)
{
    const Token *device = NULL, *shared = NULL;
    while (at < &VEC_LAST(at->file->tokens) && !token_in(at + 1, "; { }"))
        at++;
    for (; at > at->file->tokens.items && !token_in(at, "; { }"); at--) {
        device = token_is(at, "__device__") ? at : device;
        shared = token_is(at, "__shared__") ? at : shared;
    }
    return device && shared && blank_out(parser, request, device, device);
}

/* Doubles the sign at `at` in a string literal, and keeps its length by dropping a blank after a comma, or its last
 * semicolon. */
static bool double_percent_sign(char *begin, char *at, char *end)
{
    char *blank = memmem(begin, (size_t)(end - begin), ", ", 2);
    char *spare = blank ? blank + 1 : end[-2] == ';' ? end - 2 : NULL;
    if (spare && spare < at)
        memmove(spare, spare + 1, (size_t)(at - spare));
    else if (spare)
        memmove(at + 1, at, (size_t)(spare - at));
    return spare;
}

/* nvcc takes `%laneid` for `%%laneid`. */
static bool repair_percent_signs(Parser *parser, ParseRequest *request, const Token *at)
{
    const Tokens *tokens = &at->file->tokens;
    while (at > tokens->items && !token_in(at, "asm __asm__ __asm"))
        at--;
    char *bytes = overlays_open(parser->scratch, request, at->file->source);
    bool any = false;
    for (; at < tokens->items + tokens->count && !token_in(at, ": :: ;"); at++) {
        char *begin = bytes + at->begin, *end = bytes + at->end;
        for (char *c = begin; *begin == '"' && c < end; c++) {
            if (*c == '%' && c[1] == '%')
                c++;
            else if (*c == '%' && strspn(c + 1, "abcdefghijklmnopqrstuvwxyz_") > 1)
                any |= double_percent_sign(begin, c++, end);
        }
    }
    return any;
}

static bool repair_error(Parser *parser, ParseRequest *request, CXDiagnostic error)
{
    const char *message = take_string(parser->scratch, clang_getDiagnosticSpelling(error));
    const Token *token = token_of(parser, error);
    if (!token || !token->file)
        return false;
    if (strstr(message, "initialization is not supported for __shared__"))
        return repair_shared_variable(parser, request, token, false);
    if (string_starts_with(message, "__shared__ variable") && strstr(message, "cannot be 'extern'"))
        return repair_shared_variable(parser, request, token, true);
    if (strstr(message, "are not allowed on non-static local variables"))
        return repair_device_shared(parser, request, token);
    if (string_starts_with(message, "extra qualification on member"))
        return blank_out(parser, request, start_of_qualified_name(token), token - 1);
    if (strstr(message, "in inline assembly string"))
        return repair_percent_signs(parser, request, token);
    if (strstr(message, "(i.e. requires -fgpu-rdc)") && !strings_contain(request->arguments, "-fgpu-rdc")) {
        VEC_PUSH(parser->scratch, request->arguments, "-fgpu-rdc");
        return true;
    }
    if (strstr(message, "'template' keyword") && strstr(message, "dependent template name"))
        return insert_before(parser, request, token, "template");
    if (strstr(message, "cannot overload __") && !strstr(message, "__global__"))
        return repair_execution_space(parser, request, error, true);
    return (string_starts_with(message, "explicit instantiation of") || strstr(message, "does not match any") ||
            string_starts_with(message, "no function template matches")) &&
           repair_execution_space(parser, request, error, false);
}

/* ---- The compiler's name ---- */

/* The toolkit's headers must not take clang for nvcc. A file of the user's that knows of no other compiler should, so
 * there the test is of clang's own macro for CUDA, which is as long. */
static bool pass_for_nvcc(Parser *parser, ParseRequest *request, File *file)
{
    static const char theirs[] = "__NVCC__", ours[] = "__CUDA__";
    if (parser->unit->is_hip || !strstr(file->source->bytes, theirs) || strstr(file->source->bytes, "__clang__") ||
        strstr(file->source->bytes, ours))
        return false;
    file_tokenise(parser, file);
    char *bytes = NULL;
    VEC_FOR (token, file->tokens) {
        if (!token.in_directive || !token_is(&token, theirs) || token.end - token.begin != strlen(ours))
            continue;
        bytes = bytes ? bytes : overlays_open(parser->scratch, request, file->source);
        memcpy(bytes + token.begin, ours, token.end - token.begin);
    }
    return bytes;
}

/* ---- Aliases of unknown types ---- */

typedef struct {
    Parser *parser;
    ParseRequest *request;
    Table removed;
} AliasSearch;

static bool names_removed_alias(const AliasSearch *search, CXCursor alias)
{
    const Node *root = tree_of(search->parser, alias);
    for (const Node *node = root; node; node = node_next(root, node))
        if (node->kind == CXCursor_TypeRef &&
            table_find_pointer(&search->removed, declaration_key(node_referenced(node))))
            return true;
    return false;
}

/* clang takes an alias with an error for int, and goes on to instantiate templates with it. Under another name it
 * is unknown wherever it is used, which is the truth. */
static enum CXChildVisitResult remove_bad_alias(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    AliasSearch *search = data;
    Parser *parser = search->parser;
    if (clang_isPreprocessing(cursor.kind) || (clang_isDeclaration(cursor.kind) && !cursor_is_users(parser, cursor)))
        return CXChildVisit_Continue;
    if (cursor.kind != CXCursor_TypedefDecl && cursor.kind != CXCursor_TypeAliasDecl)
        return CXChildVisit_Recurse;
    size_t index;
    const File *file = location_spelling(parser, clang_getCursorLocation(cursor), &index);
    if (file && (clang_isInvalidDeclaration(cursor) || names_removed_alias(search, cursor)) &&
        respell(parser, search->request, token_at(&file->tokens, index),
                string_format(parser->scratch, "__unknown_%s", cursor_name(parser, cursor))))
        *table_pointer_slot(parser->scratch, &search->removed, declaration_key(cursor)) = search;
    return CXChildVisit_Continue;
}

/* ---- Missing declarations ---- */

static bool ask_for(Parser *parser, const ParseResult *result, ParseRequest *request, const char *complaint,
                    RemovedApi api)
{
    VEC_FOR (error, result->errors)
        if (strstr(error.message, complaint))
            return prelude_add_removed_api(parser->scratch, request, api);
    return false;
}

static bool is_undeclared(const ParseResult *result, const char *names)
{
    VEC_FOR (error, result->errors) {
        const char *quote = strchr(error.message, '\'');
        if (!quote || !(strstr(error.message, "unknown type name") || strstr(error.message, "undeclared identifier")))
            continue;
        char name[32] = "";
        sscanf(quote, "'%31[^']", name);
        if (word_in(name, names))
            return true;
    }
    return false;
}

bool repairs_add_usual_headers(Parser *parser, const ParseResult *result, ParseRequest *request)
{
    static const struct {
        const char *names, *cuda, *hip;
    } table[] = {
        {"int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t uintptr_t", "stdint.h", "stdint.h"},
        {"FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON", "float.h", "float.h"},
        {"assert", "assert.h", "assert.h"},
        {"half half2 __half __half2", "cuda_fp16.h", "hip/hip_fp16.h"},
        {"__nv_bfloat16 __nv_bfloat162 nv_bfloat16 nv_bfloat162", "cuda_bf16.h", NULL},
        {"cooperative_groups", "cooperative_groups.h", "hip/hip_cooperative_groups.h"},
        {"threadIdx __global__ __device__", NULL, "hip/hip_runtime.h"},
    };
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        const char *header = parser->unit->is_hip ? table[i].hip : table[i].cuda;
        if (!header || strings_contain(request->arguments, header) || !is_undeclared(result, table[i].names))
            continue;
        VEC_PUSH(parser->scratch, request->arguments, "-include");
        VEC_PUSH(parser->scratch, request->arguments, header);
        any = true;
    }
    return any;
}

bool repairs_add(Parser *parser, const ParseResult *result, ParseRequest *request)
{
    bool any = ask_for(parser, result, request, "no template named 'texture'", REMOVED_TEXTURE_REFERENCES);
    any = ask_for(parser, result, request, "in 'cudaDeviceProp'", REMOVED_DEVICE_PROPERTIES) || any;
    static const char *const functors[] = {"Sum", "Max", "Min", "Equality"};
    for (size_t i = 0; i < COUNT_OF(functors); i++)
        any |= ask_for(parser, result, request, string_format(parser->scratch, "'%s' in namespace 'cub'", functors[i]),
                       REMOVED_CUB_OPERATORS);
    any |= repair_all_launches(parser, result, request);
    VEC_FOR (file, parser->editable)
        any |= pass_for_nvcc(parser, request, file);
    for (unsigned i = 0; i < clang_getNumDiagnostics(parser->clang); i++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(parser->clang, i);
        any |= repair_error(parser, request, diagnostic);
        clang_disposeDiagnostic(diagnostic);
    }
    AliasSearch search = {.parser = parser, .request = request};
    if (result->errors.count)
        clang_visitChildren(clang_getTranslationUnitCursor(parser->clang), remove_bad_alias, &search);
    return any || search.removed.count;
}

bool error_is_harmless(const char *message)
{
    return strstr(message, "'#pragma unroll") || strstr(message, "'#pragma nounroll");
}
