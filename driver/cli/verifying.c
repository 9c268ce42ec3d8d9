#include "driver/cli/verifying.h"

#include "core/changes.h"
#include "core/support/files.h"
#include "core/support/text.h"
#include "driver/cli/tuning.h"
#include "driver/project/cache.h"

#include <string.h>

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

bool verifying_describe(Arena *arena, const Options *options, const CompilerFlags *flags, bool is_hip,
                        VerifyRequest *request)
{
    const Target *target = choose_target(options, flags, is_hip ? VENDOR_AMD : VENDOR_NVIDIA);
    const int64_t *block = options_launch_block(options);
    *request = (VerifyRequest){
        .original = {.compiler_arguments = flags->arguments},
        .options = options->verify,
        .block = {block[0], block[1], block[2]},
        .architecture = target->name,
        .cache_directory = options->no_cache ? NULL : cache_directory(arena, "verify"),
        .reports = options->reports,
        .all_gpu_sources = flags->language == LANGUAGE_CUDA || flags->language == LANGUAGE_HIP,
        .is_for_nvcc = !is_hip && flags->dialect == DIALECT_NVCC,
        .is_hip = is_hip,
        .has_wide_waves = flags->has_wide_waves && !target->has_tensor_copy, /* gfx1250 has only waves of 32 */
        .quiet = options->quiet,
        .command = options->verify_words,
        .never_aliases = options->rewrite.assume_no_alias || flags->pointers_are_restrict,
    };
    ToolchainHints hints = options->toolchain;
    hints.cuda_path = hints.cuda_path ? hints.cuda_path : flags->cuda_path;
    hints.hip_path = hints.hip_path ? hints.hip_path : flags->hip_path;
    return toolchain_find(arena, &hints, &request->toolchain);
}

bool verifying_own_rewrite(Arena *arena, const Lifted *lifted, VerifyRequest *request)
{
    Changes changes;
    if (!changes_from_edits(arena, &lifted->edits, &changes))
        return diagnose_error("two of the rewrite's edits overlap");
    request->rewritten = request->original;
    VEC_FOR (change, changes)
        VEC_PUSH(arena, request->rewritten.replacements,
                 (Replacement){change.file->real_path, change.bytes, change.length});
    return true;
}

/* A rewritten file may lie anywhere, so it also looks for headers where the original does. */
void verifying_given_rewrite(Arena *arena, const Options *options, VerifyRequest *request)
{
    ProgramSource *rewritten = &request->rewritten;
    VEC_FOR (source, request->original.sources) {
        size_t i = 0;
        while (i < options->against.count &&
               !string_equal(path_resolve(arena, options->operands.items[i]), path_resolve(arena, source)))
            i++;
        VEC_PUSH(arena, rewritten->sources, i < options->against.count ? options->against.items[i] : source);
        if (i == options->against.count)
            continue;
        VEC_PUSH(arena, rewritten->compiler_arguments, "-iquote");
        VEC_PUSH(arena, rewritten->compiler_arguments, path_directory(arena, source));
    }
    strings_append(arena, &rewritten->compiler_arguments, request->original.compiler_arguments);
}

/* ---- Kernels without their host code ---- */

static bool is_rewritten(const Lifted *lifted, const Kernel *kernel)
{
    /* An #include may be inserted where a kernel begins. */
    const Span span = kernel->function->span;
    VEC_FOR (edit, lifted->edits)
        if (!kernel->is_off && span_contains(span, edit.span) && edit.span.end > span.begin &&
            edit.span.begin < span.end)
            return true;
    /* Its copies may all be in the functions that it calls. */
    VEC_FOR (entry, lifted->report.kernels)
        VEC_FOR (copy, entry->copies)
            if (copy.rung != RUNG_NONE && span_same(entry->span, kernel->function->name_span))
                return true;
    return false;
}

static bool is_wanted(const Options *options, const Project *project, const Lifted *lifted, const Kernel *kernel)
{
    if (options->verify.launch)
        return verify_same_function(options->verify.launch, kernel->name);
    return lifted ? is_rewritten(lifted, kernel) : !kernel->is_off && kernel_is_selected(&project->rewrite, kernel);
}

static void add_hints(Arena *arena, const Options *options, const Lifted *lifted, const Kernel *kernel,
                      VerifyRequest *request)
{
    LaunchHint hint = {.kernel = kernel->name, .knows_extra_bytes = lifted != NULL};
    for (size_t i = 0; lifted && i < lifted->report.kernels.count; i++) {
        const KernelReport *entry = lifted->report.kernels.items[i];
        if (span_same(entry->span, kernel->function->name_span) && string_equal(entry->name, kernel->name)) {
            hint.extra_stages = entry->extra_dynamic_stages;
            hint.extra_bytes = entry->extra_dynamic_bytes;
            VEC_FOR (copy, entry->copies)
                hint.is_pipelined |= copy.stages > 1;
        }
    }
    LaunchHint unseen = hint;
    VEC_FOR (launch, kernel->launches) {
        memcpy(hint.block, launch.block, sizeof hint.block);
        hint.shared_bytes = launch.shared_bytes;
        hint.arguments = launch.arguments.items;
        hint.argument_count = launch.arguments.count;
        VEC_PUSH(arena, request->launches, hint);
    }
    memcpy(unseen.block, options->rewrite.block, sizeof unseen.block);
    unseen.shared_bytes = -1;
    if (unseen.block[0] || !kernel->launches.count)
        VEC_PUSH(arena, request->launches, unseen);
}

/* A kernel in a header is verified in the first unit that holds each of its instantiations. */
static bool is_first_sighting(Arena *arena, const Kernel *kernel, StringSet *seen)
{
    const Span name = kernel->function->name_span;
    return string_set_add(arena, seen, string_format(arena, "%s %s", kernel->symbol, name.file->real_path));
}

static bool has_kernel_named(const VerifyRequest *request, const char *name)
{
    VEC_FOR (hint, request->launches)
        if (string_equal(hint.kernel, name))
            return true;
    return false;
}

/* --launch runs once: in a unit that spells the kernel alike, or else in the first that has its function. */
static void keep_one_request(const char *launch, VerifyRequests *requests)
{
    for (size_t i = requests->count; i-- > 1;)
        if (has_kernel_named(&requests->items[i], launch) && !has_kernel_named(requests->items, launch))
            requests->items[0] = requests->items[i];
    requests->count = requests->count > 0;
}

bool verifying_kernel_requests(Arena *arena, const Options *options, const Project *project, const Lifted *lifted,
                               VerifyRequests *requests)
{
    StringSet seen = {0};
    VEC_FOR (unit, project->loaded) {
        VerifyRequest request;
        if (!verifying_describe(arena, unit.input.settings, &unit.input.flags, unit.parsed.unit->is_hip, &request))
            return false;
        VEC_FOR (kernel, unit.parsed.unit->kernels)
            if (kernel->problem != KERNEL_NOT_INSTANTIATED && is_wanted(options, project, lifted, kernel) &&
                is_first_sighting(arena, kernel, &seen))
                add_hints(arena, unit.input.settings, lifted, kernel, &request);
        if (!request.launches.count)
            continue;
        VEC_PUSH(arena, request.original.sources, unit.input.path);
        VEC_FOR (instance, unit.request.instances)
            VEC_PUSH(arena, request.instantiations, instance.text);
        request.quiet = options->quiet;
        request.options.no_main = request.all_gpu_sources = true;
        if (!lifted)
            verifying_given_rewrite(arena, options, &request);
        else if (!verifying_own_rewrite(arena, lifted, &request))
            return false;
        VEC_PUSH(arena, *requests, request);
    }
    if (options->verify.launch)
        keep_one_request(options->verify.launch, requests);
    return true;
}

/* ---- rewrite --verify ---- */

static bool unit_holds(const Project *project, const char *source, Span name)
{
    VEC_FOR (unit, project->loaded)
        VEC_FOR (kernel, unit.parsed.unit->kernels)
            if (string_equal(unit.input.path, source) && span_same(kernel->function->name_span, name))
                return true;
    return false;
}

/* Adds up what ran of the kernel's instantiations. Returns why it does not pass, or NULL. */
static const char *judge_kernel(Arena *arena, const Project *project, KernelOutcomes outcomes, const Kernel *kernel,
                                VerifiedRuns *runs)
{
    VEC_FOR (outcome, outcomes) {
        if ((outcome.name && !verify_same_function(outcome.name, kernel->name)) ||
            !unit_holds(project, outcome.source, kernel->function->name_span))
            continue;
        if (outcome.status != EXIT_DONE)
            return string_format(arena, "%s: %s",
                                 outcome.status == EXIT_FINDINGS ? "its verification failed"
                                                                 : "it could not be verified",
                                 outcome.summary);
        runs->launches += (long)outcome.launches;
        runs->paths += (long)outcome.paths;
        runs->paths_never_run += (long)outcome.paths_never_run;
    }
    return runs->launches ? NULL : "it could not be verified: no launch of it ran";
}

/* Returns how many kernels it turned off. */
static size_t apply_outcomes(Arena *arena, Project *project, KernelOutcomes outcomes, Lifted *lifted)
{
    size_t dropped = 0;
    VEC_FOR (unit, project->units) {
        VEC_FOR (kernel, unit->kernels) {
            if (kernel->is_off || !is_rewritten(lifted, kernel))
                continue;
            const Span name = kernel->function->name_span;
            VerifiedRuns runs = {0};
            const char *why = judge_kernel(arena, project, outcomes, kernel, &runs);
            VEC_FOR (entry, lifted->report.kernels)
                if (span_same(entry->span, name))
                    entry->verified = runs;
            if (!why)
                continue;
            diagnose(LEVEL_WARNING, name, "'%s' is left alone: %s", span_text(arena, name), why);
            lift_turn_off(arena, project, (LeftOut){name, why});
            dropped++;
        }
    }
    return dropped;
}

/* Kernels may share edits, so what is left after one is dropped is verified again. */
bool verifying_keep_what_passes(Arena *arena, const Options *options, Project *project, Lifted *lifted)
{
    Options *again = ARENA_NEW(arena, Options);
    *again = *options;
    again->interactive = false;
    again->quiet = true;
    for (;;) {
        VerifyRequests requests = {0};
        KernelOutcomes outcomes = {0};
        if (!verifying_kernel_requests(arena, again, project, lifted, &requests) ||
            verify_kernels(arena, requests, (Strings){0}, &outcomes) != EXIT_DONE)
            return false;
        if (!apply_outcomes(arena, project, outcomes, lifted))
            return true;
        if (options->strict)
            return diagnose_error("a rewrite did not pass; without --strict, that kernel is left alone");
        if (!lift_tuned(arena, again, project, lifted))
            return false;
    }
}
