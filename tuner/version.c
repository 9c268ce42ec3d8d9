#include "tuner/version.h"

#include "core/support/diagnostics.h"
#include "core/support/files.h"

#include <errno.h>
#include <string.h>

static bool holds(const char *directory, const char *path)
{
    return string_equal(directory, path) || path_within(directory, path);
}

static bool has_file_in(const Version *version, const char *resolved)
{
    VEC_FOR (file, version->files)
        if (holds(resolved, file.real_path))
            return true;
    return false;
}

void version_add_directory(Arena *arena, Version *version, const char *directory)
{
    const char *resolved = path_resolve(arena, directory);
    if (has_file_in(version, resolved))
        version->root = path_common(arena, version->root, resolved);
}

void version_add_file(Arena *arena, Version *version, VersionFile file)
{
    VEC_FOR (known, version->files)
        if (string_equal(known.path, file.path))
            return;
    VEC_PUSH(arena, version->files, file);
    version_add_directory(arena, version, path_directory(arena, file.real_path));
}

Version version_changed(Arena *arena, const Version *version, const char *name, const Changes *changes)
{
    Version changed = {.name = name, .sources = version->sources, .root = version->root};
    VEC_FOR (file, version->files) {
        const Change *change = changes_find(changes, &(SourceFile){.real_path = file.real_path});
        VEC_PUSH(arena, changed.files,
                 change ? (VersionFile){file.path, file.real_path, change->bytes, change->length} : file);
    }
    return changed;
}

static const char *inside(Arena *arena, const Version *version, const char *absolute)
{
    const char *relative = path_within(version->root, absolute);
    return relative && *relative ? path_join(arena, version->name, relative) : version->name;
}

const char *version_path(Arena *arena, const Version *version, const char *path)
{
    const char *resolved = path_resolve(arena, path);
    return holds(version->root, resolved) && has_file_in(version, resolved) ? inside(arena, version, resolved) : NULL;
}

bool version_write_file(Arena *arena, const char *path, const char *bytes, size_t length)
{
    return (directory_create(path_directory(arena, path)) && file_write(path, bytes, length)) ||
           diagnose_error("cannot write '%s': %s", path, strerror(errno));
}

/* The absolute path with `.` and `..` taken out, and its links left in. */
static const char *as_spelled(Arena *arena, const char *path)
{
    const char *reached = "/";
    const Strings components = string_split(arena, path_join(arena, path_resolve(arena, "."), path), '/');
    VEC_FOR (component, components)
        if (*component && !string_equal(component, "."))
            reached =
                string_equal(component, "..") ? path_directory(arena, reached) : path_join(arena, reached, component);
    return reached;
}

/* A file that an #include reaches through a link is written under both names. */
bool version_write(Arena *arena, const Version *version, const char *directory)
{
    VEC_FOR (file, version->files) {
        const char *places[] = {file.real_path, as_spelled(arena, file.path)};
        for (size_t i = 0; i < COUNT_OF(places); i++)
            if (path_within(version->root, places[i]) && (!i || !string_equal(places[0], places[1])) &&
                !version_write_file(arena, path_join(arena, directory, inside(arena, version, places[i])), file.bytes,
                                    file.length))
                return false;
    }
    return true;
}
