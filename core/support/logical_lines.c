#include "core/support/logical_lines.h"

#include "core/support/text.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_RAW_DELIMITER = 16 };

static const char *after(const char *at, const char *end, const char *closer)
{
    const char *found = memmem(at, (size_t)(end - at), closer, strlen(closer));
    return found ? found + strlen(closer) : end;
}

/* Passes a backslash and what it escapes. Blanks may stand before an escaped line end. */
static const char *after_escape(const char *at, const char *end)
{
    const char *next = at + 1 + strspn(at + 1, " \t\r");
    return *next == '\n' ? next + 1 : at + 1 < end ? at + 2 : end;
}

/* Stops before `closer` or the end of the line. */
static const char *skip_until(const char *at, const char *end, char closer)
{
    while (at < end && *at != closer && *at != '\n')
        at = *at == '\\' && (closer != '\n' || at[1] != '\\') ? after_escape(at, end) : at + 1;
    return at;
}

static const char *after_token(const char *at, const char *end)
{
    const size_t plain = strcspn(at, "\n/R\"'\\0123456789");
    if (plain)
        return at + plain;
    if (string_starts_with(at, "/*"))
        return after(at + 2, end, "*/");
    if (string_starts_with(at, "//"))
        return skip_until(at, end, '\n');
    const size_t delimiter = string_starts_with(at, "R\"") ? strcspn(at + 2, "() \\\"\n") : SIZE_MAX;
    if (delimiter <= LONGEST_RAW_DELIMITER && at[2 + delimiter] == '(') {
        char closer[LONGEST_RAW_DELIMITER + 3];
        snprintf(closer, sizeof closer, ")%.*s\"", (int)delimiter, at + 2);
        return after(at + 2 + delimiter, end, closer);
    }
    if (isdigit((unsigned char)*at)) /* with its digit separators */
        return at + strspn(at, "0123456789abcdefABCDEFxX'");
    if (*at == '"' || *at == '\'') {
        const char *close = skip_until(at + 1, end, *at);
        return close + (*close == *at);
    }
    return *at == '\\' ? after_escape(at, end) : at + 1;
}

const char *logical_line_end(const char *at, const char *end)
{
    while (at < end && *at != '\n')
        at = after_token(at, end);
    return at + (at < end);
}

const char *logical_line_skip_space(const char *at)
{
    for (;;) {
        at += strspn(at, " \t");
        const char *comment_end = string_starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
        if (comment_end)
            at = comment_end + 2;
        else if (at[0] == '\\' && (at[1] == '\n' || at[1] == '\r'))
            at += 1 + strspn(at + 1, "\r\n");
        else
            return at;
    }
}

const char *logical_line_next_directive(const char *at, const char *end)
{
    for (at += string_starts_with(at, "\xef\xbb\xbf") ? 3 : 0; at < end; at = logical_line_end(at, end)) {
        const char *first = logical_line_skip_space(at);
        if (*first == '#')
            return first;
    }
    return NULL;
}
