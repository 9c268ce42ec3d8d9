#include "cli/includes.h"

#include "support/files.h"
#include "support/string_set.h"
#include "support/text.h"

#include <string.h>

typedef struct {
    Arena *arena;
    Includes found;
    StringSet spellings, visited;
    bool is_forced;
} Scan;

static void visit(Scan *scan, const char *path);

static bool visit_in(Scan *scan, const char *directory, const char *name)
{
    const char *path = string_equal(directory, ".") ? name : path_join(scan->arena, directory, name);
    if (!file_exists(path) || is_directory(path))
        return false;
    visit(scan, path);
    return true;
}

/* `beside` is NULL for a name in angle brackets. #include_next may take any of the matches. */
static void follow(Scan *scan, const char *name, const char *beside, bool takes_first)
{
    if (beside) {
        if (visit_in(scan, beside, name) && takes_first)
            return;
        VEC_FOR (directory, scan->found.quote_directories)
            if (visit_in(scan, directory, name) && takes_first)
                return;
    }
    VEC_FOR (directory, scan->found.directories)
        if (visit_in(scan, directory, name) && takes_first)
            return;
}

/* Skips blanks, continued lines and block comments. */
static const char *skip_space(const char *at)
{
    for (;;) {
        at += strspn(at, " \t");
        const char *comment_end = string_starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
        if (comment_end)
            at = comment_end + 2;
        else if (at[0] == '\\' && (at[1] == '\n' || at[1] == '\r'))
            at += 1 + strspn(at + 1, "\r\n");
        else
            return at;
    }
}

static void read_directive(Scan *scan, const char *at, const char *directory)
{
    at = skip_space(at);
    if (!string_starts_with(at, "include"))
        return;
    const bool is_next = string_starts_with(at, "include_next");
    at = skip_space(at + strlen(is_next ? "include_next" : "include"));
    if (*at != '"' && *at != '<') {
        scan->found.is_incomplete = true;
        return;
    }
    const char *name = string_slice(scan->arena, at + 1, strcspn(at + 1, *at == '"' ? "\"\r\n" : ">\r\n"));
    follow(scan, name, *at == '"' ? directory : NULL, !is_next);
}

static void visit(Scan *scan, const char *path)
{
    if (!string_set_add(scan->arena, &scan->spellings, path))
        return;
    IncludedFile file = {.path = path, .real_path = path_resolve(scan->arena, path), .is_forced = scan->is_forced};
    file.bytes = file_read(scan->arena, path, &file.length);
    if (!file.bytes)
        return;
    VEC_PUSH(scan->arena, scan->found.files, file);
    /* Quoted names start from the directory of a link, not of its target. */
    const char *directory = path_directory(scan->arena, path);
    const char *place = path_join(scan->arena, path_resolve(scan->arena, directory), path_name(path));
    if (!string_set_add(scan->arena, &scan->visited, place))
        return;
    const char *end = file.bytes + file.length;
    for (const char *at = file.bytes; (at = memchr(at, '#', (size_t)(end - at))); at++)
        read_directive(scan, at + 1, directory);
}

static Strings values_of(Arena *arena, Strings arguments, const char *flag)
{
    Strings values = {0};
    for (size_t i = 0; i + 1 < arguments.count; i++)
        if (string_equal(arguments.items[i], flag))
            VEC_PUSH(arena, values, arguments.items[++i]);
    return values;
}

/* As in the compilers, -I does not stop a directory from being a system one. */
static Strings user_directories(Arena *arena, Strings arguments, const char *toolkit)
{
    Strings system = {0}, user = {0};
    VEC_PUSH(arena, system, "/usr/include");
    VEC_PUSH(arena, system, "/usr/local/include");
    const Strings named_system = values_of(arena, arguments, "-isystem"), named = values_of(arena, arguments, "-I");
    VEC_FOR (directory, named_system)
        VEC_PUSH(arena, system, path_resolve(arena, directory));
    VEC_FOR (directory, named) {
        const char *resolved = path_resolve(arena, directory);
        if (!strings_contain(system, resolved) && !(toolkit && path_within(toolkit, resolved)))
            VEC_PUSH(arena, user, directory);
    }
    return user;
}

Includes includes_scan(Arena *arena, const char *path, Strings arguments, const char *toolkit)
{
    Scan scan = {.arena = arena, .is_forced = true};
    scan.found.quote_directories = values_of(arena, arguments, "-iquote");
    scan.found.directories = user_directories(arena, arguments, toolkit);
    const Strings forced = values_of(arena, arguments, "-include");
    VEC_FOR (name, forced)
        follow(&scan, name, ".", true);
    scan.is_forced = false;
    visit(&scan, path);
    return scan.found;
}
