/* Findings: the hazards of one kernel.
 *
 *   membar pairs accesses --> the oracle clears what it can prove --> trial runs look for a witness
 *
 * What the proofs leave is possible, and becomes definite once a trial run shows it. */
#pragma once

#include "analysis/dependence/overlap.h"
#include "analysis/sync/membar.h"
#include "analysis/values/launches.h"
#include "checker/codes.h"

typedef struct {
    Shape shape;
    int threads[2];         /* ranks: of the first and the second access, or one that arrives and one that does not */
    const Variable *object; /* NULL for a barrier */
    int64_t offset;         /* of a byte that both touch */
} Witness;

typedef struct {
    HazardKind kind;
    const Access *first, *second; /* NULL for a barrier */
    VEC(Trace) traces;            /* the ways from `first` to `second` that are not ruled out; without their events */
    const Stmt *barrier, *branch; /* a barrier, and the if or loop at which threads may part before it */
    bool is_within_warp;          /* threads of different warps are proved not to meet */
    bool is_definite;
    Witness witness;
} Finding;

typedef VEC(Finding *) Findings;
typedef VEC(Shape) Shapes;

/* See assumptions.h. */
typedef struct {
    Shape shape; /* or zeros */
    Preconditions preconditions;
} Assumed;

/* A kernel under the launches that it is checked for. */
typedef struct {
    const Facts *facts;
    Launches launches;
    Shapes shapes; /* each may be partly unknown */
    Assumed assumed;
    RaceScope scope;
    Findings findings;
} CheckedKernel;

/* The facts are those of the kernel as built. `requested` is the
 * user's --block, or zeros. */
CheckedKernel *findings_gather(Arena *arena, const Facts *facts, Shape requested);
/* A quicker test. If it is false, findings_gather would find no definite hazard. */
bool findings_may_be_definite(const Facts *facts, Shape requested);

/* What is left once the edits, which may be NULL, are made. It runs no trials: a finding is definite if it was before.
 */
Findings findings_after(Arena *arena, const CheckedKernel *subject, const Schedule *edits);
bool findings_have_definite(Findings findings);

/* For one of the subject's shapes, under what is assumed. */
Oracle *findings_oracle(Arena *arena, const CheckedKernel *subject, Shape shape);
/* The query that asks whether the hazard can happen. */
OverlapQuery hazard_query(const Hazard *hazard);
/* True if the finding holds this way between its accesses. */
bool finding_covers(const Finding *finding, const Hazard *hazard);
/* The kind of a conflict in which the first access has completed, and threads of any warps meet. */
HazardKind conflict_kind(const Access *first, const Access *second);
bool is_block_barrier(const Stmt *stmt);
bool is_plain_write(const Access *access);
