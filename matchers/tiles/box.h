/* Boxes: tiles whose descriptor the kernel itself can work out, by evaluating a few of their addresses and guards. */
#pragma once

#include "matchers/tiles/tile.h"

/* Returns NULL if the address is linear along every axis and each condition bounds one axis, else why not. */
const char *match_box(const Tile *tile);
