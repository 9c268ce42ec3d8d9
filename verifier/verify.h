/* The verifier: runs a program and its rewrite on the CPU, side by side, and compares them after every launch.
 *
 *   compile/   clang turns each source file into host and device bitcode
 *   jit/       the bitcode is retargeted, instrumented and loaded
 *   machine/   a GPU with no vendor: fibers, address space, happens-before, async copies
 *   runtime/   the calls that CUDA and HIP have in common
 *   nvidia/    PTX, intrinsics and the rest of CUDA, behind vendor.h
 *   amd/       AMD's instructions and the rest of HIP, likewise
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

/* What the user may choose. Zero takes the default. */
typedef struct {
    Strings arguments;  /* of the program, or of the kernel to launch */
    const char *launch; /* a kernel to launch in place of main; may be NULL */
    int64_t grid[3];
    int shared_bytes;
    int blocks, launches, seed;
    int stall_seconds, total_seconds;
    bool keep_going, show_output;
} VerifyOptions;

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
} VerifyRequest;

enum { DEFAULT_STALL_SECONDS = 60, DEFAULT_TOTAL_SECONDS = 3600 };

/* Whether the file is compiled for the GPU too, and not as plain C or C++. */
bool verify_is_gpu_source(const VerifyRequest *request, const char *path);

/* The directory whose include/ holds CUDA's or HIP's headers; NULL if they are not installed. */
static inline const char *verify_toolkit(const VerifyRequest *request)
{
    return request->is_hip ? request->toolchain.hip_root : request->toolchain.cuda_root;
}

/* Prints faults on stderr and the verdict on stdout. */
ExitStatus verify_programs(Arena *arena, const VerifyRequest *request);
