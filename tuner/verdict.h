/* Verdict: what a compiler's figures say of one kernel's plan, over all of its instantiations and targets. */
#pragma once

#include "tuner/candidates.h"
#include "tuner/occupancy.h"

/* The best first. */
typedef enum {
    VERDICT_SOUND,
    VERDICT_REPAYS_BLOCKS, /* it has fewer resident blocks, and its pipeline is worth more than they were */
    VERDICT_LOSES_UNROLLING,
    VERDICT_LOSES_BLOCKS,
    VERDICT_SPILLS,
    VERDICT_CANNOT_LAUNCH,
    VERDICT_DOES_NOT_COMPILE,
} Verdict;

typedef struct {
    const Kernel *kernel;
    CompiledReport compiled;
} Measurement;

typedef struct {
    bool has_code; /* a template that nothing instantiates has none */
    Verdict verdict;
    const char *figures; /* of the build that the verdict comes from, in words */
    int bound;           /* the resident blocks that a bound on registers would win back; 0 if it would win none */
    int most_blocks;     /* on any target */
    bool uses_matrix_cores;
    VEC(Measurement) measurements;
} Finding;

/* Overloads are not told apart, so each answers for its namesakes too. */
bool entry_is_of(const Workbench *bench, const Contest *contest, const Unit *unit, const Entry *original);
/* False if the version's build at `index` has no spill and loses no resident block to its registers, so that the
 * original cannot be better and need not be compiled. */
bool verdict_needs_original(Arena *arena, const Workbench *bench, const Contest *contest, Builds version, size_t index,
                            const Report *report);
/* Adds that build to the finding. The original is compiled if it is needed. */
void verdict_add(Arena *arena, const Workbench *bench, const Contest *contest, Builds version, size_t index,
                 const Report *report, Finding *finding);
/* "it spills" */
const char *verdict_text(Verdict verdict);
