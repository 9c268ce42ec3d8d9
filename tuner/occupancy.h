/* Occupancy: a compiled entry beside the kernel that it came from, and the launches that it gets. */
#pragma once

#include "tuner/workbench.h"

typedef struct {
    const Entry *entry; /* NULL if the version lacks it, or was not compiled */
    int threads, blocks;
    int blocks_but_for_registers;
    bool guesses_threads, lacks_dynamic_bytes;
    bool can_launch; /* with the largest block that a launch is known to have */
} Occupancy;

/* The kernel of the unit that the entry was compiled from; NULL if it is not the user's, or was not asked for. */
const Kernel *occupancy_kernel_of(const Workbench *bench, const Unit *unit, const Entry *original);
/* The entries of the original's build at `index`. If that is not compiled, they are the version's entries that have
 * a kernel's name, and only their names mean anything. */
Entries occupancy_originals(Arena *arena, const Workbench *bench, Builds version, size_t index);
/* How `original`, which is one of those, runs in the version. `report` is the version's, or NULL. */
Occupancy occupancy_of(Arena *arena, const Workbench *bench, Builds version, size_t index, const Entry *original,
                       const Report *report);
/* The kernel's entry in a report; NULL if there is none, or no report. */
KernelReport *report_of_kernel(const Report *report, const Kernel *kernel);
MachineFigures occupancy_figures(Occupancy occupancy);
