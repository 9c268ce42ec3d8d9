/* The rungs: the ways to make a copy, from the lowest. One table serves comments, remarks, reports and `explain`. */
#pragma once

#include <stdbool.h>

#define TILE_IS_SAFE                                                                                                   \
    "The threads' addresses form this tile, and a wait and a barrier stand before its first use. What was not "        \
    "proved, such as alignment or the block's shape, is tested at run time."

/* X(constant, name, remark's code, whether the store is asynchronous, meaning, why the results stay the same) */
#define RUNGS(X)                                                                                                       \
    X(RUNG_REGISTER, "register", "register-prefetch", false,                                                           \
      "Each thread loads the next iteration's values into registers before the compute.",                              \
      "The same thread makes the same loads one iteration early, and no store in between can change them. The "        \
      "stores to shared memory, and the arithmetic before them, stay where they were.")                                \
    X(RUNG_ELEMENT, "element", "async-element", true,                                                                  \
      "Each thread copies its own elements asynchronously, with the addresses and guards as written.",                 \
      "The value goes from global to shared memory unchanged, and a wait stands before anything that could "           \
      "touch the destination or write the source.")                                                                    \
    X(RUNG_TILE, "tile", "async-tile", true,                                                                           \
      "The block copies the whole tile asynchronously, up to 16 bytes at a time.", TILE_IS_SAFE)                       \
    X(RUNG_TENSOR, "tensor", "async-tensor", true, "TMA or TDM moves the whole tile, as a descriptor tells it.",       \
      TILE_IS_SAFE)

#define RUNG_CONSTANT(constant, ...) constant,
typedef enum { RUNG_NONE, RUNGS(RUNG_CONSTANT) RUNG_COUNT } Rung;

const char *rung_name(Rung rung);
const char *rung_code(Rung rung);
bool rung_is_async(Rung rung);
const char *rung_meaning(Rung rung);
/* NULL for RUNG_NONE. */
const char *rung_why_safe(Rung rung);
/* RUNG_NONE if a remark with this code is about no rewritten copy. */
Rung rung_with_code(const char *code);
