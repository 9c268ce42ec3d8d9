#include "checker/codes.h"

const char *hazard_code(HazardKind kind)
{
    static const char *const codes[] = {
        [KIND_READ_AFTER_WRITE] = "read-after-write",
        [KIND_WRITE_AFTER_READ] = "write-after-read",
        [KIND_WRITE_AFTER_WRITE] = "write-after-write",
        [KIND_WARP_SYNCHRONOUS] = "warp-synchronous",
        [KIND_MISSING_WAIT] = "missing-wait",
        [KIND_WAIT_COUNT] = "wait-count",
        [KIND_WAIT_AFTER_BARRIER] = "wait-after-barrier",
        [KIND_DIVERGENT_BARRIER] = "divergent-barrier",
        [KIND_REDUNDANT_BARRIER] = "redundant-barrier",
        [KIND_BARRIER_AFTER_EXIT] = "barrier-after-exit",
        [KIND_ASSUMED_LAUNCH] = "assumed-launch",
        [KIND_BARRIER_INSERTED] = "barrier-inserted",
        [KIND_WAIT_INSERTED] = "wait-inserted",
        [KIND_NO_PLACE] = "no-place-for-barrier",
    };
    return codes[kind];
}
