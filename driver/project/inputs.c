#include "driver/project/inputs.h"

#include "core/support/files.h"
#include "core/support/string_set.h"
#include "core/support/text.h"
#include "driver/options/settings.h"
#include "driver/project/command.h"
#include "driver/project/database.h"
#include "driver/project/includers.h"
#include "driver/project/includes.h"
#include "driver/project/pytorch.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- Flags ---- */

static Strings with_users_flags(Arena *arena, const Options *options, Strings words)
{
    Strings all = {0};
    strings_append(arena, &all, words);
    strings_append(arena, &all, options->compiler_flags);
    strings_append(arena, &all, options->extra_arguments);
    return all;
}

bool input_from_command(Arena *arena, const Options *options, Strings command, const char *directory, Input *input)
{
    input->compiler = command.items[command_compiler_index(command)];
    /* The user's own paths start from where copylift runs, not from the command's directory. */
    CompilerFlags users;
    if (!command_read_flags(arena, command, directory, &input->flags) ||
        !flags_translate(arena, NULL, with_users_flags(arena, options, (Strings){0}), NULL, &users))
        return false;
    if (options->compiler_flags.count || options->extra_arguments.count) {
        strings_append(arena, &input->flags.arguments, users.arguments);
        strings_append(arena, &input->flags.architectures, users.architectures);
        strings_append(arena, &input->flags.response_files, users.response_files);
    }
    input->flags.pointers_are_restrict |= users.pointers_are_restrict;
    return true;
}

/* A build's unknown flags are dropped, but one that the user typed is probably a mistake. */
static bool read_users_flags(Arena *arena, const Options *options, CompilerFlags *flags)
{
    if (!flags_translate(arena, NULL, with_users_flags(arena, options, (Strings){0}), NULL, flags))
        return false;
    return !flags->unknown.count || diagnose_error("unknown compiler flag '%s'", flags->unknown.items[0]);
}

/* The flags that stand in for a build's command, and so go before the user's. */
static Strings implied_flags(Arena *arena, const Options *settings, const char *path)
{
    CompilerFlags known;
    Strings words = {0};
    if (flags_translate(arena, NULL, with_users_flags(arena, settings, settings->settings_flags), NULL, &known))
        words = pytorch_missing_flags(arena, path, known.arguments, settings->quiet);
    strings_append(arena, &words, settings->settings_flags);
    return words;
}

/* Fills in the settings and the flags of a source that no command compiles. */
static bool input_from_path(Arena *arena, const Options *options, Input *input)
{
    input->settings = settings_for(arena, options, input->path);
    return input->settings &&
           flags_translate(arena, NULL,
                           with_users_flags(arena, options, implied_flags(arena, input->settings, input->path)), NULL,
                           &input->flags);
}

bool input_find_toolchain(Arena *arena, const Options *options, const Input *input, Toolchain *toolchain)
{
    ToolchainHints hints = options->toolchain;
    hints.compiler = input->flags.dialect == DIALECT_NVCC || input->flags.compiler_is_hipcc ? input->compiler : NULL;
    /* A database may come from another machine, whose toolkit is not here. */
    if (!hints.cuda_path && input->flags.cuda_path && is_directory(input->flags.cuda_path))
        hints.cuda_path = input->flags.cuda_path;
    if (!hints.hip_path && input->flags.hip_path &&
        file_exists(path_join(arena, input->flags.hip_path, "include/hip/hip_runtime.h")))
        hints.hip_path = input->flags.hip_path;
    Strings directories = flags_values(arena, input->flags.arguments, "-I");
    strings_append(arena, &directories, flags_values(arena, input->flags.arguments, "-isystem"));
    VEC_FOR (directory, directories)
        if (!hints.cuda_path)
            hints.cuda_path = toolchain_root_of_headers(arena, directory);
    return toolchain_find(arena, &hints, toolchain);
}

/* ---- Languages ---- */

static bool mentions(const char *bytes, size_t length, const char *text)
{
    return bytes && memmem(bytes, length, text, strlen(text));
}

static bool names_only_amd(const Options *options, const CompilerFlags *flags)
{
    size_t amd = 0;
    VEC_FOR (target, options->rewrite.targets)
        amd += target->vendor == VENDOR_AMD;
    VEC_FOR (name, flags->architectures)
        amd += string_starts_with(name, "gfx");
    return amd && amd == options->rewrite.targets.count + flags->architectures.count;
}

static bool includes_hip(const Input *input)
{
    Arena scratch = {0};
    const Includes includes = includes_scan(&scratch, input->path, input->flags.arguments, NULL);
    bool found = false;
    VEC_FOR (file, includes.files)
        found |= mentions(file.bytes, file.length, "hip/hip_runtime.h");
    arena_release(&scratch);
    return found;
}

bool input_is_hip(const Options *options, const Input *input)
{
    const Language language = flags_language(&input->flags, input->path);
    options = input->settings ? input->settings : options;
    /* HIP for NVIDIA is CUDA behind macros, which nvcc compiles with HIP's own headers. */
    if (input->compiler || input->flags.language != LANGUAGE_BY_NAME || language == LANGUAGE_HIP)
        return language == LANGUAGE_HIP;
    /* A .cu file that includes HIP is often CUDA too, under #if. */
    return language == LANGUAGE_CUDA ? names_only_amd(options, &input->flags) && includes_hip(input)
                                     : names_only_amd(options, &input->flags) || includes_hip(input);
}

/* ---- Files and directories ---- */

static bool is_source_name(const char *path)
{
    return string_ends_with(path, ".cu") || string_ends_with(path, ".hip");
}

/* These are units only if they define or launch a kernel. */
static bool is_other_code_name(const char *path)
{
    return string_ends_with(path, ".cuh") || string_ends_with(path, ".cpp") || string_ends_with(path, ".cc") ||
           string_ends_with(path, ".cxx");
}

static bool is_header_name(const char *path)
{
    return fnmatch("*.@(h|hh|hpp|hxx|inc|inl)", path, FNM_EXTMATCH) == 0;
}

/* Hidden directories, build trees and links to directories are not entered. */
static bool find_files(Arena *arena, const char *directory, Strings *found)
{
    Strings names = {0};
    if (!directory_list(arena, directory, &names))
        return diagnose_error("cannot read '%s': %s", directory, strerror(errno));
    VEC_FOR (name, names) {
        const char *path = string_equal(directory, ".") && name[0] != '-' ? name : path_join(arena, directory, name);
        struct stat status;
        if (name[0] == '.' || string_equal(name, "CMakeFiles") || lstat(path, &status) != 0)
            continue;
        if (!S_ISDIR(status.st_mode)) {
            if (is_source_name(name) || is_other_code_name(name) || is_header_name(name))
                VEC_PUSH(arena, *found, path);
        } else if (!file_exists(path_join(arena, path, "CMakeCache.txt")) && !find_files(arena, path, found)) {
            return false;
        }
    }
    return true;
}

static bool holds_device_code(const char *path)
{
    Arena scratch = {0};
    size_t length = 0;
    const char *bytes = is_regular_file(path) ? file_read(&scratch, path, &length) : NULL;
    const bool holds = mentions(bytes, length, "__global__") || mentions(bytes, length, "hipLaunchKernel") ||
                       mentions(bytes, length, "<<<");
    arena_release(&scratch);
    return holds;
}

static void note_included(Arena *arena, const char *path, const CompilerFlags *flags, StringSet *included)
{
    Arena scratch = {0};
    const Includes includes = includes_scan(&scratch, path, flags->arguments, NULL);
    const char *itself = path_resolve(&scratch, path);
    VEC_FOR (file, includes.files)
        if (!string_equal(file.real_path, itself) && !string_set_has(included, file.real_path))
            string_set_add(arena, included, string_copy(arena, file.real_path));
    arena_release(&scratch);
}

/* A file that another includes often does not parse alone, so it is reached through that one. */
static bool add_directory(Arena *arena, const Options *options, const char *directory, Inputs *inputs)
{
    Strings found = {0};
    VEC(Input) units = {0};
    if (!find_files(arena, directory, &found))
        return false;
    strings_append(arena, &inputs->other_files, found);
    VEC_FOR (path, found) {
        Input input = {
            .path = path, .anchor = path_resolve(arena, directory), .is_included = string_ends_with(path, ".cuh")};
        if (!is_source_name(path) && !(is_other_code_name(path) && holds_device_code(path)))
            continue;
        if (!input_from_path(arena, options, &input))
            return false;
        if ((is_source_name(path) || input.is_included || includes_hip(&input)) &&
            !settings_exclude(input.settings, path_resolve(arena, path)))
            VEC_PUSH(arena, units, input);
    }
    if (!units.count)
        return diagnose_error("there are no .cu, .cuh or HIP files under '%s'", directory);
    StringSet included = {0};
    VEC_FOR (input, units)
        note_included(arena, input.path, &input.flags, &included);
    VEC_FOR (input, units)
        if (string_set_add(arena, &included, path_resolve(arena, input.path)))
            VEC_PUSH(arena, inputs->units, input);
    return true;
}

static const char *directory_of(Arena *arena, const char *path)
{
    return path_directory(arena, path_resolve(arena, path));
}

static bool add_file(Arena *arena, const Options *options, const char *path, Inputs *inputs)
{
    Input input = {.path = path,
                   .anchor = directory_of(arena, path),
                   .is_named = true,
                   .is_included = includers_may_exist(arena, path)};
    if (!input_from_path(arena, options, &input))
        return false;
    VEC_PUSH(arena, inputs->units, input);
    return true;
}

static bool add_operands(Arena *arena, const Options *options, Inputs *inputs)
{
    VEC_FOR (path, options->operands)
        if (!(is_directory(path) ? add_directory : add_file)(arena, options, path, inputs))
            return false;
    return true;
}

/* ---- Databases ---- */

static bool includes_file(const Input *input, const char *real_path)
{
    Arena scratch = {0};
    const Includes includes = includes_scan(&scratch, input->path, input->flags.arguments, NULL);
    bool found = false;
    VEC_FOR (file, includes.files)
        found |= string_equal(file.real_path, real_path);
    arena_release(&scratch);
    return found;
}

/* Adds the units of `all` that an operand names: itself, those under it, or else those that include it. */
static bool select_units(Arena *arena, const Inputs *all, const char *operand, Inputs *inputs)
{
    const char *wanted = path_resolve(arena, operand);
    const size_t before = inputs->units.count;
    VEC_FOR (input, all->units) {
        const char *path = path_resolve(arena, input.path);
        input.is_named = string_equal(path, wanted);
        input.anchor = input.is_named ? directory_of(arena, path) : wanted;
        if (input.is_named || path_within(wanted, path))
            VEC_PUSH(arena, inputs->units, input);
    }
    if (inputs->units.count == before && !is_directory(wanted)) {
        VEC_PUSH(arena, inputs->named_headers, wanted);
        VEC_FOR (input, all->units) {
            input.is_context = true;
            if (includes_file(&input, wanted))
                VEC_PUSH(arena, inputs->units, input);
        }
    }
    return inputs->units.count > before ||
           diagnose_error("no CUDA or HIP entry of the compilation database compiles or includes '%s'", operand);
}

/* Messages and reports are shorter with paths from the working directory. */
static const char *shortened(Arena *arena, const char *path)
{
    path = path_join(arena, path_resolve(arena, path_directory(arena, path)), path_name(path));
    const char *relative = path_within(path_resolve(arena, "."), path);
    return relative && relative[0] != '-' ? relative : path;
}

static bool is_operand(Arena *arena, const Options *options, const char *path)
{
    VEC_FOR (operand, options->operands)
        if (string_equal(path_resolve(arena, operand), path_resolve(arena, path)))
            return true;
    return false;
}

/* Without its flags there is no telling whether it includes a header that was named. */
static bool may_be_selected(Arena *arena, const Options *options, const char *path)
{
    path = path_resolve(arena, path);
    VEC_FOR (operand, options->operands) {
        const char *wanted = path_resolve(arena, operand);
        if (is_directory(wanted) ? path_within(wanted, path) != NULL
                                 : string_equal(wanted, path) || !is_source_name(wanted))
            return true;
    }
    return !options->operands.count;
}

static bool add_database(Arena *arena, const Options *options, Inputs *inputs)
{
    Database database;
    if (!database_read(arena, options->build_dir, &database))
        return false;
    Inputs all = {0};
    VEC_FOR (entry, database.entries) {
        Input input = {.path = shortened(arena, entry.path), .anchor = database.source_dir};
        VEC_PUSH(arena, inputs->other_files, input.path);
        if (!(input.settings = settings_for(arena, options, input.path)))
            return false;
        if (settings_exclude(input.settings, path_resolve(arena, input.path)) &&
            !is_operand(arena, options, input.path))
            continue;
        diagnostics_demote_errors(true);
        const bool is_read = input_from_command(arena, options, entry.command, entry.directory, &input);
        diagnostics_demote_errors(false);
        if (!is_read) {
            if (options->strict && may_be_selected(arena, options, input.path))
                return diagnose_error("the command for %s cannot be read", input.path);
            diagnose(LEVEL_WARNING, (Span){0}, "%s is skipped: its command cannot be read", input.path);
            inputs->skipped++;
        } else if (flags_language(&input.flags, input.path) != LANGUAGE_OTHER) {
            VEC_PUSH(arena, all.units, input);
        }
    }
    if (!all.units.count)
        return diagnose_error("the compilation database in '%s' has no usable CUDA or HIP entries; %s",
                              database.build_dir, database_advice(arena, database.build_dir));
    inputs->build_dir = database.build_dir;
    VEC_FOR (operand, options->operands)
        if (!select_units(arena, &all, operand, inputs))
            return false;
    if (!options->operands.count)
        VEC_FOR (input, all.units)
            VEC_PUSH(arena, inputs->units, input);
    return true;
}

bool inputs_collect(Arena *arena, const Options *options, Inputs *inputs)
{
    const Strings operands = options->operands;
    *inputs = (Inputs){.is_tree = operands.count != 1 || is_directory(operands.items[0])};
    if (!operands.count && !options->build_dir)
        return diagnose_error("no input: name a file or a directory, or pass -p BUILD_DIR");
    VEC_FOR (path, operands)
        if (access(path, R_OK) != 0)
            return diagnose_error("cannot read '%s': %s", path, strerror(errno));
    CompilerFlags flags;
    if (!read_users_flags(arena, options, &flags))
        return false;
    if (!(options->build_dir ? add_database(arena, options, inputs) : add_operands(arena, options, inputs)))
        return false;
    return inputs->units.count || diagnose_error("there is no CUDA or HIP source to read");
}

/* ---- One program ---- */

static bool add_entrys_flags(Arena *arena, const Options *options, const char *path, Strings *words)
{
    Database database;
    if (!database_read(arena, options->build_dir, &database))
        return false;
    VEC_FOR (entry, database.entries) {
        Input input = {.path = entry.path};
        const char *wanted = path_resolve(arena, path);
        if (!string_equal(path_resolve(arena, entry.path), wanted) && is_source_name(path))
            continue;
        if (!command_read_flags(arena, entry.command, entry.directory, &input.flags))
            return false;
        if (!includes_file(&input, wanted))
            continue;
        Strings known = {0};
        VEC_FOR (flag, input.flags.as_written)
            strings_append(arena, &known, flag);
        flags_append_from(arena, words, known, entry.directory);
        return true;
    }
    return diagnose_error("no entry of the compilation database compiles or includes '%s'", path);
}

bool inputs_settle_program(Arena *arena, Options *options)
{
    const char *path = NULL;
    VEC_FOR (operand, options->operands)
        path = !path || (is_source_name(operand) && !is_source_name(path)) ? operand : path;
    if (!path || is_directory(path))
        return true;
    const Options *settings = settings_for(arena, options, path);
    Strings words = {0};
    if (!settings || (options->build_dir && !add_entrys_flags(arena, options, path, &words)))
        return false;
    if (!options->build_dir)
        words = implied_flags(arena, settings, path);
    strings_append(arena, &words, options->compiler_flags);
    *options = *settings;
    options->compiler_flags = words;
    options->settings_flags = (Strings){0};
    options->build_dir = NULL;
    options->no_settings = true;
    return true;
}
