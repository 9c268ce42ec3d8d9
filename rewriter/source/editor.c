#include "rewriter/source/editor.h"

#include "core/support/source_tokens.h"
#include "core/support/text.h"

#include <assert.h>
#include <string.h>

/* ---- Lines of the source ---- */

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

const char *indentation_of(Arena *arena, Span span)
{
    const SourceFile *file = span.file;
    unsigned start = source_line_start(file, span.begin);
    for (unsigned first = skip_blanks(file, start);
         (file->bytes[first] == '#' || first == line_end(file, first)) && next_line(file, first) < span.end;
         first = skip_blanks(file, start))
        start = next_line(file, first);
    return string_slice(arena, file->bytes + start, skip_blanks(file, start) - start);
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

Span span_with_comments(Span span)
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

bool span_is_alone(Span span)
{
    return starts_line(span.file, span.begin) && skip_blanks(span.file, span.end) == line_end(span.file, span.end);
}

/* True if the line that ends at `start` is blank or opens a block. */
static bool follows_gap(const SourceFile *file, unsigned start)
{
    unsigned end = start ? line_end(file, source_line_start(file, start - 1)) : 0;
    while (end && is_blank(file->bytes[end - 1]))
        end--;
    return !end || strchr("{\r\n", file->bytes[end - 1]);
}

bool span_starts_line(Span span)
{
    return starts_line(span.file, span.begin);
}

Span span_at(const SourceFile *file, unsigned offset)
{
    return (Span){file, offset, offset, true};
}

Editor editor_new(Arena *arena, const Function *function)
{
    const Span body = function->body_span;
    const char *outer = indentation_of(arena, (Span){body.file, body.end - 1, body.end, true});
    const Span rest = {body.file, next_line(body.file, body.begin), body.end, true};
    const char *inner = rest.begin < rest.end ? indentation_of(arena, rest) : "";
    const bool is_deeper = strlen(inner) > strlen(outer) && string_starts_with(inner, outer);
    return (Editor){.arena = arena, .level = is_deeper ? inner + strlen(outer) : "    "};
}

Editor editor_like(const Editor *editor)
{
    return (Editor){.arena = editor->arena, .level = editor->level};
}

/* ---- Quoting ---- */

static bool is_soft_line(const Code *leaf)
{
    return leaf->kind == CODE_LINE && !leaf->value;
}

static void add_source(Arena *arena, Span span, Codes *leaves)
{
    while (span.begin < span.end) {
        const unsigned end = line_end(span.file, span.begin);
        const Span line = {span.file, span.begin, end < span.end ? end : span.end, true};
        if (line.begin < line.end)
            VEC_PUSH(arena, *leaves, code_new(arena, (Code){.kind = CODE_SOURCE, .span = line}));
        if (end >= span.end)
            return;
        const size_t next = source_token_from(span.file, end);
        const bool is_in_token = next && span.file->tokens.items[next - 1].end > end; /* such as a raw string */
        const bool is_kept = is_in_token || (end && span.file->bytes[end - 1] == '\\');
        VEC_PUSH(arena, *leaves, code_new(arena, (Code){.kind = CODE_LINE, .value = is_kept}));
        span.begin = next_line(span.file, end);
    }
}

static const Code *without_prefix(Arena *arena, const Code *leaf, const char *prefix)
{
    Code rest = *leaf;
    const size_t length = strlen(prefix);
    if (leaf->kind == CODE_TEXT && string_starts_with(leaf->text, prefix))
        rest.text += length;
    else if (leaf->kind == CODE_SOURCE && leaf->span.end - leaf->span.begin >= length &&
             string_starts_with(leaf->span.file->bytes + leaf->span.begin, prefix))
        rest.span.begin += (unsigned)length;
    return rest.kind == CODE_SOURCE && rest.span.begin == rest.span.end ? NULL : code_new(arena, rest);
}

/* At one offset, insertions come first, in the order added. */
static CodeEdits edits_in_order(const Editor *editor, Span span)
{
    CodeEdits sorted = {0};
    VEC_FOR (edit, editor->edits) {
        if (!span_contains(span, edit.span))
            continue;
        size_t place = sorted.count;
        VEC_PUSH(editor->arena, sorted, edit);
        for (; place && sorted.items[place - 1].span.end > edit.span.begin; place--)
            sorted.items[place] = sorted.items[place - 1];
        sorted.items[place] = edit;
    }
    return sorted;
}

const Code *editor_quote(const Editor *editor, Span span, Span home)
{
    Arena *arena = editor->arena;
    if (!span.file)
        return NULL;
    const CodeEdits edits = edits_in_order(editor, span);
    Codes leaves = {0}, lifted = {0};
    VEC_FOR (edit, edits) {
        assert(edit.span.begin >= span.begin);
        add_source(arena, (Span){span.file, span.begin, edit.span.begin, true}, &leaves);
        const Codes added = code_leaves(arena, edit.code);
        VEC_FOR (leaf, added)
            VEC_PUSH(arena, leaves, leaf);
        span.begin = edit.span.end;
    }
    add_source(arena, span, &leaves);
    const char *indentation = indentation_of(arena, home);
    for (size_t i = 0; i < leaves.count; i++) {
        const Code *leaf = leaves.items[i];
        VEC_PUSH(arena, lifted,
                 i && is_soft_line(leaves.items[i - 1]) ? without_prefix(arena, leaf, indentation) : leaf);
    }
    return code_join(arena, lifted, "");
}

const Code *quote(Arena *arena, Span span, Span home)
{
    return editor_quote(&(Editor){.arena = arena}, span, home);
}

/* ---- Edits ---- */

/* Turns levels into white space, of which an empty line gets none. */
static const Code *placed(const Editor *editor, const Code *code, const char *indentation)
{
    const Codes leaves = code_leaves(editor->arena, code);
    Codes out = {0};
    for (size_t i = 0; i < leaves.count; i++) {
        VEC_PUSH(editor->arena, out, leaves.items[i]);
        if (!is_soft_line(leaves.items[i]))
            continue;
        const char *blanks = indentation;
        for (; i + 1 < leaves.count && leaves.items[i + 1]->kind == CODE_LEVEL; i++)
            blanks = string_format(editor->arena, "%s%s", blanks, editor->level);
        if (i + 1 == leaves.count || leaves.items[i + 1]->kind != CODE_LINE)
            VEC_PUSH(editor->arena, out, code_format(editor->arena, "%s", blanks));
    }
    return code_join(editor->arena, out, "");
}

static void add_edit(Editor *editor, Span span, const Code *code)
{
    VEC_PUSH(editor->arena, editor->edits, (CodeEdit){span, code});
}

void editor_put(Editor *editor, Span span, const Code *code, Span home)
{
    add_edit(editor, span, placed(editor, code, indentation_of(editor->arena, home)));
}

void editor_insert(Editor *editor, const SourceFile *file, unsigned offset, const Code *code)
{
    editor_put(editor, span_at(file, offset), code, span_at(file, offset));
}

static void insert_lines(Editor *editor, const SourceFile *file, unsigned line, const Code *code,
                         const char *indentation)
{
    add_edit(editor, span_at(file, line),
             code_format(editor->arena, "%s%c\n", indentation, placed(editor, code, indentation)));
}

void editor_insert_before(Editor *editor, const Stmt *stmt, const Code *code, bool adds_braces)
{
    Arena *arena = editor->arena;
    const SourceFile *file = stmt->span.file;
    const unsigned begin = span_with_comments(stmt->span).begin;
    if (adds_braces)
        code = code_format(arena, code ? "{ %c" : "{", code);
    if (code && starts_line(file, begin))
        insert_lines(editor, file, source_line_start(file, begin), code, indentation_of(arena, stmt->span));
    else if (code)
        editor_put(editor, span_at(file, begin), code_format(arena, code_has(code, CODE_LINE) ? "%c\n" : "%c ", code),
                   stmt->span);
}

void editor_insert_after(Editor *editor, const Stmt *stmt, const Code *code, bool adds_braces)
{
    Arena *arena = editor->arena;
    const SourceFile *file = stmt->span.file;
    const unsigned end = span_with_comments(stmt->span).end;
    if (adds_braces)
        code = code_format(arena, code ? "%c }" : "}", code);
    if (code && skip_blanks(file, end) == line_end(file, end))
        insert_lines(editor, file, next_line(file, end), code, indentation_of(arena, stmt->span));
    else if (code)
        editor_put(editor, span_at(file, skip_blanks(file, stmt->span.end)), code_format(arena, "%c ", code),
                   stmt->span);
}

static const char *indentation_within(const Editor *editor, const Stmt *block)
{
    const Span brace = {block->span.file, block->span.end - 1, block->span.end, true};
    return string_format(editor->arena, "%s%s", indentation_of(editor->arena, brace), editor->level);
}

void editor_prepend_after(Editor *editor, const Stmt *block, Span statement, const Code *code)
{
    const SourceFile *file = block->span.file;
    const CodeEdits later = editor->edits;
    const unsigned end = span_with_comments(statement).end;
    const bool ends_line = skip_blanks(file, end) == line_end(file, end);
    editor->edits = (CodeEdits){0};
    if (!ends_line)
        add_edit(editor, span_at(file, statement.end), code_format(editor->arena, "\n"));
    insert_lines(editor, file, ends_line ? next_line(file, end) : statement.end, code,
                 indentation_within(editor, block));
    VEC_FOR (edit, later)
        add_edit(editor, edit.span, edit.code);
}

void editor_prepend(Editor *editor, const Stmt *block, const Code *code)
{
    editor_prepend_after(editor, block, (Span){block->span.file, block->span.begin, block->span.begin + 1, true}, code);
}

void editor_append(Editor *editor, const Stmt *block, const Code *code)
{
    const SourceFile *file = block->span.file;
    const unsigned brace = block->span.end - 1;
    if (starts_line(file, brace))
        insert_lines(editor, file, source_line_start(file, brace), code, indentation_within(editor, block));
    else
        editor_insert(editor, file, brace, code_format(editor->arena, "%i ", code));
}

void editor_align(Editor *editor, Span declaration, int64_t bytes)
{
    unsigned offset = declaration.begin;
    SPAN_TOKENS (i, declaration)
        if (source_token_in(declaration.file, i, "__shared__"))
            offset = source_token_span(declaration.file, i + 1).begin;
    editor_insert(editor, declaration.file, offset, code_format(editor->arena, "__align__(%d) ", (int)bytes));
}

void editor_delete(Editor *editor, Span span)
{
    span.end = skip_blanks(span.file, span.end);
    if (span_is_alone(span)) {
        span.begin = source_line_start(span.file, span.begin);
        span.end = next_line(span.file, span.end);
    }
    add_edit(editor, span, NULL);
}

void editor_delete_paragraph(Editor *editor, Span span)
{
    editor_delete(editor, span);
    const CodeEdit *edits = editor->edits.items;
    Span *deleted = &VEC_LAST(editor->edits).span;
    const SourceFile *file = span.file;
    unsigned start = deleted->begin;
    for (size_t i = editor->edits.count - 1; i && !edits[i - 1].code && edits[i - 1].span.end == start; i--)
        start = edits[i - 1].span.begin;
    if (span_is_alone(span) && follows_gap(file, start) &&
        skip_blanks(file, deleted->end) == line_end(file, deleted->end))
        deleted->end = next_line(file, deleted->end);
}

void editor_replace(Editor *editor, Span span, const Code *code)
{
    const char *indentation = indentation_of(editor->arena, span);
    /* A #pragma often stands to the left of its loop. */
    const size_t column = span.begin - source_line_start(span.file, span.begin);
    const bool is_outdented = span.file->bytes[span.begin] == '#' && code && column < strlen(indentation);
    editor_put(editor, span, is_outdented ? code_format(editor->arena, "%s%c", indentation + column, code) : code,
               span);
}
