/* Search: compiles kernels' candidate plans, in rounds. Each round is one version of the program, in which every
 * kernel that is still undecided takes its next plan. */
#pragma once

#include "tuner/verdict.h"

typedef struct {
    Candidate plan;
    const char *version; /* the round's name */
    Finding finding;
    double microseconds; /* of all the program's launches; 0 if it was not timed, or its results differ */
} Trial;

typedef struct {
    Contest contest;
    Candidate usual;    /* the default plan */
    VEC(size_t) builds; /* of the units that hold the kernel */
    VEC(Trial) trials;
    bool is_dictated;  /* the user asked for the plan, so it need only launch */
    Verdict tolerated; /* the worst that ends a search with no clock */
    bool is_given_up;  /* there is no code to judge, or none to compare it with */

    UserHintsList plans;
    size_t next, follow_ups; /* the latter are variants of the last plan, which are tried even if that will do */
    bool goes_alone;         /* it was in a unit that failed to compile, and may not be the cause */
} Search;

typedef VEC(Search) Searches;

typedef struct {
    Workbench *bench;
    Effort effort;
    /* Runs the passes over the project, with its kernels as they are steered now. */
    Rewritten (*rewrite)(Arena *arena, const void *project);
    const void *project;
} Tuner;

/* `usual` is the project's default rewrite. Each version that compiles is added to `bundle`. The kernels are left
 * steered at random. Prints an error and returns false if the versions cannot be written. */
bool searches_run(Arena *arena, const Tuner *tuner, Contests contests, Rewritten usual, Searches *searches,
                  Bundle *bundle);
