/* Footprints: every place in its object that an access may touch, listed by thread and iteration for a known shape.
 *
 * A condition without a value counts as true, so a footprint errs towards more places. */
#pragma once

#include "analysis/dependence/overlap.h"

typedef struct Footprint Footprint;

/* NULL if the address depends on run-time values, or if there are too many places. */
const Footprint *footprint_gather(Arena *arena, const Facts *facts, Shape shape, const Access *access);
/* The footprints are those of the query's accesses, which touch one object. */
Overlap footprints_overlap(const Footprint *first, const Footprint *second, const OverlapQuery *query);
/* True if one ends before the other begins. It takes constant time. */
bool footprints_lie_apart(const Footprint *first, const Footprint *second, const OverlapQuery *query);
/* The offset after the last byte that the access may touch. */
int64_t footprint_end(const Footprint *footprint, const Access *access);
