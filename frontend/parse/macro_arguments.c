#include "frontend/parse/macro_arguments.h"

#include "frontend/parse/spans.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/macros.h"

enum { DEEPEST_MACRO = 4 };

static bool all_enclose(Parser *parser, const char *name, size_t index, unsigned depth);

static bool encloses(Parser *parser, const Macro *macro, size_t index, unsigned depth)
{
    if (!macro->is_function_like || macro->is_variadic || index >= macro->parameters.count || depth == DEEPEST_MACRO)
        return false;
    const Tokens *body = &macro->body;
    size_t count = 0, at = 0;
    for (size_t i = 0; i < body->count; i++) {
        if (token_is(&body->items[i], macro->parameters.items[index])) {
            count++;
            at = i;
        }
    }
    if (count != 1 || !token_is(token_at(body, at - 1), "(") || !token_is(token_at(body, at + 1), ")"))
        return false;
    /* Each macro around it could repeat it, or quote it. */
    for (size_t open = 1; open < at; open++) {
        const char *name = body->items[open - 1].text;
        if (token_is(&body->items[open], "(") && token_closing(body, open) > at && macros_named(parser, name) &&
            (open != at - 1 || !all_enclose(parser, name, 0, depth + 1)))
            return false;
    }
    return true;
}

/* Another build may take any of the definitions. */
static bool all_enclose(Parser *parser, const char *name, size_t index, unsigned depth)
{
    for (const Macro *macro = macros_named(parser, name); macro; macro = macro->next)
        if (!macro->is_undefinition && !encloses(parser, macro_read(parser, macro), index, depth))
            return false;
    return true;
}

Span macro_argument_span(Parser *parser, Node *node)
{
    const MacroUse *use = node_locate(parser, node)->first_use;
    if (!use || use != node->last_use || !use->is_understood || !use->file->is_editable)
        return (Span){0};
    CXFile handle;
    unsigned start;
    clang_getFileLocation(clang_getRangeStart(clang_getCursorExtent(node->cursor)), &handle, NULL, NULL, &start);
    const Tokens *tokens = &use->file->tokens;
    const size_t name = file_token_index(parser, use->file, use->begin);
    if (file_of(parser, handle) != use->file || !token_is(token_at(tokens, name + 1), "("))
        return (Span){0};
    const size_t close = token_closing(tokens, name + 1);
    for (size_t first = name + 2, i = first, index = 0; i <= close && close < tokens->count; i++) {
        if (token_is(&tokens->items[i], "(")) {
            i = token_closing(tokens, i);
        } else if (i == close || token_is(&tokens->items[i], ",")) {
            if (i > first && tokens->items[first].begin == start &&
                all_enclose(parser, tokens->items[name].text, index, 0))
                return file_span(parser, use->file, start, tokens->items[i - 1].end, true);
            first = i + 1;
            index++;
        }
    }
    return (Span){0};
}
