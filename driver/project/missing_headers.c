#include "driver/project/missing_headers.h"

#include "core/support/files.h"

#include <string.h>

/* The name in clang's "'utils.cuh' file not found"; NULL if the task failed otherwise, or not at all. */
static const char *missing_name(Arena *arena, const Task *task)
{
    const ParseResult *result = task->result;
    if (!result || result->unit)
        return NULL;
    VEC_FOR (error, result->errors)
        if (parse_error_is_missing_header(&error))
            return string_slice(arena, error.message + 1, strcspn(error.message + 1, "'"));
    return NULL;
}

static const char *only_directory_with(Arena *arena, const char *name, Strings files)
{
    const char *suffix = string_format(arena, "/%s", name), *found = NULL;
    VEC_FOR (file, files) {
        const char *path = path_join(arena, ".", file);
        if (!string_ends_with(path, suffix))
            continue;
        if (found)
            return NULL;
        found = string_slice(arena, path, strlen(path) - strlen(suffix));
    }
    return found && string_starts_with(found, "./") ? found + strlen("./") : found;
}

/* False if there is nothing new to try. */
static bool add_directory(Arena *arena, const Project *project, const Task *task, Input *input, StringSet *noted)
{
    const char *name = input->compiler || input->is_named ? NULL : missing_name(arena, task);
    const char *directory = name ? only_directory_with(arena, name, project->inputs.other_files) : NULL;
    if (!directory || strings_contain(flags_values(arena, input->flags.arguments, "-I"), directory))
        return false;
    if (string_set_add(arena, noted, directory))
        diagnose(LEVEL_NOTE, (Span){0}, "assuming -I%s, since '%s' is only there", directory, name);
    VEC_PUSH(arena, input->flags.arguments, "-I");
    VEC_PUSH(arena, input->flags.arguments, directory);
    return true;
}

bool missing_headers_find(Arena *arena, const Options *options, const Project *project, LoadedUnit *units, Task *tasks)
{
    StringSet noted = {0};
    for (bool goes_on = !options->strict; goes_on;) {
        VEC(size_t) places = {0};
        VEC(Task) again = {0};
        for (size_t i = 0; i < project->inputs.units.count; i++) {
            Input input = units[i].input;
            if (!add_directory(arena, project, &tasks[i], &input, &noted))
                continue;
            units[i] = (LoadedUnit){.input = input};
            if (!unit_prepare(arena, options, &project->rewrite, false, &units[i]))
                return false;
            VEC_PUSH(arena, places, i);
            VEC_PUSH(arena, again, unit_task(&units[i]));
        }
        workers_run(arena, again.items, again.count, options->jobs);
        for (size_t i = 0; i < again.count; i++)
            tasks[places.items[i]] = again.items[i];
        goes_on = again.count;
    }
    return true;
}
