#include "rewriter/kernel/unroll.h"

#include "core/support/source_tokens.h"

#include <string.h>

/* What stands before the loop might be a macro or an #endif that stands for a pragma, unless it is one of these. */
static bool follows_plain_code(const SourceFile *file, size_t loop)
{
    const bool follows_header = source_token_in(file, loop - 1, ")") &&
                                source_token_in(file, source_token_opening(file, loop - 1) - 1, "for if while");
    return (follows_header || source_token_in(file, loop - 1, "; { }")) && !file->tokens.items[loop - 1].in_directive;
}

void unroll_insert(Editor *editor, const Stmt *loop, const Code *count)
{
    const Span span = loop->span;
    const size_t first = source_token_from(span.file, span.begin);
    if (span_editable(span) && source_token_in(span.file, first, "for") && follows_plain_code(span.file, first) &&
        span.begin - source_line_start(span.file, span.begin) == strlen(indentation_of(editor->arena, span)))
        editor_insert(editor, span.file, span.begin,
                      code_format(editor->arena, count ? "#pragma unroll %c\n" : "#pragma unroll\n", count));
}
