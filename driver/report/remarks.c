#include "driver/report/remarks.h"

#include "core/support/string_set.h"
#include "core/support/text.h"

typedef struct {
    Arena *arena;
    Remarks remarks;
    StringSet seen;
} Collector;

static void add(Collector *collector, Remark remark)
{
    const char *key =
        string_format(collector->arena, "%s:%u %s %s", remark.span.file ? remark.span.file->real_path : "",
                      remark.span.begin, remark.code, remark.message);
    if (string_set_add(collector->arena, &collector->seen, key))
        VEC_PUSH(collector->arena, collector->remarks, remark);
}

static void add_reasons(Collector *collector, Span span, Reasons reasons)
{
    VEC_FOR (reason, reasons)
        add(collector, (Remark){.level = LEVEL_REMARK,
                                .span = span,
                                .code = reason_code(reason.code),
                                .message = reason.message ? reason.message : reason_meaning(reason.code),
                                .meaning = reason_meaning(reason.code),
                                .note_span = reason.note_span,
                                .note = reason.note,
                                .hint = hint_for(&reason)});
}

static void add_rewritten_copy(Collector *collector, const CopyReport *copy)
{
    Text text = {.arena = collector->arena};
    text_addf(&text, "the copy %s '%s' is now %s: %s rung", copy->is_store ? "from" : "to",
              copy->tile ? copy->tile : "shared memory", rung_is_async(copy->rung) ? "asynchronous" : "prefetched",
              rung_name(copy->rung));
    if (copy->bytes)
        text_addf(&text, ", %d bytes at a time", copy->bytes);
    if (copy->stages > 1 && rung_is_async(copy->rung))
        text_addf(&text, ", %d stages", copy->stages);
    if (copy->is_packed)
        text_add(&text, ", packed where it is misaligned or ragged");
    add(collector, (Remark){.level = LEVEL_REMARK,
                            .span = copy->span,
                            .code = rung_code(copy->rung),
                            .message = text_string(&text),
                            .is_change = true,
                            .meaning = rung_meaning(copy->rung)});
}

static void add_promotion(Collector *collector, const PromotionReport *read)
{
    add(collector,
        (Remark){.level = LEVEL_REMARK,
                 .span = read->span,
                 .code = "promoted",
                 .is_change = true,
                 .message = string_format(collector->arena,
                                          "'%s' is now read from the shared tile '%s': up to %d threads share each "
                                          "element, in strips of up to %d iterations",
                                          read->array, read->tile, read->readers, read->iterations),
                 .meaning =
                     "The block copies only what some thread would have read, and the loop cannot write it. Each "
                     "thread's arithmetic keeps its order. A block of another shape runs the loop as written."});
}

static void add_layout(Collector *collector, const LayoutReport *layout)
{
    add_reasons(collector, layout->span, layout->reasons);
    if (layout->bytes)
        add(collector,
            (Remark){.level = LEVEL_REMARK,
                     .span = layout->span,
                     .code = "layout",
                     .is_change = true,
                     .message = string_format(
                         collector->arena,
                         "'%s' is now %s by %d bytes: a static count of its bank conflicts falls from %ld to %ld",
                         layout->tile, layout->kind, layout->bytes, layout->conflicts_before, layout->conflicts),
                     .meaning = "The array's elements are moved to other banks. Only subscripts reach it, and they all "
                                "find the element where it now is."});
}

static void add_hazard(Collector *collector, const HazardReport *hazard)
{
    add(collector,
        (Remark){.level = LEVEL_WARNING,
                 .span = hazard->span,
                 .code = hazard->kind,
                 .message = hazard->message ? hazard->message : hazard->kind,
                 .meaning = "Threads of one block may use shared memory without the synchronisation it needs.",
                 .note_span = hazard->other_span,
                 .note = hazard->other_message});
}

Remarks remarks_collect(Arena *arena, const Report *report)
{
    Collector collector = {.arena = arena};
    VEC_FOR (kernel, report->kernels) {
        add_reasons(&collector, kernel->span, kernel->reasons);
        VEC_FOR (read, kernel->promotions)
            add_promotion(&collector, &read);
        VEC_FOR (layout, kernel->layouts)
            add_layout(&collector, &layout);
        VEC_FOR (copy, kernel->copies) {
            if (copy.rung != RUNG_NONE)
                add_rewritten_copy(&collector, &copy);
            add_reasons(&collector, copy.span, copy.reasons);
        }
        VEC_FOR (hazard, kernel->hazards)
            add_hazard(&collector, &hazard);
        VEC_FOR (note, kernel->notes)
            add(&collector,
                (Remark){LEVEL_REMARK, note.span, note.kind, note.message, .meaning = "A note on a barrier."});
    }
    return collector.remarks;
}

void remarks_print(Arena *arena, const Report *report, bool quiet)
{
    const Remarks remarks = remarks_collect(arena, report);
    Span shown = {0};
    VEC_FOR (remark, remarks) {
        if (quiet && remark.level == LEVEL_REMARK)
            continue;
        diagnose(remark.level, remark.span, "%s [%s]", remark.message, remark.code);
        if (!span_same(shown, remark.span))
            diagnose_show_line(remark.span);
        shown = remark.span;
        if (remark.note) {
            diagnose(LEVEL_NOTE, remark.note_span.file ? remark.note_span : remark.span, "%s", remark.note);
            diagnose_show_line(remark.note_span);
        }
        if (remark.hint)
            diagnose(LEVEL_HINT, remark.span, "%s", remark.hint);
    }
}
