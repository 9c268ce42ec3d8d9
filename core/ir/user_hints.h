/* What the user asks of a plan, in a `// copylift:` comment or on the command line. A zero field asks nothing. */
#pragma once

#include "core/ir/rungs.h"
#include "core/support/arena.h"

typedef enum { LAYOUT_UNSET, LAYOUT_KEEP, LAYOUT_AUTO } LayoutChoice;

enum { MAX_STAGES = 8, MAX_RESIDENT_BLOCKS = 32 };

typedef struct {
    Rung rung; /* the highest to take */
    int stages;
    LayoutChoice layout;
    int blocks;        /* that a kernel's __launch_bounds__ should keep resident */
    bool is_in_bounds; /* the user's promise that a loop may read for an iteration that a break prevents */
    /* The arrays whose reads are to be staged in shared memory, as in "A,B". Empty for all that can be. */
    const char *promoted;
} UserHints;

/* `inner`, with `outer` deciding what it leaves open. */
UserHints hints_within(UserHints inner, UserHints outer);
/* Sets the field that a word such as "stages=3" names. False if it is no such word. */
bool hints_read(const char *word, size_t length, UserHints *hints);
/* As a comment spells it: "rung=tile stages=3". Empty if it asks nothing. */
const char *hints_text(Arena *arena, UserHints hints);
