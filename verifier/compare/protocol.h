/* What passes between the parent and the child that runs one program.
 *
 *   child                                          parent
 *   {"event": "launch", "kernel", "changes", ...}
 *                                                  MemoryRequest, any number of times; the child sends the bytes
 *                                                  an empty MemoryRequest: go on
 *   {"event": "done", "faults", "changes", ...}
 *                                                  the same again
 *   {"event": "stop", "reason"}                    at any time, and then the child exits
 *
 * Events are JSON, preceded by their length. "changes" lists the device memory written since the last event.
 * If that is little, its bytes follow the event, also preceded by their length, which spares the requests.
 *
 * Where the launches are made, both children begin with a "ready" event. The original's then sends "kernel", a "plan"
 * before each launch, and "end". The parent passes each plan to the other child, and answers it after the launch. Its
 * messages are JSON too. */
#pragma once

#include "verifier/machine/grid.h"
#include "verifier/verify.h"

typedef enum { SIDE_ORIGINAL, SIDE_REWRITTEN, SIDE_COUNT } SideName;

typedef struct {
    SideName name;
    const VerifyRequest *request;
    ProgramSource source;
    const char *directory; /* its own scratch space */
    Strings finished;      /* the symbols of the kernels that an earlier child made launches for */
} SideSetup;

#define NO_MAIN_REASON "it has no main"

enum { MAX_REQUEST_BYTES = 1 << 20, MAX_ATTACHED_BYTES = 1 << 18 };

/* The answer is one byte, which is zero if no object holds the range, and then the range if one does. */
typedef struct {
    uint64_t address, size;
} MemoryRequest;

typedef enum { PHASE_COMPILING, PHASE_HOST, PHASE_KERNEL } Phase;

/* In memory that both processes see. */
typedef struct {
    volatile Phase phase;
    GridProgress grid;
} SideStatus;

static inline const char *side_label(SideName name)
{
    return name == SIDE_ORIGINAL ? "original" : "rewrite";
}

/* Compiles and runs the program. `start_time` is what its calls to time() begin from. */
_Noreturn void child_run(const SideSetup *setup, int channel, SideStatus *status, int64_t start_time);
