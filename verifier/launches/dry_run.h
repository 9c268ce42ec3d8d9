/* Runs a launch of the original alone, to learn whether it is valid and how much memory it needs.
 *
 * Its buffers are far larger than it should need, and are filled as they are touched. It runs in a process of its own,
 * since arguments that are guesses can make a kernel do anything. */
#pragma once

#include "verifier/launches/made_launch.h"

typedef struct {
    bool is_valid;       /* it ended within its limits, and without a fault */
    bool is_unmodelled;  /* it needs something that is not modelled */
    bool reads_unset;    /* shared memory that nothing had written */
    char problem[400];   /* if it is not valid */
    uint64_t accesses;   /* to memory, as a measure of its cost */
    uint32_t sites;      /* the accesses in the code that ran */
    uint32_t iterations; /* the most times, with synchronisation between, that a thread ran one read of a buffer */
    size_t last_updated; /* the argument, from 1, that it was updating when it ran too long; else 0 */
    bool *is_written;    /* for each argument */
} DryRun;

/* If the launch is valid, its buffers are cut to what it touched and its dynamic shared memory is settled. A buffer's
 * offset is kept, modulo the alignment of an allocation. */
DryRun dry_run_launch(Arena *arena, MadeLaunch *launch, uint64_t seed, uint64_t most_accesses);

/* Returns only if this process is no dry run's. */
void dry_run_give_up(const char *reason);
