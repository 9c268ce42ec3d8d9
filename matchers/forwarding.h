/* Forwarding statements: the statements that take a value from its load to its store, and have no other purpose.
 *
 *   float v = 0;            forwards it
 *   if (ok) v = g[i];       forwards it
 *   s[t] = v;               the copy
 */
#pragma once

#include "matchers/copy.h"

/* Fills in the forwarding statements of each copy that is not written directly, or finds that its load has to stay. */
void match_forwarders(const Subject *subject, Copies copies);
/* Turns a copy that has accessors into a COPY_BY_REFERENCE. */
void copy_go_by_reference(Copy *copy);
/* True if printing the copy would drop a call or a cast that does something in another instantiation or build. */
bool printing_may_lose_work(const Subject *subject, const Copy *copy);
/* True if the two copies can only be rewritten together. */
bool copies_are_tied(const Copy *a, const Copy *b);

/* The types that decide whether the casts between the load and the store change the value. */
ConstantSet types_of_casts(const Kernel *kernel, const Copy *copy);
