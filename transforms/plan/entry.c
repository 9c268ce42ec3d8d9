#include "transforms/plan/entry.h"

#include "core/support/source_tokens.h"
#include "core/support/text.h"

/* True if the launch's text can name what follows the kernel's definition. */
static bool entry_reaches(const Plan *plan, const Launch *launch)
{
    const Span definition = plan->subject->kernel->function->span;
    const SourceFile *only = plan->options->only_file;
    /* The new entry has no declaration before its definition. */
    const bool follows = source_file_same(launch->span.file, definition.file)
                             ? launch->span.begin > definition.end
                             : !source_file_same(definition.file, plan->subject->unit->main_file);
    return launch->callee_span.exact && follows && !launch->is_remote &&
           (!only || source_file_same(only, launch->span.file));
}

bool entry_needs_own_symbol(const Plan *plan)
{
    const Function *function = plan->subject->kernel->function;
    return function->is_inline && !function->has_internal_linkage &&
           !function_is_private(plan->subject->unit, function);
}

bool static_size_may_vary(const Plan *plan)
{
    ConstantSet deciding = 0;
    static_shared_bytes(plan->subject->kernel, &deciding);
    return deciding;
}

bool entry_needs_opt_in(const Plan *plan)
{
    const int64_t limit = plan->decided.dynamic_limit;
    return limit && (limit > STATIC_SHARED_LIMIT || static_size_may_vary(plan)) &&
           targets_all_have(plan->options, HAS_SHARED_OPT_IN);
}

bool launcher_only_asks_for_shared(const Plan *plan)
{
    VEC_FOR (pipeline, plan->decided.pipelines)
        if (pipeline->asks_driver)
            return false;
    return plan->decided.asks_for_shared && !plan->decided.maps.count;
}

bool launch_can_pick_entry(const Plan *plan, const Launch *launch)
{
    /* Host threads that set different limits on the second entry could fail each other's launches. */
    if (launch->sets_shared_limit &&
        (launch->shared_bytes < 0 || launch->shared_bytes != plan->instance->launches.dynamic_bytes))
        return false;
    /* The helper would no longer set the first entry's limit, on which a launch that sets none may rely. */
    VEC_FOR (other, plan->subject->kernel->launches)
        if (launch->sets_shared_limit && !other.sets_shared_limit)
            return false;
    /* Only there does the launch have text for the entry with all of its template arguments. */
    if (entry_needs_opt_in(plan) && !launch->pointer_span.file)
        return false;
    return span_editable(launch->statement) && launch->shared_span.exact && launch->shared_is_pure &&
           entry_reaches(plan, launch);
}

static bool all_named(Strings names)
{
    VEC_FOR (name, names)
        if (!*name)
            return false;
    return true;
}

static const char *entry_obstacle(const Plan *plan)
{
    const Function *function = plan->subject->kernel->function;
    if (!function->can_be_copied || !span_editable(function->span) || !span_editable(function->name_span) ||
        !all_named(function->parameter_names) || !all_named(function->template_parameter_names))
        return "the kernel cannot be given a second entry point";
    const Kernel *kernel = plan->subject->kernel;
    if (function->has_namesake)
        return "a launch of its name may reach an overload or a specialisation";
    if (function->has_attributes_elsewhere || kernel->is_observed)
        return "a second entry point would lack what another declaration or the host says of the first";
    if (kernel->reads_own_name || span_names(function->parameters_span, "__grid_constant__"))
        return "its body would not be the same in a function of its own";
    VEC_FOR (parameter, kernel->parameters)
        if (!parameter->type->copies_bitwise)
            return string_format(plan->arena, "passing '%s' on would run its copy constructor", parameter->name);
    VEC_FOR (variable, kernel->variables)
        if (variable->storage == STORAGE_GLOBAL && span_contains(function->span, variable->name_span))
            return string_format(plan->arena, "two entry points would not share '%s'", variable->name);
    return NULL;
}

const Reason *entry_check(const Plan *plan)
{
    if (entry_obstacle(plan))
        return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL, "not prefetched: %s", entry_obstacle(plan));
    return NULL;
}

const Reason *entry_check_launches(const Plan *plan)
{
    VEC_FOR (launch, plan->subject->kernel->launches)
        if (launch_can_pick_entry(plan, &launch))
            return NULL;
    return refusal(plan->arena, REASON_LAUNCH_NOT_VISIBLE, NULL, NULL,
                   "not prefetched: no launch can be made to pass more dynamic shared memory");
}

/* Another unit can call the launcher if it has one definition, and a declaration beside the kernel's. */
static bool reaches_from_afar(const Plan *plan, const Launch *launch)
{
    const Function *function = plan->subject->kernel->function;
    return launch->is_remote && launch->callee_span.exact && launch->prototype.file && !plan->options->only_file &&
           !function->template_span.file && source_file_same(function->span.file, plan->subject->unit->main_file);
}

bool launch_can_call_launcher(const Plan *plan, const Launch *launch)
{
    if (launch->depends_on_order || !plan->subject->kernel->parameters.count ||
        !(entry_reaches(plan, launch) || reaches_from_afar(plan, launch)))
        return false;
    if (launch->configuration_span.file)
        return span_editable(launch->statement);
    if (!launch->api_span.file)
        return launch->open_span.file;
    return span_editable(launch->span) && launch->api_span.exact && launch->reference_span.exact &&
           source_token_in(launch->api_span.file, source_token_from(launch->api_span.file, launch->api_span.end), "(");
}

bool launcher_serves_other_units(const Plan *plan)
{
    VEC_FOR (launch, plan->subject->kernel->launches)
        if (launch.is_remote && launch_can_call_launcher(plan, &launch))
            return true;
    return false;
}

const Reason *launcher_check(const Plan *plan, const char *outcome)
{
    if (entry_obstacle(plan))
        return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL, "%s: %s", outcome, entry_obstacle(plan));
    VEC_FOR (launch, plan->subject->kernel->launches)
        if (launch_can_call_launcher(plan, &launch))
            return NULL;
    return refusal(plan->arena, REASON_LAUNCH_NOT_VISIBLE, NULL, NULL,
                   "%s: no launch can be sent to a second entry point", outcome);
}
