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
    if (bound.kind == BOUND_NONE)
        return "";
    if (bound.kind == BOUND_REGISTERS)
        return string_format(plan->arena, "COPYLIFT_FITS(%s, %d) ", threads, bound.blocks);
    return plan->instance->bound_varies
               ? string_format(plan->arena, "__launch_bounds__(copylift::bound_for(%s)) ", threads)
               : "__launch_bounds__(1024) ";
}

void bounds_write(const Plan *plan, Page *page)
{
    const Span name = plan->subject->kernel->function->name_span;
    if (!plan->map_count && !plan_stages_by_entry(plan) && *bounds_text(plan))
        VEC_PUSH(page->arena, page->edits, (Edit){{name.file, name.begin, name.begin, true}, bounds_text(plan)});
}
