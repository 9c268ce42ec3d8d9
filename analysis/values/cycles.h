/* Cycles: variables that a loop takes round a short cycle of constants, such as the stage of a ring. */
#pragma once

#include "analysis/values/enumerate.h"

enum { MAX_CYCLE = 12 };

/* Iteration i has values[i] while i < count. Then the values repeat from `restart`. A pointer's values are offsets. */
typedef struct {
    int64_t values[MAX_CYCLE];
    int count, restart;
    const Term *guard; /* if not NULL, i counts only the iterations in which this held */
    bool goes_on;      /* from one run of its loop to the next, so that i counts the iterations of all runs */
} Cycle;

/* False if the values depend on the thread or on run-time values, or do not repeat soon enough. */
bool cycle_find(Arena *arena, Shape shape, const Term *carried, Cycle *cycle);

/* For a variable's value after a loop that only its test ends: the carried term. Else NULL. */
const Term *cycle_left_by(const Term *summary);
/* A variable that only an inner loop changes is carried by that loop and by the one around it. These give the one
 * term from the other, or NULL for any other variable. */
const Term *cycle_enclosed(const Term *outer);
const Term *cycle_enclosing(const Term *inner);

/* For a variable that an iteration changes only under a condition: the choice that gives its next value. Else NULL. */
const Term *cycle_guarded_update(const Term *carried);
/* For `if (next < bound) next++`, with a bound that the loop leaves alone: that bound. Else NULL. */
const Term *cycle_saturation(const Term *carried);
