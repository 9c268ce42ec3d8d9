#include "verifier/verify.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "verifier/compare/lockstep.h"
#include "verifier/compare/made_run.h"
#include "verifier/compile/kernel_driver.h"
#include "verifier/jit/jit.h"
#include "verifier/launches/arguments.h"

#include <errno.h>
#include <string.h>

bool verify_is_gpu_source(const VerifyRequest *request, const char *path)
{
    static const char *const host_suffixes[] = {".c", ".cc", ".cpp", ".cxx"};
    if (request->is_hip) /* as hipcc has it */
        return request->all_gpu_sources || !string_ends_with(path, ".c");
    for (size_t i = 0; !request->all_gpu_sources && i < COUNT_OF(host_suffixes); i++)
        if (string_ends_with(path, host_suffixes[i]))
            return false;
    return true;
}

static const char *plain_name(const char *name, size_t *length)
{
    name = string_starts_with(name, "_Z") ? readable_name(name) : name;
    const char *end = name + strcspn(name, "<"), *start = end;
    while (start > name && start[-1] != ':')
        start--;
    *length = (size_t)(end - start);
    return start;
}

bool verify_same_function(const char *name, const char *other)
{
    size_t length, other_length;
    name = plain_name(name, &length);
    other = plain_name(other, &other_length);
    return length == other_length && memcmp(name, other, length) == 0;
}

bool verify_extends_function(const char *entry, const char *kernel)
{
    size_t length, kernel_length;
    entry = plain_name(entry, &length);
    kernel = plain_name(kernel, &kernel_length);
    return length > kernel_length && memmem(entry, length, kernel, kernel_length);
}

static bool check_request(Arena *arena, const VerifyRequest *request)
{
    const Toolchain *toolchain = &request->toolchain;
    if (!toolchain->clang)
        return diagnose_error("verify needs the clang++ 22 program; install clang-22");
    if (!verify_toolkit(request))
        return diagnose_error("verify needs %s", request->is_hip
                                                     ? "HIP's headers; install libamdhip64-dev, or pass --hip-path"
                                                     : "the CUDA toolkit's headers and libdevice; pass --cuda-path");
    Strings sources = {0};
    strings_append(arena, &sources, request->original.sources);
    strings_append(arena, &sources, request->rewritten.sources);
    VEC_FOR (source, sources)
        if (!file_read(arena, source, NULL))
            return diagnose_error("cannot read '%s': %s", source, strerror(errno));
    for (size_t i = 0; request->options.launch && i < request->options.arguments.count; i++) {
        const ArgumentReading reading = argument_read(request->options.arguments, i, &(Argument){0});
        if (reading == ARGUMENT_IS_EXPRESSION && request->options.no_main)
            return diagnose_error("with --no-main, --arg takes a plain number and not '%s'",
                                  request->options.arguments.items[i]);
        if (reading == ARGUMENT_IS_MALFORMED)
            return false;
    }
    return true;
}

const char *program_text(Arena *arena, const ProgramSource *source, const char *path)
{
    path = path_resolve(arena, path);
    VEC_FOR (replacement, source->replacements)
        if (string_equal(replacement.path, path))
            return string_slice(arena, replacement.bytes, replacement.length);
    const char *text = file_read(arena, path, NULL);
    return text ? text : "";
}

void program_append(Arena *arena, ProgramSource *source, const char *more)
{
    Replacement main_file = {path_resolve(arena, source->sources.items[0]), NULL, 0};
    main_file.bytes = file_read(arena, main_file.path, &main_file.length);
    Replacements replacements = {0};
    VEC_FOR (replacement, source->replacements) {
        if (string_equal(replacement.path, main_file.path))
            main_file = replacement;
        else
            VEC_PUSH(arena, replacements, replacement);
    }
    Text text = {.arena = arena};
    text_add_bytes(&text, main_file.bytes, main_file.length);
    text_addf(&text, "\n\n%s", more);
    VEC_PUSH(arena, replacements, (Replacement){main_file.path, text_string(&text), text.length});
    source->replacements = replacements;
}

/* Taking a kernel's address instantiates it. */
static void add_instantiations(Arena *arena, Strings instantiations, ProgramSource *source)
{
    Text text = {.arena = arena};
    for (size_t i = 0; i < instantiations.count; i++)
        text_addf(&text, "auto copylift_instantiation_%zu = &%s;\n", i, instantiations.items[i]);
    program_append(arena, source, text_string(&text));
}

static bool prepare_side(Arena *arena, const VerifyRequest *request, const char *scratch, SideName name,
                         SideSetup *setup)
{
    *setup = (SideSetup){
        .name = name,
        .request = request,
        .source = name == SIDE_ORIGINAL ? request->original : request->rewritten,
        .directory = path_join(arena, scratch, side_label(name)),
    };
    if (!directory_create(setup->directory))
        return diagnose_error("cannot create '%s': %s", setup->directory, strerror(errno));
    if (request->instantiations.count)
        add_instantiations(arena, request->instantiations, &setup->source);
    return !request->options.launch || request->options.no_main ||
           kernel_driver_wrap(arena, request, setup->directory, &setup->source);
}

/* Makes the launches if there are `outcomes` to fill. Prints an error and returns false if nothing could be run. */
static bool run_request(Arena *arena, const VerifyRequest *request, Verdict *verdict, KernelOutcomes *outcomes)
{
    if (!check_request(arena, request))
        return false;
    const char *scratch = directory_create_temporary(arena);
    if (!scratch)
        return diagnose_error("cannot create a temporary directory: %s", strerror(errno));
    SideSetup setups[SIDE_COUNT];
    const bool is_prepared = prepare_side(arena, request, scratch, SIDE_ORIGINAL, &setups[SIDE_ORIGINAL]) &&
                             prepare_side(arena, request, scratch, SIDE_REWRITTEN, &setups[SIDE_REWRITTEN]);
    verdict->request = request;
    if (is_prepared && outcomes)
        made_run(arena, setups, verdict, outcomes);
    else if (is_prepared)
        lockstep_run(arena, setups, verdict);
    verdict_note_unrun_entries(verdict);
    directory_remove(scratch);
    side_end_if_interrupted();
    return is_prepared;
}

ExitStatus verify_programs(Arena *arena, const VerifyRequest *request, bool *lacks_main)
{
    Verdict verdict = verdict_start(arena, request);
    const bool has_run = run_request(arena, request, &verdict, NULL);
    *lacks_main = verdict.lacks_main;
    const ExitStatus status = has_run && !*lacks_main ? verdict_finish(&verdict) : EXIT_BAD_INPUT;
    verdict_release(&verdict);
    return status;
}

ExitStatus verify_kernels(Arena *arena, VerifyRequests requests, Strings reports, KernelOutcomes *outcomes)
{
    const VerifyRequest none = {.reports = reports};
    Verdict verdict = verdict_start(arena, &none);
    if (!requests.count)
        verdict_cannot_tell(&verdict, "there is no main to run, and no kernel is rewritten");
    bool has_run = true;
    for (const VerifyRequest *request = requests.items; has_run && request < requests.items + requests.count;
         request++) {
        const char *earlier = verdict.cannot_tell;
        verdict.cannot_tell = NULL;
        has_run = run_request(arena, request, &verdict, &verdict.outcomes);
        if (verdict.cannot_tell)
            VEC_PUSH(arena, verdict.outcomes,
                     (KernelOutcome){.source = request->original.sources.items[0],
                                     .status = EXIT_BAD_INPUT,
                                     .summary = verdict.cannot_tell});
        if (verdict.cannot_tell && requests.count > 1)
            verdict_note(&verdict, "%s is not verified: %s", request->original.sources.items[0], verdict.cannot_tell);
        verdict.cannot_tell = earlier ? earlier : verdict.cannot_tell;
    }
    const ExitStatus status = !has_run ? EXIT_BAD_INPUT : outcomes ? EXIT_DONE : verdict_finish(&verdict);
    if (outcomes)
        *outcomes = verdict.outcomes;
    verdict_release(&verdict);
    return status;
}
