#include "rewriter/source/assemble.h"

#include "analysis/values/launches.h"
#include "core/support/text.h"
#include "rewriter/source/include_line.h"
#include "rewriter/source/names.h"

#include <string.h>

/* One way of editing a helper. A CODE_SUFFIX in its edits holds the index of another variant. */
typedef struct {
    const Unit *unit;
    const Function *function;
    CodeEdits edits;
    bool changes_signature;
    HelperRole role;
    VEC(const Stmt *) calls;
    const char *suffix; /* "" if it is made in place */
} Variant;

static const struct {
    const char *suffix, *comment;
} roles[] = {
    [HELPER_COPIES] = {"async", "with asynchronous copies that its callers may have to wait for"},
    [HELPER_LOADS_AHEAD] = {"ahead", "cut down to its loads, which go to registers"},
    [HELPER_TAKES] = {"prefetched", "with its loads taken from registers"},
    [HELPER_READS] = {"tuned", "for its caller's tiles as they are now laid out and staged"},
};

typedef struct {
    Arena *arena;
    Units units;
    VEC(Variant) variants; /* callees before their callers */
    CodeEdits elsewhere;
} Assembly;

/* Replaces each CODE_SUFFIX: by one for `renumbered[value]` if that is given, else by the variant's suffix. */
static CodeEdits with_suffixes(const Assembly *a, CodeEdits edits, const size_t *renumbered)
{
    CodeEdits out = {0};
    VEC_FOR (edit, edits) {
        const Codes leaves = code_leaves(a->arena, edit.code);
        for (size_t i = 0; i < leaves.count; i++) {
            const int64_t index = leaves.items[i]->value;
            if (leaves.items[i]->kind == CODE_SUFFIX)
                leaves.items[i] =
                    renumbered ? code_new(a->arena, (Code){.kind = CODE_SUFFIX, .value = (int64_t)renumbered[index]})
                               : code_format(a->arena, "%s", a->variants.items[index].suffix);
        }
        edit.code = code_join(a->arena, leaves, "");
        if (edit.code || edit.span.begin != edit.span.end)
            VEC_PUSH(a->arena, out, edit);
    }
    return out;
}

static bool is_variant(const Assembly *a, const Variant *variant, const Function *function, CodeEdits edits)
{
    bool is_same = span_same(variant->function->span, function->span) && variant->edits.count == edits.count;
    for (size_t i = 0; i < edits.count && is_same; i++)
        is_same = span_same(variant->edits.items[i].span, edits.items[i].span) &&
                  code_equal(a->arena, variant->edits.items[i].code, edits.items[i].code, false);
    return is_same;
}

static size_t intern_variant(Assembly *a, const Unit *unit, const EditTemplate *helper, CodeEdits edits)
{
    size_t index = 0;
    while (index < a->variants.count && !is_variant(a, &a->variants.items[index], helper->function, edits))
        index++;
    if (index == a->variants.count)
        VEC_PUSH(a->arena, a->variants,
                 (Variant){.unit = unit,
                           .function = helper->function,
                           .edits = edits,
                           .changes_signature = helper->changes_signature,
                           .role = helper->role});
    VEC_PUSH(a->arena, a->variants.items[index].calls, helper->call);
    return index;
}

static bool is_called_from(const Variant *variant, Span reference)
{
    VEC_FOR (call, variant->calls)
        if (span_contains(call->span, reference))
            return true;
    return false;
}

/* Only a call written in a kernel has the one context that was analysed: a helper's text may serve others. */
static bool has_only_these_callers(const Assembly *a, const Variant *variant)
{
    VEC_FOR (call, variant->calls)
        if (call->call)
            return false;
    VEC_FOR (reference, variant->function->references)
        if (!is_called_from(variant, reference))
            return false;
    /* Other units have references of their own. */
    return a->units.count == 1 || source_file_same(variant->function->span.file, variant->unit->main_file);
}

static bool can_edit_in_place(const Assembly *a, const Variant *variant)
{
    for (size_t i = 0; i < a->variants.count; i++)
        if (&a->variants.items[i] != variant && span_same(a->variants.items[i].function->span, variant->function->span))
            return false;
    return function_is_private(variant->unit, variant->function) && !variant->changes_signature &&
           has_only_these_callers(a, variant);
}

static void name_variants(Assembly *a)
{
    Strings used = {0};
    for (size_t i = 0; i < a->variants.count; i++) {
        Variant *variant = &a->variants.items[i];
        variant->suffix = "";
        if (can_edit_in_place(a, variant))
            continue;
        Names names = names_for_unit(a->arena, variant->unit);
        VEC_FOR (name, used)
            names_claim(&names, name);
        const char *name =
            names_claim(&names, string_format(a->arena, "%s_%s", variant->function->name, roles[variant->role].suffix));
        VEC_PUSH(a->arena, used, name);
        variant->suffix = name + strlen(variant->function->name);
    }
}

/* The function's text up to `end`, as the variant has it. */
static const Code *quote_variant(const Assembly *a, const Variant *variant, unsigned end)
{
    const Function *function = variant->function;
    Editor editor = editor_new(a->arena, function);
    editor.edits = with_suffixes(a, variant->edits, NULL);
    editor_insert(&editor, function->span.file, function->name_span.end, code_format(a->arena, "%s", variant->suffix));
    VEC_FOR (edit, a->elsewhere)
        if (span_contains(function->body_span, edit.span))
            VEC_PUSH(a->arena, editor.edits, edit);
    return editor_quote(&editor, (Span){function->span.file, function->span.begin, end, true}, function->span);
}

static void add_copy(const Assembly *a, const Variant *variant, Editor *all)
{
    const Function *function = variant->function;
    editor_put(all, span_at(function->span.file, span_with_comments(function->span).end),
               code_format(a->arena, "\n\n// %s, %s.\n%c", function->name, roles[variant->role].comment,
                           quote_variant(a, variant, function->span.end)),
               function->span);
}

/* Declares the functions, and their copies, before the kernel. */
static void declare_early(const Assembly *a, ForwardDeclarations declarations, Editor *all)
{
    Codes lines = {0};
    VEC_FOR (declaration, declarations) {
        const Function *function = declaration.function;
        const unsigned end = function->parameters_span.end + 1;
        codes_add_once(a->arena, &lines, quote_variant(a, &(Variant){.function = function, .suffix = ""}, end));
        VEC_FOR (variant, a->variants)
            if (*variant.suffix && span_same(variant.function->span, function->span))
                codes_add_once(a->arena, &lines, quote_variant(a, &variant, end));
    }
    if (!lines.count)
        return;
    const Span kernel = declarations.items[0].kernel->span;
    editor_put(all, span_at(kernel.file, span_with_comments(kernel).begin),
               code_format(a->arena, "%c;\n\n", code_join(a->arena, lines, ";\n")), kernel);
}

static void add_elsewhere(Assembly *a, CodeEdit edit)
{
    VEC_FOR (known, a->elsewhere)
        if (span_same(known.span, edit.span))
            return;
    VEC_PUSH(a->arena, a->elsewhere, edit);
}

static void add_all(Editor *editor, CodeEdits more)
{
    VEC_FOR (edit, more)
        VEC_PUSH(editor->arena, editor->edits, edit);
}

void assemble(Arena *arena, Units units, Rewrites rewrites, Edits *edits)
{
    Assembly a = {.arena = arena, .units = units};
    Editor in_kernels = {.arena = arena}, all = {.arena = arena};
    SourceFiles with_tma = {0};
    VEC_FOR (rewrite, rewrites) {
        const EditTemplates *templates = &rewrite.templates;
        size_t *variant_of = ARENA_ARRAY(arena, size_t, templates->functions.count);
        for (size_t i = 0; i < templates->functions.count; i++) {
            const EditTemplate *function = &templates->functions.items[i];
            const CodeEdits renumbered = with_suffixes(&a, function->edits, variant_of);
            if (function->call)
                variant_of[i] = intern_variant(&a, rewrite.unit, function, renumbered);
            else
                add_all(&in_kernels, renumbered);
            if (templates->needs_tensor_header)
                VEC_PUSH(arena, with_tma, function->function->span.file);
        }
        VEC_FOR (edit, templates->elsewhere)
            add_elsewhere(&a, edit);
    }
    name_variants(&a);
    VEC_FOR (rewrite, rewrites)
        declare_early(&a, rewrite.templates.declarations, &all);
    add_all(&all, with_suffixes(&a, in_kernels.edits, NULL));
    add_all(&all, a.elsewhere);
    VEC_FOR (variant, a.variants) {
        if (*variant.suffix)
            add_copy(&a, &variant, &all);
        else
            add_all(&all, with_suffixes(&a, variant.edits, NULL));
    }
    add_include_lines(arena, all.edits, with_tma, edits);
    VEC_FOR (edit, all.edits)
        VEC_PUSH(arena, *edits, (Edit){edit.span, code_print(arena, edit.code)});
}
