/* Guards: an edited file refuses to compile if a pinned macro has another value than the one that it was read with. */
#pragma once

#include "core/edits.h"
#include "core/ir/ir.h"

/* Adds to `edits` a guard at the end of each file that they change, if a unit has one for it. */
void add_guards(Arena *arena, Units units, Edits *edits);
