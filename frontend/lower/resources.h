/* What a kernel takes, or can see, of its own resources beyond what its statements show: the shared memory that
 * libraries declare for themselves, the size of its shared memory, and its name. A rewrite may change all three. */
#pragma once

#include "frontend/lower/lower.h"

/* Sets what the lowered kernel takes or sees of its own resources beyond what its statements show. */
void resources_find(Lowering *l);
