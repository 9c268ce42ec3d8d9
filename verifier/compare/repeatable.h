/* Stand-ins for the C library's commonest sources of chance, so that both programs make the same input: fresh heap
 * memory is zero, and time() starts from the same second and follows the number of calls. */
#pragma once

#include "verifier/vendor.h"

void repeatable_add_functions(Arena *arena, NativeFunctions *functions, int64_t start_time);
