#include "rewriter/kernel/unroll.h"

#include "core/support/text.h"

#include <string.h>

/* The nearest line of code above might be a macro or an #endif that stands for a pragma, unless it is one of these. */
static bool follows_plain_code(Arena *arena, Span loop)
{
    for (unsigned end = source_line_start(loop.file, loop.begin); end > 0;) {
        const unsigned begin = source_line_start(loop.file, end - 1);
        const char *line = span_text(arena, (Span){loop.file, begin, end, true});
        line += strspn(line, " \t");
        size_t length = strstr(line, "//") ? (size_t)(strstr(line, "//") - line) : strlen(line);
        while (length && strchr(" \t\r\n", line[length - 1]))
            length--;
        if (length)
            return strchr(";{}", line[length - 1]) || string_starts_with(line, "for (") ||
                   string_starts_with(line, "if (");
        end = begin;
    }
    return false;
}

void unroll_insert(Editor *editor, const Stmt *loop, const Code *count)
{
    const Span span = loop->span;
    if (!span_editable(span) || !string_starts_with(span.file->bytes + span.begin, "for"))
        return;
    const char *indentation = indentation_of(editor->arena, span);
    if (span.begin - source_line_start(span.file, span.begin) != strlen(indentation) ||
        !follows_plain_code(editor->arena, span))
        return;
    editor_insert(editor, span.file, span.begin, code_format(editor->arena, "#pragma unroll %c\n", count));
}
