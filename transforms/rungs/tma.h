/* The tensor rung on sm_90 and later: tiles that TMA moves whole, by a descriptor or as one bulk copy.
 *
 * Barrier placement treats a TMA load like a block-wide cp.async copy: any thread may have written any element. So it
 * takes over a unit of the tile rung as it stands. A write-back has no such rung to fall back on. */
#pragma once

#include "transforms/plan/plan.h"

enum { PAYING_TENSOR_BYTES = 2048 };

/* True if some target has TMA, and its text compiles for all. */
bool options_allow_tma(const RewriteOptions *options);
/* That, TDM, or data tiling, which passes packed operands where descriptors would go. */
bool options_want_tensors(const RewriteOptions *options);
PassResult tma_choose(Plan *plan);
/* True if the kernel's own accesses may come before those of TMA or TDM to the same global bytes. */
bool copy_follows_global(const Subject *subject, const Copy *copy);
/* True if the two stores of the copy, in different iterations of the loop, never hit the same bytes. */
bool tma_copy_moves_in(Plan *plan, const Copy *copy, const Stmt *loop);
/* False if the launch will find the tiles too small to pay, and take the other entry. */
bool tma_pays(const Plan *plan);
