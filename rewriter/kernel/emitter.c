#include "rewriter/kernel/emitter.h"

#include "core/support/text.h"
#include "transforms/plan/gate.h"

Emitter emitter_for_call(const Emitter *caller, const Stmt *call)
{
    return (Emitter){.arena = caller->arena,
                     .plan = caller->plan,
                     .names = caller->names,
                     .templates = caller->templates,
                     .call = call,
                     .role = plan_copies_within(caller->plan, call->body) || plan_step(caller->plan, call)->gives_source
                                 ? HELPER_COPIES
                                 : HELPER_READS,
                     .function = call->callee.function,
                     .editor = editor_new(caller->arena, call->callee.function)};
}

Printer emitter_printer(const Emitter *e)
{
    return (Printer){.arena = e->arena,
                     .row = e->names->row,
                     .column = e->names->column,
                     .pipe = e->names->pipe,
                     .kernel = e->plan->subject->kernel};
}

const Code *emit_value(const Emitter *e, const Term *term)
{
    const Printer printer = emitter_printer(e);
    return term ? print_value(&printer, term) : NULL;
}

const Code *emit_size(const Emitter *e, int64_t value)
{
    return code_number(e->arena, value, NUMBER_SIZE, 0);
}

const Code *emit_shape(const Emitter *e, Shape shape, bool all_axes)
{
    const int64_t *size = shape.size;
    Codes sizes = {0};
    for (int axis = 0; axis < (all_axes || size[2] != 1 || !size[0] ? 3 : size[1] != 1 ? 2 : 1); axis++)
        VEC_PUSH(e->arena, sizes,
                 size[axis]
                     ? code_number(e->arena, size[axis], NUMBER_SIZE, e->plan->instance->launches.block_constants)
                     : CODE("@any_size"));
    return code_join(e->arena, sizes, ", ");
}

const char *emit_condition(Emitter *e)
{
    e->uses_proved |= plan_has_gate(e->plan);
    e->uses_lifted |= plan_tests_at_run_time(e->plan);
    return plan_tests_at_run_time(e->plan) ? e->names->lifted : plan_has_gate(e->plan) ? e->names->proved : NULL;
}

const Code *emit_stage_count(Emitter *e)
{
    const Plan *plan = e->plan;
    e->uses_proved |= plan_has_gate(plan);
    e->uses_stages |= plan_has_gate(plan) || plan->decided.fit.sizes.count || plan_stages_by_entry(plan);
    return e->uses_stages ? CODE("%n", e->names->stages) : CODE("%d", plan->decided.stages);
}

const Code *emit_gated(Emitter *e, const Code *value, int otherwise, bool is_operand)
{
    if (!plan_has_gate(e->plan))
        return value;
    e->uses_proved = true;
    return CODE(is_operand ? "(%n ? %c : %d)" : "%n ? %c : %d", e->names->proved, value, otherwise);
}

const char *claim_once(const Emitter *e, const char **name, const Variable *variable, const char *suffix)
{
    if (!*name)
        *name = names_claim(&e->names->taken, string_format(e->arena, "%s_%s", variable->name, suffix));
    return *name;
}

const char *storage_name(const Emitter *e, const Variable *variable, const char *suffix)
{
    return claim_once(e, &e->names->storage[variable->id], variable, suffix);
}

void replace_statement(Emitter *e, const Stmt *stmt, Span span, const Code *code)
{
    editor_replace(&e->editor, span, lines_need_braces(stmt) ? CODE("{ %c }", code) : code);
}

bool inherits_gate(const Emitter *e)
{
    return e->call && (!gate_is_visible(e->plan, e->function) || (e->uses_stages && plan_stages_by_entry(e->plan)));
}
