#include "rewriter/source/include_line.h"

#include "core/support/source_tokens.h"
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

static void note_directive(Places *p, const SourceFile *file, size_t hash, bool is_at_top)
{
    const bool opens = source_directive_in(file, hash, "if ifdef ifndef") && p->depth + 1 < MAX_NESTING,
               switches = source_directive_in(file, hash, "else elif elifdef elifndef") && p->depth;
    p->depth += opens - (source_directive_in(file, hash, "endif") && p->depth);
    if (opens || switches) {
        p->places[p->depth] = p->places[p->depth - 1];
        p->is_included[p->depth] = p->is_included[p->depth - 1];
    }
    const bool is_once = source_directive_in(file, hash, "pragma") && source_token_in(file, hash + 2, "once");
    if (!is_at_top || !(is_once || source_directive_in(file, hash, "include")))
        return;
    p->is_included[p->depth] |= string_starts_with(file->bytes + source_token_span(file, hash + 2).begin, p->header);
    const unsigned end = source_token_span(file, source_directive_last(file, hash)).end, line = source_line(file, end);
    const unsigned next = line < file->line_starts.count ? file->line_starts.items[line] : (unsigned)file->length;
    /* A comment that starts on this line may go on into the next. */
    if (!memmem(file->bytes + end, next - end, "/*", 2) || memmem(file->bytes + end, next - end, "*/", 2))
        p->places[p->depth] = next;
}

/* The start of the first line that is not a comment. */
static unsigned after_preamble(const SourceFile *file)
{
    const unsigned first = source_token_span(file, 0).begin, line = source_line_start(file, first);
    const unsigned start = string_starts_with(file->bytes, "\xef\xbb\xbf") ? 3 : 0;
    return line + strspn(file->bytes + line, " \t") == first ? line : start;
}

/* After the last #include before the first code, or failing that, before that code. */
static bool find_place(const SourceFile *file, unsigned first_edit, const char *header, unsigned *place)
{
    Places p = {.places = {after_preamble(file)}, .header = header};
    bool is_at_top = true;
    for (size_t i = 0; i < file->tokens.count && file->tokens.items[i].begin < first_edit; i++) {
        is_at_top &= file->tokens.items[i].in_directive;
        if (file->tokens.items[i].starts_directive)
            note_directive(&p, file, i, is_at_top);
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
