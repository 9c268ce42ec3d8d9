/* Whether a kernel can have a second entry point, and which launches can be sent to it.
 *
 * One is needed only for descriptors, packed operands, or more shared memory than the launch passes. To every observer
 * it must be the original. */
#pragma once

#include "transforms/plan/plan.h"

/* Why the kernel cannot have one for stages in dynamic shared memory, or NULL. */
const Reason *entry_check(const Plan *plan);
/* NULL if some launch can pick such an entry. */
const Reason *entry_check_launches(const Plan *plan);
/* Why the kernel cannot have a launcher, in a message that starts with `outcome`, or NULL. */
const Reason *launcher_check(const Plan *plan, const char *outcome);

/* True if the launch can become an if that tests its size. */
bool launch_can_pick_entry(const Plan *plan, const Launch *launch);
bool launch_can_call_launcher(const Plan *plan, const Launch *launch);
/* True if a launch in a unit that only declares the kernel will call the launcher. */
bool launcher_serves_other_units(const Plan *plan);
/* True if another unit may rewrite the same kernel for other launches. The linker would keep one of each symbol, and
 * could pair this unit's launcher with that unit's entry, so all that is added must have internal linkage. */
bool entry_needs_own_symbol(const Plan *plan);
/* True if another build may have more static shared memory. A launch cannot see the gate, so it must ask the device. */
bool static_size_may_vary(const Plan *plan);
/* True if a launch has to ask the device for the stages' room, and raise the second entry's limit. */
bool entry_needs_opt_in(const Plan *plan);
/* True if the launcher tests nothing else, so that a launch which cannot call it can pick the entry by itself. */
bool launcher_only_asks_for_shared(const Plan *plan);
