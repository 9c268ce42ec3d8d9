/* --interactive: shows each kernel's rewrite on stderr and reads an answer from stdin. */
#pragma once

#include "driver/project/project.h"

/* Turns off the kernels that the user skips. The end of input skips the rest. */
void interactive_choose(Arena *arena, Project *project);
