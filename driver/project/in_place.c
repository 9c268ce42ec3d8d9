#include "driver/project/in_place.h"

#include "core/support/diagnostics.h"
#include "core/support/files.h"
#include "core/support/process.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef VEC(StagedFile) StagedFiles;

static bool stage(Arena *arena, const SourceFile *file, const char *bytes, size_t length, StagedFiles *staged)
{
    StagedFile copy;
    if (!file_stage(arena, file->real_path, bytes, length, &copy))
        return diagnose_error("cannot write '%s': %s; no file was changed", file->path, strerror(errno));
    VEC_PUSH(arena, *staged, copy);
    return true;
}

/* The old contents are staged too, so that undoing needs no space. */
static bool stage_all(Arena *arena, const Changes *changes, StagedFiles *new_files, StagedFiles *old_files)
{
    VEC_FOR (change, *changes)
        if (!stage(arena, change.file, change.bytes, change.length, new_files) ||
            !stage(arena, change.file, change.file->bytes, change.file->length, old_files))
            return false;
    return true;
}

static bool are_unchanged(Arena *arena, const Changes *changes)
{
    VEC_FOR (change, *changes) {
        size_t length;
        const char *bytes = file_read(arena, change.file->real_path, &length);
        if (!bytes || length != change.file->length || memcmp(bytes, change.file->bytes, length) != 0)
            return diagnose_error("'%s' changed after it was read; no file was changed", change.file->path);
    }
    return true;
}

static bool commit_all(StagedFiles new_files, StagedFiles old_files)
{
    for (size_t i = 0; i < new_files.count; i++) {
        if (file_commit(&new_files.items[i]))
            continue;
        diagnose_error("cannot replace '%s': %s; the other files are put back", new_files.items[i].path,
                       strerror(errno));
        for (size_t done = 0; done < i && done < old_files.count; done++)
            if (!file_commit(&old_files.items[done]))
                diagnose_error("cannot put '%s' back: %s", old_files.items[done].path, strerror(errno));
        return false;
    }
    return true;
}

static bool replace_all(Arena *arena, const Changes *changes)
{
    StagedFiles new_files = {0}, old_files = {0};
    const bool replaced = stage_all(arena, changes, &new_files, &old_files) && are_unchanged(arena, changes) &&
                          commit_all(new_files, old_files);
    VEC_FOR (file, old_files)
        file_discard(&file);
    if (!replaced)
        VEC_FOR (file, new_files)
            file_discard(&file);
    return replaced;
}

bool in_place_apply(Arena *arena, const Changes *changes)
{
    if (!changes->count)
        return true;
    struct stat links;
    VEC_FOR (change, *changes)
        if (stat(change.file->real_path, &links) == 0 && links.st_nlink > 1)
            diagnose(LEVEL_WARNING, (Span){0}, "the other hard links to '%s' keep the old text", change.file->path);
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        setsid();
        _exit(replace_all(arena, changes) ? EXIT_DONE : EXIT_BAD_INPUT);
    }
    const int status = child < 0 ? PROCESS_NOT_STARTED : process_wait(child);
    if (status != EXIT_DONE && status != EXIT_BAD_INPUT)
        diagnose_error("the process that writes the files %s", child < 0 ? "could not start" : "was killed");
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status == EXIT_DONE;
}
