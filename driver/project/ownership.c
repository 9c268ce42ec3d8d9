#include "driver/project/ownership.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "driver/options/settings.h"

#include <strings.h>

static bool is_vendor_name(const char *name)
{
    static const char *const names[] = {
        "third_party",  "third-party",   "thirdparty",    "3rdparty",        "3rd_party", "3rd-party", "external",
        "externals",    "extern",        "vendor",        "vendored",        "deps",      "_deps",     "subprojects",
        "node_modules", "site-packages", "dist-packages", "vcpkg_installed", ".conan",    ".conan2",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    return false;
}

static bool is_foreign_directory(Arena *arena, const char *directory, const char *build_dir)
{
    return is_vendor_name(path_name(directory)) || string_equal(directory, "/usr") || string_equal(directory, "/opt") ||
           (build_dir && string_equal(directory, build_dir)) ||
           file_exists(path_join(arena, directory, "CMakeCache.txt")) ||
           file_exists(path_join(arena, directory, "conda-meta"));
}

/* Only the directories that the file does not share with the anchor count: a project may itself lie in vendor/. */
static bool is_third_party(Arena *arena, const char *real_path, const char *anchor, const char *build_dir)
{
    const char *directory = path_directory(arena, real_path);
    const char *theirs = path_repository(arena, directory), *ours = path_repository(arena, anchor);
    /* A directory that is in no repository may well hold several of the user's. */
    const bool is_in_workspace = !ours && path_within(anchor, real_path);
    if (!is_in_workspace && !string_equal(theirs ? theirs : "", ours ? ours : ""))
        return true;
    const char *common = path_common(arena, anchor, directory);
    for (; path_within(common, directory) && !string_equal(directory, "/");
         directory = path_directory(arena, directory))
        if (is_foreign_directory(arena, directory, build_dir))
            return true;
    return false;
}

bool ownership_allows(const Inputs *inputs, const Input *input, const char *real_path)
{
    if (strings_contain(inputs->named_headers, real_path))
        return true;
    Arena arena = {0};
    const regex_t *filter = input->settings->header_filter;
    const bool is_main = string_equal(real_path, path_resolve(&arena, input->path));
    const bool passes = is_main || ((!filter || regexec(filter, real_path, 0, NULL, 0) == 0) &&
                                    !settings_exclude(input->settings, real_path));
    const bool allowed = passes && !path_within(toolchain_runtime_include_dir(&arena), real_path) &&
                         !is_third_party(&arena, real_path, input->anchor, inputs->build_dir);
    arena_release(&arena);
    return allowed;
}
