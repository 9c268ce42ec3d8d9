/* Makes clang read the user's files as nvcc does, by respelling copies of them. Every line keeps its number.
 *
 * The macros that name the compiler cannot simply be redefined, since the system's headers must still see clang's. So
 * the user's files get other names for them, which the prelude defines as nvcc would. */
#pragma once

#include "verifier/verify.h"

typedef struct {
    Arena *arena;
    Replacements replacements; /* the program's own at first; respelled files join or replace them */
    Strings examined;
} Respelling;

/* Each returns whether it changed a file. */
bool nvcc_respell_macros(Respelling *respelling, const char *path);
/* `errors` are clang's. Repairs what they show of code that only nvcc accepts. */
bool nvcc_repair_errors(Respelling *respelling, const char *errors);
