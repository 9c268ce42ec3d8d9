#include "rewriter/launcher/entry.h"

#include "core/support/source_tokens.h"
#include "core/support/text.h"
#include "rewriter/kernel/launch_bounds.h"
#include "transforms/plan/entry.h"

static Span between(const Emitter *e, unsigned begin, unsigned end)
{
    return (Span){e->function->span.file, begin, end, true};
}

static const Code *listed(const Emitter *e, const Code *first, Strings names)
{
    Codes list = {0};
    VEC_PUSH(e->arena, list, first);
    VEC_FOR (name, names)
        VEC_PUSH(e->arena, list, CODE("%n", name));
    return code_join(e->arena, list, ", ");
}

const char *entry_claim_name(const Emitter *e, Names *names, const char *suffix)
{
    return names_claim(names, string_format(e->arena, "%s_%s", e->function->name, suffix));
}

const Code *entry_instance(const Emitter *e, const char *name, const Code *first)
{
    const Code *arguments = listed(e, first, e->function->template_parameter_names);
    return arguments ? CODE("%s<%c>", name, arguments) : CODE("%s", name);
}

const Code *entry_arguments(const Emitter *e, const Code *first)
{
    return listed(e, first, e->function->parameter_names);
}

const Code *entry_definition(const Emitter *e, const char *name, const Code *parameters, const Code *body,
                             const Code *arguments)
{
    const Function *function = e->function;
    const SourceFile *file = function->span.file;
    Editor head = editor_like(&e->editor);
    if (!string_equal(name, function->name) && entry_needs_own_symbol(e->plan)) {
        const unsigned after = function->template_span.file ? function->template_span.end + 1 : function->span.begin;
        editor_insert(&head, file, source_token_span(file, source_token_from(file, after)).begin, CODE("static "));
    }
    launch_bounds_insert(e, &head);
    editor_replace(&head, function->name_span, CODE("%s", name));
    if (parameters)
        editor_insert(&head, file, function->parameters_span.begin, parameters);
    return CODE("%c{ %c(%c); }",
                editor_quote(&head, between(e, function->span.begin, function->body_span.begin), function->span), body,
                entry_arguments(e, arguments));
}

void entry_make_body(Emitter *e, const char *name, const Code *first_types, const Code *last_types,
                     const Code *parameters)
{
    const Function *function = e->function;
    const Code *types[] = {first_types, quote(e->arena, function->template_span, function->span), last_types};
    editor_replace(&e->editor, between(e, function->span.begin, function->name_span.end),
                   CODE("template <%c>\n%s__device__ __forceinline__ void %s",
                        code_join(e->arena, (Codes){types, COUNT_OF(types), COUNT_OF(types)}, ", "),
                        function->has_internal_linkage || entry_needs_own_symbol(e->plan) ? "static " : "", name));
    if (parameters)
        editor_insert(&e->editor, function->span.file, function->parameters_span.begin, parameters);
}

void entry_append(Emitter *e, Codes definitions)
{
    const Span kernel = e->function->span;
    editor_put(&e->editor, span_at(kernel.file, kernel.end), CODE("\n\n%c", code_join(e->arena, definitions, "\n\n")),
               kernel);
}

const Code *entry_allow_shared(const Emitter *e, const Code *entry, const Code *bytes)
{
    const int64_t fixed = static_shared_bytes(e->plan->subject->kernel, &(ConstantSet){0}) * e->plan->decided.stages;
    return CODE("@allow_shared(%c, %d, %c)", entry, (int)fixed, bytes);
}

void entry_pick_staged(const Emitter *e, const Launch *launch, const char *staged, Editor *elsewhere)
{
    const Span whole = launch->statement;
    const Code *bytes =
        CODE("@staged_bytes(%d, %c)", e->plan->decided.stages, quote(e->arena, launch->shared_span, whole));
    Editor renamed = editor_like(elsewhere), changed = editor_like(elsewhere);
    const Span reference = launch->pointer_span.file ? launch->reference_span : launch->callee_span;
    editor_replace(&renamed, launch->callee_span, CODE("%s", staged));
    const Code *entry = editor_quote(&renamed, reference, reference);
    editor_put(&changed, launch->pointer_span.file ? launch->pointer_span : launch->callee_span, entry, whole);
    /* A size_t could choose another overload of a launching helper. */
    editor_put(&changed, launch->shared_span,
               launch->shared_type ? CODE("static_cast<%s>(%c)", launch->shared_type, bytes) : bytes, whole);
    const int limit = (int)e->plan->decided.dynamic_limit;
    const Code *fits = limit <= STATIC_SHARED_LIMIT  ? CODE("%c <= %d", bytes, limit)
                       : entry_needs_opt_in(e->plan) ? entry_allow_shared(e, entry, bytes)
                                                     : CODE("%c <= @static_shared_limit", bytes);
    const Code *choice =
        CODE("if (%c)\n\t%i\nelse\n\t%i", fits, editor_quote(&changed, whole, whole), quote(e->arena, whole, whole));
    editor_replace(elsewhere, whole, launch->in_braces ? choice : CODE("{ %c }", choice));
}

void entry_add_staged(Emitter *e, const char *stages, Editor *elsewhere)
{
    const Plan *plan = e->plan;
    Names names = names_for_unit(e->arena, plan->subject->unit);
    const char *body = entry_claim_name(e, &names, "body"), *staged = entry_claim_name(e, &names, "staged");
    const Code *entries[] = {
        entry_definition(e, e->function->name, NULL, entry_instance(e, body, CODE("1")), NULL),
        CODE("// For launches that pass copylift::staged_bytes(%d, ...) of shared memory.\n%c", plan->decided.stages,
             entry_definition(e, staged, NULL, entry_instance(e, body, CODE("%d", plan->decided.stages)), NULL))};
    entry_make_body(e, body, CODE("int %n", stages), NULL, NULL);
    entry_append(e, (Codes){entries, COUNT_OF(entries), COUNT_OF(entries)});
    VEC_FOR (launch, plan->subject->kernel->launches)
        if (launch_can_pick_entry(plan, &launch))
            entry_pick_staged(e, &launch, staged, elsewhere);
}
