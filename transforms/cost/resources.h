/* Resources: a launch that the plan was made for must still fit, in shared memory and in registers. */
#pragma once

#include "transforms/plan/plan.h"

bool kernel_uses_dynamic_shared(const Kernel *kernel);
/* Why the kernel's static shared memory may not grow at all, or NULL. */
const char *resources_static_obstacle(const Plan *plan);
/* Why a launch may not pass it more dynamic shared memory, or NULL. */
const char *resources_dynamic_obstacle(const Plan *plan);
/* False if aligning the variable to 16 bytes could add padding for which there is no room. */
bool resources_allow_alignment(const Plan *plan, const Variable *variable);

/* Gives each instantiation the bound under which its largest launch still has its registers, whatever the rewrite
 * adds. They share one text, so all get the same kind. */
void resources_bound_registers(const RewriteOptions *options, Instance *const *instances, size_t count);
/* The pass that extends this to the blocks that other constants would give a plan which holds for them too. */
PassResult resources_bound_any_block(Plan *plan);
