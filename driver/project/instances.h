/* Instances: instantiations of kernel templates beyond those that the units make. */
#pragma once

#include "driver/project/project.h"

/* Parses units again with those that --instantiate names, and with probes of the templates that still have none.
 * Prints an error and returns false if one that was named cannot be made. */
bool instances_add(Arena *arena, const Options *options, Project *project);
