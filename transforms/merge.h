/* Merging: one text for all instantiations of a kernel.
 *
 * Each instantiation is planned by itself. Those whose drafts differ only in numbers share the text, and the gate
 * lists their constants. Any other takes the plain path, as one that was never seen does. */
#pragma once

#include "rewriter/kernel/draft.h"
#include "rewriter/kernel/gate.h"

typedef struct {
    Plan plan;
    Drafts drafts;
    bool is_included;
} Attempt;

typedef struct {
    VEC(Attempt) attempts; /* one for each instance */
    Drafts drafts;         /* only MARK_SUFFIX is left in them */
    int score;
} Merged;

typedef VEC(const Instance *) Instances;

/* Tries each block shape worth assuming, and returns the best. */
Merged merge_instances(Arena *arena, const RewriteOptions *options, Instances instances);
