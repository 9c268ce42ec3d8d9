/* What was found and done, kernel by kernel. Passes fill it in; each format is written from it. */
#pragma once

#include "core/ir/user_hints.h"
#include "core/reasons.h"
#include "core/support/source.h"

typedef struct {
    ReasonCode code;
    const char *message; /* "not prefetched: the loop may write 'in'" */
    Span note_span;      /* the obstacle, if it stands elsewhere */
    const char *note;
    const char *hint;       /* in place of the code's, where that would not help; "" for none */
    bool guesses_registers; /* it rests on an estimate of resident blocks, which a compiler may overrule */
} Reason;

/* NULL if nothing is known to help. */
static inline const char *hint_for(const Reason *reason)
{
    return !reason->hint ? reason_hint(reason->code) : *reason->hint ? reason->hint : NULL;
}

typedef VEC(Reason) Reasons;

typedef struct {
    Span span;
    const char *tile; /* the shared variable's name */
    bool is_store;    /* shared to global */
    bool is_packed;   /* under data tiling, a launch may pack its source */
    Rung rung;
    int stages;
    int bytes; /* moved by one asynchronous instruction on the aligned path */
    Reasons reasons;
} CopyReport;

typedef struct {
    Span span; /* of the array's name */
    const char *tile;
    const char *kind; /* "dense", "padded" or "swizzled" */
    int bytes;        /* of the pad after a row, or that a swizzle spans */
    long added_bytes; /* to one stage */
    long conflicts_before, conflicts;
    Reasons reasons; /* why it stays dense */
} LayoutReport;

typedef VEC(LayoutReport) LayoutReports;

/* A read of global memory that now goes through a shared tile of its own. */
typedef struct {
    Span span;
    const char *array, *tile;
    int readers;    /* the most threads that share one element */
    int iterations; /* of the loop that one tile serves, at most */
    long bytes;     /* of one stage */
} PromotionReport;

typedef struct {
    const char *kind; /* "write-after-read" */
    bool is_definite;
    Span span, other_span;
    const char *message, *other_message;
} HazardReport;

/* What the vendor's compiler made of a kernel. */
typedef struct {
    bool is_known;
    bool has_loop;        /* with a barrier; false too if there was no disassembler to tell */
    bool waits_on_global; /* that loop still stalls on a load before its compute */
    int resident_blocks, spill_bytes, registers;
} MachineFigures;

typedef struct {
    const char *target;
    int threads;
    MachineFigures before, after;
} CompiledReport;

typedef enum { DECIDED_BY_RULES, DECIDED_BY_COMPILER, DECIDED_BY_CLOCK } Decider;

typedef struct {
    Decider decider;
    const char *choice;           /* as a comment would spell it: "blocks=2", "off"; empty or NULL for the default */
    VEC(CompiledReport) compiled; /* one for each target */
} TuningReport;

/* Filled in after the passes, for reports that compare before and after. */
typedef struct {
    Span definition;
    bool is_measured;                 /* false if the kernel could not be lowered */
    int threads;                      /* in a block; 0 if unknown */
    long shared_before, shared_after; /* static bytes */
    bool has_dynamic_shared;
    int barriers_before;
} KernelFigures;

/* What `rewrite --verify` ran of all the kernel's instantiations. */
typedef struct {
    long launches; /* zero if it was not verified */
    long paths, paths_never_run;
} VerifiedRuns;

typedef struct {
    const char *name;
    Span span;       /* of its name */
    Reasons reasons; /* why the kernel as a whole was left alone */
    VEC(PromotionReport) promotions;
    VEC(CopyReport) copies;
    LayoutReports layouts;
    int barriers_inserted, barriers_removed;
    /* A second entry is launched with the original's dynamic shared memory so many more times, and these bytes. */
    int extra_dynamic_stages;
    long extra_dynamic_bytes;
    VEC(HazardReport) hazards;
    VEC(HazardReport) notes; /* what `check` says about barriers that are no hazard */
    KernelFigures figures;
    TuningReport tuning;
    VerifiedRuns verified;
} KernelReport;

typedef struct {
    VEC(KernelReport *) kernels;
} Report;
