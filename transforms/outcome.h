/* What a plan did to each copy, for the report. */
#pragma once

#include "transforms/merge.h"

void report_attempt(const Attempt *attempt, KernelReport *report);
