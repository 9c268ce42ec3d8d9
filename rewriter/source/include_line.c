#include "rewriter/source/include_line.h"

#include "core/ir/identifiers.h"
#include "core/support/text.h"

#include <string.h>

enum { MAX_NESTING = 64 };

/* The best place so far at each depth of #if. One inside a conditional that has ended is no place. */
typedef struct {
    unsigned places[MAX_NESTING];
    bool is_included[MAX_NESTING];
    int depth;
    const char *header;
} Places;

static const char *end_of_line(const char *c)
{
    c += strcspn(c, "\r\n");
    c += *c == '\r';
    return c + (*c == '\n');
}

static bool is_word(const char *at, size_t length, const char *word)
{
    return length == strlen(word) && !strncmp(at, word, length);
}

static void note_directive(Places *p, const SourceFile *file, const char *word, size_t length, bool is_at_top)
{
    const char *next = end_of_line(word), *rest = word + length + strspn(word + length, " \t");
    const bool opens = !strncmp(word, "if", 2) && p->depth + 1 < MAX_NESTING,
               switches = !strncmp(word, "el", 2) && p->depth;
    p->depth += opens - (is_word(word, length, "endif") && p->depth);
    if (opens || switches) {
        p->places[p->depth] = p->places[p->depth - 1];
        p->is_included[p->depth] = p->is_included[p->depth - 1];
    }
    const bool is_once = is_word(word, length, "pragma") && string_starts_with(rest, "once");
    const bool opens_comment =
        memmem(word, (size_t)(next - word), "/*", 2) && !memmem(word, (size_t)(next - word), "*/", 2);
    if ((is_word(word, length, "include") || is_once) && is_at_top && !opens_comment) {
        p->places[p->depth] = (unsigned)(next - file->bytes);
        p->is_included[p->depth] |= string_starts_with(rest, p->header);
    }
}

/* The start of the first line that is not a comment. */
static unsigned after_preamble(const SourceFile *file)
{
    const char *start = file->bytes + (string_starts_with(file->bytes, "\xef\xbb\xbf") ? 3 : 0), *at = start;
    next_identifier(&at, file->bytes + file->length);
    const char *line = file->bytes + source_line_start(file, (unsigned)(at - file->bytes));
    const bool is_plain = line >= start && line + strspn(line, " \t#") == at;
    return (unsigned)((is_plain ? line : start) - file->bytes);
}

/* After the last #include before the first code, or failing that, before that code. */
static bool find_place(const SourceFile *file, unsigned first_edit, const char *header, unsigned *place)
{
    Places p = {.places = {after_preamble(file)}, .header = header};
    bool is_at_top = true;
    const char *at = file->bytes;
    for (size_t length; (length = next_identifier(&at, file->bytes + first_edit)); at += length) {
        const char *line = file->bytes + source_line_start(file, (unsigned)(at - file->bytes));
        const char *first = line + strspn(line, " \t\xef\xbb\xbf");
        if (*first != '#')
            is_at_top = false;
        else if (first + 1 + strspn(first + 1, " \t") == at)
            note_directive(&p, file, at, length, is_at_top);
    }
    *place = p.places[p.depth];
    return !p.is_included[p.depth];
}

static const char *header_for(SourceFiles with_tma, const SourceFile *file)
{
    VEC_FOR (other, with_tma)
        if (source_file_same(other, file))
            return "<copylift/tensor.h>";
    return "<copylift/async.h>";
}

void add_include_lines(Arena *arena, CodeEdits made, SourceFiles with_tma, Edits *edits)
{
    CodeEdits firsts = {0};
    VEC_FOR (edit, made) {
        size_t i = 0;
        while (i < firsts.count && !source_file_same(firsts.items[i].span.file, edit.span.file))
            i++;
        if (!code_has(edit.code, CODE_RUNTIME))
            continue;
        if (i == firsts.count)
            VEC_PUSH(arena, firsts, edit);
        else if (edit.span.begin < firsts.items[i].span.begin)
            firsts.items[i] = edit;
    }
    VEC_FOR (first, firsts) {
        const SourceFile *file = first.span.file;
        unsigned place;
        const char *header = header_for(with_tma, file);
        if (find_place(file, first.span.begin, header, &place))
            VEC_PUSH(arena, *edits, (Edit){{file, place, place, true}, string_format(arena, "#include %s\n", header)});
    }
}
