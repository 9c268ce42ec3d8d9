/* Which of a loop's shared reads to stage, and whether that is likely to beat the L1 cache. */
#pragma once

#include "transforms/promotion/staged.h"

/* Those that enough threads share. `names` is a comment's list of arrays, or NULL. */
SharedReads reads_worth_trying(const Promotion *p, SharedReads reads, const char *names);
/* Adds those that can be staged to the promotion. Returns why the last that was left out was. */
const Reason *reads_choose(Promotion *p, SharedReads reads);
/* NULL if the staged reads are likely to gain. */
const Reason *reads_check_gain(const Promotion *p);
/* A guess at the bytes that the staged loads move in a thread, to compare loops by. */
double reads_weight(const Promotion *p);
