/* copylift verify: works out the two programs and their flags, and hands them to the verifier. */
#include "core/support/files.h"
#include "core/support/text.h"
#include "driver/cli/commands.h"
#include "driver/cli/tuning.h"
#include "driver/cli/verifying.h"
#include "driver/report/remarks.h"

#include <string.h>

static bool check_options(const Options *options)
{
    if (!options->operands.count && !options->build_dir)
        return diagnose_error("verify needs the program's source files, or -p");
    if (options->against.count > options->operands.count)
        return diagnose_error("there are more --against files than files for them to replace");
    VEC_FOR (path, options->reports)
        if (!string_ends_with(path, ".json"))
            return diagnose_error("verify writes only .json reports, not '%s'", path);
    return true;
}

static bool describe_program(Arena *arena, const Options *given, VerifyRequest *request)
{
    Options *options = ARENA_NEW(arena, Options);
    *options = *given;
    if (!inputs_settle_program(arena, options))
        return false;
    Strings words = {0};
    strings_append(arena, &words, options->compiler_flags);
    strings_append(arena, &words, options->extra_arguments);
    CompilerFlags flags;
    if (!flags_translate(arena, NULL, words, NULL, &flags))
        return false;
    bool is_hip = false;
    VEC_FOR (path, options->operands)
        is_hip |= input_is_hip(options, &(Input){.path = path, .flags = flags});
    if (!verifying_describe(arena, options, &flags, is_hip, request))
        return false;
    request->original.sources = options->operands;
    return true;
}

typedef struct {
    Project project;
    Lifted lifted; /* unless --against gives the rewrite */
} Kernels;

/* `program` says which operands are GPU sources, and is NULL if the operands are a tree. */
static bool load_kernels(Arena *arena, const Options *options, const VerifyRequest *program, Kernels *kernels)
{
    Options *device_only = ARENA_NEW(arena, Options);
    *device_only = *options;
    device_only->operands = (Strings){0};
    VEC_FOR (path, options->operands)
        if (!program || verify_is_gpu_source(program, path))
            VEC_PUSH(arena, device_only->operands, path);
    if (program && !device_only->operands.count)
        return diagnose_error("none of the files is CUDA or HIP; pass '-- -x cu' or '-- -x hip' if they are");
    if (!project_load(arena, device_only, &kernels->project))
        return false;
    if (options->against.count)
        return true;
    if (!lift_tuned(arena, device_only, &kernels->project, &kernels->lifted))
        return false;
    remarks_print(arena, &kernels->lifted.report, options->quiet);
    return true;
}

static ExitStatus verify_without_main(Arena *arena, const Options *options, const Kernels *kernels)
{
    VerifyRequests requests = {0};
    if (!options->verify.launch && (options->verify.arguments.count || options->verify.launches)) {
        diagnose_error("--arg and --launches are for a program's main, or --arg for the kernel that --launch names");
        return EXIT_BAD_INPUT;
    }
    if (!verifying_kernel_requests(arena, options, &kernels->project, options->against.count ? NULL : &kernels->lifted,
                                   &requests))
        return EXIT_BAD_INPUT;
    if (requests.count || !options->verify.launch)
        return verify_kernels(arena, requests, options->reports, NULL);
    diagnose_error("there is no kernel '%s'", options->verify.launch);
    return EXIT_BAD_INPUT;
}

static bool is_tree(const Options *options)
{
    VEC_FOR (path, options->operands)
        if (is_directory(path))
            return true;
    return !options->operands.count;
}

/* This spares compiling host code to no end. The parser reads only device code, where an #if may hide a main. */
static bool may_have_main(Arena *arena, const VerifyRequest *program, const Project *project)
{
    VEC_FOR (path, program->original.sources)
        if (!verify_is_gpu_source(program, path))
            return true;
    VEC_FOR (unit, project->units) {
        VEC_FOR (file, unit->files) {
            const char *text = string_slice(arena, file->bytes, file->length);
            for (const char *at = text; (at = strstr(at, "main")); at++)
                if (at[strlen("main") + strspn(at + strlen("main"), " \t\r\n")] == '(')
                    return true;
        }
        if (unit->has_main)
            return true;
    }
    return false;
}

int command_verify(Arena *arena, const Options *options)
{
    Kernels kernels;
    VerifyRequest program;
    if (!check_options(options))
        return EXIT_BAD_INPUT;
    if (is_tree(options))
        return load_kernels(arena, options, NULL, &kernels) ? (int)verify_without_main(arena, options, &kernels)
                                                            : EXIT_BAD_INPUT;
    const bool is_loaded = options->verify.no_main || !options->against.count;
    if (!describe_program(arena, options, &program) || (is_loaded && !load_kernels(arena, options, &program, &kernels)))
        return EXIT_BAD_INPUT;
    if (!options->verify.no_main &&
        (!is_loaded || options->verify.launch || may_have_main(arena, &program, &kernels.project))) {
        if (options->against.count)
            verifying_given_rewrite(arena, options, &program);
        else if (!verifying_own_rewrite(arena, &kernels.lifted, &program))
            return EXIT_BAD_INPUT;
        bool lacks_main;
        const ExitStatus status = verify_programs(arena, &program, &lacks_main);
        if (!lacks_main)
            return (int)status;
    }
    if (!is_loaded && !load_kernels(arena, options, &program, &kernels))
        return EXIT_BAD_INPUT;
    return (int)verify_without_main(arena, options, &kernels);
}
