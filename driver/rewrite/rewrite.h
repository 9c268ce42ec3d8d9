/* Rewriting: from lowered units to text edits and a report. */
#pragma once

#include "core/edits.h"
#include "core/report.h"
#include "transforms/plan/options.h"

/* A kernel that several units hold is rewritten once, in a way that holds for all of them. */
void rewrite_units(Arena *arena, const RewriteOptions *options, Units units, Edits *edits, Report *report);
