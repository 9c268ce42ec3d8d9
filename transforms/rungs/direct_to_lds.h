/* Direct-to-LDS: which copies gfx9 can make as they stand, and the text that counts them for its waits. */
#pragma once

#include "transforms/plan.h"

/* Vetoes every copy of an AMD kernel whose barriers may let a refill overtake a read. */
void wave_check_barriers(Plan *plan);
/* Why some direct-to-LDS target cannot make the copy as it stands. NULL if all can, or if there is none. */
const Reason *wave_obstacle(Plan *plan, Site *site);
/* True if the copy's lanes were proved contiguous. */
bool wave_is_proved(const Site *site);
/* The first argument of the copy's call, with its comma: the tag that vouches for its lanes, or "". `pipe` names the
 * pipeline being written. */
const char *wave_tag_text(const Plan *plan, const Site *site, const char *pipe);
/* True if that pipeline has to count what the statement issues or waits for. */
bool wave_is_counted(const Plan *plan, const Stmt *stmt);
