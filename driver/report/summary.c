#include "driver/report/summary.h"

#include "core/support/string_set.h"
#include "core/support/text.h"
#include "driver/report/remarks.h"

#include <stdlib.h>

enum { REASONS_SHOWN = 5 };

typedef struct {
    Arena *arena;
    StringSet seen;
    size_t reasons[REASON_COUNT];
} Tally;

/* 1 the first time that `what` is counted at this place, then 0. */
static size_t once(Tally *tally, const char *what, Span span)
{
    return string_set_add(
        tally->arena, &tally->seen,
        string_format(tally->arena, "%s %u %s", what, span.begin, span.file ? span.file->real_path : ""));
}

static void count_reasons(Tally *tally, Span span, Reasons reasons)
{
    VEC_FOR (reason, reasons)
        tally->reasons[reason.code] += once(tally, reason_code(reason.code), span);
}

static void count_kernel(Tally *tally, const KernelReport *kernel, Summary *summary)
{
    summary->kernels += once(tally, "kernel", kernel->span);
    count_reasons(tally, kernel->span, kernel->reasons);
    if (kernel->promotions.count)
        summary->kernels_rewritten += once(tally, "rewritten", kernel->span);
    VEC_FOR (copy, kernel->copies) {
        count_reasons(tally, copy.span, copy.reasons);
        if (copy.rung != RUNG_NONE)
            summary->kernels_rewritten += once(tally, "rewritten", kernel->span);
        if (copy.rung != RUNG_NONE && copy.stages > 1)
            summary->pipelined += once(tally, "pipelined", copy.span);
    }
    VEC_FOR (layout, kernel->layouts) {
        count_reasons(tally, layout.span, layout.reasons);
        if (layout.bytes)
            summary->kernels_rewritten += once(tally, "rewritten", kernel->span);
    }
    VEC_FOR (hazard, kernel->hazards)
        summary->hazards +=
            once(tally, string_format(tally->arena, "%s %u", hazard.kind, hazard.other_span.begin), hazard.span);
}

static int compare_counts(const void *left, const void *right)
{
    const ReasonCount *a = left, *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : (int)a->code - (int)b->code;
}

Summary summarise(Arena *arena, const Review *review)
{
    Summary summary = {0};
    Tally tally = {.arena = arena};
    VEC_FOR (kernel, review->report->kernels)
        count_kernel(&tally, kernel, &summary);
    for (int rung = RUNG_COUNT - 1; rung >= RUNG_NONE; rung--)
        VEC_FOR (kernel, review->report->kernels)
            VEC_FOR (copy, kernel->copies)
                if ((int)copy.rung == rung)
                    summary.copies[rung] += once(&tally, "copy", copy.span);
    VEC_FOR (edit, *review->edits)
        summary.files_changed += once(&tally, "file", (Span){.file = edit.span.file});
    for (ReasonCode code = 0; code < REASON_COUNT; code++)
        if (tally.reasons[code])
            VEC_PUSH(arena, summary.reasons, (ReasonCount){code, tally.reasons[code]});
    if (summary.reasons.count)
        qsort(summary.reasons.items, summary.reasons.count, sizeof(ReasonCount), compare_counts);
    return summary;
}

const char *format_summary(Arena *arena, const Review *review)
{
    const Summary summary = summarise(arena, review);
    Text text = {.arena = arena};
    text_addf(&text, "units:    %zu read, %zu skipped\n", review->units, review->skipped_units);
    if (review->is_check) {
        text_addf(&text, "kernels:  %zu\nhazards:  %zu\n", summary.kernels, summary.hazards);
    } else {
        text_addf(&text, "kernels:  %zu rewritten of %zu, in %zu file%s\n", summary.kernels_rewritten, summary.kernels,
                  summary.files_changed, summary.files_changed == 1 ? "" : "s");
        text_add(&text, "copies:   ");
        for (Rung rung = RUNG_COUNT - 1; rung != RUNG_NONE; rung--)
            if (summary.copies[rung] || rung == RUNG_TILE || rung == RUNG_ELEMENT)
                text_addf(&text, "%zu %s, ", summary.copies[rung], rung_name(rung));
        text_addf(&text, "%zu unchanged; %zu pipelined\n", summary.copies[RUNG_NONE], summary.pipelined);
    }
    for (size_t i = 0; i < summary.reasons.count && i < REASONS_SHOWN; i++)
        text_addf(&text, "%s%zu %s", i ? ", " : "reasons:  ", summary.reasons.items[i].count,
                  reason_code(summary.reasons.items[i].code));
    text_add(&text, summary.reasons.count ? "\n" : "");
    return text_string(&text);
}

const char *format_text(Arena *arena, const Review *review)
{
    Text text = {.arena = arena};
    const Remarks remarks = remarks_collect(arena, review->report);
    VEC_FOR (remark, remarks) {
        diagnostic_add(&text, remark.level, remark.span, string_format(arena, "%s [%s]", remark.message, remark.code));
        if (remark.note)
            diagnostic_add(&text, LEVEL_NOTE, remark.note_span.file ? remark.note_span : remark.span, remark.note);
        if (remark.hint)
            diagnostic_add(&text, LEVEL_HINT, remark.span, remark.hint);
    }
    text_add(&text, format_summary(arena, review));
    return text_string(&text);
}
