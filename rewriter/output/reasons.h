/* Reason codes: why a copy stayed below the highest rung. One table serves remarks, reports and the docs. */
#pragma once

/* X(constant, code, meaning, hint or NULL). Codes are stable: scripts match on them. */
#define REASONS(X)                                                                                                     \
    X(REASON_PARSE_ERROR, "parse-error", "The kernel, or something that it uses, has an error under clang.",           \
      "pass the build's -I and -D flags after '--'")                                                                   \
    X(REASON_NOT_INSTANTIATED, "not-instantiated", "The kernel is a template that this file never instantiates.",      \
      "run copylift on the file that launches it")                                                                     \
    X(REASON_UNSUPPORTED, "unsupported", "The kernel uses a construct that copylift does not model.", NULL)            \
    X(REASON_TOO_LARGE, "too-large", "The kernel is beyond a limit on size or depth.", NULL)                           \
    X(REASON_ALREADY_ASYNC, "already-async", "The kernel already uses asynchronous copies.", NULL)                     \
    X(REASON_TURNED_OFF, "turned-off", "A `// copylift: off` comment applies.", NULL)                                  \
    X(REASON_NO_GAIN, "no-gain", "The cost model expects no gain.", "--all turns the cost model off")

typedef enum {
#define X(constant, code, meaning, hint) constant,
    REASONS(X)
#undef X
        REASON_COUNT
} ReasonCode;

const char *reason_code(ReasonCode reason);
const char *reason_meaning(ReasonCode reason);
const char *reason_hint(ReasonCode reason);
