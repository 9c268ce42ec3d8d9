/* Kernels are written for some launches only: a block no wider than the tile, a pitch no less than the block. On others
 * threads store to each other's slots, which no author intends and no barrier mends. So such collisions show what the
 * kernel takes for granted, and it is then checked under that. */
#pragma once

#include "checker/findings.h"

/* Fills in `subject->assumed`, and drops the findings that it rules out. Nothing is assumed that a visible launch
 * contradicts. */
void assumptions_find(Arena *arena, CheckedKernel *subject);
/* The shape, with what is assumed of the sizes that it leaves open. */
Shape assumed_shape(const CheckedKernel *subject, Shape shape);
/* Such as "pitch >= blockDim.x". NULL if nothing is assumed. */
const char *assumptions_describe(Arena *arena, const CheckedKernel *subject);
