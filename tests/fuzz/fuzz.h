/* What the targets for libFuzzer share. Each turns bytes into input for one of our parsers, which must not crash or
 * hang. */
#pragma once

#include "core/ir/well_formed.h"
#include "core/support/text.h"
#include "frontend/frontend.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* With so few declarations that it takes a few milliseconds. NULL if there is no unit. */
static inline const Unit *parse_source(Arena *arena, const char *text)
{
    static const char declarations[] = "#define __global__ __attribute__((global))\n"
                                       "#define __device__ __attribute__((device))\n"
                                       "#define __shared__ __attribute__((shared))\n"
                                       "#pragma clang system_header\n"
                                       "struct dim3 { unsigned x, y, z; };\n"
                                       "extern const __device__ dim3 threadIdx, blockIdx, blockDim, gridDim;\n";
    static const char *const arguments[] = {"-nocudainc", "-nocudalib",          "-nostdinc", "--cuda-gpu-arch=sm_80",
                                            "-include",   "/fuzz/declarations.h"};
    if (strstr(text, "include") || strstr(text, "embed") || strstr(text, "__debug"))
        return NULL;
    ParseRequest request = {.path = "input.cu", .by_architecture = true};
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        VEC_PUSH(arena, request.arguments, arguments[i]);
    VEC_PUSH(arena, request.overlays, (Overlay){request.path, text, strlen(text)});
    VEC_PUSH(arena, request.overlays, (Overlay){VEC_LAST(request.arguments), declarations, strlen(declarations)});
    const Unit *unit = frontend_parse(arena, &request).unit;
    if (!unit)
        return NULL;
    VEC_FOR (kernel, unit->kernels)
        if (kernel_find_malformation(kernel).rule)
            abort();
    return unit;
}

/* A tile loop with `text` among its compute statements. */
static inline void parse_in_loop(Arena *arena, const char *text)
{
    parse_source(arena, string_format(arena,
                                      "__global__ void k(const int *in, int *out, int n)\n{\n"
                                      "__shared__ int s[64];\nint sum = 0;\n"
                                      "for (int k = 0; k < n; k += 64) {\n"
                                      "s[threadIdx.x] = in[k + threadIdx.x];\n__syncthreads();\n"
                                      "%s\nsum += s[1];\n__syncthreads();\n}\nout[threadIdx.x] = sum;\n}\n",
                                      text));
}
