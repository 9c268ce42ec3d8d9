#include "rewriter/source/lines.h"

#include "core/support/text.h"

#include <string.h>

/* In lifted text, ESCAPE and the byte after it stand for what lines_format must not take as layout. The source's own
 * \x03 is escaped too, so no byte of a comment or a literal is ever read as one of these. */
#define ESCAPE "\x03\xfe"
static const char KEPT_LINE_END[] = ESCAPE "\x01", /* a continuation's or a raw string's: nothing may follow it */
    NOT_A_LEVEL[] = ESCAPE "\x02",                 /* before the user's own tabs */
    ESCAPED_BYTE[] = ESCAPE "\x04";

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static unsigned skip_blanks(const SourceFile *file, unsigned offset)
{
    while (is_blank(file->bytes[offset]))
        offset++;
    return offset;
}

static unsigned line_end(const SourceFile *file, unsigned offset)
{
    while (offset < file->length && file->bytes[offset] != '\n' && file->bytes[offset] != '\r')
        offset++;
    return offset;
}

static unsigned next_line(const SourceFile *file, unsigned offset)
{
    offset = line_end(file, offset);
    offset += file->bytes[offset] == '\r';
    return offset + (file->bytes[offset] == '\n');
}

static bool starts_line(const SourceFile *file, unsigned offset)
{
    return skip_blanks(file, source_line_start(file, offset)) >= offset;
}

const char *lines_indentation(Arena *arena, Span span)
{
    const SourceFile *file = span.file;
    unsigned start = source_line_start(file, span.begin);
    for (unsigned first = skip_blanks(file, start);
         (file->bytes[first] == '#' || first == line_end(file, first)) && next_line(file, first) < span.end;
         first = skip_blanks(file, start))
        start = next_line(file, first);
    return string_slice(arena, file->bytes + start, skip_blanks(file, start) - start);
}

Page page_like(const Page *page, const SourceFile *file)
{
    const unsigned end = line_end(file, 0);
    const char *newline =
        end < file->length ? string_slice(page->arena, file->bytes + end, next_line(file, end) - end) : "\n";
    return (Page){.arena = page->arena, .newline = newline, .level = page->level};
}

Page page_new(Arena *arena, const Function *function)
{
    const Span body = function->body_span;
    const SourceFile *file = body.file;
    Page page = page_like(&(Page){.arena = arena, .level = "    "}, file);
    const Span last = {file, body.end - 1, body.end, true};
    const char *outer = lines_indentation(arena, last);
    const Span rest = {file, next_line(file, body.begin), body.end, true};
    const char *inner = rest.begin < rest.end ? lines_indentation(arena, rest) : "";
    if (strlen(inner) > strlen(outer) && string_starts_with(inner, outer))
        page.level = inner + strlen(outer);
    return page;
}

const char *lines_format(const Page *page, const char *text, const char *indentation)
{
    Text out = {.arena = page->arena};
    bool at_start = true;
    for (const char *c = text; *c; c++) {
        if (string_starts_with(c, ESCAPE)) {
            text_add(&out, string_starts_with(c, KEPT_LINE_END)  ? page->newline
                           : string_starts_with(c, ESCAPED_BYTE) ? "\x03"
                                                                 : "");
            at_start = false;
            c += strlen(ESCAPE) - !c[strlen(ESCAPE)];
        } else if (*c == '\n') {
            text_add(&out, page->newline);
            at_start = true;
            if (c[1 + strspn(c + 1, "\t")] == '\n')
                c += strspn(c + 1, "\t");
            else
                text_add(&out, indentation);
        } else if (*c == '\t' && at_start) {
            text_add(&out, page->level);
        } else {
            at_start = false;
            text_add_bytes(&out, c, 1);
        }
    }
    return text_string(&out);
}

const char *lines_lift(Arena *arena, const char *source, const char *indentation)
{
    Text out = {.arena = arena};
    const bool has_raw_string = strstr(source, "R\"") != NULL;
    for (const char *c = source; *c; c++) {
        if (*c == ESCAPE[0]) {
            text_add(&out, ESCAPED_BYTE);
            continue;
        }
        if (*c != '\r' && *c != '\n') {
            text_add_bytes(&out, c, 1);
            continue;
        }
        const bool is_kept = has_raw_string || (c > source && c[-1] == '\\');
        c += c[0] == '\r' && c[1] == '\n';
        text_add(&out, is_kept ? KEPT_LINE_END : "\n");
        if (!is_kept && string_starts_with(c + 1, indentation))
            c += strlen(indentation);
        if (!is_kept && c[1] == '\t')
            text_add(&out, NOT_A_LEVEL);
    }
    return text_string(&out);
}

const char *lines_indented(Arena *arena, const char *text)
{
    Text out = {.arena = arena};
    for (const char *c = text; *c; c++) {
        text_add_bytes(&out, c, 1);
        if (*c == '\n')
            text_add(&out, "\t");
    }
    return text_string(&out);
}

static void insert(Page *page, const SourceFile *file, unsigned offset, const char *text)
{
    VEC_PUSH(page->arena, page->edits, (Edit){{file, offset, offset, true}, text});
}

static bool is_comment_line(const SourceFile *file, unsigned start)
{
    const unsigned first = skip_blanks(file, start), end = line_end(file, first);
    if (string_starts_with(file->bytes + first, "//"))
        return true;
    const char *close = string_starts_with(file->bytes + first, "/*") ? strstr(file->bytes + first + 2, "*/") : NULL;
    return close && skip_blanks(file, (unsigned)(close + 2 - file->bytes)) == end;
}

/* False for the last line of a longer comment, and for the continuation of the line before. */
static bool stands_alone(const SourceFile *file, unsigned start)
{
    const char *line = file->bytes + skip_blanks(file, start);
    const size_t length = strcspn(line, "\r\n");
    const bool closes_comment = line[1] == '/' && memmem(line, length, "*/", 2);
    const unsigned previous = start ? line_end(file, source_line_start(file, start - 1)) : 0;
    return !closes_comment && !(previous && file->bytes[previous - 1] == '\\');
}

Span lines_with_comments(Span span)
{
    const SourceFile *file = span.file;
    while (starts_line(file, span.begin) && source_line(file, span.begin) > 1) {
        const unsigned above = source_line_start(file, source_line_start(file, span.begin) - 1);
        if (!is_comment_line(file, above) || !stands_alone(file, above))
            break;
        span.begin = skip_blanks(file, above);
    }
    const unsigned end = line_end(file, span.end);
    if (is_comment_line(file, span.end) && file->bytes[end - 1] != '\\')
        span.end = end;
    return span;
}

void lines_insert_before(Page *page, const Stmt *stmt, const char *text, bool adds_braces)
{
    const SourceFile *file = stmt->span.file;
    const char *indentation = lines_indentation(page->arena, stmt->span);
    if (adds_braces)
        text = text ? string_format(page->arena, "{ %s", text) : "{";
    if (!text)
        return;
    const unsigned begin = lines_with_comments(stmt->span).begin;
    const char *lines = lines_format(page, text, indentation);
    if (starts_line(file, begin))
        insert(page, file, source_line_start(file, begin),
               string_format(page->arena, "%s%s%s", indentation, lines, page->newline));
    else if (strstr(text, "//") || strchr(text, '\n'))
        insert(page, file, begin, string_format(page->arena, "%s%s%s", lines, page->newline, indentation));
    else
        insert(page, file, begin, string_format(page->arena, "%s ", lines));
}

void lines_insert_after(Page *page, const Stmt *stmt, const char *text, bool adds_braces)
{
    const SourceFile *file = stmt->span.file;
    const char *indentation = lines_indentation(page->arena, stmt->span);
    if (adds_braces)
        text = text ? string_format(page->arena, "%s }", text) : "}";
    if (!text)
        return;
    const unsigned end = lines_with_comments(stmt->span).end;
    const char *lines = lines_format(page, text, indentation);
    if (skip_blanks(file, end) == line_end(file, end))
        insert(page, file, next_line(file, end),
               string_format(page->arena, "%s%s%s", indentation, lines, page->newline));
    else
        insert(page, file, skip_blanks(file, stmt->span.end), string_format(page->arena, "%s ", lines));
}

void lines_prepend(Page *page, const Stmt *block, const char *text)
{
    const SourceFile *file = block->span.file;
    const Span brace = {file, block->span.end - 1, block->span.end, true};
    const char *indentation = string_format(page->arena, "%s%s", lines_indentation(page->arena, brace), page->level);
    const char *lines =
        string_format(page->arena, "%s%s%s", indentation, lines_format(page, text, indentation), page->newline);
    const unsigned end = lines_with_comments((Span){file, block->span.begin, block->span.begin + 1, true}).end;
    if (skip_blanks(file, end) == line_end(file, end))
        insert(page, file, next_line(file, end), lines);
    else
        insert(page, file, block->span.begin + 1, string_format(page->arena, "%s%s", page->newline, lines));
}

void lines_append(Page *page, const Stmt *block, const char *text)
{
    const SourceFile *file = block->span.file;
    const Span brace = {file, block->span.end - 1, block->span.end, true};
    const char *indentation = string_format(page->arena, "%s%s", lines_indentation(page->arena, brace), page->level);
    const char *lines = lines_format(page, text, indentation);
    if (starts_line(file, brace.begin))
        insert(page, file, source_line_start(file, brace.begin),
               string_format(page->arena, "%s%s%s", indentation, lines, page->newline));
    else
        insert(page, file, brace.begin, string_format(page->arena, "%s ", lines));
}

bool lines_is_alone(Span span)
{
    return starts_line(span.file, span.begin) && skip_blanks(span.file, span.end) == line_end(span.file, span.end);
}

Edit lines_aligned(Arena *arena, Span declaration, int64_t bytes)
{
    static const char keyword[] = "__shared__ ";
    const char *text = declaration.file->bytes + declaration.begin;
    const char *found = memmem(text, declaration.end - declaration.begin, keyword, strlen(keyword));
    const unsigned offset = declaration.begin + (found ? (unsigned)(found - text + strlen(keyword)) : 0);
    return (Edit){{declaration.file, offset, offset, true}, string_format(arena, "__align__(%lld) ", (long long)bytes)};
}

void lines_delete(Page *page, Span span)
{
    const SourceFile *file = span.file;
    span.end = skip_blanks(file, span.end);
    if (lines_is_alone(span)) {
        span.begin = source_line_start(file, span.begin);
        span.end = next_line(file, span.end);
    }
    VEC_PUSH(page->arena, page->edits, (Edit){span, ""});
}

/* True if the line that ends at `start` is blank or opens a block. */
static bool follows_gap(const SourceFile *file, unsigned start)
{
    unsigned end = start ? line_end(file, source_line_start(file, start - 1)) : 0;
    while (end && is_blank(file->bytes[end - 1]))
        end--;
    return !end || strchr("{\r\n", file->bytes[end - 1]);
}

void lines_delete_paragraph(Page *page, Span span)
{
    lines_delete(page, span);
    Span *deleted = &VEC_LAST(page->edits).span;
    const SourceFile *file = span.file;
    unsigned start = deleted->begin;
    for (size_t i = page->edits.count - 1;
         i && !*page->edits.items[i - 1].text && page->edits.items[i - 1].span.end == start; i--)
        start = page->edits.items[i - 1].span.begin;
    if (lines_is_alone(span) && follows_gap(file, start) &&
        skip_blanks(file, deleted->end) == line_end(file, deleted->end))
        deleted->end = next_line(file, deleted->end);
}

void lines_replace(Page *page, Span span, const char *text)
{
    const char *indentation = lines_indentation(page->arena, span);
    /* A #pragma often stands to the left of its loop. */
    const size_t column = span.begin - source_line_start(span.file, span.begin);
    const bool is_outdented =
        span.file->bytes[span.begin] == '#' && *text && *text != '#' && column < strlen(indentation);
    text = lines_format(page, text, indentation);
    VEC_PUSH(page->arena, page->edits,
             (Edit){span, is_outdented ? string_format(page->arena, "%s%s", indentation + column, text) : text});
}
