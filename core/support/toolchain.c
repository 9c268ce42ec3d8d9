#include "core/support/toolchain.h"

#include "core/support/diagnostics.h"
#include "core/support/files.h"
#include "core/support/process.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#if defined(__aarch64__)
#define CUDA_HOST_TARGET "targets/sbsa-linux"
#else
#define CUDA_HOST_TARGET "targets/x86_64-linux"
#endif

/* NVIDIA's installers put include/ under the prefix; conda has it only under targets/. */
static const char *toolkit_under(Arena *arena, const char *prefix)
{
    if (!prefix || !*prefix)
        return NULL;
    const char *roots[] = {prefix, path_join(arena, prefix, CUDA_HOST_TARGET)};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (file_exists(path_join(arena, roots[i], "include/cuda.h")) &&
            file_exists(path_join(arena, roots[i], "include/cuda_runtime.h")))
            return path_resolve(arena, roots[i]);
    return NULL;
}

const char *toolchain_root_of_headers(Arena *arena, const char *directory)
{
    const char *resolved = path_resolve(arena, directory);
    return string_equal(path_name(resolved), "include") ? toolkit_under(arena, path_directory(arena, resolved)) : NULL;
}

static const char *prefix_of_program(Arena *arena, const char *name)
{
    const char *path = name ? program_find(arena, name) : NULL;
    return path ? path_directory(arena, path_directory(arena, path_resolve(arena, path))) : NULL;
}

static const char *find_toolkit(Arena *arena, const char *compiler)
{
    const char *prefixes[] = {
        prefix_of_program(arena, compiler),
        getenv("CUDA_PATH"),
        getenv("CUDA_HOME"),
        prefix_of_program(arena, "nvcc"),
        getenv("CONDA_PREFIX"),
        prefix_of_program(arena, program_self(arena)), /* a conda environment that is not activated */
        "/usr/local/cuda",
        "/opt/cuda",
        path_join(arena, COPYLIFT_SOURCE_DIR, ".deps/cuda"), /* where scripts/setup puts one */
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *root = toolkit_under(arena, prefixes[i]);
        if (root)
            return root;
    }
    return NULL;
}

static const char *hip_under(Arena *arena, const char *prefix)
{
    const bool has_hip = prefix && *prefix && file_exists(path_join(arena, prefix, "include/hip/hip_runtime.h"));
    return has_hip ? path_resolve(arena, prefix) : NULL;
}

static const char *find_hip(Arena *arena, const char *compiler)
{
    const char *prefixes[] = {
        prefix_of_program(arena, compiler),
        getenv("HIP_PATH"),
        getenv("ROCM_PATH"),
        prefix_of_program(arena, "hipcc"),
        getenv("CONDA_PREFIX"),
        "/opt/rocm",
        "/usr",
    };
    const char *root = NULL;
    for (size_t i = 0; i < COUNT_OF(prefixes) && !root; i++)
        root = hip_under(arena, prefixes[i]);
    return root;
}

static void read_toolkit_version(Arena *arena, Toolchain *toolchain)
{
    static const char definition[] = "#define CUDA_VERSION ";
    char head[1 << 15] = "";
    FILE *header = fopen(path_join(arena, toolchain->cuda_root, "include/cuda.h"), "re");
    if (!header)
        return;
    head[fread(head, 1, sizeof head - 1, header)] = '\0';
    fclose(header);
    const char *found = strstr(head, definition);
    const int version = found ? (int)strtol(found + strlen(definition), NULL, 10) : 0;
    toolchain->cuda_major = version / 1000;
    toolchain->cuda_minor = version % 1000 / 10;
}

/* conda's clang++ learns of conda's C and C++ headers from a file beside it, which libclang does not read. */
static void find_conda_headers(Arena *arena, const char *prefix, Toolchain *toolchain)
{
    glob_t found;
    if (glob(path_join(arena, prefix, "lib/gcc/*-conda-linux-gnu/*/include/c++"), 0, NULL, &found) != 0)
        return;
    const char *gcc = path_directory(arena, path_directory(arena, found.gl_pathv[found.gl_pathc - 1]));
    const char *words[] = {
        string_format(arena, "--gcc-install-dir=%s", gcc),
        string_format(arena, "--sysroot=%s/%s/sysroot", prefix, path_name(path_directory(arena, gcc))),
        "-idirafter",
        "/usr/local/include",
        "-idirafter",
        "/usr/include"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        VEC_PUSH(arena, toolchain->library_arguments, words[i]);
    globfree(&found);
}

static bool find_clang(Arena *arena, const char *resource_dir, Toolchain *toolchain)
{
    const char *prefixes[] = {COPYLIFT_LLVM_ROOT, prefix_of_program(arena, "clang-22"), "/usr/lib/llvm-22"};
    toolchain->resource_dir = resource_dir;
    for (size_t i = 0; i < COUNT_OF(prefixes) && !toolchain->clang; i++) {
        if (!prefixes[i] || !is_directory(path_join(arena, prefixes[i], "lib/clang/22/include")))
            continue;
        if (!resource_dir)
            toolchain->resource_dir = path_join(arena, prefixes[i], "lib/clang/22");
        toolchain->clang = program_find(arena, path_join(arena, prefixes[i], "bin/clang++"));
        if (toolchain->clang)
            find_conda_headers(arena, prefixes[i], toolchain);
    }
    if (!toolchain->resource_dir)
        return diagnose_error("clang 22's own headers were not found: install libclang-common-22-dev, "
                              "or pass --clang-resource-directory");
    if (!file_exists(path_join(arena, toolchain->resource_dir, "include/stddef.h")))
        return diagnose_error("'%s' is not clang's resource directory: it has no include/stddef.h",
                              toolchain->resource_dir);
    return true;
}

bool toolchain_find(Arena *arena, const ToolchainHints *hints, Toolchain *toolchain)
{
    *toolchain = (Toolchain){0};
    if (!hints->cuda_path) {
        toolchain->cuda_root = find_toolkit(arena, hints->compiler);
    } else if (!string_equal(hints->cuda_path, "none")) {
        toolchain->cuda_root = toolkit_under(arena, hints->cuda_path);
        if (!toolchain->cuda_root)
            return diagnose_error("'%s' is not a CUDA toolkit: it has no include/cuda_runtime.h", hints->cuda_path);
    }
    if (!hints->hip_path) {
        toolchain->hip_root = find_hip(arena, hints->compiler);
    } else if (!string_equal(hints->hip_path, "none")) {
        toolchain->hip_root = hip_under(arena, hints->hip_path);
        if (!toolchain->hip_root)
            return diagnose_error("'%s' does not hold HIP: it has no include/hip/hip_runtime.h", hints->hip_path);
    }
    if (toolchain->cuda_root)
        read_toolkit_version(arena, toolchain);
    return find_clang(arena, hints->resource_dir, toolchain);
}

const char *toolchain_own_root(const Toolchain *toolchain, bool is_hip)
{
    if (!is_hip)
        return toolchain->cuda_root;
    return toolchain->hip_root && !string_equal(toolchain->hip_root, "/usr") ? toolchain->hip_root : NULL;
}

/* copylift's own declarations stand in for the toolkit. */
static void add_standalone_arguments(Arena *arena, Strings *arguments)
{
    const char *directory = toolchain_data_dir(arena, "frontend/declarations");
    const char *words[] = {"-nocudainc",
                           "--cuda-path-ignore-env",
                           string_format(arena, "--cuda-path=%s", directory),

                           "-isystem",
                           directory,
                           "-include",
                           "cuda_runtime.h"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        VEC_PUSH(arena, *arguments, words[i]);
}

void toolchain_add_arguments(Arena *arena, const Toolchain *toolchain, Strings *arguments)
{
    const char *common[] = {"-x",         "cuda",          "-Wno-unknown-cuda-version", "--no-cuda-version-check",
                            "-nocudalib", "-resource-dir", toolchain->resource_dir};
    for (size_t i = 0; i < COUNT_OF(common); i++)
        VEC_PUSH(arena, *arguments, common[i]);
    strings_append(arena, arguments, toolchain->library_arguments);
    if (!toolchain->cuda_root) {
        add_standalone_arguments(arena, arguments);
        return;
    }
    VEC_PUSH(arena, *arguments, string_format(arena, "--cuda-path=%s", toolchain->cuda_root));
    const char *cccl = path_join(arena, toolchain->cuda_root, "include/cccl");
    if (is_directory(cccl)) {
        VEC_PUSH(arena, *arguments, "-isystem");
        VEC_PUSH(arena, *arguments, cccl);
    }
    /* clang leaves these out, and a version test would silently take its other branch. */
    VEC_PUSH(arena, *arguments, string_format(arena, "-D__CUDACC_VER_MAJOR__=%d", toolchain->cuda_major));
    VEC_PUSH(arena, *arguments, string_format(arena, "-D__CUDACC_VER_MINOR__=%d", toolchain->cuda_minor));
}

void toolchain_add_hip_arguments(Arena *arena, const Toolchain *toolchain, Strings *arguments)
{
    const char *own = toolchain_data_dir(arena, "frontend/declarations");
    const char *root = toolchain->hip_root;
    /* The driver would take the first ROCm that it finds, so its part is done here. */
    const char *words[] = {
        "-x", "hip", "-nogpulib", "-nogpuinc", "-fhip-new-launch-api", "-resource-dir", toolchain->resource_dir,
        "-isystem", path_join(arena, toolchain->resource_dir, "include/cuda_wrappers"),
        /* The system's own directory must stay behind the C++ library's. */
        root && string_equal(root, "/usr") ? "-idirafter" : "-isystem", root ? path_join(arena, root, "include") : own,
        "-include", path_join(arena, own, root ? "hip/compatibility.h" : "hip/hip_runtime.h")};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        VEC_PUSH(arena, *arguments, words[i]);
    strings_append(arena, arguments, toolchain->library_arguments);
}

/* An installed copy looks beside itself, so that it can be moved. The build tree has no such directory. */
static const char *installed_or(Arena *arena, const char *in_tree)
{
    const char *installed = path_join(arena, path_directory(arena, program_self(arena)), COPYLIFT_DATA_FROM_BIN);
    return path_resolve(arena, is_directory(installed) ? path_join(arena, installed, path_name(in_tree)) : in_tree);
}

const char *toolchain_clang_format(Arena *arena)
{
    return path_join(arena, COPYLIFT_LLVM_ROOT, "bin/clang-format");
}

const char *toolchain_data_dir(Arena *arena, const char *source_path)
{
    return installed_or(arena, path_join(arena, COPYLIFT_SOURCE_DIR, source_path));
}

const char *toolchain_runtime_include_dir(Arena *arena)
{
    return installed_or(arena, COPYLIFT_RUNTIME_INCLUDE_DIR);
}

const char *toolchain_preload_library(Arena *arena)
{
    const char *installed = path_join(arena, path_directory(arena, program_self(arena)), COPYLIFT_PRELOAD_FROM_BIN);
    return path_resolve(arena, file_exists(installed) ? installed : COPYLIFT_BUILT_PRELOAD);
}
