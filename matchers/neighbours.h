/* Neighbours: consecutive statements that copy consecutive elements, such as the four coordinates of a rectangle.
 *
 * This is a guess at the addresses, and no proof. The output compares them. */
#pragma once

#include "matchers/copy.h"

/* The copies that could be one with this one, itself included, in order. Empty if no wider copy would result. */
Copies neighbours_of(const Subject *subject, Copies copies, const Copy *copy);
/* The bytes that one instruction moves of them, where they are aligned. */
int64_t neighbours_width(Copies neighbours);
