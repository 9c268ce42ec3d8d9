#include "rewriter/launcher/entry.h"

#include "core/support/text.h"
#include "rewriter/kernel/launch_bounds.h"

#include <string.h>

bool entry_reaches(const Plan *plan, const Launch *launch)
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

static bool can_edit_launch(const Plan *plan, const Launch *launch)
{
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

const char *entry_obstacle(const Plan *plan)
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
    if (kernel->reads_own_name || text_names(span_text(plan->arena, function->parameters_span), "__grid_constant__"))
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
    /* The launch tests its size against a number, and cannot see the gate. */
    ConstantSet deciding = 0;
    static_shared_bytes(plan->subject->kernel, &deciding);
    if (deciding)
        return refusal(plan->arena, REASON_SHARED_MEMORY_FULL, NULL, NULL,
                       "not prefetched: in another build its static shared memory may leave no room for the stages");
    return NULL;
}

const Reason *entry_check_launches(const Plan *plan)
{
    VEC_FOR (launch, plan->subject->kernel->launches)
        if (can_edit_launch(plan, &launch))
            return NULL;
    return refusal(plan->arena, REASON_LAUNCH_NOT_VISIBLE, NULL, NULL,
                   "not prefetched: no launch can be made to pass more dynamic shared memory");
}

static const char *between(Arena *arena, const SourceFile *file, unsigned begin, unsigned end)
{
    return span_text(arena, (Span){file, begin, end, true});
}

static const char *listed(Arena *arena, const char *first, Strings names)
{
    Text text = {.arena = arena};
    text_add(&text, first);
    VEC_FOR (name, names)
        text_addf(&text, "%s%s", text.length && *name ? ", " : "", name);
    return text_string(&text);
}

const char *entry_instance(Arena *arena, const Function *function, const char *name, const char *first)
{
    const char *arguments = listed(arena, first, function->template_parameter_names);
    return *arguments ? string_format(arena, "%s<%s>", name, arguments) : name;
}

const char *entry_arguments(Arena *arena, const Function *function, const char *first)
{
    return listed(arena, first, function->parameter_names);
}

/* The declaration up to the kernel's name. */
static const char *specifiers_text(const Plan *plan, bool is_original)
{
    const Function *function = plan->subject->kernel->function;
    const Span head = {function->span.file, function->span.begin, function->name_span.begin, true};
    const unsigned after_template = function->template_span.file ? function->template_span.end + 1 : head.begin;
    const unsigned first = after_template + (unsigned)strspn(head.file->bytes + after_template, " \t\r\n");
    const bool is_static = !is_original && entry_needs_own_symbol(plan);
    const Edits bounds = bounds_edits(plan);
    return string_format(plan->arena, "%s%s%s", between(plan->arena, head.file, head.begin, first),
                         is_static ? "static " : "",
                         edits_apply(plan->arena, &bounds, (Span){head.file, first, head.end, true}, NULL));
}

const char *entry_text(const Plan *plan, const char *name, const char *parameters, const char *body,
                       const char *arguments)
{
    Arena *arena = plan->arena;
    const Function *function = plan->subject->kernel->function;
    const SourceFile *file = function->span.file;
    const char *indentation = lines_indentation(arena, function->span);
    const unsigned split = *parameters ? function->parameters_span.begin : function->name_span.end;
    const char *before = string_format(arena, "%s%s%s", specifiers_text(plan, string_equal(name, function->name)), name,
                                       between(arena, file, function->name_span.end, split));
    return string_format(arena, "%s%s%s{\n\t%s(%s);\n}", lines_lift(arena, before, indentation), parameters,
                         lines_lift(arena, between(arena, file, split, function->body_span.begin), indentation), body,
                         entry_arguments(arena, function, arguments));
}

void entry_make_body(const Plan *plan, Page *page, const char *name, const char *first_types, const char *last_types,
                     const char *parameters)
{
    Arena *arena = page->arena;
    const Function *function = plan->subject->kernel->function;
    const SourceFile *file = function->span.file;
    const char *types[] = {lines_lift(arena, span_text(arena, function->template_span), ""), last_types};
    lines_replace(page, (Span){file, function->span.begin, function->name_span.end, true},
                  string_format(arena, "template <%s>\n%s__device__ __forceinline__ void %s",
                                listed(arena, first_types, (Strings){types, 2, 2}),
                                function->has_internal_linkage || entry_needs_own_symbol(plan) ? "static " : "", name));
    if (*parameters)
        VEC_PUSH(arena, page->edits,
                 (Edit){{file, function->parameters_span.begin, function->parameters_span.begin, true}, parameters});
}

Edit entry_after(const Page *page, const Function *function, const char *text)
{
    return (Edit){{function->span.file, function->span.end, function->span.end, true},
                  lines_format(page, text, lines_indentation(page->arena, function->span))};
}

static void write_launch(const Plan *plan, const Page *style, const Launch *launch, const char *staged,
                         Edits *elsewhere)
{
    Arena *arena = plan->arena;
    const Span whole = launch->statement;
    const char *indentation = lines_indentation(arena, whole);
    const char *bytes =
        string_format(arena, "copylift::staged_bytes(%d, %s)", plan->stages, span_text(arena, launch->shared_span));
    Edits changes = {0};
    VEC_PUSH(arena, changes, (Edit){launch->callee_span, staged});
    VEC_PUSH(arena, changes, (Edit){launch->shared_span, bytes});
    const char *text =
        string_format(arena, "if (%s <= %lld)\n\t%s\nelse\n\t%s", lines_lift(arena, bytes, indentation),
                      (long long)plan->dynamic_limit,
                      lines_indented(arena, lines_lift(arena, edits_apply(arena, &changes, whole, NULL), indentation)),
                      lines_indented(arena, lines_lift(arena, span_text(arena, whole), indentation)));
    if (!launch->in_braces)
        text = string_format(arena, "{ %s }", text);
    Page page = page_like(style, whole.file);
    lines_replace(&page, whole, text);
    VEC_PUSH(arena, *elsewhere, page.edits.items[0]);
}

void entry_write(const Plan *plan, Page *page, const char *parameter, Edits *elsewhere)
{
    Arena *arena = plan->arena;
    const Function *function = plan->subject->kernel->function;
    Names names = names_for_unit(arena, plan->subject->unit);
    const char *body = names_claim(&names, string_format(arena, "%s_body", function->name));
    const char *staged = names_claim(&names, string_format(arena, "%s_staged", function->name));
    const char *with_stages = entry_instance(arena, function, body, string_format(arena, "%d", plan->stages));
    entry_make_body(plan, page, body, string_format(arena, "int %s", parameter), "", "");
    const char *entries = string_format(
        arena, "\n\n%s\n\n// For launches that pass copylift::staged_bytes(%d, ...) of shared memory.\n%s",
        entry_text(plan, function->name, "", entry_instance(arena, function, body, "1"), ""), plan->stages,
        entry_text(plan, staged, "", with_stages, ""));
    VEC_PUSH(arena, *elsewhere, entry_after(page, function, entries));
    VEC_FOR (launch, plan->subject->kernel->launches)
        if (can_edit_launch(plan, &launch))
            write_launch(plan, page, &launch, staged, elsewhere);
}
