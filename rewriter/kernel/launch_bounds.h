/* Prints the attribute that bounds a kernel's registers. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* Adds it to the kernel's declaration, or extends the kernel's own, if either is due. */
void launch_bounds_insert(const Emitter *e, Editor *editor);
