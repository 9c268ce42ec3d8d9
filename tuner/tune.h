/* Tuning: chooses each kernel's plan by what the vendor's compiler makes of it, or by the clock. */
#pragma once

#include "tuner/search.h"

typedef struct {
    const Function *function;
    Decider decider;
    const char *choice;  /* the words of a comment that repeats it; empty for the default plan */
    const char *why_off; /* NULL unless the original stays */
    UserHints hints;
    Strings remarks;      /* the decision, and then the figures of each plan */
    const Search *search; /* NULL if the decision comes from the cache */
    const Trial *best;    /* NULL then too, and if the original stays */
} Decision;

typedef VEC(Decision) Decisions;

/* Steers the kernels by the choices. One that has no decision keeps its default plan, which `usual` holds for all.
 * Prints an error and returns false if something cannot be written or timed. */
bool tune(Arena *arena, const Tuner *tuner, Units units, Rewritten usual, Decisions *decisions);
/* Whether any kernel departs from its default plan, so that the project must be rewritten again. */
bool decisions_change_plans(Decisions decisions);
/* Remarks on each decision, or only on those that depart from the default. */
void decisions_explain(Decisions decisions, bool all);
/* Adds the decisions and their figures to the report of the final rewrite. */
void decisions_report(Arena *arena, Decisions decisions, Report *report);
/* The comments that repeat the choices with no compiler and no GPU. */
Edits decisions_save(Arena *arena, Decisions decisions);
