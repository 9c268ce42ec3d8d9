#include "core/reasons.h"

#include <stddef.h>

static const struct {
    const char *code, *meaning, *hint;
} reasons[] = {
#define X(constant, code, meaning, hint) [constant] = {code, meaning, hint},
    REASONS(X)
#undef X
};

const char *reason_code(ReasonCode reason)
{
    return reasons[reason].code;
}

const char *reason_meaning(ReasonCode reason)
{
    return reasons[reason].meaning;
}

const char *reason_hint(ReasonCode reason)
{
    return reasons[reason].hint;
}
