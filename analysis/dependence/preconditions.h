/* Provisos: conditions on a kernel's parameters that a proof may rest on, because the output tests them.
 *
 *   s[t] = g[i];  s[t + half] = g[i + half];       half >= blockDim.x
 *   s[y * pitch + x + 1] = ...;  s[y * pitch] = ...;   pitch >= blockDim.x + 1, pitch <= 65536
 *   a = s;  b = s + n / 4;  a[i / 4] = ...         n % 4 == 0
 */
#pragma once

#include "analysis/values/term.h"

typedef struct {
    const Term *parameter;
    enum {
        PROVISO_AT_LEAST,   /* widths * blockDim.x + number */
        PROVISO_SPANS_GRID, /* at least gridDim.x * blockDim.x */
        PROVISO_AT_MOST,
        PROVISO_MULTIPLE,
    } kind;
    int64_t number, widths;
} Proviso;

typedef VEC(Proviso) Provisos;

/* Adds the strongest likely ones for the parameters and divisors in the two addresses. */
void provisos_suggest(Arena *arena, const Term *first, const Term *second, Provisos *provisos);
/* The lower bounds that could stand in for a suggested one, weakest first. False past the last. */
bool proviso_weakened(Proviso suggested, size_t index, Proviso *weaker);
/* Keeps only the stronger of two where one implies the other. */
void provisos_add(Arena *arena, Provisos *provisos, Proviso proviso);
