/* The runtime headers as text, cut into their top-level declarations, so that a project can be given only some.
 *
 * This is no C++ parser. It reads our own headers, which clang-format lays out, and takes any word that a declaration
 * mentions for a use of it. So it errs towards keeping more. */
#pragma once

#include "core/support/string_set.h"
#include "core/support/text.h"

typedef enum {
    PIECE_DECLARATION, /* up to a blank line outside braces, or a #define or #undef */
    PIECE_INCLUDE,     /* of another part; `text` is its path from copylift/ */
    PIECE_OPEN,        /* #if, or a namespace */
    PIECE_SWITCH,      /* #elif or #else */
    PIECE_CLOSE
} PieceKind;

typedef struct {
    PieceKind kind;
    const char *text; /* whole lines, without comments */
    Strings declared;
    Strings mentioned; /* also by the #if lines around it */
} Piece;

typedef struct {
    const char *path; /* from copylift/ */
    const char *text;
    VEC(Piece) pieces;
} RuntimePart;

typedef struct {
    Arena *arena;
    VEC(RuntimePart) parts; /* without the two that shield the rest from the user's macros */
    Strings names;          /* those that the shield covers: all that the runtime uses and does not take from C++ */
} RuntimeSource;

/* Unless `for_hip`, it leaves out amd/ and whatever lies under `#ifdef __HIP__`. Prints an error if it fails. */
bool runtime_source_read(Arena *arena, bool for_hip, RuntimeSource *source);
/* NULL if there is none, or it was left out. */
const RuntimePart *runtime_source_part(const RuntimeSource *source, const char *path);
/* The part that a line of the one at `path` includes, as a path from copylift/. NULL for any other line. */
const char *runtime_included_by(Arena *arena, const char *path, const char *line);

/* The paths of all headers under a directory, from there. */
Strings runtime_list_headers(Arena *arena, const char *directory);

/* Adds the names that a user's text takes from the runtime. */
void runtime_add_uses(Arena *arena, const char *text, StringSet *names);
bool piece_declares_any(const Piece *piece, const StringSet *names);
/* A piece of the runtime, with "_copylift" after each of these names. */
const char *runtime_renamed(Arena *arena, const char *text, Strings names);
