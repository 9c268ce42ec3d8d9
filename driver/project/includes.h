/* Includes: follows #include lines without a preprocessor, which takes about a millisecond.
 *
 * Conditions are ignored, so it errs towards more files. It searches beside the includer and in the -iquote and -I
 * directories, and so never enters system headers. */
#pragma once

#include "core/support/vec.h"

typedef struct {
    const char *path; /* as a compiler would spell it; one file may appear under several */
    const char *real_path;
    const char *bytes;
    size_t length;
    bool has_computed_include; /* a macro names a file, which is not followed */
} IncludedFile;

typedef struct {
    VEC(IncludedFile) files; /* the main file among them */
    Strings directories;     /* the -I directories that were searched */
    Strings quote_directories;
    Strings not_found;  /* names: those of system headers among them */
    const char *stream; /* a pipe among the files, which was not read; else NULL */
} Includes;

/* `arguments` are clang's, from flags_translate. `toolkit` is a directory to stay out of, or NULL. */
Includes includes_scan(Arena *arena, const char *path, Strings arguments, const char *toolkit);

/* The directories alone, with no files. */
Includes includes_search_path(Arena *arena, Strings arguments, const char *toolkit);
/* The files that a name may mean, in the order of the search. `beside` is NULL for a name in angle brackets. */
Strings includes_find(Arena *arena, const Includes *includes, const char *name, const char *beside);
/* The name in the quotes or angle brackets that start at `at`; NULL if there are none. */
const char *includes_name_at(Arena *arena, const char *at);
