#include "frontend/lower/constexpr_if.h"

#include "frontend/lower/build.h"
#include "frontend/lower/types.h"

/* Replaces the template parameters of helpers by the constants that decide them. */
static ConstantSet outermost_constants(const Kernel *kernel, ConstantSet set)
{
    ConstantSet of_helpers = 0;
    for (ConstantSet known = 0; known != set;) {
        known = set;
        for (size_t i = 0; i < kernel->constants.count; i++) {
            const Constant *constant = &kernel->constants.items[i];
            if (set >> i & 1 && constant->scope && constant->scope != kernel->function) {
                of_helpers |= (ConstantSet)1 << i;
                set |= constant->decided_by;
            }
        }
    }
    return set & ~of_helpers;
}

/* The output tells one class from another only by its size. */
static bool can_be_tested(const Kernel *kernel, ConstantSet set)
{
    for (size_t i = 0; i < kernel->constants.count; i++)
        if (set >> i & 1 && kernel->constants.items[i].type && !type_is_builtin(kernel->constants.items[i].type))
            return false;
    return !(set & CONSTANT_UNNAMED);
}

void decide_constexpr_if(Lowering *l, Stmt *branch, ConstantSet constants)
{
    const ConstantSet deciding = outermost_constants(l->kernel, constants);
    branch->condition->constants = constants;
    /* The type of a lambda's `auto` parameter is no named constant. */
    if (!constants || l->frame->function->is_lambda || !can_be_tested(l->kernel, deciding))
        return;
    branch->condition = expr_integer(l, type_bool(l->parser), 1);
    if (deciding || l->frame->self) {
        branch->condition->constants = constants;
        return;
    }
    branch->is_configured = false;
    branch->is_settled = true;
    branch->otherwise = NULL;
}
