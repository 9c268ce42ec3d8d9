/* --copy-headers: the parts of the runtime that a project uses, as files for its own repository.
 *
 * Other sources than this run's may rely on a copy that is there already, so a part is never taken away. */
#pragma once

#include "core/changes.h"
#include "driver/project/project.h"

typedef struct {
    const char *path; /* from the directory that goes on the include path */
    const char *text;
} HeaderFile;

typedef VEC(HeaderFile) HeaderFiles;

/* What `directory` should hold for the project's files once they are changed, or with no project the whole runtime.
 * Prints an error and returns false if the runtime cannot be read. */
bool runtime_copy_select(Arena *arena, const Project *project, const Changes *changes, const char *directory,
                         HeaderFiles *files);
