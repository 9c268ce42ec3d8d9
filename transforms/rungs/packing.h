/* Data tiling: which operands a launch may pack tile by tile, into a temporary that the kernel then loads from.
 *
 * A descriptor only describes memory, but packing reads it. So the kernel must provably load every tile that is packed:
 * each coordinate is its box times a block index or an iteration of its own, and no block or iteration skips the load.
 */
#pragma once

#include "transforms/ranges/coordinates.h"

/* True if data tiling is on, and some target could gain by it. The Tensor Data Mover takes any pitch. */
bool options_want_packing(const RewriteOptions *options);
/* Returns NULL if the tensor's operand can be packed, else why not. */
const Reason *packing_check(Plan *plan, const Site *site, const TmaCopy *moved);
/* For the launch: the tests that the loops around every load run. */
Terms packing_tests(const Plan *plan, Coordinates *coordinates);
