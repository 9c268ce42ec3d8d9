#include "transforms/plan/gate.h"

#include "analysis/values/scope.h"
#include "core/support/text.h"
#include "matchers/conversions.h"

static ConstantSet bit(size_t index)
{
    return (ConstantSet)1 << index;
}

Assumptions gate_base(const Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    Assumptions base = {.constants = kernel->template_constants};
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *constant = &kernel->constants.items[i];
        /* No proof looks into floating-point values, but one may rest on the width of an integer. */
        if (plan->constraints.tests_arguments && constant->scope == kernel->function)
            base.constants |= bit(i);
        else if (kernel->only_computes_numbers && base.constants & bit(i) && constant->type->kind == TYPE_FLOAT)
            base.arithmetic |= bit(i);
    }
    base.constants = (base.constants & ~base.arithmetic) | plan->subject->facts->branch_constants;
    return base;
}

/* A helper's template parameter is replaced by the constants that decide it. */
static const Reason *name_in_kernel(const Plan *plan, ConstantSet *constants)
{
    const Kernel *kernel = plan->subject->kernel;
    ConstantSet done = 0;
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *constant = &kernel->constants.items[i];
        if (*constants & bit(i) && constant->function && constant->function->has_namesake)
            *constants |= CONSTANT_UNNAMED;
        if (!(*constants & bit(i)) || constant->local_declaration.file || constant->is_build_condition ||
            constant_is_visible(plan->subject->unit, constant, kernel->function))
            continue;
        if (!constant->scope)
            return refusal(plan->arena, REASON_UNTESTABLE_CONSTANT, NULL, NULL,
                           "left alone: the proof rests on '%s', which is not defined before the kernel",
                           constant->name);
        done |= bit(i);
        *constants = (*constants | constant->decided_by) & ~done;
        i = (size_t)-1;
    }
    if (*constants & kernel->arbitrary_constants)
        return refusal(plan->arena, REASON_NOT_INSTANTIATED, NULL, NULL,
                       "left alone: the proof needs the value of '%s', and the template is never instantiated",
                       kernel->constants.items[__builtin_ctzll(*constants & kernel->arbitrary_constants)].name);
    if (*constants & CONSTANT_UNNAMED)
        return refusal(plan->arena, REASON_UNTESTABLE_CONSTANT, NULL, NULL,
                       "left alone: the proof rests on a value that another build may change");
    return NULL;
}

const Reason *gate_check(const Plan *plan, ConstantSet constants)
{
    return name_in_kernel(plan, &constants);
}

static bool calls_may_differ(const Kernel *kernel)
{
    VEC_FOR (stmt, kernel->statements)
        if (stmt->kind == STMT_CALL && (kernel->template_constants || stmt->callee.function->template_span.file))
            return true;
    return false;
}

void gate_compare_calls(Instance *const *instances, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= calls_may_differ(instances[i]->subject.kernel);
    for (size_t i = 0; i < count; i++)
        instances[i]->calls_may_differ = any;
}

/* Another instantiation may call other helpers or take other branches, which a barrier may have to order. */
static bool structure_may_differ(const Plan *plan)
{
    const ConstantSet tested =
        plan->assumed.constants | (calls_may_differ(plan->subject->kernel) ? 0 : plan->assumed.arithmetic);
    return (plan->instance->calls_may_differ && tested) || plan->subject->facts->branch_constants;
}

static void assume_no_conversions(Plan *plan)
{
    VEC_FOR (site, plan->sites) {
        if (site.rejections[REJECT_ASYNC] || site.copy->refusal || site.copy->is_write_back)
            continue;
        const TypeNeeds needs = copy_type_needs(plan->subject, site.copy);
        plan->assumed.constants |= needs.same | (needs.floating & ~plan->assumed.arithmetic);
        plan->assumed.floating |= needs.floating;
    }
}

PassResult gate_settle(Plan *plan)
{
    assume_no_conversions(plan);
    const Reason *reason = name_in_kernel(plan, &plan->assumed.constants);
    plan->assumed.asserted = plan->assumed.constants & late_constants(plan->subject->kernel);
    plan->assumed.constants &= ~plan->assumed.asserted;
    plan->assumed.arithmetic &= ~plan->assumed.constants;
    plan->decided.keeps_barriers_behind_gate = structure_may_differ(plan);
    return reason ? plan_give_up(plan, NULL, reason) : PASS_DONE;
}

bool gate_is_visible(const Plan *plan, const Function *function)
{
    const Kernel *kernel = plan->subject->kernel;
    for (size_t i = 0; i < kernel->constants.count; i++)
        if ((plan->assumed.constants | plan->assumed.arithmetic) & bit(i) &&
            !constant_is_visible(plan->subject->unit, &kernel->constants.items[i], function))
            return false;
    return true;
}

/* True for a tag, traits or a functor, which matters for more than the bytes that it holds. */
static bool decides_code(const Kernel *kernel, const Constant *constant)
{
    return constant->type && constant->type->kind == TYPE_RECORD &&
           (constant->type->size <= 1 || kernel->has_class_argument);
}

static const char *exact_type(const Kernel *kernel, const Constant *constant)
{
    return type_is_builtin(constant->type)  ? constant->type->spelling
           : decides_code(kernel, constant) ? constant->argument_name
                                            : NULL;
}

bool gate_may_miss_class(const Kernel *kernel)
{
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *constant = &kernel->constants.items[i];
        if (kernel->template_constants & bit(i) && decides_code(kernel, constant) && !constant->argument_name)
            return true;
    }
    return false;
}

GateTests gate_tests(const Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    GateTests tests = {0};
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *constant = &kernel->constants.items[i];
        GateTest test = {.constant = constant, .value = constant->type ? constant->type->size : constant->value};
        /* For any other class its size stands, and the header checks the rest. */
        test.type_name = constant->type ? exact_type(kernel, constant) : NULL;
        test.kind = plan->assumed.arithmetic & bit(i)
                        ? (plan->assumed.floating & bit(i) ? TEST_FLOATING : TEST_ARITHMETIC)
                    : constant->function ? TEST_FUNCTION
                    : test.type_name     ? TEST_TYPE
                                         : TEST_VALUE;
        if ((plan->assumed.constants | plan->assumed.arithmetic) & bit(i) &&
            (!constant->type || test.value || test.type_name))
            VEC_PUSH(plan->arena, tests, test);
    }
    return tests;
}

static bool passes_test(const Kernel *kernel, const Constant *tested, const Constant *other)
{
    if (!tested->type || !other->type)
        return tested->value == other->value;
    return exact_type(kernel, tested) ? string_equal(tested->type->spelling, other->type->spelling)
                                      : !tested->type->size || tested->type->size == other->type->size;
}

static bool is_number(const Plan *plan, size_t constant, const Type *type)
{
    return type_is_builtin(type) && (type->kind == TYPE_FLOAT || !(plan->assumed.floating & bit(constant)));
}

bool gate_admits(const Plan *plan, const Kernel *other)
{
    const Kernel *kernel = plan->subject->kernel;
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *mine = &kernel->constants.items[i];
        VEC_FOR (theirs, other->constants) {
            const bool same_scope = span_same(mine->local_declaration, theirs.local_declaration) &&
                                    !mine->scope == !theirs.scope &&
                                    (!mine->scope || span_same(mine->scope->span, theirs.scope->span));
            if (!same_scope || !string_equal(mine->name, theirs.name))
                continue;
            if (plan->assumed.constants & bit(i)
                    ? !passes_test(kernel, mine, &theirs)
                    : plan->assumed.arithmetic & bit(i) && !is_number(plan, i, theirs.type))
                return false;
        }
    }
    return true;
}

bool gate_tests_outer_constants(const Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    return (plan->assumed.constants | plan->assumed.arithmetic) & ~local_constants(kernel) & ~build_conditions(kernel);
}

bool gate_tests_target(const Plan *plan)
{
    const GateTests tests = gate_tests(plan);
    VEC_FOR (test, tests)
        if (string_starts_with(test.constant->name, "copylift::"))
            return true;
    return false;
}
