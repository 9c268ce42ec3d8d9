/* Gives each kernel the launches, and the other uses by the host, that stand in units which only declare it. */
#pragma once

#include "transforms/plan/options.h"

void launches_gather(Arena *arena, Units units);
