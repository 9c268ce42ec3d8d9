/* The parts of the review page. It is one file that loads nothing, and all of the user's text is escaped. */
#pragma once

#include "core/support/text.h"
#include "driver/report/diff.h"
#include "driver/report/formats.h"
#include "driver/report/remarks.h"

/* ---- html_code.c, html_syntax.c, html_timeline.c ---- */

void html_add_bytes(Text *page, const char *bytes, size_t length);
void html_add_text(Text *page, const char *string);
/* One line of C++ with syntax colours. Returns whether a comment is still open at its end. `page` may be NULL. */
bool html_add_code(Text *page, const char *bytes, size_t length, bool is_in_comment);

/* A line of the old file beside a line of the new; either may be NULL. */
typedef struct {
    const DiffLine *old_side, *new_side;
    int old_line; /* for a row with no old side, the old line above it */
    bool is_shown;
    bool old_in_comment, new_in_comment;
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

/* ---- html_kernel.c, html_steps.c ---- */

/* A kernel as the source has it: a template's instantiations together. */
typedef struct {
    Report instances;
    Span name;
    size_t order; /* in the report */
    int stages;   /* the most of any rewritten copy; 0 if there is none */
    long conflicts_before, conflicts, added_shared;
    size_t hazards;
    bool is_changed;
} ReviewedKernel;

typedef struct {
    Arena *arena;
    const Review *review;
    Text text;
    Changes changes;
    Rows *rows; /* for each change */
    VEC(ReviewedKernel) kernels;
} ReviewPage;

void html_add_element(ReviewPage *page, const char *tag, const char *text);
/* Opens the <details> and the <summary> of a kernel, and writes its name and place. The filter hides this element. */
void html_open_kernel(ReviewPage *page, const ReviewedKernel *kernel, const char *classes, bool is_open);
void html_add_remark(ReviewPage *page, const Remark *remark);

/* The names of the columns, and a changed kernel's line of evidence, which opens on its reasons and its code. */
void html_add_heads(ReviewPage *page);
void html_add_changed_kernel(ReviewPage *page, const ReviewedKernel *kernel, bool is_open);
/* A kernel with its remarks, and its code if that changes. */
void html_add_plain_kernel(ReviewPage *page, const ReviewedKernel *kernel, bool is_open);

/* The kernels that are not pipelined, by what the user can do about them. */
void html_add_steps(ReviewPage *page);
