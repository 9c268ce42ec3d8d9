#include "verifier/compare/launchers.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "verifier/compare/repeatable.h"
#include "verifier/runtime/runtime.h"

#include <ctype.h>
#include <string.h>

/* As shims/launcher_call.h has it. */
typedef struct {
    const void *kernel;
    Dim3 grid, block;
    size_t shared_bytes;
    void **arguments;
} Call;

static bool (*launch_by_launcher)(const Call *call);
static const char *compile_errors;

/* Adds each name that stands before "(copylift::launch_config". */
static void add_declared(const char *text, Strings *names)
{
    static const char parameter[] = "(copylift::launch_config ";
    for (const char *end = text; (end = strstr(end, parameter)); end++) {
        const char *start = end;
        while (start > text && (isalnum((unsigned char)start[-1]) || start[-1] == '_' || start[-1] & 0x80))
            start--;
        const char *name = string_slice(&machine_arena, start, (size_t)(end - start));
        if (!strings_contain(*names, name))
            VEC_PUSH(&machine_arena, *names, name);
    }
}

static const char *without_anonymous_namespaces(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)::";
    const char *at = strstr(name, anonymous);
    return at ? without_anonymous_namespaces(
                    string_format(&machine_arena, "%.*s%s", (int)(at - name), name, at + strlen(anonymous)))
              : name;
}

/* A launcher is named KERNEL_launch, with a number after it if that name is taken. Adds an operand of || for each. */
static bool add_attempts(const char *kernel, Strings declared, Text *attempts)
{
    kernel = without_anonymous_namespaces(kernel);
    const char *arguments = kernel + strcspn(kernel, "<"), *name = arguments;
    while (name > kernel && name[-1] != ':')
        name--;
    const char *stem = string_format(&machine_arena, "%.*s_launch", (int)(arguments - name), name);
    const size_t before = attempts->length;
    VEC_FOR (launcher, declared)
        if (string_starts_with(launcher, stem) &&
            !launcher[strlen(stem) + strspn(launcher + strlen(stem), "_0123456789")])
            text_addf(attempts, " ||\n        copylift_made::try_launcher(*copylift_call, ::%.*s%s%s, ::%s)",
                      (int)(name - kernel), kernel, launcher, arguments, kernel);
    return attempts->length > before;
}

static void load_attempts(Compilation compilation, const Jit *jit, const char *attempts)
{
    static const char entry[] = "copylift_made_launch";
    Arena *arena = &machine_arena;
    ProgramSource source = *compilation.source;
    const char *shim =
        file_read(arena, path_join(arena, toolchain_data_dir(arena, "verifier/shims"), "launcher_call.h"), NULL);
    program_append(arena, &source,
                   string_format(arena,
                                 "%s\nextern \"C\" bool %s(const copylift_made::call *copylift_call)\n"
                                 "{\n    return false%s;\n}\n",
                                 shim ? shim : "", entry, attempts));
    compilation.source = &source;
    compilation.passes = 1U << PASS_HOST;
    Bitcode bitcode;
    compile_errors = bitcode_compile(&compilation, &bitcode);
    if (compile_errors)
        return;
    NativeFunctions functions = {0};
    compilation.vendor->add_host_functions(arena, &functions);
    repeatable_add_functions(arena, &functions, 0);
    const HostProgram program = jit_load_host_code(jit, bitcode.host, functions, entry);
    program.run_constructors();
    launch_by_launcher = (bool (*)(const Call *))program.entry;
}

Strings launchers_load(const Compilation *compilation, const Jit *jit, const DeviceUnit *unit)
{
    Strings paths = bitcode_headers_read(compilation), declared = {0}, kernels = {0};
    strings_append(&machine_arena, &paths, compilation->source->sources);
    VEC_FOR (path, paths)
        add_declared(program_text(&machine_arena, compilation->source, path), &declared);
    Text attempts = {.arena = &machine_arena};
    VEC_FOR (kernel, unit->kernels)
        if (!strings_contain(kernels, kernel->name) && add_attempts(kernel->name, declared, &attempts))
            VEC_PUSH(&machine_arena, kernels, kernel->name);
    if (kernels.count)
        load_attempts(*compilation, jit, text_string(&attempts));
    return kernels;
}

bool launchers_run(const GridLaunch *launch)
{
    if (compile_errors) {
        const char *first = strstr(compile_errors, "error: ");
        first = first ? first : compile_errors;
        machine_give_up("clang cannot compile the host code round its launcher: %.*s", (int)strcspn(first, "\n"),
                        first);
    }
    return launch_by_launcher(&(Call){runtime_host_address(launch->kernel), launch->grid, launch->block,
                                      launch->dynamic_shared_bytes, launch->arguments});
}
