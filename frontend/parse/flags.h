/* Flags: reads an nvcc, hipcc or clang command line and keeps, in clang's spelling, what bears on the parse.
 *
 * A flag that is not known is dropped and listed, since passing it on would make clang refuse the whole unit. */
#pragma once

#include "core/support/vec.h"

/* nvcc splits the values of list options at commas and clang does not. Flags that come without a compiler's name
 * are taken as nvcc's unless one of them is clang's alone. */
typedef enum { DIALECT_GUESS, DIALECT_NVCC, DIALECT_CLANG } Dialect;

typedef enum { LANGUAGE_BY_NAME, LANGUAGE_CUDA, LANGUAGE_HIP, LANGUAGE_OTHER } Language;

typedef struct {
    Strings arguments;               /* for clang, with paths joined to the command's directory */
    Strings architectures;           /* as named: "sm_80", "compute_90a", "gfx942" */
    Strings operands;                /* words that are not options: sources and objects */
    VEC(Language) operand_languages; /* the -x before each */
    Strings unknown, response_files;
    VEC(Strings) as_written; /* each known flag's own words */
    Dialect dialect;         /* never DIALECT_GUESS */
    Language language;       /* from -x */
    bool compiler_is_hipcc;
    bool has_wide_waves; /* -mwavefrontsize64 */
    bool is_relocatable; /* other units may call its device functions */
    bool pointers_are_restrict;
    bool only_preprocesses;                    /* -E, -M, --version and the like: no code is generated */
    bool runs_program;                         /* nvcc -run */
    const char *output, *cuda_path, *hip_path; /* each may be NULL */
} CompilerFlags;

/* `compiler` is the program's name or NULL, and `words` follow it. Relative paths start at `directory`, if it is not
 * NULL. Prints an error and returns false if a value or a response file is missing. */
bool flags_translate(Arena *arena, const char *compiler, Strings words, const char *directory, CompilerFlags *flags);
/* The same, where `settings` may override the environment with NAME=VALUE. */
bool flags_translate_with(Arena *arena, Strings settings, const char *compiler, Strings words, const char *directory,
                          CompilerFlags *flags);
/* Appends flags whose relative paths start at `directory`, whatever those of the other words do. */
void flags_append_from(Arena *arena, Strings *words, Strings more, const char *directory);
/* The variables from which compilers take flags, and then NULL. */
extern const char *const flags_variables[];

/* The language in which these flags compile the file; never LANGUAGE_BY_NAME. */
Language flags_language(const CompilerFlags *flags, const char *path);

/* Splits a command as a POSIX shell would, but expands nothing. */
Strings flags_split(Arena *arena, const char *command);
/* The word after each `flag` in translated arguments. */
Strings flags_values(Arena *arena, Strings arguments, const char *flag);
