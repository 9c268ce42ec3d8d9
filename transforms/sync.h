/* Synchronisation: places the waits, fences and barriers that a plan needs, from the hazards that membar finds.
 *
 * It starts with no waits, and without the barriers that a pipeline may have made needless. It then mends the most
 * urgent hazard and asks again, until none is left. A hazard between two plain accesses that no removed barrier
 * separated is the original's own, and is left alone. */
#pragma once

#include "transforms/plan/plan.h"

/* It rejects a choice if some hazard has no remedy. */
PassResult synchronise(Plan *plan);
