/* Origins: what a value stems from, for saying which fact a proof lacked. */
#pragma once

#include "analysis/values/term.h"

/* Some part of the term, or of what it was computed from, that has this kind; NULL if none is found. */
const Term *origin_find(const Term *term, TermKind kind);
/* True if the term may differ between threads in a way that the oracle cannot follow. */
bool origin_is_unmodelled(const Term *term);
