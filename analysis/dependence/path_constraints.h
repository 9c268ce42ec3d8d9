/* Path constraints: what a query may say about the two executions beyond their threads and iterations.
 *
 * Membar follows every path, whether or not its conditions can hold together. Here a pair is tied to the barriers
 * and commits that run between its ends. A constraint that cannot be stated is left out. */
#pragma once

#include "analysis/dependence/encode.h"
#include "analysis/dependence/overlap.h"

bool path_constraints_exist(const OverlapQuery *query);
void path_constraints_assume(Encoder *encoder, const Execution *first, const Execution *second,
                             const OverlapQuery *query);
