/* What a swizzle of addresses asks of the memory and of the rest of the plan. */
#pragma once

#include "transforms/plan/plan.h"

/* Returns NULL if the object is whole lines of 128 bytes and all of its sites can be edited, else why not. */
const Reason *address_swizzle_obstacle(const Plan *plan, const ArrayUse *use);
/* Keeps the copies of such objects from the mechanisms that compute shared addresses by themselves. */
void address_swizzles_constrain(Plan *plan);
/* True if the finished plan runs the statement only as it is edited, and never through a helper's original. */
bool layout_can_edit(const Plan *plan, const Stmt *stmt, bool is_read);
/* True if every access that the finished plan makes to the object passes through the swizzle. */
bool address_swizzle_holds(const Plan *plan, const Layout *layout);
/* The same for the accesses that cast a view's whole array: no copy prints their addresses anew. */
bool flat_accesses_hold(const Plan *plan, const ArrayUse *use);
