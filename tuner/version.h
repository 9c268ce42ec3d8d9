/* A version of a program: its sources and their own headers, with a rewrite's changes, as a tree that can be moved. */
#pragma once

#include "core/changes.h"

typedef struct {
    const char *path, *real_path; /* as it was spelled, and resolved */
    const char *bytes;
    size_t length;
} VersionFile;

typedef struct {
    const char *name; /* also its directory's */
    Strings sources;
    VEC(VersionFile) files;
    const char *root; /* resolved; it holds all the files */
} Version;

/* Each of these widens `root` as needed. A file that is there already is not added again. */
void version_add_file(Arena *arena, Version *version, VersionFile file);
void version_add_directory(Arena *arena, Version *version, const char *directory);
Version version_changed(Arena *arena, const Version *version, const char *name, const Changes *changes);

/* Where a file or a directory of the version lies, from the directory that holds the trees. NULL if it is not one. */
const char *version_path(Arena *arena, const Version *version, const char *path);
/* Writes the tree as `directory`/NAME. Prints an error and returns false if it cannot. */
bool version_write(Arena *arena, const Version *version, const char *directory);
bool version_write_file(Arena *arena, const char *path, const char *bytes, size_t length);
