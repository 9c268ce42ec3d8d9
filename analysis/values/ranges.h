/* Ranges: an interval for each integer term that holds in every thread and iteration, whatever the guards. */
#pragma once

#include "analysis/values/enumerate.h"

/* Holds any value of a signed or unsigned 64-bit type. */
typedef __int128 Wide;

typedef struct {
    Wide low, high;
} Range;

typedef struct {
    const Facts *facts;
    Shape shape;
    Arena *arena;
    bool
        is_within_loops; /* only terms in the bodies of loops are asked about, where counters are within their bounds */
    VEC(Range) known;    /* by term id */
} Ranges;

Range range_of(Ranges *ranges, const Term *term);
/* The range of an operation's exact result, before it wraps to its type. */
Range range_unwrapped(Ranges *ranges, const Term *term);
/* The constants that the term's range depends on within loops. */
ConstantSet constants_with_loop_bounds(const Facts *facts, const Term *term);
Range range_of_type(const Type *type);
bool range_within(Range inner, Range outer);
Range range_of_builtin(Shape shape, Builtin builtin);
