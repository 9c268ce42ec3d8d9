#include "driver/project/pytorch.h"

#include "core/support/diagnostics.h"
#include "core/support/files.h"
#include "core/support/process.h"
#include "driver/project/includes.h"

#include <string.h>

bool pytorch_has_header(const char *name)
{
    return string_starts_with(name, "torch/") || string_starts_with(name, "ATen/") || string_starts_with(name, "c10/");
}

/* ---- In a build's own flags ---- */

/* PyTorch's own source tree keeps these apart. */
static bool is_installed_root(Arena *arena, const char *directory)
{
    return file_exists(path_join(arena, directory, "ATen/ATen.h")) &&
           file_exists(path_join(arena, directory, "c10/macros/Macros.h"));
}

static bool is_search_flag(Strings arguments, size_t index)
{
    return index + 1 < arguments.count &&
           (string_equal(arguments.items[index], "-I") || string_equal(arguments.items[index], "-isystem"));
}

static Strings installed_roots(Arena *arena, Strings arguments)
{
    Strings roots = {0};
    for (size_t i = 0; i < arguments.count; i++)
        if (is_search_flag(arguments, i) && is_installed_root(arena, arguments.items[i + 1]))
            VEC_PUSH(arena, roots, path_resolve(arena, arguments.items[i + 1]));
    return roots;
}

static bool belongs_to(Arena *arena, Strings roots, const char *directory)
{
    const char *resolved = path_resolve(arena, directory);
    VEC_FOR (root, roots)
        if (string_equal(root, resolved) || path_within(root, resolved) ||
            file_exists(path_join(arena, directory, "Python.h")) ||
            file_exists(path_join(arena, directory, "pybind11/pybind11.h")))
            return true;
    return false;
}

Strings pytorch_take_directories(Arena *arena, Strings *arguments)
{
    const Strings roots = installed_roots(arena, *arguments);
    Strings taken = {0}, kept = {0};
    for (size_t i = 0; i < arguments->count; i++) {
        if (!is_search_flag(*arguments, i) || !belongs_to(arena, roots, arguments->items[i + 1])) {
            VEC_PUSH(arena, kept, arguments->items[i]);
            continue;
        }
        const char *directory = path_resolve(arena, arguments->items[++i]);
        if (strings_contain(taken, directory) || string_equal(directory, "/usr/include"))
            continue;
        VEC_PUSH(arena, taken, "-isystem");
        VEC_PUSH(arena, taken, directory);
    }
    *arguments = kept;
    return taken;
}

/* ---- Where no build gives them ---- */

/* Prints one flag a line. It does not import torch, which takes seconds, nor anything from the working directory. */
static const char query[] =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "import importlib.util, os, re, sysconfig\n"
    "torch = os.path.dirname(importlib.util.find_spec('torch').origin)\n"
    "text = open(torch + '/utils/cpp_extension.py', encoding='utf-8').read()\n"
    "roots = [root for root in (torch + '/include', sys.prefix + '/include') if os.path.isdir(root + '/ATen')]\n"
    "for path in roots + [roots[0] + '/torch/csrc/api/include', sysconfig.get_path('include')]:\n"
    "    print('-isystem=' + path.replace(',', '\\\\,'))\n"
    "print(*re.findall(r'-[-\\w]+', re.search(r'COMMON_NVCC_FLAGS = \\[(.*?)]', text, re.S)[1]), sep='\\n')\n"
    "print(max(re.findall(r'-std=c\\+\\+\\d\\d', text)))\n"
    "if not os.path.exists(roots[0] + '/c10/cuda/impl/cuda_cmake_macros.h'):\n"
    "    print('-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE')\n"
    "print('-DTORCH_API_INCLUDE_EXTENSION_H', '-DTORCH_EXTENSION_NAME=extension', sep='\\n', end='')\n";

static Strings ask_python(Arena *arena, bool quiet)
{
    const char *python = program_find(arena, "python3");
    Text output = {.arena = arena}, errors = {.arena = arena};
    Process process = {
        .arguments = {(const char *[]){python, "-c", query}, 3, 3}, .output = &output, .errors = &errors};
    if (!python || process_run(&process) != 0) {
        diagnose(
            LEVEL_WARNING, (Span){0},
            "the source includes PyTorch, which python3 on PATH does not have; activate the environment that does");
        return (Strings){0};
    }
    if (!quiet)
        diagnose(LEVEL_NOTE, (Span){0}, "using the headers and flags of the PyTorch that %s imports", python);
    return string_split(arena, text_string(&output), '\n');
}

/* Many extensions take PyTorch's ban on half's operators back, in a script beside the source or in setup.py. */
static void add_undefinitions(Arena *arena, const char *script, Strings *flags)
{
    static const char prefix[] = "-U__CUDA_NO_";
    const char *text = is_regular_file(script) ? file_read(arena, script, NULL) : NULL;
    for (const char *at = text; at && (at = strstr(at, prefix)); at++) {
        const char *line = at;
        while (line > text && line[-1] != '\n' && line[-1] != '#')
            line--;
        const char *flag = string_slice(arena, at, strspn(at, "-_ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"));
        if ((line == text || line[-1] != '#') && !strings_contain(*flags, flag))
            VEC_PUSH(arena, *flags, flag);
    }
}

static void add_scripts_flags(Arena *arena, const char *path, Strings *flags)
{
    const char *directory = path_directory(arena, path_resolve(arena, path));
    const char *repository = path_repository(arena, directory);
    Strings names = {0};
    directory_list(arena, directory, &names);
    VEC_FOR (name, names)
        if (string_ends_with(name, ".py"))
            add_undefinitions(arena, path_join(arena, directory, name), flags);
    while (repository && path_within(repository, directory)) {
        directory = path_directory(arena, directory);
        add_undefinitions(arena, path_join(arena, directory, "setup.py"), flags);
    }
}

static bool misses_pytorch(const char *path, Strings arguments)
{
    Arena scratch = {0};
    bool misses = false;
    if (!installed_roots(&scratch, arguments).count) {
        const Includes includes = includes_scan(&scratch, path, arguments, NULL);
        VEC_FOR (name, includes.not_found)
            misses |= pytorch_has_header(name);
    }
    arena_release(&scratch);
    return misses;
}

Strings pytorch_missing_flags(Arena *arena, const char *path, Strings arguments, bool quiet)
{
    static bool has_asked;
    static Strings installed;
    Strings flags = {0};
    if (!misses_pytorch(path, arguments))
        return flags;
    if (!has_asked)
        installed = ask_python(arena, quiet);
    has_asked = true;
    strings_append(arena, &flags, installed);
    if (installed.count)
        add_scripts_flags(arena, path, &flags);
    return flags;
}
