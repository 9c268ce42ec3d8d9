/* The verdict: gathers faults, differences and coverage, prints them, and decides the exit status.
 *
 * A fault or a difference stands whatever happens later. Otherwise a run passes only if a kernel ran and nothing left
 * the verifier unable to tell. */
#pragma once

#include "verifier/compare/side.h"

#include "core/support/string_set.h"

typedef struct {
    int number;
    const char *key; /* of its coverage; NULL for the original's name */
    const char *kernels[SIDE_COUNT], *titles[SIDE_COUNT];
} LaunchRecord;

typedef struct {
    Arena *arena;
    const VerifyRequest *request;
    json_t *kernels;              /* coverage, by the original's name */
    json_t *faults, *differences; /* as the report lists them */
    json_t *entries[SIDE_COUNT];  /* as describe_entries gives them, but false for those that have run */
    KernelOutcomes outcomes;      /* of made launches */
    StringSet faults_seen;
    Strings notes;
    const char *cannot_tell;
    bool original_is_faulty, rewrite_is_faulty, lacks_main;
    uint64_t bytes_compared;
    int exit_status; /* the original's, or -1 if it did not run to its end */
} Verdict;

Verdict verdict_start(Arena *arena, const VerifyRequest *request);
/* `results` are the two "done" events. */
void verdict_add_launch(Verdict *verdict, const LaunchRecord *launch, json_t *const results[SIDE_COUNT]);
/* `launch` is NULL for a difference outside any launch. */
void verdict_difference(Verdict *verdict, const LaunchRecord *launch, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void verdict_cannot_tell(Verdict *verdict, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* A limit on what was shown, printed once with the coverage. */
void verdict_note(Verdict *verdict, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool verdict_has_failed(const Verdict *verdict);
/* The name of the entry that the rewrite adds for the kernel, or NULL. */
const char *verdict_second_entry(const Verdict *verdict, const char *kernel);
/* Names the rewrite's kernels whose async copies no launch reached, and forgets the programs' entries. */
void verdict_note_unrun_entries(Verdict *verdict);
ExitStatus verdict_finish(Verdict *verdict);
void verdict_release(Verdict *verdict);

/* ---- Reading events ---- */

/* NULL if the member is absent or null. */
static inline const char *event_text(const json_t *event, const char *key)
{
    return json_string_value(json_object_get(event, key));
}

static inline long long event_number(const json_t *event, const char *key)
{
    return json_integer_value(json_object_get(event, key));
}

/* Such as "(4, 2, 1)". */
const char *event_triple(Arena *arena, const json_t *event, const char *key);
