/* A proof over symbols that one thread's two stores go to different slots. It holds for any block shape and any value
 * of the named constants. Doubt means no. */
#pragma once

#include "analysis/dependence/overlap.h"

/* Subscripts are taken to stay within their extents, and a named constant that scales or steps an index to be
 * other than 0. The query's threads and path constraints are ignored. */
bool stores_are_apart(const Facts *facts, OverlapQuery query);
