#include "driver/project/database.h"

#include "core/support/diagnostics.h"
#include "core/support/files.h"
#include "core/support/text.h"
#include "frontend/parse/flags.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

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

static const char *database_file(Arena *arena, const char *path)
{
    const bool is_file = is_regular_file(path) || (string_ends_with(path, ".json") && !is_directory(path));
    return is_file ? path : path_join(arena, path, "compile_commands.json");
}

const char *database_advice(Arena *arena, const char *build_dir)
{
    const char *cache = file_read(arena, path_join(arena, build_dir, "CMakeCache.txt"), NULL);
    if (cache && strstr(cache, "\nCUDA_NVCC_EXECUTABLE:") && !strstr(cache, "\nCMAKE_CUDA_COMPILER:"))
        return string_format(
            arena,
            "CMake does not list what find_package(CUDA) compiles, so configure with "
            "'-DCUDA_NVCC_EXECUTABLE:STRING=copylift;cc;-n;--record=%s/cuda.json;nvcc', build, and pass "
            "-p %s/cuda.json",
            build_dir, build_dir);
    return cache ? "CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
                 : "CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and any build does with "
                   "'copylift cc --record' before its compiler";
}

/* NULL, after an error, if the file is not JSON. */
static json_t *load(Arena *arena, const char *path)
{
    size_t length;
    const char *bytes = file_read(arena, path, &length);
    if (!bytes) {
        const char *cause = strerror(errno);
        diagnose_error("cannot read '%s': %s; %s", path, cause,
                       database_advice(arena, path_resolve(arena, path_directory(arena, path))));
        return NULL;
    }
    const size_t mark = string_starts_with(bytes, "\xef\xbb\xbf") ? 3 : 0;
    json_error_t error;
    json_t *root = json_loadb(bytes + mark, length - mark, JSON_REJECT_DUPLICATES, &error);
    if (!root)
        diagnose_error("%s:%d:%d: %s", path, error.line, error.column, error.text);
    return root;
}

bool database_read(Arena *arena, const char *path, Database *database)
{
    path = database_file(arena, path);
    json_t *root = load(arena, path);
    if (!root)
        return false;
    *database = (Database){.build_dir = path_directory(arena, path_resolve(arena, path))};
    const bool read = read_entries(arena, path, root, database);
    json_decref(root);
    database->source_dir = find_source_dir(arena, database);
    return read;
}

/* ---- Recording ---- */

static bool same_field(const json_t *a, const json_t *b, const char *key)
{
    const json_t *first = json_object_get(a, key), *second = json_object_get(b, key);
    return first == second || json_equal(first, second);
}

/* The entries stay sorted by file, so that the order of a parallel build does not show. Those of deleted files, such
 * as a configure script's probes, go. */
static void replace_entry(json_t *root, json_t *entry)
{
    const char *file = json_string_value(json_object_get(entry, "file"));
    size_t place = 0;
    for (size_t i = 0; i < json_array_size(root);) {
        const json_t *old = json_array_get(root, i);
        const char *old_file = json_string_value(json_object_get(old, "file"));
        if ((same_field(old, entry, "file") && same_field(old, entry, "directory") &&
             same_field(old, entry, "output")) ||
            (old_file[0] == '/' && !file_exists(old_file))) {
            json_array_remove(root, i);
            continue;
        }
        i++;
        place = strcmp(old_file, file) <= 0 ? i : place;
    }
    json_array_insert_new(root, place, entry);
}

static bool add_entries(Arena *arena, json_t *root, Strings sources, const char *output, Strings command)
{
    const char *here = path_resolve(arena, ".");
    VEC_FOR (source, sources) {
        json_t *words = json_array();
        VEC_FOR (word, command)
            json_array_append_new(words, json_string(word));
        const bool is_whole = json_array_size(words) == command.count;
        json_t *entry = json_pack("{ss ss so ss*}", "directory", here, "file", path_join(arena, here, source),
                                  "arguments", words, "output", output);
        if (!entry || !is_whole) {
            json_decref(entry);
            return diagnose_error("the command for %s is not UTF-8, so JSON cannot hold it", source);
        }
        replace_entry(root, entry);
    }
    return true;
}

static bool update(Arena *arena, const char *path, Strings sources, const char *output, Strings command)
{
    json_t *root = file_exists(path) ? load(arena, path) : json_array();
    const bool is_added =
        root && read_entries(arena, path, root, &(Database){0}) && add_entries(arena, root, sources, output, command);
    char *text = is_added ? json_dumps(root, JSON_INDENT(2)) : NULL;
    const bool is_written = text && (file_write(path, text, strlen(text)) ||
                                     diagnose_error("cannot write '%s': %s", path, strerror(errno)));
    free(text);
    json_decref(root);
    return is_written;
}

/* The file is replaced whole, so the jobs of a parallel build take turns by a lock on its directory. */
bool database_record(Arena *arena, const char *path, Strings sources, const char *output, Strings command)
{
    path = path_resolve(arena, database_file(arena, path));
    const char *directory = path_directory(arena, path);
    const int lock = directory_create(directory) ? open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    const bool is_recorded = lock >= 0 && flock(lock, LOCK_EX) == 0
                                 ? update(arena, path, sources, output, command)
                                 : diagnose_error("cannot write '%s': %s", path, strerror(errno));
    if (lock >= 0)
        close(lock);
    return is_recorded;
}
