/* The #include of the runtime header, in each file whose edits need it. */
#pragma once

#include "core/edits.h"

void add_include_lines(Arena *arena, Edits made, Edits *edits);
