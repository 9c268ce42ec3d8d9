#include "transforms/entry.h"

#include "support/text.h"

#include <string.h>

static bool can_edit_launch(const Plan *plan, const Launch *launch)
{
    const Span definition = plan->subject->kernel->function->span;
    const SourceFile *only = plan->options->only_file;
    /* The new entry has no declaration before its definition. */
    const bool follows = source_file_same(launch->span.file, definition.file)
                             ? launch->span.begin > definition.end
                             : !source_file_same(definition.file, plan->subject->unit->main_file);
    return span_editable(launch->statement) && launch->callee_span.exact && launch->shared_span.exact &&
           launch->shared_is_pure && follows && (!only || source_file_same(only, launch->span.file));
}

static bool all_named(Strings names)
{
    VEC_FOR (name, names)
        if (!*name)
            return false;
    return true;
}

const Reason *entry_check(const Plan *plan)
{
    const Function *function = plan->subject->kernel->function;
    if (!function->can_be_copied || !span_editable(function->span) || !span_editable(function->name_span) ||
        !all_named(function->parameter_names) || !all_named(function->template_parameter_names))
        return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL,
                       "not prefetched: the kernel cannot be given a second entry point");
    VEC_FOR (variable, plan->subject->kernel->variables)
        if (variable->storage == STORAGE_GLOBAL && span_contains(function->span, variable->name_span))
            return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL,
                           "not prefetched: two entry points would not share '%s'", variable->name);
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
        text_addf(&text, "%s%s", text.length ? ", " : "", name);
    return text_string(&text);
}

static const char *entry_text(const Page *page, const Function *function, const char *name, const char *body,
                              int stages)
{
    Arena *arena = page->arena;
    const SourceFile *file = function->span.file;
    const char *indentation = lines_indentation(arena, function->span);
    const char *signature =
        string_format(arena, "%s%s%s", between(arena, file, function->span.begin, function->name_span.begin), name,
                      between(arena, file, function->name_span.end, function->body_span.begin));
    return string_format(arena, "%s{\n\t%s<%s>(%s);\n}", lines_lift(arena, signature, indentation), body,
                         listed(arena, string_format(arena, "%d", stages), function->template_parameter_names),
                         listed(arena, "", function->parameter_names));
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
    const SourceFile *file = function->span.file;
    Names names = names_for_unit(arena, plan->subject->unit);
    const char *body = names_claim(&names, string_format(arena, "%s_body", function->name));
    const char *staged = names_claim(&names, string_format(arena, "%s_staged", function->name));
    const char *own_parameters = span_text(arena, function->template_span);
    lines_replace(page, (Span){file, function->span.begin, function->name_span.end, true},
                  string_format(arena, "template <int %s%s%s>\n%s__device__ __forceinline__ void %s", parameter,
                                *own_parameters ? ", " : "", lines_lift(arena, own_parameters, ""),
                                function->has_internal_linkage ? "static " : "", body));
    const char *entries = string_format(
        arena, "\n\n%s\n\n// For launches that pass copylift::staged_bytes(%d, ...) of shared memory.\n%s",
        entry_text(page, function, function->name, body, 1), plan->stages,
        entry_text(page, function, staged, body, plan->stages));
    VEC_PUSH(arena, *elsewhere,
             (Edit){{file, function->span.end, function->span.end, true},
                    lines_format(page, entries, lines_indentation(arena, function->span))});
    VEC_FOR (launch, plan->subject->kernel->launches)
        if (can_edit_launch(plan, &launch))
            write_launch(plan, page, &launch, staged, elsewhere);
}
