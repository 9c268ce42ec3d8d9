/* Candidates: the plans worth compiling for each kernel. Steering that gives the same text counts once. */
#pragma once

#include "driver/project/lift.h"

typedef struct {
    Steering steering;
    uint64_t text; /* a hash of what it makes of the kernel */
    int copies, prefetched;
    bool guessed_occupancy; /* the cost model refused a pipeline for the resident blocks that it might cost */
} Candidate;

typedef VEC(Candidate) Candidates;

typedef struct {
    Kernel *kernel;
    Steering own; /* from its comments */
} Steered;

/* One kernel's text: all of its instantiations, in all units. */
typedef struct {
    const Function *function;
    VEC(Steered) members;
    Candidates candidates; /* the most promising first; none leaves the kernel as it is */
} Contest;

typedef VEC(Contest) Contests;

/* `is_timed` adds the plans that only a clock can tell from the others. */
Contests candidates_list(Arena *arena, const Project *project, bool is_timed);
/* The kernel's own comments decide what they name. NULL turns the kernel off. */
void contest_steer(const Contest *contest, const Steering *steering);
/* Its `text` is 0 if the kernel is left as it is. */
Candidate contest_describe(Arena *arena, const Contest *contest, Steering steering, const Lifted *lifted);
