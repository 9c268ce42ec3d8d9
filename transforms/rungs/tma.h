/* Transfers: tiles that the copy engine of sm_90 moves whole, by a descriptor or as one bulk run.
 *
 * To membar a load by the engine is a redealt copy like any other, so it takes over a unit of the tile rung as it
 * stands. A write-back has no such rung to fall back on, and is a transfer or nothing. */
#pragma once

#include "transforms/plan.h"

enum { PAYING_TRANSFER_BYTES = 2048 };

/* True if some target has an engine. The text for NVIDIA's does not compile as HIP. */
bool options_have_engine(const RewriteOptions *options);
/* That, or data tiling, which passes packed operands where descriptors would go. */
bool options_want_transfers(const RewriteOptions *options);
/* Returns false if it vetoed a copy, so that the plan must be chosen again. */
bool choose_transfers(Plan *plan);
/* True if the kernel's own accesses may come before the engine's to the same global bytes. */
bool transfer_follows_global(const Subject *subject, const Copy *copy);
/* Keeps the unit from the engine. Returns true if it then cannot stay a unit. */
bool transfer_veto_unit(Plan *plan, const TileUnit *unit, const Reason *reason);
/* NULL if the engine does not move the tile. */
const Transfer *transfer_of(const Plan *plan, const Copy *copy);
/* True if the two stores of the copy, in different trips of the loop, never hit the same bytes. */
bool transfer_moves_in(Plan *plan, const Copy *copy, const Stmt *loop);
/* False if the launch will find the tiles too small to pay, and take the other entry. */
bool transfers_pay(const Plan *plan);
