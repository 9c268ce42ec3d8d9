/* Inputs: turns files, directories and a compilation database into translation units and their flags. */
#pragma once

#include "driver/options/options.h"
#include "frontend/parse/flags.h"

typedef struct {
    const char *path;
    CompilerFlags flags;
    const Options *settings; /* the run's options, with those of its .copylift file */
    const char *compiler;    /* NULL if no command names one */
    const char *anchor;      /* a resolved directory that is certainly the user's own */
    bool is_named;           /* the user named this very file, so failing to read it is an error */
    bool is_included;        /* it is a header, or a file beside it includes it */
    bool is_context;         /* it is read only because it includes a header that was named */
} Input;

typedef struct {
    VEC(Input) units;
    Strings named_headers; /* resolved */
    const char *build_dir; /* of the database; NULL if there is none */
    Strings other_files;   /* of the database or the directories, whether units or not */
    bool is_tree;          /* anything but one named file */
    size_t skipped;        /* entries whose flags cannot be read */
} Inputs;

/* Prints an error and returns false if the input is bad. */
bool inputs_collect(Arena *arena, const Options *options, Inputs *inputs);
/* For a command that compiles all its files with one set of flags: puts the first source's settings into `options`,
 * and its database entry's flags, or else its settings' and PyTorch's, into `compiler_flags`. */
bool inputs_settle_program(Arena *arena, Options *options);

/* Reads a whole compiler command, which may begin with a launcher such as ccache, and adds --extra-arg's flags.
 * Fills in `flags` and `compiler`. */
bool input_from_command(Arena *arena, const Options *options, Strings command, const char *directory, Input *input);
/* The toolkit that the input's own command uses, unless the options name another. */
bool input_find_toolchain(Arena *arena, const Options *options, const Input *input, Toolchain *toolchain);
/* By its command, or else by its name, its includes and the targets. Any other input is read as CUDA. */
bool input_is_hip(const Options *options, const Input *input);
