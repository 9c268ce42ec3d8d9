#include "core/support/files.h"

#include "core/support/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *file_read(Arena *arena, const char *path, size_t *length)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    Arena scratch = {0};
    Text text = {.arena = &scratch};
    char buffer[1 << 16];
    ssize_t count;
    while ((count = read(descriptor, buffer, sizeof buffer)) > 0 || (count < 0 && errno == EINTR))
        if (count > 0)
            text_add_bytes(&text, buffer, (size_t)count);
    const int error = errno;
    close(descriptor);
    char *bytes = count < 0 ? NULL : string_slice(arena, text_string(&text), text.length);
    if (length)
        *length = text.length;
    arena_release(&scratch);
    errno = error;
    return bytes;
}

bool descriptor_write(int descriptor, const char *bytes, size_t length)
{
    while (length) {
        const ssize_t count = write(descriptor, bytes, length);
        if (count < 0 && errno != EINTR)
            return false;
        if (count > 0) {
            bytes += count;
            length -= (size_t)count;
        }
    }
    return true;
}

static bool take_permissions(int descriptor, const char *path)
{
    struct stat old;
    if (stat(path, &old) != 0) {
        const mode_t mask = umask(0);
        umask(mask);
        return fchmod(descriptor, 0666 & ~mask) == 0;
    }
    /* Only root may give a file away; anyone may keep a group that they belong to. */
    if (fchown(descriptor, old.st_uid, old.st_gid) != 0 && fchown(descriptor, (uid_t)-1, old.st_gid) != 0)
        old.st_mode &= ~(mode_t)(S_ISUID | S_ISGID);
    return fchmod(descriptor, old.st_mode & 07777) == 0;
}

bool file_stage(Arena *arena, const char *path, const char *bytes, size_t length, StagedFile *staged)
{
    staged->path = path_resolve(arena, path);
    char *temporary = string_copy(arena, path_join(arena, path_directory(arena, staged->path), ".copylift-XXXXXX"));
    staged->temporary = temporary;
    const int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool written = descriptor_write(descriptor, bytes, length) && take_permissions(descriptor, staged->path) &&
                   fsync(descriptor) == 0;
    const int error = errno;
    if (close(descriptor) != 0 && written)
        written = false;
    else
        errno = error;
    if (!written)
        file_discard(staged);
    return written;
}

bool file_commit(const StagedFile *staged)
{
    return rename(staged->temporary, staged->path) == 0;
}

void file_discard(const StagedFile *staged)
{
    const int error = errno;
    unlink(staged->temporary);
    errno = error;
}

static bool write_directly(const char *path, const char *bytes, size_t length)
{
    const int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const bool written = descriptor_write(descriptor, bytes, length);
    const int error = errno;
    close(descriptor);
    errno = error;
    return written;
}

bool file_write(const char *path, const char *bytes, size_t length)
{
    struct stat status;
    const bool is_descriptor = string_starts_with(path, "/dev/std") || string_starts_with(path, "/dev/fd/");
    if (is_descriptor || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return write_directly(path, bytes, length);
    Arena arena = {0};
    StagedFile staged;
    bool written = file_stage(&arena, path, bytes, length, &staged);
    if (written && !file_commit(&staged)) {
        file_discard(&staged);
        written = false;
    }
    arena_release(&arena);
    return written;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool is_regular_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool is_stream(const char *path)
{
    return file_exists(path) && !is_regular_file(path) && !is_directory(path) && !string_equal(path, "/dev/null");
}

bool directory_create(const char *path)
{
    if (mkdir(path, 0777) == 0 || (errno == EEXIST && is_directory(path)))
        return true;
    if (errno != ENOENT || !*path)
        return false;
    Arena arena = {0};
    const char *parent = path_directory(&arena, path);
    const bool has_parent = !string_equal(parent, path) && directory_create(parent);
    arena_release(&arena);
    return has_parent && (mkdir(path, 0777) == 0 || (errno == EEXIST && is_directory(path)));
}

const char *directory_create_temporary(Arena *arena)
{
    const char *base = getenv("TMPDIR");
    return mkdtemp(string_copy(arena, path_join(arena, base && *base ? base : "/tmp", "copylift-XXXXXX")));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)status, (void)kind, (void)position;
    remove(path);
    return 0;
}

void directory_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

bool directory_list(Arena *arena, const char *path, Strings *names)
{
    struct dirent **entries;
    const int count = scandir(path, &entries, NULL, alphasort);
    if (count < 0)
        return false;
    for (int i = 0; i < count; i++) {
        if (!string_equal(entries[i]->d_name, ".") && !string_equal(entries[i]->d_name, ".."))
            VEC_PUSH(arena, *names, string_copy(arena, entries[i]->d_name));
        free(entries[i]);
    }
    free((void *)entries);
    return true;
}

const char *path_join(Arena *arena, const char *directory, const char *name)
{
    if (!directory || name[0] == '/')
        return name;
    return string_format(arena, string_ends_with(directory, "/") ? "%s%s" : "%s/%s", directory, name);
}

const char *path_directory(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : string_slice(arena, path, (size_t)(slash - path));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_resolve(Arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        return string_copy(arena, resolved);
    const char *parent = path_directory(arena, path), *name = path_name(path);
    if (string_equal(parent, path))
        return path;
    parent = path_resolve(arena, parent);
    if (!*name || string_equal(name, "."))
        return parent;
    /* "new/../k.cu" will be k.cu once its directory is made. */
    path = string_equal(name, "..") ? path_directory(arena, parent) : path_join(arena, parent, name);
    return realpath(path, resolved) ? string_copy(arena, resolved) : path;
}

const char *path_within(const char *directory, const char *path)
{
    const size_t length = string_equal(directory, "/") ? 0 : strlen(directory);
    return strncmp(directory, path, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

const char *path_common(Arena *arena, const char *a, const char *b)
{
    if (!a)
        return b;
    while (strlen(a) > 1 && !string_equal(a, b) && !path_within(a, b))
        a = path_directory(arena, a);
    return a;
}

const char *path_repository(Arena *arena, const char *directory)
{
    for (; strlen(directory) > 1; directory = path_directory(arena, directory))
        if (file_exists(path_join(arena, directory, ".git")))
            return directory;
    return NULL;
}

const char *path_from(const char *directory, const char *path)
{
    const char *relative = path_within(directory, path);
    return relative ? relative : path;
}
