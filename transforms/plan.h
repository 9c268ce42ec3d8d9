/* A plan: what is done to each copy of one instantiation of a kernel.
 *
 * Each copy starts on its highest rung. Whatever then fails (membar, the cost model, printing) vetoes one choice,
 * with a reason, and the plan is made again. */
#pragma once

#include "analysis/dependence/overlap.h"
#include "analysis/values/launches.h"
#include "matchers/array_use.h"
#include "matchers/tensor.h"
#include "matchers/tile_loop.h"
#include "transforms/rewrite.h"

typedef struct {
    TileLoop match;
    Ring ring;
    /* Where a test fails at run time, the loop fills its first stage in place and waits for it. */
    bool needs_shape; /* the block has the assumed shape */
    bool asks_driver; /* the launcher tests the bypasses, and not the kernel */
} Pipeline;

typedef enum { VETO_ASYNC, VETO_TILE, VETO_PREFETCH, VETO_TENSOR, VETO_BY_WAVE, VETO_COUNT } Veto;

typedef struct {
    const Copy *copy;
    const Reason *vetoes[VETO_COUNT];
    TileUnit *matched; /* kept from one choice to the next */
    bool knows_lanes;  /* likewise; then vetoes[VETO_BY_WAVE] says whether they are contiguous */
    ConstantSet lane_constants;
    Rung rung;
    const TileUnit *unit;     /* on the tile rung */
    const Pipeline *pipeline; /* if it is prefetched */
} Site;

/* A tile that the copy engine moves. */
typedef struct {
    const TileUnit *unit;
    const Tile *tile;
    bool is_bulk;
    const Term *first, *length; /* of a bulk run: see match_run */
    Tensor tensor;
    int map; /* the index of its descriptor; -1 for a bulk run */
    bool follows_global;
    const Reason *not_packed; /* under data tiling, why its operand cannot be packed */
} Transfer;

/* Where the elements of a shared array go. It is cut into rows, which are padded or else swizzled. */
typedef struct {
    const ArrayUse *use;
    int64_t row, pad; /* elements */
    Swizzle swizzle;
    bool needs_view; /* false if a longer last extent is enough */
    int64_t conflicts_before, conflicts;
} Layout;

typedef VEC(Layout) Layouts;

/* What a plan may take for granted, and may use. */
typedef struct {
    Shape shape; /* of the block, as far as it is assumed; the kernel tests it */
    bool allows_tiles, allows_layouts;
    bool keeps_copies; /* so that instantiations agree on their layouts */
    int most_stages;
    bool allows_transfers;
    bool allows_small_transfers; /* so that instantiations agree; the launch then tests the size */
} Premises;

typedef enum {
    BOUND_NONE,
    BOUND_LARGEST_BLOCK, /* __launch_bounds__(1024), which forbids no launch and keeps the compiler's heuristics */
    BOUND_REGISTERS,     /* __maxnreg__, with which the compiler spends registers freely up to the bound */
    BOUND_BLOCKS,        /* a second argument for the kernel's own __launch_bounds__ */
} BoundKind;

typedef struct {
    BoundKind kind;
    int threads, blocks; /* that are to fit on one SM */
} RegisterBound;

/* One instantiation, with what all of its plans have in common. */
typedef struct {
    Subject subject;
    Launches launches;
    Copies copies;
    RegisterBound bound;
    bool bound_varies; /* between the instantiations */
} Instance;

typedef struct {
    Arena *arena;
    const RewriteOptions *options;
    const Instance *instance;
    const Subject *subject;
    Premises premises;
    Oracle *oracle;
    VEC(Site) sites;
    Layouts layouts; /* chosen from an earlier plan that had none */
    LayoutReports kept_layouts;

    VEC(const TileUnit *) units;
    VEC(Pipeline *) pipelines;
    int stages;            /* of every pipeline */
    int64_t dynamic_limit; /* the most dynamic bytes that a staged launch may pass; 0 if no tile is dynamic */
    /* If not 0, stages after the first would pass 48 KiB, and each takes this many dynamic bytes of a second entry. */
    int64_t spilled_stage_bytes;
    int64_t large_static_bytes; /* if not 0, the stages take this many, which only some of AMD's targets have */
    bool asks_for_shared;       /* dynamic stages pass 48 KiB, so a launcher must ask the device for the room */
    VEC(Transfer) transfers;
    int map_count;
    bool describes, packs; /* the launch makes the maps descriptors, or packed operands, or whichever it can */
    int64_t engine_room;   /* the dynamic bytes that a launch with descriptors may pass */
    Algebra algebra;
    Schedule schedule;
    ConstantSet constants; /* that the proofs rest on */
    Provisos provisos;     /* likewise */
    int barriers_inserted, barriers_removed;
} Plan;

/* Chooses a rung and a pipeline for each copy that no veto forbids, and lays them out in the schedule. */
void plan_choose(Plan *plan);
/* Records a veto, also on the copies that cannot be rewritten without this one. Returns false if it was known. */
bool plan_veto(Plan *plan, Site *site, Veto veto, const Reason *reason);
void plan_veto_pipeline(Plan *plan, const Ring *ring, const Reason *reason);
/* The site whose copy, or whose tile unit, holds the statement. NULL if there is none. */
Site *plan_site_at(const Plan *plan, const Stmt *stmt);
/* False only with a proof, whose constants and provisos are added to the plan's. */
bool plan_may_overlap(Plan *plan, OverlapQuery query);
/* True if the original entry runs one stage, and a second entry runs the plan's. */
bool plan_stages_by_entry(const Plan *plan);
/* The reads that some pipeline makes ahead of writes, if the kernel or else the driver finds them apart. */
Bypasses plan_bypasses(const Plan *plan, bool by_driver);
bool plan_tests_shape(const Plan *plan);
/* True if launches go through a host function that picks the entry. */
bool plan_has_launcher(const Plan *plan);
bool plan_changes_anything(const Plan *plan);
/* Larger is better. */
int plan_score(const Plan *plan);
/* More than a tile that is waited for at once, and less than a prefetch. */
enum { LAYOUT_SCORE = 4 };
