/* The vendor's compiler: finding it and its GPU, and turning a unit's flags back into its own. */
#pragma once

#include "core/support/toolchain.h"
#include "frontend/parse/flags.h"
#include "tuner/entries.h"
#include "tuner/version.h"

typedef struct {
    const char *program;
    bool is_hip;
    Strings own_arguments;    /* not empty if clang stands in for hipcc, which then links no program */
    const char *disassembler; /* cuobjdump; may be NULL */
} Compiler;

/* `named` is --compiler or the unit's own command, or NULL. False if there is none. */
bool compiler_find(Arena *arena, const char *named, const Toolchain *toolchain, bool is_hip, Compiler *compiler);
/* The architecture of the first GPU, such as "sm_90"; NULL if there is none. */
const char *compiler_find_gpu(Arena *arena, const Compiler *compiler);

/* The architecture with the suffix that the flags give it, if they do: sm_90a for sm_90. */
const char *compiler_architecture(Arena *arena, const CompilerFlags *flags, const char *name);
/* Whether the flags turn the device's optimiser off, so that its figures say nothing of a release build. */
bool compiler_is_debugging(const CompilerFlags *flags, bool is_hip);
/* Appends the flags that compile `version` from the directory that holds its tree. */
void compiler_add_flags(Arena *arena, bool is_hip, const CompilerFlags *flags, const Version *version, Strings *words);
void compiler_add_link_flags(Arena *arena, bool is_hip, const CompilerFlags *flags, Strings *words);

typedef struct {
    const Compiler *compiler;
    const CompilerFlags *flags;
    const Version *version;
    const char *source;
    const Target *target;
    const char *directory; /* that holds the version's tree */
    const char *output;    /* a name that no other compilation there uses */
    bool reads_loops;      /* disassembles CUDA, which takes half as long as compiling it */
} CompileJob;

typedef struct {
    Entries entries;
    const char *errors; /* NULL if it compiled */
} Compiled;

/* Compiles the device code alone. */
Compiled compiler_run(Arena *arena, const CompileJob *job);
/* The line of a compiler's messages that says most. */
const char *compiler_first_error(Arena *arena, const char *messages);
