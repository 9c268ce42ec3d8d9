/* The review page: hazards, then the changes with the weightiest first, then what would unlock more. */
#include "driver/report/html.h"

#include "core/support/files.h"
#include "core/support/string_set.h"
#include "core/support/toolchain.h"
#include "driver/report/summary.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- The kernels, in order ---- */

static void add_instance(ReviewPage *page, ReviewedKernel *kernel, KernelReport *instance)
{
    VEC_PUSH(page->arena, kernel->instances.kernels, instance);
    kernel->is_changed |= instance->promotions.count > 0;
    VEC_FOR (copy, instance->copies) {
        if (copy.rung != RUNG_NONE && copy.stages > kernel->stages)
            kernel->stages = copy.stages;
        kernel->is_changed |= copy.rung != RUNG_NONE;
    }
    long before = 0, after = 0;
    VEC_FOR (layout, instance->layouts) {
        before += layout.bytes ? layout.conflicts_before : 0;
        after += layout.bytes ? layout.conflicts : 0;
        kernel->is_changed |= layout.bytes != 0;
    }
    if (before - after > kernel->conflicts_before - kernel->conflicts) {
        kernel->conflicts_before = before;
        kernel->conflicts = after;
    }
    const long added = instance->figures.shared_after - instance->figures.shared_before;
    kernel->added_shared = added > kernel->added_shared ? added : kernel->added_shared;
    kernel->hazards += instance->hazards.count;
    kernel->is_changed |= instance->barriers_inserted || instance->barriers_removed;
}

/* A loop that now overlaps matters most, then conflicts that are gone, then the size of what is in flight. */
static int compare_weights(const void *left, const void *right)
{
    const ReviewedKernel *a = left, *b = right;
    const long differences[] = {(b->stages > 1) - (a->stages > 1),
                                (b->conflicts_before > b->conflicts) - (a->conflicts_before > a->conflicts),
                                b->added_shared - a->added_shared, (long)a->order - (long)b->order};
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i])
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

static void gather_kernels(ReviewPage *page)
{
    VEC_FOR (instance, page->review->report->kernels) {
        size_t i = 0;
        while (i < page->kernels.count && !span_same(page->kernels.items[i].name, instance->span))
            i++;
        if (i == page->kernels.count)
            VEC_PUSH(page->arena, page->kernels, (ReviewedKernel){.name = instance->span, .order = i});
        add_instance(page, &page->kernels.items[i], instance);
    }
    if (page->kernels.count)
        qsort(page->kernels.items, page->kernels.count, sizeof(ReviewedKernel), compare_weights);
}

/* ---- Sections ---- */

static void add_total(ReviewPage *page, size_t count, const char *colour, const char *what)
{
    text_addf(&page->text, "<div><b class=\"%s\">%zu</b>%s</div>", count ? colour : "", count, what);
}

static void add_summary(ReviewPage *page)
{
    const Review *review = page->review;
    const Summary summary = summarise(page->arena, review);
    size_t pipelined = 0;
    VEC_FOR (kernel, page->kernels)
        pipelined += kernel.stages > 1;
    text_addf(&page->text,
              "<header><h1>copylift review <small>for %s</small></h1>"
              "<input id=filter type=search hidden aria-label=Filter placeholder=\"Filter by kernel, path or reason\">"
              "<button id=scheme hidden>Light or dark</button></header>\n<div class=row id=summary>",
              review->target->name);
    add_total(page, summary.kernels, "", "kernels");
    if (!review->is_check) {
        add_total(page, summary.kernels_rewritten, "good", "rewritten");
        add_total(page, pipelined, "good", "now load while they compute");
    }
    add_total(page, page->changes.count, "", "files changed");
    if (review->is_check || summary.hazards)
        add_total(page, summary.hazards, "bad", "hazards");
    if (review->skipped_units)
        add_total(page, review->skipped_units, "warn", "units skipped");
    text_add(&page->text, "</div>\n<p id=nothing class=dim hidden>No kernel matches.</p>\n");
}

static void add_changes(ReviewPage *page)
{
    enum { MOST_OPENED = 3 }; /* with more, the list itself is what a reviewer needs first */
    size_t shown = 0, changed = 0;
    VEC_FOR (kernel, page->kernels)
        changed += kernel.is_changed;
    VEC_FOR (kernel, page->kernels) {
        if (!kernel.is_changed)
            continue;
        if (!shown++) {
            text_add(&page->text,
                     "<section class=group id=changes><h2>Changes <small>the weightiest first</small></h2>\n");
            html_add_heads(page);
        }
        html_add_changed_kernel(page, &kernel, changed <= MOST_OPENED);
    }
    text_add(&page->text, shown ? "</section>\n" : "");
}

/* Under `check`: the kernels that have hazards, or else the others, folded. */
static void add_checked(ReviewPage *page, bool with_hazards)
{
    size_t shown = 0;
    VEC_FOR (kernel, page->kernels) {
        if ((kernel.hazards > 0) != with_hazards)
            continue;
        if (!shown++)
            text_add(&page->text, with_hazards ? "<section class=group id=hazards><h2>Hazards</h2>\n"
                                               : "<details class=\"group step\"><summary><b>The other kernels</b>"
                                                 "</summary><div class=body>\n");
        html_add_plain_kernel(page, &kernel, with_hazards);
    }
    text_add(&page->text, !shown ? "" : with_hazards ? "</section>\n" : "</div></details>\n");
}

static void add_other_changes(ReviewPage *page)
{
    Text files = {.arena = page->arena};
    for (size_t i = 0; i < page->changes.count; i++) {
        Text tables = {.arena = page->arena}, path = {.arena = page->arena};
        html_add_remaining(&tables, page->rows[i]);
        html_add_text(&path, path_from(page->review->root, page->changes.items[i].file->real_path));
        if (tables.length)
            text_addf(&files, "<details class=kernel data-words=\"%s\"><summary>%s</summary>%s</details>\n",
                      text_string(&path), text_string(&path), text_string(&tables));
    }
    if (files.length)
        text_addf(
            &page->text,
            "<details class=\"group step\" id=outside><summary><b>Changes outside the kernels</b> <small>includes, "
            "helpers and launches</small></summary><div class=body>\n%s</div></details>\n",
            text_string(&files));
}

static void add_skipped_units(ReviewPage *page)
{
    if (!page->review->why_skipped.count)
        return;
    text_add(&page->text, "<details class=\"group step\" id=skipped><summary><b class=warn>Units that could not be "
                          "read</b> <small>pass their flags after <code>--</code>, with <code>-p</code> or in "
                          "<code>.copylift</code></small></summary><ul class=body>\n");
    VEC_FOR (why, page->review->why_skipped) {
        Text escaped = {.arena = page->arena};
        html_add_text(&escaped, why);
        text_addf(&page->text, "<li class=kernel data-words=\"%s\">%s\n", text_string(&escaped), text_string(&escaped));
    }
    text_add(&page->text, "</ul></details>\n");
}

static const char *read_asset(Arena *arena, const char *name)
{
    const char *path = path_join(arena, toolchain_data_dir(arena, "driver/report/page"), name);
    const char *text = file_read(arena, path, NULL);
    if (!text)
        diagnose_error("cannot read '%s': %s", path, strerror(errno));
    return text;
}

const char *format_html(Arena *arena, const Review *review)
{
    const char *style = read_asset(arena, "review.css"), *script = read_asset(arena, "review.js");
    if (!style || !script)
        return NULL;
    ReviewPage page = {.arena = arena, .review = review, .text = {.arena = arena}};
    changes_from_edits(arena, review->edits, &page.changes);
    page.rows = ARENA_ARRAY(arena, Rows, page.changes.count);
    for (size_t i = 0; i < page.changes.count; i++)
        page.rows[i] = html_rows(arena, &page.changes.items[i]);
    gather_kernels(&page);
    add_summary(&page);
    if (review->is_check) {
        add_checked(&page, true);
        add_checked(&page, false);
    } else {
        add_changes(&page);
    }
    add_other_changes(&page);
    add_skipped_units(&page);
    if (!review->is_check)
        html_add_steps(&page);
    /* Only the script with this nonce may run, and the page's text cannot hold its own hash. */
    const uint64_t nonce = hash_string(0, text_string(&page.text));
    return string_format(
        arena,
        "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n<meta http-equiv=Content-Security-Policy "
        "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'nonce-%016" PRIx64 "'\">\n"
        "<meta name=viewport content=\"width=device-width\">\n<title>copylift review</title>\n"
        "<style>\n%s</style>\n%s<script nonce=%016" PRIx64 ">\n%s</script>\n</html>\n",
        nonce, style, text_string(&page.text), nonce, script);
}
