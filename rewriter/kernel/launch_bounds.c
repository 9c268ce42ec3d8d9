#include "rewriter/kernel/launch_bounds.h"

#include "core/support/text.h"
#include "rewriter/source/placeholders.h"

#include <string.h>

static bool is_due(const Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    const Function *function = kernel->function;
    if (!kernel->steering.blocks || kernel->max_threads || !span_editable(function->name_span) ||
        !function->can_be_copied || !plan->instance->launches.all_visible || !shape_is_known(plan->premises.shape) ||
        !shape_equal(plan->premises.tested, (Shape){0}))
        return false;
    const char *head =
        span_text(plan->arena, (Span){function->span.file, function->span.begin, function->body_span.begin, true});
    return !strstr(head, "launch_bounds") && !strstr(head, "maxnreg") && !strstr(head, "amdgpu_");
}

const char *bounds_before(const Plan *plan, const char *name)
{
    enum { SIMDS = 4 };
    if (!is_due(plan))
        return name;
    Arena *arena = plan->arena;
    const Target *target = targets_first(plan->options->targets);
    const bool is_amd = target->vendor == VENDOR_AMD;
    const int64_t threads = shape_threads(plan->premises.shape), blocks = plan->subject->kernel->steering.blocks;
    /* HIP's second argument counts the waves on one SIMD. */
    const int64_t waves = blocks * ((threads + target->wave_lanes - 1) / target->wave_lanes);
    const char *most = mark_number(arena, threads, plan->premises.shape_constants, true);
    const char *least = mark_number(arena, is_amd ? (waves + SIMDS - 1) / SIMDS : blocks, 0, true);
    if (!plan->constants)
        return string_format(arena, "__launch_bounds__(%s, %s) %s", most, least, name);
    /* Behind a closed gate the shape may be another, so the bounds are then those that the compiler assumes. */
    const char *gate = mark_text(arena, MARK_GATE, 0, 0);
    return string_format(arena, "__launch_bounds__((%s) ? %s : %d, (%s) ? %s : %d)\n%s", gate, most,
                         is_amd ? MAX_BLOCK_THREADS : 0, gate, least, is_amd, name);
}

void bounds_write(const Plan *plan, Page *page)
{
    const Function *function = plan->subject->kernel->function;
    if (!is_due(plan) || plan->map_count || plan_stages_by_entry(plan))
        return;
    const Span place = {function->span.file, function->name_span.begin, function->name_span.begin, true};
    /* The name has a stand-in, or its line would get no indentation. */
    const char *text = lines_format(page, bounds_before(plan, "?"), lines_indentation(page->arena, function->span));
    VEC_PUSH(page->arena, page->edits, (Edit){place, string_slice(page->arena, text, strlen(text) - strlen("?"))});
}
