/* Prints the run-time alias check. */
#pragma once

#include "rewriter/code/code.h"
#include "rewriter/source/names.h"
#include "transforms/plan/plan.h"

/* Declares the ranges, and then `result`, which is true if all the tests pass. Empty if there are none. */
const Code *print_alias_check(const Kernel *kernel, Names *names, AliasTests tests, const char *result);
