/* copylift cc: a compiler launcher. It compiles a rewritten copy of the sources, or else the command as it came. */
#include "core/support/files.h"
#include "core/support/process.h"
#include "driver/cli/commands.h"
#include "driver/cli/deliver.h"
#include "driver/project/lift.h"
#include "driver/project/mirror.h"
#include "driver/project/ownership.h"
#include "driver/report/remarks.h"

#include <errno.h>
#include <string.h>

enum { EXIT_NO_SUCH_PROGRAM = 127 };

typedef struct {
    const Options *options;
    Input command; /* its flags; it has no path */
    Inputs inputs;
    Includes includes; /* of all the sources */
    const char *toolkit;
    Changes changes;
} Compilation;

static int refuse_compiler(const Options *options)
{
    diagnostics_demote_errors(false);
    diagnose_error("cannot run '%s': %s", options->operands.items[0], strerror(errno));
    return EXIT_NO_SUCH_PROGRAM;
}

static int compile_original(const Options *options)
{
    process_replace(options->operands);
    return refuse_compiler(options);
}

/* The cause has been printed. */
static int fall_back(const Options *options)
{
    if (options->strict)
        return EXIT_BAD_INPUT;
    diagnose(LEVEL_WARNING, (Span){0}, "compiling the original instead");
    return compile_original(options);
}

/* ---- Is there anything to do? ---- */

static void scan_includes(Arena *arena, Compilation *compilation, const char *path)
{
    const Includes found = includes_scan(arena, path, compilation->command.flags.arguments, compilation->toolkit);
    compilation->includes.directories = found.directories;
    compilation->includes.quote_directories = found.quote_directories;
    VEC_FOR (file, found.files)
        VEC_PUSH(arena, compilation->includes.files, file);
}

static void find_sources(Arena *arena, Compilation *compilation)
{
    const CompilerFlags *flags = &compilation->command.flags;
    VEC_FOR (path, flags->operands) {
        if (flags->only_preprocesses || flags_language(flags, path) == LANGUAGE_OTHER || !file_exists(path))
            continue;
        Input input = compilation->command;
        input.path = path;
        input.anchor = path_directory(arena, path_resolve(arena, path));
        input.is_named = true;
        VEC_PUSH(arena, compilation->inputs.units, input);
        scan_includes(arena, compilation, path);
    }
}

static bool declares_shared(const char *bytes, size_t length)
{
    static const char *const keywords[] = {"__shared__", "HIP_DYNAMIC_SHARED"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (memmem(bytes, length, keywords[i], strlen(keywords[i])))
            return true;
    return false;
}

/* Most units have no shared memory, and a search of their text spares them the parser. */
static bool may_use_shared_memory(const Compilation *compilation, const Ownership *ownership)
{
    VEC_FOR (argument, compilation->command.flags.arguments)
        if (declares_shared(argument, strlen(argument)))
            return true;
    VEC_FOR (file, compilation->includes.files)
        if (file.has_computed_include || declares_shared(file.bytes, file.length))
            VEC_FOR (input, compilation->inputs.units)
                if (ownership_allows(ownership, &input, file.real_path))
                    return true;
    return false;
}

/* ---- Rewriting ---- */

static const IncludedFile *find_scanned(const Compilation *compilation, const char *real_path)
{
    for (size_t i = 0; i < compilation->includes.files.count; i++)
        if (string_equal(compilation->includes.files.items[i].real_path, real_path))
            return &compilation->includes.files.items[i];
    return NULL;
}

/* The parser knows the files that a macro names. One that -include reaches cannot be replaced. */
static void reconcile_files(Arena *arena, Compilation *compilation, const Project *project)
{
    VEC_FOR (unit, project->units) {
        VEC_FOR (file, unit->files) {
            const IncludedFile *scanned = find_scanned(compilation, file->real_path);
            if (scanned)
                file->editable &= !scanned->is_forced;
            else
                scan_includes(arena, compilation, file->path);
        }
    }
}

static bool rewrite(Arena *arena, Compilation *compilation)
{
    const Options *options = compilation->options;
    VEC_FOR (input, compilation->inputs.units)
        if (!strings_contain(options->operands, input.path))
            return diagnose_error("%s is named in a response file, where it cannot be replaced", input.path);
    Project project;
    Lifted lifted;
    if (!project_load_inputs(arena, options, &compilation->inputs, &project))
        return false;
    reconcile_files(arena, compilation, &project);
    if (!lift_project(arena, options, &project, &lifted))
        return false;
    if (!changes_from_edits(arena, &lifted.edits, &compilation->changes))
        return diagnose_error("two edits overlap; this is a bug in copylift");
    remarks_print(arena, &lifted.report, options->quiet);
    return deliver_reports(arena, options, &project, &lifted.edits, &lifted.report);
}

/* ---- Compiling the copy ---- */

static bool add_search_path(Arena *arena, const Compilation *compilation, const Mirror *mirror, Strings *words)
{
    const bool is_nvcc = compilation->command.flags.dialect == DIALECT_NVCC;
    VEC_FOR (directory, compilation->includes.quote_directories) {
        const char *path = mirror_path(arena, mirror, directory);
        if (!path)
            return false;
        VEC_PUSH(arena, *words, string_format(arena, is_nvcc ? "-Xcompiler=-iquote,'%s'" : "-iquote%s", path));
    }
    VEC_FOR (directory, compilation->includes.directories) {
        const char *path = mirror_path(arena, mirror, directory);
        if (!path)
            return false;
        if (is_directory(directory))
            VEC_PUSH(arena, *words, string_format(arena, "-I%s", path));
    }
    VEC_PUSH(arena, *words, "-isystem");
    VEC_PUSH(arena, *words, toolchain_runtime_include_dir(arena));
    if (!is_nvcc)
        VEC_PUSH(arena, *words, string_format(arena, "-ffile-prefix-map=%s/=/", mirror->root));
    return true;
}

static bool is_source(const Compilation *compilation, const char *word)
{
    VEC_FOR (input, compilation->inputs.units)
        if (string_equal(input.path, word))
            return true;
    return false;
}

/* Fills the mirror, and makes the command that compiles it. */
static bool prepare_copy(Arena *arena, const Compilation *compilation, const Mirror *mirror, Strings *words)
{
    VEC_FOR (file, compilation->includes.files)
        if (!mirror_add(arena, mirror, &file, &compilation->changes))
            return false;
    const Strings command = compilation->options->operands;
    for (size_t i = 0; i < command.count; i++) {
        const char *word = command.items[i];
        if (is_source(compilation, word) && !(word = mirror_path(arena, mirror, word)))
            return false;
        VEC_PUSH(arena, *words, word);
        if (i == command_compiler_index(command) && !add_search_path(arena, compilation, mirror, words))
            return false;
    }
    return true;
}

static const char *with_extension(Arena *arena, const char *path, const char *extension)
{
    const char *dot = strrchr(path_name(path), '.');
    return string_format(arena, "%.*s%s", (int)(dot ? (size_t)(dot - path) : strlen(path)), path, extension);
}

/* A depfile must name the originals: the copies will be gone, and nobody edits them. */
static bool repair_depfiles(Arena *arena, const Compilation *compilation, const Mirror *mirror)
{
    const CompilerFlags *flags = &compilation->command.flags;
    Strings paths = {0};
    if (flags->depfile)
        VEC_PUSH(arena, paths, flags->depfile);
    if (flags->output)
        VEC_PUSH(arena, paths, with_extension(arena, flags->output, ".d"));
    VEC_FOR (input, compilation->inputs.units)
        VEC_PUSH(arena, paths, with_extension(arena, path_name(input.path), ".d"));
    VEC_FOR (path, paths) {
        const char *text = file_read(arena, path, NULL);
        const char *repaired = text ? mirror_unmap(arena, mirror, text) : NULL;
        if (repaired && !string_equal(text, repaired) && !file_write(path, repaired, strlen(repaired)))
            return diagnose_error("cannot write '%s': %s", path, strerror(errno));
    }
    return true;
}

static const char *first_error_line(Arena *arena, const char *messages)
{
    const Strings lines = string_split(arena, messages, '\n');
    VEC_FOR (line, lines)
        if (strstr(line, "error"))
            return line;
    return lines.items[0];
}

/* If the original fails too, the fault is the user's, and the compiler's own messages say all there is to say. */
static int recover(Arena *arena, const Compilation *compilation, const char *messages)
{
    const Options *options = compilation->options;
    const char *path = compilation->inputs.units.items[0].path;
    if (options->strict) {
        fputs(messages, stderr);
        diagnose_error("%s does not compile as rewritten", path);
        return EXIT_BAD_INPUT;
    }
    const int status = process_run(&(Process){.arguments = options->operands});
    if (status == 0)
        diagnose(LEVEL_WARNING, (Span){0}, "the rewrite of %s does not compile, so the original was compiled: %s", path,
                 first_error_line(arena, messages));
    return status == PROCESS_NOT_STARTED ? refuse_compiler(options) : status;
}

static int compile_copy(Arena *arena, const Compilation *compilation)
{
    const Options *options = compilation->options;
    const char *output = compilation->command.flags.output;
    const char *identity = string_format(arena, "%s\n%s\n%s", path_resolve(arena, "."), output ? output : "",
                                         compilation->inputs.units.items[0].path);
    Mirror mirror;
    Text errors = {.arena = arena};
    Process process = {.errors = &errors};
    if (!mirror_open(arena, identity, !options->no_cache, &mirror) ||
        !prepare_copy(arena, compilation, &mirror, &process.arguments)) {
        diagnose_error("cannot write the rewritten copy: %s", strerror(errno));
        if (mirror.root)
            mirror_close(&mirror);
        return fall_back(options);
    }
    const int status = process_run(&process);
    mirror_close(&mirror);
    const bool repaired = repair_depfiles(arena, compilation, &mirror);
    const char *messages = mirror_unmap(arena, &mirror, text_string(&errors));
    if (status == PROCESS_NOT_STARTED)
        return compile_original(options);
    if (status != 0)
        return recover(arena, compilation, messages);
    fputs(messages, stderr);
    return repaired ? EXIT_DONE : fall_back(options);
}

int command_cc(Arena *arena, const Options *options)
{
    if (!options->operands.count) {
        diagnose_error("no compiler: try 'copylift cc nvcc -c FILE.cu'");
        return EXIT_BAD_INPUT;
    }
    Compilation compilation = {.options = options};
    Ownership ownership;
    if (!ownership_init(arena, options, &compilation.inputs, &ownership))
        return EXIT_BAD_INPUT;
    diagnostics_demote_errors(!options->strict);
    Toolchain toolchain;
    if (!input_from_command(arena, options, options->operands, NULL, &compilation.command) ||
        !input_find_toolchain(arena, options, &compilation.command, &toolchain))
        return fall_back(options);
    const bool is_hip = flags_language(&compilation.command.flags, ".cu") == LANGUAGE_HIP;
    compilation.toolkit = toolchain_own_root(&toolchain, is_hip);
    find_sources(arena, &compilation);
    if (!compilation.inputs.units.count || !may_use_shared_memory(&compilation, &ownership))
        return compile_original(options);
    if (!rewrite(arena, &compilation))
        return fall_back(options);
    return compilation.changes.count ? compile_copy(arena, &compilation) : compile_original(options);
}
