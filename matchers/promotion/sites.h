/* Sites: the text of a kernel that has to change for a load to read from a tile. It is one of
 *
 *   x[k]   *p++   SQR(x[k] - y)      the load itself
 *   at(A, row, k)                    a call that only returns what it loads
 *   pull(me, bodies[k])              a reference or a pointer that is only read through, wherever that happens
 *   const float *c = centres + k * dim; */
#pragma once

#include "matchers/promotion/reuse.h"

/* Fills in the sites of each read, for those of its loads that have one. */
void match_sites(const Subject *subject, const Stmt *loop, SharedReads reads);
/* The fields that lead from a record to an address in it, as in "pos.x". NULL if the way has anything else. */
const char *field_path(Arena *arena, const Term *address, const Term *record);
