#include "frontend/parse/tokens.h"

#include "core/support/search.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *take_string(Arena *arena, CXString string)
{
    const char *bytes = clang_getCString(string);
    const char *copy = string_copy(arena, bytes ? bytes : "");
    clang_disposeString(string);
    return copy;
}

File *file_of(Parser *parser, CXFile handle)
{
    if (!handle)
        return NULL;
    File **slot = (File **)table_pointer_slot(parser->scratch, &parser->files, handle);
    if (*slot)
        return *slot;
    /* One file has a handle for each path that reached it. */
    const char *real_path = take_string(parser->scratch, clang_File_tryGetRealPathName(handle));
    const char *path = take_string(parser->scratch, clang_getFileName(handle));
    char *resolved = realpath(*real_path ? real_path : path, NULL);
    const char *key = string_format(parser->scratch, "path of file: %s", resolved ? resolved : path);
    free(resolved);
    File **by_path = (File **)table_name_slot(parser->scratch, &parser->files, key);
    if (!*by_path) {
        *by_path = ARENA_NEW(parser->scratch, File);
        **by_path = (File){.handle = handle, .path = path};
    }
    return *slot = *by_path;
}

File *editable_file_of(const Parser *parser, const SourceFile *source)
{
    size_t i = 0;
    while (i + 1 < parser->editable.count && parser->editable.items[i]->source != source)
        i++;
    return parser->editable.items[i];
}

static const SourceFile *file_source(Parser *parser, File *file)
{
    if (file->source)
        return file->source;
    size_t length = 0;
    const char *bytes = clang_getFileContents(parser->clang, file->handle, &length);
    length -= file->path == parser->request->path && length >= parser->appended ? parser->appended : 0;
    file->source = source_file_new(parser->arena, file->path, bytes ? bytes : "", bytes ? length : 0);
    file->source->editable = file->is_editable;
    /* Text that was changed for this parse is for clang alone. */
    if (parser->earlier && file->is_editable)
        VEC_FOR (written, parser->earlier->files)
            if (source_file_same(written, file->source) && written->length == length)
                file->source = written;
    return file->source;
}

Span file_span(Parser *parser, File *file, unsigned begin, unsigned end, bool exact)
{
    if (!file)
        return (Span){0};
    const SourceFile *source = file_source(parser, file);
    if (begin > end || end > source->length)
        return (Span){.file = source, .begin = begin <= source->length ? begin : 0, .end = (unsigned)source->length};
    return (Span){.file = source, .begin = begin, .end = end, .exact = exact && !file->is_included_twice};
}

/* Whether it lies in or below a directory copylift/ that holds async.h. */
static bool is_runtime_header(Parser *parser, const char *path)
{
    static const char name[] = "copylift/";
    for (const char *at = path; (at = strstr(at, name)); at++) {
        const char *header = string_format(parser->scratch, "%.*s%sasync.h", (int)(at - path), path, name);
        if ((at == path || at[-1] == '/') && access(header, F_OK) == 0)
            return true;
    }
    return false;
}

static bool is_vendor_path(const Parser *parser, const char *path)
{
    char *resolved = realpath(path, NULL);
    bool found = false;
    VEC_FOR (directory, parser->vendor_directories)
        found = found || string_starts_with(resolved ? resolved : path, directory);
    free(resolved);
    return found;
}

static void note_inclusion(CXFile handle, CXSourceLocation *stack, unsigned depth, CXClientData data)
{
    Parser *parser = data;
    File *file = file_of(parser, handle);
    if (!file || file->is_editable)
        return;
    file->is_runtime = is_runtime_header(parser, file->path);
    if (file->is_runtime || is_vendor_path(parser, file->path) || (depth && clang_Location_isInSystemHeader(stack[0])))
        return;
    if (clang_Location_isInSystemHeader(clang_getLocationForOffset(parser->clang, handle, 0)))
        return;
    file->is_editable = true;
    VEC_PUSH(parser->scratch, parser->editable, file);
}

void files_collect(Parser *parser, const char *main_path)
{
    File *main_file = file_of(parser, clang_getFile(parser->clang, main_path));
    if (!main_file)
        return;
    main_file->is_editable = true;
    main_file->path = main_path;
    VEC_PUSH(parser->scratch, parser->editable, main_file);
    clang_getInclusions(parser->clang, note_inclusion, parser);
    parser->unit->main_file = file_source(parser, main_file);
    VEC_FOR (file, parser->editable) {
        file_source(parser, file);
        VEC_PUSH(parser->arena, parser->unit->files, file->source);
    }
}

static unsigned offset_of(CXSourceLocation location)
{
    unsigned offset;
    clang_getFileLocation(location, NULL, NULL, NULL, &offset);
    return offset;
}

/* A token may begin with, or hold, a backslash and a line end. */
static const char *without_splices(Arena *arena, const char *spelling)
{
    if (!strchr(spelling, '\n'))
        return spelling;
    Text text = {.arena = arena};
    for (const char *at = spelling; *at; at++)
        if (*at == '\\' && (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n')))
            at += at[1] == '\r' ? 2 : 1;
        else
            text_add_bytes(&text, at, 1);
    return text_string(&text);
}

Tokens tokens_in_range(Parser *parser, CXSourceRange range, File *file, Tokens *comments)
{
    CXToken *raw = NULL;
    unsigned count = 0;
    clang_tokenize(parser->clang, range, &raw, &count);
    Tokens tokens = {.items = ARENA_ARRAY(parser->scratch, Token, count + 1), .capacity = count + 1};
    for (unsigned i = 0; i < count; i++) {
        const CXSourceRange extent = clang_getTokenExtent(parser->clang, raw[i]);
        const char *spelling = take_string(parser->scratch, clang_getTokenSpelling(parser->clang, raw[i]));
        const Token token = {.text = without_splices(parser->scratch, spelling),
                             .kind = clang_getTokenKind(raw[i]),
                             .file = file,
                             .begin = offset_of(clang_getRangeStart(extent)),
                             .end = offset_of(clang_getRangeEnd(extent))};
        if (token.kind != CXToken_Comment)
            VEC_PUSH(parser->scratch, tokens, token);
        else if (comments)
            VEC_PUSH(parser->scratch, *comments, token);
    }
    clang_disposeTokens(parser->clang, raw, count);
    return tokens;
}

/* Whether a logical line ends in [begin, end), which holds only white space and comments. */
static bool line_ends_in(const char *bytes, unsigned begin, unsigned end)
{
    for (unsigned i = begin; i < end; i++) {
        if (bytes[i] == '/' && bytes[i + 1] == '*') {
            const char *close = strstr(bytes + i + 2, "*/");
            i = close ? (unsigned)(close - bytes) + 1 : end;
        } else if (bytes[i] == '\\') {
            i += (unsigned)strspn(bytes + i + 1, " \t");
            i += bytes[i + 1] == '\r' && bytes[i + 2] == '\n' ? 2 : 1;
        } else if (bytes[i] == '\n' || bytes[i] == '\r' || (bytes[i] == '/' && bytes[i + 1] == '/')) {
            return true;
        }
    }
    return false;
}

static void mark_directives(File *file)
{
    bool in_directive = false;
    for (size_t i = 0; i < file->tokens.count; i++) {
        Token *token = &file->tokens.items[i];
        if (i == 0 || line_ends_in(file->source->bytes, token[-1].end, token->begin))
            in_directive = token->starts_directive = token_in(token, "# %:");
        token->in_directive = in_directive;
    }
}

static void mark_skipped(Parser *parser, File *file)
{
    CXSourceRangeList *ranges = clang_getSkippedRanges(parser->clang, file->handle);
    for (unsigned i = 0; i < ranges->count; i++) {
        const unsigned end = offset_of(clang_getRangeEnd(ranges->ranges[i]));
        size_t at = file_token_index(parser, file, offset_of(clang_getRangeStart(ranges->ranges[i])));
        for (size_t first = at; at < file->tokens.count && file->tokens.items[at].begin < end; at++) {
            file->tokens.items[at].is_skipped = true;
            file->tokens.items[at].starts_skip |= at == first;
        }
    }
    clang_disposeSourceRangeList(ranges);
}

static bool directive_in(const Tokens *tokens, size_t index, const char *names)
{
    const Token *name = token_at(tokens, index + 1);
    return token_at(tokens, index)->starts_directive && name->in_directive && token_in(name, names);
}

static bool condition_is(const Tokens *tokens, const Arm *arm, const char *literals)
{
    return directive_in(tokens, arm->directive, "if elif") && arm->first == arm->directive + 3 &&
           token_in(token_at(tokens, arm->directive + 2), literals);
}

/* A pragma that changes no meaning, unlike those that push and pop macros or pack records. */
static bool holds_only_pragmas(const Tokens *tokens, const Arm *arm)
{
    for (size_t i = arm->first; i < arm->end; i = token_after_directive(tokens, i)) {
        const bool is_pragma =
            directive_in(tokens, i, "pragma") && !token_in(token_at(tokens, i + 2), "push_macro pop_macro pack");
        if (!is_pragma && !directive_in(tokens, i, "if ifdef ifndef elif else endif error warning"))
            return false;
    }
    return true;
}

static void classify_arms(File *file, Conditional *conditional)
{
    Tokens *tokens = &file->tokens;
    bool is_decided = false;
    conditional->is_harmless = true;
    for (size_t i = 0; i < conditional->arms.count; i++) {
        Arm *arm = &conditional->arms.items[i];
        /* A skipped range takes in the directives around it, so an active arm may hold nothing but such ranges. */
        for (size_t at = arm->first; at < arm->end && !arm->is_active; at++)
            arm->is_active = !tokens->items[at].is_skipped || tokens->items[at].starts_skip;
        for (size_t at = arm->first; at < arm->end && !conditional->has_pragma; at++)
            conditional->has_pragma = directive_in(tokens, at, "pragma");
        arm->is_dead = is_decided || condition_is(tokens, arm, "0 false");
        is_decided = is_decided || condition_is(tokens, arm, "1 true");
        for (size_t at = arm->first; arm->is_dead && at < arm->end; at++)
            tokens->items[at].is_dead = true;
        if (!arm->is_dead && !holds_only_pragmas(tokens, arm))
            conditional->is_harmless = false;
    }
}

/* Keeps those that the preprocessor met. They are in order of their beginnings. */
static void drop_skipped_conditionals(File *file)
{
    size_t kept = 0;
    unsigned skipped_until = 0;
    VEC(Conditional *) open = {0};
    Arena arena = {0};
    VEC_FOR (conditional, file->conditionals) {
        while (open.count && VEC_LAST(open)->end <= conditional->begin)
            open.count--;
        if (!conditional->end || conditional->begin < skipped_until)
            continue;
        const size_t start = conditional->arms.items[0].directive;
        if (open.count)
            VEC_FOR (arm, VEC_LAST(open)->arms)
                if (!arm.is_active && arm.first <= start && start < arm.end)
                    skipped_until = conditional->end;
        if (conditional->begin < skipped_until)
            continue;
        VEC_PUSH(&arena, open, conditional);
        file->conditionals.items[kept++] = conditional;
    }
    file->conditionals.count = kept;
    arena_release(&arena);
}

static void find_conditionals(Parser *parser, File *file)
{
    const Tokens *tokens = &file->tokens;
    VEC(Conditional *) open = {0};
    for (size_t i = 0; i < tokens->count; i++) {
        if (directive_in(tokens, i, "if ifdef ifndef")) {
            Conditional *conditional = ARENA_NEW(parser->scratch, Conditional);
            conditional->begin = tokens->items[i].begin;
            VEC_PUSH(parser->scratch, open, conditional);
            VEC_PUSH(parser->scratch, file->conditionals, conditional);
        } else if (open.count && directive_in(tokens, i, "elif elifdef elifndef else endif")) {
            VEC_LAST(VEC_LAST(open)->arms).end = i;
        } else {
            continue;
        }
        Conditional *conditional = VEC_LAST(open);
        const size_t after = token_after_directive(tokens, i);
        if (directive_in(tokens, i, "endif")) {
            conditional->end = tokens->items[after - 1].end;
            classify_arms(file, conditional);
            open.count--;
        } else {
            VEC_PUSH(parser->scratch, conditional->arms, (Arm){.directive = i, .first = after, .end = after});
        }
    }
    drop_skipped_conditionals(file);
}

void file_tokenise(Parser *parser, File *file)
{
    if (file->is_read)
        return;
    file->is_read = true;
    const unsigned length = (unsigned)file_source(parser, file)->length;
    const CXSourceRange range = clang_getRange(clang_getLocationForOffset(parser->clang, file->handle, 0),
                                               clang_getLocationForOffset(parser->clang, file->handle, length));
    file->tokens = tokens_in_range(parser, range, file, &file->comments);
    /* The lexer goes on to the end of a token, which may be the first that we appended. */
    while (file->tokens.count && VEC_LAST(file->tokens).end > length)
        file->tokens.count--;
    mark_directives(file);
    /* A file that is shared with an earlier parse may have them already. */
    if (file->is_editable && !file->source->tokens.count)
        VEC_FOR (token, file->tokens)
            VEC_PUSH(parser->arena, file->source->tokens,
                     (SourceToken){token.begin, token.end, token.starts_directive, token.in_directive});
    mark_skipped(parser, file);
    find_conditionals(parser, file);
}

size_t file_token_index(Parser *parser, File *file, unsigned offset)
{
    file_tokenise(parser, file);
    return VEC_PARTITION_POINT(token, file->tokens, token->begin < offset);
}

const Token *token_at(const Tokens *tokens, size_t index)
{
    static const Token none = {.text = "", .kind = CXToken_Punctuation};
    return index < tokens->count ? &tokens->items[index] : &none;
}

static bool is_compiled(const Token *token)
{
    return !token->in_directive && !token->is_skipped;
}

size_t token_next_compiled(const Tokens *tokens, size_t index)
{
    while (index < tokens->count && !is_compiled(&tokens->items[index]))
        index++;
    return index;
}

int token_nesting(const Token *token)
{
    if (token->kind != CXToken_Punctuation)
        return 0;
    return token_in(token, "( [ {") ? 1 : token_in(token, ") ] }") ? -1 : 0;
}

size_t token_closing(const Tokens *tokens, size_t open)
{
    const Token *start = token_at(tokens, open);
    int depth = 0;
    for (size_t i = open; i < tokens->count; i++) {
        const Token *token = &tokens->items[i];
        if (token->in_directive != start->in_directive || token->is_skipped != start->is_skipped)
            continue;
        depth += token_nesting(token);
        if (depth <= 0)
            return i;
    }
    return tokens->count;
}

size_t token_after_directive(const Tokens *tokens, size_t index)
{
    do
        index++;
    while (token_at(tokens, index)->in_directive && !token_at(tokens, index)->starts_directive);
    return index;
}

bool token_is(const Token *token, const char *text)
{
    return strcmp(token->text, text) == 0;
}

bool word_in(const char *word, const char *words)
{
    const size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return !strchr(word, ' ');
    return false;
}

bool token_in(const Token *token, const char *words)
{
    return word_in(token->text, words);
}

File *location_spelling(Parser *parser, CXSourceLocation location, size_t *token_index)
{
    CXFile handle;
    unsigned offset;
    clang_getSpellingLocation(location, &handle, NULL, NULL, &offset);
    File *file = file_of(parser, handle);
    *token_index = file ? file_token_index(parser, file, offset) : 0;
    return file;
}

File *location_expansion(Parser *parser, CXSourceLocation location, unsigned *offset)
{
    CXFile handle;
    clang_getExpansionLocation(location, &handle, NULL, NULL, offset);
    return file_of(parser, handle);
}
