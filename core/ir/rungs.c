#include "core/ir/rungs.h"

#include "core/support/text.h"

#define ROW(constant, ...) {__VA_ARGS__},

static const struct {
    const char *name, *code;
    bool is_async;
    const char *meaning, *why_safe;
} rungs[] = {{"none", "unchanged", false, "The copy stays as it was written.", NULL}, RUNGS(ROW)};

const char *rung_name(Rung rung)
{
    return rungs[rung].name;
}

const char *rung_code(Rung rung)
{
    return rungs[rung].code;
}

bool rung_is_async(Rung rung)
{
    return rungs[rung].is_async;
}

const char *rung_meaning(Rung rung)
{
    return rungs[rung].meaning;
}

const char *rung_why_safe(Rung rung)
{
    return rungs[rung].why_safe;
}

Rung rung_with_code(const char *code)
{
    Rung rung = RUNG_COUNT - 1;
    while (rung != RUNG_NONE && !string_equal(code, rungs[rung].code))
        rung--;
    return rung;
}
