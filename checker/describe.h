/* Describes findings for people: both ends, and the witness or the fact that was missing. */
#pragma once

#include "checker/findings.h"
#include "core/report.h"

/* Adds one hazard for each pair of source statements and kind. */
void describe_findings(Arena *arena, const CheckedKernel *subject, bool only_definite, KernelReport *report);
/* Where the finding is reported: its second access, or its barrier. */
Span finding_span(const Finding *finding);
/* Adds a remark that is not a hazard. */
void describe_note(Arena *arena, KernelReport *report, HazardKind kind, Span span, const char *message);
