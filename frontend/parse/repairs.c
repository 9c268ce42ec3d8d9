#include "frontend/parse/repairs.h"

#include "frontend/parse/prelude.h"

#include <stdio.h>
#include <string.h>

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

static bool repair_shared_variable(Parser *parser, File *file, unsigned name, char *bytes)
{
    const Tokens *tokens = &file->tokens;
    for (size_t i = file_token_index(parser, file, name) - 1;
         i < tokens->count && !token_in(&tokens->items[i], "; { }"); i--) {
        const Token *token = &tokens->items[i];
        if (token_is(token, "__shared__") && token->end - token->begin == strlen(SHARED_STAND_IN)) {
            memcpy(bytes + token->begin, SHARED_STAND_IN, token->end - token->begin);
            return true;
        }
    }
    return false;
}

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
    VEC_FOR (file, parser->editable) {
        char *bytes = NULL;
        bool repaired = false;
        VEC_FOR (error, result->errors) {
            if (error.span.file != file->source)
                continue;
            if (!bytes) {
                file_tokenise(parser, file);
                bytes = overlays_open(parser->scratch, request, file->source);
                repaired = repair_launches(&file->tokens, bytes);
            }
            if (strstr(error.message, "initialization is not supported for __shared__"))
                repaired = repair_shared_variable(parser, file, error.span.begin, bytes) || repaired;
        }
        any = any || repaired;
    }
    if (any)
        VEC_PUSH(parser->scratch, request->arguments,
                 "-D" SHARED_STAND_IN "=__attribute__((annotate(\"" SHARED_ANNOTATION "\")))");
    return any;
}
