/* Conversions that this build does not make, but that C++ would make by itself for other types.
 *
 *   s[t] = ok ? g[i] : 0.0f;          rounds an integer g[i] to float
 *   const float &v = g[i];            binds a rounded temporary, if g points to doubles
 *   ((const float *)g)[i]             is then half of another element */
#pragma once

#include "matchers/copy.h"

/* The typedefs and template arguments that must keep a property for the copy to leave its value as it is. */
typedef struct {
    ConstantSet same;     /* stay the types that they are */
    ConstantSet floating; /* stay float or double */
} TypeNeeds;

TypeNeeds copy_type_needs(const Subject *subject, const Copy *copy);
/* True if writing a guarded copy as `ok ? g[i] : fill` would round an integer source in another build. */
bool selection_would_round(const Subject *subject, const Copy *copy);
/* The fill as the source has it, where converting it as this build does would be wrong for another type. Else NULL. */
const Term *fill_before_conversion(const Facts *facts, const Copy *copy, const Term *fill);
/* The types among the constants, with a helper's template parameters replaced by what decides them. */
ConstantSet deciding_types(const Kernel *kernel, ConstantSet set);
