/* Candidates: the plans worth compiling for a kernel, as the hints that ask for them. */
#pragma once

#include "core/edits.h"
#include "core/report.h"
#include "transforms/plan/options.h"

typedef enum {
    EFFORT_DEFAULT,  /* the default plan, and others only where the compiler finds fault with it */
    EFFORT_THOROUGH, /* --tune with no GPU: also every layout */
    EFFORT_TIMED,    /* also the plans that only a clock can tell from the others */
} Effort;

/* What the passes made of a project. */
typedef struct {
    const Edits *edits; /* NULL if a pass crashed */
    const Report *report;
} Rewritten;

typedef struct {
    UserHints hints;
    uint64_t text; /* a hash of what it makes of the kernel; 0 if that is left as it is */
    int copies, in_registers, prefetched, stages;
    bool guesses_registers; /* the cost model refused a pipeline for the resident blocks that it might cost */
    bool may_be_promoted;   /* nothing asked for that, but a remark says that it may gain */
} Candidate;

typedef struct {
    Kernel *kernel;
    UserHints own; /* from its comments */
} Hinted;

/* One kernel's text: all of its instantiations, in all units. */
typedef struct {
    const Function *function;
    RewriteOptions options; /* of a unit that holds it */
    VEC(Hinted) members;
} Contest;

typedef VEC(Contest) Contests;
typedef VEC(UserHints) UserHintsList;

/* The kernels that are turned on and selected. */
Contests contests_gather(Arena *arena, const RewriteOptions *options, Units units);
/* The kernel's own comments decide what they name. NULL turns the kernel off. */
void contest_set_hints(const Contest *contest, const UserHints *hints);
/* Whether an option or a comment has asked for a plan, in place of the cost model's. */
bool contest_is_dictated(const Contest *contest);
Candidate contest_describe(Arena *arena, const Contest *contest, UserHints hints, Rewritten rewritten);

/* The most promising first. `usual` is the kernel's default plan. */
UserHintsList candidates_list(Arena *arena, const RewriteOptions *options, Effort effort, Candidate usual);
/* Asking for a rung or for stages overrules the cost model. A compiler's figures can do that only where the model
 * guessed at registers. */
bool candidate_needs_clock(Candidate candidate, Candidate usual);
/* Whether the default rewrite changes one of the unit's kernels, or would but for a guess at its registers. */
bool unit_has_candidates(const Unit *unit, const Report *usual);
