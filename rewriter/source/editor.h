/* The source editor: adds and removes whole statements, in the file's own indentation. */
#pragma once

#include "core/ir/surround.h"
#include "rewriter/code/code.h"

/* Like an Edit. Its code is already indented for its place. */
typedef struct {
    Span span;
    const Code *code;
} CodeEdit;

typedef VEC(CodeEdit) CodeEdits;

typedef struct {
    Arena *arena;
    CodeEdits edits;
    const char *level; /* one level of indentation */
} Editor;

/* Takes its style from a function's body. */
Editor editor_new(Arena *arena, const Function *function);
/* The same style, with no edits. */
Editor editor_like(const Editor *editor);

/* The white space that starts the line holding the span's first token; preprocessor lines are passed over. */
const char *indentation_of(Arena *arena, Span span);
Span span_at(const SourceFile *file, unsigned offset);
/* The statement with the comment lines right above it and the comment that ends its last line. */
Span span_with_comments(Span span);
/* True if nothing comes before it on its line. */
bool span_starts_line(Span span);
/* True if nothing else is on its lines. */
bool span_is_alone(Span span);

/* The source with the editor's edits in it, less the indentation of `home`, to be set down elsewhere. */
const Code *editor_quote(const Editor *editor, Span span, Span home);
/* The same with no edits. */
const Code *quote(Arena *arena, Span span, Span home);

/* Its lines get the indentation of `home`. The first is not indented, and the last is not ended. */
void editor_put(Editor *editor, Span span, const Code *code, Span home);
void editor_insert(Editor *editor, const SourceFile *file, unsigned offset, const Code *code);
void editor_replace(Editor *editor, Span span, const Code *code);
/* The code may be empty. Call each once for a statement: one ahead of the edits inside it, and one behind. */
void editor_insert_before(Editor *editor, const Stmt *stmt, const Code *code, bool adds_braces);
void editor_insert_after(Editor *editor, const Stmt *stmt, const Code *code, bool adds_braces);
/* Add statements at the start, ahead of all other edits, and at the end of a compound statement. */
void editor_prepend(Editor *editor, const Stmt *block, const Code *code);
void editor_append(Editor *editor, const Stmt *block, const Code *code);
/* Adds statements after one of the block's, ahead of all other edits there. */
void editor_prepend_after(Editor *editor, const Stmt *block, Span statement, const Code *code);
/* Aligns a __shared__ declaration. */
void editor_align(Editor *editor, Span declaration, int64_t bytes);
/* Removes the text, and its lines if nothing else is on them. */
void editor_delete(Editor *editor, Span span);
/* The same, and also a blank line after it that would be left with nothing to set apart. */
void editor_delete_paragraph(Editor *editor, Span span);
