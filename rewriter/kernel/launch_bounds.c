#include "rewriter/kernel/launch_bounds.h"

void launch_bounds_insert(const Emitter *e, Editor *editor)
{
    const Instance *instance = e->plan->instance;
    const RegisterBound bound = instance->bound;
    const Span name = e->function->name_span;
    const Term *any = e->plan->decided.block_threads;
    const Code *threads =
        any ? emit_value(e, any)
            : code_number(e->arena, bound.threads, NUMBER_THREADS, instance->launches.block_constants);
    if (bound.kind == BOUND_BLOCKS)
        editor_replace(editor, e->function->lone_bound_end, CODE(", %d", bound.blocks));
    else if (bound.kind == BOUND_REGISTERS)
        editor_insert(editor, name.file, name.begin, CODE("@COPYLIFT_FITS(%c, %d) ", threads, bound.blocks));
    else if (bound.kind == BOUND_LARGEST_BLOCK || any)
        editor_insert(editor, name.file, name.begin,
                      instance->bound_varies || any ? CODE("__launch_bounds__(@bound_for(%c)) ", threads)
                                                    : CODE("__launch_bounds__(1024) "));
}
