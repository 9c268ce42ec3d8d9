#include "driver/project/includers.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "driver/project/includes.h"

#include <string.h>
#include <sys/stat.h>

enum { MOST_SOURCES = 256, MOST_BYTES = 4 << 20, MOST_TRIES = 3 };

static bool is_source_name(const char *path)
{
    static const char *const extensions[] = {".cu", ".hip", ".cpp", ".cc", ".cxx"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (string_ends_with(path, extensions[i]))
            return true;
    return false;
}

static bool is_code_name(const char *path)
{
    return is_source_name(path) || string_ends_with(path, ".h") || string_ends_with(path, ".cuh") ||
           string_ends_with(path, ".hpp");
}

static Strings files_in(Arena *arena, const char *directory, bool (*is_wanted)(const char *name))
{
    Strings names = {0}, paths = {0};
    directory_list(arena, directory, &names);
    VEC_FOR (name, names) {
        const char *path = string_equal(directory, ".") && name[0] != '-' ? name : path_join(arena, directory, name);
        struct stat status;
        if (paths.count < MOST_SOURCES && is_wanted(name) && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            status.st_size < MOST_BYTES)
            VEC_PUSH(arena, paths, path);
    }
    return paths;
}

static bool includes(const char *source, Strings arguments, const char *real_path)
{
    Arena scratch = {0};
    const Includes found = includes_scan(&scratch, source, arguments, NULL);
    bool is_found = false;
    for (size_t i = 0; i < found.files.count; i++)
        is_found |= string_equal(found.files.items[i].real_path, real_path);
    is_found = is_found && !string_equal(path_resolve(&scratch, source), real_path);
    arena_release(&scratch);
    return is_found;
}

static bool quotes_name(const char *source, const char *name)
{
    Arena scratch = {0};
    const char *bytes = file_read(&scratch, source, NULL);
    const bool found = bytes && strstr(bytes, string_format(&scratch, "%s\"", name));
    arena_release(&scratch);
    return found;
}

bool includers_may_exist(Arena *arena, const char *path)
{
    if (!is_source_name(path))
        return true;
    const Strings beside = files_in(arena, path_directory(arena, path), is_code_name);
    VEC_FOR (source, beside)
        if (quotes_name(source, path_name(path)) && includes(source, (Strings){0}, path_resolve(arena, path)))
            return true;
    return false;
}

/* In the file's directory, the one above, and a src beside it. */
static Strings find_includers(Arena *arena, const Input *input)
{
    const char *own = path_directory(arena, input->path), *real_path = path_resolve(arena, input->path);
    const char *above = path_from(path_resolve(arena, "."), path_directory(arena, path_resolve(arena, own)));
    Strings sources = files_in(arena, own, is_source_name), found = {0};
    strings_append(arena, &sources, files_in(arena, above, is_source_name));
    if (!string_equal(path_name(path_resolve(arena, own)), "src"))
        strings_append(arena, &sources, files_in(arena, path_join(arena, above, "src"), is_source_name));
    VEC_FOR (source, sources)
        if (found.count < MOST_TRIES && includes(source, input->flags.arguments, real_path))
            VEC_PUSH(arena, found, source);
    return found;
}

typedef struct {
    size_t readable, unreadable;
} Tally;

static Tally tally_kernels(const Unit *unit, const char *real_path)
{
    Tally tally = {0};
    for (size_t i = 0; unit && i < unit->kernels.count; i++) {
        const Kernel *kernel = unit->kernels.items[i];
        if (!string_equal(kernel->function->name_span.file->real_path, real_path))
            continue;
        const bool lacks_context = kernel->problem == KERNEL_HAS_ERRORS || kernel->problem == KERNEL_NOT_INSTANTIATED;
        tally.unreadable += lacks_context;
        tally.readable += !lacks_context;
    }
    return tally;
}

void includers_try(Arena *arena, const Options *options, Project *project, LoadedUnit *unit)
{
    const char *named = unit->input.path, *real_path = path_resolve(arena, named);
    Tally best = tally_kernels(unit->parsed.unit, real_path);
    if (unit->parsed.unit && !best.unreadable && (best.readable || !unit->parsed.errors.count))
        return;
    Input context = unit->input;
    context.is_named = context.is_included = false;
    context.is_context = true;
    context.flags.arguments = (Strings){0};
    strings_append(arena, &context.flags.arguments, unit->input.flags.arguments);
    VEC_PUSH(arena, context.flags.arguments, "-I");
    VEC_PUSH(arena, context.flags.arguments, path_directory(arena, named));
    const Strings includers = find_includers(arena, &context);
    for (size_t i = 0; i < includers.count && (i == 0 || best.unreadable || !best.readable); i++) {
        LoadedUnit *other = ARENA_NEW(arena, LoadedUnit);
        other->input = context;
        other->input.path = includers.items[i];
        if (!unit_prepare(arena, options, &project->rewrite, !project->inputs.is_tree, other))
            return;
        Task task = unit_task(other);
        workers_run(arena, &task, 1, 1);
        unit_accept(other, &task);
        const Tally tally = tally_kernels(other->parsed.unit, real_path);
        if (tally.readable > best.readable) {
            best = tally;
            *unit = *other;
        }
    }
    if (!unit->input.is_context)
        return;
    VEC_PUSH(arena, project->inputs.named_headers, real_path);
    if (!options->quiet)
        diagnose(LEVEL_NOTE, (Span){0}, "%s is read through %s, which includes it", named, unit->input.path);
}
