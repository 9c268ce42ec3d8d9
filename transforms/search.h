/* The search space: the block shapes to plan for, and the features to drop until all instantiations print alike. */
#pragma once

#include "transforms/plan/plan.h"

enum { MOST_GUESSES = 4 };

/* The shape to plan for in this round. With no guess, it is as much as is known. */
Shape search_shape(const Launches *launches, size_t round);

typedef VEC(Constraints) ConstraintList;

/* Allows everything. */
Constraints search_fullest(const RewriteOptions *options);
/* What to try in turn where the plans under that differ. `has_layouts` says whether any of those has one. */
ConstraintList search_compromises(Arena *arena, const RewriteOptions *options, bool has_layouts);
