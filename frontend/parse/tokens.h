/* Files and their raw tokens: which files may be edited, and which tokens are directives or are skipped. */
#pragma once

#include "frontend/parse/parser.h"

/* Copies a libclang string and disposes of it. */
const char *take_string(Arena *arena, CXString string);

/* Fills `editable` and the unit's files. */
void files_collect(Parser *parser, const char *main_path);
File *file_of(Parser *parser, CXFile handle);
/* `source` must be that of an editable file. */
File *editable_file_of(const Parser *parser, const SourceFile *source);
Span file_span(Parser *parser, File *file, unsigned begin, unsigned end, bool exact);
void file_tokenise(Parser *parser, File *file);
/* Splits a range into tokens, without comments. */
Tokens tokens_in_range(Parser *parser, CXSourceRange range, File *file, Tokens *comments);

/* The index of the first token that starts at or after `offset`. */
size_t file_token_index(Parser *parser, File *file, unsigned offset);
/* The token at `index`; an empty one if there is none. */
const Token *token_at(const Tokens *tokens, size_t index);
/* The nearest compiled token at or after `index`. Past the end if there is none. */
size_t token_next_compiled(const Tokens *tokens, size_t index);
/* The bracket that closes the one at `open`; past the end if there is none. */
size_t token_closing(const Tokens *tokens, size_t open);
/* The first token after the directive that starts at `index`. */
size_t token_after_directive(const Tokens *tokens, size_t index);
bool token_is(const Token *token, const char *text);
/* `words` are separated by single spaces. */
bool token_in(const Token *token, const char *words);
bool word_in(const char *word, const char *words);
/* 1 for an opening bracket, -1 for a closing one, else 0. */
int token_nesting(const Token *token);

/* Where a location's token is spelled. Returns NULL if that is in no file. */
File *location_spelling(Parser *parser, CXSourceLocation location, size_t *token_index);
/* The text at a location, or the start of the outermost macro use that it lies in. */
File *location_expansion(Parser *parser, CXSourceLocation location, unsigned *offset);
