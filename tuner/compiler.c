#include "tuner/compiler.h"

#include "core/support/files.h"
#include "core/support/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* ---- Programs ---- */

/* Absolute, since compilers run in another directory, but with its own name: a link's name may matter to it. */
static const char *find_absolute(Arena *arena, const char *name)
{
    const char *path = program_find(arena, name);
    return path ? path_join(arena, path_resolve(arena, "."), path) : NULL;
}

/* On PATH, or else from the directory of the compiler. */
static const char *find_tool(Arena *arena, const Compiler *compiler, const char *relative)
{
    const char *found = find_absolute(arena, path_name(relative));
    const char *beside = path_directory(arena, path_resolve(arena, compiler->program));
    return found ? found : program_find(arena, path_join(arena, beside, relative));
}

bool compiler_find(Arena *arena, const char *named, const Toolchain *toolchain, bool is_hip, Compiler *compiler)
{
    const char *usual = is_hip ? "hipcc" : "nvcc", *root = is_hip ? toolchain->hip_root : toolchain->cuda_root;
    *compiler = (Compiler){.is_hip = is_hip, .program = find_absolute(arena, named ? named : usual)};
    if (named && !compiler->program)
        return false;
    /* conda keeps the headers two levels below the programs. */
    static const char *const places[] = {"bin", "../../bin"};
    for (size_t i = 0; i < COUNT_OF(places) && root && !compiler->program; i++)
        compiler->program = program_find(arena, string_format(arena, "%s/%s/%s", root, places[i], usual));
    if (!compiler->program && is_hip && (compiler->program = toolchain->clang))
        toolchain_add_hip_arguments(arena, toolchain, &compiler->own_arguments);
    if (!compiler->program)
        return false;
    compiler->disassembler = is_hip ? NULL : find_tool(arena, compiler, "cuobjdump");
    return true;
}

const char *compiler_find_gpu(Arena *arena, const Compiler *compiler)
{
    const char *query =
        find_tool(arena, compiler, compiler->is_hip ? "../llvm/bin/amdgpu-arch" : "__nvcc_device_query");
    if (!query || compiler->own_arguments.count)
        return NULL;
    Text output = {.arena = arena}, errors = {.arena = arena};
    Process process = {.output = &output, .errors = &errors};
    VEC_PUSH(arena, process.arguments, query);
    if (process_run(&process) != 0)
        return NULL;
    const char *said = text_string(&output);
    const char *name =
        string_format(arena, "%s%.*s", compiler->is_hip ? "" : "sm_", (int)strspn(said, "abcdefgx0123456789"), said);
    return strpbrk(name, "0123456789") ? name : NULL;
}

/* ---- Flags ---- */

/* Of the flags that the parse drops, those that change the code, and those that a link needs. Each is a prefix. */
static const char nvcc_code_flags[] =
    "-O --optimize -G --device-debug -use_fast_math --use_fast_math -maxrregcount --maxrregcount -Xptxas "
    "--ptxas-options -ftz --ftz -prec- --prec- -fmad --fmad -dopt --dopt -expt- --expt- -extended-lambda "
    "--extended-lambda -restrict --restrict -extra-device-vectorization --extra-device-vectorization -ccbin "
    "--compiler-bindir -allow-unsupported-compiler --allow-unsupported-compiler -Xcompiler --compiler-options "
    "-default-stream --default-stream";
static const char hipcc_code_flags[] =
    "-O -ffast-math -fno-fast-math -ffp- -fgpu-flush -fno-gpu-flush -fgpu-default "
    "-funroll -fno-unroll -fopenmp -m --gpu-max-threads-per-block --rocm- --hip-path";
static const char nvcc_link_flags[] = "-l -L --library -Xlinker --linker-options -cudart --cudart -cudadevrt";
static const char hipcc_link_flags[] = "-l -L -Xlinker -Wl,";

static void add_listed(Arena *arena, const CompilerFlags *flags, const char *list, Strings *words)
{
    const Strings prefixes = string_split(arena, list, ' ');
    VEC_FOR (flag, flags->as_written) {
        bool is_listed = false;
        VEC_FOR (prefix, prefixes)
            is_listed |= string_starts_with(flag.items[0], prefix);
        if (is_listed && !string_equal(flag.items[0], "-link") && !string_equal(flag.items[0], "-lib"))
            strings_append(arena, words, flag);
    }
}

void compiler_add_link_flags(Arena *arena, bool is_hip, const CompilerFlags *flags, Strings *words)
{
    Strings listed = {0};
    add_listed(arena, flags, is_hip ? hipcc_link_flags : nvcc_link_flags, &listed);
    for (size_t i = 0; i < listed.count; i++) {
        const char *word = listed.items[i];
        if (string_starts_with(word, "-L") && (word[2] || i + 1 < listed.count))
            word = string_format(arena, "-L%s", path_resolve(arena, word[2] ? word + 2 : listed.items[++i]));
        VEC_PUSH(arena, *words, word);
    }
}

const char *compiler_architecture(Arena *arena, const CompilerFlags *flags, const char *name)
{
    const Target *target = target_find(name);
    VEC_FOR (given, flags->architectures)
        if (target && target->vendor == VENDOR_NVIDIA && target_find(given) == target &&
            strchr("af", given[strlen(given) - 1]))
            return string_format(arena, "sm%s", strchr(given, '_'));
    return name;
}

bool compiler_is_debugging(const CompilerFlags *flags, bool is_hip)
{
    bool is_debugging = false, optimises_anyway = false;
    VEC_FOR (flag, flags->as_written) {
        const char *word = flag.items[0];
        if (is_hip && string_starts_with(word, "-O"))
            is_debugging = string_equal(word, "-O0");
        is_debugging |= !is_hip && (string_equal(word, "-G") || string_equal(word, "--device-debug"));
        optimises_anyway |= string_starts_with(word, "-dopt") || string_starts_with(word, "--dopt");
    }
    return is_debugging && !optimises_anyway;
}

/* nvcc would split a macro's value at each comma. */
static const char *with_commas_escaped(Arena *arena, const char *word)
{
    Text text = {.arena = arena};
    for (; *word; word++)
        text_addf(&text, "%s%c", *word == ',' ? "\\" : "", *word);
    return text_string(&text);
}

static void add_path_flag(Arena *arena, bool is_hip, const char *flag, const char *path, const Version *version,
                          Strings *words)
{
    const char *own = version_path(arena, version, path);
    const bool is_known = is_hip || string_equal(flag, "-isystem") || string_equal(flag, "-include");
    if (!is_known && (string_equal(flag, "--sysroot") || string_equal(flag, "-imacros")))
        return;
    VEC_PUSH(arena, *words, is_known ? flag : "-I");
    VEC_PUSH(arena, *words, own ? own : file_exists(path) ? path_resolve(arena, path) : path);
}

void compiler_add_flags(Arena *arena, bool is_hip, const CompilerFlags *flags, const Version *version, Strings *words)
{
    const Strings arguments = flags->arguments;
    const Strings path_flags = string_split(arena, "-I -isystem -iquote -idirafter --sysroot -include -imacros", ' ');
    bool sets_level = false;
    VEC_FOR (flag, flags->as_written)
        sets_level |= string_starts_with(flag.items[0], "-O") || string_starts_with(flag.items[0], "--optimize");
    if (!sets_level)
        VEC_PUSH(arena, *words, "-O3");
    if (flags->is_relocatable)
        VEC_PUSH(arena, *words, is_hip ? "-fgpu-rdc" : "-rdc=true");
    add_listed(arena, flags, is_hip ? hipcc_code_flags : nvcc_code_flags, words);
    for (size_t i = 0; i < arguments.count; i++) {
        const char *word = arguments.items[i];
        if (strings_contain(path_flags, word) && i + 1 < arguments.count)
            add_path_flag(arena, is_hip, word, arguments.items[++i], version, words);
        else if (string_starts_with(word, "-D__CUDACC_") || string_starts_with(word, "-D_OPENMP="))
            continue; /* the flags that these stand for are passed instead */
        else if (is_hip)
            VEC_PUSH(arena, *words, word);
        else if (string_starts_with(word, "-D") || string_starts_with(word, "-U"))
            VEC_PUSH(arena, *words, with_commas_escaped(arena, word));
        else if (string_starts_with(word, "-std="))
            VEC_PUSH(arena, *words, string_format(arena, "-std=c%s", strstr(word, "++")));
        else if (!string_starts_with(word, "--") && !string_starts_with(word, "-stdlib"))
            VEC_PUSH(arena, *words, string_format(arena, "-Xcompiler=%s", word));
    }
}

/* ---- Device code ---- */

static void add_words(Arena *arena, Strings *words, const char *spaced)
{
    strings_append(arena, words, string_split(arena, spaced, ' '));
}

static const char *disassemble(Arena *arena, const CompileJob *job)
{
    Text sass = {.arena = arena}, errors = {.arena = arena};
    Process process = {.directory = job->directory, .output = &sass, .errors = &errors};
    if (!job->reads_loops || !job->compiler->disassembler)
        return "";
    VEC_PUSH(arena, process.arguments, job->compiler->disassembler);
    VEC_PUSH(arena, process.arguments, "-sass");
    VEC_PUSH(arena, process.arguments, job->output);
    return process_run(&process) == 0 ? text_string(&sass) : "";
}

Compiled compiler_run(Arena *arena, const CompileJob *job)
{
    const Compiler *compiler = job->compiler;
    Text log = {.arena = arena};
    Process process = {.directory = job->directory, .output = &log, .errors = &log};
    Strings *words = &process.arguments;
    VEC_PUSH(arena, *words, compiler->program);
    strings_append(arena, words, compiler->own_arguments);
    const char *name = compiler_architecture(arena, job->flags, job->target->name);
    add_words(arena, words,
              compiler->is_hip ? string_format(arena, "-x hip --cuda-device-only -S --offload-arch=%s", name)
                               : string_format(arena, "-x cu -cubin -Xptxas -v -gencode=arch=compute%s,code=%s",
                                               strchr(name, '_'), name));
    add_words(arena, words, string_format(arena, "-o %s", job->output));
    CompilerFlags flags = *job->flags;
    flags.is_relocatable &= !compiler->is_hip; /* which would leave the code as bitcode */
    VEC_PUSH(arena, *words, "-I");             /* ahead of any copy that the project keeps */
    VEC_PUSH(arena, *words, toolchain_runtime_include_dir(arena));
    compiler_add_flags(arena, compiler->is_hip, &flags, job->version, words);
    VEC_PUSH(arena, *words, version_path(arena, job->version, job->source));
    for (size_t i = 1; i < words->count; i++) {
        const char *word = words->items[i];
        if (!compiler->own_arguments.count && strpbrk(word, string_starts_with(word, "-D") ? "$`" : "$`\"\\"))
            return (Compiled){.errors =
                                  string_format(arena, "'%s' has one of $ ` \" \\, and %s would give it to a shell\n",
                                                word, compiler->is_hip ? "hipcc" : "nvcc")};
    }
    const int status = process_run(&process);
    if (status != 0)
        return (Compiled){.errors = status == PROCESS_NOT_STARTED ? strerror(errno) : text_string(&log)};
    size_t length = 0;
    const char *code = file_read(arena, path_join(arena, job->directory, job->output), &length);
    if (!compiler->is_hip)
        return (Compiled){
            .entries = entries_from_ptxas(arena, text_string(&log), (Cubin){code, length}, disassemble(arena, job))};
    return code ? (Compiled){.entries = entries_from_amdgcn(arena, code)}
                : (Compiled){.errors = "the compiler wrote no assembly"};
}

const char *compiler_first_error(Arena *arena, const char *messages)
{
    const Strings lines = string_split(arena, messages, '\n');
    VEC_FOR (line, lines)
        if (strstr(line, "error"))
            return line;
    return lines.items[0];
}
