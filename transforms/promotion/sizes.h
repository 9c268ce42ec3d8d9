/* The sizes of a promoted loop's strips and tiles, from its reuse, the block and occupancy. */
#pragma once

#include "transforms/promotion/staged.h"

/* Sets the largest sizes, with which reads are tried. */
void tiles_start_sizes(Promotion *p);
/* False if no tile can hold the read beside those that the promotion already has. */
bool tile_can_hold(const Promotion *p, const SharedRead *read);
/* The most threads that read one element. */
int tile_readers(const Promotion *p, const SharedRead *read);
/* Sets the tile's extents and dimensions for the promotion's present sizes. */
void tile_measure(const Promotion *p, StagedRead *staged);
/* Chooses the longest strip whose two stages cost no resident block, beside `taken` bytes. False if there is none. */
bool tiles_choose_sizes(const RewriteOptions *options, Promotion *p, long taken);
/* Of one stage. */
long staged_bytes(const StagedRead *staged);
/* Of all tiles and stages. */
long tiles_bytes(const Promotion *p);

/* The iterations of an inner loop's axis, if the tile is made for just so many; else 0. */
int64_t fixed_iterations(const Promotion *p, const SharedRead *read, BoxAxis axis);
/* The same as a term, or else the kernel's own count. */
const Term *inner_count(const Promotion *p, const SharedRead *read, BoxAxis axis);
/* The product of those counts, over the axes from this one on. */
const Term *nest_width(const Promotion *p, const SharedRead *read, int first_axis);
/* True for a nest's tile that holds as many iterations as fit in the promotion's `capacity`. */
bool fills_capacity(const Promotion *p, const SharedRead *read);
/* What the tile has room for along an axis, or along a coordinate, which may be NO_INDEX. */
int64_t most_iterations(const Promotion *p, const SharedRead *read, BoxAxis axis);
int64_t most_threads(const Promotion *p, int coordinate);
