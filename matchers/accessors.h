/* Accessors: calls that end by returning a loaded element, whatever else they do to their own object.
 *
 *   s[t] = reader.next();        float next() { at += step; return data[at]; }
 *
 * A copy of such a function can return the element itself, so the caller need not know how to name it. */
#pragma once

#include "matchers/copy.h"

/* Fills in the copy's `accessors`, if its right side is such a call and its sides can be evaluated in any order. */
void match_accessors(const Subject *subject, Copy *copy);
/* The stores of `a = b = f()`, or the one of `a = f()`, innermost first. */
StmtList stores_of_chain(const Subject *subject, const Stmt *call);
/* The left side of a store of that chain. */
Span chain_target(const Subject *subject, const Stmt *call, const Stmt *store);
