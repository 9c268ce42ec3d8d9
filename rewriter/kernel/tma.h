/* The text of transfers in the kernel: the engine, its loads and stores, and its waits. */
#pragma once

#include "rewriter/kernel/emitter.h"
#include "transforms/rungs/tile.h"

/* Claims the names of the engine and the descriptors. */
void engine_claim_names(Writer *writer);
/* `gate` names the condition under which the engine is used. */
const char *engine_declaration(Sheet *sheet, const char *gate);
/* The call for neighbouring units that the engine loads, or for one that it stores. */
const char *engine_call_text(Sheet *sheet, TileUnits units);
