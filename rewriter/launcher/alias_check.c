#include "rewriter/launcher/alias_check.h"

#include "core/support/text.h"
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

/* Comparing what the launch can reach needs no driver, and tells apart two arrays of one allocation. */
static const char *reach_test(Plan *plan, Bypasses pair, Reaches *reaches)
{
    Strings reads = {0}, writes = {0};
    Reaches tried = *reaches;
    VEC_FOR (bypass, pair)
        if (!add_reach(plan, bypass.read, &tried, &reads) || !add_reach(plan, bypass.write, &tried, &writes))
            return NULL;
    Plan tested = *plan;
    tested.constants |= tried.constants;
    if (gate_settle(&tested))
        return NULL;
    plan->constants = tested.constants;
    *reaches = tried;
    return string_format(plan->arena, "copylift::never_meet(\n\t\t%s, %s,\n\t\t%s, %s)", source_of(pair.items[0])->name,
                         united(plan->arena, reads), target_of(pair.items[0])->name, united(plan->arena, writes));
}

static const char *driver_test(Arena *arena, Bypasses pair)
{
    bool steps_back = false;
    VEC_FOR (bypass, pair)
        steps_back |= may_step_back(bypass.read->address) || may_step_back(bypass.write->address);
    return string_format(arena, "copylift::are_apart(%s, %s%s)", source_of(pair.items[0])->name,
                         target_of(pair.items[0])->name, steps_back ? ", copylift::either_may_be_an_end" : "");
}

/* Another unit, rewritten for other launches, could then give the linker a second entry of the same name. */
static bool may_be_defined_elsewhere(const Subject *subject)
{
    const Function *function = subject->kernel->function;
    const Span head = {function->span.file, function->span.begin, function->name_span.begin, true};
    const bool is_private = function->has_internal_linkage ||
                            (source_file_same(head.file, subject->unit->main_file) && !subject->unit->is_included);
    return !is_private && (function->template_span.file || text_names(span_text(subject->arena, head), "inline"));
}

/* "" if the launches need no test, and NULL if there is none. */
static const char *pair_test(Plan *plan, Bypasses pair, Reaches *reaches)
{
    const char *test = reach_test(plan, pair, reaches);
    if (test)
        return test;
    if (!may_be_defined_elsewhere(plan->subject) &&
        launched_apart(&plan->subject->aliasing, source_of(pair.items[0]), target_of(pair.items[0])))
        return "";
    return plan->options->queries_allocations ? driver_test(plan->arena, pair) : NULL;
}

Separation separate_bypasses(Plan *plan, Bypasses bypasses, const char *launch)
{
    Separation separation = {.is_possible = true, .reaches = {.launch = launch}};
    if (bypasses.count)
        separation.reaches.names = names_for_kernel(plan->arena, plan->subject->unit, plan->subject->kernel);
    VEC_FOR (bypass, bypasses) {
        const char *test = pair_test(plan, pair_of(plan->arena, bypasses, bypass), &separation.reaches);
        const char *names = string_format(plan->arena, "%s and %s", source_of(bypass)->name, target_of(bypass)->name);
        separation.is_possible &= test != NULL;
        if (test && *test && !strings_contain(separation.tests, test))
            VEC_PUSH(plan->arena, separation.tests, test);
        if (test && !*test && !strings_contain(separation.trusted, names))
            VEC_PUSH(plan->arena, separation.trusted, names);
    }
    return separation;
}
