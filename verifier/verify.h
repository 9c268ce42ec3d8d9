/* The verifier: runs a program and its rewrite on the CPU, side by side, and compares them after every launch.
 *
 *   compile/   clang turns each source file into host and device bitcode
 *   jit/       the bitcode is retargeted, instrumented and loaded
 *   machine/   a GPU with no vendor: fibers, address space, happens-before, async copies
 *   runtime/   the calls that CUDA and HIP have in common
 *   nvidia/    PTX, intrinsics and the rest of CUDA, behind vendor.h
 *   amd/       AMD's instructions and the rest of HIP, likewise
 *   launches/  launches for a kernel whose host code is not run
 *   compare/   one child process per program, kept in step by the parent, which gives the verdict
 *
 * It shares no analysis with the rewriter. It errs towards saying that it could not tell: a run that launched nothing,
 * or met something that is not modelled, never passes. */
#pragma once

#include "core/support/diagnostics.h"
#include "core/support/toolchain.h"

#include <stdint.h>

/* Text to compile in place of what is on disk. */
typedef struct {
    const char *path; /* resolved */
    const char *bytes;
    size_t length;
} Replacement;

typedef VEC(Replacement) Replacements;

typedef struct {
    Strings sources;
    Replacements replacements;
    Strings compiler_arguments; /* for clang */
} ProgramSource;

/* The file as the program has it; empty if it cannot be read. */
const char *program_text(Arena *arena, const ProgramSource *source, const char *path);
/* Adds text to the end of its first file. */
void program_append(Arena *arena, ProgramSource *source, const char *more);

/* What the user may choose. Zero takes the default. */
typedef struct {
    Strings arguments;  /* of the program, or of the kernel to launch */
    const char *launch; /* a kernel to launch in place of main; may be NULL */
    int64_t grid[3], threads[3];
    int shared_bytes;
    int blocks, launches, seed;
    int stall_seconds, total_seconds;
    bool keep_going, show_output;
    bool no_main; /* run no host code */
} VerifyOptions;

/* What is known of one launch of a kernel, which may be nothing. It only steers the search for launches. */
typedef struct {
    const char *kernel;       /* with its template arguments, if they are known */
    int64_t block[3];         /* zero where it is not known */
    int64_t shared_bytes;     /* negative if it is not known */
    const int64_t *arguments; /* negative where it is no known integer */
    size_t argument_count;
    bool is_pipelined; /* by the rewrite, which only a second iteration then puts to the test */
    /* The rewrite may add an entry, which takes the dynamic shared memory so many more times, and these bytes. */
    bool knows_extra_bytes; /* not of a rewrite that was given */
    int64_t extra_stages, extra_bytes;
} LaunchHint;

typedef struct {
    ProgramSource original, rewritten;
    VerifyOptions options;
    int64_t block[3];
    Toolchain toolchain;
    const char *architecture;
    const char *cache_directory; /* NULL for none */
    Strings reports;             /* JSON files to write */
    bool all_gpu_sources;        /* even those named .c or .cpp */
    bool is_for_nvcc;            /* and not for clang or hipcc */
    bool is_hip, has_wide_waves;
    bool quiet;

    /* With `no_main`, where there is one source. */
    VEC(LaunchHint) launches; /* each instantiation of these kernels is verified */
    Strings instantiations;   /* to add to the source's own, as in "::gemm<32>" */
    Strings command;          /* the words after `copylift verify` that ask for these two programs */
    bool never_aliases;
} VerifyRequest;

enum { DEFAULT_STALL_SECONDS = 60, DEFAULT_TOTAL_SECONDS = 3600 };

/* Whether the file is compiled for the GPU too, and not as plain C or C++. */
bool verify_is_gpu_source(const VerifyRequest *request, const char *path);

/* The directory whose include/ holds CUDA's or HIP's headers; NULL if they are not installed. */
static inline const char *verify_toolkit(const VerifyRequest *request)
{
    return request->is_hip ? request->toolchain.hip_root : request->toolchain.cuda_root;
}

/* Whether two kernels' names are the same but for their scopes and template arguments. Either may be a symbol. */
bool verify_same_function(const char *name, const char *other);

/* Whether `entry` is named as a second entry of the kernel would be: its own name is longer, and holds the kernel's. */
bool verify_extends_function(const char *entry, const char *kernel);

/* Prints faults on stderr and the verdict on stdout. If the original has no main, it only sets `lacks_main`. */
ExitStatus verify_programs(Arena *arena, const VerifyRequest *request, bool *lacks_main);

typedef struct {
    const char *name, *source;
    ExitStatus status;
    const char *summary;
    const char *command; /* that repeats a failure, or NULL */
    long long launches, paths, paths_never_run;
} KernelOutcome;

typedef VEC(KernelOutcome) KernelOutcomes;
typedef VEC(VerifyRequest) VerifyRequests;

/* Makes launches for the kernels of each request, or the one launch that its options give. Prints faults on stderr. The
 * verdict goes to stdout and to the reports, unless the caller takes the `outcomes`. */
ExitStatus verify_kernels(Arena *arena, VerifyRequests requests, Strings reports, KernelOutcomes *outcomes);
