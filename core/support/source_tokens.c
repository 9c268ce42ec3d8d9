#include "core/support/source_tokens.h"

#include "core/support/search.h"

#include <string.h>

size_t source_token_from(const SourceFile *file, unsigned offset)
{
    return VEC_PARTITION_POINT(token, file->tokens, token->begin < offset);
}

bool source_token_in(const SourceFile *file, size_t index, const char *words)
{
    if (index >= file->tokens.count)
        return false;
    const SourceToken token = file->tokens.items[index];
    for (const char *word = words; *word; word += *word == ' ') {
        const size_t length = strcspn(word, " ");
        if (length == token.end - token.begin && !memcmp(word, file->bytes + token.begin, length))
            return true;
        word += length;
    }
    return false;
}

size_t source_token_closing(const SourceFile *file, size_t open)
{
    size_t at = open;
    for (int depth = 0; at < file->tokens.count; at++)
        if ((depth += source_token_in(file, at, "( [ {") - source_token_in(file, at, ") ] }")) <= 0)
            break;
    return at;
}

bool source_directive_in(const SourceFile *file, size_t index, const char *names)
{
    return source_token_in(file, index + 1, names) && file->tokens.items[index].starts_directive;
}

bool span_has_token(Span span, const char *words)
{
    SPAN_TOKENS (i, span)
        if (source_token_in(span.file, i, words))
            return true;
    return false;
}
