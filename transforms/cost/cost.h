/* The cost model: overlap pays, the instruction alone does not, and no resident block is traded away.
 *
 * Its rules come from published measurements of other kernels, and --all turns them off. */
#pragma once

#include "transforms/plan/plan.h"

/* Sets `stages` and `dynamic_limit` for the plan's pipelines. Returns why there can be none, or NULL. */
const Reason *cost_choose_stages(Plan *plan);
/* Why prefetching in this loop would not pay, or NULL. */
const Reason *cost_check_loop(const Plan *plan, const Stmt *loop);
/* The same for a loop whose tiles other code uses too. */
const Reason *cost_check_stage_copies(const Plan *plan, const TileLoop *match);
/* The pass that rejects the copies of a synchronised plan that would only be waited for. */
PassResult cost_reject_idle_copies(Plan *plan);
/* True if the finished plan can take this much more static shared memory, and keeps its resident blocks. */
bool cost_allows_growth(const Plan *plan, int64_t bytes);
/* The same where not even a loop on matrix cores may give up a block. */
bool cost_growth_is_free(const Plan *plan, int64_t bytes);
/* Counts up to `most`, which is also the answer if the bound is known only at run time. */
int cost_count_iterations(const Plan *plan, const Stmt *loop, Point point, int most);
/* True if the threads' own copies of the tile's 16-byte elements cost no more than TMA would. */
bool cost_spares_tma(const Plan *plan, const Site *site, const Tile *tile);
/* True if the loop reads another part of the tile while the copy is in flight: it is double-buffered by hand. */
bool cost_overlaps_compute(const Plan *plan, const Site *site);
/* True if the loop makes too few iterations to repay a prologue. */
bool cost_is_short(const Plan *plan, const Stmt *loop);
