/* Compares what the names of the output mean with what they meant, knowing nothing of how the output was made.
 *
 * Text that no edit touched has to resolve as it did at that place. New text that repeats an expression of the same
 * function has to resolve as that expression did. Any other name was printed, and has to mean what it meant to the
 * code that the edits replace, which takes in the functions called and the assignments read. */
#pragma once

#include "core/changes.h"
#include "frontend/name_index.h"

/* The first difference, as a phrase such as "'offset' would mean something else at k.cu:12". NULL if there is none. */
const char *find_changed_meaning(Arena *arena, const NameIndex *before, const NameIndex *after, const Changes *changes);
