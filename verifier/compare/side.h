/* The parent's hold on one child: starts it, waits for its events with a watchdog, and reads its memory. */
#pragma once

#include "verifier/compare/protocol.h"

#include <jansson.h>

typedef enum {
    SIDE_RUNNING,
    SIDE_EXITED,      /* `exit_status` says how */
    SIDE_CRASHED,     /* or hung: the program's own doing */
    SIDE_CANNOT_TELL, /* it does not compile, needs something that is not modelled, or ran out of time */
} SideState;

typedef struct {
    Arena *arena;
    const SideSetup *setup;
    int process, channel;
    SideStatus *status;
    double start_seconds;
    const char *activity; /* what the program is doing, for messages; NULL in host code */

    char *attached; /* the bytes that came with the last event */
    uint64_t attached_size;

    SideState state;
    int exit_status;
    const char *reason, *details; /* once it has crashed or cannot tell */
} Side;

void side_start(Arena *arena, const SideSetup *setup, int64_t start_time, Side *side);
/* The next "launch" or "done" event, or NULL once the state has changed. */
json_t *side_next_event(Side *side);
/* False if the child has no such memory, or has ended. */
bool side_read_memory(Side *side, MemoryRequest request, void *bytes);
void side_resume(Side *side);
void side_send_message(Side *side, const json_t *message);
void side_stop(Side *side);
/* What the program wrote to stdout and stderr. */
const char *side_output(const Side *side);

/* Takes the line of progress off the terminal, before something else is printed. */
void side_clear_progress(void);

/* Whether the time limit has passed, or the run has been interrupted. */
bool side_is_out_of_time(const VerifyRequest *request);
/* An interrupt makes waiting fail, so that the caller cleans up. This then ends the process by that signal. */
void side_end_if_interrupted(void);
