/* --self-contained: in place of its #include of the runtime, a file gets the declarations that it needs.
 *
 * They stand under the headers' own include guards, so only the first such block in a unit is compiled. It therefore
 * serves every file of the run that shares a unit with its own. */
#pragma once

#include "core/edits.h"
#include "driver/project/project.h"

/* Also takes a file that was rewritten before, and renews a block that is there. Prints an error if it fails. */
bool runtime_embed(Arena *arena, const Project *project, Edits *edits);
