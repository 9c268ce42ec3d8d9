/* The codes that `copylift check` reports. They are stable, since scripts match on them; docs/check.md has each. */
#pragma once

typedef enum {
    /* Hazards */
    KIND_READ_AFTER_WRITE,
    KIND_WRITE_AFTER_READ,
    KIND_WRITE_AFTER_WRITE,
    KIND_WARP_SYNCHRONOUS,
    KIND_MISSING_WAIT,
    KIND_WAIT_COUNT,
    KIND_WAIT_AFTER_BARRIER,
    KIND_DIVERGENT_BARRIER,
    /* Notes */
    KIND_REDUNDANT_BARRIER,
    KIND_BARRIER_AFTER_EXIT,
    KIND_ASSUMED_LAUNCH,
    KIND_BARRIER_INSERTED,
    KIND_WAIT_INSERTED,
    KIND_NO_PLACE,
} HazardKind;

const char *hazard_code(HazardKind kind);
