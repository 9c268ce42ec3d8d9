/* Rewriting with promotion: kernels are given their plain staged form, and that text is parsed and given to the passes.
 */
#pragma once

#include "core/changes.h"
#include "core/report.h"
#include "transforms/plan/options.h"

typedef struct {
    /* The unit with this index, parsed with the changes made. NULL if that fails. */
    const Unit *(*parse)(Arena *arena, const void *context, size_t index, const Changes *changes);
    const void *context;
} Reparser;

/* As rewrite_units. The edits and the report refer to the files as they are. */
void promote_and_rewrite(Arena *arena, const RewriteOptions *options, Units units, Reparser reparser, Edits *edits,
                         Report *report);
