#include "rewriter/kernel/alias_check.h"

#include "core/support/text.h"
#include "rewriter/expressions/access_bounds.h"
#include "rewriter/kernel/gate.h"

static const Variable *source_of(Bypass bypass)
{
    return bypass.read->roots.items[0];
}

static const Variable *target_of(Bypass bypass)
{
    return bypass.write->roots.items[0];
}

/* Those between the same two parameters as `model`. */
static Bypasses pair_of(Arena *arena, Bypasses bypasses, Bypass model)
{
    Bypasses pair = {0};
    VEC_FOR (bypass, bypasses)
        if (source_of(bypass) == source_of(model) && target_of(bypass) == target_of(model))
            VEC_PUSH(arena, pair, bypass);
    return pair;
}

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

static bool add_reach(const Plan *plan, const Access *access, Reaches *reaches, Strings *texts)
{
    const char *text = reach_text(plan, access, reaches);
    if (text && !strings_contain(*texts, text))
        VEC_PUSH(plan->arena, *texts, text);
    return text;
}

static const char *united(Arena *arena, Strings ranges)
{
    Text text = {.arena = arena};
    VEC_FOR (range, ranges)
        text_addf(&text, ranges.count > 1 ? "%s(%s)" : "%s%s", text.length ? " |\n\t\t" : "", range);
    return text_string(&text);
}

/* One test for each pair of parameters. Empty if some access has no bounds. */
static Strings bound_tests(const Plan *plan, Bypasses bypasses, Reaches *reaches)
{
    Strings tests = {0};
    VEC_FOR (model, bypasses) {
        const Bypasses pair = pair_of(plan->arena, bypasses, model);
        if (pair.items[0].read != model.read || pair.items[0].write != model.write)
            continue;
        Strings reads = {0}, writes = {0};
        VEC_FOR (bypass, pair)
            if (!add_reach(plan, bypass.read, reaches, &reads) || !add_reach(plan, bypass.write, reaches, &writes))
                return (Strings){0};
        VEC_PUSH(plan->arena, tests,
                 string_format(plan->arena, "copylift::never_meet(\n\t%s, %s,\n\t%s, %s)", source_of(model)->name,
                               united(plan->arena, reads), target_of(model)->name, united(plan->arena, writes)));
    }
    return tests;
}

static Reaches new_reaches(const Plan *plan)
{
    return (Reaches){.names = names_for_kernel(plan->arena, plan->subject->unit, plan->subject->kernel)};
}

bool alias_check_is_possible(const Plan *plan, Bypasses bypasses)
{
    Reaches reaches = new_reaches(plan);
    Plan tested = *plan;
    const bool is_bounded = bound_tests(plan, bypasses, &reaches).count;
    tested.constants |= reaches.constants;
    return is_bounded && !gate_settle(&tested);
}

ConstantSet alias_check_constants(const Plan *plan, Bypasses bypasses)
{
    Reaches reaches = bypasses.count ? new_reaches(plan) : (Reaches){0};
    bound_tests(plan, bypasses, &reaches);
    return reaches.constants;
}

const char *alias_check_declarations(Writer *writer)
{
    const Plan *plan = writer->plan;
    Reaches reaches = new_reaches(plan);
    const Strings tests = bound_tests(plan, plan_bypasses(plan, false), &reaches);
    Text text = {.arena = plan->arena};
    VEC_FOR (range, reaches.named)
        text_addf(&text, "const copylift::range %s = %s;\n", range.name, range.text);
    text_addf(&text, "const bool %s =", writer->apart);
    for (size_t i = 0; i < tests.count; i++)
        text_addf(&text, "%s %s", i ? " &&" : "", tests.items[i]);
    text_add(&text, ";\n");
    return text_string(&text);
}

Strings alias_check_by_driver(const Plan *plan)
{
    const Bypasses bypasses = plan_bypasses(plan, true);
    Strings tests = {0};
    VEC_FOR (model, bypasses) {
        const Bypasses pair = pair_of(plan->arena, bypasses, model);
        bool steps_back = false;
        VEC_FOR (bypass, pair)
            steps_back |= may_step_back(bypass.read->address) || may_step_back(bypass.write->address);
        const char *test = string_format(plan->arena, "copylift::are_apart(%s, %s%s)", source_of(model)->name,
                                         target_of(model)->name, steps_back ? ", copylift::either_may_be_an_end" : "");
        if (!strings_contain(tests, test))
            VEC_PUSH(plan->arena, tests, test);
    }
    return tests;
}
