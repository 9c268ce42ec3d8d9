/* copylift cc: a compiler launcher. It runs the command as it came, and the compiler reads the rewritten sources. */
#include "core/support/files.h"
#include "core/support/process.h"
#include "driver/cli/commands.h"
#include "driver/cli/deliver.h"
#include "driver/cli/tuning.h"
#include "driver/options/settings.h"
#include "driver/project/command.h"
#include "driver/project/database.h"
#include "driver/project/includes.h"
#include "driver/project/overlay.h"
#include "driver/project/ownership.h"
#include "driver/report/remarks.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_NO_SUCH_PROGRAM = 127 };

typedef struct {
    const Options *options;
    Input command; /* its flags; it has no path */
    Inputs inputs;
    const char *stream; /* an input that can be read only once; NULL if there is none */
    bool may_use_shared_memory;
    Project project;
    Lifted lifted;
    Changes changes;
} Compilation;

static int refuse_compiler(const Options *options)
{
    diagnostics_demote_errors(false);
    diagnose_error("cannot run '%s': %s", options->operands.items[0], strerror(errno));
    return EXIT_NO_SUCH_PROGRAM;
}

static int become_compiler(const Options *options)
{
    process_replace(options->operands);
    return refuse_compiler(options);
}

static int run_original(const Options *options)
{
    const int status = process_run(&(Process){.arguments = options->operands});
    return status == PROCESS_NOT_STARTED ? refuse_compiler(options) : status;
}

/* The cause has been printed. */
static int fall_back(const Options *options)
{
    if (options->strict)
        return EXIT_BAD_INPUT;
    diagnose(LEVEL_WARNING, (Span){0}, "compiling the original instead");
    return become_compiler(options);
}

/* ---- Is there anything to do? ---- */

static void find_sources(Arena *arena, Compilation *compilation)
{
    const CompilerFlags *flags = &compilation->command.flags;
    VEC_FOR (path, flags->operands) {
        if (flags->only_preprocesses)
            continue;
        const bool is_device_code = flags_language(flags, path) != LANGUAGE_OTHER;
        if (is_device_code && (string_equal(path, "-") || is_stream(path)))
            compilation->stream = path;
        if (!is_device_code || !is_regular_file(path))
            continue;
        Input input = compilation->command;
        input.path = path;
        input.anchor = path_directory(arena, path_resolve(arena, path));
        input.is_named = true;
        VEC_PUSH(arena, compilation->inputs.units, input);
    }
}

/* Drops the sources that their settings exclude. */
static bool apply_settings(Arena *arena, Compilation *compilation)
{
    size_t kept = 0;
    VEC_FOR (input, compilation->inputs.units) {
        if (!(input.settings = settings_for(arena, compilation->options, input.path)))
            return false;
        if (!settings_exclude(input.settings, path_resolve(arena, input.path)))
            compilation->inputs.units.items[kept++] = input;
    }
    compilation->inputs.units.count = kept;
    return true;
}

static bool declares_shared(const char *bytes, size_t length)
{
    static const char *const keywords[] = {"__shared__", "HIP_DYNAMIC_SHARED"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (memmem(bytes, length, keywords[i], strlen(keywords[i])))
            return true;
    return false;
}

static bool may_be_promoted(const Options *settings, const char *bytes, size_t length)
{
    if (settings->rewrite.promotes)
        return memmem(bytes, length, "__global__", strlen("__global__"));
    return memmem(bytes, length, "copylift:", strlen("copylift:")) &&
           memmem(bytes, length, "promote", strlen("promote"));
}

/* Most units have no shared memory, and a search of their text spares them the parser. */
static void scan_sources(Arena *arena, const char *toolkit, Compilation *compilation)
{
    VEC_FOR (input, compilation->inputs.units) {
        const Includes includes = includes_scan(arena, input.path, input.flags.arguments, toolkit);
        if (includes.stream)
            compilation->stream = includes.stream;
        VEC_FOR (argument, input.flags.arguments)
            compilation->may_use_shared_memory |= declares_shared(argument, strlen(argument));
        VEC_FOR (file, includes.files)
            compilation->may_use_shared_memory |=
                (file.has_computed_include || declares_shared(file.bytes, file.length) ||
                 may_be_promoted(input.settings, file.bytes, file.length)) &&
                ownership_allows(&compilation->inputs, &input, file.real_path);
    }
}

/* ---- Saying what was compiled ---- */

static int announce(Arena *arena, Compilation *compilation)
{
    const Options *options = compilation->options;
    Lifted *lifted = &compilation->lifted;
    remarks_print(arena, &lifted->report, options->quiet);
    const bool is_written = deliver_reports(arena, options, &compilation->project, &lifted->edits, &lifted->report);
    return is_written || !options->strict ? EXIT_DONE : EXIT_BAD_INPUT;
}

static int announce_original(Arena *arena, Compilation *compilation, const char *why)
{
    diagnose_error("%s", why);
    compilation->lifted.edits.count = 0;
    VEC_FOR (kernel, compilation->lifted.report.kernels) {
        *kernel = (KernelReport){.name = kernel->name, .span = kernel->span};
        VEC_PUSH(arena, kernel->reasons,
                 (Reason){.code = REASON_TURNED_OFF, .message = "left alone: the original was compiled"});
    }
    return announce(arena, compilation);
}

static void warn_of_architectures(const Compilation *compilation)
{
    const CompilerFlags *flags = &compilation->command.flags;
    bool is_async = compilation->project.units.items[0]->is_hip && !flags->architectures.count;
    VEC_FOR (name, flags->architectures)
        is_async |= !target_find(name) || target_has_async_copy(target_find(name));
    if (!is_async &&
        (!flags->architectures.count || compilation->inputs.units.items[0].settings->rewrite.targets.count))
        diagnose(LEVEL_WARNING, (Span){0},
                 "the command names no architecture that has asynchronous copies, so they compile to ordinary ones; "
                 "add yours, as in -arch=sm_80");
}

/* ---- Compiling ---- */

/* The hash keeps a compiler cache from taking one rewrite for another, however it reads the sources. */
static Strings with_runtime_headers(Arena *arena, Strings command, const CompilerOverlay *overlay)
{
    Strings words = {0};
    const size_t compiler = command_compiler_index(command);
    for (size_t i = 0; i < command.count; i++) {
        VEC_PUSH(arena, words, command.items[i]);
        if (i && i < compiler && string_equal(path_name(command.items[i - 1]), "env") &&
            (string_equal(command.items[i], "-i") || string_equal(command.items[i], "--ignore-environment")))
            overlay_add_assignments(arena, &words);
        if (i != compiler)
            continue;
        VEC_PUSH(arena, words, "-isystem");
        VEC_PUSH(arena, words, toolchain_runtime_include_dir(arena));
        VEC_PUSH(arena, words, string_format(arena, "-DCOPYLIFT_REWRITE_HASH=0x%016" PRIx64, overlay->hash));
    }
    return words;
}

static void pass_on(const Text *output, const Text *errors)
{
    fwrite(text_string(output), 1, output->length, stdout);
    fwrite(text_string(errors), 1, errors->length, stderr);
}

static bool was_stopped(int status)
{
    const int number = status - PROCESS_SIGNALLED;
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGKILL;
}

/* A build tool would take what is left for an object that is up to date. */
static int fail_strictly(const Compilation *compilation, const char *why)
{
    const char *output = compilation->command.flags.output;
    if (output && is_regular_file(output) && !string_starts_with(output, "/dev/"))
        unlink(output);
    diagnose_error("%s", why);
    return EXIT_BAD_INPUT;
}

static int compile_rewrite(Arena *arena, Compilation *compilation)
{
    const Options *options = compilation->options;
    CompilerOverlay overlay;
    if (!overlay_open(arena, &compilation->changes, &overlay))
        return fall_back(options);
    /* Output is held back while the original may yet be compiled. `nvcc -run` must never be repeated. */
    const bool may_repeat = !compilation->command.flags.runs_program;
    Text output = {.arena = arena}, errors = {.arena = arena};
    int status = process_run(&(Process){.arguments = with_runtime_headers(arena, options->operands, &overlay),
                                        .output = may_repeat ? &output : NULL,
                                        .errors = may_repeat ? &errors : NULL});
    const Strings unread = overlay_close(arena, &overlay);
    if (status == PROCESS_NOT_STARTED)
        return become_compiler(options);
    /* Half a rewrite is not the program: edits in one file rely on those in another. */
    const bool is_mixed = unread.count && unread.count < overlay.files.count;
    const bool repeats = (status || is_mixed) && may_repeat && !was_stopped(status) && !options->strict;
    if (!repeats)
        pass_on(&output, &errors);
    if (status && (!may_repeat || was_stopped(status)))
        return status;
    if (!status && !unread.count) {
        warn_of_architectures(compilation);
        return announce(arena, compilation);
    }
    const char *path = status ? compilation->inputs.units.items[0].path : unread.items[0];
    const char *why = string_format(
        arena, status ? "the rewrite of %s does not compile" : "the compiler did not read the rewrite of %s", path);
    if (options->strict || (is_mixed && !repeats))
        return status ? (diagnose_error("%s", why), EXIT_BAD_INPUT) : fail_strictly(compilation, why);
    why = string_format(arena, "%s, so the original was compiled%s%s", why, status ? ": " : "",
                        status ? compiler_first_error(arena, text_string(&errors)) : "");
    /* If the original fails too, the fault is the user's, and the compiler's own messages say all there is to say. */
    if (repeats && (status = run_original(options)))
        return status;
    return announce_original(arena, compilation, why);
}

static int rewrite_and_compile(Arena *arena, Compilation *compilation)
{
    const Options *options = compilation->options;
    if (!project_load_inputs(arena, options, &compilation->inputs, &compilation->project) ||
        !lift_tuned(arena, options, &compilation->project, &compilation->lifted))
        return fall_back(options);
    if (!changes_from_edits(arena, &compilation->lifted.edits, &compilation->changes)) {
        diagnose_error("two edits overlap; this is a bug in copylift");
        return fall_back(options);
    }
    if (compilation->changes.count)
        return compile_rewrite(arena, compilation);
    const int status = announce(arena, compilation);
    return status == EXIT_DONE ? become_compiler(options) : status;
}

static bool record(Arena *arena, const Compilation *compilation)
{
    const Options *options = compilation->options;
    const char *here = path_resolve(arena, "."), *repository = path_repository(arena, here);
    Strings sources = {0};
    VEC_FOR (input, compilation->inputs.units)
        VEC_PUSH(arena, sources, input.path);
    const char *place = *options->record ? options->record : repository ? repository : here;
    return !sources.count || database_record(arena, place, sources, compilation->command.flags.output,
                                             command_with_environment(arena, options->operands));
}

int command_cc(Arena *arena, const Options *options)
{
    if (!options->operands.count) {
        diagnose_error("no compiler: try 'copylift cc nvcc -c FILE.cu'");
        return EXIT_BAD_INPUT;
    }
    Compilation compilation = {.options = options};
    diagnostics_demote_errors(!options->strict);
    if (!input_from_command(arena, options, options->operands, NULL, &compilation.command))
        return fall_back(options);
    find_sources(arena, &compilation);
    if (options->record && !record(arena, &compilation) && options->strict)
        return EXIT_BAD_INPUT;
    if (options->dry_run || overlay_is_inherited())
        return become_compiler(options);
    if (!apply_settings(arena, &compilation))
        return fall_back(options);
    Toolchain toolchain;
    if (compilation.inputs.units.count) {
        if (!input_find_toolchain(arena, options, &compilation.command, &toolchain))
            return fall_back(options);
        const bool is_hip = input_is_hip(options, &compilation.inputs.units.items[0]);
        scan_sources(arena, toolchain_own_root(&toolchain, is_hip), &compilation);
    }
    if (compilation.stream) {
        diagnose_error("'%s' can be read only once, so nothing is rewritten", compilation.stream);
        return fall_back(options);
    }
    return compilation.may_use_shared_memory ? rewrite_and_compile(arena, &compilation) : become_compiler(options);
}
