#include "driver/project/header_cache.h"

#include "core/support/files.h"
#include "core/support/process.h"
#include "core/support/string_set.h"
#include "driver/project/cache.h"
#include "driver/project/common_headers.h"
#include "frontend/parse/flags.h"
#include "frontend/parse/precompile.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define CACHE_LIMIT_BYTES ((off_t)1 << 30)
/* Stands for the checksum of headers that do not precompile, so that they are not tried on every run. */
#define NOT_PRECOMPILED "none"

typedef struct {
    const char *directory, *stem;
    Strings arguments;
    const char *text; /* the #include lines */

    bool is_usable;
    Strings inputs;
    Precompiled precompiled;
} Entry;

static const char *hexadecimal(Arena *arena, uint64_t hash)
{
    return string_format(arena, "%016" PRIx64, hash);
}

static const char *entry_file(Arena *arena, const Entry *entry, const char *extension)
{
    return string_format(arena, "%s.%s", entry->stem, extension);
}

/* ---- The key ---- */

static bool is_search_flag(const char *word)
{
    return string_equal(word, "-I") || string_equal(word, "-isystem") || string_equal(word, "-iquote") ||
           string_equal(word, "-idirafter") || string_equal(word, "-include");
}

/* The project's own paths and macros stay out, so that its units share an entry. */
static Strings shared_arguments(Arena *arena, Strings toolchain_arguments, Strings user_arguments)
{
    Strings arguments = {0};
    strings_append(arena, &arguments, toolchain_arguments);
    for (size_t i = 0; i < user_arguments.count; i++) {
        const char *word = user_arguments.items[i];
        if (is_search_flag(word))
            i++;
        else if (!(string_starts_with(word, "-D") || string_starts_with(word, "-U")) ||
                 macro_configures_headers(word + 2))
            VEC_PUSH(arena, arguments, word);
    }
    return arguments;
}

static uint64_t entry_key(Arena *arena, const Entry *entry)
{
    static const char *const variables[] = {"CPATH", "CPLUS_INCLUDE_PATH"};
    uint64_t key = hash_string(hash_string(0, program_self(arena)), entry->text);
    VEC_FOR (argument, entry->arguments)
        key = hash_string(key, argument);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        key = hash_string(key, value ? value : "");
    }
    return key;
}

/* ---- Checking an entry ---- */

static const char *file_stamp(Arena *arena, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return "absent";
    return string_format(arena, "%jd %jd.%ld %jd.%ld", (intmax_t)status.st_size, (intmax_t)status.st_mtim.tv_sec,
                         status.st_mtim.tv_nsec, (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

static const char *file_checksum(Arena *arena, const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NOT_PRECOMPILED;
    const size_t length = (size_t)lseek(descriptor, 0, SEEK_END);
    char *bytes = mmap(NULL, length, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, 0);
    close(descriptor);
    if (bytes == MAP_FAILED)
        return "unreadable";
    const uint64_t hash = hash_bytes(0, bytes, length);
    munmap(bytes, length);
    return hexadecimal(arena, hash);
}

/* The index is a run of terminated fields. */
static const char *next_field(const char **at)
{
    const char *field = *at;
    *at += strlen(field) + 1;
    return field;
}

static bool read_entry(Arena *arena, Entry *entry)
{
    size_t length;
    const char *index = entry_file(arena, entry, "index"), *at = file_read(arena, index, &length);
    if (!at || strlen(at) == length)
        return false;
    const char *end = at + length, *own_checksum = next_field(&at);
    if (!string_equal(own_checksum, hexadecimal(arena, hash_bytes(0, at, (size_t)(end - at)))))
        return false;
    if (!string_equal(next_field(&at), file_stamp(arena, program_self(arena))))
        return false;
    const char *checksum = next_field(&at);
    entry->inputs.count = 0;
    for (const char *path; *(path = next_field(&at));) {
        if (!string_equal(next_field(&at), file_stamp(arena, path)))
            return false;
        VEC_PUSH(arena, entry->inputs, path);
    }
    entry->precompiled = (Precompiled){entry_file(arena, entry, "pch"), at, (size_t)(end - at)};
    entry->is_usable = !string_equal(checksum, NOT_PRECOMPILED);
    utimensat(AT_FDCWD, index, NULL, 0); /* its last use */
    return string_equal(checksum, file_checksum(arena, entry->precompiled.path));
}

/* Whether the user's directory has a file of its own for a name by which the entry may have read another. */
static bool shadows(Arena *arena, const char *directory, Strings inputs)
{
    Strings listing = {0};
    StringSet names = {0};
    directory_list(arena, directory, &listing);
    VEC_FOR (name, listing)
        string_set_add(arena, &names, name);
    VEC_FOR (input, inputs) {
        for (const char *slash = input; (slash = strchr(slash, '/')); slash++) {
            /* A name starts below a search directory, such as include/, include/c++/12/ or include/cccl/. */
            const char *name = slash + 1, *parent = path_name(string_slice(arena, input, (size_t)(slash - input)));
            const bool may_start = string_equal(parent, "include") || string_equal(parent, "cccl") ||
                                   strstr(parent, "-linux-") || strspn(parent, "0123456789") ||
                                   strstr(parent, "_headers");
            if (!may_start || !string_set_has(&names, string_slice(arena, name, strcspn(name, "/"))))
                continue;
            const char *path = path_join(arena, directory, name);
            if (file_exists(path) && !string_equal(path_resolve(arena, path), path_resolve(arena, input)))
                return true;
        }
    }
    return false;
}

static bool is_shadowed(Arena *arena, const Entry *entry, Strings user_arguments, const char *toolkit)
{
    Strings directories = flags_values(arena, user_arguments, "-I");
    strings_append(arena, &directories, flags_values(arena, user_arguments, "-isystem"));
    VEC_FOR (directory, directories)
        if (!(toolkit && path_within(toolkit, path_resolve(arena, directory))) &&
            shadows(arena, directory, entry->inputs))
            return true;
    return false;
}

/* ---- Building an entry ---- */

typedef struct {
    const char *stem;
    off_t bytes;
    time_t used;
} Usage;

static int compare_usage(const void *left, const void *right)
{
    const Usage *a = left, *b = right;
    return (a->used < b->used) - (a->used > b->used);
}

static void evict_oldest(Arena *arena, const char *directory)
{
    static const char *const extensions[] = {"index", "pch", "new", "lock"};
    Strings names = {0};
    VEC(Usage) entries = {0};
    directory_list(arena, directory, &names);
    VEC_FOR (name, names) {
        if (strspn(name, "0123456789abcdef") != 16 || !string_equal(name + 16, ".lock"))
            continue;
        Usage usage = {.stem = path_join(arena, directory, string_slice(arena, name, strcspn(name, ".")))};
        struct stat status;
        for (size_t i = 0; i < COUNT_OF(extensions); i++) {
            if (stat(string_format(arena, "%s.%s", usage.stem, extensions[i]), &status) != 0)
                continue;
            usage.bytes += status.st_size;
            usage.used = status.st_mtime > usage.used ? status.st_mtime : usage.used;
        }
        VEC_PUSH(arena, entries, usage);
    }
    if (entries.count)
        qsort(entries.items, entries.count, sizeof(Usage), compare_usage);
    off_t total = 0;
    VEC_FOR (usage, entries) {
        total += usage.bytes;
        for (size_t i = 0; i < COUNT_OF(extensions) && total > CACHE_LIMIT_BYTES; i++)
            unlink(string_format(arena, "%s.%s", usage.stem, extensions[i]));
    }
}

static void add_field(Text *text, const char *field)
{
    text_add_bytes(text, field, strlen(field) + 1);
}

static void build_entry(const Entry *entry)
{
    Arena scratch = {0}, *arena = &scratch;
    const char *pch = entry_file(arena, entry, "pch"), *temporary = entry_file(arena, entry, "new");
    ParseRequest request = {.path = entry_file(arena, entry, "cu"), .arguments = entry->arguments};
    VEC_PUSH(arena, request.overlays, (Overlay){request.path, entry->text, strlen(entry->text)});
    Strings inputs = {0};
    Text macros = {.arena = arena}, body = {.arena = arena}, index = {.arena = arena};
    const PrecompileOutcome outcome = frontend_precompile(arena, &request, temporary, &inputs, &macros);
    if (outcome != PRECOMPILE_DONE || rename(temporary, pch) != 0)
        unlink(pch);
    add_field(&body, file_stamp(arena, program_self(arena)));
    add_field(&body, file_checksum(arena, pch));
    VEC_FOR (path, inputs) {
        add_field(&body, path);
        add_field(&body, file_stamp(arena, path));
    }
    add_field(&body, "");
    text_add_bytes(&body, text_string(&macros), macros.length);
    add_field(&index, hexadecimal(arena, hash_bytes(0, body.bytes, body.length)));
    text_add_bytes(&index, body.bytes, body.length);
    if (outcome != PRECOMPILE_NOT_WRITTEN)
        file_write(entry_file(arena, entry, "index"), index.bytes, index.length);
    evict_oldest(arena, entry->directory);
    arena_release(arena);
}

/* LLVM ends the process when it cannot write, as on a full disk. That must cost only the entry. */
static void build_entry_apart(Arena *arena, const Entry *entry)
{
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
        if (nowhere >= 0)
            dup2(nowhere, STDERR_FILENO);
        build_entry(entry);
        _exit(0);
    }
    if (child > 0)
        process_wait(child);
    unlink(entry_file(arena, entry, "new"));
}

/* Of the jobs that want one entry, the first builds it and the rest wait. */
static bool read_or_build(Arena *arena, Entry *entry)
{
    if (read_entry(arena, entry))
        return true;
    const int lock = open(entry_file(arena, entry, "lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0)
        return false;
    bool is_read = flock(lock, LOCK_EX) == 0 && read_entry(arena, entry);
    if (!is_read) {
        build_entry_apart(arena, entry);
        is_read = read_entry(arena, entry);
    }
    close(lock);
    return is_read;
}

const Precompiled *header_cache_get(Arena *arena, const HeaderRequest *request)
{
    Entry *entry = ARENA_NEW(arena, Entry);
    entry->directory = cache_directory(arena, "headers");
    if (!entry->directory || strings_contain(request->user_arguments, "-imacros"))
        return NULL;
    Text text = {.arena = arena};
    VEC_FOR (header, request->headers)
        text_addf(&text, "#include <%s>\n", header);
    entry->text = text_string(&text);
    entry->arguments = shared_arguments(arena, request->toolchain_arguments, request->user_arguments);
    entry->stem = path_join(arena, entry->directory, hexadecimal(arena, entry_key(arena, entry)));
    const bool is_usable = read_or_build(arena, entry) && entry->is_usable &&
                           !is_shadowed(arena, entry, request->user_arguments, request->toolkit);
    return is_usable ? &entry->precompiled : NULL;
}
