/* The JSON report; docs/report.md describes its fields. */
#include "driver/report/json.h"

#include "core/support/text.h"
#include "driver/report/summary.h"

#include <stdlib.h>

enum { REPORT_VERSION = 1 };

json_t *json_text(Arena *arena, const char *bytes)
{
    return json_string(string_as_utf8(arena, bytes ? bytes : ""));
}

const char *json_finish(Arena *arena, json_t *value)
{
    char *dumped = json_dumps(value, JSON_INDENT(2));
    const char *text = string_format(arena, "%s\n", dumped ? dumped : "");
    free(dumped);
    json_decref(value);
    return text;
}

static void set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

static void set_number(json_t *object, const char *key, long long value)
{
    set(object, key, json_integer(value));
}

/* Sets "path", "line" and "column", each with the prefix. */
static void set_place(Arena *arena, json_t *object, const char *prefix, Span span)
{
    set(object, string_format(arena, "%spath", prefix), json_text(arena, span.file ? span.file->path : ""));
    set_number(object, string_format(arena, "%sline", prefix), span.file ? source_line(span.file, span.begin) : 0);
    set_number(object, string_format(arena, "%scolumn", prefix), span.file ? source_column(span.file, span.begin) : 0);
}

static json_t *reasons_json(Arena *arena, Reasons reasons)
{
    json_t *array = json_array();
    VEC_FOR (reason, reasons) {
        json_t *object = json_pack("{ssso}", "code", reason_code(reason.code), "message",
                                   json_text(arena, reason.message ? reason.message : reason_meaning(reason.code)));
        if (hint_for(&reason))
            set(object, "hint", json_string(hint_for(&reason)));
        if (reason.note) {
            json_t *note = json_pack("{so}", "message", json_text(arena, reason.note));
            set_place(arena, note, "", reason.note_span);
            set(object, "note", note);
        }
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *copy_json(Arena *arena, const CopyReport *copy)
{
    json_t *object = json_object();
    set_place(arena, object, "", copy->span);
    set(object, "tile", json_text(arena, copy->tile));
    set(object, "direction", json_string(copy->is_store ? "store" : "load"));
    set(object, "rung", json_string(rung_name(copy->rung)));
    set_number(object, "stages", copy->stages > 1 ? copy->stages : 1);
    set_number(object, "bytes", copy->bytes);
    if (copy->is_packed)
        set(object, "packed", json_true());
    set(object, "reasons", reasons_json(arena, copy->reasons));
    return object;
}

static json_t *promotions_json(Arena *arena, const KernelReport *kernel)
{
    json_t *array = json_array();
    VEC_FOR (read, kernel->promotions) {
        json_t *object =
            json_pack("{so so si si sI}", "array", json_text(arena, read.array), "tile", json_text(arena, read.tile),
                      "readers", read.readers, "iterations", read.iterations, "bytes", (json_int_t)read.bytes);
        set_place(arena, object, "", read.span);
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *layouts_json(Arena *arena, const KernelReport *kernel)
{
    json_t *array = json_array();
    VEC_FOR (layout, kernel->layouts) {
        json_t *object =
            json_pack("{sosssi}", "tile", json_text(arena, layout.tile), "kind", layout.kind, "bytes", layout.bytes);
        set_place(arena, object, "", layout.span);
        if (layout.bytes)
            set(object, "conflicts",
                json_pack("{sIsI}", "before", (json_int_t)layout.conflicts_before, "after",
                          (json_int_t)layout.conflicts));
        set(object, "reasons", reasons_json(arena, layout.reasons));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *hazard_json(Arena *arena, const HazardReport *hazard)
{
    json_t *object =
        json_pack("{ssssso}", "kind", hazard->kind, "certainty", hazard->is_definite ? "definite" : "possible",
                  "message", json_text(arena, hazard->message));
    set_place(arena, object, "", hazard->span);
    set_place(arena, object, "other_", hazard->other_span);
    return object;
}

static json_t *notes_json(Arena *arena, const KernelReport *kernel)
{
    json_t *array = json_array();
    VEC_FOR (note, kernel->notes) {
        json_array_append_new(array, json_pack("{ssso}", "kind", note.kind, "message", json_text(arena, note.message)));
        set_place(arena, json_array_get(array, json_array_size(array) - 1), "", note.span);
    }
    return array;
}

static json_t *machine_json(MachineFigures figures)
{
    return json_pack("{so si si si}", "waits_on_global",
                     figures.has_loop ? json_boolean(figures.waits_on_global) : json_null(), "resident_blocks",
                     figures.resident_blocks, "spill_bytes", figures.spill_bytes, "registers", figures.registers);
}

static json_t *tuning_json(const TuningReport *tuning)
{
    static const char *const deciders[] = {"rules", "compiler", "clock"};
    json_t *compiled = json_array();
    VEC_FOR (build, tuning->compiled)
        json_array_append_new(compiled,
                              json_pack("{ss si so so}", "target", build.target, "threads", build.threads, "before",
                                        machine_json(build.before), "after", machine_json(build.after)));
    return json_pack("{ss ss so}", "decided_by", deciders[tuning->decider], "choice",
                     tuning->choice ? tuning->choice : "", "compiled", compiled);
}

static json_t *kernel_json(Arena *arena, const KernelReport *kernel)
{
    json_t *object = json_pack("{so}", "name", json_text(arena, kernel->name));
    json_t *copies = json_array(), *hazards = json_array();
    VEC_FOR (copy, kernel->copies)
        json_array_append_new(copies, copy_json(arena, &copy));
    VEC_FOR (hazard, kernel->hazards)
        json_array_append_new(hazards, hazard_json(arena, &hazard));
    set_place(arena, object, "", kernel->span);
    set(object, "reasons", reasons_json(arena, kernel->reasons));
    set(object, "copies", copies);
    if (kernel->promotions.count)
        set(object, "promotions", promotions_json(arena, kernel));
    if (kernel->layouts.count)
        set(object, "layouts", layouts_json(arena, kernel));
    set(object, "barriers",
        json_pack("{sisi}", "inserted", kernel->barriers_inserted, "removed", kernel->barriers_removed));
    set(object, "tuning", tuning_json(&kernel->tuning));
    if (kernel->verified.launches)
        set(object, "verified",
            json_pack("{sIsIsI}", "launches", (json_int_t)kernel->verified.launches, "paths",
                      (json_int_t)kernel->verified.paths, "paths_never_run",
                      (json_int_t)kernel->verified.paths_never_run));
    set(object, "hazards", hazards);
    set(object, "notes", notes_json(arena, kernel));
    return object;
}

/* The "kernels" array of a file's entry, which is added to `files` if it is new. `index` finds it by real path. */
static json_t *kernels_of(Arena *arena, json_t *files, json_t *index, const SourceFile *file)
{
    json_t *kernels = json_object_get(index, file->real_path);
    if (kernels)
        return kernels;
    kernels = json_array();
    json_object_set_nocheck(index, file->real_path, kernels);
    json_array_append_new(files, json_pack("{soso}", "path", json_text(arena, file->path), "kernels", kernels));
    return kernels;
}

static json_t *summary_json(Arena *arena, const Review *review)
{
    const Summary summary = summarise(arena, review);
    json_t *object = json_object(), *copies = json_object(), *reasons = json_object();
    for (Rung rung = RUNG_NONE; rung < RUNG_COUNT; rung++)
        set_number(copies, rung_name(rung), (long long)summary.copies[rung]);
    VEC_FOR (reason, summary.reasons)
        set_number(reasons, reason_code(reason.code), (long long)reason.count);
    set_number(object, "units", (long long)review->units);
    set_number(object, "skipped_units", (long long)review->skipped_units);
    set_number(object, "kernels", (long long)summary.kernels);
    set_number(object, "kernels_rewritten", (long long)summary.kernels_rewritten);
    set(object, "copies", copies);
    set_number(object, "pipelined", (long long)summary.pipelined);
    set(object, "reasons", reasons);
    return object;
}

const char *format_json(Arena *arena, const Review *review)
{
    json_t *files = json_array(), *index = json_object();
    VEC_FOR (file, review->main_files)
        kernels_of(arena, files, index, file);
    VEC_FOR (kernel, review->report->kernels)
        json_array_append_new(kernels_of(arena, files, index, kernel->span.file), kernel_json(arena, kernel));
    json_decref(index);
    return json_finish(arena, json_pack("{sisssoso}", "version", REPORT_VERSION, "target", review->target->name,
                                        "summary", summary_json(arena, review), "files", files));
}
