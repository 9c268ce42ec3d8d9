#include "frontend/parse/directives.h"

#include "frontend/parse/tokens.h"

#include <string.h>

#define RUNG_CHOICE(constant, name, ...) "rung=" name ", "

typedef struct {
    bool is_directive, is_off;
    UserHints hints;
    size_t promoted_length; /* `hints.promoted` points into the comment */
    const char *complaint;
} Directive;

/* Reads `promote` or `promote=A,B`, and returns its length; 0 if the word is neither. */
static size_t read_promotion(const char *word, size_t length, Directive *directive)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_,";
    const bool has_names = string_starts_with(word, "promote=");
    if (!has_names && (length != strlen("promote") || !string_starts_with(word, "promote")))
        return 0;
    const char *names = word + strlen(has_names ? "promote=" : "promote");
    directive->hints.promoted = names;
    directive->promoted_length = has_names ? strspn(names, letters) : 0;
    return has_names && !directive->promoted_length ? 0 : (size_t)(names - word) + directive->promoted_length;
}

static Directive parse_comment(const char *comment)
{
    static const char blanks[] = " \t\r\n,", keyword[] = "copylift:";
    const char *at = comment + 2 + strspn(comment + 2, " \t\r\n/*!");
    Directive directive = {.is_directive = string_starts_with(at, keyword) && at[strlen(keyword)] != ':'};
    if (!directive.is_directive)
        return directive;
    const char *end = comment + strlen(comment) - (comment[1] == '*' ? strlen("*/") : 0);
    at += strlen(keyword);
    at += strspn(at, blanks);
    bool is_understood = at < end;
    while (at < end && is_understood) {
        size_t length = strcspn(at, blanks);
        length = at + length > end ? (size_t)(end - at) : length;
        const bool is_off = length == strlen("off") && string_starts_with(at, "off");
        directive.is_off |= is_off;
        const size_t promotion = read_promotion(at, length, &directive);
        length = promotion ? promotion : length;
        is_understood = is_off || promotion || hints_read(at, length, &directive.hints);
        at += length + strspn(at + length, blanks);
    }
    if (!is_understood)
        return (Directive){true, .complaint = "expected 'copylift: off', or any of stages=N with N from 1 to 8, " RUNGS(
                                     RUNG_CHOICE) "layout=keep|auto, blocks=N, "
                                                  "promote[=A,B] and in-bounds"};
    return directive;
}

/* A comment at the end of a statement's line would seem to speak of that statement, not of the next. */
static bool trails_code(Parser *parser, File *file, const Token *comment)
{
    const size_t next = file_token_index(parser, file, comment->begin);
    const unsigned line = source_line(file->source, comment->begin);
    return next > 0 && source_line(file->source, file->tokens.items[next - 1].begin) == line &&
           (next == file->tokens.count || source_line(file->source, file->tokens.items[next].begin) != line);
}

static Directive directive_in(Parser *parser, File *file, const Token *comment)
{
    const Directive directive = parse_comment(comment->text);
    if (directive.is_directive && !directive.complaint && trails_code(parser, file, comment))
        return (Directive){true, .complaint = "a 'copylift:' comment must stand before the code that it applies to"};
    return directive;
}

void directives_check(Parser *parser, ParseResult *result)
{
    VEC_FOR (file, parser->editable)
        VEC_FOR (comment, file->comments) {
            const Directive directive = directive_in(parser, file, &comment);
            const Span span = file_span(parser, file, comment.begin, comment.end, true);
            if (directive.complaint)
                VEC_PUSH(parser->arena, result->bad_directives, (ParseError){span, .message = directive.complaint});
            else if (directive.is_directive)
                VEC_PUSH(parser->scratch, file->directives, comment);
        }
}

void directives_before(Parser *parser, File *file, unsigned begin, unsigned end, bool *is_off, UserHints *hints)
{
    if (!file || !file->directives.count)
        return;
    const size_t first = file_token_index(parser, file, begin);
    const unsigned from = first ? file->tokens.items[first - 1].end : 0;
    VEC_FOR (comment, file->directives) {
        if (comment.begin < from || comment.begin >= end)
            continue;
        Directive directive = parse_comment(comment.text);
        if (directive.hints.promoted)
            directive.hints.promoted = string_slice(parser->arena, directive.hints.promoted, directive.promoted_length);
        *is_off = *is_off || directive.is_off;
        *hints = hints_within(directive.hints, *hints);
    }
}
