/* The forward walk behind facts.h: gives each statement its terms and its path condition. */
#pragma once

#include "analysis/values/facts.h"

/* The pointers that a statement hands to code or memory that the walk cannot follow. */
typedef struct {
    Terms reads, writes, escapes;
} Handed;

/* `handed` is indexed by statement id. Returns false if loops are nested too deeply. */
bool values_walk(Facts *facts, Handed *handed);
