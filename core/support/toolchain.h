/* Toolchain: where clang 22, the CUDA toolkit, HIP and copylift's own headers are. Nothing is run to find out. */
#pragma once

#include "core/support/vec.h"

typedef struct {
    const char *clang;        /* the clang++ program; NULL if only the library is installed */
    const char *resource_dir; /* clang's own headers are in its include/ */
    const char *cuda_root;    /* holds include/cuda.h; NULL if there is no toolkit */
    int cuda_major, cuda_minor;
    const char *hip_root;      /* holds include/hip/hip_runtime.h; NULL if HIP is not installed */
    Strings library_arguments; /* locate the C and C++ headers, where they are not the system's */
} Toolchain;

/* Overrides; each may be NULL. */
typedef struct {
    const char *cuda_path; /* "none" ignores any toolkit */
    const char *hip_path;  /* likewise */
    const char *resource_dir;
    const char *compiler; /* the build's nvcc or hipcc, whose toolkit is preferred */
} ToolchainHints;

/* Looks for the toolkit in the hints, $CUDA_PATH, $CUDA_HOME, beside nvcc on PATH, in $CONDA_PREFIX and in the usual
 * places, and for HIP likewise with $HIP_PATH, $ROCM_PATH and hipcc. Prints an error and returns false if an override
 * is wrong or clang's headers are missing. */
bool toolchain_find(Arena *arena, const ToolchainHints *hints, Toolchain *toolchain);

/* The toolkit whose include/ this is; NULL if it is any other directory. */
const char *toolchain_root_of_headers(Arena *arena, const char *directory);

/* The directory that holds the language's toolkit and nothing of the user's; NULL if there is none. */
const char *toolchain_own_root(const Toolchain *toolchain, bool is_hip);

/* Appends what clang needs to read CUDA as nvcc does: the language, the toolkit and its version. The caller adds
 * the pass (--cuda-device-only) and the architecture. */
void toolchain_add_arguments(Arena *arena, const Toolchain *toolchain, Strings *arguments);

/* The same for HIP, with no need of ROCm's device library; the caller adds the pass and --offload-arch. Kernels then
 * compile to whole code, except that sinf and its like stay calls to __ocml_*. */
void toolchain_add_hip_arguments(Arena *arena, const Toolchain *toolchain, Strings *arguments);

/* Version 22, which reads the styles of all earlier ones. It may not be installed. */
const char *toolchain_clang_format(Arena *arena);

/* The directory that holds copylift/async.h, in the build tree or beside an installed copy. */
const char *toolchain_runtime_include_dir(Arena *arena);
/* A directory of files that copylift ships, by its path from the root of the source tree. It is installed under
 * share/copylift by its last component. */
const char *toolchain_data_dir(Arena *arena, const char *source_path);
/* The library that `copylift cc` preloads into the compiler. */
const char *toolchain_preload_library(Arena *arena);
