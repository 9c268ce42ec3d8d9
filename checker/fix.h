/* Fix: inserts barriers between the accesses of each race, as few as it can find, where all threads arrive.
 *
 * It starts with a barrier at every such place and takes out those that the rest make needless, the costliest first.
 * That is the least for straight-line code. Then any two that one can replace are replaced. */
#pragma once

#include "checker/sites.h"

/* Returns the findings of the kernel that the barriers, its own and earlier kernels', do not remove. */
Findings fix_kernel(Survey *survey, Checked *kernel);
