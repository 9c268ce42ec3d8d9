#include "frontend/preprocess/macros.h"

#include "core/support/search.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/expand.h"
#include "frontend/preprocess/saved_macros.h"

#include <stdlib.h>
#include <string.h>

Macro *macros_add(Parser *parser, const char *name, File *file, unsigned order)
{
    Macro **slot = (Macro **)table_name_slot(parser->scratch, &parser->macros, name);
    Macro *macro = ARENA_NEW(parser->scratch, Macro);
    *macro = (Macro){.cursor = clang_getNullCursor(), .order = order, .file = file, .next = *slot};
    macro->name = *slot ? (*slot)->name : string_copy(parser->arena, name);
    macro->is_users = file && file->is_editable;
    if (!*slot)
        VEC_PUSH(parser->arena, parser->unit->macro_names, macro->name);
    return *slot = macro;
}

bool macro_is_on_command_line(CXCursor cursor)
{
    CXString name;
    clang_getPresumedLocation(clang_getCursorLocation(cursor), &name, NULL, NULL);
    const bool found = string_equal(clang_getCString(name), "<command line>");
    clang_disposeString(name);
    return found;
}

static unsigned end_offset(CXCursor cursor)
{
    unsigned end;
    clang_getFileLocation(clang_getRangeEnd(clang_getCursorExtent(cursor)), NULL, NULL, NULL, &end);
    return end;
}

static void note_use(Parser *parser, File *file, unsigned begin, unsigned end, unsigned order)
{
    const MacroUse *last = file->uses.count ? VEC_LAST(file->uses) : NULL;
    if (last && begin < last->end) {
        file->is_included_twice = file->is_included_twice || begin <= last->begin;
        return;
    }
    MacroUse *use = ARENA_NEW(parser->scratch, MacroUse);
    *use = (MacroUse){.file = file, .begin = begin, .end = end, .order = order};
    VEC_PUSH(parser->scratch, file->uses, use);
    /* Expansion may take in more arguments from the text that follows, which moves the end. */
    macro_use_expand(parser, use);
}

static bool is_in_directive(Parser *parser, File *file, unsigned offset)
{
    const size_t index = file_token_index(parser, file, offset);
    return token_at(&file->tokens, index)->in_directive;
}

static void note_undefinitions(Parser *parser, File *file, unsigned until, unsigned order)
{
    const size_t end = file_token_index(parser, file, until);
    size_t i = file_token_index(parser, file, file->marks.count ? VEC_LAST(file->marks).offset : 0);
    for (; i < end; i++) {
        const Token *token = &file->tokens.items[i];
        if (!token->starts_directive || token->is_skipped || !token_is(token_at(&file->tokens, i + 1), "undef"))
            continue;
        Macro *macro = macros_add(parser, token_at(&file->tokens, i + 2)->text, file, order);
        macro->is_undefinition = true;
        macro->span = file_span(parser, file, token->begin, token->end, true);
    }
}

void macros_note(Parser *parser, CXCursor cursor, unsigned order)
{
    unsigned begin;
    File *file = location_expansion(parser, clang_getCursorLocation(cursor), &begin);
    const bool is_editable = file && file->is_editable;
    if (is_editable && (!file->marks.count || VEC_LAST(file->marks).offset < begin)) {
        note_undefinitions(parser, file, begin, order - 2);
        VEC_PUSH(parser->scratch, file->marks, (OrderMark){begin, order});
    }
    if (cursor.kind == CXCursor_MacroDefinition) {
        Macro *macro = macros_add(parser, take_string(parser->scratch, clang_getCursorSpelling(cursor)), file, order);
        macro->cursor = cursor;
        macro->is_users = is_editable || (!file && macro_is_on_command_line(cursor));
        if (is_editable)
            macro->span = file_span(parser, file, begin, end_offset(cursor), true);
    } else if (cursor.kind == CXCursor_MacroExpansion && is_editable && !is_in_directive(parser, file, begin)) {
        note_use(parser, file, begin, end_offset(cursor), order);
    } else if (cursor.kind == CXCursor_InclusionDirective && is_editable && clang_getIncludedFile(cursor)) {
        VEC_PUSH(parser->scratch, file->inclusions, (Inclusion){begin, file_of(parser, clang_getIncludedFile(cursor))});
    }
}

/* Splits a definition's tokens, [name, end), into parameters and body. */
static void read_definition(Parser *parser, Macro *macro, const Tokens *tokens, size_t name, size_t end)
{
    size_t at = name + 1;
    const Token *open = token_at(tokens, at);
    macro->is_read = true;
    macro->is_function_like = at < end && token_is(open, "(") && open->begin == token_at(tokens, name)->end;
    if (macro->is_function_like) {
        for (at++; at < end && !token_is(&tokens->items[at], ")"); at++) {
            const Token *token = &tokens->items[at];
            if (token_is(token, "...")) {
                macro->is_variadic = true;
                if (token_in(token - 1, "( ,"))
                    VEC_PUSH(parser->scratch, macro->parameters, "__VA_ARGS__");
            } else if (!token_is(token, ",")) {
                VEC_PUSH(parser->scratch, macro->parameters, token->text);
            }
        }
        at++;
    }
    for (; at < end; at++) {
        const Token *token = &tokens->items[at];
        VEC_PUSH(parser->scratch, macro->body,
                 (Token){token->text, token->kind, token->file, token->begin, token->end, .origin = NULL});
    }
}

const Macro *macro_read(Parser *parser, const Macro *macro)
{
    if (!macro->is_read && !macro->is_undefinition) {
        const Tokens tokens = macro->saved
                                  ? precompiled_macro_tokens(parser, macro)
                                  : tokens_in_range(parser, clang_getCursorExtent(macro->cursor), macro->file, NULL);
        read_definition(parser, (Macro *)macro, &tokens, 0, tokens.count);
    }
    return macro;
}

static void note_unsettled_macros(Parser *parser, const Tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++) {
        const Token *token = &tokens->items[i];
        const char *name = token_at(tokens, i + 2)->text;
        if (token_is(token, "pop_macro") && *name == '"')
            name = string_slice(parser->scratch, name + 1, strcspn(name + 1, "\""));
        else if (!token->starts_directive || !token->is_skipped || !token_is(token_at(tokens, i + 1), "undef"))
            continue;
        *table_name_slot(parser->scratch, &parser->unsettled_macros, name) = parser;
    }
}

static void note_hidden_definitions(Parser *parser, File *file)
{
    const Tokens *tokens = &file->tokens;
    for (size_t i = 0; i < tokens->count; i++) {
        const Token *token = &tokens->items[i];
        if (!token->starts_directive || !token->is_skipped || !token_is(token_at(tokens, i + 1), "define"))
            continue;
        const size_t end = token_after_directive(tokens, i);
        if (token->is_dead || end < i + 3)
            continue;
        Macro *macro = macros_add(parser, token[2].text, file, 0);
        macro->is_hidden = true;
        macro->directive = token;
        macro->span = file_span(parser, file, token[2].begin, tokens->items[end - 1].end, true);
        read_definition(parser, macro, tokens, i + 2, end);
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void macros_finish(Parser *parser)
{
    VEC_FOR (file, parser->editable) {
        file_tokenise(parser, file);
        const unsigned length = (unsigned)file->source->length;
        note_undefinitions(parser, file, length, file_order_at(file, length) + 1);
        note_hidden_definitions(parser, file);
        note_unsettled_macros(parser, &file->tokens);
    }
    Strings *names = &parser->unit->macro_names;
    if (names->count)
        qsort((void *)names->items, names->count, sizeof *names->items, compare_names);
}

Macro *macros_named(const Parser *parser, const char *name)
{
    return table_find_name(&parser->macros, name);
}

const Macro *macro_in_force(const Parser *parser, const char *name, unsigned order)
{
    const Macro *latest = NULL;
    for (const Macro *macro = macros_named(parser, name); macro; macro = macro->next)
        if (!macro->is_hidden && macro->order < order && (!latest || macro->order > latest->order))
            latest = macro;
    return latest && !latest->is_undefinition ? latest : NULL;
}

unsigned file_order_at(const File *file, unsigned offset)
{
    const size_t next = VEC_PARTITION_POINT(mark, file->marks, mark->offset < offset);
    if (next < file->marks.count)
        return file->marks.items[next].order;
    return next ? file->marks.items[next - 1].order + 1 : 0;
}

size_t file_use_index(const File *file, unsigned offset)
{
    return VEC_PARTITION_POINT(use, file->uses, (*use)->end <= offset);
}

MacroUse *file_use_at(const File *file, unsigned offset)
{
    const size_t index = file_use_index(file, offset);
    return index < file->uses.count && file->uses.items[index]->begin <= offset ? file->uses.items[index] : NULL;
}
