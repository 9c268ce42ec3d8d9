#include "analysis/values/alias.h"

#include "core/support/text.h"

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
    return !a->is_restrict && !b->is_restrict && !aliasing->parameters_are_distinct;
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

bool are_through_two_parameters(const Access *a, const Access *b)
{
    return is_through_one_parameter(a) && is_through_one_parameter(b) && a->roots.items[0] != b->roots.items[0];
}

/* "params.in.data" for a field of a kernel parameter; NULL for any other term. */
static const char *path_of(Arena *arena, const Term *term)
{
    term = term_strip(term);
    if (term->kind == TERM_PARAMETER)
        return term->type->has_private_part ? NULL : term->variable->name;
    const char *record = term->kind == TERM_EXTRACT && term->text ? path_of(arena, term->a) : NULL;
    return record ? string_format(arena, "%s.%s", record, term->text) : NULL;
}

const char *access_argument(Arena *arena, const Access *access)
{
    if (is_through_one_parameter(access))
        return access->roots.items[0]->name;
    if (!access->address || access->any_global || access->spaces != SPACE_GLOBAL)
        return NULL;
    const Term *base = access->address;
    while (base->a && base->a->type->kind == TYPE_POINTER && base->kind != TERM_LOAD && base->kind != TERM_PURE &&
           (base->kind != TERM_CARRIED || base->step))
        base = base->a;
    return base->kind == TERM_EXTRACT ? path_of(arena, base) : NULL;
}

bool are_through_two_arguments(Arena *arena, const Access *a, const Access *b)
{
    const char *first = access_argument(arena, a), *second = access_argument(arena, b);
    return first && second && !string_equal(first, second);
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

bool access_may_learn(const Access *access)
{
    const StmtKind kind = access->stmt ? access->stmt->kind : STMT_OPAQUE;
    return access_may_signal(access) && kind != STMT_STORE && (kind != STMT_ATOMIC || access->stmt->variable);
}

bool access_may_signal(const Access *access)
{
    return access->is_atomic || access->is_volatile;
}
