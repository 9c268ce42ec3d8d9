/* One text for all instantiations of a kernel.
 *
 * Each is planned and printed by itself. Those whose edit templates differ only in numbers share the text. The gate
 * keeps any other on the plain path. */
#pragma once

#include "rewriter/source/edit_template.h"
#include "transforms/plan/plan.h"

typedef struct {
    Plan *plan;
    EditTemplates templates;
    bool is_included;
} Attempt;

typedef struct {
    VEC(Attempt) attempts;   /* one for each instance */
    EditTemplates templates; /* only CODE_SUFFIX is left in them */
    int score;
} Merged;

typedef VEC(Instance *) Instances;
typedef VEC(const Kernel *) Kernels;

/* Tries each block shape worth assuming, and returns the best. The gate is closed for the `refused` instantiations, as
 * it is for any that were not seen. */
Merged merge_instances(Arena *arena, const RewriteOptions *options, Instances instances, Kernels refused);
