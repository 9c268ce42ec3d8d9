/* Prints TMA's loads and stores in the kernel, and the object that holds its mbarriers. */
#pragma once

#include "rewriter/kernel/emitter.h"

void tma_claim_names(const Emitter *e);
/* The declaration at the top of the kernel. */
const Code *tma_declaration(Emitter *e);
/* The statement that moves the group's tiles. */
const Code *tma_statement(Emitter *e, const TileGroup *group);
