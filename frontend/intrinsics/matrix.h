/* The wmma API. A warp loads or stores a fragment as 16-byte chunks, one for each lane at a time, as ldmatrix does.
 * Which lane takes which chunk is not specified, so the warp is taken to synchronise before and after. */
#pragma once

#include "frontend/lower/lower.h"

/* The thread's place in its warp or wave. */
Expr *expr_lane(Lowering *l);
/* The condition that a thread is among the first lanes of its warp; NULL if all are. */
Expr *expr_lane_below(Lowering *l, int64_t lanes);
/* A load or store of aligned bytes whose value is not followed. `guard` may be NULL. */
Stmt *emit_raw_access(Lowering *l, StmtKind kind, Expr *address, int64_t bytes, Expr *guard, Span span);
/* False, having emitted nothing, unless the call is a load or store of a wmma fragment that it can model. */
bool lower_fragment_access(Lowering *l, const Call *call);
