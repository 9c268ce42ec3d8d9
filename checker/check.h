/* Check: from lowered units to a report of their hazards, and the edits that --fix and --remove-redundant make. */
#pragma once

#include "analysis/values/facts.h"
#include "core/edits.h"
#include "core/report.h"
#include "transforms/plan/options.h"

typedef struct {
    const RewriteOptions *rewrite; /* for the shape, the kernels, aliasing and what may be edited */
    bool fix, remove_redundant;
} CheckOptions;

typedef struct {
    Edits edits;
    Report report;
    size_t definite, possible; /* hazards that the edits do not remove */
    size_t unanalysed;         /* kernels */
} CheckResult;

void check_units(Arena *arena, const CheckOptions *options, Units units, CheckResult *result);

/* For `rewrite`: adds the kernel's definite races to its report, and returns true if it has any. */
bool check_definite_hazards(Arena *arena, const RewriteOptions *options, const Facts *facts, KernelReport *report);
