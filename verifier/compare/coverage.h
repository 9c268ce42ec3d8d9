/* Coverage: for each kernel, its launches and blocks, and how often each copy line of the rewrite took each path. */
#pragma once

#include "verifier/compare/verdict.h"

typedef struct {
    long long launches, blocks, blocks_run, async_copies, bulk_copies, paths, paths_never_run;
} CoverageTotals;

/* `kernels` is an object that only these functions use; `result` is the rewrite's "done" event. */
void coverage_add(json_t *kernels, const LaunchRecord *launch, const json_t *result);
CoverageTotals coverage_totals(json_t *kernels);
CoverageTotals coverage_of_kernel(json_t *kernels, const char *key);
void coverage_print(Arena *arena, json_t *kernels);
/* For the report. */
json_t *coverage_list(json_t *kernels);
