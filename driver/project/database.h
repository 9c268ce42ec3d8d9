/* Reads compile_commands.json. */
#pragma once

#include "core/support/vec.h"

typedef struct {
    const char *directory;
    const char *path; /* joined to the directory */
    Strings command;
} DatabaseEntry;

typedef struct {
    VEC(DatabaseEntry) entries;
    const char *build_dir;
    const char *source_dir; /* the project's root, as far as it can be told */
} Database;

/* `path` is the file or its directory. Prints an error and returns false if it is missing or malformed. */
bool database_read(Arena *arena, const char *path, Database *database);
