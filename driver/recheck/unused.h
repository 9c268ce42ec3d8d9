/* A rewrite may take away the last read of a name, or repeat a declaration where it is not needed. Compilers warn of
 * both, so such declarations get [[maybe_unused]]. */
#pragma once

#include "core/changes.h"
#include "frontend/name_index.h"

/* Adds the insertions that one unit needs to `insertions`. Their spans are in the output. */
void find_newly_unused(Arena *arena, const NameIndex *before, const NameIndex *after, const Changes *changes,
                       Edits *insertions);
/* The edits of `changes`, with those made too. */
Edits edits_with_insertions(Arena *arena, const Changes *changes, Edits insertions);
