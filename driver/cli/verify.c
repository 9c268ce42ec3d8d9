/* copylift verify: works out the two programs and their flags, and hands them to the verifier. */
#include "verifier/verify.h"
#include "core/changes.h"
#include "core/support/files.h"
#include "core/support/text.h"
#include "driver/cli/commands.h"
#include "driver/cli/tuning.h"
#include "driver/project/cache.h"
#include "driver/project/inputs.h"
#include "driver/report/remarks.h"

static bool check_options(const Options *options)
{
    const VerifyOptions *verify = &options->verify;
    if (!options->operands.count)
        return diagnose_error("verify needs the program's source files");
    if (options->against.count > options->operands.count)
        return diagnose_error("there are more --against files than files for them to replace");
    if (verify->launch && !(verify->grid[0] && options->rewrite.block[0]))
        return diagnose_error("--launch needs --grid and --block");
    if (!verify->launch && (verify->grid[0] || verify->shared_bytes))
        return diagnose_error("--grid and --shared-bytes describe the kernel that --launch names");
    VEC_FOR (path, options->reports)
        if (!string_ends_with(path, ".json"))
            return diagnose_error("verify writes only .json reports, not '%s'", path);
    return true;
}

/* The first of the vendor's targets that has async copies, since on the others a rewrite changes nothing. */
static const Target *choose_target(const Options *options, const CompilerFlags *flags, GpuVendor vendor)
{
    const Target *first = NULL;
    VEC_FOR (target, options->rewrite.targets) {
        if (target->vendor == vendor && target_has_async_copy(target))
            return target;
        first = !first && target->vendor == vendor ? target : first;
    }
    for (size_t i = 0; !first && i < flags->architectures.count; i++) {
        const Target *target = target_find(flags->architectures.items[i]);
        if (target && target->vendor == vendor && target_has_async_copy(target))
            return target;
    }
    return first ? first : target_default(vendor);
}

static bool describe_original(Arena *arena, const Options *options, VerifyRequest *request)
{
    Strings words = {0};
    strings_append(arena, &words, options->compiler_flags);
    strings_append(arena, &words, options->extra_arguments);
    CompilerFlags flags;
    if (!flags_translate(arena, NULL, words, NULL, &flags))
        return false;
    VEC_FOR (path, options->operands)
        request->is_hip |= input_is_hip(options, &(Input){.path = path, .flags = flags});
    ToolchainHints hints = options->toolchain;
    hints.cuda_path = hints.cuda_path ? hints.cuda_path : flags.cuda_path;
    hints.hip_path = hints.hip_path ? hints.hip_path : flags.hip_path;
    const Target *target = choose_target(options, &flags, request->is_hip ? VENDOR_AMD : VENDOR_NVIDIA);
    request->original = (ProgramSource){.sources = options->operands, .compiler_arguments = flags.arguments};
    request->is_for_nvcc = !request->is_hip && flags.dialect == DIALECT_NVCC;
    request->architecture = target->name;
    request->has_wide_waves = flags.has_wide_waves && !target->has_tensor_copy; /* gfx1250 has only waves of 32 */
    request->all_gpu_sources = flags.language == LANGUAGE_CUDA || flags.language == LANGUAGE_HIP;
    return toolchain_find(arena, &hints, &request->toolchain);
}

/* A rewritten file may lie anywhere, so it also looks for headers where the original does. */
static ProgramSource given_rewrite(Arena *arena, const Options *options, const ProgramSource *original)
{
    ProgramSource rewritten = {0};
    strings_append(arena, &rewritten.sources, original->sources);
    for (size_t i = 0; i < options->against.count; i++) {
        rewritten.sources.items[i] = options->against.items[i];
        VEC_PUSH(arena, rewritten.compiler_arguments, "-iquote");
        VEC_PUSH(arena, rewritten.compiler_arguments, path_directory(arena, original->sources.items[i]));
    }
    strings_append(arena, &rewritten.compiler_arguments, original->compiler_arguments);
    return rewritten;
}

/* The rewrite that `copylift rewrite -i` would make, headers included. It exists only in memory. */
static bool own_rewrite(Arena *arena, const Options *options, VerifyRequest *request)
{
    Options *device_only = ARENA_NEW(arena, Options);
    *device_only = *options;
    device_only->operands = (Strings){0};
    VEC_FOR (path, options->operands)
        if (verify_is_gpu_source(request, path))
            VEC_PUSH(arena, device_only->operands, path);
    if (!device_only->operands.count)
        return diagnose_error("none of the files is CUDA or HIP; pass '-- -x cu' or '-- -x hip' if they are");

    Project project;
    Lifted lifted;
    Changes changes;
    if (!project_load(arena, device_only, &project) || !lift_tuned(arena, device_only, &project, &lifted))
        return false;
    if (!changes_from_edits(arena, &lifted.edits, &changes))
        return diagnose_error("two of the rewrite's edits overlap");
    project_trim_report(&project, &lifted.report);
    remarks_print(arena, &lifted.report, options->quiet);
    request->rewritten = request->original;
    VEC_FOR (change, changes)
        VEC_PUSH(arena, request->rewritten.replacements,
                 (Replacement){change.file->real_path, change.bytes, change.length});
    return true;
}

int command_verify(Arena *arena, const Options *options)
{
    VerifyRequest request = {
        .options = options->verify,
        .block = {options->rewrite.block[0], options->rewrite.block[1], options->rewrite.block[2]},
        .cache_directory = options->no_cache ? NULL : cache_directory(arena, "verify"),
        .reports = options->reports,
        .quiet = options->quiet,
    };
    if (!check_options(options) || !describe_original(arena, options, &request))
        return EXIT_BAD_INPUT;
    if (options->against.count)
        request.rewritten = given_rewrite(arena, options, &request.original);
    else if (!own_rewrite(arena, options, &request))
        return EXIT_BAD_INPUT;
    return (int)verify_programs(arena, &request);
}
