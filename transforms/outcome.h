/* What a plan did to each copy, for the report. */
#pragma once

#include "transforms/plan/plan.h"

/* `is_included` is false if the text that was written does not serve this instantiation. */
void report_plan(const Plan *plan, bool is_included, KernelReport *report);
