/* Prints what the runtime header needs to know of a tile or a strip. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* "Rows, Columns" */
const Code *tile_sizes(const Emitter *e, const NamedTile *tile);
const Code *tile_description(const Emitter *e, const NamedTile *named);
/* The same for TDM, which moves the tile as one box. */
const Code *box_description(const Emitter *e, const NamedTile *named);
/* The statement that loads a strip. */
const Code *strip_load(const Emitter *e, const NamedTile *strip);
