#include "core/ir/identifiers.h"

#include "core/support/search.h"
#include "core/support/source_tokens.h"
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

Spans macro_definitions(Arena *arena, const SourceFile *file)
{
    Spans spans = {0};
    for (size_t i = 0; i < file->tokens.count; i++)
        if (source_directive_in(file, i, "define"))
            VEC_PUSH(arena, spans,
                     (Span){file, file->tokens.items[i + 1].begin,
                            file->tokens.items[source_directive_last(file, i)].end, true});
    return spans;
}

bool unit_has_macro(const Unit *unit, const char *name)
{
    const size_t index = VEC_PARTITION_POINT(macro, unit->macro_names, strcmp(*macro, name) < 0);
    return index < unit->macro_names.count && string_equal(unit->macro_names.items[index], name);
}

bool token_is_macro(Arena *arena, const Unit *unit, const SourceFile *file, size_t index)
{
    return source_token_is_word(file, index) && unit_has_macro(unit, span_text(arena, source_token_span(file, index)));
}

const char *text_find_name(const char *text, const char *from, const char *name)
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
    return text_find_name(text, text, name) != NULL;
}
