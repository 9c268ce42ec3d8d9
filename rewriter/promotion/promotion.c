#include "rewriter/promotion/promotion.h"

#include "core/support/text.h"
#include "rewriter/promotion/writer.h"
#include "rewriter/source/include_line.h"

#include <string.h>

/* All instantiations must agree on the text, so no number needs to wait for the others. */
static const char *print_with_numbers(const Writer *w, const Code *code)
{
    const Codes leaves = code_leaves(w->arena, code);
    for (size_t i = 0; i < leaves.count; i++)
        if (leaves.items[i]->kind == CODE_NUMBER)
            leaves.items[i] = CODE("%s", STRING("%lld", (long long)leaves.items[i]->value));
    return code_print(w->arena, code_join(w->arena, leaves, ""));
}

static bool share_guards(const Promotion *a, const Promotion *b)
{
    return a->guards.steps.count && b->guards.steps.count &&
           a->guards.steps.items[0].stmt == b->guards.steps.items[0].stmt;
}

Edits promotions_write(Arena *arena, Promotions promotions, Strings *tiles)
{
    const Subject *subject = promotions.items[0]->subject;
    Writer w = {.arena = arena,
                .editor = editor_new(arena, subject->kernel->function),
                .names = names_for_kernel(arena, subject->unit, subject->kernel),
                .tiles = tiles};
    for (size_t first = 0, end = 1; first < promotions.count; first = end++) {
        while (end < promotions.count && share_guards(promotions.items[first], promotions.items[end]))
            end++;
        w.active = NULL;
        write_route(&w, (Promotions){promotions.items + first, end - first, end - first});
    }
    Edits edits = {0};
    add_include_lines(arena, w.editor.edits, (SourceFiles){0}, &edits);
    VEC_FOR (edit, w.editor.edits)
        VEC_PUSH(arena, edits, (Edit){edit.span, print_with_numbers(&w, edit.code)});
    return edits;
}
