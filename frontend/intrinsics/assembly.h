/* Inline PTX. Instructions on registers, loads and stores of shared memory, barriers and async copies are modelled.
 * The rest touches everything. */
#pragma once

#include "frontend/lower/lower.h"

void lower_assembly(Lowering *l, Node *node);
/* True if the asm statement that starts at this token, in text that was not compiled, only does arithmetic. */
bool is_assembly_on_registers(Lowering *l, const Tokens *tokens, size_t index);
