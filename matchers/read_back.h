/* Read-backs: a thread that goes on using the value that it stored can read it from its slot after the barrier.
 *
 *   tile[t] = own = g[i];        copy_async(tile[t], g[i]);
 *   __syncthreads();             __syncthreads();
 *   use(tile, own);              own = tile[t];
 *                                use(tile, own);
 *
 * The new read lies between the same barriers as a read of the tile, so it needs no wait or barrier of its own. */
#pragma once

#include "matchers/copy.h"

/* Sets the copy's `read_back` and `forwarders` if `holder` is used nowhere else. */
bool match_read_back(const Subject *subject, Copy *copy, const Variable *holder);
