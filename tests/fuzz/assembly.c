/* Inline PTX, as the rewriter and the verifier each read it. */
#include "fuzz.h"
#include "verifier/nvidia/ptx.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {0};
    Text literal = {.arena = &arena};
    char *text = string_slice(&arena, (const char *)data, size);
    for (char *at = text; *at; at++) {
        text_addf(&literal, "\\%03o", (unsigned char)*at);
        if (at[0] == '%' && at[1] >= '0' && at[1] <= '9')
            *at = '$'; /* as LLVM numbers operands */
    }
    const char *unknown;
    ptx_decode(text, 4, &unknown);
    parse_in_loop(&arena, string_format(&arena, "asm volatile(\"%s\" : \"+r\"(sum) : \"l\"(s), \"l\"(in), \"n\"(16));",
                                        text_string(&literal)));
    arena_release(&arena);
    return 0;
}
