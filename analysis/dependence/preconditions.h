/* Run-time preconditions: conditions on a kernel's parameters that a proof may rest on, because the output tests them.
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
        PRECONDITION_AT_LEAST,   /* widths * blockDim.x + number */
        PRECONDITION_SPANS_GRID, /* at least gridDim.x * blockDim.x */
        PRECONDITION_AT_MOST,
        PRECONDITION_MULTIPLE,
    } kind;
    int64_t number, widths;
} Precondition;

typedef VEC(Precondition) Preconditions;

/* Adds the strongest likely ones for the parameters and divisors in the two addresses. */
void preconditions_suggest(Arena *arena, const Term *first, const Term *second, Preconditions *preconditions);
/* The lower bounds that could stand in for a suggested one, weakest first. False past the last. */
bool precondition_weakened(Precondition suggested, size_t index, Precondition *weaker);
/* Keeps only the stronger of two where one implies the other. */
void preconditions_add(Arena *arena, Preconditions *preconditions, Precondition precondition);
