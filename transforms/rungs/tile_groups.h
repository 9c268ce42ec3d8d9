/* Groups neighbouring tiles into calls, and finds what each call assumes. */
#pragma once

#include "transforms/plan/plan.h"

/* It follows barrier placement, since no wait can go between the tiles of a call. */
PassResult tile_groups_form(Plan *plan);
