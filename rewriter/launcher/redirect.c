#include "rewriter/launcher/redirect.h"

#include "core/support/text.h"
#include "rewriter/launcher/entry.h"

#include <string.h>

/* The `<<<` and the `>>>(` of a launch, with any blanks inside them. False if they are not there to see. */
static bool find_brackets(const Launch *launch, Span *open, Span *close)
{
    const SourceFile *file = launch->span.file;
    if (!span_contains(launch->span, launch->callee_span))
        return false;
    const char *text = file->bytes, *end = text + launch->span.end;
    const char *at = memmem(text + launch->callee_span.end, launch->span.end - launch->callee_span.end, "<<<", 3);
    if (!at)
        return false;
    *open = (Span){file, (unsigned)(at - text), (unsigned)(at + 3 - text), true};
    while (strchr(" \t\r\n", text[open->begin - 1]) &&
           !memmem(text + launch->callee_span.end, open->begin - launch->callee_span.end, "//", 2))
        open->begin--;
    for (int depth = 0; at < end; at++) {
        depth += (*at == '(') - (*at == ')');
        const char *after = depth || strncmp(at, ">>>", 3) != 0 ? "" : at + 3 + strspn(at + 3, " \t\r\n");
        if (*after == '(') {
            *close = (Span){file, (unsigned)(at - text), (unsigned)(after + 1 - text), true};
            return true;
        }
    }
    return false;
}

/* The parameters of the prototype that a launch sees, and the place after its semicolon. */
static bool find_prototype(const Launch *launch, Span *parameters, Span *after)
{
    const SourceFile *file = launch->declared_name.file;
    const char *open = file->bytes + launch->declared_name.end, *close = open += strspn(open, " \t\r\n");
    for (int depth = 0; *close && (depth += (*close == '(') - (*close == ')'));)
        close++;
    const char *end = *open == '(' && *close ? close + 1 + strspn(close + 1, " \t\r\n") : "";
    if (*end != ';')
        return false;
    *parameters = (Span){file, (unsigned)(open + 1 - file->bytes), (unsigned)(close - file->bytes), true};
    *after = lines_with_comments((Span){file, launch->declared_name.begin, (unsigned)(end + 1 - file->bytes), true});
    after->begin = after->end;
    return true;
}

/* Another unit can call the launcher if it has one definition, and a declaration beside the kernel's. */
static bool reaches_from_afar(const Plan *plan, const Launch *launch)
{
    const Function *function = plan->subject->kernel->function;
    Span parameters, after;
    return launch->is_remote && launch->callee_span.exact && !plan->options->only_file &&
           !function->template_span.file && source_file_same(function->span.file, plan->subject->unit->main_file) &&
           span_editable(launch->declared_name) && find_prototype(launch, &parameters, &after);
}

bool redirect_is_possible(const Plan *plan, const Launch *launch)
{
    Span open, close;
    if (launch->depends_on_order)
        return false;
    if (launch->configuration_span.file)
        return span_editable(launch->statement) && (entry_reaches(plan, launch) || reaches_from_afar(plan, launch));
    const bool has_text = launch->api_span.file ? launch->api_span.exact && launch->reference_span.exact &&
                                                      launch->api_span.file->bytes[launch->api_span.end] == '('
                                                : find_brackets(launch, &open, &close);
    return span_editable(launch->span) && (entry_reaches(plan, launch) || reaches_from_afar(plan, launch)) && has_text;
}

bool redirect_reaches_other_units(const Plan *plan)
{
    VEC_FOR (launch, plan->subject->kernel->launches)
        if (launch.is_remote && redirect_is_possible(plan, &launch))
            return true;
    return false;
}

/* The prototype may be in a header that a host compiler also reads, or inside extern "C". */
static void declare_from_afar(const Plan *plan, const Page *style, const Launch *launch, const char *launcher,
                              Edits *edits)
{
    Span parameters, after;
    if (!find_prototype(launch, &parameters, &after))
        return;
    const Page page = page_like(style, after.file);
    const char *text = string_format(
        page.arena, "\n%s\nextern \"C++\" void %s(copylift::launch_config, %s);\n#endif\n",
        targets_have(plan->options, VENDOR_AMD) ? "#if defined(__HIP__) || defined(__CUDACC__)" : "#ifdef __CUDACC__",
        launcher, lines_lift(page.arena, span_text(page.arena, parameters), ""));
    VEC_PUSH(page.arena, *edits, (Edit){after, lines_format(&page, text, "")});
}

static void redirect_api_call(Arena *arena, const Launch *launch, const char *launcher, Edits *edits)
{
    Edits renamed = {0};
    VEC_PUSH(arena, renamed, (Edit){launch->callee_span, launcher});
    Span opening = launch->api_span;
    opening.end++;
    VEC_PUSH(arena, *edits,
             (Edit){opening, string_format(arena, "copylift::launch_kernel(%s, ",
                                           edits_apply(arena, &renamed, launch->reference_span, NULL))});
}

/* hipLaunchKernelGGL(kernel, grid, block, bytes, stream, ...) */
static void redirect_macro(Arena *arena, const Launch *launch, const char *launcher, Edits *edits)
{
    const SourceFile *file = launch->statement.file;
    const Span kernel = launch->reference_span, configuration = launch->configuration_span;
    VEC_PUSH(arena, *edits, (Edit){{file, launch->statement.begin, kernel.begin, true}, ""});
    VEC_PUSH(arena, *edits, (Edit){launch->callee_span, launcher});
    VEC_PUSH(arena, *edits, (Edit){{file, kernel.end, configuration.begin, true}, "(copylift::launch_config("});
    VEC_PUSH(arena, *edits, (Edit){{file, configuration.end, configuration.end, true}, ")"});
}

void redirect_launch(const Plan *plan, const Page *style, const Launch *launch, const char *launcher, Edits *edits)
{
    Span open, close;
    if (!redirect_is_possible(plan, launch))
        return;
    if (launch->is_remote)
        declare_from_afar(plan, style, launch, launcher, edits);
    if (launch->configuration_span.file) {
        redirect_macro(plan->arena, launch, launcher, edits);
        return;
    }
    if (launch->api_span.file) {
        redirect_api_call(plan->arena, launch, launcher, edits);
        return;
    }
    if (!find_brackets(launch, &open, &close))
        return;
    const char *arguments = close.file->bytes + close.end;
    const size_t blanks = strspn(arguments, " \t\r\n");
    VEC_PUSH(plan->arena, *edits, (Edit){launch->callee_span, launcher});
    VEC_PUSH(plan->arena, *edits, (Edit){open, "(copylift::launch_config("});
    VEC_PUSH(plan->arena, *edits, (Edit){close, arguments[blanks] == ')' ? ")" : blanks ? ")," : "), "});
}
