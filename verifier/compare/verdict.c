#include "verifier/compare/verdict.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "verifier/compare/coverage.h"
#include "verifier/compare/fault_text.h"
#include "verifier/machine/faults.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT_ARGUMENTS(text, format)                                                                                 \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        text_addv(&(text), format, arguments);                                                                         \
        va_end(arguments);                                                                                             \
    } while (0)

const char *event_triple(Arena *arena, const json_t *event, const char *key)
{
    json_int_t x = 0, y = 0, z = 0;
    json_unpack(json_object_get(event, key), "[I, I, I]", &x, &y, &z);
    return string_format(arena, "(%lld, %lld, %lld)", x, y, z);
}

Verdict verdict_start(Arena *arena, const VerifyRequest *request)
{
    return (Verdict){.arena = arena,
                     .request = request,
                     .kernels = json_object(),
                     .faults = json_array(),
                     .differences = json_array(),
                     .entries = {json_object(), json_object()},
                     .exit_status = -1};
}

bool verdict_has_failed(const Verdict *verdict)
{
    return verdict->original_is_faulty || verdict->rewrite_is_faulty || json_array_size(verdict->differences);
}

void verdict_note(Verdict *verdict, const char *format, ...)
{
    Text note = {.arena = verdict->arena};
    FORMAT_ARGUMENTS(note, format);
    if (!strings_contain(verdict->notes, text_string(&note)))
        VEC_PUSH(verdict->arena, verdict->notes, text_string(&note));
}

void verdict_cannot_tell(Verdict *verdict, const char *format, ...)
{
    Text reason = {.arena = verdict->arena};
    FORMAT_ARGUMENTS(reason, format);
    if (!verdict->cannot_tell)
        verdict->cannot_tell = text_string(&reason);
}

void verdict_difference(Verdict *verdict, const LaunchRecord *launch, const char *format, ...)
{
    Text message = {.arena = verdict->arena};
    FORMAT_ARGUMENTS(message, format);
    side_clear_progress();
    if (launch)
        diagnose_error("%s: %s [different-result]", launch->titles[SIDE_ORIGINAL], text_string(&message));
    else
        diagnose_error("%s [different-result]", text_string(&message));
    json_array_append_new(verdict->differences,
                          json_pack("{s:i, s:s?, s:s}", "launch", launch ? launch->number : 0, "kernel",
                                    launch ? launch->kernels[SIDE_ORIGINAL] : NULL, "message", text_string(&message)));
}

static bool has_fault(const json_t *result, const char *code)
{
    const json_t *faults = json_object_get(result, "faults");
    for (size_t i = 0; i < json_array_size(faults); i++)
        if (string_equal(event_text(json_array_get(faults, i), "code"), code))
            return true;
    return false;
}

/* Faults of one kind between the same lines of one kernel are one fault. */
static bool is_first_sighting(Verdict *verdict, const LaunchRecord *launch, SideName side, const json_t *fault)
{
    Text key = {.arena = verdict->arena};
    text_addf(&key, "%d %s %s", side, launch->kernels[side], event_text(fault, "code"));
    const json_t *accesses = json_object_get(fault, "accesses");
    for (size_t i = 0; i < json_array_size(accesses); i++) {
        const json_t *access = json_array_get(accesses, i);
        const char *path = event_text(access, "path");
        text_addf(&key, " %s:%lld", path ? path : "", event_number(access, "line"));
    }
    if (string_set_has(&verdict->faults_seen, text_string(&key)))
        return false;
    string_set_add(verdict->arena, &verdict->faults_seen, text_string(&key));
    return true;
}

static void add_fault(Verdict *verdict, const LaunchRecord *launch, SideName side, json_t *fault)
{
    assert(side < SIDE_COUNT);
    /* Programs often race on global memory on purpose, and that does not stand in the way of a comparison. */
    const bool is_warning =
        side == SIDE_ORIGINAL && string_equal(event_text(fault, "code"), fault_code(FAULT_GLOBAL_RACE));
    if (!is_first_sighting(verdict, launch, side, fault))
        return;
    if (is_warning)
        verdict_note(verdict,
                     "%s races on global memory in the original, so such races in its rewrite are not reported",
                     launch->kernels[side]);
    verdict->original_is_faulty |= side == SIDE_ORIGINAL && !is_warning;
    verdict->rewrite_is_faulty |= side == SIDE_REWRITTEN;
    side_clear_progress();
    fault_text_print(verdict->request, is_warning ? LEVEL_WARNING : LEVEL_ERROR, side, launch->titles[side], fault);
    json_object_set_new(fault, "program", json_string(side_label(side)));
    json_object_set_new(fault, "kernel", json_string(launch->kernels[SIDE_ORIGINAL]));
    json_object_set_new(fault, "launch", json_integer(launch->number));
    json_array_append(verdict->faults, fault);
}

void verdict_add_launch(Verdict *verdict, const LaunchRecord *launch, json_t *const results[SIDE_COUNT])
{
    for (SideName side = SIDE_ORIGINAL; side < SIDE_COUNT; side++) {
        const json_t *faults = json_object_get(results[side], "faults");
        for (size_t i = 0; i < json_array_size(faults); i++) {
            json_t *fault = json_array_get(faults, i);
            /* The rewrite inherits the original's faults, on other lines. */
            if (side == SIDE_ORIGINAL || !has_fault(results[SIDE_ORIGINAL], event_text(fault, "code")))
                add_fault(verdict, launch, side, fault);
        }
        if (json_is_true(json_object_get(results[side], "untracked")))
            verdict_note(verdict,
                         "a block of %s touches so much global memory that races on part of it were not looked for",
                         launch->kernels[SIDE_ORIGINAL]);
    }
    coverage_add(verdict->kernels, launch, results[SIDE_REWRITTEN]);
}

static bool is_added_entry(const Verdict *verdict, const char *name)
{
    return !json_object_get(verdict->entries[SIDE_ORIGINAL], name);
}

/* Where one kernel's name holds another's, the entry belongs to the longer. */
static bool has_nearer_kernel(const Verdict *verdict, const char *entry, const char *kernel)
{
    json_t *kernels = verdict->entries[SIDE_ORIGINAL];
    for (void *at = json_object_iter(kernels); at; at = json_object_iter_next(kernels, at))
        if (verify_extends_function(entry, json_object_iter_key(at)) &&
            verify_extends_function(json_object_iter_key(at), kernel))
            return true;
    return false;
}

const char *verdict_second_entry(const Verdict *verdict, const char *kernel)
{
    json_t *entries = verdict->entries[SIDE_REWRITTEN];
    for (void *at = json_object_iter(entries); at; at = json_object_iter_next(entries, at)) {
        const char *name = json_object_iter_key(at);
        if (is_added_entry(verdict, name) && verify_extends_function(name, kernel) &&
            !has_nearer_kernel(verdict, name, kernel) &&
            string_equal(name + strcspn(name, "<"), kernel + strcspn(kernel, "<")))
            return string_copy(verdict->arena, name);
    }
    return NULL;
}

void verdict_note_unrun_entries(Verdict *verdict)
{
    json_t *entries = verdict->entries[SIDE_REWRITTEN];
    const VerifyOptions *options = &verdict->request->options;
    const bool is_whole_run = !options->launch && !verdict_has_failed(verdict) && !verdict->cannot_tell;
    for (void *at = json_object_iter(entries); at && is_whole_run; at = json_object_iter_next(entries, at)) {
        const char *name = json_object_iter_key(at);
        const char *other = event_text(json_object_get(verdict->kernels, name), "other_entry");
        if (!options->no_main && json_is_true(json_object_iter_value(at)) && other)
            verdict_note(verdict, "%s ran only as %s, so its own entry is not verified", name, other);
        else if (!options->no_main && json_is_true(json_object_iter_value(at)))
            verdict_note(verdict, "%s has async copies, and never ran", name);
        else if (options->no_main && !json_is_false(json_object_iter_value(at)) && is_added_entry(verdict, name))
            verdict_note(verdict, "%s never ran, since no launch that was made suits it", name);
    }
    json_object_clear(verdict->entries[SIDE_ORIGINAL]);
    json_object_clear(entries);
}

static const char *outcome_name(const Verdict *verdict)
{
    if (verdict->original_is_faulty)
        return "original-faulty";
    if (verdict_has_failed(verdict))
        return "failed";
    return verdict->cannot_tell ? "not-verified" : "verified";
}

static void print_outcome(const Verdict *verdict)
{
    const CoverageTotals totals = coverage_totals(verdict->kernels);
    if (verdict->original_is_faulty)
        printf("FAILED: the original already has a fault; as far as the programs ran, the rewrite %s\n",
               verdict->rewrite_is_faulty || json_array_size(verdict->differences)
                   ? "also differs from it"
                   : "adds no other kind and gives the same results");
    else if (verdict_has_failed(verdict))
        printf("FAILED: the rewrite %s\n", verdict->rewrite_is_faulty ? "has a fault that the original does not"
                                                                      : "does not give the original's results");
    else if (verdict->cannot_tell)
        printf("NOT VERIFIED: %s\n", verdict->cannot_tell);
    else
        printf(
            "VERIFIED: the same results and no fault in %lld launch%s, %lld of %lld block%s and %lld async copies%s\n",
            totals.launches, totals.launches == 1 ? "" : "es", totals.blocks_run, totals.blocks,
            totals.blocks == 1 ? "" : "s", totals.async_copies,
            totals.bulk_copies ? string_format(verdict->arena, " (%lld tensor or bulk)", totals.bulk_copies) : "");
}

static json_t *list_outcomes(const Verdict *verdict)
{
    json_t *list = json_array();
    VEC_FOR (outcome, verdict->outcomes)
        json_array_append_new(list, json_pack("{s:s?, s:s, s:s, s:s, s:s?}", "kernel", outcome.name, "source",
                                              string_as_utf8(verdict->arena, outcome.source), "verdict",
                                              outcome.status == EXIT_DONE       ? "verified"
                                              : outcome.status == EXIT_FINDINGS ? "failed"
                                                                                : "not-verified",
                                              "summary", outcome.summary, "command", outcome.command));
    return list;
}

static bool write_reports(const Verdict *verdict)
{
    json_t *notes = json_array();
    VEC_FOR (note, verdict->notes)
        json_array_append_new(notes, json_string(note));
    json_t *report =
        json_pack("{s:i, s:s, s:s?, s:o, s:I, s:o, s:O, s:O, s:o}", "version", 1, "verdict", outcome_name(verdict),
                  "reason", verdict->cannot_tell, "exit_status",
                  verdict->exit_status < 0 ? json_null() : json_integer(verdict->exit_status), "bytes_compared",
                  (json_int_t)verdict->bytes_compared, "kernels", coverage_list(verdict->kernels), "faults",
                  verdict->faults, "differences", verdict->differences, "notes", notes);
    if (verdict->outcomes.count)
        json_object_set_new(report, "made_launches", list_outcomes(verdict));
    char *dumped = json_dumps(report, JSON_INDENT(2));
    const char *text = string_format(verdict->arena, "%s\n", dumped);
    free(dumped);
    json_decref(report);
    VEC_FOR (path, verdict->request->reports)
        if (!file_write(path, text, strlen(text)))
            return diagnose_error("cannot write '%s': %s", path, strerror(errno));
    return true;
}

ExitStatus verdict_finish(Verdict *verdict)
{
    const CoverageTotals totals = coverage_totals(verdict->kernels);
    size_t unverified = 0;
    VEC_FOR (outcome, verdict->outcomes)
        unverified += outcome.status == EXIT_BAD_INPUT;
    if (unverified)
        verdict_cannot_tell(verdict, "%zu of %zu kernels could not be checked", unverified, verdict->outcomes.count);
    if (totals.launches == 0)
        verdict_cannot_tell(verdict, "no kernel was executed");
    else if (totals.async_copies == 0)
        verdict_note(verdict, "the rewrite ran no async copy");
    if (verdict->cannot_tell && verdict_has_failed(verdict) && totals.launches && !unverified)
        verdict_note(verdict, "the run ended early: %s", verdict->cannot_tell);
    if (!verdict->request->quiet)
        coverage_print(verdict->arena, verdict->kernels);
    VEC_FOR (note, verdict->notes)
        printf("note: %s\n", note);
    print_outcome(verdict);

    ExitStatus status = verdict_has_failed(verdict) ? EXIT_FINDINGS : verdict->cannot_tell ? EXIT_BAD_INPUT : EXIT_DONE;
    if (verdict->request->reports.count && !write_reports(verdict))
        status = EXIT_BAD_INPUT;
    return status;
}

void verdict_release(Verdict *verdict)
{
    json_decref(verdict->kernels);
    json_decref(verdict->faults);
    json_decref(verdict->differences);
    json_decref(verdict->entries[SIDE_ORIGINAL]);
    json_decref(verdict->entries[SIDE_REWRITTEN]);
}
