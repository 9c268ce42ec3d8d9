#include "transforms/plan/editable.h"

#include "core/ir/surround.h"
#include "core/support/source_tokens.h"
#include "core/support/text.h"

bool plan_can_edit(const Plan *plan, const Function *function)
{
    const SourceFile *only = plan->options->only_file;
    return span_editable(function->body_span) && (!only || source_file_same(only, function->span.file));
}

const char *chosen_function_name(const Kernel *kernel, const Stmt *call)
{
    VEC_FOR (constant, kernel->constants)
        if (constant.function == call->callee.function && span_editable(call->callee.chooser_span))
            return constant.argument_name;
    return NULL;
}

/* A lambda is edited where it stands, so every call of it must want the same. */
static bool is_called_once(const Kernel *kernel, const Stmt *call)
{
    VEC_FOR (stmt, kernel->statements)
        if (stmt->kind == STMT_CALL && stmt != call &&
            span_same(stmt->callee.function->span, call->callee.function->span))
            return false;
    return true;
}

/* A copy of a function has variables of its own, so none that lives on may be shared with another call. */
static bool keeps_state_between_calls(const Kernel *kernel, const Stmt *call)
{
    VEC_FOR (variable, kernel->variables)
        if (span_contains(call->callee.function->span, variable->name_span) &&
            (variable->storage == STORAGE_GLOBAL ||
             (variable->storage == STORAGE_SHARED && !is_called_once(kernel, call))))
            return true;
    return false;
}

static bool can_redirect(const Plan *plan, const Stmt *call)
{
    const Function *function = call->callee.function;
    const bool is_defined_later =
        source_file_same(function->span.file, call->span.file) && function->span.begin > call->span.begin;
    const bool can_name =
        chosen_function_name(plan->subject->kernel, call) ||
        (span_editable(call->callee.name_span) && !is_defined_later && !call->callee.chooser_span.file);
    return function->can_be_copied && can_name && span_editable(function->span) && span_editable(function->name_span) &&
           !call_may_vary(plan->subject->kernel, call) && !keeps_state_between_calls(plan->subject->kernel, call);
}

static const Reason *check_call(const Plan *plan, const Stmt *call)
{
    const Kernel *kernel = plan->subject->kernel;
    const Function *function = call->callee.function;
    if (!plan_can_edit(plan, function) || (plan_step(plan, call)->gives_source && call->callee.chooser_span.file) ||
        (!function->is_lambda && !can_redirect(plan, call)))
        return refusal(plan->arena, REASON_NOT_EDITABLE, call, "called here",
                       "left alone: '%s' cannot be changed for this call", function->name);
    if (function->is_lambda &&
        (!is_called_once(kernel, call) || !span_contains(stmt_function(kernel, call)->span, function->span) ||
         !function->captures_by_reference))
        return refusal(plan->arena, REASON_NOT_EDITABLE, call, "called here",
                       "left alone: the lambda that holds it cannot be changed for this call");
    return NULL;
}

const Stmt *uneditable_call(const Plan *plan, const Stmt *stmt)
{
    const Stmt *call = stmt->call;
    while (call && !check_call(plan, call))
        call = call->call;
    return call;
}

/* False for a function with C linkage, and for a member of a local class. */
static bool can_be_template(const Kernel *kernel, const Stmt *call)
{
    const Function *function = call->callee.function;
    for (const Stmt *caller = call; caller; caller = caller->call)
        if (span_contains(stmt_function(kernel, caller)->span, function->span))
            return false;
    return !span_has_token((Span){function->span.file, function->span.begin, function->name_span.begin, true}, "\"C\"");
}

const Reason *editable_check_arguments(const Plan *plan, const Stmt *call)
{
    const Function *function = call->callee.function;
    if (function->is_lambda || call->callee.chooser_span.file || !span_editable(function->parameters_span) ||
        !call_arguments_start(call) || !can_be_template(plan->subject->kernel, call))
        return refusal(plan->arena, REASON_NOT_EDITABLE, call, "called here",
                       "not prefetched: '%s' cannot be given another parameter", function->name);
    return check_call(plan, call);
}

/* A call in a statement that is printed anew, or is only a fallback, leaves its function as it is. */
static bool keeps_its_text(const Plan *plan, const Stmt *stmt)
{
    for (; stmt; stmt = stmt->parent)
        if (plan_step(plan, stmt)->is_redistributed || plan_drops(plan, stmt) || plan_replaces(plan, stmt))
            return false;
    return true;
}

PassResult editable_check(Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    if (!plan_can_edit(plan, kernel->function) ||
        (plan->instance->bound.kind != BOUND_NONE && !span_editable(kernel->function->name_span)))
        return plan_give_up(
            plan, NULL,
            refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL,
                    "left alone: the kernel's text is in a macro, or in a file that this output leaves out"));
    VEC_FOR (call, kernel->statements) {
        const bool is_edited = call->kind == STMT_CALL && plan_changes_call(plan, call) && keeps_its_text(plan, call);
        const Reason *reason = is_edited ? check_call(plan, call) : NULL;
        if (reason)
            return plan_give_up(plan, call, reason);
    }
    return PASS_DONE;
}
