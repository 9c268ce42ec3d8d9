/* Carriers: the statements that take a value from its load to its store, and have no other purpose.
 *
 *   float v = 0;            carrier
 *   if (ok) v = g[i];       carrier
 *   s[t] = v;               the copy
 */
#pragma once

#include "matchers/copy.h"

/* Fills in the carriers of each copy that is not written directly, or refuses it if its value has another use. */
void match_carriers(const Subject *subject, Copies copies);
/* True if the two copies can only be rewritten together. */
bool copies_are_tied(const Copy *a, const Copy *b);
