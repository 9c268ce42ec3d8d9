/* What the user asks of the passes. */
#pragma once

#include "core/ir/ir.h"
#include "core/target/target.h"

#include <stdio.h>

typedef enum { DUMP_IR = 1, DUMP_FACTS = 2, DUMP_MATCHES = 4, DUMP_PLAN = 8, DUMP_SYNC = 16 } DumpStage;

typedef VEC(const Target *) Targets;

typedef struct RewriteOptions RewriteOptions;

typedef struct {
    const Unit *unit;
    const RewriteOptions *options;
} UnitOptions;

struct RewriteOptions {
    Targets targets; /* those named; the passes are given those of one kernel, which are at least one */
    bool all;
    bool promotes;        /* --promote */
    UserHints hints;      /* --stages and --layout; a comment overrides them: see hints_at */
    bool data_tiling;     /* --experimental-data-tiling */
    int64_t block[3];     /* --block; zeros if absent */
    Strings kernel_globs; /* --kernel; empty selects all */
    bool assume_no_alias;
    bool assume_in_bounds;
    bool queries_allocations; /* --query-allocations */
    /* If set, only this file may be edited; a kernel that needs an edit elsewhere is left alone. */
    const SourceFile *only_file;
    /* Kernels to leave alone, by the span of their name, because their rewrite did not parse. */
    VEC(Span) rejected;
    VEC(UnitOptions) by_unit; /* where the units' .copylift files differ */
    unsigned dump;            /* DumpStage bits */
    FILE *dump_stream;
};

/* The options, with the unit's own wherever they leave a choice open. */
RewriteOptions options_of_unit(const RewriteOptions *options, const Unit *unit);

/* The targets of the vendor that a unit is parsed for, or else that vendor's default. */
Targets targets_for(Arena *arena, const RewriteOptions *options, bool is_hip);
/* The one whose device pass is read: the first on which a rewrite makes a difference. */
const Target *targets_first(Targets targets);
bool targets_have(const RewriteOptions *options, Capability capability);
bool targets_all_have(const RewriteOptions *options, Capability capability);

bool kernel_is_selected(const RewriteOptions *options, const Kernel *kernel);
