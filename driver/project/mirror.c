#include "driver/project/mirror.h"

#include "core/support/files.h"
#include "core/support/string_set.h"
#include "core/support/text.h"
#include "driver/project/cache.h"
#include "driver/project/line_directives.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns the locked directory's descriptor, or -1 if another compilation has it. */
static int lock_directory(const char *path)
{
    const int lock = directory_create(path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    struct stat held, named;
    if (lock < 0 || (flock(lock, LOCK_EX | LOCK_NB) == 0 && fstat(lock, &held) == 0 && stat(path, &named) == 0 &&
                     held.st_ino == named.st_ino))
        return lock;
    close(lock);
    return -1;
}

bool mirror_open(Arena *arena, const char *identity, bool use_cache, Mirror *mirror)
{
    const char *cache = use_cache ? cache_directory(arena, "mirrors") : NULL;
    *mirror = (Mirror){.lock = -1};
    if (cache) {
        mirror->root = string_format(arena, "%s/copylift-%016" PRIx64, cache, hash_string(0, identity));
        mirror->lock = lock_directory(mirror->root);
    }
    if (mirror->lock < 0) {
        const char *temporary = directory_create_temporary(arena);
        mirror->root = temporary ? path_resolve(arena, temporary) : NULL;
        return temporary;
    }
    /* A compilation that was killed leaves its files. */
    Strings names = {0};
    directory_list(arena, mirror->root, &names);
    VEC_FOR (name, names)
        directory_remove(path_join(arena, mirror->root, name));
    return fchmod(mirror->lock, 0700) == 0;
}

void mirror_close(const Mirror *mirror)
{
    directory_remove(mirror->root);
    if (mirror->lock >= 0)
        close(mirror->lock);
}

static const char *inside(Arena *arena, const Mirror *mirror, const char *absolute)
{
    return string_format(arena, "%s%s", mirror->root, absolute);
}

static bool make_link(const char *target, const char *path)
{
    return symlink(target, path) == 0 || errno == EEXIST;
}

const char *mirror_path(Arena *arena, const Mirror *mirror, const char *path)
{
    const char *absolute = path_join(arena, path_resolve(arena, "."), path), *reached = "/";
    const Strings components = string_split(arena, absolute, '/');
    VEC_FOR (component, components) {
        const char *next = path_join(arena, reached, component);
        struct stat status;
        reached = path_resolve(arena, next);
        const char *directory = is_directory(reached) ? reached : path_directory(arena, reached);
        if (!directory_create(inside(arena, mirror, directory)))
            return NULL;
        if (lstat(next, &status) == 0 && S_ISLNK(status.st_mode) &&
            !make_link(inside(arena, mirror, reached), inside(arena, mirror, next)))
            return NULL;
    }
    return inside(arena, mirror, absolute);
}

/* With the original's time, or ccache would take the file as still being written. */
static bool write_copy(const char *path, const char *original, const char *bytes, size_t length)
{
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return errno == EEXIST; /* under another spelling */
    struct stat status;
    const bool written = descriptor_write(descriptor, bytes, length) && stat(original, &status) == 0 &&
                         futimens(descriptor, (struct timespec[]){status.st_atim, status.st_mtim}) == 0;
    return close(descriptor) == 0 && written;
}

bool mirror_add(Arena *arena, const Mirror *mirror, const IncludedFile *file, const Changes *changes)
{
    if (!mirror_path(arena, mirror, file->path))
        return false;
    const char *path = inside(arena, mirror, file->real_path);
    /* The compiler reads a forced file's original, and #pragma once must know it again. */
    if (file->is_forced)
        return make_link(file->real_path, path);
    const Change *change = changes_find(changes, &(SourceFile){.real_path = file->real_path});
    const Change unchanged = {.bytes = file->bytes, .length = file->length};
    size_t length;
    const char *bytes = line_marks_add(arena, change ? change : &unchanged, file->path, &length);
    return write_copy(path, file->real_path, bytes, length);
}

/* The root is known by its last component, since a compiler may escape the rest and ccache may make it relative. */
const char *mirror_unmap(Arena *arena, const Mirror *mirror, const char *text)
{
    const char *marker = string_format(arena, "/%s/", path_name(mirror->root));
    Text result = {.arena = arena};
    for (const char *found; (found = strstr(text, marker)); text = found + strlen(marker) - 1) {
        const char *word = found;
        while (word > text &&
               (!strchr(" \t\n\"'", word[-1]) || (word - 1 > text && word[-2] == '\\' && word[-1] != '\n')))
            word--;
        text_add_bytes(&result, text, (size_t)(word - text));
    }
    text_add(&result, text);
    return text_string(&result);
}
