/* Figures: a kernel's shared memory, block size and barriers, for the reports that compare before and after. */
#pragma once

#include "driver/project/project.h"

void figures_add(Arena *arena, const Project *project, Report *report);
