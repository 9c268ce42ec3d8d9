/* Whole sources, through the frontend and every pass. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {0};
    rewrite_source(&arena, string_slice(&arena, (const char *)data, size));
    arena_release(&arena);
    return 0;
}
