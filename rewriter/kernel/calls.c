#include "rewriter/kernel/calls.h"

#include "core/support/source_tokens.h"
#include "rewriter/kernel/preamble.h"
#include "transforms/plan/editable.h"

static const Code *gate_list(const Emitter *e, const char *proved_type, const char *stages_type)
{
    Codes list = {0};
    if (e->uses_proved)
        VEC_PUSH(e->arena, list, CODE("%s%n", proved_type, e->names->proved));
    if (e->uses_stages)
        VEC_PUSH(e->arena, list, CODE("%s%n", stages_type, e->names->stages));
    return code_join(e->arena, list, ", ");
}

/* A member of a class that depends on a template argument is taken for a template only if the call says so. */
static bool names_member(Span name)
{
    const size_t before = source_token_from(name.file, name.begin) - 1;
    return source_token_in(name.file, before, ". ->") ||
           (source_token_in(name.file, before, "::") && source_token_in(name.file, before - 1, "> >>"));
}

static void receive_gate(Emitter *e)
{
    const Function *function = e->function;
    const Code *parameters = gate_list(e, "bool ", "int ");
    if (function->template_span.file)
        editor_insert(&e->editor, function->span.file, function->template_span.begin, CODE("%c, ", parameters));
    else
        editor_insert(&e->editor, function->span.file, function->span.begin, CODE("template <%c> ", parameters));
}

static void pass_gate(Emitter *e, const Emitter *callee)
{
    const Span name = callee->call->callee.name_span;
    const Code *arguments = gate_list(callee, "", "");
    const size_t next = source_token_from(name.file, name.end);
    if (source_token_in(name.file, next, "<")) {
        editor_insert(&e->editor, name.file, name.file->tokens.items[next].end,
                      CODE(source_token_in(name.file, next + 1, ">") ? "%c" : "%c, ", arguments));
        return;
    }
    if (names_member(name))
        editor_insert(&e->editor, name.file, name.begin, CODE("template "));
    editor_insert(&e->editor, name.file, name.end, CODE("<%c>", arguments));
}

/* The gate tests the parameter, so where it is closed the call must stay as it is. */
static void choose_by_gate(Emitter *e, const Emitter *callee, const Code *suffix, bool is_passed)
{
    const Span chooser = callee->call->callee.chooser_span;
    e->uses_proved = true;
    editor_insert(&e->editor, chooser.file, chooser.begin,
                  CODE("(%n ? %s%c%c : ", e->names->proved,
                       chosen_function_name(e->plan->subject->kernel, callee->call), suffix,
                       is_passed ? CODE("<%c>", gate_list(callee, "", "")) : NULL));
    editor_insert(&e->editor, chooser.file, chooser.end, CODE(")"));
}

static void edit_lambda(Emitter *caller, const Emitter *lambda)
{
    caller->uses_proved |= lambda->uses_proved;
    caller->uses_lifted |= lambda->uses_lifted;
    caller->uses_stages |= lambda->uses_stages;
    VEC_FOR (edit, lambda->editor.edits)
        VEC_PUSH(caller->arena, caller->lambda_edits, edit);
}

void call_redirect(Emitter *caller, Emitter *callee)
{
    const Stmt *call = callee->call;
    const Function *function = call->callee.function;
    const bool gives_source = plan_step(caller->plan, call)->gives_source, is_chosen = call->callee.chooser_span.file;
    if (gives_source)
        editor_insert(&callee->editor, function->span.file, function->name_span.begin,
                      code_format(caller->arena, "const &"));
    if (function->is_lambda) {
        edit_lambda(caller, callee);
        return;
    }
    preamble_insert(callee, call->body, NULL);
    const bool is_passed = inherits_gate(callee) && (callee->uses_proved || callee->uses_stages);
    const Code *suffix =
        code_new(caller->arena, (Code){.kind = CODE_SUFFIX, .value = (int64_t)caller->templates->functions.count});
    if (is_chosen)
        choose_by_gate(caller, callee, suffix, is_passed);
    else
        editor_insert(&caller->editor, call->callee.name_span.file, call->callee.name_span.end, suffix);
    if (is_passed && !is_chosen)
        pass_gate(caller, callee);
    if (is_passed) {
        receive_gate(callee);
        caller->uses_proved |= callee->uses_proved;
        caller->uses_stages |= callee->uses_stages;
    }
    VEC_PUSH(caller->arena, caller->templates->functions,
             (EditTemplate){function, call, callee->editor.edits, is_passed || gives_source || is_chosen});
}
