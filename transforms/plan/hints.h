/* The user's hints as they bear on one statement. */
#pragma once

#include "transforms/plan/plan.h"

/* The innermost comment decides each field, then the kernel's, then the command line. `stmt` may be NULL. */
UserHints hints_at(const RewriteOptions *options, const Kernel *kernel, const Stmt *stmt);
/* A copy's site, with the rungs above the one asked for is_rejected. */
Site hinted_site(const Plan *plan, const Copy *copy);
/* The rung that was asked for, which the cost model then does not argue with. RUNG_NONE if none was. */
Rung requested_rung(const Plan *plan, const Site *site);
