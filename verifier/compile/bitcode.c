#include "verifier/compile/bitcode.h"

#include "core/support/files.h"
#include "core/support/process.h"
#include "verifier/compile/nvcc_dialect.h"
#include "verifier/compile/precompiled.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Uninitialised variables are zeroed and floating-point operations left unfused, so that the two programs agree
 * wherever their sources do. */
static const char *const common_arguments[] = {
    "-O0",
    "-w",
    "-ffp-contract=off",
    "-ftrivial-auto-var-init=zero",
    "-fno-color-diagnostics",
    "-ferror-limit=5",
    "-fPIC",
    "-Wno-c++11-narrowing",
    "-Wno-register",
    "-Wno-reserved-user-defined-literal",
    "-Xclang",
    "-disable-llvm-passes",
    "-Xclang",
    "-disable-O0-optnone",
};

static void add_all(Arena *arena, Strings *arguments, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(arena, *arguments, words[i]);
}

#define ADD(arena, arguments, ...)                                                                                     \
    add_all(arena, arguments, (const char *const[]){__VA_ARGS__}, COUNT_OF(((const char *const[]){__VA_ARGS__})))

static const char *run_clang(Arena *arena, Strings arguments)
{
    Text errors = {.arena = arena};
    const int status = process_run(&(Process){.arguments = arguments, .output = &errors, .errors = &errors});
    if (status == PROCESS_NOT_STARTED)
        return string_format(arena, "cannot run %s: %s", arguments.items[0], strerror(errno));
    return status == 0 ? NULL : text_string(&errors);
}

static const char *add_replacements(const Compilation *compilation, Replacements replacements, Strings *arguments)
{
    Arena *arena = compilation->arena;
    size_t index = 0;
    VEC_FOR (replacement, replacements) {
        const char *path = string_format(arena, "%s/replacement-%zu", compilation->directory, index++);
        if (strchr(replacement.path, ';'))
            return string_format(arena, "clang cannot replace '%s', because of the semicolon in its path",
                                 replacement.path);
        if (!file_write(path, replacement.bytes, replacement.length))
            return string_format(arena, "cannot write '%s': %s", path, strerror(errno));
        ADD(arena, arguments, "-Xclang", "-remap-file", "-Xclang",
            string_format(arena, "%s;%s", replacement.path, path));
    }
    return NULL;
}

static Strings gpu_command(const Compilation *compilation, CompilerPass pass)
{
    Arena *arena = compilation->arena;
    const VerifyRequest *request = compilation->request;
    Strings command = {0};
    VEC_PUSH(arena, command, request->toolchain.clang);
    compilation->vendor->add_compiler_arguments(arena, request, pass, &command);
    /* A rewrite that was made just now may use more of the runtime than the project's own copy holds. */
    if (compilation->source->replacements.count)
        ADD(arena, &command, "-I", toolchain_runtime_include_dir(arena));
    strings_append(arena, &command, compilation->source->compiler_arguments);
    add_all(arena, &command, common_arguments, COUNT_OF(common_arguments));
    ADD(arena, &command, "-I", toolchain_runtime_include_dir(arena));
    ADD(arena, &command, "-idirafter", path_join(arena, toolchain_data_dir(arena, "verifier/shims"), "missing"));
    if (pass == PASS_DEVICE)
        ADD(arena, &command, "-gline-tables-only");
    return command;
}

static const char *compile_with(const Compilation *compilation, Strings command, const char *prelude,
                                const char *precompiled)
{
    Strings whole = {0};
    VEC_PUSH(compilation->arena, whole, command.items[0]);
    if (precompiled)
        ADD(compilation->arena, &whole, "-Xclang", "-include-pch", "-Xclang", precompiled);
    else
        ADD(compilation->arena, &whole, "-include", prelude);
    add_all(compilation->arena, &whole, command.items + 1, command.count - 1);
    return run_clang(compilation->arena, whole);
}

static bool blames_precompiled_header(const char *errors)
{
    return strstr(errors, "precompiled") || strstr(errors, "PCH") || strstr(errors, "AST file");
}

static const char *compile_gpu_source(const Compilation *compilation, const char *source, CompilerPass pass,
                                      Strings rest)
{
    Arena *arena = compilation->arena;
    const VerifyRequest *request = compilation->request;
    const char *prelude = path_join(arena, toolchain_data_dir(arena, "verifier/shims"), compilation->vendor->prelude);
    Strings command = gpu_command(compilation, pass);
    const char *text = file_read(arena, source, NULL);
    const PrecompileRequest wanted = {request->cache_directory, prelude, verify_toolkit(request), text, command};
    const char *precompiled = request->cache_directory && text ? precompiled_header(arena, &wanted) : NULL;
    strings_append(arena, &command, rest);

    const char *errors = compile_with(compilation, command, prelude, precompiled);
    if (errors && precompiled && blames_precompiled_header(errors)) {
        unlink(precompiled);
        precompiled = NULL;
        errors = compile_with(compilation, command, prelude, NULL);
    }
    return errors;
}

static const char *compile_host_source(const Compilation *compilation, bool is_c, Strings rest)
{
    Arena *arena = compilation->arena;
    const Toolchain *toolchain = &compilation->request->toolchain;
    Strings command = {0};
    ADD(arena, &command, toolchain->clang, "-x", is_c ? "c" : "c++", "-Wno-everything", "-fcommon");
    VEC_FOR (argument, compilation->source->compiler_arguments)
        if (!is_c || !string_starts_with(argument, "-std="))
            VEC_PUSH(arena, command, argument);
    add_all(arena, &command, common_arguments, COUNT_OF(common_arguments));
    compilation->vendor->add_plain_arguments(arena, toolchain, &command);
    ADD(arena, &command, "-idirafter", path_join(arena, toolchain_data_dir(arena, "verifier/shims"), "missing"));
    strings_append(arena, &command, rest);
    return run_clang(arena, command);
}

typedef struct {
    const Compilation *compilation;
    Respelling respelling;
    bool respells_headers, respelled_a_header;
} Build;

static const char *list_of_headers(const Compilation *compilation)
{
    return path_join(compilation->arena, compilation->directory, "headers");
}

Strings bitcode_headers_read(const Compilation *compilation)
{
    Arena *arena = compilation->arena;
    const char *toolkit = path_resolve(arena, verify_toolkit(compilation->request));
    const char *text = file_read(arena, list_of_headers(compilation), NULL);
    const Strings listed = string_split(arena, text ? text : "", '\n');
    Strings paths = {0};
    VEC_FOR (path, listed)
        if (*path && !path_within(toolkit, path_resolve(arena, path)))
            VEC_PUSH(arena, paths, path);
    return paths;
}

static bool respell_headers(Build *build)
{
    const Strings paths = build->respells_headers ? bitcode_headers_read(build->compilation) : (Strings){0};
    bool changed = false;
    VEC_FOR (path, paths)
        changed |= nvcc_respell_macros(&build->respelling, path);
    build->respelled_a_header |= changed;
    return changed;
}

/* Compiles again for as long as that shows something to respell. Most files need it only once. */
static const char *compile_as_nvcc(Build *build, const char *source, CompilerPass pass, Strings rest)
{
    enum { MAX_ROUNDS = 32 };
    const Compilation *compilation = build->compilation;
    Arena *arena = compilation->arena;
    const char *list = list_of_headers(compilation);
    const bool is_for_nvcc = compilation->request->is_for_nvcc;
    if (is_for_nvcc)
        nvcc_respell_macros(&build->respelling, source);
    for (int round = 1;; round++) {
        Strings arguments = {0};
        const char *errors = add_replacements(compilation, build->respelling.replacements, &arguments);
        if (errors)
            return errors;
        unlink(list);
        ADD(arena, &arguments, "-Xclang", "-header-include-file", "-Xclang", list);
        strings_append(arena, &arguments, rest);
        errors = compile_gpu_source(compilation, source, pass, arguments);
        /* Errors in an arm of an #if that nvcc would not take need no repair. */
        if (!(is_for_nvcc && respell_headers(build)) &&
            !(errors && round < MAX_ROUNDS && !compilation->request->is_hip &&
              nvcc_repair_errors(&build->respelling, errors)))
            return errors;
    }
}

static const char *compile_pass(Build *build, const char *source, CompilerPass pass, size_t unit, Strings *outputs)
{
    const Compilation *compilation = build->compilation;
    Arena *arena = compilation->arena;
    const char *output = string_format(arena, "%s/%s-%zu.bc", compilation->directory,
                                       pass == PASS_HOST ? "host" : "device", outputs->count);
    VEC_PUSH(arena, *outputs, output);
    Strings rest = {0};
    /* Old programs fall off the end of functions whose result they ignore, where clang would trap. */
    ADD(arena, &rest, "-fno-strict-return", "-emit-llvm", "-c", "-o", output,
        source[0] == '-' ? path_join(arena, ".", source) : source);
    if (compilation->request->options.no_main && pass == PASS_DEVICE) /* for the types of the parameters */
        ADD(arena, &rest, "-g", "-fstandalone-debug");
    if (unit == SIZE_MAX) {
        const char *errors = add_replacements(compilation, compilation->source->replacements, &rest);
        return errors ? errors : compile_host_source(compilation, string_ends_with(source, ".c"), rest);
    }
    if (pass == PASS_HOST) {
        /* clang registers kernels only if it has a device binary to embed. Ours holds the unit's number. */
        const char *binary = path_join(arena, compilation->directory, "binary"),
                   *number = string_format(arena, "%zu", unit);
        if (!file_write(binary, number, strlen(number) + 1))
            return string_format(arena, "cannot write '%s': %s", binary, strerror(errno));
        ADD(arena, &rest, "-Xclang", "-fcuda-include-gpubinary", "-Xclang", binary);
    }
    return compile_as_nvcc(build, source, pass, rest);
}

static const char *compile_sources(Build *build, Bitcode *bitcode)
{
    const Compilation *compilation = build->compilation;
    build->respelling = (Respelling){.arena = compilation->arena, .replacements = compilation->source->replacements};
    *bitcode = (Bitcode){0};
    const char *errors = NULL;
    for (size_t i = 0; !errors && i < compilation->source->sources.count; i++) {
        const char *source = compilation->source->sources.items[i];
        if (!verify_is_gpu_source(compilation->request, source)) {
            errors = compile_pass(build, source, PASS_HOST, SIZE_MAX, &bitcode->host);
            continue;
        }
        const size_t unit = bitcode->device.count;
        for (int step = 0; !errors && step < 2; step++) {
            const CompilerPass pass = (step == 0) == (compilation->first_pass == PASS_HOST) ? PASS_HOST : PASS_DEVICE;
            if (compilation->passes >> pass & 1)
                errors = compile_pass(build, source, pass, unit, pass == PASS_HOST ? &bitcode->host : &bitcode->device);
        }
    }
    return errors;
}

const char *bitcode_compile(const Compilation *compilation, Bitcode *bitcode)
{
    Build build = {.compilation = compilation, .respells_headers = true};
    const char *errors = compile_sources(&build, bitcode);
    if (!errors || !build.respelled_a_header)
        return errors;
    /* A library's arm for nvcc may use what only nvcc has. */
    build.respells_headers = false;
    if (compile_sources(&build, bitcode))
        return errors;
    machine_note("the headers that ask which compiler reads them were compiled as for clang, since what they give nvcc "
                 "does not compile here");
    return NULL;
}
