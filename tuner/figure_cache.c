#include "tuner/figure_cache.h"

#include "core/support/files.h"
#include "core/support/process.h"
#include "core/support/string_set.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* By size and time, through all that a directory holds. */
static uint64_t hash_stamp(Arena *arena, uint64_t hash, const char *path)
{
    struct stat status;
    Strings names = {0};
    if (!path || stat(path, &status) != 0)
        return hash;
    if (S_ISDIR(status.st_mode) && directory_list(arena, path, &names))
        VEC_FOR (name, names)
            hash = hash_stamp(arena, hash, path_join(arena, path, name));
    const int64_t stamp[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    return hash_bytes(hash_string(hash, path), (const char *)stamp, sizeof stamp);
}

uint64_t figure_cache_key(Arena *arena, const Compiler *compiler, const CompilerFlags *flags, uint64_t hash)
{
    const char *tools[] = {compiler->program, compiler->disassembler, program_self(arena),
                           path_join(arena, toolchain_runtime_include_dir(arena), "copylift")};
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        hash = hash_stamp(arena, hash, tools[i]);
    /* With no version's tree to point into, the flags name the original files. */
    Strings words = string_split(arena, "NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS HIPCC_COMPILE_FLAGS_APPEND", ' ');
    for (size_t i = 0; i < words.count; i++)
        words.items[i] = getenv(words.items[i]) ? getenv(words.items[i]) : "";
    strings_append(arena, &words, compiler->own_arguments);
    compiler_add_flags(arena, compiler->is_hip, flags, &(Version){.root = "/"}, &words);
    strings_append(arena, &words, flags->architectures);
    VEC_FOR (word, words)
        hash = hash_bytes(hash, word, strlen(word) + 1);
    return hash;
}

const char *figure_cache_file(Arena *arena, const char *directory, const CompileJob *job, uint64_t sources)
{
    return string_format(arena, "%s/%016" PRIx64 ".%s%s.json", directory,
                         figure_cache_key(arena, job->compiler, job->flags, sources), job->target->name,
                         job->reads_loops ? ".loops" : "");
}

#define ENTRY_FORMAT "[s iii I b iii b]"

bool figure_cache_read(Arena *arena, const char *path, Entries *entries)
{
    json_t *list = json_load_file(path, 0, NULL);
    Entries read = {0};
    bool is_whole = json_is_array(list);
    for (size_t i = 0; is_whole && i < json_array_size(list); i++) {
        json_t *row = json_array_get(list, i);
        const char *symbol = json_string_value(json_array_get(row, 0));
        Entry entry = entry_named(arena, string_copy(arena, symbol ? symbol : ""));
        json_int_t shared = 0;
        int calls_library = 0, waits = 0;
        is_whole = !json_unpack(row, ENTRY_FORMAT, &symbol, &entry.registers, &entry.scalar_registers,
                                &entry.spill_bytes, &shared, &calls_library, &entry.loop.instructions,
                                &entry.loop.barriers, &entry.unrolled, &waits);
        entry.shared_bytes = (long)shared;
        entry.calls_library = calls_library;
        entry.loop.waits_on_global = waits;
        VEC_PUSH(arena, read, entry);
    }
    json_decref(list);
    if (is_whole)
        *entries = read;
    return is_whole;
}

void figure_cache_write(const char *path, Entries entries)
{
    json_t *list = json_array();
    VEC_FOR (entry, entries)
        json_array_append_new(list, json_pack(ENTRY_FORMAT, entry.symbol, entry.registers, entry.scalar_registers,
                                              entry.spill_bytes, (json_int_t)entry.shared_bytes, entry.calls_library,
                                              entry.loop.instructions, entry.loop.barriers, entry.unrolled,
                                              entry.loop.waits_on_global));
    char *text = json_array_size(list) == entries.count ? json_dumps(list, JSON_COMPACT) : NULL;
    if (text)
        file_write(path, text, strlen(text));
    free(text);
    json_decref(list);
}
