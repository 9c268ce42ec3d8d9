/* Merging: one text for several instantiations of a kernel, whose edit templates differ only in their numbers. */
#pragma once

#include "rewriter/source/edit_template.h"
#include "transforms/plan/plan.h"

typedef VEC(const EditTemplates *) TemplateList;

bool templates_match(Arena *arena, const EditTemplates *a, const EditTemplates *b);
/* Fills in the numbers and the gate, which leaves only CODE_SUFFIX. With `warns`, a build that closes the gate gets a
 * warning. False if some number has no spelling that suits all the plans. */
bool templates_merge(Arena *arena, Plans plans, TemplateList templates, bool warns, EditTemplates *merged);
