/* Reads a cubin without cuobjdump, which not every toolkit has and which takes half as long as the compiler. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *bytes; /* NULL if there is none */
    size_t length;
} Cubin;

/* The most multiply-adds between two branches or barriers, which shows how far the compute was unrolled. ptxas does
 * much of that, so the PTX would not tell. 0 if the entry is not there. */
int cubin_unrolled(Cubin cubin, const char *symbol);
