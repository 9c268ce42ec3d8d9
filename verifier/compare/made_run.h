/* The parent's part in launches that no host code makes. Each kernel gets an outcome of its own: if one ends a child,
 * both are started again for the rest. */
#pragma once

#include "verifier/compare/verdict.h"

void made_run(Arena *arena, SideSetup setups[SIDE_COUNT], Verdict *verdict, KernelOutcomes *outcomes);
