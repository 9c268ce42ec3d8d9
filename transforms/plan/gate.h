/* The gate: the test of the constants under which a plan's proofs hold in another build or instantiation.
 *
 * Behind a closed gate every copy is a plain assignment and every pipeline has one stage. */
#pragma once

#include "transforms/plan/plan.h"

typedef struct {
    enum {
        TEST_VALUE,
        TEST_TYPE,
        TEST_ARITHMETIC,
        TEST_FLOATING,
        TEST_FUNCTION
    } kind; /* the value of a type is its size */
    const Constant *constant;
    const char *type_name;
    int64_t value;
} GateTest;

typedef VEC(GateTest) GateTests;

/* What every plan of the kernel assumes: whatever decides which code it has. */
Assumptions gate_base(const Plan *plan);
/* The pass that puts the assumed constants in terms that the kernel can name. */
PassResult gate_settle(Plan *plan);
/* Why a gate could not test these constants, or NULL. */
const Reason *gate_check(const Plan *plan, ConstantSet constants);
/* True if a class among the template arguments decides what the kernel does, and the gate can test only its size. */
bool gate_may_miss_class(const Kernel *kernel);
bool gate_is_visible(const Plan *plan, const Function *function);
GateTests gate_tests(const Plan *plan);
/* True if the gate of `plan` would be open for `other`, an instantiation that may have no plan like it. */
bool gate_admits(const Plan *plan, const Kernel *other);
/* True if the gate tests more than the kernel's own constants, which host code cannot name. */
bool gate_tests_outer_constants(const Plan *plan);
/* True if the gate closes on some architecture, which is no reason for a warning. */
bool gate_tests_target(const Plan *plan);
/* Sets `calls_may_differ` for the instantiations of one kernel. */
void gate_compare_calls(Instance *const *instances, size_t count);
