#include "core/ir/user_hints.h"

#include "core/support/text.h"
#include "core/support/vec.h"

#include <stdio.h>
#include <string.h>

#define RUNG_WORD(constant, name, ...) "rung=" name,

static const char *const rungs[] = {NULL, RUNGS(RUNG_WORD)};
static const char *const layouts[] = {NULL, "layout=keep", "layout=auto"};
static const char *const promises[] = {NULL, "in-bounds"};
static const char *const stages[MAX_STAGES + 1] = {NULL,       "stages=1", "stages=2", "stages=3", "stages=4",
                                                   "stages=5", "stages=6", "stages=7", "stages=8"};

UserHints hints_within(UserHints inner, UserHints outer)
{
    return (UserHints){inner.rung ? inner.rung : outer.rung,       inner.stages ? inner.stages : outer.stages,
                       inner.layout ? inner.layout : outer.layout, inner.blocks ? inner.blocks : outer.blocks,
                       inner.is_in_bounds || outer.is_in_bounds,   inner.promoted ? inner.promoted : outer.promoted};
}

static int find_word(const char *const *words, size_t count, const char *word, size_t length)
{
    for (size_t i = 1; i < count; i++)
        if (strlen(words[i]) == length && !memcmp(words[i], word, length))
            return (int)i;
    return 0;
}

static int read_blocks(const char *word, size_t length)
{
    for (int blocks = 1; blocks <= MAX_RESIDENT_BLOCKS; blocks++) {
        char spelled[sizeof "blocks=2147483647"];
        if ((size_t)snprintf(spelled, sizeof spelled, "blocks=%d", blocks) == length && !memcmp(spelled, word, length))
            return blocks;
    }
    return 0;
}

bool hints_read(const char *word, size_t length, UserHints *hints)
{
    const UserHints read = {(Rung)find_word(rungs, COUNT_OF(rungs), word, length),
                            find_word(stages, COUNT_OF(stages), word, length),
                            (LayoutChoice)find_word(layouts, COUNT_OF(layouts), word, length),
                            read_blocks(word, length),
                            find_word(promises, COUNT_OF(promises), word, length),
                            NULL};
    *hints = hints_within(read, *hints);
    return read.rung || read.stages || read.layout || read.blocks || read.is_in_bounds;
}

const char *hints_text(Arena *arena, UserHints hints)
{
    const char *const words[] = {
        rungs[hints.rung],
        stages[hints.stages],
        layouts[hints.layout],
        hints.blocks ? string_format(arena, "blocks=%d", hints.blocks) : NULL,
        promises[hints.is_in_bounds],
        hints.promoted ? string_format(arena, "promote%s%s", *hints.promoted ? "=" : "", hints.promoted) : NULL};
    Text text = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i])
            text_addf(&text, "%s%s", text.length ? " " : "", words[i]);
    return text_string(&text);
}
