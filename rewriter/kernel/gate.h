/* The gate: the condition under which a plan's proofs hold in another build or instantiation.
 *
 * Behind a closed gate every copy is a plain assignment and every pipeline has one stage. */
#pragma once

#include "rewriter/source/placeholders.h"
#include "transforms/plan.h"

typedef VEC(const Plan *) Plans;

/* Puts the plan's constants in terms that the kernel can name. Returns why it cannot, or NULL. */
const Reason *gate_settle(Plan *plan);
/* True if a class among the template arguments decides what the kernel does, and the gate can test only its size. */
bool gate_may_miss_class(const Kernel *kernel);
bool gate_is_visible(const Plan *plan, const Function *function);
/* Holds for the constants of any of the plans. */
const char *gate_text(Arena *arena, Plans plans, const char *line_break);
/* True if the gate of `plan` would be open for `other`, an instantiation that may have no plan like it. */
bool gate_admits(const Plan *plan, const Kernel *other);
/* An expression that `function` can use, with the value of marks[i] in plans.items[i]. NULL if none is found. */
const char *gate_spell_number(Arena *arena, Plans plans, const Mark *marks, const Function *function);
