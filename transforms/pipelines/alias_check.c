#include "transforms/pipelines/alias_check.h"

#include "core/support/text.h"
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

static bool is_between(const Plan *plan, EarlyRead early_read, const AliasTest *test)
{
    return string_equal(access_argument(plan->arena, early_read.read), test->source_name) &&
           string_equal(access_argument(plan->arena, early_read.write), test->target_name);
}

AliasTests alias_tests_by_driver(const Plan *plan, EarlyReads early_reads)
{
    AliasTests tests = {0};
    VEC_FOR (early_read, early_reads) {
        size_t i = 0;
        while (i < tests.count && !is_between(plan, early_read, &tests.items[i]))
            i++;
        if (i == tests.count)
            VEC_PUSH(plan->arena, tests,
                     (AliasTest){.source = early_read.read->roots.items[0],
                                 .target = early_read.write->roots.items[0],
                                 .source_name = access_argument(plan->arena, early_read.read),
                                 .target_name = access_argument(plan->arena, early_read.write),
                                 .counts_elements = true});
        tests.items[i].may_step_back |=
            may_step_back(early_read.read->address) || may_step_back(early_read.write->address);
        tests.items[i].counts_elements &=
            accesses_one_element(early_read.read) && accesses_one_element(early_read.write);
    }
    return tests;
}

AliasTests alias_tests_in_kernel(const Plan *plan, EarlyReads early_reads, ConstantSet *constants)
{
    VEC_FOR (early_read, early_reads)
        if (!are_through_two_arguments(plan->arena, early_read.read, early_read.write))
            return (AliasTests){0};
    const AliasTests tests = alias_tests_by_driver(plan, early_reads);
    for (AliasTest *test = tests.items; test != tests.items + tests.count; test++) {
        Accesses seen = {0};
        VEC_FOR (early_read, early_reads) {
            for (int writes = 0; writes < 2 && is_between(plan, early_read, test); writes++) {
                const Access *access = writes ? early_read.write : early_read.read;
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

AliasTests alias_tests_before_loop(const Plan *plan, EarlyReads early_reads, const Stmt *loop, ConstantSet *constants)
{
    AliasTests tests = {0};
    VEC_FOR (early_read, early_reads) {
        AliasTest own = {0};
        const Term *reads = access_bounds_in_loop(plan->subject, early_read.read, loop, &own.source_base, constants);
        const Term *writes = access_bounds_in_loop(plan->subject, early_read.write, loop, &own.target_base, constants);
        /* Accesses through one pointer are likely to meet, and the prefetch would then never run. */
        if (!reads || !writes || term_equal(own.source_base, own.target_base))
            return (AliasTests){0};
        size_t i = 0;
        while (i < tests.count && !(term_equal(tests.items[i].source_base, own.source_base) &&
                                    term_equal(tests.items[i].target_base, own.target_base)))
            i++;
        if (i == tests.count)
            VEC_PUSH(plan->arena, tests, own);
        VEC_PUSH(plan->arena, tests.items[i].reads, reads);
        VEC_PUSH(plan->arena, tests.items[i].writes, writes);
    }
    return tests;
}
