/* Parts: the sets of units that can be rewritten apart, since none reads a file that another may edit. */
#pragma once

#include "driver/project/project.h"

typedef VEC(Project) Projects;

/* In the order of their first units. */
Projects project_split(Arena *arena, const Project *project);
