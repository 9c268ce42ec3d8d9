/* Loops that are double-buffered by hand through registers, whose copies are issued where their loads were. */
#pragma once

#include "transforms/plan/plan.h"

/* The pass that rejects such a copy unless nothing that it overtakes can tell. It follows barrier placement, which
 * takes the copy to be made at its store. */
PassResult double_buffers_check(Plan *plan);
