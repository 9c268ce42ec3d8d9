#include "driver/project/database.h"

#include "core/support/diagnostics.h"
#include "core/support/files.h"
#include "core/support/text.h"
#include "frontend/parse/flags.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>

static bool read_command(Arena *arena, const json_t *object, Strings *command)
{
    const json_t *words = json_object_get(object, "arguments");
    const char *line = json_string_value(json_object_get(object, "command"));
    if (!words && line)
        *command = flags_split(arena, line);
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        if (!word)
            return false;
        VEC_PUSH(arena, *command, string_copy(arena, word));
    }
    return command->count > 0;
}

static bool read_entries(Arena *arena, const char *path, const json_t *root, Database *database)
{
    if (!json_is_array(root))
        return diagnose_error("%s: expected an array of compile commands", path);
    for (size_t i = 0; i < json_array_size(root); i++) {
        const json_t *object = json_array_get(root, i);
        const char *directory = json_string_value(json_object_get(object, "directory"));
        const char *file = json_string_value(json_object_get(object, "file"));
        DatabaseEntry entry = {0};
        if (!directory || !file || !read_command(arena, object, &entry.command))
            return diagnose_error("%s: entry %zu needs \"directory\", \"file\", and \"command\" or \"arguments\"", path,
                                  i + 1);
        entry.directory = string_copy(arena, path_join(arena, database->build_dir, directory));
        entry.path = string_copy(arena, path_join(arena, entry.directory, file));
        VEC_PUSH(arena, database->entries, entry);
    }
    return true;
}

static const char *find_source_dir(Arena *arena, const Database *database)
{
    static const char key[] = "\nCMAKE_HOME_DIRECTORY:INTERNAL=";
    const char *cache = file_read(arena, path_join(arena, database->build_dir, "CMakeCache.txt"), NULL);
    const char *line = cache ? strstr(cache, key) : NULL;
    if (line)
        return path_resolve(arena, string_slice(arena, line + strlen(key), strcspn(line + strlen(key), "\r\n")));
    const char *common = NULL;
    VEC_FOR (entry, database->entries)
        common = path_common(arena, common, path_directory(arena, path_resolve(arena, entry.path)));
    return common ? common : database->build_dir;
}

bool database_read(Arena *arena, const char *path, Database *database)
{
    if (!string_ends_with(path, ".json") || is_directory(path))
        path = path_join(arena, path, "compile_commands.json");
    size_t length;
    const char *bytes = file_read(arena, path, &length);
    if (!bytes)
        return diagnose_error("cannot read '%s': %s; CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON", path,
                              strerror(errno));
    const size_t mark = string_starts_with(bytes, "\xef\xbb\xbf") ? 3 : 0;
    json_error_t error;
    json_t *root = json_loadb(bytes + mark, length - mark, 0, &error);
    if (!root)
        return diagnose_error("%s:%d:%d: %s", path, error.line, error.column, error.text);
    *database = (Database){.build_dir = path_directory(arena, path_resolve(arena, path))};
    const bool read = read_entries(arena, path, root, database);
    json_decref(root);
    database->source_dir = find_source_dir(arena, database);
    return read;
}
