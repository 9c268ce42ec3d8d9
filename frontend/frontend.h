/* Frontend: parses one translation unit with libclang and lowers its kernels to the IR. */
#pragma once

#include "core/ir/ir.h"
#include "frontend/name_index.h"

enum { MOST_FILE_BYTES = 64 << 20 }; /* of a source, or of a header of the user's */

/* Text to parse in place of what is on disk. */
typedef struct {
    const char *path;
    const char *bytes;
    size_t length;
} Overlay;

typedef VEC(Overlay) Overlays;

/* System headers that were read ahead of time; see precompile.h. */
typedef struct {
    const char *path;
    const char *macros;
    size_t macros_length;
} Precompiled;

/* An instantiation to make as well as the unit's own. */
typedef struct {
    const char *text; /* "::ns::kernel<float, 32>" */
    bool is_probe;    /* its arguments are guesses, so it is dropped if it has errors */
} Instantiation;

typedef VEC(Instantiation) Instantiations;

/* Parts of the API that later toolkits removed. */
typedef enum { REMOVED_TEXTURE_REFERENCES = 1, REMOVED_DEVICE_PROPERTIES = 2, REMOVED_CUB_OPERATORS = 4 } RemovedApi;

typedef struct {
    const char *path;
    Strings arguments; /* for clang: the user's flags, already translated, and those that locate the toolkit */
    Overlays overlays;
    int wave_lanes;        /* of the target that the arguments name; 0 means 32 */
    bool lowers_nothing;   /* only the errors and the names are wanted */
    bool is_included;      /* other files include the main file */
    bool keeps_going;      /* a missing header is an ordinary error */
    bool by_architecture;  /* fill in Kernel.by_architecture */
    bool is_only_build;    /* the output is compiled with these flags and no others */
    Strings pins;          /* macros whose values the output may demand; see Unit.guards */
    unsigned removed_apis; /* those that an earlier parse missed, which saves missing them again */
    Instantiations instances;
    /* With `instances`: the unit as it was parsed without them. Only they are lowered, and its files are shared. */
    const Unit *earlier;
    const Precompiled *precompiled; /* may be NULL */
} ParseRequest;

typedef struct {
    Span span;
    const char *message;
    bool is_fatal;   /* such as a missing include, after which nothing can be trusted */
    size_t instance; /* the place in the result's `instances`, from 1, of the one that caused it; else 0 */
} ParseError;

typedef struct {
    Unit *unit;             /* NULL if the file could not be parsed at all or an error was fatal */
    const NameIndex *names; /* there is one if there is a unit */
    VEC(ParseError) errors;
    VEC(ParseError) bad_directives; /* `// copylift:` comments that are not understood */
    Instantiations instances;       /* the request's, less the probes that failed */
    unsigned removed_apis;          /* those that had to be declared */
} ParseResult;

bool parse_error_is_missing_header(const ParseError *error);

ParseResult frontend_parse(Arena *arena, const ParseRequest *request);
