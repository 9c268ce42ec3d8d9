/* Provisos: conditions on a kernel's parameters that a proof may rest on, because the output tests them.
 *
 *   s[t] = g[i];  s[t + half] = g[i + half];       half >= blockDim.x
 *   a = s;  b = s + n / 4;  a[i / 4] = ...         n % 4 == 0
 */
#pragma once

#include "analysis/term.h"

typedef struct {
    const Term *parameter;
    int64_t divisor; /* of the parameter; if it is 0, the parameter is at least blockDim.x */
} Proviso;

typedef VEC(Proviso) Provisos;

/* Adds the likely ones for the parameters and divisors in the two addresses. */
void provisos_suggest(Arena *arena, const Term *first, const Term *second, Provisos *provisos);
void provisos_add(Arena *arena, Provisos *provisos, Proviso proviso);
