/* Instances: the facts, launches and copies of one instantiation, which all of its plans share. */
#pragma once

#include "transforms/plan/plan.h"

/* Sets *instance and returns NULL, or returns why the kernel is left alone. */
const Reason *instance_new(Arena *arena, const RewriteOptions *options, const Unit *unit, const Kernel *kernel,
                           Instance **instance);
