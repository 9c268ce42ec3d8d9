/* Style: lays out the lines that a rewrite adds or changes by the nearest .clang-format, with clang-format itself.
 *
 * Only white space, the breaks in comments and the place of our own #include are taken from it. Outside the edited
 * lines, it may change only what was in style before the rewrite, such as the rest of a call that no longer fits its
 * line. */
#pragma once

#include "core/changes.h"

/* The same changes, as edits in that style. A file stays as it is if it has none, or with a warning if clang-format
 * fails. */
Edits style_apply(Arena *arena, const Changes *changes);
