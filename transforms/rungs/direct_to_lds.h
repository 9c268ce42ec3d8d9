/* Direct-to-LDS: which copies AMD's gfx9 can make as they stand. A wave's load fills consecutive slots. */
#pragma once

#include "transforms/plan/plan.h"

/* Rejects every copy of a kernel whose barriers may let a refill overtake a read. */
PassResult direct_to_lds_check_barriers(Plan *plan);
/* Why some direct-to-LDS target cannot make the copy as it stands. NULL if all can, or if there is none. */
const Reason *direct_to_lds_obstacle(Plan *plan, Site *site);
