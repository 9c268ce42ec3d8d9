/* Redundant barriers: those that order nothing in shared or global memory, in any use of their text.
 *
 * Unlike the search for hazards, this takes nothing on trust: a block shape counts only if it is proved. Barriers are
 * taken out one after another, so of two that stand in for each other one stays. */
#pragma once

#include "checker/sites.h"

/* Notes each one. With `removes`, deletes those that are redundant in every build and for every caller. */
void redundant_find(Survey *survey, bool assume_no_alias, bool removes);
