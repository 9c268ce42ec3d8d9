/* A saved macro is a run of terminated fields: its name, its file ("" for a built-in one, "-" for the command line),
 * and its tokens. These are "KIND BEGIN END LENGTH TEXT", with nothing between them. */
#include "frontend/preprocess/saved_macros.h"

#include "frontend/parse/tokens.h"
#include "frontend/preprocess/macros.h"

#include <stdlib.h>
#include <string.h>

#define COMMAND_LINE "-"

typedef struct {
    Parser *parser;
    Text *macros;
} Saver;

static enum CXChildVisitResult save_macro(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    const Saver *saver = data;
    if (!clang_isPreprocessing(cursor.kind))
        return CXChildVisit_Break; /* they all come before the declarations */
    if (cursor.kind != CXCursor_MacroDefinition)
        return CXChildVisit_Continue;
    unsigned offset;
    File *file = location_expansion(saver->parser, clang_getCursorLocation(cursor), &offset);
    const Tokens tokens = tokens_in_range(saver->parser, clang_getCursorExtent(cursor), file, NULL);
    text_addf(saver->macros, "%s%c%s%c", take_string(saver->parser->scratch, clang_getCursorSpelling(cursor)), 0,
              file                               ? file->path
              : macro_is_on_command_line(cursor) ? COMMAND_LINE
                                                 : "",
              0);
    VEC_FOR (token, tokens)
        text_addf(saver->macros, "%d %u %u %zu %s", token.kind, token.begin, token.end, strlen(token.text), token.text);
    text_add_bytes(saver->macros, "", 1);
    return CXChildVisit_Continue;
}

void macros_save(Parser *parser, Text *macros)
{
    clang_visitChildren(clang_getTranslationUnitCursor(parser->clang), save_macro, &(Saver){parser, macros});
}

static const char *after_field(const char *field)
{
    return field + strlen(field) + 1;
}

unsigned precompiled_add_macros(Parser *parser, const Precompiled *precompiled)
{
    unsigned order = 0;
    for (const char *at = precompiled->macros; at < precompiled->macros + precompiled->macros_length;) {
        Macro *macro = macros_add(parser, at, NULL, ++order);
        macro->saved = after_field(at);
        macro->is_users = string_equal(macro->saved, COMMAND_LINE);
        at = after_field(after_field(macro->saved));
    }
    return order;
}

Tokens precompiled_macro_tokens(Parser *parser, const Macro *macro)
{
    const char *path = macro->saved;
    File *file = *path && !macro->is_users ? file_of(parser, clang_getFile(parser->clang, path)) : NULL;
    Tokens tokens = {0};
    for (char *at = (char *)after_field(path); *at;) {
        Token token = {.file = file};
        token.kind = (CXTokenKind)strtoul(at, &at, 10);
        token.begin = (unsigned)strtoul(at, &at, 10);
        token.end = (unsigned)strtoul(at, &at, 10);
        const size_t length = strtoul(at, &at, 10);
        token.text = string_slice(parser->scratch, at + 1, length);
        at += 1 + length;
        VEC_PUSH(parser->scratch, tokens, token);
    }
    return tokens;
}
