/* The child's events, made from the machine's state. */
#pragma once

#include "verifier/machine/grid.h"

#include <jansson.h>

json_t *describe_launch(const GridLaunch *launch, const char *rejection);
/* Also resets the sites' counts for the next launch. */
json_t *describe_result(const GridLaunch *launch, uint64_t blocks_run);
