/* Strips: tiles of one row whose length is known only at run time.
 *
 *   for (int i = threadIdx.x; i < n; i += blockDim.x) s[i] = g[base + i];
 *
 * No enumeration can find one. Over all threads such a counter takes each value up to its bound once, so it is
 * replaced by a column. */
#pragma once

#include "matchers/tiles/tile.h"

typedef struct {
    const Subject *subject;
    const Stmt *loop;
    const Term *counter;
    const Term *start;  /* the counter's least value; NULL if that is 0 */
    const Term *length; /* which may be negative */
    ConstantSet constants;
} Strip;

/* False unless the block's threads share out the loop's iterations in that way. */
bool match_strip(const Subject *subject, Shape shape, const Stmt *loop, Strip *strip);
/* The term for the element at TERM_TILE_COLUMN. NULL if it differs between elements other than through the counter. */
const Term *strip_restate(const Strip *strip, const Term *term);
/* The same for the first element. */
const Term *strip_origin(const Strip *strip, const Term *term);
/* False if the first slot may lie far outside the array, or at an index that wrapped, because these restated
 * conditions skip it: as in `if (i >= low) s[i - low] = g[i]`. The other slots are found from that one. */
bool strip_starts_in_array(const Term *first, Terms skipping);
/* True if printing the term before the loop may divide by a zero that the loop's test or a guard would keep out. */
bool strip_may_divide_by_zero(const Strip *strip, const Term *term);
