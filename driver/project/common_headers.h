/* Common headers: the standard, SDK and PyTorch headers of a unit that can be read before its own text, and so be
 * shared.
 *
 * They are those that it includes outside any condition, before it defines a macro that might configure them, and
 * PyTorch's in the arms that the command line chooses. It errs towards fewer, which costs only time. */
#pragma once

#include "core/support/vec.h"

/* In the order of their inclusion. `arguments` are the user's flags, translated; `toolkit` may be NULL. */
Strings common_headers_of(Arena *arena, const char *path, Strings arguments, const char *toolkit, bool has_pytorch);

/* Whether defining the macro whose name starts the text may change what the standard or SDK headers mean. */
bool macro_configures_headers(const char *text);
