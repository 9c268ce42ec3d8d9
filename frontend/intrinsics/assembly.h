/* Inline PTX. Instructions on registers, loads and stores of shared memory, block barriers and cp.async are modelled.
 * The rest touches everything. */
#pragma once

#include "frontend/lower/lower.h"

void lower_assembly(Lowering *l, Node *node);
