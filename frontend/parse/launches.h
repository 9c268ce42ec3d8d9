/* What the host does with a kernel: the block shape and shared size of each launch, and its other uses of the address.
 * The values only choose a plan, so a variable that seems unchanged after its initialiser counts as constant. */
#pragma once

#include "frontend/lower/lower.h"

/* Takes in a place where the kernel is named: a launch, a harmless use, or one that may hide launches. */
void launches_add_use(Lowering *l, Node *reference);
/* True for a launch that names no kernel and may pass dynamic shared memory. */
bool launch_passes_bytes_by_pointer(Parser *parser, Node *node);
