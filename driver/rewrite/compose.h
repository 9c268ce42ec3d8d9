/* Two rounds of edits as one: the second is made to the text that the first leaves. */
#pragma once

#include "core/changes.h"

/* Edits of the original files that have the effect of both. */
Edits edits_compose(Arena *arena, const Changes *first, const Edits *second);
/* Where a span of the edited text lies in the original. New text maps to what it replaced. */
Span span_before_changes(const Changes *changes, Span span);
