/* Lines: edits that add and remove whole statements, in the file's own indentation and line ends.
 *
 * New text is given with "\n" between lines and one "\t" for each level that a line is indented by. */
#pragma once

#include "core/edits.h"
#include "core/ir/surround.h"

typedef struct {
    Arena *arena;
    Edits edits;
    const char *newline;
    const char *level; /* one level of indentation */
} Page;

/* Takes its style from a function's body. */
Page page_new(Arena *arena, const Function *function);

/* The same style, with the line ends of another file and no edits. */
Page page_like(const Page *page, const SourceFile *file);

/* The white space that starts the line holding the span's first token; preprocessor lines are passed over. */
const char *lines_indentation(Arena *arena, Span span);
/* Turns new text into lines at `indentation`. The first line is not indented, and the last is not ended. */
const char *lines_format(const Page *page, const char *text, const char *indentation);
/* The reverse, for source text that stood at `indentation` and is to be set down elsewhere. */
const char *lines_lift(Arena *arena, const char *source, const char *indentation);

/* Indents every line but the first by one more level. */
const char *lines_indented(Arena *arena, const char *text);

/* Either text may be NULL. Call it once for a statement: `before` ahead of the edits inside it, `after` behind. */
void lines_insert_before(Page *page, const Stmt *stmt, const char *text, bool adds_braces);
void lines_insert_after(Page *page, const Stmt *stmt, const char *text, bool adds_braces);
/* Add statements at the start and at the end of a compound statement. */
void lines_prepend(Page *page, const Stmt *block, const char *text);
void lines_append(Page *page, const Stmt *block, const char *text);

/* The statement with the comment lines right above it and the comment that ends its last line. */
Span lines_with_comments(Span span);
/* True if nothing else is on its lines. */
bool lines_is_alone(Span span);
/* The edit that aligns a __shared__ declaration. */
Edit lines_aligned(Arena *arena, Span declaration, int64_t bytes);
/* Removes the text, and its lines if nothing else is on them. */
void lines_delete(Page *page, Span span);
/* The same, and also a blank line after it that would be left with nothing to set apart. */
void lines_delete_paragraph(Page *page, Span span);
void lines_replace(Page *page, Span span, const char *text);
