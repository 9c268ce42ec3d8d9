/* Files and paths. Functions that fail set errno and print nothing. */
#pragma once

#include "core/support/vec.h"

/* The file's bytes plus a terminator, or NULL. `length` may be NULL. */
char *file_read(Arena *arena, const char *path, size_t *length);

/* A file's next contents, written in full beside it but not yet in its place. */
typedef struct {
    const char *path; /* links resolved */
    const char *temporary;
} StagedFile;

/* Keeps the mode and owner of the file that it will replace. Leaves nothing behind if it fails. */
bool file_stage(Arena *arena, const char *path, const char *bytes, size_t length, StagedFile *staged);
bool file_commit(const StagedFile *staged);
void file_discard(const StagedFile *staged);
/* Atomic: a reader sees the old contents or the new. A symbolic link is followed, and a device or pipe is
 * written to directly. */
bool file_write(const char *path, const char *bytes, size_t length);
bool descriptor_write(int descriptor, const char *bytes, size_t length);

bool file_exists(const char *path);
bool is_directory(const char *path);
bool is_regular_file(const char *path);
/* A pipe, a terminal or a socket: what one reader takes, the next does not get. */
bool is_stream(const char *path);
/* With its parents. True if it exists already. */
bool directory_create(const char *path);
/* A new private directory under $TMPDIR, or NULL. */
const char *directory_create_temporary(Arena *arena);
/* With its contents. Links are removed, not followed. */
void directory_remove(const char *path);
/* The names in a directory, sorted, without "." and "..". */
bool directory_list(Arena *arena, const char *path, Strings *names);

/* `name` itself if it is absolute or `directory` is NULL. */
const char *path_join(Arena *arena, const char *directory, const char *name);
const char *path_directory(Arena *arena, const char *path);
const char *path_name(const char *path);
/* Absolute, with links resolved as far as the path exists. */
const char *path_resolve(Arena *arena, const char *path);
/* What follows `directory/` in `path`; NULL if it lies elsewhere. Both are resolved. */
const char *path_within(const char *directory, const char *path);
/* The same, but `path` itself if it lies elsewhere. */
const char *path_from(const char *directory, const char *path);
/* The deepest directory that holds both resolved directories. `a` may be NULL. */
const char *path_common(Arena *arena, const char *a, const char *b);
/* The nearest directory at or above the resolved `directory` that has a .git; NULL if there is none. */
const char *path_repository(Arena *arena, const char *directory);
