#include "rewriter/source/assemble.h"

#include "core/support/text.h"
#include "rewriter/source/include_line.h"
#include "rewriter/source/placeholders.h"

#include <string.h>

/* One way of editing a helper. Suffix marks in its edits hold indices of other variants. */
typedef struct {
    const Unit *unit;
    const Function *function;
    Edits edits;
    bool changes_signature;
    StmtList calls;
    const char *suffix; /* "" if it is made in place */
} Variant;

typedef struct {
    Arena *arena;
    const RewriteOptions *options;
    Units units;
    VEC(Variant) variants; /* callees before their callers */
    Edits elsewhere;
} Assembly;

/* Replaces each suffix mark: by the mark for `renumbered[value]` if that is given, else by the variant's suffix. */
static Edits with_suffixes(const Assembly *a, Edits edits, const size_t *renumbered)
{
    Edits out = {0};
    VEC_FOR (edit, edits) {
        Text text = {.arena = a->arena};
        const char *rest = edit.text;
        for (Mark mark; mark_find(rest, &mark); rest = mark.end) {
            text_add_bytes(&text, rest, (size_t)(mark.begin - rest));
            text_add(&text, renumbered ? mark_text(a->arena, MARK_SUFFIX, (int64_t)renumbered[mark.value], 0)
                                       : a->variants.items[mark.value].suffix);
        }
        text_add(&text, rest);
        if (text.length || edit.span.begin != edit.span.end)
            VEC_PUSH(a->arena, out, (Edit){edit.span, text_string(&text)});
    }
    return out;
}

static bool same_edit(Edit a, Edit b)
{
    return span_same(a.span, b.span) && string_equal(a.text, b.text);
}

static size_t intern_variant(Assembly *a, const Unit *unit, const Draft *draft, Edits edits)
{
    size_t index = 0;
    for (; index < a->variants.count; index++) {
        const Variant *variant = &a->variants.items[index];
        bool is_same = span_same(variant->function->span, draft->function->span) && variant->edits.count == edits.count;
        for (size_t i = 0; i < edits.count && is_same; i++)
            is_same = same_edit(variant->edits.items[i], edits.items[i]);
        if (is_same)
            break;
    }
    if (index == a->variants.count)
        VEC_PUSH(a->arena, a->variants,
                 (Variant){.unit = unit,
                           .function = draft->function,
                           .edits = edits,
                           .changes_signature = draft->changes_signature});
    VEC_PUSH(a->arena, a->variants.items[index].calls, draft->call);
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
        const char *name = names_claim(&names, string_format(a->arena, "%s_async", variant->function->name));
        VEC_PUSH(a->arena, used, name);
        variant->suffix = name + strlen(variant->function->name);
    }
}

static void write_copy(const Assembly *a, const Variant *variant, Edits own, Edits *edits)
{
    const Function *function = variant->function;
    const Span end_of_name = {function->span.file, function->name_span.end, function->name_span.end, true};
    VEC_PUSH(a->arena, own, (Edit){end_of_name, variant->suffix});
    VEC_FOR (edit, a->elsewhere)
        if (span_contains(function->body_span, edit.span))
            VEC_PUSH(a->arena, own, edit);
    const Page page = page_new(a->arena, function);
    const char *comment = string_format(
        a->arena, "\n\n// %s, with asynchronous copies that its callers may have to wait for.\n", function->name);
    const char *text =
        string_format(a->arena, "%s%s", lines_format(&page, comment, lines_indentation(a->arena, function->span)),
                      edits_apply(a->arena, &own, function->span, NULL));
    const unsigned end = lines_with_comments(function->span).end;
    VEC_PUSH(a->arena, *edits, (Edit){{function->span.file, end, end, true}, text});
}

static const char *prototype_text(const Assembly *a, const Function *function, Edits edits, const char *suffix)
{
    const Span head = {function->span.file, function->span.begin, function->parameters_span.end + 1, true};
    Edits own = {0};
    VEC_FOR (edit, edits)
        if (span_contains(head, edit.span))
            VEC_PUSH(a->arena, own, edit);
    VEC_PUSH(a->arena, own, (Edit){{head.file, function->name_span.end, function->name_span.end, true}, suffix});
    return string_format(a->arena, "%s;", edits_apply(a->arena, &own, head, NULL));
}

/* Declares the functions, and their copies, before the kernel. */
static void write_announcements(const Assembly *a, Announcements announcements, Edits *edits)
{
    Strings lines = {0};
    VEC_FOR (announcement, announcements) {
        const Function *function = announcement.function;
        if (strings_contain(lines, prototype_text(a, function, (Edits){0}, "")))
            continue;
        VEC_PUSH(a->arena, lines, prototype_text(a, function, (Edits){0}, ""));
        VEC_FOR (variant, a->variants)
            if (*variant.suffix && span_same(variant.function->span, function->span))
                VEC_PUSH(a->arena, lines, prototype_text(a, function, variant.edits, variant.suffix));
    }
    if (!lines.count)
        return;
    const Function *kernel = announcements.items[0].kernel;
    const Page page = page_new(a->arena, kernel);
    const char *indentation = lines_indentation(a->arena, kernel->span);
    Text text = {.arena = a->arena};
    for (size_t i = 0; i < lines.count; i++)
        text_addf(&text, "%s%s%s%s", lines.items[i], page.newline, i + 1 < lines.count ? "" : page.newline,
                  indentation);
    const unsigned place = lines_with_comments(kernel->span).begin;
    VEC_PUSH(a->arena, *edits, (Edit){{kernel->span.file, place, place, true}, text.bytes});
}

static void add_elsewhere(Assembly *a, Edit edit)
{
    VEC_FOR (known, a->elsewhere)
        if (span_same(known.span, edit.span))
            return;
    VEC_PUSH(a->arena, a->elsewhere, edit);
}

static void add_all(Arena *arena, Edits *edits, Edits more)
{
    VEC_FOR (edit, more)
        VEC_PUSH(arena, *edits, edit);
}

void assemble(Arena *arena, const RewriteOptions *options, Units units, Rewrites rewrites, Edits *edits)
{
    Assembly a = {.arena = arena, .options = options, .units = units};
    Edits in_kernels = {0}, all = {0};
    VEC_FOR (rewrite, rewrites) {
        size_t *variant_of = ARENA_ARRAY(arena, size_t, rewrite.drafts.drafts.count);
        for (size_t i = 0; i < rewrite.drafts.drafts.count; i++) {
            const Draft *draft = &rewrite.drafts.drafts.items[i];
            const Edits renumbered = with_suffixes(&a, draft->edits, variant_of);
            if (draft->call)
                variant_of[i] = intern_variant(&a, rewrite.unit, draft, renumbered);
            else
                add_all(arena, &in_kernels, renumbered);
        }
        VEC_FOR (edit, rewrite.drafts.elsewhere)
            add_elsewhere(&a, edit);
    }
    name_variants(&a);
    VEC_FOR (rewrite, rewrites)
        write_announcements(&a, rewrite.drafts.announcements, &all);
    add_all(arena, &all, with_suffixes(&a, in_kernels, NULL));
    add_all(arena, &all, a.elsewhere);
    for (size_t i = 0; i < a.variants.count; i++) {
        const Variant *variant = &a.variants.items[i];
        if (*variant->suffix)
            write_copy(&a, variant, with_suffixes(&a, variant->edits, NULL), &all);
        else
            add_all(arena, &all, with_suffixes(&a, variant->edits, NULL));
    }
    add_include_lines(arena, all, edits);
    add_all(arena, edits, all);
}
