#include "analysis/dependence/alias.h"

static size_t parameter_index(const Kernel *kernel, const Variable *parameter)
{
    size_t index = 0;
    while (kernel->parameters.items[index] != parameter)
        index++;
    return index;
}

static bool always_apart(const Kernel *kernel, size_t i, size_t j)
{
    VEC_FOR (launch, kernel->launches)
        if (!launch.allocations || !launch.allocations[i] || !launch.allocations[j] ||
            launch.allocations[i] == launch.allocations[j])
            return false;
    return true;
}

bool launched_apart(const Aliasing *aliasing, const Variable *a, const Variable *b)
{
    const Kernel *kernel = aliasing->kernel;
    const size_t i = parameter_index(kernel, a), j = parameter_index(kernel, b);
    VEC_FOR (sibling, aliasing->siblings)
        if (sibling->has_unseen_launches || sibling->parameters.count != kernel->parameters.count ||
            !always_apart(sibling, i, j))
            return false;
    return always_apart(kernel, i, j);
}

static bool is_global_root(const Variable *root)
{
    return root->storage == STORAGE_GLOBAL || (root->is_kernel_parameter && root->type->holds_pointer);
}

static bool roots_alias(const Aliasing *aliasing, const Variable *a, const Variable *b)
{
    if (a == b)
        return true;
    if (!a->is_kernel_parameter && !b->is_kernel_parameter)
        return false;
    if (a->is_restrict || b->is_restrict || aliasing->parameters_are_distinct)
        return false;
    const bool both_passed = a->is_kernel_parameter && b->is_kernel_parameter;
    return !(both_passed && aliasing->trust_launches && launched_apart(aliasing, a, b));
}

/* A pointer of unknown origin is not derived from a __restrict__ parameter, unless that is among its roots. */
static bool stray_reaches(const Access *stray, const Access *other)
{
    if (!stray->any_global)
        return false;
    if (other->any_global || !stray->address)
        return true;
    VEC_FOR (root, other->roots)
        if (is_global_root(root) && !root->is_restrict)
            return true;
    return false;
}

bool may_alias_in_global(const Aliasing *aliasing, const Access *a, const Access *b)
{
    if (!(a->spaces & b->spaces & SPACE_GLOBAL))
        return false;
    VEC_FOR (mine, a->roots)
        VEC_FOR (theirs, b->roots)
            if (is_global_root(mine) && is_global_root(theirs) && roots_alias(aliasing, mine, theirs))
                return true;
    return stray_reaches(a, b) || stray_reaches(b, a);
}

static bool is_through_one_parameter(const Access *access)
{
    const Variable *root = access->roots.count == 1 ? access->roots.items[0] : NULL;
    return root && access->address && !access->any_global && root->is_kernel_parameter &&
           root->type->kind == TYPE_POINTER && access->spaces == SPACE_GLOBAL;
}

bool launch_can_tell_apart(const Kernel *kernel, const Access *a, const Access *b)
{
    if (!is_through_one_parameter(a) || !is_through_one_parameter(b))
        return false;
    const size_t i = parameter_index(kernel, a->roots.items[0]), j = parameter_index(kernel, b->roots.items[0]);
    VEC_FOR (launch, kernel->launches)
        if (launch.allocations && launch.allocations[i] && launch.allocations[i] == launch.allocations[j])
            return false;
    return i != j;
}

bool same_shared_object(const Variable *a, const Variable *b)
{
    return a == b || (a->storage == STORAGE_DYNAMIC_SHARED && b->storage == STORAGE_DYNAMIC_SHARED);
}

bool access_may_touch(const Access *access, const Variable *shared)
{
    VEC_FOR (root, access->roots)
        if (same_shared_object(root, shared))
            return true;
    return false;
}

bool may_alias_in_shared(const Access *a, const Access *b)
{
    VEC_FOR (root, a->roots)
        if (variable_is_shared(root) && access_may_touch(b, root))
            return true;
    return false;
}

bool access_may_signal(const Access *access)
{
    return access->is_atomic || access->is_volatile;
}
