#include "verifier/compile/precompiled.h"

#include "core/support/files.h"
#include "core/support/process.h"
#include "core/support/string_set.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { KEEP_UNUSED_SECONDS = 30 * 24 * 3600 };

/* Another installation's, which then take the place of the toolkit's own. */
static bool holds_runtime_headers(Arena *arena, const char *directory)
{
    return file_exists(path_join(arena, directory, "hip/hip_runtime.h")) ||
           file_exists(path_join(arena, directory, "cuda_runtime.h"));
}

/* The command without the flags that are the project's own, so that projects share entries. A macro stays if its name
 * is reserved, or is among `tested`, a list of words between spaces. */
static Strings shared_part(Arena *arena, Strings command, const char *tested)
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
        const bool is_tested =
            strchr("DU", flag[1]) &&
            (value[0] == '_' || strstr(tested, string_format(arena, " %.*s ", (int)strcspn(value, "=("), value)));
        if (is_tested || (flag[1] == 'I' && holds_runtime_headers(arena, value)))
            VEC_PUSH(arena, shared, string_format(arena, "%s%s", flag, is_tested ? value : path_resolve(arena, value)));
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

static bool is_in_directories(Arena *arena, Strings command, const char *flag, const char *name)
{
    for (size_t i = 0; i < command.count; i++) {
        const char *word = command.items[i];
        const bool is_separate = string_equal(word, flag) && i + 1 < command.count;
        if (string_starts_with(word, flag) &&
            file_exists(path_join(arena, is_separate ? command.items[i + 1] : word + strlen(flag), name)))
            return true;
    }
    return false;
}

/* The toolkit's and PyTorch's. A header that -I finds may be the user's, and be rewritten. */
static bool is_worth_caching(Arena *arena, const PrecompileRequest *request, const char *name)
{
    if (is_in_directories(arena, request->command, "-I", name))
        return false;
    if (string_starts_with(name, "torch/") || string_starts_with(name, "ATen/") || string_starts_with(name, "c10/"))
        return is_in_directories(arena, request->command, "-isystem", name);
    return file_exists(string_format(arena, "%s/include/%s", request->toolkit, name)) ||
           file_exists(string_format(arena, "%s/include/cccl/%s", request->toolkit, name));
}

static const char *skip_space_and_comments(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n");
        if (string_starts_with(at, "//"))
            at += strcspn(at, "\n");
        else if (string_starts_with(at, "/*") && strstr(at + 2, "*/"))
            at = strstr(at + 2, "*/") + 2;
        else
            return at;
    }
}

/* Stops at the first line that is not an #include <...>, since anything else may define a macro that they test. */
static void add_opening_headers(Arena *arena, const PrecompileRequest *request, Strings *build)
{
    static const char directive[] = "#include <";
    if (strings_contain(request->command, "-include"))
        return;
    for (const char *at = skip_space_and_comments(request->source_text); string_starts_with(at, directive);) {
        at += strlen(directive);
        const char *name = string_slice(arena, at, strcspn(at, ">\n"));
        /* clang has included the runtime already. */
        if (!string_equal(name, "cuda_runtime.h") && !string_equal(name, "cuda.h") &&
            is_worth_caching(arena, request, name)) {
            VEC_PUSH(arena, *build, "-include");
            VEC_PUSH(arena, *build, name);
        }
        at += strlen(name);
        at = skip_space_and_comments(at + (*at == '>'));
    }
}

static void add_tested_macros(Arena *arena, const char *text, StringSet *known, Text *tested)
{
    static const char word_characters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    for (const char *at = text; at && (at = strchr(at, '#'));) {
        at += 1 + strspn(at + 1, " \t");
        if (!string_starts_with(at, "if") && !string_starts_with(at, "elif"))
            continue;
        while (*at && (*at != '\n' || at[-1] == '\\')) {
            const size_t length = strspn(at, word_characters);
            const char *word = length && *at != '_' ? string_slice(arena, at, length) : NULL;
            if (word && string_set_add(arena, known, word))
                text_addf(tested, " %s ", word);
            at += length ? length : 1;
        }
    }
}

/* Replaces a list of headers by that of the macros which their conditions test. */
static bool list_tested_macros(Arena *arena, const char *headers, const char *path)
{
    const char *list = file_read(arena, headers, NULL);
    unlink(headers);
    if (!list)
        return false;
    const Strings paths = string_split(arena, list, '\n');
    StringSet known = {0};
    Text tested = {.arena = arena};
    VEC_FOR (header, paths)
        if (string_set_add(arena, &known, header))
            add_tested_macros(arena, file_read(arena, header, NULL), &known, &tested);
    return file_write(path, text_string(&tested), tested.length);
}

static bool build_entry(Arena *arena, Strings build, const char *path, const char *tested_path)
{
    /* clang writes its output under another name and then renames it, so a concurrent reader is safe. */
    const char *headers = string_format(arena, "%s.headers", path);
    const char *const words[] = {"-emit-pch", "-o", path, "-sys-header-deps", "-header-include-file", headers};
    VEC_PUSH(arena, build, "-fsyntax-only");
    VEC_PUSH(arena, build, "-fpch-instantiate-templates");
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        VEC_PUSH(arena, build, "-Xclang");
        VEC_PUSH(arena, build, words[i]);
    }
    Text ignored = {.arena = arena};
    return process_run(&(Process){.arguments = build, .output = &ignored, .errors = &ignored}) == 0 &&
           list_tested_macros(arena, headers, tested_path);
}

static bool ensure_entry(Arena *arena, const char *directory, Strings build, const char *path, const char *tested_path)
{
    if (file_exists(path) && file_exists(tested_path))
        return true;
    remove_unused_entries(arena, directory);

    /* The other program usually wants the same entry at the same time. */
    const char *lock_path = string_format(arena, "%s.lock", path);
    const int lock = open(lock_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        return false;
    flock(lock, LOCK_EX);
    const bool is_built =
        (file_exists(path) && file_exists(tested_path)) || build_entry(arena, build, path, tested_path);
    unlink(lock_path);
    close(lock);
    return is_built;
}

/* An entry shows which of the project's macros matter. With those, the headers may test yet more. */
const char *precompiled_header(Arena *arena, const PrecompileRequest *request)
{
    Text tested = {.arena = arena};
    text_add(&tested,
             " NDEBUG TORCH_API_INCLUDE_EXTENSION_H "); /* known to matter, which saves building without them */
    for (const char *previous = "";;) {
        Strings build = shared_part(arena, request->command, text_string(&tested));
        VEC_PUSH(arena, build, "-include");
        VEC_PUSH(arena, build, request->prelude);
        add_opening_headers(arena, request, &build);
        VEC_PUSH(arena, build, path_join(arena, path_directory(arena, request->prelude), "empty.h"));
        const char *path = string_format(arena, "%s/%016" PRIx64 ".pch", request->cache_directory, hash_words(build));
        if (string_equal(path, previous))
            return path;
        const char *tested_path = string_format(arena, "%s.macros", path);
        const char *more = ensure_entry(arena, request->cache_directory, build, path, tested_path)
                               ? file_read(arena, tested_path, NULL)
                               : NULL;
        if (!more)
            return NULL;
        text_add(&tested, more);
        previous = path;
    }
}
