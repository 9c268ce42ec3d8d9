/* Launches: gives each kernel the launches that stand in units which only declare it.
 *
 * It errs towards `has_unseen_launches`, which turns a proof about the launches into a guess. */
#pragma once

#include "transforms/rewrite.h"

/* `host_sources` are files of the same program that were not parsed. */
void launches_gather(Arena *arena, Units units, Strings host_sources);
/* Whether the sources make a program. If not they make a library, whose users may launch its kernels. */
bool launches_have_main(Units units, Strings host_sources);
