/* The review page: a summary, then each kernel with its changes, refusals, figures and code. */
#include "driver/report/html.h"

#include "core/support/files.h"
#include "driver/report/remarks.h"
#include "driver/report/summary.h"

#include <string.h>

static const char head[] =
    "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name=viewport content=\"width=device-width\">\n<title>copylift review</title>\n<style>\n"
    ":root{color-scheme:light dark;--text:#1f2328;--dim:#59636e;--page:#fff;--panel:#f6f8fa;--rule:#d1d9e0;"
    "--add:#dafbe1;--del:#ffebe9;--good:#1a7f37;--warn:#9a6700;--copy:#b6e3ff;--use:#fae17d}\n"
    "@media(prefers-color-scheme:dark){:root{--text:#e6edf3;--dim:#9198a1;--page:#0d1117;--panel:#151b23;"
    "--rule:#3d444d;--add:#12361f;--del:#421b1e;--good:#3fb950;--warn:#d29922;--copy:#0c4a8c;--use:#693e00}}\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--text);background:var(--page);max-width:110em;"
    "margin:0 auto;padding:1em 1.5em;overflow-wrap:anywhere}\n"
    "h1{font-size:1.5em;margin:.3em 0}h2{font-size:1.2em;margin:0 0 .5em}a{color:inherit}\n"
    "section{border-top:1px solid var(--rule);margin-top:1.2em;padding-top:1em}\n"
    "code,pre,.code td{font:12.5px/1.45 ui-monospace,monospace;tab-size:4;white-space:pre-wrap}\n"
    "pre{background:var(--panel);margin:.3em 0;padding:.2em .5em}\n"
    "small,figcaption,.why{color:var(--dim);font-size:13px;font-weight:400}\n"
    ".row{display:flex;flex-wrap:wrap;gap:.8em 2.5em;align-items:flex-start;margin:.8em 0}\n"
    ".row>div>b{display:block;font-size:1.5em}figure{margin:0}svg{max-width:100%;height:auto}\n"
    "svg text{font-size:11px;fill:var(--text)}.in{text-anchor:middle}.copy{fill:var(--copy)}.use{fill:var(--use)}\n"
    "table{border-collapse:collapse}th,td{text-align:left;padding:.1em 1.2em .1em 0;vertical-align:top}\n"
    "th{color:var(--dim);font-size:13px}ul{list-style:none;padding:0}\n"
    "li{border-left:3px solid var(--warn);margin:.4em 0;padding-left:.7em}li.change{border-color:var(--good)}\n"
    ".code{width:100%;table-layout:fixed;border:1px solid var(--rule);margin:.8em 0}\n"
    ".code th{background:var(--panel);padding:.3em .6em}.code td{padding:0 .6em}col.n{width:3.6em}\n"
    "td.n{color:var(--dim);text-align:right;user-select:none}\n"
    ".add{background:var(--add)}.del{background:var(--del)}.gap{background:var(--panel)}\n</style>\n";

typedef struct {
    Arena *arena;
    const Review *review;
    Text text;
    Changes changes;
    Rows *rows;         /* for each change */
    VEC(Report) groups; /* the instantiations of one kernel each */
} Page;

static void add_element(Page *page, const char *tag, const char *text)
{
    text_addf(&page->text, "<%s>", tag);
    html_add_text(&page->text, text);
    text_addf(&page->text, "</%.*s>", (int)strcspn(tag, " "), tag);
}

static const char *place_of(const Page *page, Span span)
{
    if (!span.file)
        return "";
    return string_format(page->arena, "%s:%u", path_from(page->review->root, span.file->real_path),
                         source_line(span.file, span.begin));
}

static void group_kernels(Page *page)
{
    VEC_FOR (kernel, page->review->report->kernels) {
        size_t i = 0;
        while (i < page->groups.count && !span_same(page->groups.items[i].kernels.items[0]->span, kernel->span))
            i++;
        if (i == page->groups.count)
            VEC_PUSH(page->arena, page->groups, (Report){0});
        VEC_PUSH(page->arena, page->groups.items[i].kernels, kernel);
    }
}

static int most_stages(const Report *group)
{
    int stages = 0;
    VEC_FOR (kernel, group->kernels)
        VEC_FOR (copy, kernel->copies)
            if (copy.rung != RUNG_NONE && copy.stages > stages)
                stages = copy.stages;
    return stages;
}

/* ---- The summary ---- */

static void add_total(Page *page, size_t count, const char *what)
{
    text_addf(&page->text, "<div><b>%zu</b>%s</div>", count, what);
}

static const char *outcome_of(const Page *page, const Report *group)
{
    Review one = *page->review;
    one.report = group;
    one.edits = &(Edits){0};
    const Summary summary = summarise(page->arena, &one);
    const size_t changed = summary.copies[RUNG_ELEMENT] + summary.copies[RUNG_TILE] + summary.copies[RUNG_TENSOR];
    if (one.is_check)
        return string_format(page->arena, "%zu hazard%s", summary.hazards, summary.hazards == 1 ? "" : "s");
    if (changed)
        return string_format(page->arena, "%zu of %zu copies asynchronous, %zu pipelined", changed,
                             changed + summary.copies[RUNG_NONE], summary.pipelined);
    if (summary.reasons.count)
        return string_format(page->arena, "left alone: %s", reason_code(summary.reasons.items[0].code));
    return "no copies to shared memory";
}

static void add_summary(Page *page)
{
    const Review *review = page->review;
    const Summary summary = summarise(page->arena, review);
    text_addf(&page->text, "<h1>copylift review <small>for %s</small></h1>\n<div class=row id=summary>",
              review->target->name);
    add_total(page, summary.kernels, "kernels");
    if (review->is_check) {
        add_total(page, summary.hazards, "hazards");
    } else {
        add_total(page, summary.kernels_rewritten, "rewritten");
        for (int rung = RUNG_TENSOR; rung > RUNG_NONE; rung--)
            if (rung != RUNG_TENSOR || summary.copies[rung])
                add_total(page, summary.copies[rung], string_format(page->arena, "%s copies", rung_name((Rung)rung)));
        add_total(page, summary.pipelined, "pipelined");
        add_total(page, summary.copies[RUNG_NONE], "copies left alone");
    }
    add_total(page, page->changes.count, "files changed");
    if (review->skipped_units)
        add_total(page, review->skipped_units, "units skipped");
    text_add(&page->text, "</div>\n<table id=index><tr><th>Kernel<th>Place<th>Outcome\n");
    for (size_t i = 0; i < page->groups.count; i++) {
        const Span name = page->groups.items[i].kernels.items[0]->span;
        text_add(&page->text, "<tr><td>");
        add_element(page, string_format(page->arena, "a href=#k%zu", i), span_text(page->arena, name));
        add_element(page, "td", place_of(page, name));
        add_element(page, "td", outcome_of(page, &page->groups.items[i]));
    }
    text_add(&page->text, "</table>\n");
}

/* ---- Figures ---- */

static const char *occupancy(const Page *page, const KernelFigures *figures, long shared)
{
    const Target *target = page->review->target;
    const int blocks = target_resident_blocks(target, figures->threads, shared);
    const int warps = (figures->threads + target->wave_lanes - 1) / target->wave_lanes;
    return string_format(page->arena, "%d block%s, %d%%", blocks, blocks == 1 ? "" : "s",
                         100 * blocks * warps * target->wave_lanes / target->threads_per_sm);
}

static void add_figures(Page *page, const KernelReport *kernel)
{
    const KernelFigures *figures = &kernel->figures;
    const char *dynamic = figures->has_dynamic_shared ? " + dynamic" : "";
    text_add(&page->text, "<table class=figures><tr>");
    add_element(page, "th", kernel->name);
    text_addf(&page->text, "<th>Before<th>After\n<tr><td>Shared memory<td>%ld B%s<td>%ld B%s\n", figures->shared_before,
              dynamic, figures->shared_after, dynamic);
    text_add(&page->text, "<tr><td>Occupancy <small>(registers aside)</small>");
    if (!figures->threads || figures->has_dynamic_shared)
        text_addf(&page->text, "<td colspan=2>depends on the launch's %s\n",
                  figures->threads ? "shared size" : "block size");
    else
        text_addf(&page->text, "<td>%s<td>%s\n", occupancy(page, figures, figures->shared_before),
                  occupancy(page, figures, figures->shared_after));
    text_addf(&page->text, "<tr><td>Barriers <small>(in the text)</small><td>%d<td>%d\n</table>",
              figures->barriers_before,
              figures->barriers_before + kernel->barriers_inserted - kernel->barriers_removed);
}

/* ---- Changes and refusals ---- */

/* The conditions that every rewrite of each kind has met; docs/architecture.md says how they are proved. */
static const char *why_safe(const char *code)
{
    if (string_equal(code, rung_code(RUNG_ELEMENT)))
        return "The value goes from global to shared memory unchanged, and a wait stands before anything that could "
               "touch the destination or write the source.";
    if (string_equal(code, rung_code(RUNG_TILE)) || string_equal(code, rung_code(RUNG_TENSOR)))
        return "The threads' addresses were enumerated and form this tile, and a wait and a barrier stand before its "
               "first use. What was not proved, such as alignment, is tested at run time.";
    return NULL;
}

static void add_source_line(Page *page, Span span)
{
    if (!span.file)
        return;
    const char *line = span.file->bytes + source_line_start(span.file, span.begin);
    line += strspn(line, " \t");
    add_element(page, "pre", string_slice(page->arena, line, strcspn(line, "\r\n")));
}

static void add_remark(Page *page, const Remark *remark)
{
    const char *safety = why_safe(remark->code);
    text_addf(&page->text, "<li class=%s>", safety ? "change" : "refusal");
    html_add_text(&page->text, remark->message);
    add_element(page, "small", string_format(page->arena, " %s [%s]", place_of(page, remark->span), remark->code));
    if (safety)
        add_element(page, "div class=why",
                    string_format(page->arena, "%s Why it is safe: %s", remark->meaning, safety));
    else
        add_source_line(page, remark->span);
    if (remark->note) {
        add_element(page, "div class=why",
                    string_format(page->arena, "%s %s", place_of(page, remark->note_span), remark->note));
        add_source_line(page, remark->note_span);
    }
    if (remark->hint)
        add_element(page, "div class=hint", string_format(page->arena, "Hint: %s", remark->hint));
    text_add(&page->text, "\n");
}

static void add_change(Page *page, const char *what, const char *why)
{
    text_addf(&page->text, "<li class=change>%s<div class=why>Why it is safe: %s</div>\n", what, why);
}

static void add_kernel_changes(Page *page, const Report *group)
{
    bool inserted = false, removed = false;
    VEC_FOR (kernel, group->kernels) {
        inserted |= kernel->barriers_inserted > 0;
        removed |= kernel->barriers_removed > 0;
    }
    if (most_stages(group) > 1)
        add_change(page, "the loop now copies the next tile while it computes on this one",
                   page->review->assumes_no_alias
                       ? "The prefetch reads only what the loop would have read. It rests on your word "
                         "(--assume-no-alias) that the kernel's pointer arguments never overlap."
                       : "The prefetch reads only what the loop would have read, nothing in the loop can write those "
                         "bytes, and a stage is refilled only after a barrier.");
    if (removed)
        add_change(page, "a barrier is removed", "In the new code it orders nothing, in shared or global memory.");
    if (inserted)
        add_change(page, "a barrier is inserted", "Every thread of the block reaches it.");
}

static void add_code(Page *page, Span definition)
{
    const Change *change = definition.file ? changes_find(&page->changes, definition.file) : NULL;
    if (change && edits_within(page->arena, &change->edits, definition).count)
        html_add_range(&page->text, page->rows[change - page->changes.items],
                       (int)source_line(definition.file, definition.begin),
                       (int)source_line(definition.file, definition.end));
}

static void add_kernel(Page *page, size_t index)
{
    const Report *group = &page->groups.items[index];
    const KernelReport *first = group->kernels.items[0];
    text_addf(&page->text, "<section class=kernel id=k%zu><h2>", index);
    html_add_text(&page->text, span_text(page->arena, first->span));
    add_element(page, "small", string_format(page->arena, " %s", place_of(page, first->span)));
    text_add(&page->text, "</h2>\n<div class=row>");
    if (most_stages(group) > 1)
        html_add_timeline(&page->text, most_stages(group));
    VEC_FOR (kernel, group->kernels)
        if (kernel->figures.is_measured && (kernel->copies.count || kernel->hazards.count))
            add_figures(page, kernel);
    text_add(&page->text, "</div>\n<ul>");
    const Remarks remarks = remarks_collect(page->arena, group);
    VEC_FOR (remark, remarks)
        add_remark(page, &remark);
    add_kernel_changes(page, group);
    text_addf(&page->text, "</ul>%s\n", remarks.count ? "" : "<p class=why>Nothing to report.</p>");
    add_code(page, first->figures.definition);
    text_add(&page->text, "</section>\n");
}

static void add_other_changes(Page *page, size_t index)
{
    Text tables = {.arena = page->arena};
    html_add_remaining(&tables, page->rows[index]);
    if (!tables.length)
        return;
    text_add(&page->text, "<section class=other><h2>Outside the kernels ");
    add_element(page, "small", path_from(page->review->root, page->changes.items[index].file->real_path));
    text_addf(&page->text, "</h2>\n%s</section>\n", text_string(&tables));
}

const char *format_html(Arena *arena, const Review *review)
{
    Page page = {.arena = arena, .review = review, .text = {.arena = arena}};
    changes_from_edits(arena, review->edits, &page.changes);
    page.rows = ARENA_ARRAY(arena, Rows, page.changes.count);
    for (size_t i = 0; i < page.changes.count; i++)
        page.rows[i] = html_rows(arena, &page.changes.items[i]);
    group_kernels(&page);
    text_add(&page.text, head);
    add_summary(&page);
    for (size_t i = 0; i < page.groups.count; i++)
        add_kernel(&page, i);
    for (size_t i = 0; i < page.changes.count; i++)
        add_other_changes(&page, i);
    text_add(&page.text, "</html>\n");
    return text_string(&page.text);
}
