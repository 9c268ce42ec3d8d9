/* Extents: how much of its dynamic shared memory a kernel uses, in a block of a known shape. */
#pragma once

#include "analysis/values/enumerate.h"

typedef struct {
    int64_t bytes;         /* from the start, to the end of the furthest access that could be bounded */
    bool is_complete;      /* all of them could */
    ConstantSet constants; /* that this rests on */
} Extent;

/* Of the accesses that may run before `stmt` has ended for the last time. */
Extent dynamic_extent(Arena *arena, const Facts *facts, Shape shape, const Stmt *stmt);
