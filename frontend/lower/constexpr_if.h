/* What decides an `if constexpr`: nothing that a build can change, constants that the output can test, or others. */
#pragma once

#include "frontend/lower/lower.h"

/* Gives a configured IF the condition of this parse, if the output can test the constants that decide it. */
void decide_constexpr_if(Lowering *l, Stmt *branch, ConstantSet constants);
