/* Makes a kernel's launches.
 *
 * Any launch on which the original has no fault is a fair test of its rewrite, whether or not its host code would make
 * it. So the arguments are searched for and not derived: first a cheap launch whose loops run several times, then
 * fixed variations of that one, then seeded ones for as long as a copy path has not run. Costs are counted in memory
 * accesses, so the same launches are made on every machine. */
#pragma once

#include "verifier/launches/made_launch.h"

typedef enum { COMPARED_IN_PART, COMPARED_EVERY_PATH, COMPARISON_FAILED } Comparison;

typedef struct {
    const VerifyRequest *request;
    GridProgress *progress;
    /* Runs both programs, and says how things stand for this kernel. */
    Comparison (*compare)(const MadeLaunch *launch);
} Comparer;

/* Returns why the launches that could be made are no test, or NULL if they are. */
const char *search_launches(const Comparer *comparer, DeviceKernel *kernel);
