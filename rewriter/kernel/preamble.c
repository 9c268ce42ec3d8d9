#include "rewriter/kernel/preamble.h"

#include "analysis/values/scope.h"
#include "core/support/text.h"
#include "rewriter/kernel/address_swizzle.h"
#include "rewriter/kernel/alias_check.h"
#include "rewriter/kernel/tma.h"
#include "transforms/plan/gate.h"

enum { LIST_WIDTH = 92 };

/* ---- Run-time tests ---- */

static const Code *shape_test(const Emitter *e)
{
    const bool has_map = e->plan->decided.maps.count && !e->call;
    return CODE("@block_is(%c%c)", has_map ? CODE("%n, ", e->names->maps[0]) : NULL,
                emit_shape(e, e->plan->assumed.shape, has_map));
}

static const Code *precondition_test(const Emitter *e, Precondition precondition)
{
    const char *name = precondition.parameter->variable->name;
    const int number = (int)precondition.number;
    const bool is_signed = precondition.parameter->type->is_signed;
    if (precondition.kind == PRECONDITION_MULTIPLE)
        return CODE("%n %s %c == 0", name, "%", code_number(e->arena, number, NUMBER_INT, 0));
    if (precondition.kind == PRECONDITION_AT_MOST)
        return CODE("%n <= %d", name, number);
    if (precondition.kind == PRECONDITION_SPANS_GRID)
        return CODE("%n >= %s * gridDim.x * blockDim.x", name, is_signed ? "1LL" : "1ULL");
    return CODE("%n >= %s%s%c", name, precondition.widths > 1 ? "2 * " : "",
                is_signed ? "int(blockDim.x)" : "blockDim.x", number ? CODE(" + %d", number) : NULL);
}

static const Code *run_time_tests(const Emitter *e)
{
    Codes tests = {0};
    if (plan_has_gate(e->plan))
        VEC_PUSH(e->arena, tests, CODE("%n", e->names->proved));
    if (!shape_equal(e->plan->assumed.shape, (Shape){0}))
        VEC_PUSH(e->arena, tests, shape_test(e));
    VEC_FOR (precondition, e->plan->assumed.preconditions)
        VEC_PUSH(e->arena, tests, precondition_test(e, precondition));
    VEC_FOR (test, e->plan->assumed.block_tests)
        codes_add_once(e->arena, &tests, emit_value(e, test));
    return code_join(e->arena, tests, " && ");
}

/* ---- The alias check ---- */

static const Code *alias_check(const Emitter *e)
{
    VEC(const Pipeline *) pipelines = {0};
    VEC_FOR (pipeline, e->plan->decided.pipelines)
        VEC_PUSH(e->arena, pipelines, pipeline);
    VEC_FOR (prefetch, e->plan->decided.register_prefetches)
        VEC_PUSH(e->arena, pipelines, &prefetch->pipeline);
    AliasTests tests = {0};
    VEC_FOR (pipeline, pipelines)
        VEC_FOR (test, pipeline->alias_tests)
            if (!pipeline->asks_driver)
                VEC_PUSH(e->arena, tests, test);
    return print_alias_check(e->plan->subject->kernel, &e->names->taken, tests, e->names->apart);
}

/* ---- The stage count ---- */

static const Code *stages_that_fit(const Emitter *e, const Code *wanted)
{
    const StageFit *fit = &e->plan->decided.fit;
    if (!fit->sizes.count)
        return wanted;
    Codes sizes = {0};
    VEC_FOR (size, fit->sizes)
        VEC_PUSH(e->arena, sizes, emit_value(e, size));
    const Code *others = fit->other_bytes ? CODE(", %c", emit_value(e, fit->other_bytes)) : NULL;
    const Code *alignment = others || fit->alignment != CHUNK_BYTES ? CODE(", %c", emit_size(e, fit->alignment)) : NULL;
    const Code *list = code_fill(e->arena, sizes, ",", LIST_WIDTH);
    const bool is_short = sizes.count == 1 && !others;
    return CODE(is_short ? "@stages_that_fit<%c%c%c>(%c)" : "@stages_that_fit<%c%c%c>(\n\t%i)", wanted, alignment,
                others, list);
}

static const Code *gate_comment(const Emitter *e)
{
    VEC_FOR (site, e->plan->sites)
        if (rung_is_async(site.rung))
            return CODE("// Copies are asynchronous where this holds, and plain otherwise.");
    if (e->plan->decided.register_prefetches.count)
        return CODE("// Loads run ahead only where this holds.");
    return CODE("// The shared layout changes only where this holds.");
}

/* A build that compiles code which the proofs left out gets a closed gate. */
static const Code *gate_declaration(const Emitter *e)
{
    const GateTests tests = gate_tests(e->plan);
    Codes conditions = {0};
    VEC_FOR (test, tests)
        if (test.constant->is_build_condition)
            codes_add_once(e->arena, &conditions, CODE("%s", test.constant->name));
    const bool tests_constants = !conditions.count || conditions.count < tests.count;
    const Code *open =
        CODE("constexpr bool %n = %c;", e->names->proved,
             tests_constants ? code_new(e->arena, (Code){.kind = CODE_GATE, .value = true}) : CODE("true"));
    if (!conditions.count)
        return open;
    const Code *margin = code_new(e->arena, (Code){.kind = CODE_LINE, .value = true});
    return CODE("// The #if shuts out builds whose code was not analysed.%c#if %c\nconstexpr bool %n = "
                "false;%c#else\n%c%c#endif",
                margin, code_join(e->arena, conditions, " || "), e->names->proved, margin, open, margin);
}

static void assert_late_constants(Emitter *e, const Stmt *body)
{
    const Kernel *kernel = e->plan->subject->kernel;
    for (size_t i = kernel->constants.count; i-- > 0;) {
        const Constant *constant = &kernel->constants.items[i];
        if (e->plan->assumed.asserted >> i & 1 && span_contains(body->span, constant->local_declaration))
            editor_prepend_after(
                &e->editor, body, constant->local_declaration,
                CODE(constant->is_enumeration ? "static_assert(int(%s) == %s, %s);" : "static_assert(%s == %s, %s);",
                     constant->name, string_format(e->arena, "%lld", (long long)constant->value),
                     "\"the asynchronous copies are proved for this value\""));
    }
}

void preamble_insert(Emitter *e, const Stmt *body, const char *entry_stages)
{
    const Plan *plan = e->plan;
    const NewNames *names = e->names;
    VEC_FOR (edit, e->lambda_edits)
        VEC_PUSH(e->arena, e->editor.edits, edit);
    const Code *tma = plan->decided.tma_copies.count && !e->call ? tma_declaration(e) : NULL;
    const Code *swizzles = swizzle_declarations(e);
    Codes lines = {0};
    if (!e->call && (e->uses_proved || e->uses_lifted) && !plan->decided.maps.count)
        VEC_PUSH(e->arena, lines, gate_comment(e));
    if (e->uses_proved && !inherits_gate(e))
        VEC_PUSH(e->arena, lines, gate_declaration(e));
    if (e->uses_lifted)
        VEC_PUSH(e->arena, lines, CODE("const bool %n = %c;", names->lifted, run_time_tests(e)));
    if (e->uses_stages && !inherits_gate(e) && entry_stages != names->stages) {
        const Code *count =
            stages_that_fit(e, entry_stages ? CODE("%n", entry_stages) : CODE("%d", plan->decided.stages));
        VEC_PUSH(e->arena, lines,
                 CODE("constexpr int %n = %c;", names->stages,
                      plan_has_gate(plan) ? CODE("%n ? %c : 1", names->proved, count) : count));
    }
    VEC_PUSH(e->arena, lines, e->call ? NULL : alias_check(e));
    VEC_PUSH(e->arena, lines, tma);
    VEC_PUSH(e->arena, lines, swizzles);
    const Code *code = code_join(e->arena, lines, "\n");
    const Stmt *leading = e->call ? NULL : last_leading_constant(plan->subject->kernel);
    assert_late_constants(e, body);
    if (code && leading)
        editor_prepend_after(&e->editor, body, leading->span, code);
    else if (code)
        editor_prepend(&e->editor, body, code);
}
