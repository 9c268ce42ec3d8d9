/* Reads and records compile_commands.json. */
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
/* How to get a database that lists this build's CUDA sources. */
const char *database_advice(Arena *arena, const char *build_dir);
/* Adds a command that runs in the working directory, in place of an earlier one for the same source and `output`,
 * which may be NULL. A file that is no database is an error, and stays. */
bool database_record(Arena *arena, const char *path, Strings sources, const char *output, Strings command);
