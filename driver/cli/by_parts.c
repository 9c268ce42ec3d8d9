#include "driver/cli/by_parts.h"

#include "core/support/text.h"
#include "driver/cli/tuning.h"
#include "driver/project/parts.h"
#include "driver/report/remarks.h"

typedef struct {
    const Options *options;
    Project project;
    Lifted lifted;
    bool is_done;
} Part;

static void lift_part(Arena *arena, Part *part)
{
    part->is_done = lift_tuned(arena, part->options, &part->project, &part->lifted);
    if (part->is_done)
        remarks_print(arena, &part->lifted.report, part->options->quiet);
}

static void *part_task(Arena *arena, const void *input)
{
    Part *part = ARENA_NEW(arena, Part);
    *part = *(const Part *)input;
    lift_part(arena, part);
    return part;
}

/* Those of several units are left for later: each keeps the cores busy by itself. */
static bool lift_single_units(Arena *arena, const Options *options, Part *parts, size_t count)
{
    VEC(Task) tasks = {0};
    for (size_t i = 0; i < count; i++)
        if (parts[i].project.units.count == 1)
            VEC_PUSH(arena, tasks, (Task){.run = part_task, .input = &parts[i], .is_whole_job = true});
    if (tasks.count < 2)
        return true;
    workers_run(arena, tasks.items, tasks.count, options->jobs);
    VEC_FOR (task, tasks) {
        Part *part = (Part *)task.input;
        if (!task.result)
            return diagnose_error("copylift crashed on %s: %s", part->project.loaded.items[0].input.path, task.failure);
        *part = *(const Part *)task.result;
        if (!part->is_done)
            return false;
    }
    return true;
}

/* Two parts may both mark one declaration of a common header as unused. */
static void add_edits(Arena *arena, Edits edits, StringSet *known, Edits *all)
{
    Strings keys = {0};
    VEC_FOR (edit, edits) {
        const char *key =
            string_format(arena, "%u %u %s %s", edit.span.begin, edit.span.end, edit.span.file->real_path, edit.text);
        if (!string_set_has(known, key))
            VEC_PUSH(arena, *all, edit);
        VEC_PUSH(arena, keys, key);
    }
    VEC_FOR (key, keys)
        string_set_add(arena, known, key);
}

bool lift_by_parts(Arena *arena, const Options *options, const Project *project, Lifted *lifted)
{
    const Projects projects = project_split(arena, project);
    Part *parts = ARENA_ARRAY(arena, Part, projects.count);
    for (size_t i = 0; i < projects.count; i++)
        parts[i] = (Part){.options = options, .project = projects.items[i]};
    if (!lift_single_units(arena, options, parts, projects.count))
        return false;
    *lifted = (Lifted){0};
    StringSet known = {0};
    for (Part *part = parts; part < parts + projects.count; part++) {
        if (!part->is_done)
            lift_part(arena, part);
        if (!part->is_done)
            return false;
        add_edits(arena, part->lifted.edits, &known, &lifted->edits);
        VEC_FOR (kernel, part->lifted.report.kernels)
            VEC_PUSH(arena, lifted->report.kernels, kernel);
    }
    return true;
}
