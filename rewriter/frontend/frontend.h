/* Frontend: parses one translation unit with libclang and lowers its kernels to the IR. */
#pragma once

#include "ir/ir.h"

/* Text to parse in place of what is on disk. */
typedef struct {
    const char *path;
    const char *bytes;
    size_t length;
} Overlay;

/* System headers that were read ahead of time; see precompile.h. */
typedef struct {
    const char *path;
    const char *macros;
    size_t macros_length;
} Precompiled;

typedef struct {
    const char *path;
    Strings arguments; /* for clang: the user's flags, already translated, and those that locate the toolkit */
    VEC(Overlay) overlays;
    int wave_lanes;                 /* of the target that the arguments name; 0 means 32 */
    bool errors_only;               /* parse and report errors, but lower nothing */
    const Precompiled *precompiled; /* may be NULL */
} ParseRequest;

typedef struct {
    Span span;
    const char *message;
    bool is_fatal; /* such as a missing include, after which nothing can be trusted */
} ParseError;

typedef struct {
    Unit *unit; /* NULL if the file could not be parsed at all or an error was fatal */
    VEC(ParseError) errors;
    VEC(ParseError) bad_directives; /* `// copylift:` comments that are not understood */
} ParseResult;

ParseResult frontend_parse(Arena *arena, const ParseRequest *request);
