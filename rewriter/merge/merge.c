#include "rewriter/merge/merge.h"

#include "core/support/text.h"
#include "rewriter/merge/gate.h"
#include "rewriter/merge/numbers.h"

static bool edits_match(Arena *arena, CodeEdits a, CodeEdits b)
{
    for (size_t i = 0; i < a.count && a.count == b.count; i++)
        if (!span_same(a.items[i].span, b.items[i].span) || !code_equal(arena, a.items[i].code, b.items[i].code, true))
            return false;
    return a.count == b.count;
}

bool templates_match(Arena *arena, const EditTemplates *a, const EditTemplates *b)
{
    for (size_t i = 0; i < a->functions.count && a->functions.count == b->functions.count; i++)
        if (!edits_match(arena, a->functions.items[i].edits, b->functions.items[i].edits))
            return false;
    return a->functions.count == b->functions.count;
}

typedef struct {
    Arena *arena;
    Plans plans;
    TemplateList templates;
    bool warns;
} Merge;

static const Code *gate_in(const Merge *m, const Function *function, bool is_in_kernel)
{
    const Editor editor = editor_new(m->arena, function);
    const char *margin =
        string_format(m->arena, "%s%s%s", indentation_of(m->arena, function->span), editor.level, editor.level);
    Codes leaves = code_leaves(m->arena, gate_condition(m->arena, m->plans, is_in_kernel));
    for (size_t i = 0; i < leaves.count; i++)
        if (leaves.items[i]->kind == CODE_LINE)
            leaves.items[i] = code_format(m->arena, "\n%s", margin);
    return code_format(m->arena, m->warns && is_in_kernel ? "@gate<%c>::is_open" : "%c",
                       code_join(m->arena, leaves, ""));
}

static bool fill_edit(const Merge *m, size_t function, size_t edit, const Code **filled)
{
    const Function *place = m->templates.items[0]->functions.items[function].function;
    VEC(Codes) all = {0};
    VEC_FOR (templates, m->templates)
        VEC_PUSH(m->arena, all, code_leaves(m->arena, templates->functions.items[function].edits.items[edit].code));
    Codes leaves = {0};
    for (size_t i = 0; all.count && i < all.items[0].count; i++) {
        const Code *leaf = all.items[0].items[i];
        for (size_t t = 0; t < all.count && leaf->kind == CODE_CHOICE; t++)
            leaf = all.items[t].items[i]->value ? all.items[t].items[i] : leaf;
        Codes numbers = {0};
        for (size_t t = 0; t < all.count && leaf->kind == CODE_NUMBER; t++)
            VEC_PUSH(m->arena, numbers, all.items[t].items[i]);
        leaf = leaf->kind == CODE_NUMBER ? print_number(m->arena, m->plans, numbers, place)
               : leaf->kind == CODE_GATE ? gate_in(m, place, leaf->value)
                                         : leaf;
        if (!leaf)
            return false;
        VEC_PUSH(m->arena, leaves, leaf);
    }
    *filled = code_join(m->arena, leaves, "");
    return true;
}

static void add_elsewhere(Arena *arena, const EditTemplates *from, EditTemplates *merged)
{
    VEC_FOR (edit, from->elsewhere)
        VEC_PUSH(arena, merged->elsewhere, edit);
}

bool templates_merge(Arena *arena, Plans plans, TemplateList templates, bool warns, EditTemplates *merged)
{
    const Merge m = {arena, plans, templates, warns};
    const EditTemplates *first = templates.items[0];
    *merged = (EditTemplates){.needs_tensor_header = first->needs_tensor_header};
    /* The first edit of a launch wins, and a launch in a template must suit the instantiation with the least room. */
    size_t tightest = 0;
    for (size_t i = 0; i < plans.count; i++)
        tightest = plans.items[i]->decided.dynamic_limit < plans.items[tightest]->decided.dynamic_limit ? i : tightest;
    add_elsewhere(arena, templates.items[tightest], merged);
    VEC_FOR (member, templates) {
        add_elsewhere(arena, member, merged);
        VEC_FOR (declaration, member->declarations)
            VEC_PUSH(arena, merged->declarations, declaration);
    }
    for (size_t f = 0; f < first->functions.count; f++) {
        EditTemplate function = first->functions.items[f];
        const CodeEdits edits = function.edits;
        function.edits = (CodeEdits){0};
        for (size_t i = 0; i < edits.count; i++) {
            VEC_PUSH(arena, function.edits, edits.items[i]);
            if (!fill_edit(&m, f, i, &VEC_LAST(function.edits).code))
                return false;
        }
        VEC_PUSH(arena, merged->functions, function);
    }
    return true;
}
