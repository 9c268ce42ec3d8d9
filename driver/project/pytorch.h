/* PyTorch extensions: the flags that torch.utils.cpp_extension adds to a compilation without saying so. */
#pragma once

#include "core/support/vec.h"

/* Whether an #include's name is one of PyTorch's headers. */
bool pytorch_has_header(const char *name);
/* Takes the directories of an installed PyTorch, and of its Python, out of clang's `arguments`. It returns them as
 * -isystem flags: they are not the user's to edit, and their headers can be cached. */
Strings pytorch_take_directories(Arena *arena, Strings *arguments);
/* The compiler flags for the source at `path`, if it includes PyTorch and `arguments` do not locate it. They are those
 * of the PyTorch that `python3` on PATH would import. */
Strings pytorch_missing_flags(Arena *arena, const char *path, Strings arguments, bool quiet);
