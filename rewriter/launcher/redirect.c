#include "rewriter/launcher/redirect.h"

#include "core/support/source_tokens.h"

/* The prototype may be in a header that a host compiler also reads, or inside extern "C". */
static void declare_launcher(Editor *editor, const Launch *launch, const char *launcher)
{
    const Span prototype = span_with_comments(launch->prototype), margin = span_at(prototype.file, 0);
    editor_put(editor, span_at(prototype.file, prototype.end),
               code_format(editor->arena,
                           "\n#if defined(__CUDACC__) || defined(__HIP__)\n"
                           "extern \"C++\" void %s(@launch_config, %c);\n#endif\n",
                           launcher, quote(editor->arena, launch->prototype_parameters, margin)),
               margin);
}

static void redirect_api_call(Editor *editor, const Launch *launch, const char *launcher)
{
    Editor renamed = editor_like(editor);
    editor_replace(&renamed, launch->callee_span, code_format(editor->arena, "%s", launcher));
    Span opening = launch->api_span;
    opening.end = source_token_span(opening.file, source_token_from(opening.file, opening.end)).end;
    editor_replace(
        editor, opening,
        code_format(editor->arena, "@launch_kernel(%c, ", editor_quote(&renamed, launch->reference_span, opening)));
}

/* hipLaunchKernelGGL(kernel, grid, block, bytes, stream, ...) */
static void redirect_macro(Editor *editor, const Launch *launch)
{
    const SourceFile *file = launch->statement.file;
    const Span kernel = launch->reference_span, configuration = launch->configuration_span;
    editor_replace(editor, (Span){file, launch->statement.begin, kernel.begin, true}, NULL);
    editor_replace(editor, (Span){file, kernel.end, configuration.begin, true},
                   code_format(editor->arena, "(@launch_config("));
    editor_insert(editor, file, configuration.end, code_format(editor->arena, ")"));
}

static void redirect_brackets(Editor *editor, const Launch *launch)
{
    const Span close = launch->close_span;
    const size_t next = source_token_from(close.file, close.end);
    const bool is_last = source_token_in(close.file, next, ")");
    const bool has_gap = source_token_span(close.file, next).begin > close.end;
    editor_replace(editor, launch->open_span, code_format(editor->arena, "(@launch_config("));
    editor_replace(editor, close, code_format(editor->arena, is_last ? ")" : has_gap ? ")," : "), "));
}

void redirect_launch(Editor *editor, const Launch *launch, const char *launcher)
{
    if (launch->is_remote)
        declare_launcher(editor, launch, launcher);
    if (launch->api_span.file) {
        redirect_api_call(editor, launch, launcher);
        return;
    }
    editor_replace(editor, launch->callee_span, code_format(editor->arena, "%s", launcher));
    (launch->configuration_span.file ? redirect_macro : redirect_brackets)(editor, launch);
}
