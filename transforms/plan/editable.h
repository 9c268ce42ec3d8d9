/* Whether the text of each function that a plan changes can be edited. */
#pragma once

#include "transforms/plan/plan.h"

/* The pass that gives up the copies in any function that cannot. */
PassResult editable_check(Plan *plan);
bool plan_can_edit(const Plan *plan, const Function *function);
/* The name of the function behind a call through a template parameter. NULL for any other call. */
const char *chosen_function_name(const Kernel *kernel, const Stmt *call);
/* A call around the statement whose function cannot be changed for that call alone; NULL if there is none. */
const Stmt *uneditable_call(const Plan *plan, const Stmt *stmt);
/* Why the call cannot go to a copy of its function that has more parameters. NULL if it can. */
const Reason *editable_check_arguments(const Plan *plan, const Stmt *call);
