/* The register rung: a tile load that would stall its loop is made an iteration early, into registers.
 *
 * The store to the tile stays where it was, with all arithmetic, so the tile needs no stages and the schedule does not
 * change. It takes what the asynchronous rungs leave, and so follows them. */
#pragma once

#include "transforms/plan/plan.h"

PassResult registers_choose(Plan *plan);
