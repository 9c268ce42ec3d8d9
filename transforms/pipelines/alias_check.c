#include "transforms/pipelines/alias_check.h"

#include "transforms/ranges/access_bounds.h"

/* True unless the address is made of sums and products alone. */
static bool may_step_back(const Term *term)
{
    if (!term || term->kind == TERM_LOAD)
        return false;
    const bool subtracts = (term->kind == TERM_UNARY || term->kind == TERM_BINARY) &&
                           (term->op == OP_SUB || term->op == OP_NEGATE || term->op == OP_BIT_NOT);
    return subtracts || (term->kind == TERM_INTEGER && term->value < 0) || term->kind == TERM_SUMMARY ||
           (term->kind == TERM_CARRIED && !term->step) || may_step_back(term->a) || may_step_back(term->b) ||
           may_step_back(term->c) || may_step_back(term->step);
}

static bool is_between(Bypass bypass, const AliasTest *test)
{
    return bypass.read->roots.items[0] == test->source && bypass.write->roots.items[0] == test->target;
}

AliasTests alias_tests_by_driver(const Plan *plan, Bypasses bypasses)
{
    AliasTests tests = {0};
    VEC_FOR (bypass, bypasses) {
        size_t i = 0;
        while (i < tests.count && !is_between(bypass, &tests.items[i]))
            i++;
        if (i == tests.count)
            VEC_PUSH(plan->arena, tests,
                     (AliasTest){.source = bypass.read->roots.items[0],
                                 .target = bypass.write->roots.items[0],
                                 .counts_elements = true});
        tests.items[i].may_step_back |= may_step_back(bypass.read->address) || may_step_back(bypass.write->address);
        tests.items[i].counts_elements &= accesses_one_element(bypass.read) && accesses_one_element(bypass.write);
    }
    return tests;
}

AliasTests alias_tests_in_kernel(const Plan *plan, Bypasses bypasses, ConstantSet *constants)
{
    const AliasTests tests = alias_tests_by_driver(plan, bypasses);
    for (AliasTest *test = tests.items; test != tests.items + tests.count; test++) {
        Accesses seen = {0};
        VEC_FOR (bypass, bypasses) {
            for (int writes = 0; writes < 2 && is_between(bypass, test); writes++) {
                const Access *access = writes ? bypass.write : bypass.read;
                Terms *ranges = writes ? &test->writes : &test->reads;
                if (VEC_HAS(seen, access))
                    continue;
                VEC_PUSH(plan->arena, seen, access);
                const Term *range = access_bounds(plan->subject, access, test->counts_elements, constants);
                if (!range)
                    return (AliasTests){0};
                VEC_PUSH(plan->arena, *ranges, range);
            }
        }
    }
    return tests;
}
