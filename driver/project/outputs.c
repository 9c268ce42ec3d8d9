#include "driver/project/outputs.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "driver/project/includes.h"

#include <fnmatch.h>
#include <string.h>

static bool is_stdout(const char *path)
{
    return string_equal(path, "-") || string_equal(path, "/dev/stdout") || string_equal(path, "/dev/fd/1");
}

/* Streams are appended to, so they lose nothing. */
static bool would_replace(const char *path)
{
    return is_regular_file(path) && !is_stdout(path) && !string_starts_with(path, "/dev/std") &&
           !string_starts_with(path, "/dev/fd/");
}

static Strings reports_and_exports(Arena *arena, const Options *options)
{
    Strings paths = {0};
    strings_append(arena, &paths, options->reports);
    if (options->export_fixes)
        VEC_PUSH(arena, paths, options->export_fixes);
    return paths;
}

/* ---- What a file is ---- */

static bool is_named_like(const char *path, const char *patterns)
{
    return fnmatch(patterns, path_name(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* By its name, or else by its text: a report may have any name. */
static bool may_be_old_report(Arena *arena, const char *resolved)
{
    if (is_named_like(resolved, "@(CMake*.@(txt|json)|compile_commands.json|compile_flags.txt|requirements*.txt)"))
        return false;
    if (is_named_like(resolved, "*.@(json|sarif|html|htm|txt|log|yaml|yml)"))
        return true;
    size_t length;
    const char *text = file_read(arena, resolved, &length);
    if (!text || !length)
        return text && !is_named_like(resolved, "*.@(cu|cuh|hip|c|cc|cpp|cxx|h|hh|hpp|hxx|inc|inl)");
    return (text[0] == '{' && strstr(text, "\"version\"") &&
            (strstr(text, "\"kernels\"") || strstr(text, "\"runs\""))) ||
           (strncasecmp(text, "<!DOCTYPE html>", strlen("<!DOCTYPE html>")) == 0 && strstr(text, "copylift")) ||
           string_starts_with(text, "---\nMainSourceFile:") ||
           ((string_starts_with(text, "units:  ") || strstr(text, "\nunits:  ")) && strstr(text, "\nkernels:  "));
}

/* ---- What a run reads ---- */

static void add_input(Arena *arena, const char *path, StringSet *inputs)
{
    string_set_add(arena, inputs, path_resolve(arena, path));
}

static void add_inputs(Arena *arena, Strings paths, StringSet *inputs)
{
    VEC_FOR (path, paths)
        add_input(arena, path, inputs);
}

static StringSet named_inputs(Arena *arena, const Options *options)
{
    StringSet inputs = {0};
    add_inputs(arena, options->operands, &inputs);
    add_inputs(arena, options->against, &inputs);
    add_inputs(arena, options->verify.arguments, &inputs);
    VEC_FOR (word, options->compiler_flags)
        add_input(arena, word + (word[0] == '@'), &inputs);
    if (options->build_dir) {
        add_input(arena, options->build_dir, &inputs);
        add_input(arena, path_join(arena, options->build_dir, "compile_commands.json"), &inputs);
    }
    return inputs;
}

/* With the units that were skipped or not selected, and the headers that an #if hides. */
static void add_project_inputs(Arena *arena, const Project *project, StringSet *inputs)
{
    add_inputs(arena, project->inputs.other_files, inputs);
    VEC_FOR (unit, project->units)
        VEC_FOR (file, unit->files)
            string_set_add(arena, inputs, file->real_path);
    VEC_FOR (input, project->inputs.units) {
        Arena scratch = {0};
        const Includes includes = includes_scan(&scratch, input.path, input.flags.arguments, NULL);
        VEC_FOR (file, includes.files)
            if (!string_set_has(inputs, file.real_path))
                string_set_add(arena, inputs, string_copy(arena, file.real_path));
        arena_release(&scratch);
        add_inputs(arena, input.flags.response_files, inputs);
        if (input.settings->settings_file)
            add_input(arena, input.settings->settings_file, inputs);
    }
}

static bool spare(Arena *arena, const StringSet *inputs, Strings paths)
{
    VEC_FOR (path, paths)
        if (!is_stdout(path) && string_set_has(inputs, path_resolve(arena, path)))
            return diagnose_error("'%s' is one of the sources, which only -i changes", path);
    return true;
}

bool outputs_spare_inputs(Arena *arena, const Options *options, const Project *project, Strings paths)
{
    Strings existing = {0};
    VEC_FOR (path, paths)
        if (would_replace(path_resolve(arena, path)))
            VEC_PUSH(arena, existing, path);
    if (!existing.count)
        return true;
    StringSet inputs = named_inputs(arena, options);
    add_project_inputs(arena, project, &inputs);
    return spare(arena, &inputs, existing);
}

static bool is_outside_bundle(Arena *arena, const Options *options, const char *path)
{
    return !options->emit || !path_within(path_resolve(arena, options->emit), path_resolve(arena, path)) ||
           diagnose_error("'%s' lies in '%s', which --emit writes anew", path, options->emit);
}

bool outputs_spare_project(Arena *arena, const Options *options, const Project *project)
{
    Strings paths = reports_and_exports(arena, options);
    /* -o may name the very file that it rewrites. */
    const SourceFile *only = project->rewrite.only_file;
    if (options->output && !(only && string_equal(only->real_path, path_resolve(arena, options->output))))
        VEC_PUSH(arena, paths, options->output);
    VEC_FOR (unit, project->units)
        VEC_FOR (file, unit->files)
            if (!is_outside_bundle(arena, options, file->path))
                return false;
    return outputs_spare_inputs(arena, options, project, paths);
}

/* ---- The options alone ---- */

static bool are_distinct(Arena *arena, const Options *options)
{
    Strings paths = reports_and_exports(arena, options);
    if (options->output)
        VEC_PUSH(arena, paths, options->output);
    if (options->diff || options_report_to_stdout(options))
        VEC_PUSH(arena, paths, "-");
    StringSet seen = {0};
    VEC_FOR (path, paths)
        if ((is_stdout(path) || !string_starts_with(path, "/dev/")) &&
            !string_set_add(arena, &seen, is_stdout(path) ? "-" : path_resolve(arena, path)))
            return diagnose_error("two outputs go to '%s'", is_stdout(path) ? "stdout" : path);
    return true;
}

bool outputs_check(Arena *arena, const Options *options)
{
    const Strings paths = reports_and_exports(arena, options);
    const StringSet inputs = named_inputs(arena, options);
    if (!are_distinct(arena, options) || !spare(arena, &inputs, paths))
        return false;
    VEC_FOR (path, paths) {
        const char *resolved = path_resolve(arena, path);
        if (!is_stdout(path) && would_replace(string_starts_with(path, "/dev/") ? path : resolved) &&
            !may_be_old_report(arena, resolved))
            return diagnose_error("'%s' exists and is not a report, so it is not replaced; is a file name missing "
                                  "after %s?",
                                  path, path == options->export_fixes ? "--export-fixes" : "--report");
    }
    VEC_FOR (path, options->against)
        if (!is_outside_bundle(arena, options, path))
            return false;
    return true;
}
