/* Syntax colours for the review page, a line at a time. A wrong guess costs only a colour. */
#include "driver/report/html.h"

#include <ctype.h>
#include <string.h>

static const char keywords[] =
    " alignas asm auto bool break case char class const constexpr continue decltype default do double else enum extern "
    "false float for goto if inline int long namespace nullptr reinterpret_cast return short signed sizeof static "
    "static_assert static_cast struct switch template this true typedef typename union unsigned using void volatile "
    "while ";
static const char builtins[] = " threadIdx blockIdx blockDim gridDim warpSize copylift ";

static bool is_listed(const char *list, const char *word, size_t length)
{
    for (const char *at = list; (at = memmem(at, strlen(at), word, length)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static const char *end_of_word(const char *at, const char *end, bool is_number)
{
    while (at < end && (isalnum((unsigned char)*at) || *at == '_' || (is_number && (*at == '.' || *at == '\''))))
        at++;
    return at;
}

static const char *end_of_literal(const char *at, const char *end)
{
    for (const char quote = *at++; at < end; at++) {
        if (*at == quote)
            return at + 1;
        at += *at == '\\' && at + 1 < end;
    }
    return end;
}

/* Moves past one token, and returns its class in the style sheet, or 0 for plain text. */
static char next_token(const char **at, const char *end, bool *is_in_comment)
{
    const char *start = *at;
    const bool opens = end - start >= 2 && start[0] == '/';
    if (*is_in_comment || (opens && start[1] == '*')) {
        const char *inside = *is_in_comment ? start : start + 2,
                   *close = memmem(inside, (size_t)(end - inside), "*/", 2);
        *is_in_comment = !close;
        *at = close ? close + 2 : end;
        return 'c';
    }
    if (opens && start[1] == '/') {
        *at = end;
        return 'c';
    }
    const bool is_number = isdigit((unsigned char)*start);
    if (is_number || *start == '"' || *start == '\'') {
        *at = is_number ? end_of_word(start, end, true) : end_of_literal(start, end);
        return 'l';
    }
    *at = end_of_word(start + (*start == '#'), end, false);
    const size_t length = (size_t)(*at - start);
    if (!length) {
        ++*at;
        return 0;
    }
    if (*start == '#' || is_listed(keywords, start, length))
        return 'k';
    return is_listed(builtins, start, length) || (length > 2 && start[0] == '_' && start[1] == '_') ? 'b' : 0;
}

bool html_add_code(Text *page, const char *bytes, size_t length, bool is_in_comment)
{
    const char *end = bytes + length, *plain = bytes;
    for (const char *at = bytes; at < end;) {
        const char *start = at;
        const char kind = next_token(&at, end, &is_in_comment);
        if (!kind || !page)
            continue;
        html_add_bytes(page, plain, (size_t)(start - plain));
        text_addf(page, "<i class=%c>", kind);
        html_add_bytes(page, start, (size_t)(at - start));
        text_add(page, "</i>");
        plain = at;
    }
    if (page)
        html_add_bytes(page, plain, (size_t)(end - plain));
    return is_in_comment;
}
