/* Access bounds: what an access can touch in one block, as a range that the top of the kernel can work out. */
#pragma once

#include "matchers/match.h"

/* True for `parameter[index]`, however the pointer is stepped, with no cast or field on the way. */
bool accesses_one_element(const Access *access);
/* Offsets from the access's argument (see access_argument): those of its elements, or else the ends of its bytes. Adds
 * the constants that the range rests on. NULL if the kernel's parameters do not bound it. */
const Term *access_bounds(const Subject *subject, const Access *access, bool counts_elements, ConstantSet *constants);
/* The bytes for one run of a loop, as a range for just before it, where loaded sizes and pointers are known too. They
 * are offsets from `*base`. */
const Term *access_bounds_in_loop(const Subject *subject, const Access *access, const Stmt *loop, const Term **base,
                                  ConstantSet *constants);
/* A test, for the top of the kernel too, that passes only if the comparison holds in every thread of the block. NULL if
 * there is none. */
const Term *holds_in_block(const Subject *subject, const Term *condition, ConstantSet *constants);
