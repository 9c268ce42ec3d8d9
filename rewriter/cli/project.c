#include "cli/project.h"

#include "cli/common_headers.h"
#include "cli/launches.h"
#include "cli/ownership.h"
#include "cli/workers.h"
#include "output/changes.h"
#include "support/files.h"
#include "support/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* ---- Requests ---- */

static void add_targets(Arena *arena, const CompilerFlags *flags, RewriteOptions *rewrite)
{
    VEC_FOR (name, flags->architectures) {
        const Target *target = target_find(name);
        if (target)
            VEC_ADD_ONCE(arena, rewrite->targets, target);
    }
}

static void settle_targets(Arena *arena, const Inputs *inputs, RewriteOptions *rewrite)
{
    if (!rewrite->targets.count)
        VEC_FOR (input, inputs->units)
            add_targets(arena, &input.flags, rewrite);
}

const Target *project_first_target(Arena *arena, const Project *project)
{
    return targets_first(targets_for(arena, &project->rewrite, project->units.items[0]->is_hip));
}

static void warn_of_unused_targets(const Options *options, const Project *project)
{
    VEC_FOR (target, options->rewrite.targets) {
        bool is_used = false;
        VEC_FOR (unit, project->units)
            is_used |= unit->is_hip == (target->vendor == VENDOR_AMD);
        if (!is_used && target->vendor == VENDOR_AMD)
            diagnose(LEVEL_WARNING, (Span){0},
                     "no source is HIP, so %s is not planned for; '-- -x hip' says that it is", target->name);
    }
}

/* A toolkit's headers do not mix with the declarations that stand in for one. */
static Strings without_toolkits(Arena *arena, Strings arguments)
{
    Strings kept = {0};
    for (size_t i = 0; i < arguments.count; i++) {
        const char *word = arguments.items[i];
        if ((string_equal(word, "-I") || string_equal(word, "-isystem")) && i + 1 < arguments.count &&
            toolchain_root_of_headers(arena, arguments.items[i + 1]))
            i++;
        else
            VEC_PUSH(arena, kept, word);
    }
    return kept;
}

static bool make_request(Arena *arena, const Options *options, const Project *project, LoadedUnit *unit)
{
    Toolchain toolchain;
    if (!input_find_toolchain(arena, options, &unit->input, &toolchain))
        return false;
    const bool is_hip = input_is_hip(options, &unit->input);
    const Target *target = targets_first(targets_for(arena, &project->rewrite, is_hip));
    if (!toolchain.cuda_root)
        unit->input.flags.arguments = without_toolkits(arena, unit->input.flags.arguments);
    Strings *arguments = &unit->request.arguments;
    unit->request.path = unit->input.path;
    const bool widens = is_hip && unit->input.flags.has_wide_waves && !target->has_tensor_copy;
    unit->request.wave_lanes = widens ? 64 : target->wave_lanes;
    (is_hip ? toolchain_add_hip_arguments : toolchain_add_arguments)(arena, &toolchain, arguments);
    if (is_hip)
        VEC_PUSH(arena, *arguments, string_format(arena, "-D__COPYLIFT_WAVE_LANES__=%d", unit->request.wave_lanes));
    VEC_PUSH(arena, *arguments, "--cuda-device-only");
    VEC_PUSH(arena, *arguments, string_format(arena, "--offload-arch=%s", target->name));
    unit->uses_cache = !options->no_cache;
    const char *toolkit = toolchain_own_root(&toolchain, is_hip);
    unit->headers = (HeaderRequest){.user_arguments = unit->input.flags.arguments, .toolkit = toolkit};
    strings_append(arena, &unit->headers.toolchain_arguments, *arguments);
    /* The units of a tree would each want an entry of their own, and use it once. */
    if (unit->uses_cache && !project->inputs.is_tree)
        unit->headers.headers = common_headers_of(arena, unit->input.path, unit->input.flags.arguments, toolkit);
    strings_append(arena, arguments, unit->input.flags.arguments);
    VEC_PUSH(arena, *arguments, "-isystem");
    VEC_PUSH(arena, *arguments, toolchain_runtime_include_dir(arena));
    return true;
}

/* ---- Parsing ---- */

static const char *wide_encoding(const char *bytes, size_t length)
{
    if (length >= 4 && (!memcmp(bytes, "\xff\xfe\0\0", 4) || !memcmp(bytes, "\0\0\xfe\xff", 4)))
        return "UTF-32";
    const bool has_mark = string_starts_with(bytes, "\xff\xfe") || string_starts_with(bytes, "\xfe\xff");
    const bool alternates = length >= 4 && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3] && !bytes[0] != !bytes[1];
    return has_mark || alternates ? "UTF-16" : NULL;
}

/* Why the file cannot be source text; NULL if it can. */
static const char *unreadable_because(Arena *arena, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return string_format(arena, "'%s' is not a regular file, and a source is read more than once", path);
    size_t length;
    const char *bytes = file_read(arena, path, &length);
    if (!bytes)
        return string_format(arena, "cannot read '%s': %s", path, strerror(errno));
    const char *encoding = wide_encoding(bytes, length);
    if (encoding)
        return string_format(arena, "'%s' is %s; convert it with 'iconv -f %s -t UTF-8'", path, encoding, encoding);
    size_t zeros = 0;
    for (size_t i = 0; i < length; i++)
        zeros += !bytes[i];
    return zeros > 2 && zeros > length / 512 ? string_format(arena, "'%s' is a binary file, not source", path) : NULL;
}

static bool has_fatal_error(const ParseResult *result)
{
    VEC_FOR (error, result->errors)
        if (error.is_fatal)
            return true;
    return false;
}

/* The cache is never what a unit fails by. */
static ParseResult parse_unit(Arena *arena, const LoadedUnit *unit)
{
    Arena scratch = {0};
    ParseRequest request = unit->request;
    request.precompiled = unit->uses_cache ? header_cache_get(&scratch, &unit->headers) : NULL;
    ParseResult result = frontend_parse(arena, &request);
    if (request.precompiled && has_fatal_error(&result))
        result = frontend_parse(arena, &unit->request);
    arena_release(&scratch);
    return result;
}

static void *parse_task(Arena *arena, const void *input)
{
    const LoadedUnit *unit = input;
    /* A crash should end this process, where libclang would try to carry on in it. */
    setenv("LIBCLANG_DISABLE_CRASH_RECOVERY", "1", 1);
    ParseResult *result = ARENA_NEW(arena, ParseResult);
    const char *problem = unreadable_because(arena, unit->input.path);
    if (problem)
        VEC_PUSH(arena, result->errors, (ParseError){.message = problem, .is_fatal = true});
    else
        *result = parse_unit(arena, unit);
    return result;
}

static void show_error(Level level, const LoadedUnit *unit, const ParseError *error)
{
    diagnose(level, error->span, "%s", error->message);
    diagnose_show_line(error->span);
    if (strstr(error->message, "file not found"))
        diagnose(LEVEL_HINT, error->span, "pass the build's -I flags after '--', or -p BUILD_DIR%s",
                 unit->headers.toolkit ? "" : "; if the header is CUDA's or ROCm's, pass --cuda-path or --hip-path");
}

/* Says why a unit cannot be used. A comment that is not understood counts: it may have meant `off`. */
static void explain_failure(Level level, const LoadedUnit *unit, const Task *task)
{
    const ParseResult *result = task->result;
    if (!result) {
        diagnose(level, (Span){0}, "the parser crashed on %s: %s", unit->input.path, task->failure);
        return;
    }
    VEC_FOR (error, result->bad_directives)
        show_error(level, unit, &error);
    if (result->unit)
        return;
    VEC_FOR (error, result->errors) {
        if (error.is_fatal) {
            show_error(level, unit, &error);
            return;
        }
    }
    diagnose(level, (Span){0}, "%s cannot be parsed%s%s", unit->input.path, result->errors.count ? ": " : "",
             result->errors.count ? result->errors.items[0].message : "");
}

static bool parse_inputs(Arena *arena, const Options *options, Project *project)
{
    const size_t count = project->inputs.units.count;
    LoadedUnit *units = ARENA_ARRAY(arena, LoadedUnit, count);
    Task *tasks = ARENA_ARRAY(arena, Task, count);
    for (size_t i = 0; i < count; i++) {
        units[i].input = project->inputs.units.items[i];
        if (!make_request(arena, options, project, &units[i]))
            return false;
        tasks[i] = (Task){.run = parse_task, .input = &units[i], .label = units[i].input.path};
    }
    workers_run(arena, tasks, count, options->jobs);
    bool usable = true;
    for (size_t i = 0; i < count; i++) {
        const ParseResult *result = tasks[i].result;
        if (result && result->unit && !result->bad_directives.count) {
            units[i].parsed = *result;
            units[i].parsed.unit->kernel_pointers_are_restrict = units[i].input.flags.pointers_are_restrict;
            VEC_PUSH(arena, project->loaded, units[i]);
            VEC_PUSH(arena, project->units, result->unit);
            continue;
        }
        const bool is_fatal = options->strict || count == 1 || (units[i].input.is_named && result);
        explain_failure(is_fatal ? LEVEL_ERROR : LEVEL_WARNING, &units[i], &tasks[i]);
        if (!is_fatal)
            diagnose(LEVEL_NOTE, (Span){0}, "%s is skipped", units[i].input.path);
        usable &= !is_fatal;
        project->skipped++;
    }
    return usable && (project->loaded.count || diagnose_error("no unit could be parsed"));
}

/* ---- What may be edited ---- */

/* The answer for a file is the same in every unit: the user's, if any unit finds it so. */
static void restrict_to_own_files(Arena *arena, const Ownership *ownership, Project *project)
{
    StringSet own = {0};
    VEC_FOR (header, project->inputs.named_headers)
        string_set_add(arena, &project->selected, header);
    VEC_FOR (unit, project->loaded) {
        VEC_FOR (file, unit.parsed.unit->files) {
            if (!string_set_has(&own, file->real_path) && !ownership_allows(ownership, &unit.input, file->real_path))
                continue;
            string_set_add(arena, &own, file->real_path);
            if (!unit.input.is_context)
                string_set_add(arena, &project->selected, file->real_path);
        }
    }
    VEC_FOR (unit, project->units) {
        VEC_FOR (file, unit->files)
            file->editable &= string_set_has(&own, file->real_path);
        VEC_FOR (kernel, unit->kernels)
            kernel->is_off |= !string_set_has(&project->selected, kernel->function->name_span.file->real_path);
    }
}

void project_trim_report(const Project *project, Report *report)
{
    size_t kept = 0;
    VEC_FOR (kernel, report->kernels)
        if (!kernel->span.file || string_set_has(&project->selected, kernel->span.file->real_path))
            report->kernels.items[kept++] = kernel;
    report->kernels.count = kept;
}

/* ---- Loading ---- */

static bool is_in_kernel(const Unit *unit, Span span)
{
    VEC_FOR (kernel, unit->kernels)
        if (span_contains(kernel->function->span, span))
            return true;
    return false;
}

/* An error inside a kernel is that kernel's reason for refusal, and is reported with it. */
static void remark_on_errors(const LoadedUnit *unit)
{
    ParseError first = {0};
    size_t count = 0;
    VEC_FOR (error, unit->parsed.errors)
        if (!is_in_kernel(unit->parsed.unit, error.span) && !count++)
            first = error;
    if (count)
        diagnose(LEVEL_REMARK, first.span, "clang reports %zu error%s outside the kernels%s: %s [%s]", count,
                 count == 1 ? "" : "s", count == 1 ? "" : ", first", first.message, reason_code(REASON_PARSE_ERROR));
}

static bool is_whole_program(const Options *options, const Project *project)
{
    if (options->command == FOR_CC || project->skipped)
        return false;
    if (project->inputs.build_dir)
        return project->inputs.is_whole_build && launches_have_main(project->units, project->inputs.host_sources);
    return project->units.count == 1 && project->units.items[0]->has_main;
}

static bool settle_only_file(Arena *arena, const Options *options, Project *project)
{
    if (!options_write_one_file(options))
        return true;
    const char *wanted = path_resolve(arena, options->operands.items[0]);
    VEC_FOR (unit, project->units)
        VEC_FOR (file, unit->files)
            if (string_equal(file->real_path, wanted))
                project->rewrite.only_file = file;
    return project->rewrite.only_file ||
           diagnose_error("'%s' is not included with the build's flags", options->operands.items[0]);
}

bool project_load_inputs(Arena *arena, const Options *options, const Inputs *inputs, Project *project)
{
    *project = (Project){.inputs = *inputs, .skipped = inputs->skipped, .rewrite = options->rewrite};
    Ownership ownership;
    settle_targets(arena, inputs, &project->rewrite);
    if (!ownership_init(arena, options, inputs, &ownership) || !parse_inputs(arena, options, project))
        return false;
    warn_of_unused_targets(options, project);
    restrict_to_own_files(arena, &ownership, project);
    project->rewrite.whole_program = is_whole_program(options, project);
    launches_gather(arena, project->units, inputs->host_sources);
    if (!options->quiet)
        VEC_FOR (unit, project->loaded)
            remark_on_errors(&unit);
    return settle_only_file(arena, options, project);
}

bool project_load(Arena *arena, const Options *options, Project *project)
{
    Inputs inputs;
    if (!inputs_collect(arena, options, &inputs))
        return false;
    if (inputs.is_tree && options_write_one_file(options))
        return diagnose_error("%s holds one file; for more, pass -i, --out-dir, --diff or --dry-run",
                              options->output ? "-o" : "stdout");
    return project_load_inputs(arena, options, &inputs, project);
}

/* ---- Parsing the output ---- */

static size_t count_errors_like(const ParseResult *result, const char *message)
{
    size_t count = 0;
    VEC_FOR (error, result->errors)
        count += string_equal(error.message, message);
    return count;
}

/* Places have moved, so errors are compared by their text. */
static const char *first_new_error(const LoadedUnit *unit, const Task *task)
{
    const ParseResult *after = task->result;
    if (!after)
        return task->failure;
    VEC_FOR (error, after->errors)
        if (count_errors_like(after, error.message) > count_errors_like(&unit->parsed, error.message))
            return error.message;
    return NULL;
}

const char *project_find_new_error(Arena *arena, const Options *options, const Project *project, const Edits *edits)
{
    Changes changes;
    if (!changes_from_edits(arena, edits, &changes))
        return "two edits overlap";
    Task *tasks = ARENA_ARRAY(arena, Task, project->loaded.count);
    VEC(LoadedUnit) affected = {0};
    VEC_FOR (unit, project->loaded) {
        LoadedUnit *again = ARENA_NEW(arena, LoadedUnit);
        *again = unit;
        ParseRequest *request = &again->request;
        request->errors_only = true;
        VEC_FOR (file, unit.parsed.unit->files) {
            const Change *change = changes_find(&changes, file);
            if (change)
                VEC_PUSH(arena, request->overlays, (Overlay){file->path, change->bytes, change->length});
        }
        if (!request->overlays.count)
            continue;
        tasks[affected.count] = (Task){.run = parse_task, .input = again, .label = unit.input.path};
        VEC_PUSH(arena, affected, unit);
    }
    workers_run(arena, tasks, affected.count, options->jobs);
    for (size_t i = 0; i < affected.count; i++) {
        const char *error = first_new_error(&affected.items[i], &tasks[i]);
        if (error)
            return error;
    }
    return NULL;
}
