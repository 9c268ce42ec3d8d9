#include "driver/rewrite/representatives.h"

#include "core/support/text.h"

#include <string.h>

ConstantSet deciding_constants(const Facts *facts)
{
    const Kernel *kernel = facts->kernel;
    ConstantSet set = kernel->template_constants | facts->branch_constants;
    VEC_FOR (variable, kernel->variables)
        set |= variable->constants;
    VEC_FOR (launch, kernel->launches)
        set |= launch.block_constants | launch.shared_constants;
    VEC_FOR (stmt, kernel->statements) {
        const StmtFacts *known = facts_of(facts, stmt);
        bool is_only_result = stmt->kind == STMT_STORE || stmt->kind == STMT_ASSIGN || stmt->kind == STMT_ATOMIC;
        VEC_FOR (access, known->accesses) {
            set |= access_constants(facts, access);
            is_only_result &= !(access->spaces & SPACE_SHARED);
        }
        set |= known->condition ? known->condition->constants : 0;
        set |= known->value && !is_only_result ? known->value->constants : 0;
    }
    return set;
}

static bool same_launch(const Launch *a, const Launch *b)
{
    return !memcmp(a->block, b->block, sizeof a->block) && a->shared_bytes == b->shared_bytes &&
           a->block_constants == b->block_constants && a->shared_constants == b->shared_constants &&
           a->arguments.count == b->arguments.count &&
           (!a->arguments.count ||
            !memcmp(a->arguments.items, b->arguments.items, a->arguments.count * sizeof(int64_t)));
}

static bool is_plain(const Kernel *kernel)
{
    return kernel->body && !kernel->is_off && !kernel->is_probe && !kernel->by_architecture.count &&
           !kernel->is_observed && !kernel->opts_into_shared;
}

bool represents(const Kernel *kernel, ConstantSet deciding, const Kernel *other)
{
    if (deciding & CONSTANT_UNNAMED || !is_plain(kernel) || !is_plain(other) ||
        kernel->statements.count != other->statements.count || kernel->constants.count != other->constants.count ||
        kernel->launches.count != other->launches.count || kernel->max_threads != other->max_threads)
        return false;
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *mine = &kernel->constants.items[i], *theirs = &other->constants.items[i];
        if (mine->type != theirs->type || (deciding >> i & 1 && mine->value != theirs->value) ||
            !string_equal(mine->name, theirs->name))
            return false;
    }
    for (size_t i = 0; i < kernel->launches.count; i++)
        if (!same_launch(&kernel->launches.items[i], &other->launches.items[i]))
            return false;
    return true;
}
