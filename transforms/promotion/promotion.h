/* Promotion: chooses loops of a kernel that has no shared memory, and the global reads of each to stage in tiles. */
#pragma once

#include "transforms/promotion/staged.h"

/* True if --promote or a comment asks for it. */
bool promotion_is_wanted(const RewriteOptions *options, const Kernel *kernel);
/* As if it were wanted. If there is none, adds why, wherever there was a request by name or some reuse. */
Promotions promotions_choose(Arena *arena, const RewriteOptions *options, const Unit *unit, const Kernel *kernel,
                             Reasons *reasons);
