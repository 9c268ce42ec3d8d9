/* The calls of copylift's own runtime header that are lowered by what they mean, so that `check` can read a rewrite.
 * The rest of the header is inlined like any other code. */
#pragma once

#include "frontend/lower/lower.h"

/* False, having emitted nothing, if it does not know the call. */
bool lower_runtime_call(Lowering *l, const Call *call, Place *result);
