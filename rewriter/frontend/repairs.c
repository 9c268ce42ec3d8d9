#include "frontend/repairs.h"

#include "frontend/prelude.h"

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

static void set_overlay(Arena *arena, ParseRequest *request, const SourceFile *source, const char *bytes)
{
    for (size_t i = 0; i < request->overlays.count; i++) {
        Overlay *overlay = &request->overlays.items[i];
        if (source_file_same(source, source_file_new(arena, overlay->path, "", 0))) {
            overlay->bytes = bytes;
            return;
        }
    }
    VEC_PUSH(arena, request->overlays, (Overlay){source->path, bytes, source->length});
}

static bool ask_for(Parser *parser, const ParseResult *result, ParseRequest *request, const char *complaint,
                    RemovedApi api)
{
    VEC_FOR (error, result->errors)
        if (strstr(error.message, complaint))
            return prelude_add_removed_api(parser->scratch, request, api);
    return false;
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
                bytes = string_slice(parser->scratch, file->source->bytes, file->source->length);
                repaired = repair_launches(&file->tokens, bytes);
            }
            if (strstr(error.message, "initialization is not supported for __shared__"))
                repaired = repair_shared_variable(parser, file, error.span.begin, bytes) || repaired;
        }
        if (repaired)
            set_overlay(parser->scratch, request, file->source, bytes);
        any = any || repaired;
    }
    if (any)
        VEC_PUSH(parser->scratch, request->arguments,
                 "-D" SHARED_STAND_IN "=__attribute__((annotate(\"" SHARED_ANNOTATION "\")))");
    return any;
}
