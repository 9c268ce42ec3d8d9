#include "driver/project/includes.h"

#include "core/support/files.h"
#include "core/support/logical_lines.h"
#include "core/support/string_set.h"
#include "core/support/text.h"
#include "driver/project/pytorch.h"
#include "frontend/parse/flags.h"

#include <string.h>

typedef struct {
    Arena *arena;
    Includes found;
    StringSet spellings, visited;
} Scan;

static void visit(Scan *scan, const char *path);

static void look_in(Arena *arena, const char *directory, const char *name, Strings *matches)
{
    const char *path = string_equal(directory, ".") ? name : path_join(arena, directory, name);
    if (file_exists(path) && !is_directory(path))
        VEC_PUSH(arena, *matches, path);
}

Strings includes_find(Arena *arena, const Includes *includes, const char *name, const char *beside)
{
    Strings matches = {0};
    if (beside) {
        look_in(arena, beside, name, &matches);
        VEC_FOR (directory, includes->quote_directories)
            look_in(arena, directory, name, &matches);
    }
    VEC_FOR (directory, includes->directories)
        look_in(arena, directory, name, &matches);
    return matches;
}

/* #include_next may take any of the matches. */
static void follow(Scan *scan, const char *name, const char *beside, bool takes_first)
{
    const Strings matches = includes_find(scan->arena, &scan->found, name, beside);
    if (!matches.count)
        VEC_PUSH(scan->arena, scan->found.not_found, name);
    for (size_t i = 0; i < matches.count && (i == 0 || !takes_first); i++)
        visit(scan, matches.items[i]);
}

const char *includes_name_at(Arena *arena, const char *at)
{
    return *at == '"' || *at == '<' ? string_slice(arena, at + 1, strcspn(at + 1, *at == '"' ? "\"\r\n" : ">\r\n"))
                                    : NULL;
}

/* Returns false for an #include that it cannot follow. */
static bool read_directive(Scan *scan, const char *at, const char *directory)
{
    at = logical_line_skip_space(at);
    if (!string_starts_with(at, "include"))
        return true;
    const bool is_next = string_starts_with(at, "include_next");
    at = logical_line_skip_space(at + strlen(is_next ? "include_next" : "include"));
    const char *name = includes_name_at(scan->arena, at);
    if (name)
        follow(scan, name, *at == '"' ? directory : NULL, !is_next);
    return name;
}

static void visit(Scan *scan, const char *path)
{
    if (is_stream(path))
        scan->found.stream = path;
    if (!is_regular_file(path) || !string_set_add(scan->arena, &scan->spellings, path))
        return;
    IncludedFile file = {.path = path, .real_path = path_resolve(scan->arena, path)};
    file.bytes = file_read(scan->arena, path, &file.length);
    if (!file.bytes)
        return;
    const size_t index = scan->found.files.count;
    VEC_PUSH(scan->arena, scan->found.files, file);
    /* Quoted names start from the directory of a link, not of its target. */
    const char *directory = path_directory(scan->arena, path);
    const char *place = path_join(scan->arena, path_resolve(scan->arena, directory), path_name(path));
    if (!string_set_add(scan->arena, &scan->visited, place))
        return;
    const char *end = file.bytes + file.length;
    for (const char *at = file.bytes; (at = logical_line_next_directive(at, end)); at = logical_line_end(at, end))
        if (!read_directive(scan, at + 1, directory))
            scan->found.files.items[index].has_computed_include = true;
}

/* As in the compilers, -I does not stop a directory from being a system one. */
static Strings user_directories(Arena *arena, Strings arguments, const char *toolkit)
{
    pytorch_take_directories(arena, &arguments);
    Strings system = {0}, user = {0};
    VEC_PUSH(arena, system, "/usr/include");
    VEC_PUSH(arena, system, "/usr/local/include");
    const Strings named_system = flags_values(arena, arguments, "-isystem"),
                  named = flags_values(arena, arguments, "-I");
    VEC_FOR (directory, named_system)
        VEC_PUSH(arena, system, path_resolve(arena, directory));
    VEC_FOR (directory, named) {
        const char *resolved = path_resolve(arena, directory);
        if (!strings_contain(system, resolved) && !(toolkit && path_within(toolkit, resolved)))
            VEC_PUSH(arena, user, directory);
    }
    return user;
}

Includes includes_search_path(Arena *arena, Strings arguments, const char *toolkit)
{
    return (Includes){.directories = user_directories(arena, arguments, toolkit),
                      .quote_directories = flags_values(arena, arguments, "-iquote")};
}

Includes includes_scan(Arena *arena, const char *path, Strings arguments, const char *toolkit)
{
    Scan scan = {.arena = arena, .found = includes_search_path(arena, arguments, toolkit)};
    Strings forced = flags_values(arena, arguments, "-include");
    strings_append(arena, &forced, flags_values(arena, arguments, "-imacros"));
    VEC_FOR (name, forced)
        follow(&scan, name, ".", true);
    visit(&scan, path);
    return scan.found;
}
