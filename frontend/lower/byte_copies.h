/* A memcpy of a few whole objects is a read and a write, so that values can be followed through it. */
#pragma once

#include "frontend/lower/lower.h"

/* False, having emitted nothing, unless the call is a memcpy that it can model. */
bool lower_byte_copy(Lowering *l, const Call *call);
