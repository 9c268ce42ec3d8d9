/* Prints the call that copies neighbouring tiles, with the original statements as its fallback. */
#pragma once

#include "rewriter/kernel/emitter.h"

void tile_group_replace(Emitter *e, const TileGroup *group);
