#include "verifier/compile/precompiled.h"

#include "support/files.h"
#include "support/process.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { KEEP_UNUSED_SECONDS = 30 * 24 * 3600 };

/* A project's own macros cannot matter to the system's headers, which test only these. */
static bool is_system_macro(const char *name)
{
    static const char *const prefixes[] = {"_", "CU", "CCCL", "LIBCUDACXX", "NDEBUG"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (string_starts_with(name, prefixes[i]))
            return true;
    return false;
}

/* The command without the flags that are the project's own, so that projects share entries. */
static Strings shared_part(Arena *arena, Strings command)
{
    static const char *const own_flags[] = {"-I", "-iquote", "-include", "-D", "-U"};
    Strings shared = {0};
    for (size_t i = 0; i < command.count; i++) {
        const char *word = command.items[i], *flag = NULL;
        for (size_t known = 0; known < COUNT_OF(own_flags); known++)
            flag = string_starts_with(word, own_flags[known]) ? own_flags[known] : flag;
        if (!flag) {
            VEC_PUSH(arena, shared, word);
            continue;
        }
        const char *value = word[strlen(flag)] || i + 1 == command.count ? word + strlen(flag) : command.items[++i];
        if (strchr("DU", flag[1]) && is_system_macro(value))
            VEC_PUSH(arena, shared, string_format(arena, "%s%s", flag, value));
    }
    return shared;
}

/* clang itself notices a header or a compiler that has changed, and the entry is then dropped. */
static uint64_t hash_words(Strings words)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325); /* FNV-1a */
    VEC_FOR (word, words)
        for (size_t i = 0; i <= strlen(word); i++)
            hash = (hash ^ (unsigned char)word[i]) * UINT64_C(0x100000001B3);
    return hash;
}

static void remove_unused_entries(Arena *arena, const char *directory)
{
    Strings names = {0};
    directory_list(arena, directory, &names);
    VEC_FOR (name, names) {
        struct stat status;
        const char *path = path_join(arena, directory, name);
        if (stat(path, &status) == 0 && time(NULL) - status.st_atime > KEEP_UNUSED_SECONDS)
            unlink(path);
    }
}

const char *precompiled_header(Arena *arena, const char *directory, Strings command, const char *prelude)
{
    Strings build = shared_part(arena, command);
    VEC_PUSH(arena, build, prelude);
    const char *path = string_format(arena, "%s/%016" PRIx64 ".pch", directory, hash_words(build));
    if (file_exists(path))
        return path;
    remove_unused_entries(arena, directory);

    /* clang writes its output under another name and then renames it, so a concurrent reader is safe. */
    const char *const words[] = {"-fsyntax-only", "-Xclang", "-emit-pch", "-Xclang", "-o", "-Xclang", path};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        VEC_PUSH(arena, build, words[i]);
    Text ignored = {.arena = arena};
    return process_run(&(Process){.arguments = build, .output = &ignored, .errors = &ignored}) == 0 ? path : NULL;
}
