/* Premises: what a query may say about the two executions beyond their threads and iterations.
 *
 * Membar follows every path, whether or not its conditions can hold together. Here a pair is tied to the barriers
 * and commits that run between its ends. A premise that cannot be stated is left out. */
#pragma once

#include "analysis/dependence/encode.h"
#include "analysis/dependence/overlap.h"

bool premises_exist(const OverlapQuery *query);
void premises_assume(Encoder *encoder, const Side *first, const Side *second, const OverlapQuery *query);
