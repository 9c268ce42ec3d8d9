/* Faults: what the machine found wrong in the current launch, one entry for each kind and pair of sites. */
#pragma once

#include "verifier/machine/machine.h"

#define FAULT_KINDS(X)                                                                                                 \
    X(FAULT_READ_BEFORE_WAIT, "read-before-wait")                                                                      \
    X(FAULT_READ_BEFORE_BARRIER, "read-before-barrier")                                                                \
    X(FAULT_WRITE_BEFORE_WAIT, "write-before-wait")                                                                    \
    X(FAULT_WRITE_BEFORE_BARRIER, "write-before-barrier")                                                              \
    X(FAULT_REFILL_IN_USE, "refill-in-use")                                                                            \
    X(FAULT_COPIES_OVERLAP, "copies-overlap")                                                                          \
    X(FAULT_SOURCE_WRITTEN, "source-written")                                                                          \
    X(FAULT_NO_PROXY_FENCE, "no-proxy-fence")                                                                          \
    X(FAULT_PENDING_AT_EXIT, "pending-at-exit")                                                                        \
    X(FAULT_BAD_COPY, "bad-copy")                                                                                      \
    X(FAULT_SHARED_RACE, "shared-race")                                                                                \
    X(FAULT_GLOBAL_RACE, "global-race")                                                                                \
    X(FAULT_MISALIGNED, "misaligned")                                                                                  \
    X(FAULT_OUT_OF_BOUNDS, "out-of-bounds")                                                                            \
    X(FAULT_BARRIER_DIVERGENCE, "barrier-divergence")                                                                  \
    X(FAULT_BAD_SYNC, "bad-sync")                                                                                      \
    X(FAULT_DEADLOCK, "deadlock")                                                                                      \
    X(FAULT_TRAP, "trap")

#define FAULT_ENUMERATOR(kind, code) kind,
typedef enum { FAULT_KINDS(FAULT_ENUMERATOR) } FaultKind;

/* One side of a fault. `action` completes the sentence "thread (x, y, z) ...". */
typedef struct {
    SiteId site;
    uint32_t thread;
    const char *action;
} FaultParty;

typedef struct {
    FaultKind kind;
    Dim3 block;
    FaultParty party, other; /* `other.action` is NULL where one thread is enough */
} Fault;

typedef VEC(Fault) Faults;
extern Faults launch_faults;

const char *fault_code(FaultKind kind);

/* False if the launch has such a fault already, or has many: callers then skip the wording. */
bool fault_is_new(FaultKind kind, SiteId site, SiteId other_site);

/* Records a fault of the running thread; the text is its action. `other` may be NULL. */
void fault_report(FaultKind kind, SiteId site, const FaultParty *other, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
