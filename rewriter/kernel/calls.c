#include "rewriter/kernel/calls.h"

#include "core/ir/surround.h"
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

/* The gate comes first, where the call names it. Types that the arguments decide come last. */
static void add_template_parameters(Emitter *e, const Code *gate)
{
    const Function *function = e->function;
    const Code *types = code_join(e->arena, e->type_parameters, ", ");
    if (!function->template_span.file && (gate || types))
        editor_insert(&e->editor, function->span.file, function->span.begin,
                      CODE(gate && types ? "template <%c, %c> " : "template <%c%c> ", gate, types));
    if (function->template_span.file && gate)
        editor_insert(&e->editor, function->span.file, function->template_span.begin, CODE("%c, ", gate));
    if (function->template_span.file && types)
        editor_insert(&e->editor, function->span.file, function->template_span.end, CODE(", %c", types));
}

/* They come first, since the last may have defaults. */
static void add_parameters(Emitter *e, Emitter *callee)
{
    const Span own = callee->function->parameters_span;
    const Code *parameters = code_join(e->arena, callee->parameters, ", ");
    if (callee->function->parameter_names.count)
        editor_insert(&callee->editor, own.file, own.begin, CODE("%c, ", parameters));
    else
        editor_replace(&callee->editor, own, parameters);
    const SourceFile *file = callee->call->span.file;
    const unsigned start = call_arguments_start(callee->call);
    editor_insert(&e->editor, file, start,
                  CODE(source_token_in(file, source_token_from(file, start), ")") ? "%c" : "%c, ",
                       code_join(e->arena, callee->arguments, ", ")));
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
    caller->uses_proved |= is_passed && callee->uses_proved;
    caller->uses_stages |= is_passed && callee->uses_stages;
    caller->uses_apart |= callee->uses_apart;
    if (callee->uses_apart) {
        VEC_PUSH(caller->arena, callee->parameters, code_format(caller->arena, "bool %n", caller->names->apart));
        VEC_PUSH(caller->arena, callee->arguments, code_format(caller->arena, "%n", caller->names->apart));
    }
    add_template_parameters(callee, is_passed ? gate_list(callee, "bool ", "int ") : NULL);
    if (callee->parameters.count)
        add_parameters(caller, callee);
    const bool changes_signature = is_passed || gives_source || is_chosen || callee->parameters.count;
    VEC_PUSH(caller->arena, caller->templates->functions,
             (EditTemplate){function, call, callee->editor.edits, changes_signature, callee->role});
}
