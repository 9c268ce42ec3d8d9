#include "rewriter/kernel/launch_bounds.h"

#include "core/support/text.h"
#include "rewriter/source/placeholders.h"

ConstantSet bounds_constants(const Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    ConstantSet arguments = 0;
    for (size_t i = 0; i < kernel->constants.count && plan->instance->bound_varies; i++)
        if (kernel->constants.items[i].scope == kernel->function && !kernel->constants.items[i].type)
            arguments |= (ConstantSet)1 << i;
    return arguments;
}

const char *bounds_text(const Plan *plan)
{
    const RegisterBound bound = plan->instance->bound;
    const char *threads = mark_number(plan->arena, bound.threads, 0, false);
    if (bound.kind == BOUND_NONE || bound.kind == BOUND_BLOCKS)
        return "";
    if (bound.kind == BOUND_REGISTERS)
        return string_format(plan->arena, "COPYLIFT_FITS(%s, %d) ", threads, bound.blocks);
    return plan->instance->bound_varies
               ? string_format(plan->arena, "__launch_bounds__(copylift::bound_for(%s)) ", threads)
               : "__launch_bounds__(1024) ";
}

Edits bounds_edits(const Plan *plan)
{
    const Function *function = plan->subject->kernel->function;
    const RegisterBound bound = plan->instance->bound;
    const Span name = function->name_span;
    Edits edits = {0};
    if (bound.kind == BOUND_BLOCKS)
        VEC_PUSH(plan->arena, edits,
                 (Edit){function->lone_bound_end, string_format(plan->arena, ", %d", bound.blocks)});
    else if (bound.kind != BOUND_NONE)
        VEC_PUSH(plan->arena, edits, (Edit){{name.file, name.begin, name.begin, true}, bounds_text(plan)});
    return edits;
}

void bounds_write(const Plan *plan, Page *page)
{
    const Edits edits = bounds_edits(plan);
    VEC_FOR (edit, edits)
        if (!plan->map_count && !plan_stages_by_entry(plan))
            VEC_PUSH(page->arena, page->edits, edit);
}
