/* The vendor's API, known by name. A function that is not known here touches everything. */
#pragma once

#include "frontend/lower/lower.h"

bool is_vendor_function(Lowering *l, CXCursor function);
Place lower_vendor_call(Lowering *l, const Call *call, const Place *self);
Stmt *emit_barrier(Lowering *l, BarrierScope scope, int lanes, Span span);
/* A barrier that reads the call's arguments and gives its result. */
Place lower_barrier_call(Lowering *l, const Call *call, BarrierScope scope, int lanes);
