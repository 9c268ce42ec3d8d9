/* Names the addresses, guards and sizes of a tile for the call that copies it. */
#pragma once

#include "transforms/plan/plan.h"

/* For this parse's constants, in text before `at`. False if it cannot be done there. */
bool tile_name(const Subject *subject, const Tile *tile, const Stmt *at, NamedTile *named);
/* The same for any constants. */
bool tile_name_symbolically(const Subject *subject, const Tile *tile, const Stmt *at, NamedTile *named);
/* A size, as a constant expression for any constants. NULL if it cannot be named. */
const Term *tile_name_size(const Subject *subject, const Term *size, const Stmt *at);
