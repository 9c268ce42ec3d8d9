#include "driver/project/command.h"

#include "core/support/files.h"
#include "core/support/text.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static bool is_named_like(const char *word, const char *patterns)
{
    return word[0] != '-' && !strchr(word, '=') && fnmatch(patterns, path_name(word), FNM_EXTMATCH) == 0;
}

/* Any program may be a wrapper, so the compiler is known by its name. */
size_t command_compiler_index(Strings command)
{
    static const char compilers[] = "?(*-|amd)@(nvcc|hipcc|clang|clang++|gcc|g++|c++|nvc++)?([-.]+([0-9.])|.bin)";
    if (command.count < 2 || is_named_like(command.items[0], "@(*nvcc*|*hipcc*|*clang*)") ||
        is_named_like(command.items[0], compilers))
        return 0;
    for (size_t i = 1; i < command.count && !is_named_like(command.items[i], "*.@(cu|hip|cpp|o)"); i++)
        if (is_named_like(command.items[i], compilers) && !is_directory(command.items[i]) &&
            fnmatch("@(-o|-ccbin|--compiler-bindir)", command.items[i - 1], FNM_EXTMATCH) != 0)
            return i;
    return is_named_like(command.items[0], "@(ccache|sccache|distcc|icecc|buildcache)");
}

bool command_read_flags(Arena *arena, Strings command, const char *directory, CompilerFlags *flags)
{
    const size_t compiler = command_compiler_index(command);
    const Strings before = {.items = command.items, .count = compiler};
    const Strings after = {.items = command.items + compiler + 1, .count = command.count - compiler - 1};
    return flags_translate_with(arena, before, command.items[compiler], after, directory, flags);
}

Strings command_with_environment(Arena *arena, Strings command)
{
    Strings words = {0};
    for (const char *const *name = flags_variables; *name; name++) {
        const char *value = getenv(*name);
        if (value && !words.count)
            VEC_PUSH(arena, words, "env");
        if (value)
            VEC_PUSH(arena, words, string_format(arena, "%s=%s", *name, value));
    }
    strings_append(arena, &words, command);
    return words;
}
