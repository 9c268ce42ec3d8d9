/* Cycles: variables that a loop takes round a short cycle of constants, such as the stage of a ring. */
#pragma once

#include "analysis/values/enumerate.h"

enum { MAX_CYCLE = 12 };

/* Iteration i has values[i] while i < count. Then the values repeat from `restart`. A pointer's values are offsets. */
typedef struct {
    int64_t values[MAX_CYCLE];
    int count, restart;
} Cycle;

/* False if the values depend on the thread or on run-time values, or do not repeat soon enough. */
bool cycle_find(Arena *arena, Shape shape, const Term *carried, Cycle *cycle);
