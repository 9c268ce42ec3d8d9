/* libcu++'s cuda::atomic and cuda::atomic_ref, read as the atomic operations and fences that they stand for. */
#pragma once

#include "frontend/lower/lower.h"

/* `self` is the object under construction, or NULL. False if the call is none of theirs. */
bool lower_atomic_class(Lowering *l, const Call *call, const Place *self, Place *result);
