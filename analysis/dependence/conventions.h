/* Conventions: what the author of a kernel takes for granted. A check for races assumes them. A rewrite, which must be
 * right for every launch, does not. */
#pragma once

#include "analysis/dependence/encode.h"

/* The block is within the kernel's __launch_bounds__, and the side fails no assertion outside a loop. */
void conventions_assume_assertions(Encoder *encoder, const Execution *side);
/* True if the kernel takes `x & (value - 1)`, and no launch shows the value to be other than a power of two. */
bool conventions_use_as_mask(const Facts *facts, const Term *value);
/* True for a value that is made of sizes and indices, which is not meant to wrap round even if it is unsigned. */
bool conventions_is_size(Ranges *ranges, const Term *term);
/* For an operand of __mul24 or __umul24 that is such a term, and so is meant to fit: the whole of it. Else `term`. */
const Term *conventions_whole_operand(Ranges *ranges, const Term *term);
