/* The child's events, made from the machine's state. */
#pragma once

#include "verifier/vendor.h"

#include <jansson.h>

json_t *describe_triple(Dim3 triple);
/* Each kernel's name, and whether it has async copies: true, false, or null if it was not loaded. */
json_t *describe_entries(const HostContext *context);
json_t *describe_launch(const GridLaunch *launch, const char *rejection);
/* Also resets the sites' counts for the next launch. */
json_t *describe_result(const GridLaunch *launch, uint64_t blocks_run);
