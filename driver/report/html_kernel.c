/* One kernel in the review page: its line of evidence, its remarks, its figures and its code. */
#include "driver/report/html.h"

#include "core/support/files.h"

#include <string.h>

enum { INSTANCES_SHOWN = 3 };

void html_add_element(ReviewPage *page, const char *tag, const char *text)
{
    text_addf(&page->text, "<%s>", tag);
    html_add_text(&page->text, text);
    text_addf(&page->text, "</%.*s>", (int)strcspn(tag, " "), tag);
}

static const char *place_of(const ReviewPage *page, Span span)
{
    if (!span.file)
        return "";
    return string_format(page->arena, "%s:%u", path_from(page->review->root, span.file->real_path),
                         source_line(span.file, span.begin));
}

void html_open_kernel(ReviewPage *page, const ReviewedKernel *kernel, const char *classes, bool is_open)
{
    Strings words = {0};
    VEC_PUSH(page->arena, words, span_text(page->arena, kernel->name));
    VEC_PUSH(page->arena, words, place_of(page, kernel->name));
    const Remarks remarks = remarks_collect(page->arena, &kernel->instances);
    VEC_FOR (remark, remarks)
        if (!strings_contain(words, remark.code))
            VEC_PUSH(page->arena, words, remark.code);
    text_addf(&page->text, "<details class=\"kernel%s\"%s data-words=\"", classes, is_open ? " open" : "");
    VEC_FOR (word, words)
        html_add_text(&page->text, string_format(page->arena, "%s ", word));
    text_add(&page->text, "\"><summary><span>");
    html_add_element(page, "b class=name", words.items[0]);
    html_add_element(page, "small", string_format(page->arena, " %s", words.items[1]));
    text_add(&page->text, "</span>");
}

/* ---- Remarks ---- */

static void add_source_line(ReviewPage *page, Span span)
{
    if (!span.file)
        return;
    const char *line = span.file->bytes + source_line_start(span.file, span.begin);
    line += strspn(line, " \t");
    text_add(&page->text, "<pre>");
    html_add_code(&page->text, line, strcspn(line, "\r\n"), false);
    text_add(&page->text, "</pre>");
}

void html_add_remark(ReviewPage *page, const Remark *remark)
{
    text_addf(&page->text, "<li class=%s>",
              remark->is_change                ? "change"
              : remark->level == LEVEL_WARNING ? "hazard"
                                               : "refusal");
    html_add_text(&page->text, remark->message);
    html_add_element(page, "small", string_format(page->arena, " %s [%s]", place_of(page, remark->span), remark->code));
    if (!remark->is_change)
        add_source_line(page, remark->span);
    if (remark->note) {
        html_add_element(page, "div class=why",
                         string_format(page->arena, "%s %s", place_of(page, remark->note_span), remark->note));
        add_source_line(page, remark->note_span);
    }
    if (remark->hint)
        html_add_element(page, "div class=hint", string_format(page->arena, "Hint: %s", remark->hint));
    text_add(&page->text, "\n");
}

static void add_why(ReviewPage *page, const char *what, const char *why)
{
    text_addf(&page->text, "<p class=why>%s %s</p>\n", what, why ? why : "");
}

static void add_safety(ReviewPage *page, const ReviewedKernel *kernel, Remarks remarks)
{
    text_add(&page->text, "<details><summary>Why it is safe</summary><div class=body>");
    Strings codes = {0};
    VEC_FOR (remark, remarks) {
        if (remark.is_change && !strings_contain(codes, remark.code))
            add_why(page, remark.meaning, rung_why_safe(rung_with_code(remark.code)));
        VEC_PUSH(page->arena, codes, remark.code);
    }
    bool inserted = false, removed = false;
    VEC_FOR (instance, kernel->instances.kernels) {
        inserted |= instance->barriers_inserted > 0;
        removed |= instance->barriers_removed > 0;
    }
    if (kernel->stages > 1)
        add_why(page,
                "The prefetch reads only what the loop would have read, or what you promised to be in bounds, and a "
                "stage is refilled only after a barrier.",
                page->review->assumes_no_alias
                    ? "It may rest on your word (--assume-no-alias) that the kernel's pointer arguments never overlap."
                    : "Nothing in the loop can write those bytes, or else the kernel tests that for itself.");
    if (removed)
        add_why(page, "A barrier is removed.", "In the new code it orders nothing, in shared or global memory.");
    if (inserted)
        add_why(page, "A barrier is inserted.", "Every thread of the block reaches it.");
    text_add(&page->text, "</div></details>\n");
}

/* ---- Evidence ---- */

static const char *overlap_of(const ReviewPage *page, const ReviewedKernel *kernel)
{
    Strings tiles = {0};
    Text text = {.arena = page->arena};
    VEC_FOR (instance, kernel->instances.kernels) {
        VEC_FOR (copy, instance->copies) {
            const char *tile = copy.tile ? copy.tile : "a tile";
            if (copy.rung == RUNG_NONE || (kernel->stages > 1 && copy.stages < 2) || strings_contain(tiles, tile))
                continue;
            text_addf(&text, "%s%s", tiles.count ? ", " : "", tile);
            VEC_PUSH(page->arena, tiles, tile);
        }
    }
    if (kernel->stages > 1)
        text_addf(&text, " with the compute, in %d stages", kernel->stages);
    else
        text_add(&text, tiles.count ? ": asynchronous, not prefetched" : "nothing new");
    return text_string(&text);
}

static void add_cell(ReviewPage *page, const char *title, const char *colour, const char *text)
{
    html_add_element(page, string_format(page->arena, "span title=\"%s\" class=\"%s\"", title, colour), text);
}

static const char *before_and_after(const ReviewPage *page, long before, long after)
{
    return string_format(page->arena, "%ld \u2192 %ld", before, after);
}

static bool can_count_blocks(const KernelFigures *figures)
{
    return figures->threads && !figures->has_dynamic_shared;
}

/* Of the instantiations and targets, the one that loses the largest share of its resident blocks. */
static const CompiledReport *worst_compiled(const ReviewedKernel *kernel)
{
    const CompiledReport *worst = NULL;
    VEC_FOR (instance, kernel->instances.kernels)
        for (size_t i = 0; i < instance->tuning.compiled.count; i++) {
            const CompiledReport *at = &instance->tuning.compiled.items[i];
            if (at->after.is_known && (!worst || at->after.resident_blocks * worst->before.resident_blocks <
                                                     worst->after.resident_blocks * at->before.resident_blocks))
                worst = at;
        }
    return worst;
}

/* The original is compiled only where the rewrite's registers limit its occupancy. */
static const char *compiled_figure(const ReviewPage *page, bool has_before, int before, int after)
{
    return has_before ? before_and_after(page, before, after) : string_format(page->arena, "%d", after);
}

static void add_occupancy_cells(ReviewPage *page, const ReviewedKernel *kernel)
{
    const CompiledReport *compiled = worst_compiled(kernel);
    const KernelFigures *figures = &kernel->instances.kernels.items[0]->figures;
    if (compiled) {
        const MachineFigures before = compiled->before, after = compiled->after;
        add_cell(page, "Registers", after.spill_bytes > before.spill_bytes ? "warn" : "",
                 string_format(page->arena, "%s%s",
                               compiled_figure(page, before.is_known, before.registers, after.registers),
                               after.spill_bytes ? ", spills" : ""));
        add_cell(page, "Resident blocks", after.resident_blocks < before.resident_blocks ? "warn" : "",
                 compiled_figure(page, before.is_known, before.resident_blocks, after.resident_blocks));
        return;
    }
    add_cell(page, "Registers", "dim", "not compiled");
    if (!can_count_blocks(figures)) {
        add_cell(page, "Resident blocks", "dim", "unknown");
        return;
    }
    const int before = target_resident_blocks(page->review->target, figures->threads, figures->shared_before),
              after = target_resident_blocks(page->review->target, figures->threads, figures->shared_after);
    add_cell(page, "Resident blocks", after < before ? "warn" : "",
             string_format(page->arena, "%s at most", before_and_after(page, before, after)));
}

static void add_verified_cell(ReviewPage *page, const ReviewedKernel *kernel)
{
    const VerifiedRuns runs = kernel->instances.kernels.items[0]->verified;
    if (!runs.launches) {
        add_cell(page, "Verified", "dim", "not run");
        return;
    }
    text_addf(&page->text, "<span title=Verified class=good>%ld launch%s", runs.launches,
              runs.launches == 1 ? "" : "es");
    if (runs.paths)
        text_addf(&page->text, "<small>%ld of %ld paths</small>", runs.paths - runs.paths_never_run, runs.paths);
    text_add(&page->text, "</span>");
}

void html_add_heads(ReviewPage *page)
{
    text_add(&page->text, "<div class=heads><span>Kernel</span><span>What overlaps</span><span>Bank conflicts</span>"
                          "<span>Registers</span><span>Resident blocks</span><span>Verified</span></div>\n");
}

static void add_figures(ReviewPage *page, const KernelReport *instance)
{
    const KernelFigures *figures = &instance->figures;
    const char *dynamic = figures->has_dynamic_shared ? " + dynamic" : "";
    text_add(&page->text, "<table class=figures><tr>");
    html_add_element(page, "th", instance->name);
    text_addf(&page->text, "<th>Before<th>After\n<tr><td>Shared memory<td>%ld B%s<td>%ld B%s\n", figures->shared_before,
              dynamic, figures->shared_after, dynamic);
    text_addf(&page->text, "<tr><td>Barriers <small>(in the text)</small><td>%d<td>%d\n", figures->barriers_before,
              figures->barriers_before + instance->barriers_inserted - instance->barriers_removed);
    VEC_FOR (compiled, instance->tuning.compiled) {
        text_addf(&page->text, "<tr><td>%s, %d threads", compiled.target, compiled.threads);
        const MachineFigures sides[] = {compiled.before, compiled.after};
        for (size_t i = 0; i < COUNT_OF(sides); i++)
            if (sides[i].is_known)
                text_addf(&page->text, "<td>%d registers, %d blocks", sides[i].registers, sides[i].resident_blocks);
            else
                text_add(&page->text, "<td class=dim>not compiled");
    }
    text_add(&page->text, "</table>");
}

static void add_all_figures(ReviewPage *page, const ReviewedKernel *kernel)
{
    size_t shown = 0;
    text_add(&page->text, "<div class=row>");
    if (kernel->stages > 1)
        html_add_timeline(&page->text, kernel->stages);
    VEC_FOR (instance, kernel->instances.kernels) {
        if (!instance->figures.is_measured)
            continue;
        if (shown++ == INSTANCES_SHOWN)
            text_add(&page->text, "<details><summary>More instantiations</summary><div class=row>");
        add_figures(page, instance);
    }
    text_add(&page->text, shown > INSTANCES_SHOWN ? "</div></details></div>\n" : "</div>\n");
}

/* ---- Whole kernels ---- */

static void add_code(ReviewPage *page, const ReviewedKernel *kernel)
{
    const Span definition = kernel->instances.kernels.items[0]->figures.definition;
    const Change *change = definition.file ? changes_find(&page->changes, definition.file) : NULL;
    if (change && edits_within(page->arena, &change->edits, definition).count)
        html_add_range(&page->text, page->rows[change - page->changes.items],
                       (int)source_line(definition.file, definition.begin),
                       (int)source_line(definition.file, definition.end));
}

static size_t add_remarks(ReviewPage *page, Remarks remarks, bool changes)
{
    size_t count = 0;
    text_add(&page->text, "<ul>");
    VEC_FOR (remark, remarks) {
        if (remark.is_change == changes)
            html_add_remark(page, &remark);
        count += remark.is_change == changes;
    }
    text_add(&page->text, "</ul>\n");
    return count;
}

void html_add_changed_kernel(ReviewPage *page, const ReviewedKernel *kernel, bool is_open)
{
    const bool has_layout = kernel->conflicts_before > kernel->conflicts;
    html_open_kernel(page, kernel, " ranked", is_open);
    add_cell(page, "What overlaps", kernel->stages > 1 ? "good" : "dim", overlap_of(page, kernel));
    add_cell(page, "Bank conflicts", has_layout ? "good" : "dim",
             has_layout ? before_and_after(page, kernel->conflicts_before, kernel->conflicts) : "same layout");
    add_occupancy_cells(page, kernel);
    add_verified_cell(page, kernel);
    text_add(&page->text, "</summary><div class=body>\n");
    add_all_figures(page, kernel);
    const Remarks remarks = remarks_collect(page->arena, &kernel->instances);
    const size_t changes = add_remarks(page, remarks, true);
    add_safety(page, kernel, remarks);
    if (changes < remarks.count) {
        text_add(&page->text, "<details><summary>What it does not do, and why</summary><div class=body>");
        add_remarks(page, remarks, false);
        text_add(&page->text, "</div></details>\n");
    }
    add_code(page, kernel);
    text_add(&page->text, "</div></details>\n");
}

void html_add_plain_kernel(ReviewPage *page, const ReviewedKernel *kernel, bool is_open)
{
    html_open_kernel(page, kernel, "", is_open);
    text_add(&page->text, "</summary><div class=body>\n");
    if (!add_remarks(page, remarks_collect(page->arena, &kernel->instances), false))
        text_add(&page->text, "<p class=why>Nothing to report.</p>");
    add_code(page, kernel);
    text_add(&page->text, "</div></details>\n");
}
