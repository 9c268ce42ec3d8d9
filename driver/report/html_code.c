/* Source code in the review page, side by side. */
#include "driver/report/html.h"

#include <string.h>

enum { CONTEXT_ROWS = 2, LONGEST_UNFOLDED = 12 };

void html_add_bytes(Text *page, const char *bytes, size_t length)
{
    for (const char *at = string_as_utf8(page->arena, string_slice(page->arena, bytes, length)); *at; at++) {
        if (strchr("<>&\"'", *at))
            text_addf(page, "&#%d;", *at);
        else if ((unsigned char)*at >= ' ' || *at == '\t')
            text_add_bytes(page, at, 1);
    }
}

void html_add_text(Text *page, const char *string)
{
    html_add_bytes(page, string, strlen(string));
}

static bool ends_in_comment(const DiffLine *line, bool starts_in_comment)
{
    return line ? html_add_code(NULL, line->bytes, line->length, starts_in_comment) : starts_in_comment;
}

Rows html_rows(Arena *arena, const Change *change)
{
    DiffLines lines = {0};
    diff_lines(arena, change, (unsigned)change->file->line_starts.count, &lines);
    Rows rows = {0};
    size_t unpaired = 0; /* the first row that a following new line can share */
    int old_line = 0;
    for (const DiffLine *line = lines.items; line && line < lines.items + lines.count; line++) {
        if (line->kind == LINE_HUNK)
            continue;
        if (line->kind == LINE_ADDED && unpaired < rows.count) {
            rows.items[unpaired++].new_side = line;
            continue;
        }
        old_line = line->kind == LINE_ADDED ? old_line : line->old_line;
        VEC_PUSH(arena, rows,
                 (Row){line->kind == LINE_ADDED ? NULL : line, line->kind == LINE_REMOVED ? NULL : line,
                       .old_line = old_line});
        if (line->kind != LINE_REMOVED)
            unpaired = rows.count;
    }
    for (size_t i = 1; i < rows.count; i++) {
        const Row *above = &rows.items[i - 1];
        rows.items[i].old_in_comment = ends_in_comment(above->old_side, above->old_in_comment);
        rows.items[i].new_in_comment = ends_in_comment(above->new_side, above->new_in_comment);
    }
    return rows;
}

static void add_side(Text *page, const DiffLine *line, int number, bool is_in_comment)
{
    if (!line) {
        text_add(page, "<td class=n><td class=gap>");
        return;
    }
    text_addf(page, "<td class=n>%d<td class=%s>", number,
              line->kind == LINE_ADDED     ? "add"
              : line->kind == LINE_REMOVED ? "del"
                                           : "same");
    html_add_code(page, line->bytes, line->length, is_in_comment);
}

static void add_rows(Text *page, Rows rows, size_t begin, size_t end)
{
    text_add(page, "<tbody>");
    for (Row *row = rows.items + begin; row < rows.items + end; row++) {
        text_add(page, "<tr>");
        add_side(page, row->old_side, row->old_line, row->old_in_comment);
        add_side(page, row->new_side, row->new_side ? row->new_side->new_line : 0, row->new_in_comment);
        text_add(page, "\n");
        row->is_shown = true;
    }
}

/* The page's script folds the middle of a long unchanged stretch. */
static void add_table(Text *page, Rows rows, size_t begin, size_t end)
{
    text_add(page, "<table class=code><col class=n><col><col class=n><col>"
                   "<tr><th colspan=2>Before<th colspan=2>After\n");
    for (size_t first = begin, last; first < end; first = last + 1) {
        for (last = first; last < end && rows.items[last].old_side == rows.items[last].new_side;)
            last++;
        if (last - first <= LONGEST_UNFOLDED)
            continue;
        add_rows(page, rows, begin, first + CONTEXT_ROWS);
        text_addf(page, "<tbody class=unfold hidden><tr><td colspan=4>show %zu unchanged lines",
                  last - first - 2 * CONTEXT_ROWS);
        begin = last - CONTEXT_ROWS;
        add_rows(page, rows, first + CONTEXT_ROWS, begin);
    }
    add_rows(page, rows, begin, end);
    text_add(page, "</table>\n");
}

void html_add_range(Text *page, Rows rows, int first, int last)
{
    size_t begin = 0;
    while (begin < rows.count && rows.items[begin].old_line < first)
        begin++;
    size_t end = begin;
    while (end < rows.count && rows.items[end].old_line <= last)
        end++;
    if (begin < end)
        add_table(page, rows, begin, end);
}

static bool is_waiting(Rows rows, size_t index)
{
    return index < rows.count && !rows.items[index].is_shown &&
           rows.items[index].old_side != rows.items[index].new_side;
}

void html_add_remaining(Text *page, Rows rows)
{
    for (size_t begin = 0; begin < rows.count; begin++) {
        if (!is_waiting(rows, begin))
            continue;
        size_t end = begin + 1;
        for (size_t ahead = end; ahead <= end + 2 * CONTEXT_ROWS; ahead++)
            if (is_waiting(rows, ahead))
                end = ahead + 1;
        add_table(page, rows, begin < CONTEXT_ROWS ? 0 : begin - CONTEXT_ROWS,
                  end + CONTEXT_ROWS < rows.count ? end + CONTEXT_ROWS : rows.count);
    }
}
