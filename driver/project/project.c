#include "driver/project/project.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "driver/project/includers.h"
#include "driver/project/instances.h"
#include "driver/project/launches.h"
#include "driver/project/missing_headers.h"
#include "driver/project/outputs.h"
#include "driver/project/ownership.h"

#include <string.h>

/* ---- Targets ---- */

static void settle_targets(Arena *arena, const Inputs *inputs, RewriteOptions *rewrite)
{
    if (rewrite->targets.count)
        return;
    StringSet seen = {0};
    VEC_FOR (input, inputs->units) {
        VEC_FOR (name, input.flags.architectures) {
            const Target *target = target_find(name);
            if (target)
                VEC_ADD_ONCE(arena, rewrite->targets, target);
            else if (string_set_add(arena, &seen, name))
                diagnose(LEVEL_WARNING, (Span){0}, "the architecture '%s' %s, so it is not planned for; %s", name,
                         string_equal(name, "native") ? "depends on the machine" : "is not known",
                         "name yours, or the nearest, with --target");
        }
    }
}

const Target *project_first_target(Arena *arena, const Project *project)
{
    const RewriteOptions own = options_of_unit(&project->rewrite, project->units.items[0]);
    return targets_first(targets_for(arena, &own, project->units.items[0]->is_hip));
}

static void warn_of_unused_targets(const Options *options, const Project *project)
{
    VEC_FOR (target, options->rewrite.targets) {
        bool is_used = false;
        VEC_FOR (unit, project->units)
            is_used |= unit->is_hip == (target->vendor == VENDOR_AMD);
        if (!is_used && target->vendor == VENDOR_NVIDIA)
            diagnose(LEVEL_WARNING, (Span){0}, "no source is CUDA, so %s is not planned for", target->name);
        else if (!is_used)
            diagnose(LEVEL_WARNING, (Span){0},
                     "no source is HIP, so %s is not planned for; '-- -x hip' says that it is", target->name);
    }
}

/* ---- Parsing ---- */

static bool parse_inputs(Arena *arena, const Options *options, Project *project)
{
    const size_t count = project->inputs.units.count;
    LoadedUnit *units = ARENA_ARRAY(arena, LoadedUnit, count);
    Task *tasks = ARENA_ARRAY(arena, Task, count);
    for (size_t i = 0; i < count; i++) {
        units[i].input = project->inputs.units.items[i];
        if (!unit_prepare(arena, options, &project->rewrite, !project->inputs.is_tree, &units[i]))
            return false;
        tasks[i] = unit_task(&units[i]);
    }
    workers_run(arena, tasks, count, options->jobs);
    if (!missing_headers_find(arena, options, project, units, tasks))
        return false;
    bool usable = true;
    for (size_t i = 0; i < count; i++) {
        unit_accept(&units[i], &tasks[i]);
        if (units[i].input.is_included && units[i].input.is_named)
            includers_try(arena, options, project, &units[i]);
        if (units[i].parsed.unit) {
            VEC_PUSH(arena, project->loaded, units[i]);
            continue;
        }
        const bool is_fatal = options->strict || count == 1 || (units[i].input.is_named && tasks[i].result);
        unit_explain_failure(is_fatal ? LEVEL_ERROR : LEVEL_WARNING, &units[i], &tasks[i]);
        if (!is_fatal)
            diagnose(LEVEL_NOTE, (Span){0}, "%s is skipped", units[i].input.path);
        usable &= !is_fatal;
        project->skipped++;
        VEC_PUSH(arena, project->why_skipped,
                 string_format(arena, "%s: %s", units[i].input.path, unit_failure(&tasks[i])));
    }
    if (!usable || !(project->loaded.count || diagnose_error("no unit could be parsed")) ||
        !instances_add(arena, options, project))
        return false;
    VEC_FOR (unit, project->loaded)
        VEC_PUSH(arena, project->units, unit.parsed.unit);
    return true;
}

/* ---- What may be edited ---- */

/* The answer for a file is the same in every unit: the user's, if any unit finds it so. */
static void restrict_to_own_files(Arena *arena, Project *project)
{
    StringSet own = {0};
    VEC_FOR (header, project->inputs.named_headers)
        string_set_add(arena, &project->selected, header);
    VEC_FOR (unit, project->loaded) {
        VEC_FOR (file, unit.parsed.unit->files) {
            if (!string_set_has(&own, file->real_path) &&
                !ownership_allows(&project->inputs, &unit.input, file->real_path))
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
    VEC_FOR (error, unit->parsed.errors) {
        if (parse_error_is_missing_header(&error))
            diagnose(LEVEL_REMARK, error.span, "%s; going on without it [%s]", error.message,
                     reason_code(REASON_PARSE_ERROR));
        else if (!is_in_kernel(unit->parsed.unit, error.span) && !count++)
            first = error;
    }
    if (count)
        diagnose(LEVEL_REMARK, first.span, "clang reports %zu error%s outside the kernels%s: %s [%s]", count,
                 count == 1 ? "" : "s", count == 1 ? "" : ", first", first.message, reason_code(REASON_PARSE_ERROR));
}

/* A slip in a name must not pass for a clean result. `cc` sees one unit of many, where it is no slip. */
static bool check_kernel_globs(const Options *options, const Project *project)
{
    bool usable = true;
    VEC_FOR (glob, options->rewrite.kernel_globs) {
        const RewriteOptions alone = {.kernel_globs = {&glob, 1, 1}};
        bool matches = options->command == FOR_CC;
        VEC_FOR (unit, project->units)
            VEC_FOR (kernel, unit->kernels)
                matches |= string_set_has(&project->selected, kernel->function->name_span.file->real_path) &&
                           kernel_is_selected(&alone, kernel);
        if (!matches)
            diagnose(options->strict ? LEVEL_ERROR : LEVEL_WARNING, (Span){0}, "--kernel '%s' matches no kernel", glob);
        usable &= matches || !options->strict;
    }
    return usable;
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
    const Options *first = inputs->units.items[0].settings;
    bool settings_differ = false;
    VEC_FOR (input, inputs->units)
        settings_differ |= input.settings != first;
    if (!settings_differ)
        project->rewrite = first->rewrite;
    settle_targets(arena, inputs, &project->rewrite);
    if (!parse_inputs(arena, options, project))
        return false;
    VEC_FOR (unit, project->loaded)
        if (settings_differ)
            VEC_PUSH(arena, project->rewrite.by_unit, (UnitOptions){unit.parsed.unit, &unit.input.settings->rewrite});
    warn_of_unused_targets(options, project);
    restrict_to_own_files(arena, project);
    launches_gather(arena, project->units);
    if (!options->quiet)
        VEC_FOR (unit, project->loaded)
            remark_on_errors(&unit);
    return check_kernel_globs(options, project) && settle_only_file(arena, options, project) &&
           outputs_spare_project(arena, options, project);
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
