/* Prints a finished plan. It decides nothing, and it cannot fail. */
#pragma once

#include "rewriter/source/edit_template.h"
#include "transforms/plan/plan.h"

EditTemplates emit_plan(const Plan *plan);
/* A name from the runtime header that the templates use and that the unit has a macro for; NULL if there is none. */
const char *runtime_name_hidden_by_macro(Arena *arena, const EditTemplates *templates, const Unit *unit);
