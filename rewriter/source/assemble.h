/* Assembly: the drafts of all kernels become the edits of the files.
 *
 * A helper is edited where it stands only if all its uses are known and want the same. Otherwise it keeps its
 * contract, and the calls that were proved go to an edited copy. */
#pragma once

#include "rewriter/kernel/draft.h"

typedef struct {
    const Unit *unit;
    Drafts drafts;
} Rewritten;

typedef VEC(Rewritten) Rewrites;

void assemble(Arena *arena, const RewriteOptions *options, Units units, Rewrites rewrites, Edits *edits);
