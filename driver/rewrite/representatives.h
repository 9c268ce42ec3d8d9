/* Instantiations that differ only in numbers which no address, guard or size uses have one plan, so one of them is
 * analysed for all. That saves time and proves nothing: the gate is what makes a rewrite right for the others. */
#pragma once

#include "analysis/values/facts.h"

/* The constants that a plan or its cost can depend on. */
ConstantSet deciding_constants(const Facts *facts);
/* True if `other`, from the same unit and template, agrees with `kernel` in those constants and in its launches. */
bool represents(const Kernel *kernel, ConstantSet deciding, const Kernel *other);
