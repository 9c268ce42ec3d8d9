/* Splits a statement in which threads read slots that others store to, so that a barrier can stand in between:
 *
 *   s[t] += s[t + 16];      { const auto other = s[t + 16]; __syncwarp(); s[t] += other; }
 */
#pragma once

#include "checker/sites.h"

/* The store that ends the statement, if all else that it does is to read, and its reads of others' slots can move
 * ahead of it. Else NULL. */
const Stmt *split_store(const Facts *facts, const Stmt *stmt);
void split_write(Survey *survey, const Checked *kernel, const Stmt *stmt, const Code *barrier);
