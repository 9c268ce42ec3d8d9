/* Prints the call that copies neighbouring tiles, with the original statements as its fallback. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* `in_fallback` holds the edits that the original statements need wherever they stand. */
void tile_group_replace(Emitter *e, const TileGroup *group, Editor in_fallback);
