/* Assembly: the merged edit templates of all kernels become the edits of the files.
 *
 * A helper is edited where it stands only if all its uses are known and want the same. Otherwise it keeps its
 * contract, and the calls that were proved go to an edited copy. */
#pragma once

#include "core/edits.h"
#include "rewriter/source/edit_template.h"

typedef struct {
    const Unit *unit;
    EditTemplates templates;
} Rewritten;

typedef VEC(Rewritten) Rewrites;

void assemble(Arena *arena, Units units, Rewrites rewrites, Edits *edits);
