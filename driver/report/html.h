/* The parts of the review page. It has no script and loads nothing, and all of the user's text is escaped. */
#pragma once

#include "core/support/text.h"
#include "driver/report/diff.h"

void html_add_bytes(Text *page, const char *bytes, size_t length);
void html_add_text(Text *page, const char *string);

/* A line of the old file beside a line of the new; either may be NULL. */
typedef struct {
    const DiffLine *old_side, *new_side;
    int old_line; /* for a row with no old side, the old line above it */
    bool is_shown;
} Row;

typedef VEC(Row) Rows;

/* The whole file, side by side. */
Rows html_rows(Arena *arena, const Change *change);
/* A table of the old lines `first` to `last`, with the new lines that adjoin them. Marks them as shown. */
void html_add_range(Text *page, Rows rows, int first, int last);
/* Tables of the changes that have not been shown. */
void html_add_remaining(Text *page, Rows rows);

/* A picture of copies and compute over time, before and with `stages` stages. */
void html_add_timeline(Text *page, int stages);
