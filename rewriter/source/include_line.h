/* The #include of the runtime header, in each file whose edits need it. */
#pragma once

#include "core/edits.h"
#include "rewriter/source/editor.h"

typedef VEC(const SourceFile *) SourceFiles;

/* The files of `with_tma` get tensor.h, and the others async.h. */
void add_include_lines(Arena *arena, CodeEdits made, SourceFiles with_tma, Edits *edits);
