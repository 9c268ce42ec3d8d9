#include "verifier/compile/nvcc_dialect.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "verifier/vendor.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* ---- Tokens: words, numbers and literals whole, and any other character alone ---- */

typedef struct {
    const char *begin, *end;
    unsigned directive; /* the same for the tokens of one directive; zero outside them */
} Token;

typedef VEC(Token) Tokens;

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static const char *end_of_token(const char *at)
{
    if (*at == '"' || *at == '\'') {
        const char quote = *at++;
        while (*at && *at != quote && *at != '\n')
            at += *at == '\\' && at[1] ? 2 : 1;
        return at + (*at == quote);
    }
    if (!is_word_character(*at))
        return at + 1;
    const bool is_number = isdigit((unsigned char)*at);
    while (is_word_character(*at) || (is_number && *at == '\''))
        at++;
    return at;
}

static Tokens split_tokens(Arena *arena, const char *at)
{
    Tokens tokens = {0};
    for (unsigned directive = 0, directives = 0; *at;) {
        if (*at == '\\' && at[1 + (at[1] == '\r')] == '\n') {
            at += 2 + (at[1] == '\r');
        } else if (isspace((unsigned char)*at)) {
            directive = *at++ == '\n' ? 0 : directive;
        } else if (string_starts_with(at, "//")) {
            at += strcspn(at, "\n");
        } else if (string_starts_with(at, "/*") && strstr(at + 2, "*/")) {
            at = strstr(at + 2, "*/") + 2;
        } else {
            directive = *at == '#' && !directive ? ++directives : directive;
            VEC_PUSH(arena, tokens, (Token){at, end_of_token(at), directive});
            at = VEC_LAST(tokens).end;
        }
    }
    return tokens;
}

/* `words` begins and ends with a space. */
static bool token_in(const Token *token, const char *words)
{
    const size_t length = (size_t)(token->end - token->begin);
    for (const char *at = words; at[1]; at += 1 + strcspn(at + 1, " "))
        if (strncmp(at + 1, token->begin, length) == 0 && at[1 + length] == ' ')
            return true;
    return false;
}

/* ---- Files ---- */

typedef struct {
    const char *begin, *end, *text;
} Change;

typedef struct {
    Replacement source;
    Tokens tokens;
    VEC(Change) changes;
} File;

static File *open_file(const Respelling *respelling, const char *path)
{
    File *file = ARENA_NEW(respelling->arena, File);
    file->source.path = path_resolve(respelling->arena, path);
    VEC_FOR (replacement, respelling->replacements)
        if (string_equal(replacement.path, file->source.path))
            file->source = replacement;
    if (file->source.bytes)
        file->source.bytes = string_slice(respelling->arena, file->source.bytes, file->source.length);
    else
        file->source.bytes = file_read(respelling->arena, path, &file->source.length);
    file->tokens = split_tokens(respelling->arena, file->source.bytes ? file->source.bytes : "");
    return file;
}

/* A template's error comes once for each instantiation, so a change may be asked for again. */
static void add_change(Arena *arena, File *file, Change change)
{
    VEC_FOR (known, file->changes)
        if (known.begin == change.begin && string_equal(known.text, change.text))
            return;
    VEC_PUSH(arena, file->changes, change);
    for (Change *at = &VEC_LAST(file->changes); at > file->changes.items && at[-1].begin > change.begin; at--) {
        at[0] = at[-1];
        at[-1] = change;
    }
}

static void insert(Arena *arena, File *file, const char *at, const char *text)
{
    add_change(arena, file, (Change){at, at, text});
}

static bool save_file(Respelling *respelling, const File *file)
{
    if (!file->changes.count)
        return false;
    Text text = {.arena = respelling->arena};
    const char *at = file->source.bytes;
    VEC_FOR (change, file->changes) {
        text_add_bytes(&text, at, change.begin > at ? (size_t)(change.begin - at) : 0);
        text_add(&text, change.text);
        at = change.end > at ? change.end : at;
    }
    text_add_bytes(&text, at, (size_t)(file->source.bytes + file->source.length - at));
    Replacements replacements = {0};
    VEC_PUSH(respelling->arena, replacements, (Replacement){file->source.path, text_string(&text), text.length});
    VEC_FOR (other, respelling->replacements)
        if (!string_equal(other.path, file->source.path))
            VEC_PUSH(respelling->arena, replacements, other);
    respelling->replacements = replacements;
    return true;
}

bool nvcc_respell_macros(Respelling *respelling, const char *path)
{
    static const char macros[] =
        " __NVCC__ __CUDA_ARCH_LIST__ __CUDA_ARCH_SPECIFIC__ __CUDA_ARCH_FAMILY_SPECIFIC__ __CUDACC_VER_BUILD__ "
        "__CUDA_API_VER_MAJOR__ __CUDA_API_VER_MINOR__ __NVCC_DIAG_PRAGMA_SUPPORT__ CUDA_DOUBLE_MATH_FUNCTIONS "
        "__GNUC__ "
        "__clang__ __clang_major__ __clang_minor__ __clang_patchlevel__ __llvm__ __CUDA__ __NVPTX__ __PTX__ "
        "CUDA_VERSION ";
    path = path_resolve(respelling->arena, path);
    if (strings_contain(respelling->examined, path))
        return false;
    VEC_PUSH(respelling->arena, respelling->examined, path);
    File *file = open_file(respelling, path);
    VEC_FOR (token, file->tokens)
        if ((*token.begin == '_' || *token.begin == 'C') && token_in(&token, macros))
            insert(respelling->arena, file, token.begin, "__nvcc_");
    return save_file(respelling, file);
}

/* ---- Repairs ---- */

/* One line of clang's, and the token that it points to. */
typedef struct {
    const char *text; /* from "error:" or "note:" */
    File *file;
    const Token *token;
} Message;

typedef struct {
    Respelling *respelling;
    VEC(File *) files;
} Repairer;

static const Token *token_at(const File *file, unsigned long line, unsigned long column)
{
    const char *at = file->source.bytes;
    while (at && line-- > 1 && (at = strchr(at, '\n')))
        at++;
    for (size_t i = 0; at && i < file->tokens.count; i++)
        if (file->tokens.items[i].begin - at == (long)column - 1)
            return &file->tokens.items[i];
    return NULL;
}

/* PATH:LINE:COLUMN: TEXT */
static Message read_message(Repairer *repairer, const char *line)
{
    Arena *arena = repairer->respelling->arena;
    const char *text = strstr(line, ": error: ") ? strstr(line, ": error: ") : strstr(line, ": note: ");
    char *path = text && line[0] != ' ' ? string_slice(arena, line, (size_t)(text - line)) : NULL;
    unsigned long numbers[2];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        char *colon = path ? strrchr(path, ':') : NULL;
        if (!colon)
            return (Message){0};
        *colon = '\0';
        numbers[i] = strtoul(colon + 1, NULL, 10);
    }
    File *file = NULL;
    VEC_FOR (known, repairer->files)
        file = string_equal(known->source.path, path_resolve(arena, path)) ? known : file;
    if (!file)
        VEC_PUSH(arena, repairer->files, file = open_file(repairer->respelling, path));
    return (Message){text + 2, file, token_at(file, numbers[1], numbers[0])};
}

static const Token *start_of_declaration(Message message)
{
    const Token *first = message.token;
    while (first > message.file->tokens.items && first[-1].directive == first->directive &&
           !token_in(first - 1, " ; { } "))
        first--;
    if (*first->begin != '#' || message.token - first < 3)
        return first;
    /* #define NAME(PARAMETERS) */
    first += 3;
    if (*first->begin != '(' || first->begin != first[-1].end)
        return first;
    while (first < message.token && *first[-1].begin != ')')
        first++;
    return first;
}

/* Gives a function the execution spaces of its earlier declaration, or of its template. */
static void repeat_execution_spaces(Arena *arena, Message error, Message declaration)
{
    Text spaces = {.arena = arena};
    for (const Token *at = start_of_declaration(declaration); at < declaration.token; at++)
        if (token_in(at, " __host__ __device__ __global__ "))
            text_addf(&spaces, " %.*s ", (int)(at->end - at->begin), at->begin);
    const Token *at = start_of_declaration(error);
    while (token_in(at, " extern template ") && at < error.token) {
        int depth = 0;
        for (at++; at < error.token && (depth || *at->begin == '<' || *at->begin == '"'); at++)
            depth += (*at->begin == '<') - (*at->begin == '>');
    }
    insert(arena, error.file, at->begin, spaces.length ? text_string(&spaces) : " __host__ __device__ ");
}

/* Returns whether __shared__ was there to replace. */
static bool replace_specifiers(Arena *arena, Message error, const char *shared)
{
    static const char specifiers[] = " __shared__ __device__ static extern ";
    const Token *first = start_of_declaration(error), *end = error.token;
    while (end < &VEC_LAST(error.file->tokens) && token_in(end, specifiers))
        end++;
    bool found = false;
    for (const Token *at = first; at < end; at++)
        found |= token_in(at, " __shared__ ");
    for (const Token *at = first; found && at < end; at++)
        if (token_in(at, specifiers))
            add_change(arena, error.file, (Change){at->begin, at->end, token_in(at, " __shared__ ") ? shared : ""});
    return found;
}

/* nvcc does not run the constructor, so the declaration becomes a member's, and the name refers to raw bytes. */
static void drop_constructor(Arena *arena, Message error)
{
    const Token *first = start_of_declaration(error), *last = error.token;
    while (last < &VEC_LAST(error.file->tokens) && last[1].directive == last->directive && *last->begin != ';')
        last++;
    const char *type = string_format(arena, "__copylift_shared_%td", first - error.file->tokens.items);
    const char *name = string_slice(arena, error.token->begin, (size_t)(error.token->end - error.token->begin));
    insert(arena, error.file, first->begin, string_format(arena, "struct %s { ", type));
    if (!replace_specifiers(arena, error, "")) {
        error.file->changes.count = 0;
        return;
    }
    const char *end = *last->begin == ';' ? last->begin : last->end;
    insert(arena, error.file, end, "; }");
    insert(arena, error.file, end,
           string_format(
               arena,
               "; auto &%s = *[] { alignas(%s) __shared__ char %s[sizeof(%s::%s)]; return (decltype(%s::%s) *)%s; }()",
               name, type, name, type, name, type, name, name));
}

/* The error's own token if that is a macro's argument or no macro is involved; else the one in the macro's body. */
static Message spelling_of(const Message *messages, size_t count)
{
    Message spelling = messages[0];
    for (size_t i = 1; i < count && string_starts_with(messages[i].text, "note: expanded from macro"); i++)
        if (messages[i].token && !(spelling.token && token_in(spelling.token, " __shared__ ")))
            spelling = messages[i];
    return spelling;
}

static const Message *find_note(const Message *messages, size_t count, const char *text)
{
    for (size_t i = 1; i < count; i++)
        if (strstr(messages[i].text, text) && messages[i].token)
            return &messages[i];
    return NULL;
}

/* `messages` are an error and its notes. */
static void repair(Arena *arena, const Message *messages, size_t count)
{
    const char *text = messages[0].text;
    const Message error = spelling_of(messages, count);
    const Message *earlier = strstr(text, "function '") && strstr(text, "cannot overload __")
                                 ? find_note(messages, count, "previous declaration")
                             : strstr(text, "explicit instantiation") || strstr(text, "template specialization")
                                 ? find_note(messages, count, "target attributes do not match")
                                 : NULL;
    if (!error.token)
        return;
    if (earlier)
        repeat_execution_spaces(arena, error, *earlier);
    else if (strstr(text, "'template' keyword"))
        insert(arena, error.file, error.token->begin, "template ");
    else if (strstr(text, "__shared__ variable") && strstr(text, "cannot be 'extern'"))
        replace_specifiers(arena, error, "extern __attribute__((device, section(\"" EXTERN_SHARED_SECTION "\")))");
    else if (strstr(text, "initialization is not supported for __shared__"))
        drop_constructor(arena, error);
}

/* `kernel << <grid, block>> >(...)`, as some editors reformat it. */
static void join_launch_brackets(Arena *arena, File *file)
{
    bool is_open = false;
    for (const Token *at = file->tokens.items; at + 3 < file->tokens.items + file->tokens.count; at++) {
        const char bracket = is_open ? '>' : '<';
        is_open &= *at->begin != ';';
        if (*at[0].begin != bracket || *at[1].begin != bracket || *at[2].begin != bracket ||
            (is_open ? *at[3].begin != '(' : at > file->tokens.items && token_in(at - 1, " operator ")))
            continue;
        if (at[2].end - at->begin > 3 && !memchr(at->begin, '\n', (size_t)(at[2].end - at->begin)))
            add_change(arena, file, (Change){at->begin, at[2].end, is_open ? ">>>" : "<<<"});
        is_open = !is_open;
    }
}

bool nvcc_repair_errors(Respelling *respelling, const char *errors)
{
    Arena *arena = respelling->arena;
    Repairer repairer = {.respelling = respelling};
    VEC(Message) messages = {0};
    const Strings lines = string_split(arena, errors, '\n');
    VEC_FOR (line, lines) {
        const Message message = read_message(&repairer, line);
        if (message.text)
            VEC_PUSH(arena, messages, message);
    }
    for (size_t first = 0, end; first < messages.count; first = end) {
        for (end = first + 1; end < messages.count && string_starts_with(messages.items[end].text, "note"); end++) {
        }
        repair(arena, &messages.items[first], end - first);
    }
    bool changed = false;
    VEC_FOR (file, repairer.files) {
        join_launch_brackets(arena, file);
        changed |= save_file(respelling, file);
    }
    return changed;
}
