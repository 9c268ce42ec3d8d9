/* Statements that fill a tile from global memory by a way that is no copy and that no rung can take: through a call, a
 * shuffle, a local array or an atomic. They are found only to be reported. */
#pragma once

#include "matchers/copy.h"

typedef struct {
    const Stmt *stmt;
    const Variable *tile;
    const Reason *reason;
} TileFill;

typedef VEC(TileFill) TileFills;

/* Every memcpy that is not among `copies`, and the other fills of loops that synchronise their block. */
TileFills match_other_fills(const Subject *subject, Copies copies);
