#include "core/support/source_tokens.h"

#include "core/support/search.h"

#include <ctype.h>
#include <string.h>

size_t source_token_from(const SourceFile *file, unsigned offset)
{
    return file ? VEC_PARTITION_POINT(token, file->tokens, token->begin < offset) : 0;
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

size_t source_token_opening(const SourceFile *file, size_t close)
{
    size_t at = close;
    for (int depth = 0; at < file->tokens.count; at--)
        if ((depth += source_token_in(file, at, ") ] }") - source_token_in(file, at, "( [ {")) <= 0)
            break;
    return at;
}

Span source_token_span(const SourceFile *file, size_t index)
{
    const unsigned end = (unsigned)file->length;
    const SourceToken token = index < file->tokens.count ? file->tokens.items[index] : (SourceToken){end, end, 0, 0};
    return (Span){file, token.begin, token.end, true};
}

bool source_token_is_word(const SourceFile *file, size_t index)
{
    const unsigned char first = (unsigned char)file->bytes[source_token_span(file, index).begin];
    return isalpha(first) || first == '_' || first == '$' || first >= 0x80;
}

bool source_token_names(const SourceFile *file, size_t index, const char *name)
{
    return source_token_in(file, index, name) && !strchr(name, ' ') && !source_token_in(file, index - 1, ". -> ::");
}

size_t source_directive_last(const SourceFile *file, size_t index)
{
    while (index + 1 < file->tokens.count && file->tokens.items[index + 1].in_directive &&
           !file->tokens.items[index + 1].starts_directive)
        index++;
    return index;
}

bool source_directive_in(const SourceFile *file, size_t index, const char *names)
{
    return index < file->tokens.count && file->tokens.items[index].starts_directive &&
           source_token_in(file, index + 1, names);
}

bool span_has_token(Span span, const char *words)
{
    SPAN_TOKENS (i, span)
        if (source_token_in(span.file, i, words))
            return true;
    return false;
}

bool span_names(Span span, const char *name)
{
    SPAN_TOKENS (i, span)
        if (source_token_names(span.file, i, name))
            return true;
    return false;
}
