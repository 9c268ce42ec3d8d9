/* The second parse: the units are parsed again with the edits made, before anything is written. */
#pragma once

#include "driver/project/project.h"

/* The first error that the units did not have before, or NULL. */
const char *recheck_for_errors(Arena *arena, const Options *options, const Project *project, const Edits *edits);
/* Why a rewrite must be dropped: it has such an error, or it changes what some text means. If that is NULL, the edits
 * have gained any that keep compilers from warning of unused names. */
const char *recheck_rewrite(Arena *arena, const Options *options, const Project *project, Edits *edits);
