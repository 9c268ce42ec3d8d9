#include "driver/project/runtime_source.h"

#include "core/support/diagnostics.h"
#include "core/support/files.h"
#include "core/support/toolchain.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

/* ---- Words ---- */

static size_t word_length(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_')
        length++;
    return length;
}

static void add_words(Arena *arena, const char *text, Strings *words)
{
    for (const char *at = text; *at; at++) {
        const size_t length = word_length(at);
        if (!length)
            continue;
        VEC_PUSH(arena, *words, string_slice(arena, at, length));
        at += length - 1;
    }
}

void runtime_add_uses(Arena *arena, const char *text, StringSet *names)
{
    static const char qualifier[] = "copylift::";
    Strings words = {0};
    if (strstr(text, "using namespace copylift") || strstr(text, "= copylift;"))
        add_words(arena, text, &words);
    for (const char *at = text; (at = strstr(at, qualifier));) {
        at += strlen(qualifier);
        VEC_PUSH(arena, words, string_slice(arena, at, word_length(at)));
    }
    for (const char *at = text; (at = strstr(at, "COPYLIFT_")); at++)
        VEC_PUSH(arena, words, string_slice(arena, at, word_length(at)));
    VEC_FOR (word, words)
        string_set_add(arena, names, word);
}

const char *runtime_renamed(Arena *arena, const char *text, Strings names)
{
    Text renamed = {.arena = arena};
    bool is_in_string = false;
    for (size_t length; *text; text += length) {
        length = word_length(text) ? word_length(text) : 1;
        is_in_string ^= *text == '"';
        text_add_bytes(&renamed, text, length);
        /* The only names of one letter are the toolkit's x, y and z. */
        if (!is_in_string && length > 1 && strings_contain(names, string_slice(arena, text, length)))
            text_add(&renamed, "_copylift");
    }
    return text_string(&renamed);
}

/* ---- Declarations ---- */

static const char *after_template_parameters(const char *at)
{
    at = strchr(at, '<');
    for (int depth = 0; (depth += (*at == '<') - (*at == '>')) > 0;)
        at++;
    return at + 1;
}

static bool is_declarator(const char *after)
{
    return *after == '(' || *after == ';' || string_starts_with(after, " = ") || string_starts_with(after, " =\n");
}

/* Types, functions and constants, by what stands beside a name outside all brackets. Enumerators count too. */
static void find_declared(const RuntimeSource *source, const char *text, Strings *declared)
{
    const bool is_enum = string_starts_with(text, "enum ");
    bool awaits_type = false;
    int depth = 0;
    for (const char *at = text; *at;) {
        const size_t length = word_length(at);
        if (!length) {
            depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
            at++;
            continue;
        }
        const char *word = string_slice(source->arena, at, length);
        const bool is_function_pointer = depth == 1 && at - text >= 2 && string_starts_with(at - 2, "(*");
        at += length;
        if (!is_enum && !is_function_pointer && (depth || string_equal(word, "alignas")))
            continue;
        if (string_equal(word, "template"))
            at = after_template_parameters(at);
        else if (awaits_type ||
                 ((is_enum || is_function_pointer || is_declarator(at)) && strings_contain(source->names, word)))
            VEC_PUSH(source->arena, *declared, word);
        awaits_type = string_equal(word, "struct") || string_equal(word, "class");
    }
}

bool piece_declares_any(const Piece *piece, const StringSet *names)
{
    VEC_FOR (name, piece->declared)
        if (string_set_has(names, name))
            return true;
    return false;
}

/* ---- Pieces ---- */

typedef struct {
    const RuntimeSource *source;
    RuntimePart *part;
    Text paragraph;
    Strings enclosing; /* for the file, and each open #if or namespace, its lines so far */
} Splitter;

static void end_paragraph(Splitter *s)
{
    if (!s->paragraph.length)
        return;
    Arena *arena = s->source->arena;
    Piece piece = {PIECE_DECLARATION, .text = text_string(&s->paragraph)};
    s->paragraph = (Text){.arena = arena};
    find_declared(s->source, piece.text, &piece.declared);
    add_words(arena, piece.text, &piece.mentioned);
    if (*piece.text == '#')
        VEC_PUSH(arena, piece.declared, piece.mentioned.items[1]);
    VEC_FOR (lines, s->enclosing)
        add_words(arena, lines, &piece.mentioned);
    /* The uses of a macro that declares things go with its definition. */
    if (!piece.declared.count && s->part->pieces.count)
        piece.declared = VEC_LAST(s->part->pieces).declared;
    VEC_PUSH(arena, s->part->pieces, piece);
}

static void add_structure(Splitter *s, PieceKind kind, const char *text)
{
    Arena *arena = s->source->arena;
    end_paragraph(s);
    VEC_PUSH(arena, s->part->pieces, (Piece){kind, .text = text});
    if (kind == PIECE_OPEN)
        VEC_PUSH(arena, s->enclosing, text);
    else if (kind == PIECE_SWITCH)
        VEC_LAST(s->enclosing) = string_format(arena, "%s%s", VEC_LAST(s->enclosing), text);
    else if (kind == PIECE_CLOSE)
        s->enclosing.count--;
}

const char *runtime_included_by(Arena *arena, const char *path, const char *line)
{
    static const char directive[] = "#include \"";
    if (!string_starts_with(line, directive))
        return NULL;
    const char *name = line + strlen(directive), *directory = strchr(path, '/') ? path_directory(arena, path) : NULL;
    name = string_slice(arena, name, strcspn(name, "\""));
    return string_starts_with(name, "../") ? path_join(arena, path_directory(arena, directory), name + strlen("../"))
                                           : path_join(arena, directory, name);
}

/* Takes a line outside all braces but a namespace's. Returns false if it belongs to a declaration. */
static bool split_at(Splitter *s, const char *line)
{
    Arena *arena = s->source->arena;
    const char *included = runtime_included_by(arena, s->part->path, line), *whole = string_format(arena, "%s\n", line);
    const bool defines = string_starts_with(line, "#define") || string_starts_with(line, "#undef");
    if (included)
        add_structure(s, PIECE_INCLUDE, included);
    else if (string_starts_with(line, "namespace "))
        add_structure(s, PIECE_OPEN, string_format(arena, "%s {\n", line));
    else if (string_starts_with(line, "#if"))
        add_structure(s, PIECE_OPEN, whole);
    else if (string_starts_with(line, "#el"))
        add_structure(s, PIECE_SWITCH, whole);
    else if (string_starts_with(line, "#endif") || string_equal(line, "}"))
        add_structure(s, PIECE_CLOSE, whole);
    else if (!*line || *line == '#')
        end_paragraph(s);
    else
        return *line == '{' && !s->paragraph.length; /* a namespace's */
    return !defines;
}

static const char *without_comment(Arena *arena, const char *line)
{
    const char *comment = strstr(line, "//");
    size_t length = comment ? (size_t)(comment - line) : strlen(line);
    while (length && line[length - 1] == ' ')
        length--;
    return string_slice(arena, line, length);
}

static void split(const RuntimeSource *source, RuntimePart *part)
{
    Splitter s = {source, part, .paragraph = {.arena = source->arena}};
    VEC_PUSH(source->arena, s.enclosing, "");
    const Strings lines = string_split(source->arena, part->text, '\n');
    int depth = 0;
    VEC_FOR (written, lines) {
        const char *line = without_comment(source->arena, written);
        if ((*written && !*line) || (!depth && split_at(&s, line)))
            continue;
        text_addf(&s.paragraph, "%s\n", line);
        for (const char *c = line; *c; c++)
            depth += (*c == '{') - (*c == '}');
        if (*s.paragraph.bytes == '#' && !string_ends_with(line, "\\"))
            end_paragraph(&s);
    }
}

/* ---- Files ---- */

typedef enum { ARM_OF_OTHER, ARM_FOR_HIP, ARM_AFTER_HIP } Arm;

static const char *without_hip(Arena *arena, const char *text)
{
    Text kept = {.arena = arena};
    VEC(Arm) arms = {0};
    VEC_PUSH(arena, arms, ARM_OF_OTHER); /* the file itself */
    Strings lines = string_split(arena, text, '\n');
    lines.count--;
    VEC_FOR (line, lines) {
        const bool is_for_hip = string_equal(line, "#ifdef __HIP__") || string_equal(line, "#if defined(__HIP__)");
        const bool switches = string_starts_with(line, "#el") && VEC_LAST(arms) == ARM_FOR_HIP;
        const bool ends = string_starts_with(line, "#endif");
        if (string_starts_with(line, "#if"))
            VEC_PUSH(arena, arms, is_for_hip ? ARM_FOR_HIP : ARM_OF_OTHER);
        if (switches)
            VEC_LAST(arms) = string_starts_with(line, "#elif") ? ARM_OF_OTHER : ARM_AFTER_HIP;
        const bool is_ours = (switches || ends) && VEC_LAST(arms) != ARM_OF_OTHER;
        const bool doubles_blank = !*line && string_ends_with(text_string(&kept), "\n\n");
        bool is_dropped = false;
        VEC_FOR (arm, arms)
            is_dropped |= arm == ARM_FOR_HIP;
        if (!is_ours && !doubles_blank && !is_dropped)
            text_addf(&kept, "%s%s\n", switches ? "#" : "", switches ? line + strlen("#el") : line);
        arms.count -= ends;
    }
    return text_string(&kept);
}

Strings runtime_list_headers(Arena *arena, const char *directory)
{
    Strings names = {0}, paths = {0};
    directory_list(arena, directory, &names);
    VEC_FOR (name, names) {
        const Strings inner = runtime_list_headers(arena, path_join(arena, directory, name));
        VEC_FOR (path, inner)
            VEC_PUSH(arena, paths, path_join(arena, name, path));
        if (string_ends_with(name, ".h"))
            VEC_PUSH(arena, paths, name);
    }
    return paths;
}

static const char *read_header(Arena *arena, const char *directory, const char *name)
{
    const char *path = path_join(arena, directory, name), *text = file_read(arena, path, NULL);
    if (!text)
        diagnose_error("cannot read '%s': %s", path, strerror(errno));
    return text;
}

bool runtime_source_read(Arena *arena, bool for_hip, RuntimeSource *source)
{
    *source = (RuntimeSource){.arena = arena};
    const char *directory = path_join(arena, toolchain_runtime_include_dir(arena), "copylift");
    const char *shield = read_header(arena, directory, "detail/hide_macros.h");
    if (!shield)
        return false;
    for (const char *at = shield; (at = strstr(at, "#undef "));) {
        at += strlen("#undef ");
        VEC_PUSH(arena, source->names, string_slice(arena, at, word_length(at)));
    }
    const Strings paths = runtime_list_headers(arena, directory);
    VEC_FOR (path, paths) {
        if (string_ends_with(path, "_macros.h") || (!for_hip && string_starts_with(path, "detail/amd/")))
            continue;
        const char *text = read_header(arena, directory, path);
        if (!text)
            return false;
        RuntimePart part = {path, .text = for_hip ? text : without_hip(arena, text)};
        split(source, &part);
        VEC_PUSH(arena, source->parts, part);
    }
    return true;
}

const RuntimePart *runtime_source_part(const RuntimeSource *source, const char *path)
{
    for (size_t i = 0; i < source->parts.count; i++)
        if (string_equal(source->parts.items[i].path, path))
            return &source->parts.items[i];
    return NULL;
}
