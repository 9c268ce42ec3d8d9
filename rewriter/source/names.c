#include "rewriter/source/names.h"

#include "core/support/search.h"
#include "core/support/text.h"

#include <ctype.h>
#include <string.h>

static bool is_word_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

/* Past the comment or literal that starts at `c`, else past its first byte. */
static const char *skip_other(const char *c, const char *end)
{
    if (c[0] == '/' && c[1] == '/') {
        while (c < end && *c != '\n' && *c != '\r')
            c++;
        return c;
    }
    if (c[0] == '/' && c[1] == '*') {
        const char *close = end - c > 2 ? memmem(c + 2, (size_t)(end - c - 2), "*/", 2) : NULL;
        return close ? close + 2 : end;
    }
    const char quote = *c++;
    if (quote != '"' && quote != '\'')
        return c;
    while (c < end && *c != quote && *c != '\n')
        c += *c == '\\' ? 2 : 1;
    return c + 1;
}

size_t next_identifier(const char **at, const char *end)
{
    while (*at < end) {
        *at += string_starts_with(*at, "\xef\xbb\xbf") ? 3 : 0; /* a byte-order mark is no name */
        const bool is_number = isdigit((unsigned char)**at);
        size_t length = 0;
        while (*at + length < end && (is_word_byte((*at)[length]) || (is_number && (*at)[length] == '\'')))
            length++;
        if (length && !is_number)
            return length;
        *at = length ? *at + length : skip_other(*at, end);
    }
    return 0;
}

static void take_all(Names *names, const char *begin, const char *end)
{
    for (size_t length; (length = next_identifier(&begin, end)); begin += length)
        string_set_add(names->arena, &names->taken, string_slice(names->arena, begin, length));
}

static void take_span(Names *names, Span span)
{
    if (span.file)
        take_all(names, span.file->bytes + span.begin, span.file->bytes + span.end);
}

Spans macro_definitions(Arena *arena, const SourceFile *file)
{
    Spans spans = {0};
    for (const char *c = file->bytes; (c = strstr(c, "define"));) {
        const char *start = c;
        while (*c && (*c != '\n' || c[-1] == '\\' || (c[-1] == '\r' && c[-2] == '\\')))
            c++;
        const char *before = start;
        while (before > file->bytes && (before[-1] == ' ' || before[-1] == '\t'))
            before--;
        if (before > file->bytes && before[-1] == '#')
            VEC_PUSH(arena, spans, (Span){file, (unsigned)(start - file->bytes), (unsigned)(c - file->bytes), true});
    }
    return spans;
}

Names names_in_macros(Arena *arena, const Unit *unit)
{
    Names names = {.arena = arena, .unit = unit};
    VEC_FOR (file, unit->files) {
        const Spans definitions = macro_definitions(arena, file);
        VEC_FOR (definition, definitions)
            take_span(&names, definition);
    }
    return names;
}

Names names_for_kernel(Arena *arena, const Unit *unit, const Kernel *kernel)
{
    Names names = names_in_macros(arena, unit);
    VEC(const Function *) seen = {0};
    take_span(&names, kernel->function->span);
    VEC_FOR (stmt, kernel->statements) {
        if (stmt->kind != STMT_CALL || !stmt->function->span.file || !stmt->function->span.file->editable ||
            VEC_HAS(seen, stmt->function))
            continue;
        VEC_PUSH(arena, seen, stmt->function);
        take_span(&names, stmt->function->span);
    }
    for (size_t i = 0; i < kernel->constants.count; i++)
        string_set_add(arena, &names.taken, kernel->constants.items[i].name);
    return names;
}

Names names_for_unit(Arena *arena, const Unit *unit)
{
    Names names = {.arena = arena, .unit = unit};
    VEC_FOR (file, unit->files)
        take_all(&names, file->bytes, file->bytes + file->length);
    return names;
}

bool unit_has_macro(const Unit *unit, const char *name)
{
    const size_t index = VEC_PARTITION_POINT(macro, unit->macro_names, strcmp(*macro, name) < 0);
    return index < unit->macro_names.count && string_equal(unit->macro_names.items[index], name);
}

bool names_is_free(const Names *names, const char *name)
{
    return !string_set_has(&names->taken, name) && !unit_has_macro(names->unit, name);
}

const char *names_claim(Names *names, const char *wanted)
{
    const char *name = wanted;
    for (int number = 2; !names_is_free(names, name); number++)
        name = string_format(names->arena, "%s%d", wanted, number);
    string_set_add(names->arena, &names->taken, name);
    return name;
}

static const char *find_name(const char *text, const char *from, const char *name)
{
    const char *end = from + strlen(from);
    for (size_t length; (length = next_identifier(&from, end)); from += length) {
        const bool is_member =
            from > text &&
            (from[-1] == '.' || (from - text > 1 && (!strncmp(from - 2, "->", 2) || !strncmp(from - 2, "::", 2))));
        if (length == strlen(name) && !strncmp(from, name, length) && !is_member)
            return from;
    }
    return NULL;
}

bool text_names(const char *text, const char *name)
{
    return find_name(text, text, name) != NULL;
}

const char *text_renamed(Arena *arena, const char *text, const char *name, const char *replacement)
{
    Text out = {.arena = arena};
    const char *rest = text;
    for (const char *found; (found = find_name(text, rest, name)); rest = found + strlen(name)) {
        text_add_bytes(&out, rest, (size_t)(found - rest));
        text_add(&out, replacement);
    }
    text_add(&out, rest);
    return text_string(&out);
}
