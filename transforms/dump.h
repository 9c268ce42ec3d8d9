/* --dump: prints what each stage made, if the options ask for it. The text is for people, and may change. */
#pragma once

#include "transforms/plan/plan.h"

void dump_kernel(const RewriteOptions *options, const Kernel *kernel);
void dump_instance(const RewriteOptions *options, const Instance *instance);
void dump_plan(const RewriteOptions *options, const Plan *plan);
