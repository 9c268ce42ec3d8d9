/* Remarks: a report as a flat list of messages, which the terminal, the text report and SARIF all show. */
#pragma once

#include "core/report.h"
#include "core/support/diagnostics.h"

typedef struct {
    Level level;
    Span span;
    const char *code, *message;
    const char *meaning; /* of the code */
    Span note_span;
    const char *note, *hint; /* each may be NULL */
    bool is_change;          /* it says what was done, and not why something was not */
} Remark;

typedef VEC(Remark) Remarks;

/* What several instantiations say alike is there once. */
Remarks remarks_collect(Arena *arena, const Report *report);
/* On stderr. `quiet` leaves only the warnings. */
void remarks_print(Arena *arena, const Report *report, bool quiet);
