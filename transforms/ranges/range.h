/* Terms for the output's own arithmetic on `copylift::range`, which neither wraps nor overflows.
 *
 * A plain integer converts where it meets a range. These terms are only printed, and are in no pool. */
#pragma once

#include "analysis/values/term.h"

bool is_range(const Term *term);
/* An int that is printed as a number. */
const Term *range_number(Arena *arena, int64_t value, ConstantSet constants);
/* A function of the runtime header. `b` may be NULL. */
const Term *range_call(Arena *arena, const char *name, const Term *a, const Term *b);
/* `a op b`, where | is the union. */
const Term *range_combine(Arena *arena, const Term *a, Operator op, const Term *b);
/* The same on plain integers. */
const Term *plain_combine(Arena *arena, const Term *a, Operator op, const Term *b);
/* Has the range kept in a variable, called after `model`. */
const Term *range_named(Arena *arena, const Variable *model, const Term *range);
