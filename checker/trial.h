/* A trial run: one block of a kernel, with made-up arguments and all threads in lock step, under shadow memory.
 *
 * A thread that cannot decide a condition takes both ways, and what it does there is not certain. Whatever may
 * synchronise is taken to do so. A trial therefore errs towards seeing no hazard. */
#pragma once

#include "checker/shadow.h"
#include "checker/slice.h"

/* What one trial saw of one finding. */
typedef struct {
    bool had_chance; /* the accesses were made with no barrier between, or threads reached the barrier */
    bool happened;
    bool has_exact_address; /* no made-up value went into the addresses */
    HazardKind kind;
    Witness witness;
} Sighting;

typedef enum {
    TRIAL_INVALID, /* the guess is no launch that the kernel was written for, by an assertion or a write out of bounds
                    */
    TRIAL_PARTIAL, /* it ran out of steps, or lost track in a loop, where a smaller slice may get further */
    TRIAL_COMPLETE,
} TrialEnd;

/* `sightings` has an entry for each finding. */
TrialEnd trial_run(const CheckedKernel *subject, const TrialSlice *slice, Guess guess, Sighting *sightings);
