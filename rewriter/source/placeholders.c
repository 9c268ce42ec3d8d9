#include "rewriter/source/placeholders.h"

#include "core/support/text.h"

#include <stdlib.h>
#include <string.h>

/* No source that parses has this outside comments and literals, and it is text in no encoding. */
static const char OPEN[] = "\x03\xff\x7f\xfe\x1b\xfd";

const char *mark_text(Arena *arena, MarkKind kind, int64_t value, ConstantSet hint)
{
    return string_format(arena, "%s%c%lld:%llx;", OPEN, (char)kind, (long long)value, (unsigned long long)hint);
}

const char *mark_number(Arena *arena, int64_t value, ConstantSet hint, bool is_int)
{
    return mark_text(arena, is_int ? MARK_INT_NUMBER : MARK_TEMPLATE_NUMBER, value, hint);
}

bool mark_find(const char *text, Mark *mark)
{
    mark->begin = strstr(text, OPEN);
    if (!mark->begin)
        return false;
    char *rest;
    mark->kind = (MarkKind)mark->begin[strlen(OPEN)];
    mark->value = strtoll(mark->begin + strlen(OPEN) + 1, &rest, 10);
    mark->hint = strtoull(rest + 1, &rest, 16);
    mark->end = rest + 1;
    return true;
}

bool marks_same_text(const char *a, const char *b)
{
    Mark x, y;
    for (; mark_find(a, &x); a = x.end, b = y.end)
        if (!mark_find(b, &y) || x.begin - a != y.begin - b || memcmp(a, b, (size_t)(x.begin - a)) != 0 ||
            x.kind != y.kind || (x.kind == MARK_SUFFIX && x.value != y.value))
            return false;
    return string_equal(a, b);
}

size_t marks_width(const char *text)
{
    enum { TYPICAL_NAME = 4 };
    const char *end = text + strcspn(text, "\n");
    size_t width = (size_t)(end - text);
    for (Mark mark; mark_find(text, &mark) && mark.begin < end; text = mark.end)
        width -= (size_t)(mark.end - mark.begin) - TYPICAL_NAME;
    return width;
}
